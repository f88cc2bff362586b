// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fnmatch.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/advice/advice.h"
#include "explain/naming/callers.h"
#include "explain/naming/java.h"
#include "explain/repair/repair.h"
#include "explain/sharing/change.h"
#include "explain/sharing/finding.h"
#include "explain/sharing/lock.h"
#include "explain/sharing/nil_checks.h"
#include "finding/identity.h"
#include "machine/counters/perf.h"
#include "symbols/symboliser.h"

#define MIN_TIME_SHARE 0.01
/* Naming one reads debug info, and the rest say little that these do not. */
#define MAX_SUSPECTS 16
/* Of all accessors of one line together. */
#define MAX_UNWOUND_STACKS 256

/* A sum over single hot lines and over sweeps of many. @pooled is in both, and must count once. */
struct total {
	uint64_t lines;
	uint64_t pooled;
	uint64_t sweeps;
};

/**
 * struct draft - a finding while conflicts are merged into it
 * @lock: the sums of the conflicts' costs, without their waiters
 * @site: the lowest site of any write; the costliest one would vary from run to run
 * @reading_site: the same for reads, used if no write was sampled
 */
struct draft {
	struct mw_finding finding;
	uint64_t backing;
	uint64_t cost_ns;
	uint64_t unexplained_ns;
	struct mw_lock_cost lock;
	struct total nr_hitm;
	uint64_t site;
	uint64_t reading_site;
	MW_DECLARE_VEC(const struct mw_process *) processes;
};

char *mw_explain_refusal(int refusal)
{
	struct mw_error why;

	if (refusal == -ECANCELED)
		return mw_strdup("switched off with --no-breakpoints, or in memwatchd.conf");
	mw_perf_fail(&why, refusal, true);
	return mw_strdup(why.text);
}

static const char *const doubts[MW_NR_DOUBTS] = {
	[MW_DOUBT_REFUSED] = "it takes breakpoints to judge, and those were refused",
	[MW_DOUBT_NOT_REACHED] = "watching ended, or the budget ran out, before its turn came",
	[MW_DOUBT_UNFINISHED] =
		"it has not been watched for long enough, or not in all busy threads",
	[MW_DOUBT_SELDOM_CONTENDED] =
		"threads were seen to contend for it, but too seldom for a verdict",
	[MW_DOUBT_NEVER_MET] =
		"several threads use it and one writes, but they had no CPUs at the same time while it was watched",
	[MW_DOUBT_ELUDED] =
		"it passes each cache line once, and none could be watched at that moment",
	[MW_DOUBT_NO_ADDRESS] = "the address that the instruction uses has not been found",
	[MW_DOUBT_EARLIER_STORE] =
		"the instruction may wait for an earlier store, which has not been looked for yet",
	[MW_DOUBT_HITM] =
		"its loads find the line in another core's cache, but the samples do not show who writes to it",
	[MW_DOUBT_KERNEL_WRITER] =
		"several cores wait for this line of the kernel's, but the samples do not show that any writes to it",
};

static struct total total_of(const struct mw_conflict *conflict, uint64_t amount, uint64_t pooled)
{
	return conflict->sweep ? (struct total){ .sweeps = amount } :
				 (struct total){ amount, pooled };
}

static void total_add(struct total *into, const struct total *from)
{
	into->lines += from->lines;
	into->pooled += from->pooled;
	into->sweeps += from->sweeps;
}

static uint64_t total_sum(const struct total *total)
{
	return total->lines + mw_since(total->sweeps, total->pooled);
}

/*
 * An unrolled loop has many instructions for what the source does once. Takes over @access, and
 * returns its index.
 */
static size_t add_access(struct mw_finding *finding, const struct mw_process *process,
			 struct mw_finding_access *access)
{
	mw_vec_for_each(twin, &finding->accesses) {
		if (twin->tid == access->tid && twin->write == access->write &&
		    twin->offset == access->offset && twin->size == access->size &&
		    mw_same_place(twin, access)) {
			mw_call_paths_mix(&twin->paths, mw_access_weight(twin), &access->paths,
					  mw_access_weight(access));
			twin->held_ns += access->held_ns;
			twin->overlap = twin->overlap ?: access->overlap;
			twin->nr_stores += access->nr_stores;
			twin->nr_unchanged += access->nr_unchanged;
			twin->nr_samples += access->nr_samples;
			twin->nr_hitm += access->nr_hitm;
			twin->nr_hits += access->nr_hits;
			if (mw_datum_is_better(&access->datum, &twin->datum, access->size))
				twin->datum = access->datum;
			/* A JIT's earlier code may have been seen without its object. */
			if (access->object.bounded && !twin->object.bounded) {
				mw_object_uninit(&twin->object);
				twin->object = mw_object_copy(&access->object);
				twin->object_offset = access->object_offset;
			}
			mw_access_uninit(access);
			return twin - finding->accesses.items;
		}
	}
	mw_name_excerpt(process, access,
			access->object.storage == MW_STORAGE_KERNEL ? &access->origin :
								      &access->location);
	*mw_vec_push(&finding->accesses) = *access;
	return finding->accesses.count - 1;
}

