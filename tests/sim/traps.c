// SPDX-License-Identifier: GPL-2.0-only
/* An armed thread goes from one hit to the next, and skips the rounds of its script that have none. */
#include "machine.h"

/* A trap takes this much more or less than the usual. */
#define TRAP_SPREAD 0.2

/* An operation that sets off a breakpoint, when its thread has done so many @rounds. */
struct meeting {
	double rounds;
	unsigned int step;
	uint64_t address;
};

/* How far into a round the access of step @index ends. It is above 0 and below 1. */
static double place_in_round(const struct sim_pace *pace, unsigned int index)
{
	double ns = pace->access_ns[index];

	for (unsigned int i = 0; i < index; i++)
		ns += pace->access_ns[i] + pace->work_ns[i];
	return min(max(ns / pace->round_ns, 0.01 * (index + 1)), 0.9 + 0.01 * index);
}

static bool overlaps(const struct mw_breakpoint *cell, uint64_t address)
{
	return address < cell->address + cell->size && cell->address < address + SIM_ACCESS_SIZE;
}

/* Moves @round on to the next one in which step @index meets @cell. False if none does. */
static bool meet(struct sim_machine *machine, const struct sim_thread *thread, unsigned int index,
		 const struct mw_breakpoint *cell, uint64_t *round, uint64_t *address)
{
	const struct sim_step *step = &thread->job->script->steps[index];
	uint64_t first = thread->job->addresses[index], element;

	if (!cell->size) {
		*address = sim_address(machine, thread, index, *round);
		return cell->address == step->ips[0] || cell->address == step->ips[1];
	}
	/* Elements are aligned and as wide as any breakpoint, so only one can overlap it. */
	element = step->count ? (cell->address - first) / step->stride : 0;
	*address = first + element * step->stride;
	if (element >= max(step->count, 1) || !overlaps(cell, *address))
		return false;
	if (step->count > 1 && step->at_random)
		*round += (uint64_t)(log1p(-sim_between(&machine->random, 0, 1)) /
				     log1p(-1.0 / (double)step->count));
	else if (step->count)
		*round += (element + step->count - *round % step->count) % step->count;
	return true;
}

static struct meeting next_meeting(struct sim_machine *machine, const struct sim_thread *thread)
{
	const struct sim_watch *watch = &thread->watch;
	struct meeting next = { INFINITY };

	for (unsigned int index = 0; index < thread->job->script->nr_steps; index++) {
		double place = place_in_round(&thread->pace, index);
		uint64_t first_round = (uint64_t)thread->rounds;

		first_round += (double)first_round + place <= thread->rounds;
		for (unsigned int i = 0; i < watch->wanted->nr_breakpoints; i++) {
			uint64_t round = first_round, address;

			if (watch->nr_left[i] &&
			    meet(machine, thread, index, &watch->wanted->breakpoints[i], &round,
				 &address) &&
			    (double)round + place < next.rounds)
				next = (struct meeting){ (double)round + place, index, address };
		}
	}
	return next;
}

/* A data breakpoint stops the thread after the instruction, and an execute breakpoint before it. */
static void trap(struct sim_machine *machine, struct sim_thread *thread,
		 const struct meeting *meeting, unsigned int access)
{
	const struct sim_step *step = &thread->job->script->steps[meeting->step];
	uint64_t trap_ns =
		(uint64_t)((double)machine->trap_ns *
			   sim_between(&machine->random, 1 - TRAP_SPREAD, 1 + TRAP_SPREAD));
	struct sim_watch *watch = &thread->watch;
	bool trapped = false;

	for (unsigned int i = 0; i < watch->wanted->nr_breakpoints; i++) {
		const struct mw_breakpoint *cell = &watch->wanted->breakpoints[i];

		if (!watch->nr_left[i] || !(cell->size ? overlaps(cell, meeting->address) :
							 cell->address == step->ips[access]))
			continue;
		watch->nr_left[i]--;
		trapped = true;
		*mw_vec_push(&machine->events) = (struct sim_event){
			.time = thread->trapped_until,
			.ip = cell->size ? step->ends[access] : step->ips[access],
			.address = cell->size && step->op == SIM_CHASE ? 0 : meeting->address,
			.cell = *cell,
			.tid = thread->tid,
			.cpu = thread->cpu,
			.role = cell->size ? MW_EVENT_WATCH : MW_EVENT_PROBE,
			.step = meeting->step,
			.with_stack = !watch->wanted->own_stack,
		};
	}
	thread->trapped_until += trapped ? trap_ns : 0;
	machine->disturbed_ns += trapped ? trap_ns : 0;
}

uint64_t sim_run_armed(struct sim_machine *machine, struct sim_thread *thread, uint64_t until)
{
	uint64_t now = max(machine->now, thread->trapped_until), free_ns = 0;

	while (now < until) {
		bool is_on = now >= thread->watch.on_at;
		uint64_t limit = is_on ? until : min(until, thread->watch.on_at);
		struct meeting next =
			is_on ? next_meeting(machine, thread) : (struct meeting){ INFINITY };
		double gap_ns = (next.rounds - thread->rounds) * thread->pace.round_ns;

		if (gap_ns >= (double)(limit - now)) {
			thread->rounds += (double)(limit - now) / thread->pace.round_ns;
			free_ns += limit - now;
			now = limit;
			continue;
		}
		thread->rounds = next.rounds;
		free_ns += (uint64_t)gap_ns;
		thread->trapped_until = now + (uint64_t)gap_ns;
		for (unsigned int i = 0; i < thread->job->script->steps[next.step].nr_accesses; i++)
			trap(machine, thread, &next, i);
		now = thread->trapped_until;
	}
	return free_ns;
}
