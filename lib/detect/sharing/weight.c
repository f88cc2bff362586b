// SPDX-License-Identifier: GPL-2.0-only
/* How much a tally or a thread weighs against the time of its process. */
#include "detect/sharing/detector.h"

struct roll roll_at(const struct mw_sharing *sharing, uint64_t now)
{
	const uint64_t epoch_ns = UINT64_C(1) << MW_HEAT_EPOCH_SHIFT;

	/* The earlier epochs count a half, a quarter and so on, which makes one more. */
	return (struct roll){ sharing->model, now,
			      min(mw_since(now, sharing->first_at), now % epoch_ns + epoch_ns),
			      sharing->topology->nr_cpus };
}

/* Threads that run together only part of the time show only that part of what sharing can cost them. */
double mw_costly_share(const struct mw_turns *turns)
{
	return max(mw_turns_togetherness(turns), MW_MIN_TOGETHERNESS) / COSTLY_ONE_IN;
}

bool is_costly(uint64_t ns, const struct mw_process *process)
{
	return ns &&
	       (double)ns >= mw_costly_share(&process->turns) * (double)mw_process_cpu_ns(process);
}

bool suspect_is_costly(const struct suspect *suspect, uint64_t now)
{
	return is_costly(stall_ns(&suspect->tally->stall), suspect->process) ||
	       has_heat(suspect->tally, suspect->process, now, COSTLY_ONE_IN);
}

bool has_heat(const struct tally *tally, const struct mw_process *process, uint64_t time,
	      unsigned int one_in)
{
	uint64_t heat = mw_heat_at(&tally->heat, time);

	return heat && heat * one_in >= mw_heat_at(&process->heat, time);
}

double backlog_factor(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct portion *portion)
{
	const struct suspect *blind =
		portion->probed_ip ?
			suspect_find(sharing, blind_key(suspect->process, portion->probed_ip)) :
			NULL;
	uint64_t placed_ns = blind ? stall_ns(&blind->blind->placed) : 0;

	if (!placed_ns)
		return 1;
	return 1 + min((double)stall_ns(&blind->tally->stall) / (double)placed_ns,
		       (double)MAX_BACKLOG_GROWTH);
}

uint64_t suspect_heat(const struct mw_sharing *sharing, const struct suspect *suspect, uint64_t now)
{
	double heat = 0;

	mw_vec_for_each(portion, &suspect->portions) {
		struct tally_key key = site_key(portion->site);
		const struct tally *site =
			portion->probed_ip ? tallies_find(&sharing->tallies, &key) : NULL;

		if (site)
			heat += (double)mw_heat_at(&site->heat, now) *
				min((double)portion->ns *
					    backlog_factor(sharing, suspect, portion) /
					    (double)max(stall_ns(&site->stall), 1),
				    1.0);
	}
	return max((uint64_t)heat, mw_heat_at(&suspect->tally->heat, now));
}

bool is_on_stack(const struct mw_process *process, uint64_t sp, uint64_t address)
{
	if (process->has_goroutines)
		return address / MW_GOROUTINE_STACK_UNIT == sp / MW_GOROUTINE_STACK_UNIT;
	/* The distance tells a coroutine's stack from the rest of the heap. */
	return sp && address - sp + STACK_REACH < 2 * STACK_REACH &&
	       mw_space_find(&process->space, address) == mw_space_find(&process->space, sp);
}
