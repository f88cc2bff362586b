// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "report/page.h"

static const char *plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static const char *whole_of(const struct mw_summary *summary)
{
	return summary->transport == MW_TRANSPORT_FILE ? "load latency" : "CPU time";
}

static void print_verdict(const struct page *page, const struct mw_summary *summary)
{
	size_t count = summary->findings.list.count;

	if (count)
		fprintf(page->out, "%zu finding%s\n", count,
			count == 1 ? ":" : "s, costliest first:");
	else if (summary->state == MW_DETECTOR_TOO_FEW_SAMPLES)
		page_paragraph(page, "", "Too few samples to judge sharing: %s.", summary->reason);
	else if (summary->state == MW_DETECTOR_UNAVAILABLE)
		page_paragraph(page, "", "Sharing could not be measured: %s.", summary->reason);
	else if (summary->nr_undecided)
		fputs("No sharing was confirmed, but see the warning below.\n", page->out);
	else
		fprintf(page->out, "No false or true sharing that costs 1%% of %s or more.\n",
			whole_of(summary));
}

static void print_samples(const struct page *page, const struct mw_summary *summary)
{
	const struct mw_counts *counts = &summary->counts;
	const uint64_t *decoded = counts->by_decoding;
	uint64_t nr_dropped = decoded[MW_DECODED_UNRECOVERABLE] + decoded[MW_DECODED_AMBIGUOUS] +
			      decoded[MW_DECODED_UNREADABLE];

	fprintf(page->out, "Samples:     %" PRIu64 ": %" PRIu64 " loads, %" PRIu64 " stores",
		counts->nr_samples, counts->nr_loads, counts->nr_stores);
	if (summary->knows_hitm)
		fprintf(page->out, ", %" PRIu64 " HITM", counts->nr_hitm);
	if (nr_dropped)
		fprintf(page->out, ", %" PRIu64 " with no address", nr_dropped);
	fputc('\n', page->out);
	if (summary->sampler != MW_SAMPLER_AUTO)
		fprintf(page->out, "Sampler:     %s, through %s\n",
			mw_sampler_name(summary->sampler), mw_transport_name(summary->transport));
}

static void print_funnel(const struct page *page, const struct mw_summary *summary)
{
	const struct mw_counts *counts = &summary->counts;

	if (counts->nr_windows || !summary->no_breakpoints)
		page_paragraph(page, "Breakpoints: ", "%" PRIu64 " hit%s in %" PRIu64 " window%s",
			       counts->nr_hits, plural(counts->nr_hits, "s"), counts->nr_windows,
			       plural(counts->nr_windows, "s"));
	if (summary->no_breakpoints)
		page_paragraph(page, "Breakpoints: ", "%s: %s",
			       counts->nr_windows ? "some refused" : "unavailable",
			       summary->no_breakpoints);
	if (summary->cpu_ns)
		page_paragraph(page, "Overhead:    ", "about %.1f%% of the target's CPU time%s",
			       100 * summary->overhead,
			       summary->overhead > summary->budget ? ", with a burst at the start" :
								     "");
}

static void print_tracking(const struct page *page, const struct mw_summary *summary)
{
	static const char *const sources[] = {
		[MW_TRACKING_NONE] = "not tracked",
		[MW_TRACKING_LIBRARY] = "tracked by the preloaded library",
		[MW_TRACKING_PROBES] = "tracked by probes, from the moment of attaching",
	};

	page_paragraph(page, "Allocations: ", "%s%s%s", sources[summary->tracking],
		       summary->tracking_gap ? "; " : "", summary->tracking_gap ?: "");
}

static void print_method(const struct page *page, const struct mw_summary *summary)
{
	print_samples(page, summary);
	if (summary->transport != MW_TRANSPORT_FILE) {
		print_tracking(page, summary);
		print_funnel(page, summary);
	}
	if (summary->nr_evicted)
		page_paragraph(page,
			       "Evicted:     ", "%" PRIu64 " of the least costly table entries",
			       summary->nr_evicted);
	mw_vec_for_each(warning, &summary->warnings)
		page_paragraph(page, "Warning:     ", "%s", *warning);
}

void mw_report_text(FILE *out, const struct mw_summary *summary, bool colour)
{
	const struct page page = { out, colour };
	unsigned int number = 0;

	page_styled(&page, STYLE_BOLD, "%s", summary->name);
	if (summary->pid)
		fprintf(out, " (pid %d)", summary->pid);
	fprintf(out, ": %" PRIu64 " thread%s in %" PRIu64 " process%s, watched for %.1f s\n",
		summary->nr_threads, plural(summary->nr_threads, "s"), summary->nr_processes,
		plural(summary->nr_processes, "es"), (double)summary->duration_ns / NSEC_PER_SEC);
	print_verdict(&page, summary);
	mw_vec_for_each(finding, &summary->findings.list)
		page_finding(&page, finding, ++number, whole_of(summary));
	fputc('\n', out);
	print_method(&page, summary);
}

void mw_checkup_text(FILE *out, const struct mw_checkup *checkup)
{
	const struct page page = { out, false };
	char lead[40];

	mw_vec_for_each(check, &checkup->checks) {
		snprintf(lead, sizeof(lead), "%-19s %-4s ", check->title,
			 check->available ? "yes" : "no");
		page_paragraph(&page, lead, "%s", check->detail);
		snprintf(lead, sizeof(lead), "%25s", "-> ");
		if (check->remedy)
			page_paragraph(&page, lead, "%s", check->remedy);
	}
	fprintf(out, "\n%s\n",
		mw_checkup_passed(checkup) ?
			"memwatch can run here. Try: memwatchctl run -- PROGRAM" :
			"memwatch cannot run here until timer samples are available.");
}
