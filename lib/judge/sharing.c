// SPDX-License-Identifier: GPL-2.0-only
/* The sharing detector's seat: what it is fed, and how its conflicts become findings. */
#include "explain/sharing/finding.h"
#include "explain/sharing/gain.h"
#include "explain/sharing/transfer_log.h"
#include "judge/account.h"

/* Where threads were seen to contend, even this much of the time is too near to a finding to pass. */
#define MAX_CONTENDED_SHARE 0.02

struct sharing_seat {
	struct mw_grounds *grounds;
	struct mw_sharing *sharing;
	struct mw_transfer_log transfers;
};

static void open_seat(void *state, struct mw_grounds *grounds)
{
	struct sharing_seat *seat = state;

	seat->grounds = grounds;
	seat->sharing = mw_sharing_new(&grounds->source->model, grounds->setup.topology,
				       grounds->options.line_size);
	grounds->sharing = seat->sharing;
}

static void close_seat(void *state)
{
	struct sharing_seat *seat = state;

	mw_sharing_free(seat->sharing);
	mw_transfer_log_uninit(&seat->transfers);
}

/* An accessor's hits tell its block. Samples have to where there will be no hits, or the object may move. */
static bool needs_block(const struct sharing_seat *seat, const struct mw_process *process,
			const struct mw_access *access)
{
	return access->precision == MW_ADDRESS_EXACT &&
	       (access->origin == MW_ORIGIN_WATCH ||
		((seat->grounds->refusal || process->java) &&
		 mw_sharing_wants(seat->sharing, process, access)));
}

/* Only a running JVM can name its code, so that cannot wait for a verdict. The process keeps the names. */
static void name_java_code(const struct sharing_seat *seat, struct mw_process *process,
			   const struct mw_access *access)
{
	if (process->java && !access->allocation &&
	    mw_sharing_suspects_code(seat->sharing, process, access->ip))
		mw_allocation_put(mw_ask_block(seat->grounds, process, access, MW_BLOCK_ROUGHLY));
}

static void feed(const struct sharing_seat *seat, struct mw_process *process,
		 struct mw_access *access)
{
	/* A process that is alone shares nothing, but the DRAM detectors need the probes that this one asks for. */
	if (process->study == MW_STUDY_ALONE && access->origin != MW_ORIGIN_PROBE &&
	    access->precision == MW_ADDRESS_EXACT)
		return;
	if (mw_reads_constants(process, access))
		return;
	if (!access->allocation && needs_block(seat, process, access))
		access->allocation =
			mw_ask_block(seat->grounds, process, access, MW_BLOCK_AS_EVIDENCE);
	if (access->origin == MW_ORIGIN_WATCH || seat->grounds->refusal)
		mw_ask_to_hold_files(seat->grounds, process, access->time);
	mw_sharing_access(seat->sharing, process, access);
	name_java_code(seat, process, access);
}

static void take_access(void *state, struct mw_process *process, struct mw_access *access)
{
	const struct sharing_seat *seat = state;
	struct mw_access decoded;

	if (access->origin != MW_ORIGIN_HARDWARE) {
		feed(seat, process, access);
	} else if (mw_sharing_wants(seat->sharing, process, access)) {
		/* Only the code tells the width. The other detectors go by what the hardware has said. */
		decoded = *access;
		decoded.allocation = NULL;
		mw_decode_precise(seat->grounds->decoder, process, &decoded);
		feed(seat, process, &decoded);
		mw_allocation_put(decoded.allocation);
	}
}

static void take_wait(void *state, struct mw_process *process, const struct mw_access *wait)
{
	const struct sharing_seat *seat = state;
	struct mw_earlier_stores stores;

	if (wait->origin == MW_ORIGIN_SAMPLE && process->study != MW_STUDY_ALONE) {
		mw_sharing_wait(seat->sharing, process, wait);
		name_java_code(seat, process, wait);
	} else if (wait->origin == MW_ORIGIN_PROBE &&
		   mw_sharing_traces(seat->sharing, process, wait->ip)) {
		mw_decode_earlier_stores(seat->grounds->decoder, process, wait, &stores);
		mw_sharing_earlier_stores(seat->sharing, process, wait, &stores);
	}
}

static void take_delay(void *state, struct mw_process *process, const struct mw_sample *sample,
		       const struct mw_access *access)
{
	mw_sharing_delay(((struct sharing_seat *)state)->sharing, process, access, &sample->futex);
}

