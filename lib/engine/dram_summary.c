// SPDX-License-Identifier: GPL-2.0-only
/* What the DRAM detectors have found, and what kept them from finding more. */
#include <errno.h>
#include <string.h>

#include "engine/dram_finding.h"
#include "engine/naming.h"
#include "engine/state.h"
#include "engine/strides.h"

#define MAX_MEASUREMENTS 32
/* With fewer, no detector would have enough. */
#define MIN_SAMPLES 20

static bool is_near(const struct mw_usage *usage, uint64_t ip)
{
	for (size_t i = 0; i < usage->count; i++)
		if (usage->pieces[i].site->ip - ip + NAMELESS_FUNCTION_SIZE <
		    2 * NAMELESS_FUNCTION_SIZE)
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

void engine_judge_dram(const struct mw_engine *engine, const struct mw_process *process,
		       struct mw_pieces *pieces, struct mw_verdicts *verdicts)
{
	struct mw_dram_rules rules = engine_dram_rules(engine);
	struct mw_conflicts conflicts;

	mw_dram_judge(verdicts, &rules, engine->dram.traffic, process, pieces);
	if (!verdicts->list.count)
		return;
	mw_sharing_conclude(engine->sharing, &conflicts);
	for (size_t i = verdicts->list.count; i--;)
		if (verdicts->list.items[i].kind == MW_MEMORY_BOUND &&
		    is_explained(&verdicts->list.items[i], &conflicts))
			mw_vec_remove(&verdicts->list, i);
	mw_conflicts_uninit(&conflicts);
}

/* Of the processes that are worth reading debug info for. */
static void select_pieces(const struct mw_engine *engine, pid_t pid, struct mw_pieces *pieces)
{
	const struct mw_process *process = mw_model_process(&engine->model, pid);
	struct mw_pieces every = {};
	struct mw_usage all;

	if (process || !pid)
		mw_pieces_init(&every, engine->dram.traffic, pid ? process : NULL);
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

void engine_dram_involved(const struct mw_engine *engine, pid_t pid, struct mw_table *processes)
{
	struct mw_pieces pieces;

	select_pieces(engine, pid, &pieces);
	mw_vec_for_each(piece, &pieces.list)
		mw_table_set(processes, piece->site->process->id, piece->site->process);
	mw_vec_free(&pieces.list);
}

void mw_engine_add_loaders(const struct mw_engine *engine, struct mw_finding *finding)
{
	struct mw_pieces pieces;

	select_pieces(engine, 0, &pieces);
	loaders_add(&finding->dram.loaders, finding, &pieces);
	mw_vec_free(&pieces.list);
}

static struct mw_status unavailable(const char *reason)
{
	return (struct mw_status){ MW_DETECTOR_UNAVAILABLE, mw_strdup(reason) };
}

static struct mw_status too_few(const char *reason)
{
	return (struct mw_status){ MW_DETECTOR_TOO_FEW_SAMPLES, mw_strdup(reason) };
}

static const char *lack_of_loads(const struct mw_engine *engine)
{
	if (engine->transport == MW_TRANSPORT_FILE)
		return engine->counts.nr_loads ?
			       NULL :
			       "the file has no sampled loads; record with: perf mem record -- COMMAND";
	return engine->sampler == MW_SAMPLER_TIMER ?
		       "load latencies take PEBS or IBS; see memwatchctl doctor" :
		       NULL;
}

const char *mw_engine_lack(const struct mw_engine *engine, enum mw_detector detector)
{
	struct mw_dram_rules rules = engine_dram_rules(engine);
	bool from_file = engine->transport == MW_TRANSPORT_FILE;

	if (detector == MW_DETECT_CONTENTION && !lack_of_loads(engine) &&
	    !rules.baseline[MW_LOCAL] && !rules.baseline[MW_REMOTE])
		return from_file ?
			       "the uncontended DRAM latency is unknown; give --dram-latency LOCAL,REMOTE, or --machine with what memwatchctl calibrate saved on that machine" :
			       "the uncontended DRAM latency is unknown; run memwatchctl calibrate";
	if (detector == MW_DETECT_CONTENTION ||
	    (detector == MW_DETECT_NUMA && from_file && lack_of_loads(engine)))
		return lack_of_loads(engine);
	if (detector == MW_DETECT_NUMA && rules.topology->nr_nodes < 2)
		return rules.topology->nr_nodes ? "the machine shows only one NUMA node" :
						  "the file does not tell the machine's NUMA nodes";
	if (detector == MW_DETECT_MEMORY_BOUND && from_file)
		return "the file has no stalls; use memwatchctl run or attach";
	return NULL;
}

/* Few DRAM loads among many samples are an answer too. */
static bool has_ample_samples(const struct mw_engine *engine, enum mw_detector detector)
{
	const struct mw_counts *counts = &engine->counts;
	uint64_t nr_loads = 0;

	for (size_t level = 0; level < MW_NR_LEVELS; level++)
		nr_loads += counts->loads_by_level[level];
	return (detector == MW_DETECT_CONTENTION ? nr_loads : counts->nr_samples) >= MW_MIN_SAMPLES;
}

static struct mw_status assess(const struct mw_engine *engine, enum mw_detector detector,
			       const struct mw_verdicts *verdicts, const struct mw_status *sharing)
{
	const char *lack = mw_engine_lack(engine, detector);
	bool judged = verdicts->judged >> detector & 1;

	mw_vec_for_each(verdict, &verdicts->list)
		judged |= verdict->kind != MW_NR_KINDS && mw_detector_of(verdict->kind) == detector;
	if (judged)
		return (struct mw_status){};
	if (lack)
		return unavailable(lack);
	if (detector == MW_DETECT_NUMA && engine->dram.page_error)
		return (struct mw_status){
			MW_DETECTOR_UNAVAILABLE,
			mw_format(
				"move_pages() does not tell where pages are: %s; use sudo, and in a container allow that call",
				strerror(engine->dram.page_error))
		};
	if (detector == MW_DETECT_CONTENTION && verdicts->lacks_baseline)
		return unavailable(
			"the uncontended latency of those loads is unknown; give both values of --dram-latency, or calibrate on all nodes");
	/* The timer's samples are of no more use here than there. */
	if (detector != MW_DETECT_CONTENTION && !engine->file && sharing->state)
		return (struct mw_status){ sharing->state, mw_strdup(sharing->reason) };
	if (detector == MW_DETECT_NUMA && engine->file && !engine->dram.has_cpus)
		return unavailable("the samples do not tell their CPU; record with --sample-cpu");
	return has_ample_samples(engine, detector) ?
		       (struct mw_status){} :
		       too_few("too few loads were sampled; watch for longer and under load");
}

static struct mw_status assess_controllers(const struct mw_engine *engine,
					   enum mw_detector detector)
{
	const struct dram *dram = &engine->dram;
	struct mw_status status = {};
	const char *reason = NULL;

	if (engine->file)
		return unavailable(
			"a perf.data has no memory-controller counts; report the output of perf stat");
	if (!dram->channels.list.count && dram->controllers && *dram->controllers->problem.text)
		return unavailable(dram->controllers->problem.text);
	status.state = mw_channels_state(&dram->channels, detector, &reason);
	status.reason = mw_strdup(reason);
	return status;
}

/* A load that overwrites its own base register has an address only if it can be probed. */
static bool is_mostly_blind(const struct mw_traffic *traffic)
{
	const struct mw_site *site;

	mw_table_for_each(site, &traffic->sites)
		if (!site->nr_probes && site->nr_blind >= MIN_SAMPLES &&
		    4 * site->blind_ns >= mw_process_cpu_ns(site->process))
			return true;
	return false;
}

static void warn(const struct mw_engine *engine, const struct mw_verdicts *verdicts,
		 struct mw_summary *summary)
{
	const struct dram *dram = &engine->dram;

	if (verdicts->lacks_baseline && verdicts->judged >> MW_DETECT_CONTENTION & 1)
		mw_summary_warn(
			summary,
			"%s DRAM loads were not judged, since their uncontended latency is unknown; give both values of --dram-latency",
			mw_locality_names[__builtin_ctz(verdicts->lacks_baseline)]);
	if (verdicts->nr_lonely)
		mw_summary_warn(
			summary,
			"some DRAM loads were slow, but so few cores were loading that their own fill buffers are the likelier cause");
	if (dram->counting.error == -EBUSY && !(verdicts->judged >> MW_DETECT_MEMORY_BOUND & 1))
		mw_summary_warn(
			summary,
			"no counter was free for the stall events; for the split into latency and bandwidth, use --sampler timer");
	if (dram->channels.nr_refused)
		mw_summary_warn(summary,
				"%ju impossible counts of the memory controllers were left out",
				(uintmax_t)dram->channels.nr_refused);
}

static void assess_all(const struct mw_engine *engine, const struct mw_verdicts *verdicts,
		       struct mw_summary *summary)
{
	struct mw_status *detectors = summary->detectors;

	for (enum mw_detector detector = MW_DETECT_CONTENTION; detector < MW_NR_DETECTORS;
	     detector++)
		detectors[detector] =
			detector == MW_DETECT_CHANNELS || detector == MW_DETECT_ROW_BUFFERS ?
				assess_controllers(engine, detector) :
				assess(engine, detector, verdicts, &detectors[MW_DETECT_SHARING]);
	if (!detectors[MW_DETECT_MEMORY_BOUND].state && !verdicts->list.count &&
	    engine->last_refusal && is_mostly_blind(engine->dram.traffic))
		detectors[MW_DETECT_MEMORY_BOUND] = unavailable(
			"the loads that stall overwrite their own address, and finding that takes breakpoints");
	warn(engine, verdicts, summary);
}

static void add_sockets(const struct mw_engine *engine, const struct mw_pieces *pieces,
			struct mw_findings *findings)
{
	size_t first = findings->list.count;

	mw_findings_add_sockets(findings, &engine->dram.channels);
	for (size_t i = first; i < findings->list.count; i++) {
		struct mw_finding *finding = &findings->list.items[i];

		loaders_add(&finding->dram.loaders, finding, pieces);
		mw_blame_strides(finding, engine->options.dram_map);
	}
}

void engine_summarise_dram(const struct mw_engine *engine, pid_t pid, struct mw_summary *summary)
{
	struct mw_dram_rules rules = engine_dram_rules(engine);
	struct mw_findings *measured = &summary->measurements;
	struct mw_verdicts verdicts = {};
	struct mw_pieces pieces;

	select_pieces(engine, pid, &pieces);
	pieces_label(&pieces);
	if (!pid || mw_model_process(&engine->model, pid))
		engine_judge_dram(engine, pid ? mw_model_process(&engine->model, pid) : NULL,
				  &pieces, &verdicts);
	mw_vec_for_each(verdict, &verdicts.list)
		findings_add_verdict(verdict->kind == MW_NR_KINDS ? measured : &summary->findings,
				     verdict, &rules);
	if (!pid)
		add_sockets(engine, &pieces, &summary->findings);
	mw_findings_rank(measured);
	while (measured->list.count > MAX_MEASUREMENTS)
		mw_finding_uninit(&measured->list.items[--measured->list.count]);

	memcpy(summary->baseline, rules.baseline, sizeof(rules.baseline));
	summary->channels = rules.channels;
	summary->sockets_summed = engine->stat.sockets_summed;
	summary->nr_evicted += engine->dram.traffic->nr_evicted;
	assess_all(engine, &verdicts, summary);
	mw_vec_free(&verdicts.list);
	pieces_unlabel(&pieces);
	mw_vec_free(&pieces.list);
}
