// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "explain/advice/language.h"

char *mw_c_alignment(unsigned int line_size)
{
	return mw_format("alignas(%u)", line_size);
}

static const char *include_for(const struct mw_type *type)
{
	return type->language == MW_LANGUAGE_CXX ? "" : "#include <stdalign.h>\n";
}

static void print_member(FILE *out, const struct placed_member *placed, unsigned int line_size)
{
	const struct mw_member *member = placed->member;
	uint64_t align = max(member->declared_align, placed->starts_line ? line_size : 0);

	fputs("    ", out);
	if (align && !member->bit_field)
		fprintf(out, "alignas(%" PRIu64 ") ", align);
	fputs(member->declaration, out);
	if (align && member->bit_field)
		fprintf(out, " __attribute__((aligned(%" PRIu64 ")))", align);
	fputs(";\n", out);
}

static char *declaration_of(const struct layout *layout)
{
	const struct mw_type *type = layout->type;
	const char *keyword = type->is_union ? "union" : "struct", *end = type->tag ? ";" : "";
	char *members = layout_members_source(layout, print_member), *text;

	/* In C, a record with a tag of its own has the keyword in its name. */
	if (type->language == MW_LANGUAGE_C && type->name && !strchr(type->name, ' '))
		text = mw_format("%stypedef %s {\n%s} %s%s\n", include_for(type), keyword, members,
				 type->name, end);
	/* The debug info has only an instantiation of a template, which cannot be declared by that name. */
	else if (type->tag && strchr(type->tag, '<'))
		text = mw_format("%s padded_%.*s {\n%s};\n", keyword, (int)strcspn(type->tag, "<"),
				 type->tag, members);
	else
		text = mw_format("%s%s %s%s{\n%s}%s\n", include_for(type), keyword, type->tag ?: "",
				 type->tag ? " " : "", members, end);
	free(members);
	return text;
}

void mw_c_declare_fields(struct mw_finding *finding, const struct layout *layout,
			 const char *fields)
{
	mw_advice_add(finding, " %s alignas(%u) before %s.",
		      layout->moved ? "Group the fields by the threads that write them, and put" :
				      "Put",
		      layout->line_size, fields);
	finding->fix.code = declaration_of(layout);
}

/* Aligns the first member of the program's own record, and wraps any other type. */
void mw_c_declare_padded(struct mw_finding *finding, const struct mw_type *type)
{
	struct layout layout;

	if (!type)
		return;
	if (!type->system && type->members.count && type->members.items[0].declaration) {
		layout_init(&layout, type, finding->line_size);
		layout.members.items[0].starts_line = true;
		finding->fix.code = declaration_of(&layout);
		layout_uninit(&layout);
	} else if (type->name && !strpbrk(type->name, "[(")) {
		finding->fix.code = mw_format("%sstruct padded {\n    alignas(%u) %s value;\n};\n",
					      include_for(type), finding->line_size, type->name);
	}
}

static void say_how_to_allocate(struct mw_finding *finding)
{
	mw_advice_add(finding,
		      " Allocate with aligned_alloc(%u, size), since malloc ignores alignment.",
		      finding->line_size);
}

static void align_block(struct mw_finding *finding, const struct mw_type *type, uint64_t size)
{
	mw_advice_add(finding, " Give each whole lines with aligned_alloc(%u, %" PRIu64 ").",
		      finding->line_size, round_up(size, finding->line_size));
}

const struct mw_language_advice mw_c_advice = {
	.alignment = mw_c_alignment,
	.pad_field = mw_c_declare_fields,
	.pad_element = mw_c_declare_padded,
	.say_how_to_allocate = say_how_to_allocate,
	.align_block = align_block,
	.shard = mw_c_declare_padded,
	.walks = { "__builtin_prefetch()", "_mm_stream_si128() or its kin" },
};
