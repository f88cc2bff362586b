// SPDX-License-Identifier: GPL-2.0-only
/* Each CPU has a queue of threads. As in Linux, whose ticks are in step, all slices end together. */
#include "machine.h"

#define MIN_SLICE_NS (3 * NSEC_PER_MSEC)
#define MAX_SLICE_NS (4 * NSEC_PER_MSEC)
/* Of the CPUs, so many trade a thread with another at the end of a slice, if any thread is waiting. */
#define TRADE_ONE_IN 16

/* Also lowers @next_ns to when the job changes. Both times count from the program's start. */
static const struct sim_job *job_at(const struct sim_role *role, uint64_t ns, uint64_t *next_ns)
{
	uint64_t into_ns, end_ns;

	if (ns < role->from_ns) {
		*next_ns = min(*next_ns, role->from_ns);
		return &role->between;
	}
	if (!role->period_ns)
		return &role->job;
	into_ns = (ns - role->from_ns) % role->period_ns;
	end_ns = ns - into_ns + (into_ns < role->on_ns ? role->on_ns : role->period_ns);
	*next_ns = min(*next_ns, end_ns);
	return into_ns < role->on_ns ? &role->job : &role->between;
}

static void change_jobs(struct sim_machine *machine)
{
	uint64_t next_ns = UINT64_MAX - SIM_BOOT_NS;

	mw_vec_for_each(thread, &machine->threads) {
		bool was_awake = thread->awake;

		if (thread->role)
			thread->job = job_at(thread->role, machine->now - SIM_BOOT_NS, &next_ns);
		thread->awake = !thread->role || thread->job->script;
		if (thread->awake != was_awake)
			thread->waiting_since = thread->awake ? machine->now : 0;
	}
	machine->phase_at = SIM_BOOT_NS + next_ns;
	machine->needs_pacing = true;
}

static void trade_threads(struct sim_machine *machine)
{
	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
		struct sim_thread *threads = machine->threads.items, *one, *other;
		unsigned int home;

		if (sim_below(&machine->random, TRADE_ONE_IN))
			continue;
		one = &threads[sim_below(&machine->random, machine->threads.count)];
		other = &threads[sim_below(&machine->random, machine->threads.count)];
		home = one->cpu;
		one->cpu = other->cpu;
		other->cpu = home;
	}
}

/* Fills @chosen by CPU. An idle CPU takes a thread that would have to wait elsewhere. */
static void choose(struct sim_machine *machine, struct sim_thread **chosen)
{
	unsigned int idle = 0;

	mw_vec_for_each(thread, &machine->threads)
		if (thread->awake &&
		    (!chosen[thread->cpu] || thread->turn < chosen[thread->cpu]->turn))
			chosen[thread->cpu] = thread;
	mw_vec_for_each(thread, &machine->threads) {
		while (idle < machine->nr_cpus && chosen[idle])
			idle++;
		if (idle == machine->nr_cpus)
			break;
		if (thread->awake && chosen[thread->cpu] != thread) {
			thread->cpu = idle;
			chosen[idle] = thread;
		}
	}
}

static void switch_threads(struct sim_machine *machine)
{
	struct sim_thread **before = machine->running;

	machine->running = mw_zalloc(machine->nr_cpus * sizeof(void *));
	choose(machine, machine->running);
	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
		machine->needs_pacing |= before[cpu] != machine->running[cpu];
		if (before[cpu] && before[cpu]->awake)
			before[cpu]->waiting_since = machine->now;
	}
	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
		struct sim_thread *thread = machine->running[cpu];

		if (!thread)
			continue;
		thread->waited_ns += machine->now - thread->waiting_since;
		thread->waiting_since = 0;
		/* The order of a queue drifts, so the same threads do not always meet. */
		thread->turn = machine->now + sim_below(&machine->random, 2 * MAX_SLICE_NS);
	}
	free(before);
}

static bool any_waits(const struct sim_machine *machine)
{
	mw_vec_for_each(thread, &machine->threads)
		if (thread->waiting_since)
			return true;
	return false;
}

uint64_t sim_schedule(struct sim_machine *machine)
{
	bool phase_ends = machine->now >= machine->phase_at;

	if (phase_ends)
		change_jobs(machine);
	else if (machine->now >= machine->slice_ends_at)
		trade_threads(machine);
	if (phase_ends || machine->now >= machine->slice_ends_at) {
		uint64_t slice_ns =
			MIN_SLICE_NS + sim_below(&machine->random, MAX_SLICE_NS - MIN_SLICE_NS);

		switch_threads(machine);
		machine->slice_ends_at = any_waits(machine) ? machine->now + slice_ns : UINT64_MAX;
	}
	return min(machine->phase_at, machine->slice_ends_at);
}

struct sim_thread *sim_choose_victim(struct sim_machine *machine)
{
	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++)
		if (!machine->running[cpu])
			return NULL;
	return machine->running[sim_below(&machine->random, machine->nr_cpus)];
}
