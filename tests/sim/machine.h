/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A simulated machine that runs one scripted program. Seconds of accesses would take too long to play
 * through. So a MESI model plays a moment of each set of running threads, and that gives each thread a
 * pace, at which it goes on until the set changes.
 */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include "program.h"
#include "random.h"
#include "stream/record.h"

#define SIM_MAX_CORES 1024
#define SIM_CORES_A_SOCKET 32
/* Above the kernel's highest, so that nothing can take a real process for it. */
#define SIM_PID 5000000
#define SIM_BOOT_NS (100 * NSEC_PER_SEC)
#define SIM_STACKS (UINT64_C(0x7f) << 40)
#define SIM_STACK_SIZE (UINT64_C(8) << 20)

/* What they cost the thread, as measured in a virtual machine. */
#define SIM_SAMPLE_NS (17 * NSEC_PER_USEC)
#define SIM_TRAP_NS (11 * NSEC_PER_USEC)

/**
 * struct sim_pace - where the time of one round of a script goes
 * @access_ns: by step, the time for which a timer would land just after its access
 * @lost_ns: the part of @round_ns that is spent waiting for lines from other cores
 */
struct sim_pace {
	double access_ns[SIM_MAX_STEPS];
	double work_ns[SIM_MAX_STEPS];
	double round_ns;
	double lost_ns;
};

/* It counts its thread's CPU time, and is off while @period_ns is 0. */
struct sim_timer {
	uint64_t period_ns;
	uint64_t due_ns;
};

/**
 * struct sim_watch - a thread's breakpoints
 * @nr_left: of each one's quota; they are on from @on_at
 * @cpu_ns: with @waited_ns, the thread's own count when they were set
 */
struct sim_watch {
	const struct mw_window_thread *wanted;
	unsigned int nr_left[MW_NR_BREAKPOINTS];
	uint64_t on_at;
	uint64_t cpu_ns;
	uint64_t waited_ns;
};

/**
 * struct sim_thread - one of the program's threads or, without a @role, a spinner
 * @cpu: whose queue it is in
 * @turn: of those in a queue, the one with the lowest runs next
 * @waiting_since: for a CPU, or 0. As in Linux, a wait adds to @waited_ns only when it ends.
 * @rounds: of its script so far
 * @played_rounds: those that the MESI model has played
 * @trapped_until: it is handling a breakpoint's trap, and makes no progress
 */
struct sim_thread {
	uint64_t turn;
	unsigned int cpu;
	bool awake;
	pid_t tid;
	const struct sim_role *role;
	const struct sim_job *job;
	uint64_t waiting_since;
	uint64_t waited_ns;
	uint64_t cpu_ns;
	double rounds;
	uint64_t played_rounds;
	uint64_t trapped_until;
	struct sim_timer slow;
	struct sim_timer boost;
	struct sim_pace pace;
	struct sim_watch watch;
};

/* A timer sample or a hit. @address is in the register of @step, and @cell is the breakpoint's. */
struct sim_event {
	uint64_t time;
	uint64_t period_ns;
	uint64_t ip;
	uint64_t address;
	struct mw_breakpoint cell;
	pid_t tid;
	unsigned int cpu;
	enum mw_event_role role;
	uint8_t step;
	bool with_stack;
};

/**
 * struct sim_machine - the state of the simulation, and the truth about it
 * @threads: the program's, in the order of their ids, and then the spinners
 * @running: by CPU, or NULL
 * @displaced: the thread whose CPU the watcher has taken, or NULL
 * @trap_ns: what a hit costs its thread, on average
 * @phase_at: when some thread next changes its job
 * @paced_at: when the MESI model last ran; the threads that run have changed since if @needs_pacing
 * @lines: that model's directory
 * @events: not yet delivered, and in no order
 * @lost_ns: the part of the program's @cpu_ns that it spent waiting for lines from other cores
 * @disturbed_ns: the part that samples and traps took
 */
struct sim_machine {
	const struct sim_program *program;
	uint64_t random;
	uint64_t now;
	unsigned int nr_cpus;
	MW_DECLARE_VEC(struct sim_thread) threads;
	struct sim_thread **running;
	struct sim_thread *displaced;
	uint64_t trap_ns;
	uint64_t slice_ends_at;
	uint64_t phase_at;
	uint64_t paced_at;
	bool needs_pacing;
	struct mw_table lines;
	MW_DECLARE_VEC(struct sim_event) events;
	uint64_t cpu_ns;
	double lost_ns;
	uint64_t disturbed_ns;
};

static inline unsigned int sim_core_of(const struct sim_machine *machine, unsigned int cpu)
{
	return machine->program->smt ? cpu / 2 : cpu;
}

/* The address that step @index of the thread's job uses in this @round. */
static inline uint64_t sim_address(struct sim_machine *machine, const struct sim_thread *thread,
				   unsigned int index, uint64_t round)
{
	const struct sim_step *step = &thread->job->script->steps[index];
	uint64_t first = thread->job->addresses[index];

	if (!step->count)
		return first;
	return first + step->stride * (step->at_random ? sim_below(&machine->random, step->count) :
							 round % step->count);
}

/* machine.c. @period_ns is the slow timer's. */
void sim_machine_init(struct sim_machine *machine, const struct sim_program *program,
		      uint64_t period_ns);
void sim_machine_uninit(struct sim_machine *machine);
void sim_run_until(struct sim_machine *machine, uint64_t time);

/* scheduler.c. Changes the jobs and the running threads, if that is due; returns when it next is. */
uint64_t sim_schedule(struct sim_machine *machine);
/* The thread that the watcher would take the CPU from, or NULL if a CPU is idle. */
struct sim_thread *sim_choose_victim(struct sim_machine *machine);

/* coherence.c. Gives each running thread its pace. */
void sim_find_paces(struct sim_machine *machine);
void sim_forget_lines(struct sim_machine *machine);

/* traps.c. Runs an armed thread from hit to hit, and returns for how long it was not in a trap. */
uint64_t sim_run_armed(struct sim_machine *machine, struct sim_thread *thread, uint64_t until);

#endif
