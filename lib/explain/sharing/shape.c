// SPDX-License-Identifier: GPL-2.0-only
#include "explain/sharing/shape.h"

/*
 * The nested parts that hold an access, outermost first. Those before @first are arrays, or hold
 * one, whose index is unknown, so where they start is unknown too.
 */
struct nest {
	struct mw_path path;
	const struct mw_part *first;
	const struct mw_part *end;
};

static void nest_init(struct nest *nest, const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;

	nest->first = nest->end = nest->path.parts;
	if (!datum->type || datum->ambiguous)
		return;
	mw_type_locate(datum->type, datum->offset, access->size, &nest->path);
	nest->end += nest->path.count;
	for (const struct mw_part *part = nest->first; datum->vague && part < nest->end; part++)
		if (part->type->kind == MW_TYPE_ARRAY)
			nest->first = part + 1;
}

static const struct mw_part *nest_find(const struct nest *nest, const struct mw_type *type)
{
	for (const struct mw_part *part = nest->first; part < nest->end; part++)
		if (mw_type_equal(part->type, type))
			return part;
	return NULL;
}

static int64_t start_of(const struct mw_finding_access *access, const struct mw_part *part)
{
	return (int64_t)(access->offset - part->offset);
}

const struct mw_member *pattern_member(const struct pattern *pattern,
				       const struct mw_finding_access *access)
{
	const struct mw_part *part;
	struct nest nest;

	nest_init(&nest, access);
	part = nest_find(&nest, pattern->type);
	if (!part || !part->member || start_of(access, part) != pattern->start)
		return NULL;
	/* The access may know the record from another unit's debug info. */
	mw_vec_for_each(member, &pattern->type->members)
		if (member - pattern->type->members.items ==
		    part->member - part->type->members.items)
			return member;
	return NULL;
}

const struct mw_type *access_field_type(const struct mw_finding_access *access)
{
	const struct mw_type *type = access->datum.type;
	struct nest nest;

	nest_init(&nest, access);
	for (const struct mw_part *part = nest.path.parts; part + 1 < nest.end; part++)
		if (!part->type->system &&
		    (part->member || !part[1].type->system || type == part->type))
			type = part[1].type;
	return nest.end > nest.path.parts ? type : NULL;
}

bool access_is_to_lock(const struct mw_finding_access *access)
{
	struct nest nest;

	if (mw_role_is_lock(access->role))
		return true;
	nest_init(&nest, access);
	/* The program's own data inside a lock's type, as in Rust's Mutex<T>, is not the lock. */
	for (const struct mw_part *part = nest.end; part-- > nest.path.parts;) {
		if (part->type->lock)
			return true;
		if (part->member && !part->type->system)
			break;
	}
	return access->atomic && mw_name_means_lock(access->location.via);
}

static __uint128_t bytes_of(const struct mw_finding_access *access)
{
	return mw_byte_mask(access->offset, access->size);
}

static bool is_written(const struct mw_finding *finding, __uint128_t bytes)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->write && bytes_of(access) & bytes)
			return true;
	return false;
}

/* A thread that writes several of the slots is working through an array. */
static bool has_several_slots(const struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_finding_access *a = pattern->a;

	mw_vec_for_each(other, &finding->accesses)
		if (other->tid == a->tid && other->write && other->offset != a->offset &&
		    mw_same_source(&other->location, &a->location) &&
		    (!pattern->type ||
		     (uint64_t)(other->offset - pattern->start) >= pattern->type->size))
			return true;
	return false;
}

static enum mw_shape shape_of_slots(const struct mw_finding *finding, const struct pattern *pattern)
{
	if (pattern->type && pattern->type->size % finding->line_size == 0)
		return MW_SHAPE_MISALIGNED_ARRAY;
	if (finding->kind == MW_FALSE_SHARING && finding->many_lines &&
	    !access_is_to_lock(pattern->a) &&
	    (finding->sweep || has_several_slots(finding, pattern)))
		return MW_SHAPE_INTERLEAVED_ELEMENTS;
	return MW_SHAPE_THREAD_SLOTS;
}

