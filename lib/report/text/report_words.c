// SPDX-License-Identifier: GPL-2.0-only
/* What there is to say of a report as a whole. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "finding/repair_plan.h"
#include "report/text/words.h"

#define NOTABLY_NOT_EXAMINED 0.05

static __printf(3, 4) void say(struct mw_paragraphs *said, const char *lead, const char *format,
			       ...)
{
	va_list args;

	va_start(args, format);
	*mw_vec_push(&said->list) = (struct mw_paragraph){ lead, mw_vformat(format, args) };
	va_end(args);
}

/* Goes on with the last paragraph. */
static __printf(2, 3) void add(struct mw_paragraphs *said, const char *format, ...)
{
	struct mw_paragraph *last = &said->list.items[said->list.count - 1];
	char *start = last->text, *rest;
	va_list args;

	va_start(args, format);
	rest = mw_vformat(format, args);
	va_end(args);
	last->text = mw_format("%s%s", start, rest);
	free(start);
	free(rest);
}

void mw_paragraphs_uninit(struct mw_paragraphs *paragraphs)
{
	mw_vec_for_each(paragraph, &paragraphs->list)
		free(paragraph->text);
	mw_vec_free(&paragraphs->list);
}

static const char *plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

char *mw_words_target(const struct mw_report *report)
{
	double seconds = (double)report->duration_ns / NSEC_PER_SEC;
	char what[96] = "memory controllers";

	if (!mw_is_of_controllers(report))
		snprintf(what, sizeof(what), "%" PRIu64 " thread%s in %" PRIu64 " process%s",
			 report->nr_threads, plural(report->nr_threads, "s"), report->nr_processes,
			 plural(report->nr_processes, "es"));
	return mw_format("%s, watched for %.*f s", what, seconds < 0.1 ? 3 : 1, seconds);
}

static double least_visible_percent(const struct mw_counts *counts)
{
	return fmax(1, round(100.0 * MW_MIN_FINDING_SAMPLES / (double)max(counts->nr_samples, 1)));
}

/* What the lack of findings is worth. Beside findings, it says only if there may be more. */
static void say_assurance(struct mw_paragraphs *said, const struct mw_report *report)
{
	enum mw_detector detector = mw_main_detector(report);
	enum mw_detector_state state = report->detectors[detector].state;
	const char *doubt = mw_doubt_of(report, detector);
	bool has_findings = report->findings.list.count;

	if (state == MW_DETECTOR_INCONCLUSIVE)
		say(said, "", "Inconclusive%s%s: %s.", has_findings ? " beyond what was found" : "",
		    detector == MW_DETECT_SHARING ? ", as to sharing" : "", doubt);
	else if (has_findings)
		return;
	else if (mw_is_of_controllers(report))
		say(said, "", "The channels %s.",
		    doubt ? "could not be judged; see below" : "are balanced");
	else if (state == MW_DETECTOR_TOO_FEW_SAMPLES)
		say(said, "", "Too few samples to judge sharing: %s.", doubt);
	else if (doubt)
		say(said, "", "Sharing could not be measured: %s.", doubt);
	else
		say(said, "", "No false or true sharing that costs %.0f%% of %s or more.",
		    least_visible_percent(&report->counts),
		    report->transport == MW_TRANSPORT_FILE ? "load latency" : "CPU time");
}

static void say_not_examined(struct mw_paragraphs *said, const struct mw_account *account)
{
	if (!(mw_account_shares(account).of[MW_SHARE_NOT_EXAMINED] >= NOTABLY_NOT_EXAMINED))
		return;
	/* The share may have been given as the reason for a doubt already. */
	mw_vec_for_each(paragraph, &said->list)
		if (strstr(paragraph->text, "% of the CPU time was not examined"))
			return;
	say(said, "", "%.0f%% of the CPU time was not examined",
	    mw_account_percents(account).of[MW_SHARE_NOT_EXAMINED]);
	/* A whole account follows the headline, and explains the share itself. */
	if (!mw_account_is_whole(account))
		add(said, " (%s)", mw_words_shares[MW_SHARE_NOT_EXAMINED].meaning);
	add(said, ".");
}

struct mw_paragraphs mw_words_verdict(const struct mw_report *report)
{
	struct mw_paragraphs said = {};

	say_assurance(&said, report);
	say_not_examined(&said, &report->account);
	return said;
}

struct mw_paragraphs mw_words_kernel_time(const struct mw_report *report)
{
	const struct mw_kernel_time *kernel = &report->kernel;
	struct mw_paragraphs said = {};

