// SPDX-License-Identifier: GPL-2.0-only
/* The name of a datum, and which of two says more. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "symbols/counts.h"
#include "symbols/fortran_name.h"
#include "symbols/short_name.h"

/* A damaged file could put any number of bit-fields into one byte. */
#define MAX_LISTED_BYTES 4096

/* The bit-fields in the bytes of one access cannot be told apart. */
static void print_bit_fields(FILE *out, const struct mw_part *part, uint64_t size)
{
	const char *before = "{";

	mw_vec_for_each(member, &part->type->members) {
		if (!member->name || member->offset >= part->offset + size ||
		    member->offset + member->size <= part->offset)
			continue;
		if (ftell(out) > MAX_LISTED_BYTES) {
			fprintf(out, "%s...", before);
			break;
		}
		fprintf(out, "%s%s", before, member->name);
		before = ",";
	}
	fputc('}', out);
}

static void print_index(FILE *out, bool known, uint64_t index)
{
	if (known)
		fprintf(out, "[%" PRIu64 "]", index);
	else
		fputs("[]", out);
}

/* Leaves out what is inside a library's types, but for the program's own data in there. */
static void print_parts(FILE *out, const struct mw_datum *datum, const struct mw_part *first,
			const struct mw_part *last, uint64_t size)
{
	for (const struct mw_part *part = first; part < last; part++) {
		const struct mw_type *type = part->type;

		if (type->kind == MW_TYPE_ARRAY) {
			bool raw = part > first && part[-1].type->system && part[-1].member &&
				   type->element->size == 1;

			if (!raw)
				print_index(out, !datum->vague, part->offset / type->element->size);
		} else if (!type->system && part->member->name) {
			fputs(ftell(out) ? "." : "", out);
			if (part->member->bit_field)
				print_bit_fields(out, part, size);
			else
				fputs(part->member->name, out);
		}
	}
}

/* To Go's runtime, a channel or a map is a pointer to a type such as "hchan<int>". The program sees none. */
static bool is_go_reference(const struct mw_type *type)
{
	return type->language == MW_LANGUAGE_GO && type->system && type->name &&
	       strchr(type->name, '<');
}

static void print_name(FILE *out, const struct mw_datum *datum, const struct mw_path *path,
		       uint64_t size)
{
	const struct mw_part *own = mw_path_own_record(path);

	if (datum->is_variable) {
		fputs(datum->holder, out);
	} else if (own) {
		fputs(own->type->tag ?: "", out);
	} else {
		fprintf(out, "%s%s", datum->in_array || is_go_reference(datum->type) ? "" : "*",
			datum->holder);
		if (datum->in_array)
			print_index(out, datum->index_known, datum->index);
	}
	print_parts(out, datum, own && !datum->is_variable ? own : path->parts, mw_path_end(path),
		    size);
}

char *mw_datum_name(const struct mw_datum *datum, uint64_t size)
{
	char *name = NULL, *shorter;
	struct mw_path path;
	size_t length;
	FILE *out;

	if (!datum->type || datum->ambiguous)
		return NULL;
	mw_type_locate(datum->type, datum->offset, size, &path);
	if (mw_path_is_count(&path))
		return mw_count_name(datum, &path);
	if (!mw_path_own_record(&path) && !datum->holder)
		return NULL;

	out = mw_must(open_memstream(&name, &length));
	if (datum->type->language == MW_LANGUAGE_FORTRAN)
		mw_print_fortran_name(out, datum, &path);
	else
		print_name(out, datum, &path, size);
	fclose(out);
	shorter = length ? mw_short_field_name(name, datum->type->language) : NULL;
	free(name);
	return shorter;
}

bool mw_datum_is_count(const struct mw_datum *datum, uint64_t size)
{
	struct mw_path path;

	if (!datum->type || datum->ambiguous)
		return false;
	mw_type_locate(datum->type, datum->offset, size, &path);
	return mw_path_is_count(&path);
}

/* The size of the outermost thing that the program has a name for. */
static uint64_t reach_of(const struct mw_datum *datum, uint64_t size)
{
	const struct mw_part *own;
	struct mw_path path;

	if (datum->is_variable)
		return UINT64_MAX;
	mw_type_locate(datum->type, datum->offset, size, &path);
	own = mw_path_own_record(&path);
	return own ? own->type->size : 0;
}

/* A Fortran array goes by its own name where that is known, since a fix belongs to its declaration. */
static bool is_own_holder(const struct mw_datum *datum)
{
	return datum->type->language == MW_LANGUAGE_FORTRAN && datum->holder && !datum->is_dummy;
}

bool mw_datum_is_better(const struct mw_datum *a, const struct mw_datum *b, uint64_t size)
{
	if (!a->type || !b->type)
		return a->type;
	return (mw_compare(b->ambiguous, a->ambiguous)					   ?:
			mw_compare(reach_of(a, size), reach_of(b, size))		   ?:
			mw_compare(mw_datum_is_count(a, size), mw_datum_is_count(b, size)) ?:
			mw_compare(is_own_holder(a), is_own_holder(b))			   ?:
			mw_compare(b->vague, a->vague)					   ?:
			mw_compare(!!a->holder, !!b->holder)				   ?:
			mw_compare(!!a->shared_ptr, !!b->shared_ptr)			   ?:
			mw_compare(a->in_array, b->in_array)				   ?:
			mw_compare(a->index_known, b->index_known)) > 0;
}