static enum mw_shape shape_of_fields(const struct mw_finding *finding,
				     const struct pattern *pattern)
{
	if (access_is_to_lock(pattern->a) != access_is_to_lock(pattern->b))
		return MW_SHAPE_LOCK_BESIDE_DATA;
	return is_written(finding, bytes_of(pattern->b)) ? MW_SHAPE_INDEPENDENT_FIELDS :
							   MW_SHAPE_READ_MOSTLY_BESIDE_HOT;
}

/* Descends through the types that hold both accesses, to the first in which they lie apart. */
static void compare_types(const struct mw_finding *finding, struct pattern *pattern)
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
			pattern->shape = shape_of_slots(finding, pattern);
			return;
		}
		if (!part->type->system && part->member && twin->member &&
		    part->member->offset != twin->member->offset) {
			pattern->shape = shape_of_fields(finding, pattern);
			return;
		}
	}
	pattern->type = NULL;
}

static struct pattern compare(const struct mw_finding *finding, const struct mw_finding_access *a,
			      const struct mw_finding_access *b)
{
	struct pattern pattern = { MW_SHAPE_UNKNOWN, a, b };

	if (a->object.bounded && b->object.bounded &&
	    a->offset - a->object_offset != b->offset - b->object_offset) {
		pattern.shape = a->object.name ? MW_SHAPE_SEPARATE_VARIABLES :
						 MW_SHAPE_SEPARATE_ALLOCATIONS;
		return pattern;
	}
	compare_types(finding, &pattern);
	/* Without types: one instruction, writing at a different place in each thread. */
	if (!pattern.shape && finding->kind == MW_FALSE_SHARING && b->write &&
	    a->location.module_offset == b->location.module_offset)
		pattern.shape = shape_of_slots(finding, &pattern);
	return pattern;
}

/* The highest is reported. Slots rank low, since separating objects or fields separates them too. */
static int rank_of(const struct pattern *pattern)
{
	switch (pattern->shape) {
	case MW_SHAPE_UNKNOWN:
		return 0;
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
	case MW_SHAPE_SEPARATE_VARIABLES:
		return 6;
	case MW_SHAPE_LOCK_BESIDE_DATA:
		return 5;
	case MW_SHAPE_READ_MOSTLY_BESIDE_HOT:
		return 4;
	case MW_SHAPE_INDEPENDENT_FIELDS:
		return 3;
	default:
		return pattern->type ? 2 : 1;
	}
}

struct pattern pattern_of_clash(const struct mw_finding *finding)
{
	struct pattern best = {};

	mw_vec_for_each(a, &finding->accesses) {
		mw_vec_for_each(b, &finding->accesses) {
			struct pattern pattern;

			if (!a->write || a->tid == b->tid || bytes_of(a) & bytes_of(b))
				continue;
			pattern = compare(finding, a, b);
			if (!best.a || rank_of(&pattern) > rank_of(&best))
				best = pattern;
		}
	}
	return best;
}

static enum mw_shape shape_of_shared(const struct mw_finding_access *access)
{
	struct nest nest;

	nest_init(&nest, access);
	if (access_is_to_lock(access))
		return MW_SHAPE_HOT_LOCK;
	if (access->update == MW_UPDATE_BITS ||
	    (nest.end - nest.path.parts > 1 && nest.end[-2].member &&
	     nest.end[-2].member->bit_field))
		return MW_SHAPE_FLAGS_IN_ONE_WORD;
	return access->update == MW_UPDATE_COUNTS || access->role == MW_ROLE_REFERENCE_COUNT ?
		       MW_SHAPE_HOT_COUNTER :
		       MW_SHAPE_UNKNOWN;
}

/* A lock wins even over busier data, which is shared only because the lock guards it. */
struct pattern pattern_of_shared(const struct mw_finding *finding)
{
	struct pattern best = {};

	mw_vec_for_each(access, &finding->accesses) {
		enum mw_shape shape = shape_of_shared(access);

		if (!access->write || !(bytes_of(access) & finding->truly_shared))
			continue;
		if (!best.a ||
		    (mw_compare(shape == MW_SHAPE_HOT_LOCK, best.shape == MW_SHAPE_HOT_LOCK) ?:
			     mw_compare(access->nr_samples, best.a->nr_samples)) > 0)
			best = (struct pattern){ shape, access };
	}
	return best;
}
