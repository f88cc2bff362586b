// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "explain/sharing/fortran.h"

const struct mw_type *mw_fortran_element(const struct mw_type *type)
{
	while (type->kind == MW_TYPE_ARRAY)
		type = type->element;
	return type;
}

bool mw_fortran_is_derived(const struct mw_type *type)
{
	return type && type->kind == MW_TYPE_RECORD && type->tag && !type->system;
}

bool mw_fortran_is_common(const struct mw_type *type)
{
	return type && type->name && mw_text_starts_with(type->name, "common /");
}

uint64_t mw_fortran_gap(uint64_t size, unsigned int line_size)
{
	return (line_size + size - 1) / size;
}

uint64_t mw_fortran_leading_extent(uint64_t size, unsigned int line_size)
{
	/* An element that may itself lie across two lines needs a whole line after it. */
	return mw_fortran_gap(size, line_size) + (size > sizeof(double) || size & (size - 1));
}

bool mw_fortran_follows_gap(const struct layout *layout, const struct mw_member *member)
{
	const struct placed_member *own = NULL, *before = NULL;

	mw_vec_for_each(placed, &layout->members) {
		if (placed->member == member)
			own = placed;
		else if (placed->used && placed->member < member &&
			 (!before || placed->member > before->member))
			before = placed;
	}
	return own && own->used && member->name && before && before->group != own->group;
}

/* Describes the array whose outermost dimension, or whose element if it has no constant one, is @part. */
static bool describe(const struct mw_datum *datum, const struct mw_path *path,
		     const struct mw_part *part, struct mw_fortran_array *array)
{
	bool root = part == path->parts;
	const char *name = root ? datum->holder : part[-1].member->name, *percent;

	if (!name)
		return false;
	percent = strrchr(name, '%');
	*array = (struct mw_fortran_array){
		.name = percent ? percent + 1 : name,
		.is_component = root ? !!percent : !!part[-1].type->tag,
		.rank = root ? datum->open_rank : 0,
		.element = part->type,
		.fixed = root && datum->open_rank ? NULL : part->type,
	};
	array->length = (int)strcspn(array->name, "(");
	for (; array->element->kind == MW_TYPE_ARRAY; array->element = array->element->element)
		array->rank++;
	return array->rank && array->rank <= MW_MAX_RANK && array->element->size;
}

bool mw_fortran_array_of(const struct mw_finding_access *a, const struct mw_finding_access *b,
			 struct mw_fortran_array *array)
{
	const struct mw_datum *datum = &a->datum;
	int64_t distance = (int64_t)b->offset - a->offset;
	struct mw_path path;

	if (!datum->type || datum->ambiguous)
		return false;
	mw_type_locate(datum->type, datum->offset, a->size, &path);
	for (const struct mw_part *part = path.parts; part <= mw_path_end(&path); part++) {
		uint64_t size = mw_fortran_element(part->type)->size;
		bool starts = part == path.parts ?
				      datum->open_rank || part->type->kind == MW_TYPE_ARRAY :
				      part->type->kind == MW_TYPE_ARRAY && part[-1].member;

		if (starts && size &&
		    (!distance || datum->vague || part->offset % size + distance >= size))
			return describe(datum, &path, part, array);
	}
	return false;
}
