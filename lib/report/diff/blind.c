// SPDX-License-Identifier: GPL-2.0-only
/* Whether a run could have seen a finding. Only then does the lack of it mean anything. */
#include <inttypes.h>

#include "finding/identity.h"
#include "report/diff/diff.h"
#include "report/text/words.h"

/* With fewer samples than this due to it, a finding can go unseen by chance. */
#define MIN_EXPECTED_SAMPLES 10
#define MIN_LOADED_NS (900 * NSEC_PER_MSEC)
#define BASELINE_TOLERANCE 1.1

static char *why_not_socket(const struct mw_report *report, const struct mw_dram_facts *facts)
{
	if (report->sockets_summed && !facts->sockets_summed)
		return mw_strdup("it does not tell sockets apart");
	mw_vec_for_each(socket, &report->controllers)
		if (socket->socket == facts->socket && socket->loaded_ns >= MIN_LOADED_NS)
			return NULL;
	return mw_format("socket %u was not measured under load", facts->socket);
}

static bool spans_two_lines(const struct mw_finding *finding)
{
	bool used[2] = {};

	mw_vec_for_each(access, &finding->accesses)
		used[access->offset >= MW_LINE_SIZE] = true;
	return used[0] && used[1];
}

static char *why_not_sharing(const struct mw_report *report, const struct mw_finding *finding)
{
	if (report->nr_threads < 2)
		return mw_strdup("only one thread ran");
	if (spans_two_lines(finding) && report->line_size <= MW_LINE_SIZE)
		return mw_strdup("it was made without --line-size 128");
	if (report->no_breakpoints && finding->watched && !finding->nr_hitm)
		return mw_format("it lacked breakpoints: %s", report->no_breakpoints);
	return NULL;
}

static char *why_not_contention(const struct mw_report *report, const struct mw_report *source)
{
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++) {
		double cycles = report->baseline[i],
		       limit = BASELINE_TOLERANCE * source->baseline[i];

		if (limit && (!cycles || cycles > limit))
			return mw_format("it was judged against %s idle latency of %s DRAM",
					 cycles ? "a higher" : "no", mw_locality_names[i]);
	}
	return NULL;
}

static const char *sampler_of(const struct mw_report *report)
{
	return report->sampler == MW_SAMPLER_AUTO ? "none" : mw_sampler_name(report->sampler);
}

char *mw_why_unseen(const struct mw_report *report, const struct mw_finding *finding,
		    const struct mw_report *source)
{
	enum mw_detector detector = mw_detector_of(finding->kind);
	uint64_t nr_samples = report->counts.nr_samples;
	const struct mw_finding *suspect;

	if (finding->kind == MW_NR_KINDS)
		return mw_strdup("this memwatch does not know that kind of finding");
	if (mw_doubt_of(report, detector))
		return mw_strdup(mw_doubt_of(report, detector));
	if (mw_kind_is_of_socket(finding->kind))
		return why_not_socket(report, &finding->dram);
	suspect = mw_suspect_like(report, finding);
	if (suspect)
		return mw_format("it has an undecided suspect there: %s",
				 mw_words_suspect_reason(suspect));
	if (report->sampler != source->sampler)
		return mw_format("its sampler was %s, not %s", sampler_of(report),
				 sampler_of(source));
	if ((double)nr_samples * finding->time_share < MIN_EXPECTED_SAMPLES)
		return mw_format("its %" PRIu64 " samples are too few for so small a cost",
				 nr_samples);
	if (mw_kind_is_sharing(finding->kind))
		return why_not_sharing(report, finding);
	return detector == MW_DETECT_CONTENTION ? why_not_contention(report, source) : NULL;
}