/* What the last round has left undecided of a process's time. */
struct last_round {
	uint64_t sampled_ns;
	uint64_t undecided_ns;
	uint64_t contended_ns;
};

static struct last_round *last_round_of(const struct mw_process *process)
{
	static const char owner;

	return mw_process_note((struct mw_process *)process, &owner, sizeof(struct last_round));
}

static void remember_round(const struct sharing_seat *seat)
{
	struct mw_conflicts conflicts;
	struct mw_process *process;

	mw_table_for_each(process, &seat->grounds->source->model.processes)
		if (process->study != MW_STUDY_NOTHING)
			*last_round_of(process) = (struct last_round){ process->sampled_ns };
	mw_sharing_conclude(seat->sharing, NULL, &conflicts);
	mw_vec_for_each(suspect, &conflicts.undecided) {
		struct last_round *last = last_round_of(mw_conflict_lead(suspect)->process);

		last->undecided_ns += suspect->cost_ns;
		last->contended_ns +=
			suspect->doubt == MW_DOUBT_SELDOM_CONTENDED ? suspect->cost_ns : 0;
	}
	mw_conflicts_uninit(&conflicts);
}

/* Each round begins with nothing examined. For its first half, the last one answers for a process. */
static void conclude_lately(const struct sharing_seat *seat, const struct mw_process *process,
			    struct mw_conflicts *conflicts)
{
	const struct last_round *last = process ? last_round_of(process) : NULL;
	uint64_t contended_ns, undecided_ns;
	double scale;

	mw_sharing_conclude(seat->sharing, process, conflicts);
	if (!last || 2 * process->sampled_ns >= last->sampled_ns)
		return;
	scale = (double)max(process->sampled_ns, 1) / (double)last->sampled_ns;
	contended_ns = (uint64_t)ceil(scale * (double)last->contended_ns);
	undecided_ns = (uint64_t)ceil(scale * (double)last->undecided_ns);
	conflicts->contended_ns = max(conflicts->contended_ns, contended_ns);
	conflicts->undecided_ns = max(conflicts->contended_ns, undecided_ns);
}

static void take_record(void *state, const struct mw_record *record)
{
	struct sharing_seat *seat = state;

	if (record->type == MW_RECORD_WINDOW_BEGIN) {
		mw_sharing_window_begin(seat->sharing, record->window);
	} else if (record->type == MW_RECORD_WINDOW_REFILL) {
		mw_sharing_window_refill(seat->sharing, record->time);
	} else if (record->type == MW_RECORD_WINDOW_END) {
		mw_sharing_window_end(seat->sharing, record->window);
	} else if (record->type == MW_RECORD_GLANCE) {
		mw_sharing_glance(seat->sharing, record->tid, record->time, &record->glance);
	} else if (record->type == MW_RECORD_TRANSFER) {
		mw_transfer_log_add(&seat->transfers, record->pid, record->handoff_ns);
	} else if (record->type == MW_RECORD_CLOCK_SKIP) {
		mw_sharing_note_pause(seat->sharing, record->pid);
	} else if (record->type == MW_RECORD_ROUND) {
		remember_round(seat);
		close_seat(seat);
		open_seat(seat, seat->grounds);
	}
}

static bool ask_window(const void *state, const struct mw_allowance *allowance,
		       struct mw_window *window)
{
	return mw_sharing_plan(((const struct sharing_seat *)state)->sharing, allowance, window);
}

static bool ask_refill(const void *state)
{
	return mw_sharing_plan_refill(((const struct sharing_seat *)state)->sharing);
}

static unsigned int ask_boost(const void *state, const struct mw_allowance *allowance, pid_t *tids,
			      unsigned int max_tids)
{
	return mw_sharing_plan_boost(((const struct sharing_seat *)state)->sharing, allowance, tids,
				     max_tids);
}

static unsigned int ask_glances(const void *state, pid_t *tids, unsigned int max_tids)
{
	return mw_sharing_plan_glances(((const struct sharing_seat *)state)->sharing, tids,
				       max_tids);
}

static bool ask_timing(const void *state, uint64_t now, struct mw_rivals *rivals)
{
	return mw_sharing_plan_timing(((const struct sharing_seat *)state)->sharing, now, rivals);
}

