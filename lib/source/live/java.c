// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/live/java.h"
#include "source/live/jvm.h"
#include "source/live/threads.h"

#define MAX_JVMS 8
#define MAX_MEMOS 4096
#define NO_EPOCH UINT64_MAX
/* The memory of compiled code is used again only long after the code was last run. */
#define MEMO_LIFE_NS (5 * NSEC_PER_SEC)
#define MAX_IDLE_NS (60 * NSEC_PER_SEC)
/* Each look at the count of collections wakes the reader. */
#define CHECK_EVERY_NS (20 * NSEC_PER_MSEC)

/* Hits name the findings, so neither samples nor a recording's profile may use up their credit. */
enum purse {
	FOR_SAMPLES,
	FOR_HITS,
	FOR_OBSERVER,
	NR_PURSES,
};

/* Each one's part of the budget, and the most that it can save up. */
static const struct {
	double part;
	double burst_ns;
} purses[NR_PURSES] = {
	[FOR_SAMPLES] = { 0.05, 12.0 * NSEC_PER_MSEC },
	[FOR_HITS] = { 0.2, 60.0 * NSEC_PER_MSEC },
	[FOR_OBSERVER] = { 0.25, 60.0 * NSEC_PER_MSEC },
};

/**
 * struct memo - an answer
 * @epoch: the JVM's still_since when it was given; NO_EPOCH if it is only about code
 * @is_of_hit: only a hit is sure to come with the thread's stack, and so with callers
 */
struct memo {
	struct mw_jvm_answer answer;
	uint64_t epoch;
	bool is_of_hit;
};

/* @memos holds each answer under several keys: see key_of(). @process is a reference. */
struct watched_jvm {
	struct mw_process *process;
	struct mw_jvm jvm;
	struct mw_table memos;
	uint64_t memos_since;
	uint64_t asked_at;
};

/* @credit_ns has been earned by the target's CPU time up to @target_ns. */
struct mw_jvms {
	struct mw_feed *feed;
	MW_DECLARE_VEC(struct watched_jvm) list;
	double credit_ns[NR_PURSES];
	uint64_t target_ns;
};

struct mw_jvms *mw_jvms_new(struct mw_feed *feed)
{
	struct mw_jvms *jvms = mw_zalloc(sizeof(*jvms));

	jvms->feed = feed;
	for (enum purse purse = 0; purse < NR_PURSES; purse++)
		jvms->credit_ns[purse] = purses[purse].burst_ns;
	return jvms;
}

static void free_memo(struct memo *memo)
{
	if (memo)
		mw_allocation_put(memo->answer.block);
	free(memo);
}

static void forget_memos(struct watched_jvm *watched)
{
	struct memo *memo;

	mw_table_for_each(memo, &watched->memos)
		free_memo(memo);
	mw_table_free(&watched->memos);
}

static void let_go(struct mw_jvms *jvms, size_t index)
{
	struct watched_jvm *watched = &jvms->list.items[index];

	forget_memos(watched);
	mw_jvm_close(&watched->jvm);
	mw_process_put(watched->process);
	mw_vec_remove(&jvms->list, index);
}

void mw_jvms_free(struct mw_jvms *jvms)
{
	while (jvms->list.count)
		let_go(jvms, 0);
	mw_vec_free(&jvms->list);
	free(jvms);
}

static bool can_ask(const struct watched_jvm *watched)
{
	return watched->jvm.reader && mw_jvm_may_wait();
}

/* No name can be trusted without this, so no purse pays for it. */
static void check(struct mw_jvms *jvms, struct watched_jvm *watched)
{
	mw_jvm_check(&watched->jvm);
	mw_budget_note(jvms->feed->budget, mw_jvm_take_cost(&watched->jvm));
}