	if (kernel->lack && report->account.in_kernel >= NOTABLY_NOT_EXAMINED)
		say(&said, "Kernel:      ", "not examined: %s.", kernel->lack);
	mw_vec_for_each(entry, &kernel->entries) {
		char *origin = mw_words_origin(entry->name, &entry->origin);

		say(&said, said.list.count ? "             " : "Kernel:      ", "%.0f%% %s",
		    100 * entry->share,
		    origin		?:
			    entry->name ?:
					  "");
		free(origin);
	}
	mw_vec_for_each(function, &kernel->functions) {
		if (function == kernel->functions.items)
			say(&said, "By function: ", "%.0f%% %s", 100 * function->share,
			    function->name ?: "");
		else
			add(&said, ", %.0f%% %s", 100 * function->share, function->name ?: "");
	}
	return said;
}

static const char *lead_of(enum mw_detector_state state)
{
	if (state == MW_DETECTOR_INCONCLUSIVE)
		return "In doubt:    ";
	return state == MW_DETECTOR_OK ? "Checked:     " : "Not checked: ";
}

/* One paragraph for those of @detectors that have this @reason. Returns the others. */
static unsigned int say_group(struct mw_paragraphs *said, const struct mw_report *report,
			      unsigned int detectors, const char *reason)
{
	unsigned int left = detectors;

	mw_for_each_bit(detector, detectors) {
		if (!mw_text_equal(reason, mw_doubt_of(report, detector)))
			continue;
		if (left == detectors)
			say(said, lead_of(report->detectors[detector].state), "%s",
			    mw_detectors[detector]->title);
		else
			add(said, ", %s", mw_detectors[detector]->title);
		left &= ~(1U << detector);
	}
	if (reason)
		add(said, ": %s", reason);
	return left;
}

static void say_detectors(struct mw_paragraphs *said, const struct mw_report *report)
{
	unsigned int left = 0;

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		if (!mw_is_of_controllers(report) || mw_detector_is_of_sockets(detector))
			left |= 1U << detector;
	left = say_group(said, report, left, NULL);
	while (left)
		left = say_group(said, report, left, mw_doubt_of(report, __builtin_ctz(left)));
}

static void say_samples(struct mw_paragraphs *said, const struct mw_report *report)
{
	const struct mw_counts *counts = &report->counts;
	uint64_t nr_dropped = counts->by_decoding[MW_DECODED_THREAD_LOCAL] +
			      counts->by_decoding[MW_DECODED_UNRECOVERABLE] +
			      counts->by_decoding[MW_DECODED_AMBIGUOUS] +
			      counts->by_decoding[MW_DECODED_UNREADABLE];

	say(said, "Samples:     ", "%" PRIu64 ": %" PRIu64 " load%s, %" PRIu64 " store%s",
	    counts->nr_samples, counts->nr_loads, plural(counts->nr_loads, "s"), counts->nr_stores,
	    plural(counts->nr_stores, "s"));
	if (report->knows_hitm)
		add(said, ", %" PRIu64 " %s", counts->nr_hitm,
		    report->sampler == MW_SAMPLER_SPE ? "peer snoops" : "HITM");
	if (nr_dropped)
		add(said, ", %" PRIu64 " with no address", nr_dropped);
	if (report->sampler != MW_SAMPLER_AUTO)
		say(said, "Sampler:     ", "%s, through %s", mw_sampler_name(report->sampler),
		    mw_transport_name(report->transport));
}

static void say_watching(struct mw_paragraphs *said, const struct mw_report *report)
{
	static const char *const trackings[] = {
		[MW_TRACKING_NONE] = "not tracked",
		[MW_TRACKING_LIBRARY] = "tracked by the preloaded library",
		[MW_TRACKING_PROBES] = "tracked by probes, from the moment of attaching",
	};
	uint64_t nr_windows = report->counts.nr_windows, nr_hits = report->counts.nr_hits;

	say(said, "Allocations: ", "%s", trackings[report->tracking]);
	if (report->tracking_gap)
		add(said, "; %s", report->tracking_gap);
	if (nr_windows || !report->no_breakpoints)
		say(said, "Breakpoints: ", "%" PRIu64 " hit%s in %" PRIu64 " window%s", nr_hits,
		    plural(nr_hits, "s"), nr_windows, plural(nr_windows, "s"));
	if (report->no_breakpoints)
		say(said, "Breakpoints: ", "%s: %s", nr_windows ? "some refused" : "unavailable",
		    report->no_breakpoints);
	if (report->cpu_ns)
		say(said, "Overhead:    ", "about %.1f%% of the target's CPU time%s",
		    100 * report->overhead,
		    report->overhead > report->budget ? ", with a burst at the start" : "");
	if (report->duty && report->duty < 1)
		say(said, "Sampling:    ",
		    "cut to %.0f%% of the time, since the target switches threads often; raise --budget for more",
		    100 * report->duty);
}

