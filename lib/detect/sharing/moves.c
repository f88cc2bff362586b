// SPDX-License-Identifier: GPL-2.0-only
/*
 * A JVM's collector moves a young object again and again, often sooner than a line can be judged. The
 * same thread then uses the same field on another line, and that is how its lines are linked.
 */
#include "detect/sharing/detector.h"

/* A thread that uses two objects by turns is seen on both more often than this. */
#define LEFT_AFTER_NS (20 * NSEC_PER_MSEC)

static bool may_move(const struct suspect *suspect)
{
	return suspect->line && suspect->process->java;
}

static uint64_t offset_in_object(const struct mw_accessor *accessor)
{
	return accessor->line_address + accessor->offset - accessor->allocation->start;
}

static bool knows_object(const struct mw_accessor *accessor)
{
	return mw_allocation_holds(accessor->allocation, accessor->line_address + accessor->offset);
}

static bool may_be_same_use(const struct mw_accessor *a, const struct mw_accessor *b)
{
	if (a->process != b->process || a->tid != b->tid)
		return false;
	if (!knows_object(a) || !knows_object(b))
		return a->ip == b->ip;
	return a->allocation->site == b->allocation->site &&
	       offset_in_object(a) == offset_in_object(b);
}

bool line_was_left(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	const struct mw_accessor *last = NULL;

	if (!may_move(suspect))
		return false;
	mw_vec_for_each(accessor, &suspect->line->evidence->accessors)
		last = last && last->last_at >= accessor->last_at ? last : accessor;
	mw_vec_for_each(other, &sharing->suspects) {
		if (!last || !(*other)->line || (*other)->last_at <= last->last_at + LEFT_AFTER_NS)
			continue;
		mw_vec_for_each(accessor, &(*other)->line->evidence->accessors)
			if (accessor->last_at > last->last_at + LEFT_AFTER_NS &&
			    may_be_same_use(accessor, last))
				return true;
	}
	return false;
}

static bool share_a_contender(const struct evidence *a, const struct evidence *b)
{
	mw_vec_for_each(ours, &a->accessors)
		mw_vec_for_each(theirs, &b->accessors)
			if (ours->regular && theirs->regular && ours->write && knows_object(ours) &&
			    knows_object(theirs) && may_be_same_use(ours, theirs))
				return true;
	return false;
}

unsigned int line_contended_elsewhere(const struct mw_sharing *sharing,
				      const struct suspect *suspect)
{
	unsigned int count = 0;

	if (!may_move(suspect) || !suspect->line->looks.nr_contended)
		return 0;
	mw_vec_for_each(other, &sharing->suspects)
		if (*other != suspect && (*other)->line && (*other)->line->looks.nr_contended &&
		    share_a_contender(suspect->line->evidence, (*other)->line->evidence))
			count += (*other)->line->looks.nr_contended;
	return count;
}

/* Windows that found the line empty came too late. One that found the thread there by itself counts. */
bool line_held_the_same(const struct suspect *suspect, const struct mw_conflict *proof)
{
	bool is_linked = false;

	if (!may_move(suspect) || suspect->line->nr_clear > suspect->line->looks.nr_contended)
		return false;
	mw_vec_for_each(ours, &suspect->line->evidence->accessors) {
		mw_vec_for_each(theirs, &proof->accessors) {
			if (!knows_object(theirs) || !may_be_same_use(ours, theirs))
				continue;
			if (ours->nr_hits && !shows_overlap(suspect->line->evidence))
				return false;
			is_linked = true;
		}
	}
	return is_linked;
}