void mw_jvms_update(struct mw_jvms *jvms)
{
	for (size_t i = jvms->list.count; i--;) {
		struct watched_jvm *watched = &jvms->list.items[i];

		if (!watched->process->nr_threads ||
		    mw_since(mw_now(), watched->asked_at) > MAX_IDLE_NS)
			let_go(jvms, i);
		else if (can_ask(watched) &&
			 mw_since(mw_now(), watched->jvm.checked_at) > CHECK_EVERY_NS)
			check(jvms, watched);
	}
}

static enum purse purse_of(const struct mw_access *access, enum mw_block_need need)
{
	if (need == MW_BLOCK_FOR_OBSERVER)
		return FOR_OBSERVER;
	return access->origin == MW_ORIGIN_WATCH ? FOR_HITS : FOR_SAMPLES;
}

static bool can_afford(struct mw_jvms *jvms, enum purse payer)
{
	const struct mw_budget *budget = jvms->feed->budget;
	double earned_ns = budget->share * (double)mw_since(budget->target_ns, jvms->target_ns);

	for (enum purse purse = 0; purse < NR_PURSES; purse++)
		jvms->credit_ns[purse] =
			fmin(jvms->credit_ns[purse] + purses[purse].part * earned_ns,
			     purses[purse].burst_ns);
	jvms->target_ns = budget->target_ns;
	return jvms->credit_ns[payer] > 0;
}

/* A reader that has ended has no CPU time to show, so the time since the question @began counts. */
static void pay(struct mw_jvms *jvms, struct watched_jvm *watched, enum purse purse, uint64_t began)
{
	uint64_t cost_ns = watched->jvm.reader ?
				   mw_jvm_take_cost(&watched->jvm) :
				   min(mw_now() - began, (uint64_t)purses[purse].burst_ns);

	jvms->credit_ns[purse] -= (double)cost_ns;
	mw_budget_note(jvms->feed->budget, cost_ns);
}

/* One that cannot be read stays on the list too, so that it is not tried again at once. */
static struct watched_jvm *watch(struct mw_jvms *jvms, struct mw_process *process, pid_t tid)
{
	struct watched_jvm *watched;
	int memory;

	mw_vec_for_each(known, &jvms->list)
		if (known->process == process)
			return known;
	if (jvms->credit_ns[FOR_HITS] <= 0 || jvms->list.count == MAX_JVMS || !mw_jvm_may_wait())
		return NULL;
	memory = mw_jvm_open_memory(process, tid);
	if (memory < 0)
		return NULL;
	watched = mw_vec_push(&jvms->list);
	*watched = (struct watched_jvm){ mw_process_get(process), .asked_at = mw_now() };
	/* It may have executed a privileged program since the sample. */
	if (mw_threads_is_still_ours(jvms->feed, tid))
		mw_jvm_open(&watched->jvm, process, tid, memory);
	else
		close(memory);
	pay(jvms, watched, FOR_HITS, watched->asked_at);
	return watched;
}

/* An @address or a @tid of 0 stands for any. */
static uint64_t key_of(const struct mw_access *access, uint64_t address, pid_t tid)
{
	return mw_hash(mw_hash(access->ip, address), tid);
}

static void remember(struct watched_jvm *watched, uint64_t key, const struct memo *memo)
{
	mw_allocation_get(memo->answer.block);
	free_memo(mw_table_remove(&watched->memos, key));
	mw_table_set(&watched->memos, key, mw_memdup(memo, sizeof(*memo)));
}

static const struct memo *recall(const struct watched_jvm *watched, const struct mw_access *access,
				 pid_t tid)
{
	const struct memo *memo =
		mw_table_get(&watched->memos, key_of(access, access->address, tid));

	if (memo && memo->epoch == watched->jvm.still_since)
		return memo;
	memo = mw_table_get(&watched->memos, key_of(access, 0, tid));
	return memo && memo->epoch == watched->jvm.still_since &&
			       mw_allocation_holds(memo->answer.block, access->address) &&
			       access->address - memo->answer.block->start >=
				       memo->answer.uniform_from ?
		       memo :
		       NULL;
}

