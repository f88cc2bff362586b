// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <string.h>

#include "explain/advice/language.h"

#define ALIGNMENT "#[repr(align(%u))]"
#define WRAPPER ALIGNMENT "\nstruct CacheLine<T>(T);\n"

static char *alignment(unsigned int line_size)
{
	return mw_format(ALIGNMENT, line_size);
}

static void print_member(FILE *out, const struct placed_member *placed, unsigned int line_size)
{
	const char *declaration = placed->member->declaration, *colon = strstr(declaration, ": ");

	if (placed->starts_line && colon)
		fprintf(out, "    %s: CacheLine<%s>,\n", placed->member->name, colon + 2);
	else
		fprintf(out, "    %s,\n", declaration);
}

/* The debug info spells generic types with paths and defaults that source cannot use. */
static bool can_be_spelt(const struct mw_type *type)
{
	mw_vec_for_each(member, &type->members)
		if (!member->declaration || strchr(member->declaration, '<') ||
		    isdigit((unsigned char)member->declaration[strspn(member->declaration, "_")]))
			return false;
	return type->tag && !strchr(type->tag, '<');
}

static void pad_field(struct mw_finding *finding, const struct layout *layout, const char *fields)
{
	char *members = layout_members_source(layout, print_member);

	mw_advice_add(finding,
		      " Start a line at %s with " ALIGNMENT
		      ", on a wrapper or on an empty marker field.",
		      fields, layout->line_size);
	finding->fix.code = can_be_spelt(layout->type) ?
				    mw_format(WRAPPER "struct %s {\n%s}\n", layout->line_size,
					      layout->type->tag, members) :
				    mw_format(WRAPPER, layout->line_size);
	free(members);
}

/* Aligns the program's own struct, and wraps any other type. */
static void declare_padded(struct mw_finding *finding, const struct mw_type *type)
{
	if (!type)
		return;
	if (!type->system && type->members.count && type->tag && !type->is_union)
		finding->fix.code =
			mw_format(ALIGNMENT "\nstruct %.*s { /* ... */ }\n", finding->line_size,
				  (int)strcspn(type->tag, "<"), type->tag);
	else
		finding->fix.code = mw_format(WRAPPER, finding->line_size);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	mw_advice_add(finding,
		      " Declare their type with " ALIGNMENT ", so that each gets whole lines.",
		      finding->line_size);
	declare_padded(finding, type);
}

const struct mw_language_advice mw_rust_advice = {
	.alignment = alignment,
	.reorders_fields = true,
	.pad_field = pad_field,
	.pad_element = declare_padded,
	.align_block = align_block,
	.shard = declare_padded,
	.walks = { "core::arch::x86_64::_mm_prefetch()",
		   "core::arch::x86_64::_mm_stream_si128() or its kin" },
};
