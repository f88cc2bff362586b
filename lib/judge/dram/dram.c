// SPDX-License-Identifier: GPL-2.0-only
/* The seat of the five DRAM detectors. They share a profile of accesses, and the controllers' readings. */
#include <string.h>

#include "judge/account.h"
#include "judge/dram/conclude.h"
#include "judge/dram/pages.h"
#include "judge/dram/walks.h"

#define MIN_BLIND_SAMPLES 20

/**
 * struct dram_seat - their evidence
 * @counted: a reference to the process that the stall counters are on, or NULL
 * @has_cpus: some sample has told its CPU
 * @troubles: one for each verdict, as of the last review
 */
struct dram_seat {
	struct mw_grounds *grounds;
	struct mw_traffic *traffic;
	struct mw_bursts bursts;
	struct mw_channels channels;
	struct mw_process *counted;
	bool has_cpus;
	struct mw_troubles troubles;
};

static void open_seat(void *state, struct mw_grounds *grounds)
{
	struct dram_seat *seat = state;

	seat->grounds = grounds;
	seat->traffic = mw_traffic_new(grounds->setup.topology);
	grounds->traffic = seat->traffic;
	grounds->channels = &seat->channels;
}

static void close_seat(void *state)
{
	struct dram_seat *seat = state;

	mw_process_put(seat->counted);
	mw_traffic_free(seat->traffic);
	mw_channels_uninit(&seat->channels);
	mw_vec_free(&seat->troubles.list);
}

static void take_access(void *state, struct mw_process *process, struct mw_access *access)
{
	struct mw_allocation *evidence = access->allocation;
	struct dram_seat *seat = state;
	struct mw_grounds *grounds = seat->grounds;

	seat->has_cpus |= access->cpu != MW_CPU_UNKNOWN;
	if (access->duplicate || access->origin == MW_ORIGIN_WATCH ||
	    (access->origin == MW_ORIGIN_HARDWARE && access->source.op != MW_OP_LOAD))
		return;
	if (access->origin == MW_ORIGIN_PROBE &&
	    !mw_walks_take_hit(grounds, seat->traffic, &seat->bursts, process, access))
		return;
	access->home = MW_NO_NODE;
	access->allocation = NULL;
	if (grounds->source->ops->find_block &&
	    mw_traffic_wants_lookup(seat->traffic, process, access)) {
		if (grounds->setup.topology->nr_nodes > 1)
			access->home = mw_ask_node(grounds, access);
		access->allocation = mw_ask_block(grounds, process, access, MW_BLOCK_ROUGHLY);
		mw_ask_to_hold_files(grounds, process, access->time);
		mw_pages_look(grounds, process, access);
	}
	mw_traffic_access(seat->traffic, process, access);
	if (access->origin != MW_ORIGIN_PROBE)
		mw_walks_take_sample(grounds, seat->traffic, process, access);
	/* It may be an old answer, which nobody else must take for a current one. */
	mw_allocation_put(access->allocation);
	access->allocation = evidence;
}

static void take_record(void *state, const struct mw_record *record)
{
	struct dram_seat *seat = state;
	struct mw_process *process = mw_model_process(&seat->grounds->source->model, record->pid);

	if (record->type == MW_RECORD_READING) {
		mw_channels_take(&seat->channels, record->reading,
				 mw_calibration_of(seat->grounds));
		mw_traffic_reading(seat->traffic, &seat->channels);
	} else if (record->type == MW_RECORD_WINDOW_BEGIN) {
		mw_bursts_begin(&seat->bursts, record->window);
	} else if (record->type == MW_RECORD_WINDOW_END) {
		process = mw_model_process(&seat->grounds->source->model, seat->bursts.thread.pid);
		mw_bursts_end(&seat->bursts, seat->traffic, process, record->time);
	} else if (record->type == MW_RECORD_STALLS_BEGIN && process && !seat->counted) {
		seat->counted = mw_process_get(process);
	} else if (record->type == MW_RECORD_STALLS_END && seat->counted) {
		mw_traffic_stalls(seat->traffic, seat->counted, &record->stalls);
		mw_process_put(seat->counted);
		seat->counted = NULL;
	} else if (record->type == MW_RECORD_ROUND) {
		mw_traffic_free(seat->traffic);
		open_seat(seat, seat->grounds);
		mw_channels_begin_round(&seat->channels);
		seat->troubles.list.count = 0;
	}
}

static bool ask_window(const void *state, const struct mw_allowance *allowance,
		       struct mw_window *window)
{
	return mw_bursts_plan(((const struct dram_seat *)state)->traffic, allowance, window);
}

static unsigned int ask_boost(const void *state, const struct mw_allowance *allowance, pid_t *tids,
			      unsigned int max_tids)
{
	tids[0] = mw_traffic_needs_stack(((const struct dram_seat *)state)->traffic);
	return tids[0] != 0;
}

static void review(void *state)
{
	struct dram_seat *seat = state;
	struct mw_verdicts verdicts;
	struct mw_pieces pieces;

	mw_pieces_init(&pieces, seat->traffic, NULL);
	mw_dram_verdicts(&verdicts, seat->grounds, NULL, &pieces);
	seat->troubles.list.count = 0;
	mw_vec_for_each(verdict, &verdicts.list) {
		const struct mw_process *process = verdict->usage.process;

		if (verdict->kind != MW_NR_KINDS && process->nr_threads)
			*mw_vec_push(&seat->troubles.list) = (struct mw_trouble){
				process->pid, mw_hash(0, verdict->kind), verdict->cost_ns,
				.detectors = 1U << mw_detector_of(verdict->kind)
			};
	}
	mw_vec_free(&verdicts.list);
	mw_vec_free(&pieces.list);
}

