// SPDX-License-Identifier: GPL-2.0-only
/* The detector of split locks. One sample proves one, and it is a finding at any cost, since others pay too. */
#include "base/hash.h"
#include "base/text.h"
#include "explain/advice/advice.h"
#include "explain/naming/callers.h"
#include "judge/account.h"

#define MAX_SITES 64
#define MAX_ATOMIC_SIZE 16

/* One instruction in one process. Its @example has a reference to that. */
struct site {
	struct mw_accessor example;
	uint64_t ns;
};

/* @nr_unmeasured counts the hardware's samples that may be split locks, but whose code could not be read. */
struct split_seat {
	struct mw_grounds *grounds;
	MW_DECLARE_VEC(struct site) sites;
	uint64_t nr_unmeasured;
};

static void open_seat(void *state, struct mw_grounds *grounds)
{
	((struct split_seat *)state)->grounds = grounds;
}

static void close_seat(void *state)
{
	struct split_seat *seat = state;

	mw_vec_for_each(site, &seat->sites) {
		mw_process_put(site->example.process);
		mw_example_uninit(&site->example);
	}
	mw_vec_free(&seat->sites);
	seat->nr_unmeasured = 0;
}

static bool straddles(uint64_t address, unsigned int size)
{
	return address % MW_LINE_SIZE + size > MW_LINE_SIZE;
}

static struct site *site_for(struct split_seat *seat, struct mw_process *process,
			     const struct mw_access *access)
{
	struct mw_access first = *access;
	struct site *added;

	mw_vec_for_each(site, &seat->sites) {
		if (site->example.process == process && site->example.ip == access->ip) {
			mw_example_add(&site->example, access);
			return site;
		}
	}
	if (seat->sites.count == MAX_SITES)
		return NULL;
	mw_ask_to_hold_files(seat->grounds, process, access->time);
	first.allocation =
		mw_allocation_get(access->allocation) ?:
			mw_ask_block(seat->grounds, process, access, MW_BLOCK_AS_EVIDENCE);
	added = mw_vec_push(&seat->sites);
	mw_example_init(&added->example, mw_process_get(process), &first);
	mw_allocation_put(first.allocation);
	return added;
}

static void take_access(void *state, struct mw_process *process, struct mw_access *given)
{
	struct split_seat *seat = state;
	struct mw_access access;
	struct site *site;

	if (!given->atomic || given->precision != MW_ADDRESS_EXACT ||
	    !straddles(given->address, MAX_ATOMIC_SIZE))
		return;
	access = *given;
	if (access.origin == MW_ORIGIN_HARDWARE)
		mw_decode_precise(seat->grounds->decoder, process, &access);
	/* An int or a long at its natural place cannot straddle. */
	seat->nr_unmeasured += !access.size && access.address % sizeof(uint32_t);
	site = straddles(access.address, access.size) ? site_for(seat, process, &access) : NULL;
	if (!site || access.duplicate)
		return;
	site->example.nr_samples += access.period_ns > 0;
	if (access.origin == MW_ORIGIN_SAMPLE || !mw_has_timer(seat->grounds))
		site->ns += access.period_ns;
}

static void take_record(void *state, const struct mw_record *record)
{
	if (record->type == MW_RECORD_ROUND)
		close_seat(state);
}

/* Only the faster samples tell the callers. */
static unsigned int ask_boost(const void *state, const struct mw_allowance *allowance, pid_t *tids,
			      unsigned int max_tids)
{
	const struct split_seat *seat = state;

	mw_vec_for_each(site, &seat->sites) {
		const struct mw_accessor *example = &site->example;

		if (!example->nr_stacks && 10 * site->ns > example->process->sampled_ns &&
		    mw_model_thread(&seat->grounds->source->model, example->tid)) {
			*tids = example->tid;
			return 1;
		}
	}
	return 0;
}