static void add_process(struct draft *draft, const struct mw_process *process)
{
	mw_vec_for_each(known, &draft->processes)
		if (*known == process)
			return;
	*mw_vec_push(&draft->processes) = process;
}

/* A rare call path comes and goes between runs, so only the @commonest counts for the id. */
static size_t add_variant(struct draft *draft, const struct mw_accessor *accessor, bool commonest,
			  struct mw_kernel_names *kernel)
{
	uint64_t *site = accessor->write ? &draft->site : &draft->reading_site;
	struct mw_finding_access access;
	struct mw_call_chain chain;

	if (accessor->in_kernel) {
		mw_name_kernel_access(kernel, accessor, &access);
	} else {
		mw_name_access(accessor, &chain, &access);
		mw_name_callers(&access, accessor, &chain);
	}
	access.update = accessor->update;
	access.role = accessor->role;
	access.line_address = accessor->line_address;
	access.offset = accessor->offset;
	access.nr_samples = accessor->nr_samples;
	access.nr_hitm = accessor->nr_hitm;
	access.nr_hits = accessor->nr_hits;
	access.held_ns = accessor->held_ns;
	access.overlap = accessor->overlap;
	access.nr_stores = accessor->nr_stores;
	access.nr_unchanged = accessor->nr_unchanged;
	if (commonest)
		*site = min(*site, access.location.site);
	return add_access(&draft->finding, accessor->process, &access);
}

/* Every mutex is locked by the same instruction, which so becomes an access for each line that calls it. */
static size_t add_accessor(struct draft *draft, const struct mw_accessor *accessor,
			   size_t most_stacks, struct mw_kernel_names *kernel)
{
	struct mw_variants variants = mw_variants_of(accessor, most_stacks);
	size_t index = add_variant(draft, &variants.list.items->accessor, true, kernel);

	for (size_t i = 1;
	     i < variants.list.count && draft->finding.accesses.count < MW_MAX_FINDING_ACCESSES / 2;
	     i++)
		add_variant(draft, &variants.list.items[i].accessor, false, kernel);
	mw_vec_free(&variants.list);
	mw_repair_note(&draft->finding.repair, accessor);
	mw_repair_note_instruction(&draft->finding.repair, accessor);
	add_process(draft, accessor->process);
	return index;
}

const struct mw_accessor *mw_conflict_lead(const struct mw_conflict *conflict)
{
	const struct mw_accessor *first = conflict->accessors.items;

	mw_vec_for_each(accessor, &conflict->accessors)
		if ((mw_compare(first->write, accessor->write)		 ?:
			     mw_compare(accessor->offset, first->offset) ?:
			     mw_compare(accessor->process->pid, first->process->pid)) < 0)
			first = accessor;
	return first;
}

static bool uses_openmp(const struct mw_process *process)
{
	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && !fnmatch("lib?(g|i|nv)omp*.so*",
					       mw_path_name(mapping->image->path), FNM_EXTMATCH))
			return true;
	return false;
}

static void draft_init(struct draft *draft, const struct mw_conflict *conflict,
		       unsigned int line_size, struct mw_kernel_names *kernel)
{
	/* Headlines and suspects do without the shares of call paths. */
	size_t most_stacks = mw_symbols_are_brief || conflict->doubt ?
				     1 :
				     MAX_UNWOUND_STACKS / conflict->accessors.count;
	const struct mw_accessor *lead = mw_conflict_lead(conflict);
	struct mw_finding *finding = &draft->finding;
	size_t lead_index = 0;

	*draft = (struct draft){
		.backing = conflict->line.backing,
		.cost_ns = conflict->cost_ns,
		.unexplained_ns = conflict->unexplained_ns,
		.nr_hitm = total_of(conflict, conflict->nr_hitm, conflict->nr_pooled_hitm),
		.site = UINT64_MAX,
		.reading_site = UINT64_MAX,
	};
	*finding = (struct mw_finding){
		.kind = conflict->kind,
		.reason = mw_strdup(doubts[conflict->doubt]),
		.pid = lead->process->pid,
		.process = lead->process,
		.process_name = mw_text_copy(lead->process->name),
		.line_address = lead->line_address,
		.line_size = line_size,
		.many_lines = conflict->sweep || conflict->has_kin,
		.changes_owners = conflict->changes_owners,
		.sweep = conflict->sweep,
		.span = conflict->span,
		.uses_openmp = uses_openmp(lead->process),
		.watched = conflict->watched,
		.truly_shared = conflict->truly_shared,
		.role = conflict->role,
		.stalled = conflict->stalled,
		.no_breakpoints = conflict->watched || !conflict->refusal ?
					  NULL :
					  mw_explain_refusal(conflict->refusal),
	};
	mw_vec_for_each(accessor, &conflict->accessors) {
		size_t index = add_accessor(draft, accessor, most_stacks, kernel);

		lead_index = accessor == lead ? index : lead_index;
	}
	mw_name_fields(finding, lead_index);
	mw_set_nil_checks_aside(finding);
	mw_vec_for_each(access, &finding->accesses)
		mw_call_paths_trim(&access->paths, MW_MAX_CALL_PATHS);
	mw_lock_describe(finding, conflict);
	mw_lock_add_cost(&draft->lock, &conflict->lock);
}

