// SPDX-License-Identifier: GPL-2.0-only
/*
 * Code for a Fortran array subtracts the lower bounds. Without the index, its address therefore lies
 * before the array, and may seem to be that of another component.
 */
#include "symbols/dwarf/identify/inquiry.h"

uint64_t mw_lower_bounds_bias(const struct mw_type *array)
{
	uint64_t bias = 0;

	for (; array->kind == MW_TYPE_ARRAY; array = array->element)
		bias += max(array->lower_bound, 0) * array->element->size;
	return bias;
}

static uint64_t wrap(uint64_t offset, uint64_t size)
{
	int64_t rest = (int64_t)offset % (int64_t)size;

	return rest < 0 ? rest + size : (uint64_t)rest;
}

/* Counts the arrays among the components on @path that start just after its byte, and gives the way into one. */
static unsigned int find_arrays_ahead(const struct mw_path *path, uint64_t *step)
{
	unsigned int count = 0;

	for (const struct mw_part *part = path->parts; part <= mw_path_end(path); part++) {
		mw_vec_for_each(member, &part->type->members) {
			uint64_t gap = part->type->size ? wrap(member->offset - part->offset,
							       part->type->size) :
							  0;

			if (member == part->member || !gap || !member->type->size ||
			    gap > mw_lower_bounds_bias(member->type))
				continue;
			*step = member->offset + wrap(-gap, member->type->size) - part->offset;
			count++;
		}
	}
	return count;
}

bool mw_undo_lower_bounds(const struct mw_datum *datum, int64_t *distance)
{
	const struct mw_type *type = datum->type;
	bool may_be_right = datum->open_rank;
	uint64_t offset, step = 0;
	unsigned int nr_ahead;
	struct mw_path path;

	if (type->language != MW_LANGUAGE_FORTRAN || !type->size)
		return true;
	offset = wrap(datum->offset + *distance, type->size);
	mw_type_locate(type, offset, MW_POINTER_SIZE, &path);
	for (const struct mw_part *part = path.parts; part <= mw_path_end(&path); part++)
		may_be_right |= part->type->kind == MW_TYPE_ARRAY;
	nr_ahead = find_arrays_ahead(&path, &step);
	if (nr_ahead + may_be_right > 1)
		return false;
	if (nr_ahead || may_be_right)
		*distance = (int64_t)(offset + step - datum->offset);
	return true;
}
