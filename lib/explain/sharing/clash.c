// SPDX-License-Identifier: GPL-2.0-only
/* The shape of a clash between different bytes. It has to be one whose fix parts all that really conflict. */
#include "explain/sharing/slots.h"
#include "explain/sharing/usage.h"

/* What is known of the bytes of one access. */
struct party {
	const struct mw_finding_access *access;
	struct crowd users;
	struct crowd writers;
	bool is_truly_shared;
	bool is_lock;
};

static enum mw_shape shape_of_fields(const struct party *a, const struct party *b)
{
	if (a->is_lock != b->is_lock)
		return MW_SHAPE_LOCK_BESIDE_DATA;
	return b->writers.count ? MW_SHAPE_INDEPENDENT_FIELDS : MW_SHAPE_READ_MOSTLY_BESIDE_HOT;
}

/* Descends through the types that hold both accesses, to the first in which they lie apart. */
static void compare_types(const struct mw_finding *finding, struct pattern *pattern,
			  enum mw_shape of_fields)
{
	const struct mw_object *object = &pattern->a->object;
	struct nest a, b;

	nest_init(&a, pattern->a);
	nest_init(&b, pattern->b);
	for (const struct mw_part *part = a.first; part < a.end; part++) {
		const struct mw_part *twin = nest_find(&b, part->type);
		bool root = part == a.path.parts;

		if (!twin || !part->type->size)
			continue;
		pattern->type = part->type;
		pattern->start = start_of(pattern->a, part);
		if (pattern->start != start_of(pattern->b, twin)) {
			if (!root && part[-1].type->kind != MW_TYPE_ARRAY)
				break;
			if (!root || object->bounded)
				pattern->count = (root ? object->size : part[-1].type->size) /
						 part->type->size;
			slots_classify(finding, pattern);
			return;
		}
		if (!part->type->system && part->member && twin->member &&
		    part->member->offset != twin->member->offset) {
			pattern->shape = of_fields;
			return;
		}
	}
	pattern->type = NULL;
}

/* Go's allocator mixes all types of one size, and no allocation is seen. The struct's own extent has to do. */
static bool lies_beside_go_struct(const struct mw_finding_access *access,
				  const struct mw_finding_access *to_struct)
{
	const struct mw_datum *datum = &to_struct->datum;

	return mw_type_is_own_record(datum->type) && datum->type->language == MW_LANGUAGE_GO &&
	       to_struct->object.storage == MW_STORAGE_HEAP && !datum->vague && !datum->ambiguous &&
	       datum->offset + access->offset - to_struct->offset >= datum->type->size;
}

/* Whether the threads that only read the data all write the word of the lock beside it. */
static bool is_read_under_lock(const struct party *lock, const struct party *data)
{
	return lock->is_lock && lock->is_truly_shared && !data->is_lock && !data->writers.count &&
	       data->users.hash == lock->writers.hash;
}

static struct pattern compare(const struct mw_finding *finding, const struct party *first,
			      const struct party *second)
{
	const struct mw_finding_access *a = first->access, *b = second->access;
	struct pattern pattern = { MW_SHAPE_UNKNOWN, a, b };

	pattern.used_together = first->is_truly_shared && second->is_truly_shared &&
				first->users.hash == second->users.hash;
	if (are_separate_objects(a, b) && are_columns(finding, a, b)) {
		pattern.shape = MW_SHAPE_THREAD_SLOTS;
		pattern.thread_index_last = true;
		pattern.type = access_field_type(a);
		return pattern;
	}
	if (are_separate_objects(a, b)) {
		pattern.shape = a->object.name ? MW_SHAPE_SEPARATE_VARIABLES :
						 MW_SHAPE_SEPARATE_ALLOCATIONS;
		return pattern;
	}
	compare_types(finding, &pattern, shape_of_fields(first, second));
	if ((!pattern.shape || pattern.shape == MW_SHAPE_LOCK_BESIDE_DATA) &&
	    is_read_under_lock(first, second))
		pattern.shape = MW_SHAPE_READERS_WRITE_LOCK;
	/* Without types: one instruction, writing at a different place in each thread. */
	if (!pattern.shape && (finding->kind == MW_FALSE_SHARING || first->is_lock) && b->write &&
	    a->location.module_offset == b->location.module_offset)
		slots_classify(finding, &pattern);
	if (!pattern.shape && (lies_beside_go_struct(a, b) || lies_beside_go_struct(b, a)))
		pattern.shape = MW_SHAPE_SEPARATE_ALLOCATIONS;
	return pattern;
}

/*
 * The highest is reported. A fix within an object also aligns it, and so parts it from its neighbours. But parting
 * the objects would leave a clash within one as it is.
 */
static int rank_of(const struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_finding_access *a = pattern->a, *b = pattern->b;

	if (pattern_is_best_left(pattern))
		return 1;
	switch (pattern->shape) {
	case MW_SHAPE_UNKNOWN:
		return a->object.bounded && b->object.bounded ? 2 : 0;
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
	case MW_SHAPE_SEPARATE_VARIABLES:
		return 3;
	case MW_SHAPE_READERS_WRITE_LOCK:
		return 11;
	case MW_SHAPE_LOCK_BESIDE_DATA:
		return 10;
	case MW_SHAPE_READ_MOSTLY_BESIDE_HOT:
		return 9;
	case MW_SHAPE_INDEPENDENT_FIELDS:
		return 8;
	default:
		/* Where elements pass between threads, two fields of one may have been seen last with different owners. */
		return (finding->changes_owners ? 12 : 4) + !!pattern->type +
		       2 * pattern->thread_index_last;
	}
}

/*
 * Threads that read what one thread writes have to fetch the line anyway, and get all else on it for free. What a lock
 * guards is best left with it too.
 */
static bool travel_together(const struct party *a, const struct party *b)
{
	if (!a->is_truly_shared || a->users.hash != b->users.hash)
		return false;
	if (a->writers.count == 1)
		return true;
	return b->is_truly_shared && a->is_lock != b->is_lock && b->writers.count > 1 &&
	       !(a->is_lock ? b : a)->access->atomic;
}

struct pattern pattern_of_clash(const struct mw_finding *finding)
{
	size_t count = finding->accesses.count;
	struct party *parties = mw_zalloc((count + 1) * sizeof(*parties)), *end = parties + count;
	struct pattern best = {};

	for (size_t i = 0; i < count; i++) {
		const struct mw_finding_access *access = &finding->accesses.items[i];

		parties[i] = (struct party){ access, users_of(finding, bytes_of(access)),
					     writers_of(finding, bytes_of(access)),
					     bytes_of(access) & finding->truly_shared,
					     access_is_to_lock(access) };
	}
	for (const struct party *a = parties; a < end; a++) {
		for (const struct party *b = parties; a->access->write && b < end; b++) {
			struct pattern pattern;

			if (mw_actor_of(a->access) == mw_actor_of(b->access) ||
			    (a->access->tid == b->access->tid &&
			     !(a->access->task && b->access->task)) ||
			    bytes_of(a->access) & bytes_of(b->access) || travel_together(a, b))
				continue;
			pattern = compare(finding, a, b);
			if (!best.a || rank_of(finding, &pattern) > rank_of(finding, &best))
				best = pattern;
		}
	}
	free(parties);
	/* A table of marks cannot be padded, or dealt out in blocks. */
	if (best.a && (!best.shape || best.shape == MW_SHAPE_INTERLEAVED_ELEMENTS) &&
	    stays_unchanged(finding, ~(__uint128_t)0))
		best.shape = MW_SHAPE_UNCHANGED_STORE;
	return best;
}
