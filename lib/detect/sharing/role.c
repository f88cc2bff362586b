// SPDX-License-Identifier: GPL-2.0-only
#include "detect/sharing/role.h"
#include "detect/sharing/thresholds.h"

static __uint128_t bytes_of(const struct mw_accessor *accessor)
{
	return mw_byte_mask(accessor->offset, accessor->size);
}

static bool are_pair(const struct mw_accessor *a, const struct mw_accessor *b)
{
	return a->habit.gesture && b->habit.gesture && a->tid == b->tid && a->ip != b->ip &&
	       bytes_of(a) & bytes_of(b);
}

static bool counts(struct mw_habit habit)
{
	return habit.gesture == MW_GESTURE_COUNTS_UP || habit.gesture == MW_GESTURE_COUNTS_DOWN;
}

static enum mw_role role_of_pair(const struct mw_accessor *taker, const struct mw_accessor *giver)
{
	struct mw_habit take = taker->habit, give = giver->habit;
	bool gives_back =
		give.gesture == MW_GESTURE_RESETS || give.gesture == MW_GESTURE_COUNTS_DOWN;

	/* A count with flags beside it, which say whether a writer is there or waits. */
	if (counts(take) && take.check == MW_CHECKS_BITS && giver->atomic &&
	    give.gesture != take.gesture)
		return MW_ROLE_RWLOCK;
	/* Only a lock whose waiters sleep has to look, as it is given back, whether there are any. */
	if (take.gesture == MW_GESTURE_CLAIMS && gives_back)
		return give.check ? MW_ROLE_MUTEX : MW_ROLE_SPINLOCK;
	if (take.gesture == MW_GESTURE_COUNTS_DOWN && take.check &&
	    give.gesture == MW_GESTURE_RESETS && !giver->atomic)
		return MW_ROLE_SPINLOCK;
	/* Whoever drops a reference has to look whether it was the last. */
	if ((take.gesture == MW_GESTURE_COUNTS_UP || take.gesture == MW_GESTURE_REVISES) &&
	    give.gesture == MW_GESTURE_COUNTS_DOWN && give.check == MW_CHECKS_VALUE)
		return MW_ROLE_REFERENCE_COUNT;
	return MW_ROLE_UNKNOWN;
}

/* Of several readings of one word, the later in enum mw_role explains the others too. */
enum mw_role role_of(const struct mw_accessor *all, size_t count,
		     const struct mw_accessor *accessor)
{
	enum mw_role role = MW_ROLE_UNKNOWN;

	for (const struct mw_accessor *other = all; accessor->habit.gesture && other < all + count;
	     other++) {
		if (!are_pair(accessor, other))
			continue;
		role = max(role, role_of_pair(accessor, other));
		role = max(role, role_of_pair(other, accessor));
	}
	return role;
}

static void spread(struct mw_conflict *conflict, const struct mw_accessor *known)
{
	mw_vec_for_each(other, &conflict->accessors)
		if (bytes_of(other) & bytes_of(known) || other->unit_offset == known->unit_offset)
			other->role = max(other->role, known->role);
}

void role_assign(struct mw_conflict *conflict)
{
	mw_vec_for_each(accessor, &conflict->accessors) {
		enum mw_role role =
			role_of(conflict->accessors.items, conflict->accessors.count, accessor);

		accessor->role = max(accessor->role, role);
		if (accessor->role)
			spread(conflict, accessor);
	}
	mw_vec_for_each(accessor, &conflict->accessors)
		if (bytes_of(accessor) & conflict->truly_shared)
			conflict->role = max(conflict->role, accessor->role);
}

/* A few traps take as long as most locks are held, and would make all holders look alike. */
static uint64_t time_held(const struct mw_accessor *all, size_t count,
			  const struct mw_accessor *taker, const struct mw_accessor *giver,
			  uint64_t trap_ns)
{
	uint64_t span_ns = mw_since(giver->last_at, taker->last_at), trapped_ns = 0;

	for (const struct mw_accessor *other = all; other < all + count; other++)
		if (other->tid == taker->tid && other->last_at > taker->last_at)
			trapped_ns += trap_ns;
	return max(mw_since(span_ns, trapped_ns), span_ns / OWN_TIME_ONE_IN);
}

void role_note_hit(struct mw_accessor *all, size_t count, const struct mw_accessor *accessor,
		   const struct mw_window *window)
{
	struct mw_accessor *latest = NULL;

	if (accessor->habit.gesture != MW_GESTURE_RESETS &&
	    accessor->habit.gesture != MW_GESTURE_COUNTS_DOWN)
		return;
	for (struct mw_accessor *other = all; other < all + count; other++)
		if (are_pair(accessor, other) && (!latest || other->last_at > latest->last_at))
			latest = other;
	if (latest && latest->last_at >= window->begin &&
	    latest->habit.gesture != MW_GESTURE_RESETS)
		latest->held_ns += time_held(all, count, latest, accessor, window->trap_ns);
}
