// SPDX-License-Identifier: GPL-2.0-only
/* What a reader must know before trusting a profile's shares, or comparing them with a finding's. */
#include <inttypes.h>

#include "report/json/json.h"
#include "report/profile/private.h"

#define NOTABLE_SHARE 0.05
/* Below this part of the CPU time, a share of the samples is plainly more than a share of all. */
#define MIN_COVERAGE 0.85

static void doubt_heaviest(struct mw_texts *caveats, const struct profile_heaviest *heaviest,
			   double whole, const char *of_what, const char *remedy)
{
	if (heaviest->function && heaviest->weight >= NOTABLE_SHARE * whole)
		*mw_vec_push(caveats) = mw_format(
			"a single sample, in %s, stands for %.0f%% of the %s, so these shares are rough; %s",
			heaviest->function->name, 100 * heaviest->weight / whole, of_what, remedy);
}

/* The report counts every load, but only those with an address in a studied process are recorded. */
static void count_missing_loads(struct mw_texts *caveats, const struct mw_profile *profile,
				const struct mw_counts *counts)
{
	uint64_t nr_loads = 0, nr_missing = 0;
	char *levels = NULL;

	for (enum mw_level level = 0; level < MW_NR_LEVELS; level++) {
		uint64_t missing = mw_since(counts->loads_by_level[level],
					    profile->total.levels[level].nr_samples);
		char *earlier = levels;

		nr_loads += counts->loads_by_level[level];
		nr_missing += missing;
		if (!missing)
			continue;
		levels = mw_format("%s%s%" PRIu64 " %s", earlier ?: "", earlier ? ", " : "",
				   missing, mw_level_names[level]);
		free(earlier);
	}
	if (nr_missing)
		*mw_vec_push(caveats) = mw_format(
			"%" PRIu64 " of the %" PRIu64
			" sampled loads were the kernel's or had no address, so they count for no function or object (%s)",
			nr_missing, nr_loads, levels);
	free(levels);
}

struct mw_texts profile_caveats(const struct mw_profile *profile, const struct mw_report *report)
{
	const struct profile_sums *total = &profile->total;
	struct mw_texts caveats = {};

	doubt_heaviest(&caveats, &profile->longest, total->time_ns, "time",
		       "watch for longer, or raise --budget");
	doubt_heaviest(&caveats, &profile->slowest, total->loads.cycles, "load latency",
		       "record for longer");
	if (profile->own_ns && profile->own_ns >= NOTABLE_SHARE * total->time_ns)
		*mw_vec_push(&caveats) = mw_format(
			"%.0f%% of the time was in memwatch's own library, and is not spent when the program runs alone",
			100 * profile->own_ns / total->time_ns);
	if (total->time_ns && total->time_ns < MIN_COVERAGE * (double)report->cpu_ns)
		*mw_vec_push(&caveats) = mw_format(
			"these shares are of the %.0f%% of the CPU time that was sampled, and a finding's is of all; the rest was in the kernel or not watched",
			100 * total->time_ns / (double)report->cpu_ns);
	count_missing_loads(&caveats, profile, &report->counts);
	return caveats;
}

void profile_caveats_uninit(struct mw_texts *caveats)
{
	mw_vec_for_each(text, caveats)
		free(*text);
	mw_vec_free(caveats);
}
