// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "explain/sharing/lock.h"
#include "explain/sharing/shape.h"

#define MAX_PARTIES 32
/* A shorter part of a thread's time is within the error of the scheduler's account. */
#define MIN_NOTABLE_WAIT 0.01

/* Some reader-writer locks only count, just as references are counted. Their names tell them apart. */
static void learn_from_names(struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses) {
		if (mw_role_is_lock(access->role) || !access_is_to_lock(access))
			continue;
		access->role =
			access->role == MW_ROLE_REFERENCE_COUNT ? MW_ROLE_RWLOCK : MW_ROLE_LOCK;
		if (mw_byte_mask(access->offset, access->size) & finding->truly_shared)
			finding->role = max(finding->role, access->role);
	}
}

static void add_party(struct mw_parties *parties, const struct mw_finding_access *access,
		      uint64_t ns)
{
	char *code = mw_location_place(access->origin.module ? &access->origin : &access->location);
	const char *caller = mw_named_caller(access);
	char *place = mw_format("%s%s%s", code, caller ? " under " : "", caller ?: "");

	free(code);

	mw_vec_for_each(party, &parties->list) {
		if (party->tid == access->tid && mw_text_equal(party->place, place)) {
			party->share += (double)ns;
			free(place);
			return;
		}
	}
	*mw_vec_push(&parties->list) =
		(struct mw_party){ access->pid, access->tid, mw_strdup(access->thread), place,
				   (double)ns };
}

static int largest_first(const void *left, const void *right)
{
	const struct mw_party *a = left, *b = right;

	return mw_compare(b->share, a->share) ?: mw_compare(a->tid, b->tid);
}

static void make_shares(struct mw_parties *parties)
{
	double sum = 0;

	mw_vec_for_each(party, &parties->list)
		sum += party->share;
	mw_vec_for_each(party, &parties->list)
		party->share /= sum;
	mw_vec_sort(&parties->list, largest_first);
	while (parties->list.count > MAX_PARTIES) {
		struct mw_party *least = &parties->list.items[--parties->list.count];

		free(least->thread);
		free(least->place);
	}
}

/* Where the thread mostly takes the lock, or failing that where it mostly uses the line. */
static const struct mw_finding_access *entrance_of(const struct mw_finding *finding, pid_t tid)
{
	const struct mw_finding_access *best = NULL;

	mw_vec_for_each(access, &finding->accesses)
		if (access->tid == tid &&
		    (!best || (mw_compare(!!access->held_ns, !!best->held_ns) ?:
				       mw_compare(access->nr_samples + access->nr_hits,
						  best->nr_samples + best->nr_hits)) > 0))
			best = access;
	return best;
}

void mw_lock_describe(struct mw_finding *finding, const struct mw_conflict *conflict)
{
	struct mw_lock_facts *lock = &finding->lock;

	learn_from_names(finding);
	if (!mw_role_is_lock(finding->role))
		return;
	mw_vec_for_each(access, &finding->accesses)
		if (access->held_ns && mw_role_is_lock(access->role))
			add_party(&lock->holders, access, access->held_ns);
	mw_vec_for_each(waiter, &conflict->lock.waiters) {
		const struct mw_finding_access *entrance = entrance_of(finding, waiter->tid);
		uint64_t span_ns = mw_since(conflict->last_at, conflict->first_at);

		if (entrance)
			add_party(&lock->waiters, entrance, waiter->ns);
		if (span_ns)
			lock->worst_wait =
				max(lock->worst_wait, (double)waiter->ns / (double)span_ns);
	}
	if (!conflict->in_kernel && lock->worst_wait < MIN_NOTABLE_WAIT)
		mw_parties_uninit(&lock->waiters);
	make_shares(&lock->holders);
	make_shares(&lock->waiters);
}

void mw_lock_add_cost(struct mw_lock_cost *into, const struct mw_lock_cost *from)
{
	into->spin_ns += from->spin_ns;
	into->kernel_ns += from->kernel_ns;
	into->asleep_ns = max(into->asleep_ns, from->asleep_ns);
	/* Each of several locks may have been charged with sleep that no glance has met. */
	into->blocked_ns = min(into->blocked_ns + from->blocked_ns, into->asleep_ns);
	into->knows_blocked |= from->knows_blocked;
}

void mw_lock_set_shares(struct mw_finding *finding, const struct mw_lock_cost *cost)
{
	struct mw_lock_facts *lock = &finding->lock;

	lock->spin_share = (double)cost->spin_ns / (double)finding->whole_ns;
	lock->kernel_share = (double)cost->kernel_ns / (double)finding->whole_ns;
	lock->stall_share = max(finding->time_share - lock->spin_share - lock->kernel_share, 0.0);
	lock->blocked_share = (double)cost->blocked_ns / (double)finding->whole_ns;
	lock->part_of_sleep =
		cost->asleep_ns ? (double)cost->blocked_ns / (double)cost->asleep_ns : 1;
	lock->knows_blocked = cost->knows_blocked;
}
