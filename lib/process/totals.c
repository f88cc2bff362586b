// SPDX-License-Identifier: GPL-2.0-only
#include "process/totals.h"

/* Chance alone gives under a quarter of so many in one run of 300. */
#define MIN_EXPECTED_PAIRS 8

static void add_company(struct mw_turns *turns, const struct mw_turn *turn, bool changed)
{
	double period_ns = (double)turn->period_ns;
	/* A timer that runs only part of the time is that much denser while it does. */
	double weight = period_ns / max(turn->thinning, 1) / MW_SLOT_NS;

	if (turn->time / MW_SLOT_NS != turns->last.time / MW_SLOT_NS)
		turns->in_slot = turns->last_in_slot = 0;
	if (turn->cpu != turns->last.cpu)
		turns->last_in_slot = 0;
	/* Each pair is met once, at its later sample, and is company for both. */
	turns->company_ns += 2 * period_ns * (turns->in_slot - turns->last_in_slot);
	turns->in_slot += weight;
	turns->last_in_slot += weight;
	turns->sampled_ns += period_ns;
	if (turns->nr_samples)
		turns->span_ns += (double)mw_since(turn->time, turns->last.time);
	if (changed) {
		turns->changes_ns += period_ns;
		turns->expected_pairs += min(0.5 / weight, 1.0);
	}
}

/* Two timers with nearly one period may never share a slot. More CPU time than wall time needs no luck. */
static double company_of(const struct mw_turns *turns)
{
	double density = turns->sampled_ns / max(turns->span_ns, (double)turns->last.period_ns + 1);

	return max(turns->company_ns, (density - 1) * turns->sampled_ns);
}

double mw_turns_parallelism(const struct mw_turns *turns)
{
	return 1 + company_of(turns) / max(turns->sampled_ns, 1.0);
}

double mw_turns_togetherness(const struct mw_turns *turns)
{
	if (turns->expected_pairs < MIN_EXPECTED_PAIRS)
		return 1;
	return min(company_of(turns) / turns->changes_ns, 1.0);
}

static uint64_t count_confined(const struct mw_turns *turns)
{
	/* A finding costs at least 1% of the time. A thread that busy causes more changes. */
	bool several_are_busy =
		turns->nr_changes >= 3 && 100 * turns->nr_changes >= turns->nr_samples;
	/* The scheduler moves threads now and then even if they never run side by side. */
	bool ran_apart = 10 * turns->nr_apart > turns->nr_changes &&
			 mw_turns_togetherness(turns) >= MW_MIN_TOGETHERNESS;

	/* A runtime such as Go's runs all its tasks on one thread when it is given one core. */
	return (several_are_busy || turns->bound) && !ran_apart ? turns->nr_samples : 0;
}

void mw_turns_add(struct mw_turns *turns, const struct mw_turn *turn, bool last_lives)
{
	bool changed = turn->tid != turns->last.tid && last_lives;

	if (turn->period_ns)
		add_company(turns, turn, changed);
	turns->nr_samples++;
	turns->nr_changes += changed;
	turns->nr_apart += changed && turn->core != turns->last.core;
	turns->last = *turn;
	turns->nr_confined = count_confined(turns);
}

void mw_turns_age(struct mw_turns *turns)
{
	turns->nr_samples /= 2;
	turns->nr_changes /= 2;
	turns->nr_apart /= 2;
	turns->sampled_ns /= 2;
	turns->span_ns /= 2;
	turns->changes_ns /= 2;
	turns->company_ns /= 2;
	turns->expected_pairs /= 2;
	turns->nr_confined /= 2;
}

void mw_turns_bind(struct mw_turns *turns, bool bound)
{
	turns->bound = bound;
	turns->nr_confined = count_confined(turns);
}
