// SPDX-License-Identifier: GPL-2.0-only
/* What an access costs when another core uses its line, against when none does. */
#include "base/clock.h"
#include "base/line.h"
#include "machine/measure.h"

#define NR_TRIALS 9
#define ACCESSES_A_CHECK 256

struct line {
	uint64_t words[2];
} __attribute__((aligned(MW_MAX_LINE_SIZE)));

/* @trials are by use, and by whether the line is contended. */
struct run {
	struct line lines[2];
	struct line stop;
	uint64_t trial_ns;
	struct mw_trials trials[MW_NR_LINE_USES][2];
};

static __attribute__((noinline, no_sanitize("address", "undefined"))) void use_line(
	volatile uint64_t *word, enum mw_line_use use)
{
	unsigned int left = ACCESSES_A_CHECK;

	while (use == MW_USE_READ && left--)
		(void)*word;
	while (use == MW_USE_UPDATE && left--)
		++*word;
	while (use == MW_USE_LOCKED && left--)
		__atomic_add_fetch(word, 1, __ATOMIC_RELAXED);
}

static double time_accesses(struct run *run, enum mw_line_use use)
{
	uint64_t start = mw_now(), count = 0, ns;

	do {
		use_line(run->lines[0].words, use);
		count += ACCESSES_A_CHECK;
		ns = mw_now() - start;
	} while (ns < run->trial_ns);
	__atomic_add_fetch(run->stop.words, 1, __ATOMIC_RELAXED);
	return (double)ns / (double)count;
}

static void take_part(struct mw_team *team, unsigned int member)
{
	struct run *run = team->context;

	for (unsigned int trial = 0; trial < 2 * MW_NR_LINE_USES * NR_TRIALS; trial++) {
		enum mw_line_use use = trial / 2 % MW_NR_LINE_USES;
		bool contended = trial % 2;

		mw_team_meet(team);
		if (!member)
			mw_trials_add(&run->trials[use][contended], time_accesses(run, use));
		while (member && __atomic_load_n(run->stop.words, __ATOMIC_RELAXED) == trial)
			use_line(&run->lines[!contended].words[1],
				 use == MW_USE_READ ? MW_USE_UPDATE : use);
	}
}

int mw_measure_line_costs(struct mw_bench *bench, uint64_t duration_ns,
			  struct mw_line_cost costs[MW_NR_LINE_USES])
{
	struct run run = { .trial_ns = duration_ns / (2 * MW_NR_LINE_USES * NR_TRIALS) };
	size_t count = bench->cpus.list.count;
	int err;

	if (count < 2)
		return 0;
	/* Neither neighbours nor the farthest apart. */
	err = mw_team_run((unsigned int[]){ bench->cpus.list.items[0],
					    bench->cpus.list.items[max(count / 4, 1)] },
			  2, take_part, &run);
	for (size_t use = 0; !err && use < MW_NR_LINE_USES; use++)
		costs[use] =
			(struct mw_line_cost){ mw_bench_take(bench, &run.trials[use][false], 0.5),
					       mw_bench_take(bench, &run.trials[use][true], 0.5),
					       mw_trials_spread(&run.trials[use][true]) };
	return err;
}
