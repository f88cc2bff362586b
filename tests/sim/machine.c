// SPDX-License-Identifier: GPL-2.0-only
/* The passing of time: threads run at their paces, and their timers take samples. */
#include "machine.h"

/* One play is a small sample of chance, so it is repeated even if nothing has changed. */
#define REPACE_NS (200 * NSEC_PER_MSEC)
#define MULTIPLY_SIZE 4

void sim_machine_init(struct sim_machine *machine, const struct sim_program *program,
		      uint64_t period_ns)
{
	*machine = (struct sim_machine){ program, program->random, SIM_BOOT_NS,
					 program->nr_cores * (program->smt ? 2 : 1) };
	machine->trap_ns = SIM_TRAP_NS;
	machine->running = mw_zalloc(machine->nr_cpus * sizeof(void *));
	for (size_t i = 0; i < program->roles.count + program->nr_spinners; i++) {
		struct sim_thread *thread = mw_vec_push(&machine->threads);

		thread->tid = SIM_PID + (pid_t)i;
		thread->cpu = i % machine->nr_cpus;
		thread->turn = sim_below(&machine->random, SIM_BOOT_NS);
		thread->role = i < program->roles.count ? &program->roles.items[i] : NULL;
		thread->slow =
			(struct sim_timer){ period_ns, sim_below(&machine->random, period_ns) };
	}
	sim_schedule(machine);
}

void sim_machine_uninit(struct sim_machine *machine)
{
	sim_forget_lines(machine);
	mw_vec_free(&machine->threads);
	mw_vec_free(&machine->events);
	free(machine->running);
}

/* The interrupt comes just after the instruction that the thread was waiting for. */
static void land(struct sim_machine *machine, const struct sim_thread *thread,
		 struct sim_event *event)
{
	const struct sim_script *script = thread->job->script;
	const struct sim_pace *pace = &thread->pace;
	double ns = sim_between(&machine->random, 0, pace->round_ns);
	uint64_t round =
		(uint64_t)(thread->rounds + (double)(event->time - machine->now) / pace->round_ns);
	const struct sim_step *step;
	unsigned int i = 0;

	for (; i + 1 < script->nr_steps && ns >= pace->access_ns[i] + pace->work_ns[i]; i++)
		ns -= pace->access_ns[i] + pace->work_ns[i];
	step = &script->steps[i];
	event->step = i;
	event->address = step->op == SIM_CHASE ? 0 : sim_address(machine, thread, i, round);
	event->ip = ns < pace->access_ns[i] ?
			    step->ends[0] :
			    step->work_ip + MULTIPLY_SIZE * (1 + sim_below(&machine->random,
									   step->nr_multiplies));
}

static void take_samples(struct sim_machine *machine, struct sim_thread *thread,
			 struct sim_timer *timer, uint64_t ns)
{
	uint64_t slow_ns = thread->slow.period_ns, fast_ns = thread->boost.period_ns;

	for (; timer->period_ns && timer->due_ns < thread->cpu_ns + ns;
	     timer->due_ns += timer->period_ns) {
		struct sim_event *event = mw_vec_push(&machine->events);

		*event = (struct sim_event){
			.time = machine->now + timer->due_ns - thread->cpu_ns,
			/* While both timers run, they share the time that their samples stand for. */
			.period_ns = fast_ns ? slow_ns * fast_ns / (slow_ns + fast_ns) : slow_ns,
			.tid = thread->tid,
			.cpu = thread->cpu,
			.role = MW_EVENT_TIMER,
			.with_stack = timer == &thread->boost,
		};
		land(machine, thread, event);
		machine->disturbed_ns += SIM_SAMPLE_NS;
	}
}

static void run_thread(struct sim_machine *machine, struct sim_thread *thread, uint64_t until)
{
	uint64_t ns = until - machine->now, free_ns = ns;

	take_samples(machine, thread, &thread->slow, ns);
	take_samples(machine, thread, &thread->boost, ns);
	if (thread->watch.wanted)
		free_ns = sim_run_armed(machine, thread, until);
	else
		thread->rounds += (double)ns / thread->pace.round_ns;
	thread->cpu_ns += ns;
	machine->cpu_ns += ns;
	machine->lost_ns += (double)free_ns * thread->pace.lost_ns / thread->pace.round_ns;
}

void sim_run_until(struct sim_machine *machine, uint64_t time)
{
	while (machine->now < time) {
		uint64_t until = sim_schedule(machine);

		if (machine->needs_pacing || machine->now >= machine->paced_at + REPACE_NS)
			sim_find_paces(machine);
		until = min(min(until, time), machine->paced_at + REPACE_NS);
		for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
			struct sim_thread *thread = machine->running[cpu];

			if (thread && thread == machine->displaced)
				thread->waited_ns += until - machine->now;
			else if (thread && thread->role)
				run_thread(machine, thread, until);
		}
		machine->now = until;
	}
}
