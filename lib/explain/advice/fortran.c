// SPDX-License-Identifier: GPL-2.0-only
/* Fortran cannot align data, so the advice is to leave gaps. The first subscript varies fastest. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/fortran.h"
#include "explain/advice/language.h"

#define COLUMN_MAJOR " Fortran stores an array column by column, so"
#define WHOLE_USES " Leave the padding out of whole-array uses such as sum() and size()."

const struct mw_type *mw_fortran_element(const struct mw_type *type)
{
	while (type->kind == MW_TYPE_ARRAY)
		type = type->element;
	return type;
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

/* What needs no other declaration to compile. */
static bool is_intrinsic(const char *declaration)
{
	return declaration && !mw_text_starts_with(declaration, "type(") &&
	       !mw_text_starts_with(declaration, "class(");
}

/* The code is a module, so that it compiles by itself. Takes over @declarations. */
static void set_code(struct mw_finding *finding, char *declarations)
{
	finding->fix.code = mw_format("module padded_layout\n%send module\n", declarations);
	free(declarations);
}

static void print_common(FILE *out, const struct layout *layout)
{
	const char *before = "";

	fprintf(out, "  %s", layout->type->name);
	mw_vec_for_each(member, &layout->type->members) {
		fprintf(out, "%s &\n    ", before);
		if (mw_fortran_follows_gap(layout, member))
			fprintf(out, "pad_%s, ", member->name);
		fputs(member->name, out);
		before = ",";
	}
	fputc('\n', out);
}

/* With a @layout, the padding goes between its groups. Without, it goes last. */
static void declare_record(struct mw_finding *finding, const struct mw_type *type,
			   const struct layout *layout)
{
	const char *indent = type->tag ? "    " : "  ";
	char *text = NULL;
	size_t length;
	FILE *out;

	mw_vec_for_each(member, &type->members)
		if (!is_intrinsic(member->declaration))
			return;
	if (!type->tag && !(layout && mw_fortran_is_common(type)))
		return;
	out = mw_must(open_memstream(&text, &length));
	if (type->tag)
		fprintf(out, "  type :: %s\n", type->tag);
	mw_vec_for_each(member, &type->members) {
		if (layout && mw_fortran_follows_gap(layout, member))
			fprintf(out, "%sinteger(1) :: pad_%s(%u)\n", indent, member->name,
				finding->line_size);
		fprintf(out, "%s%s\n", indent, member->declaration);
	}
	if (!layout)
		fprintf(out, "%sinteger(1) :: pad_line(%u)\n", indent, finding->line_size);
	if (type->tag)
		fputs("  end type\n", out);
	else
		print_common(out, layout);
	fclose(out);
	set_code(finding, mw_must(text));
}

/* Prints a dimension as the array has it now, with @padding more elements. */
static void print_dimension(FILE *out, const struct mw_fortran_array *array, unsigned int index,
			    uint64_t padding)
{
	const struct mw_type *type = array->fixed;

	for (unsigned int i = index + 1; type && i < array->rank; i++)
		type = type->element;
	if (!type || !type->element->size) {
		fprintf(out, "n%u", index + 1);
		if (padding)
			fprintf(out, " + %" PRIu64, padding);
		return;
	}
	if (type->lower_bound != 1)
		fprintf(out, "%" PRId64 ":", type->lower_bound);
	fprintf(out, "%" PRId64,
		(int64_t)(type->lower_bound + type->size / type->element->size - 1 + padding));
}

/* With @rotate, the first dimension goes last. */
static void declare_array(struct mw_finding *finding, const struct mw_fortran_array *array,
			  bool rotate)
{
	uint64_t size = array->element->size;
	char *text = NULL;
	size_t length;
	FILE *out;

	if (!is_intrinsic(array->element->name) || array->element->kind != MW_TYPE_SCALAR)
		return;
	out = mw_must(open_memstream(&text, &length));
	if (array->fixed) {
		fprintf(out, "  %s :: %.*s(", array->element->name, array->length, array->name);
	} else {
		fprintf(out, "  %s, allocatable :: %.*s(:", array->element->name, array->length,
			array->name);
		for (unsigned int i = 1; i < max(array->rank, 2); i++)
			fputs(", :", out);
		fputs(")\ncontains\n  subroutine allocate_padded(n1", out);
		for (unsigned int i = 1; i < array->rank; i++)
			fprintf(out, ", n%u", i + 1);
		fprintf(out, ")\n    allocate (%.*s(", array->length, array->name);
	}
	if (array->rank == 1)
		fprintf(out, "%" PRIu64 ", ", mw_fortran_leading_extent(size, finding->line_size));
	for (unsigned int i = 0; i < array->rank; i++) {
		fputs(i ? ", " : "", out);
		print_dimension(out, array, (i + rotate) % array->rank,
				i || array->rank == 1 ? 0 :
							mw_fortran_gap(size, finding->line_size));
	}
	fputs(array->fixed ? ")\n" : "))\n  end subroutine\n", out);
	fclose(out);
	set_code(finding, mw_must(text));
}