struct mw_paragraphs mw_words_method(const struct mw_report *report)
{
	struct mw_paragraphs said = {};

	say_detectors(&said, report);
	if (!mw_is_of_controllers(report))
		say_samples(&said, report);
	if (report->transport != MW_TRANSPORT_FILE)
		say_watching(&said, report);
	if (report->nr_evicted)
		say(&said, "Evicted:     ", "%" PRIu64 " of the least costly table entries",
		    report->nr_evicted);
	mw_vec_for_each(warning, &report->warnings)
		say(&said, "Warning:     ", "%s", *warning);
	return said;
}

static void say_remapping(struct mw_paragraphs *said, const struct mw_repair_outcome *repair)
{
	char *moved = mw_words_remapped(&repair->remapping);
	char *gain = mw_words_measured_gain(&repair->remapping);

	if (moved)
		say(said, repair->nr_processes ? "  Remapped:  " : "  Tried:     ", "%s", moved);
	if (gain)
		say(said, "  Measured:  ", "%s", gain);
	if (repair->nr_processes)
		say(said, "  Kept:      ", "in %u process%s, from %.2f s after the start",
		    repair->nr_processes, plural(repair->nr_processes, "es"),
		    (double)repair->after_ns / NSEC_PER_SEC);
	free(moved);
	free(gain);
}

static void say_repair(struct mw_paragraphs *said, const struct mw_repair_outcome *repair)
{
	const char *fate = repair->gone ? "gone" : "still there";
	char collapsed[MW_SHORT_TEXT], extra[MW_SHORT_TEXT];

	if (repair->method == MW_REPAIR_HUGE_PAGES && repair->gone)
		fate = "not seen in this run";
	else if (repair->method == MW_REPAIR_HUGE_PAGES &&
		 (repair->nr_blocks || repair->collapsed_bytes))
		fate = "still there, as expected: huge pages make the waits shorter, not fewer. --verify measures the gain";
	say(said, "Repair:      ", "%s", repair->headline ?: "");
	if (repair->nr_blocks && repair->method)
		say(said, "  Treated:   ", "%s%" PRIu64 " block%s; the library %s",
		    repair->nr_blocks >= MW_REPAIR_MAX_COUNT ? "at least " : "", repair->nr_blocks,
		    plural(repair->nr_blocks, "s"),
		    repair->method == MW_REPAIR_HUGE_PAGES ? "asks for huge pages" :
							     mw_words_effect(repair->method));
	if (repair->collapsed_bytes)
		say(said, "  Treated:   ",
		    "%s collapsed into huge pages in its process, for %s more memory",
		    mw_text_of_bytes(collapsed, repair->collapsed_bytes),
		    mw_text_of_bytes(extra, repair->extra_bytes));
	say_remapping(said, repair);
	if (repair->problem)
		say(said, "  Problem:   ", "%s", repair->problem);
	if (!repair->is_known)
		fate = repair->nr_processes ?
			       "this run cannot tell, since it began without the repair and measured in turns without it; any sharing there that is listed above includes that time" :
			       "unknown; this run showed too little to tell";
	say(said, "  Finding:   ", "%s", fate);
}

static void say_verification(struct mw_paragraphs *said, const struct mw_verification *timing)
{
	static const char *const verdicts[] = {
		[MW_NO_DIFFERENCE] = "the repair does not help measurably.",
		[MW_FASTER] = "the repair helps.",
		[MW_SLOWER] = "the repair does not help; it slows the command.",
	};
	const char *output = timing->same_output ?
				     "identical" :
				     "DIFFERENT with the repair; find out why before you keep it";
	char bytes[MW_SHORT_TEXT];

	say(said, "Speed-up:    ",
	    "%.2f (95%%: %.2f to %.2f), from %.3f s to %.3f s, over %u pairs of runs",
	    timing->speedup, timing->speedup_low, timing->speedup_high, timing->seconds_without,
	    timing->seconds_with, timing->nr_pairs);
	say(said, "Memory:      ", "%s %s at the peak",
	    mw_text_of_bytes(bytes, llabs(timing->extra_bytes)),
	    timing->extra_bytes < 0 ? "less" : "more");
	say(said, "Output:      ", "%s",
	    timing->output_is_steady ? output :
				       "not compared, since it varies without the repair too");
	say(said, "Verdict:     ", "%s", verdicts[timing->verdict]);
}

struct mw_paragraphs mw_words_repairs(const struct mw_report *report)
{
	struct mw_paragraphs said = {};

	mw_vec_for_each(repair, &report->repairs)
		say_repair(&said, repair);
	if (report->verification.nr_pairs)
		say_verification(&said, &report->verification);
	return said;
}
