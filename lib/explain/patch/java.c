// SPDX-License-Identifier: GPL-2.0-only
/* Java's patches: unused fields around what is written, and subclasses that pad the JDK's objects. */
#include <string.h>

#include "base/text.h"
#include "explain/patch/java.h"

/* More than a few that might be the contended ones, and most would be padded for nothing. */
#define MAX_GUESSED_ALLOCATIONS 6
/* A longer array is no table of slots, and spreading it would cost too much memory. */
#define MAX_SLOTS 4096

/* @next is the number of the next field of padding. */
struct padder {
	struct mw_patch *patch;
	unsigned int next;
};

static const struct mw_source *read_source(struct mw_patch *patch, const char *path,
					   const char *class)
{
	if (path && *path == '/')
		return mw_patch_read(patch, path);
	mw_patch_refuse(
		patch,
		"the source of %s was not found by the JVM's working directory or class path",
		class);
	return NULL;
}

/* An earlier patch may have left padding in the file. */
static void skip_used_numbers(struct padder *padder, const struct mw_source *source)
{
	mw_for_each_token(token, source)
		if (token->kind == MW_TOKEN_WORD && mw_text_starts_with(token->text, "pad"))
			padder->next =
				max(padder->next,
				    1U + (uint16_t)strtoul(token->text + strlen("pad"), NULL, 10));
}

static const char *keep(struct mw_patch *patch, char *text)
{
	const char *kept = mw_patch_format(patch, "%s", text);

	free(text);
	return kept;
}

static const char *pads_like(struct padder *padder, const struct mw_token *field,
			     const struct mw_type *type)
{
	skip_used_numbers(padder, field->source);
	return keep(padder->patch, java_declare_pads(type, java_has_modifier(field, "static"),
						     padder->patch->line_size, &padder->next));
}

/* The comma or semicolon after a declarator. The arguments of a type in its initialiser have commas too. */
static const struct mw_token *declarator_end(const struct mw_token *field)
{
	const struct mw_token *end = field;

	do
		end = mw_token_find(end + 1, ", ;");
	while (mw_token_is(end, ",") && java_step(end) && !java_type_before(end + 1));
	return end;
}

/* Ends the declaration of @field at @comma, and starts it anew after @pads. */
static void split_declaration(struct mw_patch *patch, const struct mw_token *field,
			      const struct mw_token *comma, const char *pads)
{
	const struct mw_token *first = java_statement_start(field);
	int indentation;
	const char *line = mw_token_line_start(first, &indentation);

	mw_patch_replace(patch, comma, comma, ";");
	for (const char *row = pads; *row; row += strcspn(row, "\n"), row += !!*row)
		mw_patch_after(patch, comma, "\n%.*s%.*s", indentation, line,
			       (int)strcspn(row, "\n"), row);
	mw_patch_after(patch, comma, "\n%.*s%s", indentation, line,
		       mw_patch_quote(patch, first, java_type_before(field)));
}

static bool pad_after(struct padder *padder, const struct mw_token *field,
		      const struct mw_type *type)
{
	const struct mw_token *end = declarator_end(field);

	if (mw_token_is(end, ","))
		split_declaration(padder->patch, field, end, pads_like(padder, field, type));
	else if (mw_token_is(end, ";"))
		mw_patch_line_after(padder->patch, end, "%s", pads_like(padder, field, type));
	else
		return mw_patch_refuse_at(padder->patch, field, "a declaration is not understood");
	return true;
}

static bool pad_field(struct padder *padder, const struct java_padding *padding)
{
	const struct mw_member *member = padding->member;
	const char *tag = padding->access->datum.type->tag;
	struct mw_patch *patch = padder->patch;
	const struct mw_source *source = read_source(patch, member->declared.file, tag);
	const struct mw_token *field = source ? java_find_field(source, tag, member->name) : NULL;

	if (!field)
		return mw_patch_refuse(patch, "the declaration of %s was not found",
				       padding->access->field);
	if (member->type->kind == MW_TYPE_SCALAR &&
	    !mw_token_is(java_type_before(field), member->type->name))
		return mw_patch_refuse_changed(patch, source);
	if (padding->before && mw_token_is(field - 1, ","))
		split_declaration(patch, field, field - 1, pads_like(padder, field, member->type));
	else if (padding->before)
		mw_patch_line_before(patch, java_statement_start(field), "%s",
				     pads_like(padder, field, member->type));
	return !padding->after || pad_after(padder, field, member->type);
}

/* The program's field with which the holder of @access's object starts, or NULL. */
static const struct mw_token *holder_of(struct mw_patch *patch,
					const struct mw_finding_access *access)
{
	const char *holder = access->datum.holder, *dot = holder ? strchr(holder, '.') : NULL;
	const struct mw_source *source = dot && access->datum.declared.file ?
						 mw_patch_read(patch, access->datum.declared.file) :
						 NULL;

	if (!source)
		return NULL;
	return java_find_field(
		source, mw_patch_format(patch, "%.*s", (int)(dot - holder), holder),
		mw_patch_format(patch, "%.*s", (int)strcspn(dot + 1, ".["), dot + 1));
}

/* If "new Class(...)" starts at @token, and has no body, its last token. */
static const struct mw_token *plain_allocation(const struct mw_token *token, const char *class)
{
	if (!mw_token_is(token++, "new"))
		return NULL;
	while (mw_tokens_match(token, "$ ."))
		token += 2;
	if (!mw_token_is(token++, class))
		return NULL;
	token = mw_token_past_angles(token) ?: token;
	return mw_token_is(token, "(") && token->partner && !mw_token_is(token->partner + 1, "{") ?
		       token->partner :
		       NULL;
}