static void list_troubles(const void *state, struct mw_troubles *troubles)
{
	const struct dram_seat *seat = state;

	mw_vec_for_each(trouble, &seat->troubles.list)
		*mw_vec_push(&troubles->list) = *trouble;
	for (size_t socket = 0; socket < MW_MAX_SOCKETS; socket++)
		for (enum mw_socket_state trouble = 0; trouble < MW_NR_SOCKET_TROUBLES; trouble++)
			if (mw_socket_is(&seat->channels.sockets[socket], trouble))
				*mw_vec_push(&troubles->list) =
					(struct mw_trouble){ 0, mw_hash(socket + 1, trouble), 1 };
}

static void list_involved(const void *state, pid_t pid, struct mw_table *processes)
{
	mw_dram_involved(((const struct dram_seat *)state)->grounds, pid, processes);
}

static void conclude(const void *state, struct mw_conclusion *conclusion)
{
	mw_dram_add_findings(((const struct dram_seat *)state)->grounds, conclusion);
}

static const char *lack(const void *state, enum mw_detector detector)
{
	const struct dram_seat *seat = state;
	struct mw_dram_rules rules = mw_dram_rules_of(seat->grounds);

	if (detector == MW_DETECT_CONTENTION && !rules.baseline[MW_LOCAL] &&
	    !rules.baseline[MW_REMOTE])
		return mw_has_timer(seat->grounds) ?
			       "the uncontended DRAM latency is unknown; run memwatchctl calibrate" :
			       "the uncontended DRAM latency is unknown; give --dram-latency LOCAL,REMOTE, or --machine with what memwatchctl calibrate saved on that machine";
	if (detector == MW_DETECT_NUMA && mw_nodes_lack(rules.topology))
		return mw_nodes_lack(rules.topology);
	if (detector == MW_DETECT_NUMA && !mw_has_timer(seat->grounds) && !seat->has_cpus)
		return "the samples do not tell their CPU; record with --sample-cpu";
	return NULL;
}

/* A load that overwrites its own base register has an address only if it can be probed. */
static bool is_mostly_blind(const struct mw_traffic *traffic, const struct mw_process *process)
{
	const struct mw_site *site;

	mw_table_for_each(site, &traffic->sites)
		if ((!process || site->process == process) && !site->nr_probes &&
		    site->nr_blind >= MIN_BLIND_SAMPLES &&
		    4 * site->blind_ns >= mw_process_cpu_ns(site->process))
			return true;
	return false;
}

/* One socket with a finding does not make up for another that could not be measured. */
static void assess_sockets(const struct dram_seat *seat, enum mw_detector detector,
			   struct mw_assessment *assessment)
{
	const char *reason = NULL;
	enum mw_detector_state state = mw_channels_state(&seat->channels, detector, &reason);

	assessment->has_judged = false;
	if (state == MW_DETECTOR_UNAVAILABLE && !assessment->lack)
		assessment->lack = mw_strdup(reason);
	else if (state == MW_DETECTOR_TOO_FEW_SAMPLES)
		assessment->too_few = mw_strdup(reason);
	else if (state == MW_DETECTOR_INCONCLUSIVE && !assessment->doubt)
		assessment->doubt = mw_strdup(reason);
}

static void assess(const void *state, enum mw_detector detector, const struct mw_process *process,
		   const struct mw_health *health, struct mw_assessment *assessment)
{
	const struct dram_seat *seat = state;

	if (mw_detector_is_of_sockets(detector)) {
		assess_sockets(seat, detector, assessment);
		return;
	}
	/* Local loads alone always look well placed, and a source may be blind to the others. */
	if (detector == MW_DETECT_NUMA && health->lacks[detector])
		assessment->has_judged = false;
	/* These detectors judge only what has enough samples of its own. */
	if (assessment->has_judged || assessment->lack)
		return;
	if (detector == MW_DETECT_NUMA && health->page_error)
		assessment->lack = mw_format(
			"move_pages() does not tell where pages are: %s; use sudo, and in a container allow that call",
			strerror(health->page_error));
	else if (detector == MW_DETECT_MEMORY_BOUND && seat->grounds->refusal &&
		 is_mostly_blind(seat->traffic, process))
		assessment->lack = mw_strdup(
			"the loads that stall overwrite their own address, and finding that takes breakpoints");
	else if (detector != MW_DETECT_CONTENTION)
		mw_assess_samples(seat->grounds, health, process, assessment);
	/* Few DRAM loads among many sampled loads are an answer too. */
	else if (mw_totals_of(seat->grounds, process)->nr_loads < MW_MIN_SAMPLES)
		assessment->too_few =
			mw_strdup("too few loads were sampled; watch for longer and under load");
}

const struct mw_detector_ops mw_dram_ops = {
	.size = sizeof(struct dram_seat),
	.open = open_seat,
	.close = close_seat,
	.take_access = take_access,
	.take_record = take_record,
	.ask_window = ask_window,
	.ask_boost = ask_boost,
	.review = review,
	.troubles = list_troubles,
	.involved = list_involved,
	.conclude = conclude,
	.lack = lack,
	.assess = assess,
};
