// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "explain/sharing/slots.h"
#include "explain/sharing/usage.h"

/* The bytes that the thread of @model writes from the same source line, in the same object. */
static __uint128_t bytes_written_like(const struct mw_finding *finding,
				      const struct mw_finding_access *model)
{
	__uint128_t bytes = bytes_of(model);

	mw_vec_for_each(other, &finding->accesses)
		if (mw_actor_of(other) == mw_actor_of(model) && other->write &&
		    !are_separate_objects(other, model) &&
		    mw_same_source(&other->location, &model->location))
			bytes |= bytes_of(other);
	return bytes;
}

static unsigned int last_byte(__uint128_t bytes)
{
	unsigned int last = 0;

	mw_for_each_bit(byte, bytes)
		last = byte;
	return last;
}

/* A thread that writes several of the slots is working through an array. */
static bool has_several_slots(const struct mw_finding *finding, const struct pattern *pattern,
			      const struct mw_finding_access *access)
{
	__uint128_t bytes = bytes_written_like(finding, access);
	int64_t size = pattern->type ? (int64_t)pattern->type->size : access->size;
	int64_t start = pattern->type ? pattern->start : access->offset;
	/* Any slot that starts before the line will do to count from. */
	int64_t origin = start % size - size;

	return access->write &&
	       (mw_first_byte(bytes) - origin) / size != (last_byte(bytes) - origin) / size;
}

/* Whether all of one thread's bytes come before all of the other's. */
static bool are_runs(const struct mw_finding *finding, const struct pattern *pattern)
{
	__uint128_t a = bytes_written_like(finding, pattern->a);
	__uint128_t b = bytes_written_like(finding, pattern->b);

	return last_byte(a) < mw_first_byte(b) || last_byte(b) < mw_first_byte(a);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

/* The rows are equally long, so their length divides the array's, and the offset at which the later one starts. */
static uint64_t stride_in_block(const struct mw_finding *finding, const struct pattern *pattern)
{
	bool b_is_later = pattern->b->offset > pattern->a->offset;
	const struct mw_finding_access *later = b_is_later ? pattern->b : pattern->a;
	__uint128_t run = bytes_written_like(finding, later);
	__uint128_t earlier_run = bytes_written_like(finding, b_is_later ? pattern->a : pattern->b);
	uint64_t stride;

	if (!later->object.bounded || !later->object.size)
		return 0;
	stride = common_divisor(later->object.size,
				later->object_offset - later->offset + mw_first_byte(run));
	/* It may be less if the start of a row was not seen in use. */
	return stride > last_byte(run) - mw_first_byte(run) &&
			       stride > last_byte(earlier_run) - mw_first_byte(earlier_run) ?
		       stride :
		       0;
}

static void make_rows(const struct mw_finding *finding, struct pattern *pattern, uint64_t stride)
{
	const struct mw_object *object = &pattern->a->object;

	pattern->shape = MW_SHAPE_SHORT_ROWS;
	while (pattern->type && pattern->type->kind == MW_TYPE_ARRAY && pattern->type->element)
		pattern->type = pattern->type->element;
	pattern->stride = stride;
	pattern->count = stride && object->bounded ? object->size / stride : 0;
	/* A gap of a line, less one element, keeps two rows apart even if the array is not aligned. */
	if (stride)
		pattern->new_stride =
			round_up(stride + finding->line_size -
					 min(pattern->type ? pattern->type->size : 1, stride),
				 finding->line_size);
}

/* Whether the slots are the innermost of two arrays, and one thread goes over several of the outer's rows. */
static bool is_table(const struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_object *object = &pattern->a->object;
	const struct mw_part *part;
	struct nest nest;

	if (object->bounded && object->size && !object->name && finding->span >= object->size)
		return true;
	nest_init(&nest, pattern->a);
	for (part = nest.path.parts; part + 2 < nest.end; part++)
		if (part[0].type->kind == MW_TYPE_ARRAY && part[1].type->kind == MW_TYPE_ARRAY &&
		    mw_type_equal(part[2].type, pattern->type ?: part[2].type))
			return finding->span >= part[1].type->size ||
			       last_byte(bytes_written_like(finding, pattern->a)) -
					       mw_first_byte(
						       bytes_written_like(finding, pattern->a)) >=
				       part[1].type->size;
	return false;
}

/* Two rows of a table can also lie on one line. Then each thread has the same column in both. */
static const struct mw_type *column_type(const struct mw_finding *finding,
					 const struct pattern *pattern)
{
	const struct mw_type *row = pattern->type;

	if (!row || row->kind != MW_TYPE_ARRAY || !row->size ||
	    ((int64_t)pattern->a->offset - pattern->b->offset) % (int64_t)row->size == 0)
		return NULL;
	return has_several_slots(finding, pattern, pattern->a) || finding->sweep ? row->element :
										   NULL;
}

void slots_classify(const struct mw_finding *finding, struct pattern *pattern)
{
	const struct mw_type *type = pattern->type, *column = column_type(finding, pattern);
	bool several = has_several_slots(finding, pattern, pattern->a) ||
		       has_several_slots(finding, pattern, pattern->b);
	bool is_private = finding->kind == MW_FALSE_SHARING && !access_is_to_lock(pattern->a);

	/* A thread that has merely been the last to get two of the structs has no row. */
	several &= !(finding->changes_owners && mw_type_is_own_record(type));
	pattern->shape = MW_SHAPE_THREAD_SLOTS;
	if (is_private && column && !are_runs(finding, pattern)) {
		pattern->count = type->size / max(column->size, 1);
		pattern->type = column;
		pattern->thread_index_last = true;
	} else if (type && type->size % finding->line_size == 0) {
		pattern->shape = MW_SHAPE_MISALIGNED_ARRAY;
	} else if (!is_private) {
		pattern->needs_copies = pattern->used_together && !access_is_to_lock(pattern->a) &&
					writers_of(finding, bytes_of(pattern->a)).count > 1;
	} else if (is_table(finding, pattern)) {
		pattern->thread_index_last = true;
	} else if (finding->sweep ||
		   (several && finding->many_lines && !are_runs(finding, pattern))) {
		pattern->shape = MW_SHAPE_INTERLEAVED_ELEMENTS;
	} else if (type && type->kind == MW_TYPE_ARRAY) {
		make_rows(finding, pattern, type->size);
	} else if (several && are_runs(finding, pattern)) {
		make_rows(finding, pattern, stride_in_block(finding, pattern));
	}
}

bool are_columns(const struct mw_finding *finding, const struct mw_finding_access *a,
		 const struct mw_finding_access *b)
{
	return finding->kind == MW_FALSE_SHARING && !a->object.name &&
	       a->object.size == b->object.size &&
	       mw_text_equal(a->object.allocated_at, b->object.allocated_at) &&
	       a->object_offset != b->object_offset && mw_same_source(&a->location, &b->location) &&
	       finding->span >= a->object.size && a->datum.offset == b->datum.offset;
}
