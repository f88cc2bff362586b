// SPDX-License-Identifier: GPL-2.0-only
/* Turns sums into the figures that a user sees, and knows which of them a recording cannot give. */
#include <math.h>

#include "report/profile/private.h"

#define NO_HARDWARE "it takes hardware samples (PEBS or IBS), and there are none"

const struct profile_column profile_columns[NR_FIGURES] = {
	{ "samples", { "", "samples" }, "samples" },
	{ "time_share", { "time", "share" }, "share of time", UNIT_SHARE },
	{ "latency_share", { "latency", "share" }, "latency share", UNIT_SHARE },
	{ "mean_latency", { "mean", "cycles" }, "mean latency", UNIT_CYCLES },
	{ "latency_factor", { "latency", "factor" }, "latency factor", UNIT_FACTOR },
	{ "loads", { "", "loads" }, "loads" },
	{ "local_read_misses", { "local", "rd miss" }, "local read misses" },
	{ "remote_read_misses", { "remote", "rd miss" }, "remote read misses" },
	{ "local_write_misses", { "local", "wr miss" }, "local write misses" },
	{ "remote_write_misses", { "remote", "wr miss" }, "remote write misses" },
	{ "tlb_misses", { "TLB", "misses" }, "TLB misses" },
	{ "cache_transfers", { "cache", "xfers" }, "cache-to-cache transfers" },
};

const char *profile_why_no_levels(const struct mw_profile *profile)
{
	const struct profile_sums *total = &profile->total;

	if (total->loads.nr_samples > total->levels[MW_LEVEL_UNKNOWN].nr_samples)
		return NULL;
	return total->nr_hardware ? "no load sample says where its data came from" : NO_HARDWARE;
}

/* Without it, Arm's samples still name the caches that hit, but never DRAM or another core. */
static bool lacks_data_source(const struct mw_report *report)
{
	return report && report->sampler == MW_SAMPLER_SPE && !report->knows_hitm;
}

static const char *why_no_sources(const struct mw_profile *profile)
{
	return lacks_data_source(profile->query->report) ?
		       "no load sample says where a line came from that missed the caches" :
		       profile_why_no_levels(profile);
}

const char *profile_why_no_figure(const struct mw_profile *profile, enum profile_figure figure)
{
	const struct profile_sums *total = &profile->total;

	if (figure == FIGURE_SAMPLES)
		return NULL;
	if (figure == FIGURE_TIME_SHARE)
		return total->time_ns ? NULL : "it takes timer samples, and there are none";
	if (!total->nr_hardware && !(figure == FIGURE_TRANSFERS && total->nr_snoops))
		return NO_HARDWARE;
	if (figure < FIGURE_LOADS)
		return total->loads.cycles ? NULL : "no load sample has a latency";
	if (profile->lacks_period)
		return "samples lack their period; record with perf record --period";

	switch (figure) {
	case FIGURE_LOADS:
		return total->loads.nr_samples ? NULL : "no loads were sampled";
	case FIGURE_LOCAL_WRITE_MISSES:
	case FIGURE_REMOTE_WRITE_MISSES:
		if (lacks_data_source(profile->query->report))
			return why_no_sources(profile);
		return profile->knows_store_levels ? NULL :
						     "no store sample names a level beyond L1";
	case FIGURE_TLB_MISSES:
		return profile->knows_tlb ? NULL : "no sample says how the TLB fared";
	case FIGURE_TRANSFERS:
		return total->hitm || total->nr_snoops ? NULL : why_no_sources(profile);
	default:
		return why_no_sources(profile);
	}
}

static double ratio(double part, double whole)
{
	return whole ? part / whole : NAN;
}

double profile_mean_latency(const struct profile_loads *loads)
{
	return ratio(loads->cycles, loads->timed);
}

struct profile_figures profile_figures(const struct mw_profile *profile, enum mw_view view,
				       const struct profile_sums *sums)
{
	const struct profile_sums *whole =
		view == MW_VIEW_CALLER ? &profile->with_stack : &profile->total;
	/* Snoop samples and HITM loads count the same transfers, so only one kind is used. */
	bool by_snoops = profile->total.nr_snoops && !profile->total.hitm;
	double latency = profile_mean_latency(&sums->loads);
	struct profile_figures figures = { {
		[FIGURE_SAMPLES] = (double)(sums->nr_timer + sums->nr_hardware),
		[FIGURE_TIME_SHARE] = ratio(sums->time_ns, whole->time_ns),
		[FIGURE_LATENCY_SHARE] = ratio(sums->loads.cycles, whole->loads.cycles),
		[FIGURE_MEAN_LATENCY] = latency,
		[FIGURE_LATENCY_FACTOR] = ratio(latency, profile_mean_latency(&whole->loads)),
		[FIGURE_LOADS] = sums->loads.accesses,
		[FIGURE_LOCAL_READ_MISSES] = sums->misses[false][false],
		[FIGURE_REMOTE_READ_MISSES] = sums->misses[true][false],
		[FIGURE_LOCAL_WRITE_MISSES] = sums->misses[false][true],
		[FIGURE_REMOTE_WRITE_MISSES] = sums->misses[true][true],
		[FIGURE_TLB_MISSES] = sums->tlb_misses,
		[FIGURE_TRANSFERS] = by_snoops ? sums->snoops : sums->hitm,
	} };

	for (enum profile_figure figure = 0; figure < NR_FIGURES; figure++)
		if (profile_why_no_figure(profile, figure))
			figures.of[figure] = NAN;
	/* A level's row holds load samples alone, so it cannot tell what other samples would. */
	if (view == MW_VIEW_LEVEL) {
		figures.of[FIGURE_TIME_SHARE] = NAN;
		figures.of[FIGURE_LOCAL_WRITE_MISSES] = NAN;
		figures.of[FIGURE_REMOTE_WRITE_MISSES] = NAN;
		if (by_snoops)
			figures.of[FIGURE_TRANSFERS] = NAN;
	}
	return figures;
}
