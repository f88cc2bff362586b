// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbols/dwarf/fortran.h"

/* OpenMP regions can nest, and references in a damaged file can form cycles. */
#define MAX_NESTING 8

/* A bound that is only known at run time is an expression, or refers to a variable. */
static bool read_bound(Dwarf_Die *range, unsigned int attribute, int64_t *bound)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(range, attribute, &value), &number))
		return false;
	*bound = (int64_t)number;
	return true;
}

static unsigned int count_loads(Dwarf_Die *array)
{
	unsigned int nr_loads = 0;
	Dwarf_Attribute location;
	size_t count;
	Dwarf_Op *ops;

	if (dwarf_getlocation(dwarf_attr(array, DW_AT_data_location, &location), &ops, &count))
		return 0;
	for (size_t i = 0; i < count; i++)
		nr_loads += ops[i].atom == DW_OP_deref;
	return nr_loads;
}

void mw_fortran_shape(Dwarf_Die *array, struct mw_fortran_shape *shape)
{
	Dwarf_Die range;

	*shape = (struct mw_fortran_shape){ .nr_loads = count_loads(array) };
	for (int err = dwarf_child(array, &range); !err && shape->rank < MW_MAX_RANK;
	     err = dwarf_siblingof(&range, &range), shape->rank++) {
		int64_t lower = 1, upper;

		if (shape->nr_fixed < shape->rank || shape->nr_loads ||
		    !read_bound(&range, DW_AT_upper_bound, &upper) ||
		    (dwarf_hasattr(&range, DW_AT_lower_bound) &&
		     !read_bound(&range, DW_AT_lower_bound, &lower)) ||
		    upper < lower)
			continue;
		shape->lower[shape->rank] = lower;
		shape->counts[shape->nr_fixed++] = (uint64_t)upper - (uint64_t)lower + 1;
	}
	shape->rank = shape->rank ?: 1;
}

bool mw_fortran_is_class(Dwarf_Die *record)
{
	return mw_text_starts_with(dwarf_diename(record) ?: "", "__class_");
}

static bool find_bare_type(Dwarf_Die *die, Dwarf_Die *type)
{
	return mw_die_type(die, type) && !dwarf_peel_type(type, type);
}

/* Moves @type on to what it is an array of, or points to. Returns whether it passed a polymorphic one. */
static bool find_element(Dwarf_Die *type)
{
	bool polymorphic = false;

	for (int i = 0; i < MAX_NESTING; i++) {
		int tag = dwarf_tag(type);
		Dwarf_Die next = *type;

		if (mw_fortran_is_class(type) && !dwarf_child(type, &next))
			polymorphic = true;
		else if (tag != DW_TAG_array_type && tag != DW_TAG_pointer_type)
			break;
		if (!find_bare_type(&next, &next))
			break;
		*type = next;
	}
	return polymorphic;
}

static bool print_element(FILE *out, Dwarf_Die type)
{
	bool polymorphic = find_element(&type);
	const char *name = dwarf_diename(&type);

	if (dwarf_tag(&type) == DW_TAG_string_type && dwarf_bytesize(&type) > 0)
		fprintf(out, "character(len=%d)", dwarf_bytesize(&type));
	else if (name && dwarf_tag(&type) == DW_TAG_base_type)
		fputs(name, out);
	else if (name && !strchr(name, '.'))
		fprintf(out, "%s(%s)", polymorphic ? "class" : "type", name);
	return ftell(out);
}

static void print_dimensions(FILE *out, Dwarf_Die *array)
{
	struct mw_fortran_shape shape;

	mw_fortran_shape(array, &shape);
	for (unsigned int i = 0; i < shape.rank; i++) {
		fputc(i ? ',' : '(', out);
		if (i < shape.nr_fixed && shape.lower[i] != 1)
			fprintf(out, "%" PRId64 ":", shape.lower[i]);
		if (i < shape.nr_fixed)
			fprintf(out, "%" PRId64, (int64_t)(shape.lower[i] + shape.counts[i] - 1));
		else
			fputc(':', out);
	}
	fputc(')', out);
}

char *mw_fortran_spell(Dwarf_Die *type, const char *name)
{
	char *text = NULL;
	Dwarf_Die bare;
	size_t length;
	FILE *out;

	if (dwarf_peel_type(type, &bare))
		return NULL;
	out = mw_must(open_memstream(&text, &length));
	if (print_element(out, bare)) {
		/* DWARF does not tell an allocatable scalar from a pointer. */
		if (dwarf_hasattr(&bare, DW_AT_allocated))
			fputs(", allocatable", out);
		else if (dwarf_hasattr(&bare, DW_AT_associated) ||
			 dwarf_tag(&bare) == DW_TAG_pointer_type ||
			 (name && mw_fortran_is_class(&bare)))
			fputs(", pointer", out);
		if (name)
			fprintf(out, " :: %s", name);
		if (dwarf_tag(&bare) == DW_TAG_array_type) {
			fputs(name ? "" : ", dimension", out);
			print_dimensions(out, &bare);
		}
	}
	fclose(out);
	if (length)
		return text;
	free(text);
	return NULL;
}

char *mw_fortran_own_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die), *dot = name ? strchr(name, '.') : NULL;

	/* gfortran writes the source's names in lower case, and calls the elements of a dummy a(:) "a.0". */
	if (!name || !islower((unsigned char)*name) || (dot && strcmp(dot, ".0") != 0))
		return NULL;
	return mw_must(strndup(name, strcspn(name, ".")));
}

static bool has_parameter(Dwarf_Die *function, const char *name)
{
	Dwarf_Die child;

	for (int err = dwarf_child(function, &child); !err; err = dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    mw_text_equal(dwarf_diename(&child), name))
			return true;
	return false;
}

bool mw_fortran_is_dummy(Dwarf_Die *variable)
{
	const char *name = dwarf_diename(variable);
	Dwarf_Die scope = *variable;

	if (dwarf_tag(variable) == DW_TAG_formal_parameter || (name && strchr(name, '.')))
		return true;
	for (int i = 0; i < MAX_NESTING && mw_die_parent_scope(&scope, &scope); i++)
		if (!dwarf_hasattr(&scope, DW_AT_artificial))
			return has_parameter(&scope, name);
	return false;
}
