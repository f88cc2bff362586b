// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "symbols/counts.h"
#include "symbols/dwarf/identify/inquiry.h"

#define MIN_VECTOR_SIZE 16

/* A cast can make a pointer's type a lie, which shows when the access does not fit. */
static bool suits(const struct mw_datum *datum, uint64_t size)
{
	const struct mw_part *end;
	struct mw_path path;

	if (datum->is_variable)
		return datum->holder;
	mw_type_locate(datum->type, datum->offset, size, &path);
	end = mw_path_end(&path);
	if (end->type->kind == MW_TYPE_RECORD && end->type->members.count)
		return false;
	/* No code uses the upper part of a pointer alone. */
	if (end->type->kind == MW_TYPE_POINTER && end->offset)
		return false;
	return mw_path_own_record(&path) || size <= datum->type->size || size >= MIN_VECTOR_SIZE;
}

/*
 * A block whose size is a multiple of a struct's looks like an array of them. It is really one struct
 * with data behind it if the access is @known to go through a pointer in that struct.
 */
static bool is_header_of(const struct mw_datum *guess, const struct mw_datum *known)
{
	const char *tag = guess->type->tag;
	/* The holder's template arguments may have been shortened. */
	size_t length = tag ? strcspn(tag, "<") : 0;

	return guess->in_array && tag && known->holder && !strncmp(known->holder, tag, length) &&
	       known->holder[length] == (tag[length] ?: '.') &&
	       !mw_type_equal(guess->type, known->type);
}

/* Only C programs allocate less than a whole struct. Elsewhere, a compiler has merged the code for two types. */
static bool outgrows_block(const struct mw_use *use, const struct mw_type *type)
{
	return use->allocation_size && type->size > use->allocation_size &&
	       type->kind == MW_TYPE_RECORD && type->language != MW_LANGUAGE_C;
}

void mw_datum_offer(const struct mw_use *use, struct mw_datum *best, const struct mw_datum *datum)
{
	uint64_t size = use->size;

	if (suits(datum, size) && !outgrows_block(use, datum->type) && !is_header_of(datum, best) &&
	    mw_datum_is_better(datum, best, size))
		*best = *datum;
}

bool mw_datum_follow(struct mw_dwarf *dwarf, const struct mw_datum *pointer,
		     struct mw_datum *pointee)
{
	struct mw_datum holder = *pointer;
	const struct mw_type *type;
	unsigned int open_rank;
	struct mw_path path;

	mw_type_locate(holder.type, holder.offset, MW_POINTER_SIZE, &path);
	type = mw_pointee_of(&dwarf->types, &path);
	open_rank = type ? type->open_rank : 0;
	if (open_rank)
		type = type->element;
	if (!type || !type->size)
		return false;
	/* A reference to a vector is as good a name for the vector's elements. */
	holder.is_variable &= holder.holder != NULL;
	if (!holder.in_array && !mw_path_own_record(&path))
		holder.is_variable = holder.holder;
	*pointee = (struct mw_datum){
		.type = type,
		.holder = mw_file_keep(&dwarf->file, mw_datum_name(&holder, MW_POINTER_SIZE)),
		.index_known = true,
		.open_rank = open_rank,
		.is_dummy = holder.is_dummy,
		.shared_ptr = mw_path_shared_ptr(&path),
		.declared = holder.declared,
	};
	for (const struct mw_part *part = path.parts; part < mw_path_end(&path); part++)
		if (part->member && part->member->name && !part->type->system)
			pointee->declared = part->member->declared;
	/* &x is the pointer to a variable x that Go has moved to the heap, or that OpenMP shares. */
	if (path.count == 1 && holder.holder && *holder.holder == '&') {
		pointee->holder = holder.holder + 1;
		pointee->is_variable = true;
	}
	pointee->in_array = path.count > 1 && mw_type_is_slice(mw_path_end(&path)[-1].type);
	pointee->in_array |= open_rank != 0;
	for (const struct mw_part *part = path.parts; part < mw_path_end(&path); part++)
		pointee->in_array |= part->type->language == MW_LANGUAGE_RUST &&
				     part->type->kind == MW_TYPE_RECORD && part->type->element;
	return true;
}

bool mw_datum_advance(struct mw_datum *datum, int64_t distance)
{
	int64_t size = (int64_t)datum->type->size, offset = (int64_t)(datum->offset + distance);

	if (offset >= 0 && (offset < size || datum->type->open_ended)) {
		datum->offset = offset;
		return true;
	}
	if (datum->is_variable || !size)
		return false;
	datum->in_array = true;
	datum->index_known &= offset >= 0;
	datum->index += offset / size;
	datum->offset = (offset % size + size) % size;
	return true;
}

bool mw_use_allocation_fits(const struct mw_use *use, const struct mw_type *type)
{
	return use->allocation_size && use->allocation_size >= type->size &&
	       (type->open_ended || use->allocation_size % type->size == 0);
}