static char *alignment(unsigned int line_size)
{
	return mw_format("%u bytes of padding", line_size);
}

static void pad_field(struct mw_finding *finding, const struct layout *layout, const char *fields)
{
	const char *before = "";

	mw_advice_add(finding, " Fortran cannot align them, so put %u bytes of padding before",
		      layout->line_size);
	mw_vec_for_each(member, &layout->type->members) {
		char *name = mw_text_copy(member->name);

		if (mw_fortran_follows_gap(layout, member)) {
			mw_advice_add(finding, "%s `%s`", before, name);
			before = " and";
		}
		free(name);
	}
	mw_advice_add(finding, mw_fortran_is_common(layout->type) ?
				       ", wherever the COMMON block is declared." :
				       ".");
	declare_record(finding, layout->type, layout);
}

static void pad_leading_dimension(struct mw_finding *finding, const struct mw_fortran_array *array)
{
	if (!array) {
		mw_advice_add(
			finding,
			COLUMN_MAJOR
			" pad the leading dimension by %u bytes, and keep the thread index last.",
			finding->line_size);
	} else if (array->rank == 1) {
		mw_advice_add(
			finding,
			COLUMN_MAJOR
			" add a leading dimension of %" PRIu64
			" as padding, use only its first element, and keep the thread index last.",
			mw_fortran_leading_extent(array->element->size, finding->line_size));
	} else {
		mw_advice_add(finding,
			      COLUMN_MAJOR " pad the leading dimension by %" PRIu64
					   " elements, and keep the thread index last.",
			      mw_fortran_gap(array->element->size, finding->line_size));
	}
	mw_advice_add(finding, WHOLE_USES);
	if (array)
		declare_array(finding, array, false);
}

static bool is_derived(const struct mw_type *type)
{
	return type && type->kind == MW_TYPE_RECORD && type->tag && !type->system;
}

static void pad_element(struct mw_finding *finding, const struct mw_type *type)
{
	struct mw_fortran_array array;

	if (is_derived(type)) {
		mw_advice_add(
			finding,
			" Fortran cannot align a type, so make the padding its last component.");
		declare_record(finding, type, NULL);
		return;
	}
	mw_vec_for_each(a, &finding->accesses) {
		mw_vec_for_each(b, &finding->accesses) {
			if (a->write && b->write && a->tid != b->tid && a->offset != b->offset &&
			    mw_fortran_array_of(a, b, &array)) {
				pad_leading_dimension(finding, &array);
				return;
			}
		}
	}
	pad_leading_dimension(finding, NULL);
}

/* One dimension that holds every thread's row is best given a second, so it gets only the words. */
static void pad_rows(struct mw_finding *finding, const struct pattern *pattern)
{
	struct mw_fortran_array array;
	bool known = mw_fortran_array_of(pattern->a, pattern->b, &array) && array.rank > 1;

	pad_leading_dimension(finding, known ? &array : NULL);
}

static void group_by_thread(struct mw_finding *finding, const struct pattern *pattern)
{
	struct mw_fortran_array array;

	mw_advice_add(
		finding,
		COLUMN_MAJOR
		" put the thread index last, as in (bin, thread), and pad the leading dimension by %u bytes." WHOLE_USES,
		finding->line_size);
	if (mw_fortran_array_of(pattern->a, pattern->b, &array) && array.rank > 1)
		declare_array(finding, &array, true);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	mw_advice_add(finding, " ALLOCATE cannot align them, so make each %u bytes longer.",
		      finding->line_size);
	if (is_derived(type))
		declare_record(finding, type, NULL);
}

static void shard(struct mw_finding *finding, const struct mw_type *type)
{
	if (type && type->kind == MW_TYPE_SCALAR && is_intrinsic(type->name))
		set_code(
			finding,
			mw_format(
				"  type :: shard\n    %s :: value\n    integer(1) :: pad(%u)\n  end type\n",
				type->name, finding->line_size));
}

const struct mw_language_advice mw_fortran_advice = {
	.alignment = alignment,
	.pad_field = pad_field,
	.pad_element = pad_element,
	.pad_rows = pad_rows,
	.group_by_thread = group_by_thread,
	.align_block = align_block,
	.shard = shard,
};
