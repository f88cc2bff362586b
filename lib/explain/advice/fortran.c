// SPDX-License-Identifier: GPL-2.0-only
/* Fortran cannot align data, so the advice is to leave gaps. The first subscript varies fastest. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/advice/language.h"
#include "explain/patch/patch.h"
#include "explain/sharing/fortran.h"

#define COLUMN_MAJOR " Fortran stores an array column by column, so"
#define WHOLE_USES " Leave the padding out of whole-array uses such as sum() and size()."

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
			finding->fix.extra_bytes += layout->line_size;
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

static void pad_element(struct mw_finding *finding, const struct mw_type *type)
{
	struct mw_fortran_array array;

	if (mw_fortran_is_derived(type)) {
		mw_advice_add(
			finding,
			" Fortran cannot align a type, so make the padding its last component.");
		finding->fix.extra_bytes = finding->line_size;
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
	finding->fix.extra_bytes = finding->line_size;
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
	finding->fix.extra_bytes = finding->line_size;
	if (mw_fortran_is_derived(type))
		declare_record(finding, type, NULL);
}

static void shard(struct mw_finding *finding, const struct mw_type *type)
{
	if (type && type->kind == MW_TYPE_SCALAR && is_intrinsic(type->name))
		set_code(
			finding,
			mw_format(
				"  type :: thread_part\n    %s :: value\n    integer(1) :: pad(%u)\n  end type\n",
				type->name, finding->line_size));
}

static void advise_variables(struct mw_finding *finding, const struct pattern *pattern)
{
	const struct mw_finding_access *a = pattern->a, *b = pattern->b;
	const struct mw_type *type = a->datum.type;
	uint64_t gap;

	mw_advice_add(
		finding,
		"The %s put `%s` and `%s` on one cache line. Fortran cannot align a variable, so keep %u unused bytes on either side of each that is written: EQUIVALENCE it to the middle of an array, or make it a component of a padded type.",
		a->object.storage == MW_STORAGE_STACK ? "compiler" : "linker", a->object.name,
		b->object.name ?: "?", finding->line_size);
	finding->fix.extra_bytes = (uint64_t)2 * finding->line_size * (1 + b->write);
	finding->fix.per = "program";
	mw_advice_add(finding, " That costs %" PRIu64 " bytes per program.",
		      finding->fix.extra_bytes);
	if (!type || type->kind != MW_TYPE_SCALAR || !type->size || !is_intrinsic(type->name))
		return;
	gap = mw_fortran_gap(type->size, finding->line_size);
	set_code(finding,
		 mw_format("  %s :: %s, its_line(%" PRIu64 ")\n  equivalence (%s, its_line(%" PRIu64
			   "))\n",
			   type->name, a->object.name, 2 * gap + 1, a->object.name, gap + 1));
}

/* The bounds of an allocatable array are unknown, so the bytes alone may not show which subscript is the thread's. */
static void correct_shape(const struct mw_finding *finding, struct pattern *pattern)
{
	struct mw_fortran_array array;
	unsigned int subscripts;

	if (pattern->needs_copies || !mw_fortran_array_of(pattern->a, pattern->b, &array) ||
	    array.rank < 2)
		return;
	subscripts = mw_fortran_thread_subscripts(finding, pattern);
	if (subscripts == 1) {
		pattern->shape = MW_SHAPE_THREAD_SLOTS;
		pattern->thread_index_last = true;
	} else if (subscripts && !(subscripts & 1)) {
		pattern->shape = MW_SHAPE_SHORT_ROWS;
		pattern->thread_index_last = false;
	}
}

static bool advise(struct mw_finding *finding, struct pattern *pattern)
{
	switch (pattern->shape) {
	case MW_SHAPE_SEPARATE_VARIABLES:
		advise_variables(finding, pattern);
		return true;
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_INTERLEAVED_ELEMENTS:
	case MW_SHAPE_MISALIGNED_ARRAY:
	case MW_SHAPE_SHORT_ROWS:
		correct_shape(finding, pattern);
		return false;
	default:
		return false;
	}
}

const struct mw_language_advice mw_fortran_advice = {
	.advise = advise,
	.alignment = alignment,
	.pad_field = pad_field,
	.pad_element = pad_element,
	.pad_rows = pad_rows,
	.group_by_thread = group_by_thread,
	.align_block = align_block,
	.shard = shard,
	.walks = { .huge_pages =
			   "make it allocatable, and start the program with GLIBC_TUNABLES=glibc.malloc.hugetlb=1" },
};