static bool statement_names(const struct mw_token *token, const struct mw_token *name)
{
	while (token->parent &&
	       (!mw_token_is(token->parent, "{") || mw_token_in(token->parent - 1, "= ]")))
		token = token->parent;
	for (const struct mw_token *each = java_statement_start(token);
	     each < token && java_step(each); each++)
		if (mw_tokens_equal(each, name))
			return true;
	return false;
}

static void list_allocations(const struct mw_source *source, const char *class,
			     const struct mw_token *holder, struct mw_tokens *ends)
{
	mw_for_each_token(token, source)
		if (ends->list.count <= MAX_GUESSED_ALLOCATIONS && java_step(token) &&
		    plain_allocation(token, class) && (!holder || statement_names(token, holder)))
			mw_tokens_add(ends, plain_allocation(token, class));
}

/* Padding an object that is not contended only costs memory, so a few candidates can all get it. */
static bool find_allocations(struct mw_patch *patch, const struct mw_finding_access *access,
			     struct mw_tokens *all)
{
	const struct mw_token *holder = holder_of(patch, access);
	const struct mw_source *source =
		holder ? holder->source :
			 read_source(patch, access->location.file,
				     access->location.function ?: "the code");
	const char *class = access->datum.type->tag;
	struct mw_tokens ends = {};
	bool is_found;

	if (source && holder)
		list_allocations(source, class, holder, &ends);
	if (source && !ends.list.count)
		list_allocations(source, class, NULL, &ends);
	is_found = ends.list.count && ends.list.count <= MAX_GUESSED_ALLOCATIONS;
	mw_vec_for_each(end, &ends.list)
		mw_tokens_add(all, *end);
	mw_vec_free(&ends.list);
	return is_found || mw_patch_refuse(patch, "it is not sure where the %s is created", class);
}

/* A subclass pads only an object's end. In front of it mostly lies its holder, which every access reads. */
static void pad_holders(struct padder *padder, const struct mw_tokens *holders)
{
	static const struct mw_type reference = { .kind = MW_TYPE_POINTER };
	struct mw_tokens bodies = {};

	mw_vec_for_each(holder, &holders->list)
		if (!java_has_modifier(*holder, "static") &&
		    !mw_token_is(java_class_of((*holder)->parent) - 1, "interface") &&
		    mw_tokens_add(&bodies, (*holder)->parent))
			mw_patch_member_last(padder->patch, (*holder)->parent, "%s",
					     pads_like(padder, *holder, &reference));
	mw_vec_free(&bodies.list);
}

static bool can_be_subclassed(const struct mw_type *type)
{
	return !strcmp(type->name, "java.lang.Object") ||
	       mw_text_starts_with(type->name, "java.util.concurrent.atomic.Atomic");
}

static bool pad_library_objects(struct padder *padder)
{
	struct mw_tokens ends = {}, holders = {};
	struct mw_patch *patch = padder->patch;
	bool is_good = true;

	mw_vec_for_each(access, &patch->finding->accesses) {
		enum java_data data = java_data_of(access);

		if (!is_good || !access->write ||
		    (data != JAVA_LIBRARY_FIELD && data != JAVA_HEADER))
			continue;
		is_good = can_be_subclassed(access->datum.type) ?
				  find_allocations(patch, access, &ends) :
				  mw_patch_refuse(patch, "no subclass can pad %s", access->field);
		if (holder_of(patch, access))
			mw_tokens_add(&holders, holder_of(patch, access));
	}
	mw_vec_for_each(end, &ends.list)
		mw_patch_after(
			patch, *end, " { %s }",
			keep(patch, java_declare_tail(patch->line_size, &(unsigned int){ 1 })));
	pad_holders(padder, &holders);
	mw_vec_free(&holders.list);
	mw_vec_free(&ends.list);
	return is_good;
}

static bool pad_array(struct mw_patch *patch)
{
	const struct mw_finding_access *access = patch->pattern->a, *other = patch->pattern->b;
	const struct mw_type *elements = java_member_of(access)->type;
	unsigned int margin = max(patch->line_size / elements->element->size, 1);

	if (patch->pattern->shape != MW_SHAPE_THREAD_SLOTS)
		return (java_data_of(other) != JAVA_ELEMENT || !java_same_object(access, other)) &&
		       java_spread_array(patch, access, holder_of(patch, access), 1, margin);
	if (elements->size / elements->element->size > MAX_SLOTS)
		return mw_patch_refuse(patch,
				       "the array is too long to give each element a cache line");
	return java_spread_array(patch, access, holder_of(patch, access), margin, margin);
}

bool mw_patch_java(struct mw_patch *patch)
{
	struct padder padder = { patch, 1 };
	struct java_paddings plan;
	bool is_good = true;

	if (!java_member_of(patch->pattern->a) || !java_member_of(patch->pattern->b) ||
	    patch->pattern->shape == MW_SHAPE_SHORT_ROWS)
		return false;
	if (java_data_of(patch->pattern->a) == JAVA_ELEMENT)
		return pad_array(patch);
	if (java_data_of(patch->pattern->a) != JAVA_OWN_FIELD &&
	    java_same_object(patch->pattern->a, patch->pattern->b))
		return false;
	plan = java_plan_padding(patch->finding);
	mw_vec_for_each(padding, &plan.list)
		is_good = is_good && pad_field(&padder, padding);
	mw_vec_free(&plan.list);
	return is_good &&
	       (java_data_of(patch->pattern->a) == JAVA_OWN_FIELD ||
		pad_library_objects(&padder)) &&
	       java_searches_ended(patch);
}