static void list_troubles(const void *state, struct mw_troubles *troubles)
{
	mw_vec_for_each(site, &((const struct split_seat *)state)->sites) {
		const struct mw_process *process = site->example.process;

		*mw_vec_push(&troubles->list) =
			(struct mw_trouble){ process->nr_threads ? process->pid : 0,
					     mw_hash(0, site->example.ip), site->ns,
					     .detectors = 1U << MW_DETECT_SPLIT_LOCKS };
	}
}

static void list_involved(const void *state, pid_t pid, struct mw_table *processes)
{
	mw_vec_for_each(site, &((const struct split_seat *)state)->sites)
		if (!pid || site->example.process->pid == pid)
			mw_table_set(processes, site->example.process->id, site->example.process);
}

/* The instructions of one process that use the same object make one finding. */
static struct mw_finding *finding_for(struct mw_findings *findings, const struct mw_label *label,
				      const struct mw_process *process)
{
	uint64_t subject = label->object_site ?: label->function_site;
	uint64_t id = mw_hash_text(mw_hash_text(subject, label->access.field ?: ""),
				   mw_kind_name(MW_SPLIT_LOCK));
	struct mw_finding *added;

	mw_vec_for_each(finding, &findings->list)
		if (finding->id == id && finding->pid == process->pid)
			return finding;
	added = mw_vec_push(&findings->list);
	*added = (struct mw_finding){
		.id = id,
		.kind = MW_SPLIT_LOCK,
		.pid = process->pid,
		.process_name = mw_text_copy(process->name),
		.whole_ns = max(mw_process_cpu_ns(process), 1),
		.object = mw_object_copy(&label->access.object),
		.repair.reason =
			"where a value lies in its struct or buffer can only be changed in the source",
		.dram.metrics = mw_no_metrics(),
	};
	return added;
}

static void add_site(struct mw_findings *findings, const struct site *site)
{
	const struct mw_accessor *example = &site->example;
	struct mw_finding_access *access;
	struct mw_finding *finding;
	struct mw_label label;

	mw_label_init(&label, example);
	finding = finding_for(findings, &label, example->process);
	access = mw_vec_push(&finding->accesses);
	*access = label.access;
	access->line_address = example->line_address;
	access->offset = example->offset;
	access->nr_samples = example->nr_samples;
	access->time_share = (double)site->ns / (double)finding->whole_ns;
	mw_name_excerpt(example->process, access, &access->location);
	mw_mix_callers(access, 0, example, 1);
	mw_call_paths_trim(&access->paths, MW_MAX_CALL_PATHS);
	finding->time_share += access->time_share;
	finding->stalled |= example->view.frame.ip && site->ns;
}

static void conclude(const void *state, struct mw_conclusion *conclusion)
{
	struct mw_findings findings = {};

	mw_vec_for_each(site, &((const struct split_seat *)state)->sites)
		if (!conclusion->pid || (site->example.process->pid == conclusion->pid &&
					 site->example.process->nr_threads))
			add_site(&findings, site);
	mw_vec_for_each(finding, &findings.list) {
		mw_advise(finding);
		*mw_vec_push(&conclusion->report->findings.list) = *finding;
	}
	mw_vec_free(&findings.list);
}

static void assess(const void *state, enum mw_detector detector, const struct mw_process *process,
		   const struct mw_health *health, struct mw_assessment *assessment)
{
	const struct split_seat *seat = state;

	mw_assess_samples(seat->grounds, health, process, assessment);
	if (seat->nr_unmeasured && !assessment->doubt)
		assessment->doubt = mw_strdup(
			"a locked access starts at an odd place near the end of a cache line, and its width takes the program's file");
}

const struct mw_detector_ops mw_split_lock_ops = {
	.size = sizeof(struct split_seat),
	.open = open_seat,
	.close = close_seat,
	.take_access = take_access,
	.take_record = take_record,
	.ask_boost = ask_boost,
	.troubles = list_troubles,
	.involved = list_involved,
	.conclude = conclude,
	.assess = assess,
};