static void ask_about_object(struct mw_jvms *jvms, struct watched_jvm *watched,
			     const struct mw_access *access, enum purse payer)
{
	struct memo memo = { .epoch = watched->jvm.still_since,
			     .is_of_hit = access->origin == MW_ORIGIN_WATCH };
	uint64_t began = mw_now();

	memo.answer = mw_jvm_ask(&watched->jvm, access, access->address);
	pay(jvms, watched, payer, began);
	if (memo.epoch == watched->jvm.still_since) {
		remember(watched, key_of(access, access->address, access->tid), &memo);
		remember(watched, key_of(access, access->address, 0), &memo);
		remember(watched, key_of(access, 0, access->tid), &memo);
		remember(watched, key_of(access, 0, 0), &memo);
	}
	mw_allocation_put(memo.answer.block);
}

static struct mw_allocation *find_code(struct mw_jvms *jvms, struct watched_jvm *watched,
				       const struct mw_access *access, enum purse payer)
{
	const struct memo *known = mw_table_get(&watched->memos, key_of(access, 0, 0));
	struct memo memo = { .epoch = NO_EPOCH };
	uint64_t began;

	if (known && known->answer.block)
		return mw_allocation_with_names(
			&(struct mw_allocation){ .names_hash = known->answer.block->names_hash },
			known->answer.block->names);
	if (known || !can_afford(jvms, payer) || !can_ask(watched))
		return NULL;
	began = mw_now();
	memo.answer = mw_jvm_ask(&watched->jvm, access, 0);
	pay(jvms, watched, payer, began);
	remember(watched, key_of(access, 0, 0), &memo);
	return memo.answer.block;
}

/* Where a rough answer will do, one for each instruction is enough, unless it is at work on a large array. */
static bool is_worth_asking(const struct watched_jvm *watched, const struct mw_access *access,
			    enum mw_block_need need, const struct memo *memo)
{
	const struct memo *last = mw_table_get(&watched->memos, key_of(access, 0, 0));

	if (need == MW_BLOCK_AS_EVIDENCE)
		return !memo || (access->origin == MW_ORIGIN_WATCH && !memo->is_of_hit);
	return !memo && (!last || last->epoch == NO_EPOCH ||
			 (last->answer.block && last->answer.block->size >= MW_SMALL_BLOCK));
}

struct mw_allocation *mw_jvms_find(struct mw_jvms *jvms, struct mw_process *process,
				   const struct mw_access *access, enum mw_block_need need)
{
	enum purse payer = purse_of(access, need);
	bool may_ask = can_afford(jvms, payer);
	struct watched_jvm *watched = watch(jvms, process, access->tid);
	const struct memo *memo;

	if (!watched || !watched->jvm.reader)
		return NULL;
	watched->asked_at = access->time;
	if (mw_since(access->time, watched->memos_since) > MEMO_LIFE_NS ||
	    watched->memos.count > MAX_MEMOS) {
		forget_memos(watched);
		watched->memos_since = access->time;
	}
	if (access->time >= watched->jvm.checked_at && can_ask(watched))
		check(jvms, watched);
	/* Something else may be at that address by now. */
	if (access->precision != MW_ADDRESS_EXACT || access->stack_relative ||
	    access->time < watched->jvm.still_since ||
	    (access->time >= watched->jvm.checked_at && !can_ask(watched)))
		return find_code(jvms, watched, access, payer);
	memo = recall(watched, access, access->tid);
	/* Each thread's own callers matter less than names for all instructions. */
	if (jvms->credit_ns[payer] < purses[payer].burst_ns / 2 && recall(watched, access, 0))
		may_ask = false;
	if (may_ask && can_ask(watched) && is_worth_asking(watched, access, need, memo))
		ask_about_object(jvms, watched, access, payer);
	memo = recall(watched, access, access->tid) ?: recall(watched, access, 0);
	return memo ? mw_allocation_get(memo->answer.block) :
		      find_code(jvms, watched, access, payer);
}