/* With a @pid, only the conflicts that this live process leads. */
static struct mw_conflicts conflicts_of(const struct sharing_seat *seat, pid_t pid)
{
	const struct mw_process *wanted = mw_model_process(&seat->grounds->source->model, pid);
	struct mw_conflicts conflicts;

	mw_sharing_conclude(seat->sharing, NULL, &conflicts);
	for (size_t i = conflicts.list.count; pid && i--;) {
		if (mw_conflict_lead(&conflicts.list.items[i])->process == wanted)
			continue;
		mw_conflict_uninit(&conflicts.list.items[i]);
		mw_vec_remove(&conflicts.list, i);
	}
	return conflicts;
}

static void claim(const void *state, const struct mw_process *process, struct mw_claims *claims)
{
	struct mw_conflicts conflicts;

	conclude_lately(state, process, &conflicts);
	claims->undecided_ns += (double)conflicts.undecided_ns;
	claims->cleared_ns += (double)conflicts.cleared_ns;
	mw_conflicts_uninit(&conflicts);
}

static void list_troubles(const void *state, struct mw_troubles *troubles)
{
	struct mw_conflicts conflicts = conflicts_of(state, 0);

	mw_vec_for_each(conflict, &conflicts.list) {
		const struct mw_process *process = mw_conflict_lead(conflict)->process;

		*mw_vec_push(&troubles->list) =
			(struct mw_trouble){ process->nr_threads ? process->pid : 0,
					     mw_hash(conflict->line.offset, conflict->kind),
					     conflict->cost_ns,
					     .detectors = 1U << MW_DETECT_SHARING };
	}
	mw_conflicts_uninit(&conflicts);
}

static void list_involved(const void *state, pid_t pid, struct mw_table *processes)
{
	struct mw_conflicts conflicts = conflicts_of(state, pid);

	mw_vec_for_each(conflict, &conflicts.list)
		mw_vec_for_each(accessor, &conflict->accessors)
			mw_table_set(processes, accessor->process->id, accessor->process);
	mw_vec_for_each(conflict, &conflicts.undecided)
		mw_vec_for_each(accessor, &conflict->accessors)
			if (!pid)
				mw_table_set(processes, accessor->process->id, accessor->process);
	mw_conflicts_uninit(&conflicts);
}

/* A thread that no longer sleeps gains something only if there is a CPU for it. */
static double idle_per_cpu_time(const struct mw_grounds *grounds, const struct mw_health *health,
				const struct mw_finding *finding)
{
	uint64_t busy_ns = max(health->cpu_ns, finding->whole_ns);

	return (double)mw_since(grounds->setup.topology->nr_cpus * health->duration_ns, busy_ns) /
	       (double)max(health->pid ? finding->whole_ns : busy_ns, 1);
}

static void bound_kernel_time(const struct mw_grounds *grounds, struct mw_finding *finding)
{
	const struct mw_process *process = mw_model_process(&grounds->source->model, finding->pid);
	double in_kernel = mw_kernel_share(mw_totals_of(grounds, process));

	if (!mw_role_is_lock(finding->role) || mw_finding_is_in_kernel(finding) ||
	    !mw_has_timer(grounds))
		return;
	finding->lock.knows_kernel = grounds->setup.sees_kernel;
	if (!grounds->setup.sees_kernel && mw_role_may_sleep(finding->role) && in_kernel > 0)
		finding->lock.unexamined_share = min(in_kernel, 1 - finding->time_share);
}

static struct mw_gain predict_gain(const struct sharing_seat *seat, const struct mw_health *health,
				   const struct mw_finding *finding,
				   const struct mw_findings *findings)
{
	const struct mw_grounds *grounds = seat->grounds;
	struct mw_circumstances circumstances = {
		.handoff_ns = mw_transfer_log_mean(&seat->transfers, finding->pid),
		.idle_share = idle_per_cpu_time(grounds, health, finding),
	};

	if (!mw_has_timer(grounds))
		return (struct mw_gain){
			.lack = "a perf.data does not tell the share of CPU time"
		};
	if (finding->fix.same_as)
		return (struct mw_gain){
			.lack = "it is part of that of the finding with the same fix"
		};
	if (health->may_measure && !mw_line_costs_of(mw_calibration_of(grounds)))
		mw_line_costs_measure(grounds->setup.topology);
	circumstances.costs = mw_line_costs_of(mw_calibration_of(grounds)) ?: health->line_costs;
	if (circumstances.costs->alone_ns)
		return mw_predict_gain(finding, findings, &circumstances);
	return (struct mw_gain){
		.lack = "the cost of contention is not measured; run memwatchctl calibrate on two idle cores"
	};
}