static bool belong_together(const struct draft *a, const struct draft *b)
{
	const char *ours = a->finding.object.allocated_at, *theirs = b->finding.object.allocated_at;

	if (mw_java_writes_differ(&a->finding, &b->finding))
		return false;
	/* A block that has taken the address of a freed one is in the same line, yet another object. */
	if (ours && theirs && !mw_text_equal(ours, theirs))
		return false;
	return a->finding.kind == b->finding.kind &&
	       mw_text_equal(a->finding.reason, b->finding.reason) && a->backing == b->backing &&
	       mw_findings_same(&a->finding, &b->finding, MW_ONE_RUN);
}

static bool share_a_writer(const struct mw_finding *a, const struct mw_finding *b)
{
	mw_vec_for_each(ours, &a->accesses)
		mw_vec_for_each(theirs, &b->accesses)
			if (ours->write && theirs->write && ours->tid == theirs->tid)
				return true;
	return false;
}

static void absorb(struct draft *into, struct draft *from)
{
	into->cost_ns += from->cost_ns;
	into->unexplained_ns += from->unexplained_ns;
	mw_lock_add_cost(&into->lock, &from->lock);
	total_add(&into->nr_hitm, &from->nr_hitm);
	into->site = min(into->site, from->site);
	into->reading_site = min(into->reading_site, from->reading_site);
	/* Which of the lines is the costliest must not decide whether the id knows the allocation. */
	if (!into->finding.object.allocated_at) {
		into->finding.object.allocated_at = mw_strdup(from->finding.object.allocated_at);
		into->finding.object.build = from->finding.object.build;
	}
	into->finding.span = max(into->finding.span, from->finding.span);
	if (share_a_writer(&into->finding, &from->finding))
		into->finding.span =
			max(into->finding.span,
			    mw_distance(into->finding.line_address, from->finding.line_address));
	into->finding.many_lines = true;
	into->finding.sweep |= from->finding.sweep;
	mw_vec_for_each(process, &from->processes)
		add_process(into, *process);
	mw_vec_free(&from->processes);
	mw_repair_merge(&into->finding.repair, &from->finding.repair);
	mw_repair_merge_instructions(&into->finding.repair, &from->finding.repair);
	mw_finding_uninit(&from->finding);
}

static int in_reading_order(const void *left, const void *right)
{
	const struct mw_finding_access *a = left, *b = right;

	return mw_compare(a->tid, b->tid)			      ?:
		       mw_compare(a->offset, b->offset)		      ?:
		       mw_compare(a->location.line, b->location.line) ?:
		       mw_compare(a->write, b->write)		      ?:
		       mw_compare(a->size, b->size)		      ?:
		       mw_compare(a->location.site, b->location.site);
}

static bool is_taken(const struct mw_findings *findings, const struct mw_finding *finding)
{
	mw_vec_for_each(other, &findings->list)
		if (other->id == finding->id && other->pid == finding->pid)
			return true;
	return false;
}

/* The id hashes what tells findings apart, as far as that is the same in every run of one build. */
static void identify(struct draft *draft, const struct mw_findings *findings)
{
	struct mw_finding *finding = &draft->finding;
	const struct mw_object *object = &finding->object;
	/* Without symbols, the costliest of several lines may be another one in each run. */
	bool is_placed = object->name || !finding->many_lines;
	uint64_t line = is_placed ? mw_line_of(object->position, finding->line_size) : 0;
	uint64_t site = draft->site == UINT64_MAX ? draft->reading_site : draft->site;

	finding->site = mw_hash(site, object->build);
	finding->id = mw_hash_text(site, mw_kind_name(finding->kind));
	finding->id = mw_hash_text(mw_hash(mw_hash(finding->id, object->storage), line),
				   object->allocated_at ?: "");
	if (mw_finding_is_in_kernel(finding))
		finding->id = mw_hash_text(finding->id, object->type ?: "");
	finding->id = mw_java_identify(finding, finding->id);
	if (is_taken(findings, finding))
		finding->id = mw_hash(finding->id, finding->line_address);
}

