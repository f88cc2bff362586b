// SPDX-License-Identifier: GPL-2.0-only
/* Stage 5: the kind of a contended line. Its bytes form groups that padding could part. */
#include <string.h>

#include "detect/sharing/evidence.h"

/* A set of threads. Each is known by the index of its first accessor. */
struct threads {
	uint64_t words[(MAX_ACCESSORS + 63) / 64];
};

/* Bytes that padding cannot usefully part. */
struct group {
	__uint128_t bytes;
	struct threads writers;
	struct threads users;
	uint64_t nr_atomic_hits;
	bool atomic;
	bool truly_shared;
	bool walked;
};

struct groups {
	struct group items[MW_MAX_LINE_SIZE + 1];
	unsigned int count;
};

typedef bool belong_together_fn(const struct group *a, const struct group *b);

static bool overlap(const struct group *a, const struct group *b)
{
	return a->bytes & b->bytes;
}

static struct threads thread_of(const struct mw_conflict *conflict, pid_t tid)
{
	struct threads thread = {};
	size_t first = 0;

	while (conflict->accessors.items[first].tid != tid)
		first++;
	thread.words[first / 64] = UINT64_C(1) << first % 64;
	return thread;
}

static void add_threads(struct threads *into, const struct threads *from)
{
	for (size_t i = 0; i < ARRAY_SIZE(into->words); i++)
		into->words[i] |= from->words[i];
}

static bool is_one_thread(const struct threads *threads)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(threads->words); i++)
		count += __builtin_popcountll(threads->words[i]);
	return count == 1;
}

static bool same_threads(const struct threads *a, const struct threads *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Fields that one thread writes and the same others read travel together, as a message. */
static bool form_message(const struct group *a, const struct group *b)
{
	return a->truly_shared && b->truly_shared && is_one_thread(&a->writers) &&
	       same_threads(&a->writers, &b->writers) && same_threads(&a->users, &b->users);
}

/* Elements that the same threads all go through would each take a transfer of their own if they were parted. */
static bool form_row(const struct group *a, const struct group *b)
{
	return a->truly_shared && b->truly_shared && a->walked && b->walked &&
	       same_threads(&a->writers, &b->writers);
}

/* Several threads can write @data without atomics only if a lock guards it. */
static bool guards(const struct group *lock, const struct group *data)
{
	return lock->truly_shared && lock->atomic && data->truly_shared && !data->atomic &&
	       !is_one_thread(&data->writers);
}

static bool form_locked_data(const struct group *a, const struct group *b)
{
	return guards(a, b) || guards(b, a);
}

static void merge(struct groups *groups, belong_together_fn *belong_together)
{
	for (unsigned int i = 0; i < groups->count; i++) {
		struct group *into = &groups->items[i];

		for (unsigned int j = i + 1; j < groups->count; j++) {
			const struct group *from = &groups->items[j];

			if (!belong_together(into, from))
				continue;
			into->bytes |= from->bytes;
			add_threads(&into->writers, &from->writers);
			add_threads(&into->users, &from->users);
			into->nr_atomic_hits += from->nr_atomic_hits;
			into->atomic |= from->atomic;
			into->truly_shared |= from->truly_shared;
			into->walked |= from->walked;
			groups->items[j] = groups->items[--groups->count];
			/* Grown, it may now take one that it passed over. */
			j = i;
		}
	}
}

static void form_groups(const struct mw_conflict *conflict, __uint128_t walked,
			struct groups *groups)
{
	mw_vec_for_each(accessor, &conflict->accessors) {
		unsigned int size = accessor->offset + accessor->size - accessor->unit_offset;
		__uint128_t bytes = mw_byte_mask(accessor->unit_offset, size);
		struct threads thread = thread_of(conflict, accessor->tid);

		if (accessor->checks_nil)
			continue;
		groups->items[groups->count++] = (struct group){
			.bytes = bytes,
			.writers = accessor->write ? thread : (struct threads){},
			.users = thread,
			.nr_atomic_hits = accessor->atomic ? accessor->nr_hits : 0,
			.atomic = accessor->atomic,
			.truly_shared = bytes & conflict->truly_shared,
			.walked = bytes & walked,
		};
		merge(groups, overlap);
	}
	merge(groups, form_message);
	merge(groups, form_row);
	merge(groups, form_locked_data);
}

static uint64_t cost_of(__uint128_t bytes, const uint64_t stall_at[MW_MAX_LINE_SIZE])
{
	uint64_t cost = 0;

	mw_for_each_bit(byte, bytes)
		cost += stall_at[byte];
	return cost;
}

static unsigned int word_of(const struct group *group)
{
	return mw_first_byte(group->bytes) / MW_BREAKPOINT_MAX_SIZE;
}

/*
 * A locked write to a contended line always stalls, but on some hosts the timer lands too late to
 * tell. So hits decide if hardly any was sampled, and within one breakpoint's word, where no quota
 * has evened their counts out.
 */
static bool has_unsampled_rival(const struct mw_conflict *conflict, const struct groups *groups)
{
	const struct group *busiest = groups->items, *end = groups->items + groups->count;
	uint64_t nr_samples = 0, nr_atomic_samples = 0;

	mw_vec_for_each(accessor, &conflict->accessors) {
		nr_samples += accessor->nr_samples;
		nr_atomic_samples += accessor->atomic ? accessor->nr_samples : 0;
	}
	for (const struct group *group = busiest; group < end; group++)
		if (group->nr_atomic_hits > busiest->nr_atomic_hits)
			busiest = group;
	for (const struct group *group = groups->items; group < end; group++)
		if (group != busiest && group->nr_atomic_hits &&
		    group->nr_atomic_hits * RIVAL_HITS_ONE_IN >= busiest->nr_atomic_hits &&
		    (word_of(group) == word_of(busiest) ||
		     nr_atomic_samples * UNSAMPLED_ONE_IN < nr_samples))
			return true;
	return false;
}

static enum mw_kind kind_of(const struct mw_conflict *conflict, const struct groups *groups,
			    const struct evidence *evidence)
{
	uint64_t total = 0, costliest_shared = 0;
	bool any_shared = false;

	for (unsigned int i = 0; i < groups->count; i++) {
		uint64_t cost = cost_of(groups->items[i].bytes, evidence->stall_at);

		total += cost;
		if (groups->items[i].truly_shared) {
			any_shared = true;
			costliest_shared = max(costliest_shared, cost);
		}
	}

	if (!any_shared)
		return MW_FALSE_SHARING;
	if (groups->count == 1 ||
	    (total && costliest_shared * 100 >= total * TRUE_SHARING_PERCENT &&
	     !has_unsampled_rival(conflict, groups)))
		return MW_TRUE_SHARING;
	return MW_MIXED_SHARING;
}

void classify(struct mw_conflict *conflict, const struct evidence *evidence)
{
	struct groups groups = {};
	struct group *only = groups.items;

	form_groups(conflict, evidence->walked, &groups);
	/* If the threads have only one thing in common, that is what they contend for. */
	if (groups.count == 1 && !only->truly_shared && !is_one_thread(&only->users)) {
		only->truly_shared = true;
		conflict->truly_shared |= only->bytes;
	}
	conflict->kind = kind_of(conflict, &groups, evidence);
}
