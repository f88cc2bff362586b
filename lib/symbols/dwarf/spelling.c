// SPDX-License-Identifier: GPL-2.0-only
/* Types and declarations as the source spells them. */
#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "symbols/dwarf/fortran.h"

static char *spell(Dwarf_Die *type, char *declarator, int depth);

static char *spell_target(Dwarf_Die *type, char *declarator, int depth)
{
	Dwarf_Die target;

	return spell(mw_die_type(type, &target), declarator, depth + 1);
}

/* Takes over @middle. */
static char *surround(const char *before, char *middle, const char *after)
{
	char *text = middle ? mw_format("%s%s%s", before, middle, after) : NULL;

	free(middle);
	return text;
}

static bool is_pointer(const char *declarator)
{
	return *declarator == '*' || *declarator == '&';
}

static char *spell_array(Dwarf_Die *type, char *declarator, int depth)
{
	uint64_t counts[MW_MAX_TYPE_DEPTH];
	unsigned int nr_counts = mw_die_dimensions(type, counts);
	bool rust = mw_die_language(type) == MW_LANGUAGE_RUST;
	char bounds[32];

	if (rust) {
		snprintf(bounds, sizeof(bounds), "; %" PRIu64 "]", counts[0]);
		return surround("[", spell_target(type, declarator, depth), bounds);
	}
	if (is_pointer(declarator))
		declarator = surround("(", declarator, ")");
	for (unsigned int i = 0; i < nr_counts; i++) {
		/* With a precision of 0, a count of 0 prints as nothing. */
		snprintf(bounds, sizeof(bounds), "[%.0" PRIu64 "]", counts[i]);
		declarator = surround("", declarator, bounds);
	}
	return spell_target(type, declarator, depth);
}

static char *spell_function(Dwarf_Die *type, char *declarator, int depth)
{
	const char *comma = "";
	Dwarf_Die parameter;

	declarator = surround("(", declarator, ")(");
	for (int err = dwarf_child(type, &parameter); !err && declarator;
	     err = dwarf_siblingof(&parameter, &parameter), comma = ", ") {
		/* Parameters use up much depth, or a cycle of function types would branch endlessly. */
		char *text = dwarf_tag(&parameter) == DW_TAG_formal_parameter ?
				     spell_target(&parameter, mw_strdup(""),
						  depth + MW_MAX_TYPE_DEPTH / 2) :
				     mw_strdup("...");

		if (!text) {
			free(declarator);
			return NULL;
		}
		declarator = surround("", surround("", declarator, comma), text);
		free(text);
	}
	return spell_target(type, surround("", declarator, *comma ? ")" : "void)"), depth);
}

/* A pointer's qualifier goes after its star, and an array's belongs to its elements. */
static char *spell_qualified(Dwarf_Die *type, const char *word, char *declarator, int depth)
{
	Dwarf_Die target;
	int tag = mw_die_type(type, &target) ? dwarf_tag(&target) : 0;
	char *text;

	if (tag == DW_TAG_pointer_type)
		return spell_target(type, surround(word, declarator, ""), depth);
	text = spell_target(type, declarator, depth);
	return text && strstr(text, word) == text ? text : surround(word, text, "");
}

static const char *keyword_of(Dwarf_Die *type)
{
	if (mw_die_language(type) == MW_LANGUAGE_CXX || mw_die_language(type) == MW_LANGUAGE_RUST)
		return "";
	switch (dwarf_tag(type)) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	default:
		return "";
	}
}

static char *spell_named(Dwarf_Die *type, char *declarator)
{
	const char *name = type ? dwarf_diename(type) : "void", *keyword = "";
	char *text = NULL;

	if (type)
		keyword = keyword_of(type);
	if (type && mw_die_language(type) == MW_LANGUAGE_CXX && mw_die_is_in_namespace(type, "std"))
		keyword = "std::";
	if (name)
		text = mw_format("%s%s%s%s", keyword, name,
				 *declarator && *declarator != '[' ? " " : "", declarator);
	free(declarator);
	return text;
}

/* C's declarations read inside out. Takes over @declarator; a NULL @type is void. */
static char *spell(Dwarf_Die *type, char *declarator, int depth)
{
	if (!declarator || depth > MW_MAX_TYPE_DEPTH) {
		free(declarator);
		return NULL;
	}
	if (!type || dwarf_diename(type))
		return spell_named(type, declarator);

	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
		return spell_target(type, surround("*", declarator, ""), depth);
	case DW_TAG_reference_type:
		return spell_target(type, surround("&", declarator, ""), depth);
	case DW_TAG_const_type:
		return spell_qualified(type, "const ", declarator, depth);
	case DW_TAG_volatile_type:
		return spell_qualified(type, "volatile ", declarator, depth);
	case DW_TAG_atomic_type:
		return spell_qualified(type, "_Atomic ", declarator, depth);
	case DW_TAG_restrict_type:
		return spell_target(type, declarator, depth);
	case DW_TAG_array_type:
		return spell_array(type, declarator, depth);
	case DW_TAG_subroutine_type:
		return spell_function(type, declarator, depth);
	default:
		return spell_named(type, declarator);
	}
}

char *mw_die_spell(Dwarf_Die *type, const char *name)
{
	char *text, *declaration;

	if (mw_die_language(type) == MW_LANGUAGE_FORTRAN)
		return mw_fortran_spell(type, name);
	if (!name || mw_die_language(type) != MW_LANGUAGE_RUST)
		return spell(type, mw_strdup(name ?: ""), 0);
	text = spell(type, mw_strdup(""), 0);
	declaration = text ? mw_format("%s: %s", name, text) : NULL;
	free(text);
	return declaration;
}
