// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "explain/dram/finding.h"
#include "explain/dram/strides.h"
#include "explain/naming/naming.h"
#include "judge/dram/conclude.h"
#include "judge/dram/pages.h"

/* A guest sees the host's whole cache, but has to share it. */
#define GUEST_CACHE_BYTES (UINT64_C(32) << 20)
#define UNKNOWN_CACHE_BYTES GUEST_CACHE_BYTES
#define MAX_MEASUREMENTS 32
/* With fewer, no detector would have enough. */
#define MIN_SAMPLES 20

struct mw_dram_rules mw_dram_rules_of(const struct mw_grounds *grounds)
{
	const struct mw_calibration *calibration = mw_calibration_of(grounds);
	struct mw_dram_rules rules = { grounds->setup.topology, grounds->channels };

	rules.cache_bytes = mw_last_cache(rules.topology).size ?: UNKNOWN_CACHE_BYTES;
	if (grounds->setup.is_virtual)
		rules.cache_bytes = min(rules.cache_bytes, GUEST_CACHE_BYTES);
	for (size_t i = 0; i < MW_NR_LOCALITIES; i++)
		rules.baseline[i] = grounds->options.dram_latency[i] ?:
					    calibration		     ? calibration->dram[i].cycles :
								       0;
	return rules;
}

static bool is_near(const struct mw_usage *usage, uint64_t ip)
{
	for (size_t i = 0; i < usage->count; i++)
		if (usage->pieces[i].site->ip - ip + MW_NAMELESS_FUNCTION_SIZE <
		    2 * MW_NAMELESS_FUNCTION_SIZE)
			return true;
	return false;
}

/* A wait for another core looks like one for memory, to the counters and on a large array to the timer. */
static bool is_explained(const struct mw_verdict *verdict, const struct mw_conflicts *conflicts)
{
	uint64_t cost_ns = 0;

	mw_vec_for_each(conflict, &conflicts->list) {
		bool involved = false;

		mw_vec_for_each(accessor, &conflict->accessors)
			involved |= accessor->process == verdict->usage.process &&
				    (verdict->evidence & MW_BY_STALL_COUNTERS ||
				     (conflict->sweep && is_near(&verdict->usage, accessor->ip)));
		cost_ns += involved ? conflict->cost_ns : 0;
	}
	return 2 * cost_ns > verdict->cost_ns;
}

void mw_dram_verdicts(struct mw_verdicts *verdicts, const struct mw_grounds *grounds,
		      const struct mw_process *process, struct mw_pieces *pieces)
{
	struct mw_dram_rules rules = mw_dram_rules_of(grounds);
	struct mw_conflicts conflicts;

	mw_dram_conclude(verdicts, &rules, grounds->traffic, process, pieces);
	if (!verdicts->list.count)
		return;
	mw_sharing_conclude(grounds->sharing, NULL, &conflicts);
	for (size_t i = verdicts->list.count; i--;)
		if (verdicts->list.items[i].kind == MW_MEMORY_BOUND &&
		    is_explained(&verdicts->list.items[i], &conflicts))
			mw_vec_remove(&verdicts->list, i);
	mw_conflicts_uninit(&conflicts);
}

/* Of the processes that are worth reading debug info for. */
static void select_pieces(const struct mw_grounds *grounds, pid_t pid, struct mw_pieces *pieces)
{
	const struct mw_process *process = mw_model_process(&grounds->source->model, pid);
	struct mw_pieces every = {};
	struct mw_usage all;

	if (process || !pid)
		mw_pieces_init(&every, grounds->traffic, pid ? process : NULL);
	mw_pieces_sort(&every);
	all = (struct mw_usage){ .pieces = every.list.items, .count = every.list.count };
	*pieces = (struct mw_pieces){};
	for (struct mw_usage usage = {}; mw_usage_next(&all, MW_BY_PROCESS, &usage);)
		for (size_t i = 0;
		     i < usage.count && usage.flow.nr_stalls + usage.flow.nr_misses >= MIN_SAMPLES;
		     i++)
			*mw_vec_push(&pieces->list) = usage.pieces[i];
	mw_vec_free(&every.list);
}

void mw_dram_involved(const struct mw_grounds *grounds, pid_t pid, struct mw_table *processes)
{
	struct mw_pieces pieces;

	select_pieces(grounds, pid, &pieces);
	mw_vec_for_each(piece, &pieces.list)
		mw_table_set(processes, piece->site->process->id, piece->site->process);
	mw_vec_free(&pieces.list);
}

