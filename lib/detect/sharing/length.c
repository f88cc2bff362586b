// SPDX-License-Identifier: GPL-2.0-only
/* Stage 3: how long a window lasts, and how many hits it may take. */
#include "detect/sharing/detector.h"

/* The mean time between two samples of the suspect, of late. */
static uint64_t gap_between_stalls(const struct mw_sharing *sharing, const struct suspect *suspect,
				   uint64_t now)
{
	double heat = (double)max(suspect_heat(sharing, suspect, now), 1);

	return (uint64_t)min((double)sharing->period_ns * (double)roll_at(sharing, now).full_heat /
				     heat,
			     (double)NSEC_PER_SEC);
}

/* How long it takes for a user of the suspect to get its turn on a CPU; 0 if they run nearly all the time. */
static uint64_t time_for_a_turn(const struct mw_sharing *sharing, const struct suspect *suspect,
				uint64_t now)
{
	struct roll roll = roll_at(sharing, now);
	uint64_t full_heat = 0, heat = 0;

	for (unsigned int i = 0; i < MAX_SAMPLED_THREADS && suspect->threads[i].tid; i++) {
		const struct mw_thread *thread =
			mw_model_thread(sharing->model, suspect->threads[i].tid);

		full_heat += thread ? full_heat_of(&roll, thread) : 0;
		heat += thread ? mw_heat_at(&thread->heat, now) : 0;
	}
	if (!heat || 3 * heat >= 2 * full_heat)
		return 0;
	return TIME_SLICE_NS * full_heat / heat;
}

/* Threads that seldom run seldom switch, and so may be watched for that much longer. */
static uint64_t affordable(const struct mw_sharing *sharing, const struct suspect *suspect,
			   const struct mw_allowance *allowance, uint64_t duration_ns)
{
	uint64_t turn_ns = max(time_for_a_turn(sharing, suspect, allowance->now), TIME_SLICE_NS);
	uint64_t longest_ns = min(allowance->longest_ns ?: LONG_WINDOW_NS, LONG_WINDOW_NS) *
			      (turn_ns / TIME_SLICE_NS);

	return max(min(duration_ns, min(longest_ns, LONG_WINDOW_NS)), MW_SHORT_WINDOW_NS);
}

/* A longer window costs little more than a short one, and is far likelier to catch threads that seldom run. */
void length_for_turns(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window)
{
	if (!window->ahead)
		window->duration_ns =
			max(window->duration_ns,
			    affordable(sharing, suspect, allowance,
				       time_for_a_turn(sharing, suspect, allowance->now)));
}

static bool can_afford_refills(const struct mw_sharing *sharing, const struct suspect *suspect,
			       const struct mw_allowance *allowance)
{
	return affordable(sharing, suspect, allowance, LONG_WINDOW_NS) > 2 * REFILL_NS;
}

static void add_refills(const struct mw_sharing *sharing, const struct suspect *suspect,
			const struct mw_allowance *allowance, struct mw_window *window)
{
	window->duration_ns = affordable(sharing, suspect, allowance, LONG_WINDOW_NS);
	window->refill_ns = REFILL_NS;
	window->quota = REFILLED_QUOTA;
}

static bool needs_refills(const struct mw_sharing *sharing, const struct suspect *suspect,
			  const struct mw_allowance *allowance)
{
	if (!can_afford_refills(sharing, suspect, allowance) || !line_has_rivals(suspect))
		return false;
	/* Time asleep or in the kernel looks like a lack of CPUs, until windows have told the two apart. */
	if (!suspect->nr_windows || suspect->line->is_crowded)
		return time_for_a_turn(sharing, suspect, allowance->now) ||
		       (suspect->nr_windows && line_needs_refills(suspect));
	return line_needs_refills(suspect);
}

/* The first window on a line with two users is short, since that is all that steady contention needs. */
void length_for_line(const struct mw_sharing *sharing, const struct suspect *suspect,
		     const struct mw_allowance *allowance, struct mw_window *window)
{
	bool awaits_stall = !suspect->is_on_own_stack && suspect_is_costly(suspect, allowance->now);
	const struct hot_line *line = suspect->line;

	if (line->comes_in_bursts && line_has_rivals(suspect)) {
		/* They will begin at about the same time, and to wake up for refills meanwhile would cost more. */
		window->duration_ns = affordable(sharing, suspect, allowance, LONG_WINDOW_NS);
		window->quota = MW_WINDOW_MAX_QUOTA;
		return;
	}
	if (needs_refills(sharing, suspect, allowance))
		add_refills(sharing, suspect, allowance, window);
	if (line->out_of_step)
		window->quota = MW_WINDOW_MAX_QUOTA;
	if (!window->refill_ns && (suspect->nr_windows || evidence_owner(line->evidence)) &&
	    !line->recent.nr_contended && !line_is_tentative(suspect))
		window->duration_ns = affordable(
			sharing, suspect, allowance,
			max(awaits_stall ? GAPS_A_WINDOW * gap_between_stalls(sharing, suspect,
									      allowance->now) :
					   0,
			    MW_SHORT_WINDOW_NS << 2 * min(suspect->nr_misses, PATIENCE)));
}

/* Threads that use up their quotas as soon as they get a CPU would otherwise meet only by starting together. */
void length_for_sweep(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window)
{
	/* Lines that are hot enough become suspects themselves, and are judged at less cost as such. */
	bool has_hot_lines = mw_heat_at(&suspect->tally->heat, allowance->now) * HOT_ONE_IN /
				     sweep_nr_lines(suspect->sweep) >=
			     mw_heat_at(&suspect->process->heat, allowance->now);

	if (suspect->sweep->is_crowded && !window->ahead && !has_hot_lines &&
	    can_afford_refills(sharing, suspect, allowance))
		add_refills(sharing, suspect, allowance, window);
}

void length_share_quota(const struct suspect *suspect, const struct cell cells[MW_NR_BREAKPOINTS],
			struct mw_window *window)
{
	const struct hot_line *line = suspect->line;
	unsigned int nr_in_use = 0;

	for (unsigned int i = 0; i < MW_NR_BREAKPOINTS; i++)
		nr_in_use += !!(line->evidence->coverage.used &
				mw_byte_mask(cells[i].offset, cells[i].size));
	if (!line->settled && nr_in_use > FULL_QUOTAS)
		window->quota = max(window->quota * FULL_QUOTAS / nr_in_use, MIN_SHARED_QUOTA);
}

void length_for_probe(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance, struct mw_window *window)
{
	/* To wait long for a store that is known to be rare would hold up a suspect that comes meanwhile. */
	bool is_rare = suspect->blind && suspect->blind->is_rare;

	for (unsigned int i = 0; !is_rare && i < min(suspect->nr_misses, PATIENCE); i++)
		window->duration_ns =
			affordable(sharing, suspect, allowance, PROBE_GROWTH * window->duration_ns);
	length_for_turns(sharing, suspect, allowance, window);
}