static char *explain_undecided(const struct mw_grounds *grounds, unsigned int count, double share)
{
	const char *remedy =
		grounds->refusal ? "that takes breakpoints" : "watch for longer, or raise --budget";

	if (!isnan(share))
		return mw_format(
			"%.0f%% of the CPU time is at cache lines or instructions that were neither confirmed nor cleared; %s",
			100 * share, remedy);
	return mw_format("%u costly cache %s neither confirmed nor cleared; %s", count,
			 count == 1 ? "line or instruction was" : "lines or instructions were",
			 mw_has_timer(grounds) ? remedy :
						 "record for longer, with loads and stores");
}

static void conclude(const void *state, struct mw_conclusion *conclusion)
{
	const struct sharing_seat *seat = state;
	struct mw_conflicts conflicts = conflicts_of(seat, conclusion->pid);
	struct mw_report *report = conclusion->report;
	struct mw_findings findings;

	report->line_size = conflicts.line_size;
	report->nr_undecided = conflicts.nr_undecided;
	report->nr_evicted += conflicts.nr_evicted;
	mw_findings_init(&findings, &conflicts, conclusion->kernel);
	mw_findings_set_whole(&findings, conclusion->whole_ns);
	/* The service keeps only the findings of a single process. */
	if (!conclusion->pid)
		mw_suspects_init(&report->suspects, &conflicts, conclusion->kernel);
	mw_conflicts_uninit(&conflicts);
	mw_vec_for_each(finding, &findings.list)
		bound_kernel_time(seat->grounds, finding);
	mw_vec_for_each(finding, &findings.list) {
		finding->gain = predict_gain(seat, conclusion->health, finding, &findings);
		*mw_vec_push(&report->findings.list) = *finding;
	}
	mw_vec_free(&findings.list);
}

static bool is_too_much(const struct mw_grounds *grounds, const struct mw_process *process,
			const struct mw_conflicts *conflicts, double undecided_share)
{
	double contended =
		(double)conflicts->contended_ns / (double)max(conflicts->undecided_ns, 1);

	return undecided_share >= mw_undecided_limit(grounds, process) ||
	       undecided_share * contended >= MAX_CONTENDED_SHARE;
}

static void assess(const void *state, enum mw_detector detector, const struct mw_process *process,
		   const struct mw_health *health, struct mw_assessment *assessment)
{
	const struct sharing_seat *seat = state;
	struct mw_conflicts conflicts;
	double share;

	mw_assess_samples(seat->grounds, health, process, assessment);
	if (assessment->doubt)
		return;
	conclude_lately(seat, process, &conflicts);
	share = mw_account_of(seat->grounds, health, process,
			      &(struct mw_claims){ .undecided_ns = (double)conflicts.undecided_ns })
			.undecided;
	if (mw_hardly_ran_together(seat->grounds, process))
		assessment->doubt = mw_strdup(
			"the threads kept to one core or hardly ever ran at the same time, so they could not contend; give the target two idle cores or more, and enough load");
	else if (isnan(share) ? conflicts.nr_undecided :
				is_too_much(seat->grounds, process, &conflicts, share))
		assessment->doubt = explain_undecided(seat->grounds, conflicts.nr_undecided, share);
	else if (!assessment->has_judged)
		assessment->doubt = mw_explain_kernel_spins(seat->grounds, health, process);
	mw_conflicts_uninit(&conflicts);
}

const struct mw_detector_ops mw_sharing_ops = {
	.size = sizeof(struct sharing_seat),
	.open = open_seat,
	.close = close_seat,
	.take_access = take_access,
	.take_wait = take_wait,
	.take_delay = take_delay,
	.take_record = take_record,
	.ask_window = ask_window,
	.ask_refill = ask_refill,
	.ask_boost = ask_boost,
	.ask_glances = ask_glances,
	.ask_timing = ask_timing,
	.troubles = list_troubles,
	.claim = claim,
	.involved = list_involved,
	.conclude = conclude,
	.assess = assess,
};