void mw_dram_add_loaders(const struct mw_grounds *grounds, struct mw_finding *finding)
{
	struct mw_pieces pieces;

	select_pieces(grounds, 0, &pieces);
	mw_loaders_add(&finding->dram.loaders, finding, &pieces);
	mw_vec_free(&pieces.list);
}

static void assess(const struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
		   struct mw_assessment *assessments)
{
	struct mw_assessment *contention = &assessments[MW_DETECT_CONTENTION];

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		assessments[detector].has_judged |= verdicts->examined >> detector & 1;
	/* With no baseline at all, the detector's lack says so already. */
	if (!rules->baseline[MW_LOCAL] && !rules->baseline[MW_REMOTE])
		return;
	if (verdicts->nr_unfit) {
		contention->has_judged = true;
		contention->doubt = mw_strdup(
			"costly DRAM loads missed the TLB, were locked or have no latency, so they cannot be compared with an idle machine's; use huge pages, and record with perf mem record");
	} else if (verdicts->lacks_baseline) {
		contention->lack = mw_format(
			"the uncontended latency of %s DRAM loads is unknown; give both values of --dram-latency, or calibrate on all nodes",
			mw_locality_names[__builtin_ctz(verdicts->lacks_baseline)]);
		contention->doubt = mw_strdup(contention->lack);
	}
}

static void warn(const struct mw_grounds *grounds, const struct mw_verdicts *verdicts,
		 const struct mw_health *health, struct mw_report *report)
{
	if (verdicts->lacks_baseline && verdicts->examined >> MW_DETECT_CONTENTION & 1)
		mw_report_warn(
			report,
			"%s DRAM loads were not judged, since their uncontended latency is unknown; give both values of --dram-latency",
			mw_locality_names[__builtin_ctz(verdicts->lacks_baseline)]);
	if (verdicts->nr_lonely)
		mw_report_warn(
			report,
			"some DRAM loads were slow, but so few cores were loading that their own fill buffers are the likelier cause");
	if (health->stall_counters_busy && !(verdicts->examined >> MW_DETECT_MEMORY_BOUND & 1))
		mw_report_warn(
			report,
			"no counter was free for the stall events; for the split into latency and bandwidth, use --sampler timer");
	if (grounds->channels->nr_refused)
		mw_report_warn(report,
			       "%ju impossible counts of the memory controllers were left out",
			       (uintmax_t)grounds->channels->nr_refused);
}

static void add_sockets(const struct mw_grounds *grounds, const struct mw_pieces *pieces,
			struct mw_findings *findings)
{
	size_t first = findings->list.count;

	mw_findings_add_sockets(findings, grounds->channels);
	for (size_t i = first; i < findings->list.count; i++) {
		struct mw_finding *finding = &findings->list.items[i];

		mw_loaders_add(&finding->dram.loaders, finding, pieces);
		mw_blame_strides(finding, grounds->options.dram_map);
	}
}

void mw_dram_add_findings(const struct mw_grounds *grounds, struct mw_conclusion *conclusion)
{
	const struct mw_process *process =
		mw_model_process(&grounds->source->model, conclusion->pid);
	struct mw_dram_rules rules = mw_dram_rules_of(grounds);
	struct mw_report *report = conclusion->report;
	struct mw_findings *measured = &report->measurements;
	struct mw_verdicts verdicts = {};
	struct mw_pieces pieces;

	select_pieces(grounds, conclusion->pid, &pieces);
	mw_pieces_label(&pieces);
	if (!conclusion->pid || process)
		mw_dram_verdicts(&verdicts, grounds, conclusion->pid ? process : NULL, &pieces);
	mw_pages_judge(grounds, &verdicts);
	mw_vec_for_each(verdict, &verdicts.list)
		mw_findings_add_verdict(verdict->kind == MW_NR_KINDS ? measured : &report->findings,
					verdict, &rules);
	if (!conclusion->pid)
		add_sockets(grounds, &pieces, &report->findings);
	mw_findings_rank(measured);
	while (measured->list.count > MAX_MEASUREMENTS)
		mw_finding_uninit(&measured->list.items[--measured->list.count]);

	memcpy(report->baseline, rules.baseline, sizeof(rules.baseline));
	mw_report_add_controllers(report, grounds->channels);
	report->nr_evicted += grounds->traffic->nr_evicted;
	assess(&verdicts, &rules, conclusion->assessments);
	warn(grounds, &verdicts, conclusion->health, report);
	mw_vec_free(&verdicts.list);
	mw_pieces_unlabel(&pieces);
	mw_vec_free(&pieces.list);
}