/* The numbers that stand in for the kernel's addresses would only mislead. */
static void drop_false_addresses(struct mw_finding *finding)
{
	if (!mw_finding_is_in_kernel(finding) || mw_is_kernel_address(finding->line_address))
		return;
	finding->line_address = 0;
	mw_vec_for_each(access, &finding->accesses)
		access->line_address = 0;
}

static void set_share(struct draft *draft)
{
	struct mw_finding *finding = &draft->finding;

	mw_vec_for_each(process, &draft->processes)
		finding->whole_ns += mw_process_cpu_ns(*process);
	mw_vec_free(&draft->processes);
	finding->whole_ns = max(finding->whole_ns, max(draft->cost_ns, 1));
	finding->time_share = (double)draft->cost_ns / (double)finding->whole_ns;
}

static void finish(struct draft *draft, struct mw_findings *findings)
{
	struct mw_finding *finding = &draft->finding;

	set_share(draft);
	if (finding->time_share < MIN_TIME_SHARE) {
		mw_finding_uninit(finding);
		return;
	}
	finding->unexplained = (double)draft->unexplained_ns / (double)draft->cost_ns;
	finding->nr_hitm = total_sum(&draft->nr_hitm);
	mw_lock_set_shares(finding, &draft->lock);
	identify(draft, findings);
	drop_false_addresses(finding);
	mw_vec_sort(&finding->accesses, in_reading_order);
	*mw_vec_push(&findings->list) = *finding;
}

static void advise(struct mw_finding *finding, const struct mw_findings *findings)
{
	if (mw_finding_is_in_kernel(finding))
		mw_advise_kernel(finding);
	else if (!mw_advise_queue(finding, findings))
		mw_advise(finding);
	mw_repair_choose_for_sharing(finding);
}

/* Ties are broken, since the first conflict gives a merged finding its line and its accesses. */
static int costliest_first(const void *left, const void *right)
{
	const struct mw_conflict *a = left, *b = right;
	const struct mw_accessor *of_a = mw_conflict_lead(a), *of_b = mw_conflict_lead(b);

	return mw_compare(b->cost_ns, a->cost_ns)			  ?:
		       mw_compare(of_a->process->pid, of_b->process->pid) ?:
		       mw_compare(of_a->line_address, of_b->line_address) ?:
		       mw_compare(a->sweep, b->sweep)			  ?:
		       mw_compare(a->kind, b->kind);
}

struct drafts {
	MW_DECLARE_VEC(struct draft) list;
};

static void add_conflict(struct drafts *drafts, const struct mw_conflict *conflict,
			 unsigned int line_size, struct mw_kernel_names *kernel)
{
	struct draft *fresh = mw_vec_push(&drafts->list), *earlier = drafts->list.items;

	draft_init(fresh, conflict, line_size, kernel);
	while (earlier < fresh && !belong_together(earlier, fresh))
		earlier++;
	if (earlier < fresh) {
		absorb(earlier, fresh);
		drafts->list.count--;
	}
}

void mw_suspects_init(struct mw_findings *suspects, struct mw_conflicts *conflicts,
		      struct mw_kernel_names *kernel)
{
	struct drafts drafts = {};

	mw_vec_sort(&conflicts->undecided, costliest_first);
	mw_vec_for_each(conflict, &conflicts->undecided)
		if (drafts.list.count < MAX_SUSPECTS)
			add_conflict(&drafts, conflict, conflicts->line_size, kernel);

	*suspects = (struct mw_findings){};
	mw_vec_for_each(draft, &drafts.list) {
		set_share(draft);
		drop_false_addresses(&draft->finding);
		mw_vec_sort(&draft->finding.accesses, in_reading_order);
		*mw_vec_push(&suspects->list) = draft->finding;
	}
	mw_vec_free(&drafts.list);
}

void mw_findings_init(struct mw_findings *findings, struct mw_conflicts *conflicts,
		      struct mw_kernel_names *kernel)
{
	struct drafts drafts = {};

	mw_vec_sort(&conflicts->list, costliest_first);
	mw_vec_for_each(conflict, &conflicts->list)
		add_conflict(&drafts, conflict, conflicts->line_size, kernel);

	*findings = (struct mw_findings){};
	mw_vec_for_each(draft, &drafts.list)
		finish(draft, findings);
	mw_vec_free(&drafts.list);
	mw_vec_for_each(finding, &findings->list)
		advise(finding, findings);
	changes_link(findings);
}
