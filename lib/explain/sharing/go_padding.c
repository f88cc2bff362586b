// SPDX-License-Identifier: GPL-2.0-only
#include "explain/sharing/go_padding.h"

#define MAX_ALIGN 8
/* The linker aligns a large variable to this. */
#define VARIABLE_ALIGN 32
/* Since Go 1.22, a larger block with pointers in it starts with a header. */
#define MAX_BARE_BLOCK 512
#define HEADER_SIZE 8

uint64_t go_gap_after(const struct mw_type *type, unsigned int line_size)
{
	return line_size - min(type->align, MAX_ALIGN);
}

/* How far into a line the first one may start. A block whose size is whole lines starts on one. */
static uint64_t worst_start(const struct mw_finding_access *access, const struct mw_type *type,
			    unsigned int line_size)
{
	const struct mw_datum *datum = &access->datum;
	bool is_whole;

	if (!datum->type)
		return go_gap_after(type, line_size);
	is_whole = mw_type_equal(datum->type, type);
	if (is_whole && datum->is_block && round_up(type->size, line_size) <= MAX_BARE_BLOCK)
		return 0;
	if (is_whole && datum->in_array && access->object.storage == MW_STORAGE_HEAP)
		return HEADER_SIZE;
	if (access->object.storage == MW_STORAGE_GLOBAL && datum->is_variable &&
	    datum->type->kind == MW_TYPE_ARRAY && mw_type_equal(datum->type->element, type))
		return line_size - VARIABLE_ALIGN;
	return go_gap_after(type, line_size);
}

uint64_t go_tail_padding(const struct mw_finding_access *access, const struct mw_type *type,
			 unsigned int line_size)
{
	return round_up(type->size + worst_start(access, type, line_size), line_size) - type->size;
}

uint64_t go_front_padding(const struct mw_finding *finding, const struct mw_type *type)
{
	const struct mw_type *checked = finding->nil_checked;

	return checked && checked->kind == MW_TYPE_ARRAY && mw_type_equal(checked->element, type) ?
		       finding->line_size :
		       0;
}

uint64_t go_object_front_padding(const struct mw_finding_access *access, unsigned int line_size)
{
	const struct mw_type *type = access->datum.type;

	return type && worst_start(access, type, line_size) ? go_gap_after(type, line_size) : 0;
}
