// SPDX-License-Identifier: GPL-2.0-only
/*
 * Patches for the program's own structs and classes. Members keep their order, since initialisers may
 * depend on it. Where an allocator cannot be made to honour an alignment, padding does the job.
 */
#include <inttypes.h>
#include <string.h>

#include "explain/patch/c/family.h"

static const char *attribute(const struct c_program *program)
{
	return mw_patch_format(program->patch, "__attribute__((aligned(%u)))",
			       program->patch->line_size);
}

/* A .h file may be read as C and as C++, and only the attribute needs no header in either. */
const char *c_alignment(const struct c_program *program, const struct mw_source *source)
{
	bool may_be_c =
		!c_is_cxx(program) || (c_is_header(source) && strstr(source->text, "__cplusplus"));

	if (!may_be_c || strstr(source->text, "<stdalign.h>"))
		return mw_patch_format(program->patch, "alignas(%u)", program->patch->line_size);
	return c_is_header(source) ?
		       attribute(program) :
		       mw_patch_format(program->patch, "_Alignas(%u)", program->patch->line_size);
}

static bool refuse_conditional(struct mw_patch *patch, const struct mw_token *name)
{
	return mw_patch_refuse_at(patch, name, "an #if runs through the declaration");
}

bool c_align_declaration(struct c_program *program, const struct mw_token *name)
{
	struct mw_patch *patch = program->patch;
	struct c_declaration declaration;
	const struct mw_token *end = name->parent;
	bool takes_attribute;

	/* A pointer to a function has its name in brackets. */
	if (mw_tokens_match(end, "( * $ ) (")) {
		mw_patch_after(patch, c_argument_end(end) - 1, " %s", attribute(program));
		return true;
	}
	if (!c_declares(name, &declaration) || mw_token_is(name->parent, "("))
		return mw_patch_refuse_at(patch, name, "memwatch cannot make out the declaration");
	end = mw_token_is(declaration.end, ":") ? mw_token_find(declaration.end, ", ; = {") :
						  declaration.end;
	/* alignas would apply to all of the names, or would have to be repeated at the definition. */
	takes_attribute = declaration.has_siblings || end != declaration.end ||
			  declaration.is_reference || c_is_declared(&declaration, "extern") ||
			  (c_record_keyword(name->parent) && c_is_declared(&declaration, "static"));
	/* Only the name is known to be in the build. An edit beyond an #if might be left out. */
	if (!takes_attribute && !c_has_directive_between(declaration.start, name))
		mw_patch_before(patch, declaration.start, "%s ",
				c_alignment(program, name->source));
	else if (!c_has_directive_between(name, end - 1))
		mw_patch_after(patch, end - 1, " %s", attribute(program));
	else
		return refuse_conditional(patch, name);
	return true;
}

static const struct mw_token *find_member(struct mw_patch *patch, const struct mw_member *member)
{
	const struct mw_declared *at = &member->declared;
	const struct mw_token *name = mw_patch_find(patch, at->file, at->line, member->name);

	for (; name && name->line == at->line && name->kind != MW_TOKEN_END; name++)
		if (mw_token_is(name, member->name) &&
		    !mw_token_in(name - 1, "struct union class") &&
		    (c_record_keyword(name->parent) || mw_tokens_match(name->parent, "( * $ ) (")))
			return name;
	if (name)
		mw_patch_refuse_changed(patch, name->source);
	return NULL;
}

/* A macro such as OBJECT_HEAD or LINKS(node) declares members whose names are not on its line. */
static bool comes_from_macro(struct mw_patch *patch, const struct mw_member *member)
{
	const struct mw_source *source = mw_patch_read(patch, member->declared.file);
	const struct mw_token *first =
		source ? mw_source_line(source, member->declared.line) : NULL;

	return first && first->kind == MW_TOKEN_WORD && first->line == member->declared.line &&
	       c_record_keyword(first->parent) &&
	       !mw_source_find(source, first->line, member->name) &&
	       (mw_token_in(first + 1, "( ;") || first[1].line > first->line);
}

/* The "{" of @type. Each member must be where the debug info has it. */
static const struct mw_token *find_body(struct c_program *program, const struct mw_type *type)
{
	struct mw_patch *patch = program->patch;
	const struct mw_token *body = NULL, *name;

	mw_vec_for_each(member, &type->members) {
		if (!member->name || !member->declared.file || comes_from_macro(patch, member))
			continue;
		name = find_member(patch, member);
		if (!name)
			return NULL;
		body = body ?: mw_token_is(name->parent, "(") ? name->parent->parent : name->parent;
	}
	if (!body || !c_record_keyword(body)) {
		mw_patch_refuse(patch, "the declaration of %s was not found",
				type->name ?: "the type");
		return NULL;
	}
	program->anchor = body;
	for (name = c_record_keyword(body); name <= mw_token_find(body, ";"); name++) {
		if ((name < body || name > body->partner) &&
		    (mw_token_in(name, "packed __packed __packed__ PACKED") ||
		     (name == body - 1 && strstr(body->source->text, "pragma pack")))) {
			mw_patch_refuse_at(patch, body, "a packed struct may describe a format,");
			return NULL;
		}
	}
	return body;
}

static void show(const struct c_program *program, const struct mw_token *body)
{
	if (!body || !c_is_cxx(program) || !mw_token_is(mw_token_find(body, ";"), ";"))
		return;
	program->patch->shown = c_statement_start(body);
	program->patch->shown_last = mw_token_find(body, ";");
}

static bool refuse_pinned(const struct c_family *family)
{
	return mw_patch_refuse_at(family->program->patch, family->pinned,
				  "the program depends on the type's size or bytes");
}

static bool pad_member(const struct c_family *family, const struct mw_token *name)
{
	struct mw_patch *patch = family->program->patch;
	struct c_declaration declaration;

	if (family->positional)
		return mw_patch_refuse_at(
			patch, family->positional,
			"the allocator ignores alignment, and padding would shift the initialiser");
	if (!c_declares(name, &declaration) ||
	    mw_token_is(mw_token_find(declaration.type_end + 1, ", ;"), ",") !=
		    declaration.has_siblings)
		return mw_patch_refuse_at(patch, name, "memwatch cannot make out the declaration");
	if (c_has_directive_between(declaration.start, name))
		return refuse_conditional(patch, name);
	if (c_argument_end(declaration.type_end + 1) > name) {
		mw_patch_line_before(patch, declaration.start, "char before_%.*s[%u];",
				     MW_TOKEN_TEXT(name), patch->line_size);
		return true;
	}
	if (!mw_token_is(name - 1, ",") || mw_token_is(declaration.type_end, "}"))
		return mw_patch_refuse_at(patch, name, "memwatch cannot split the declaration");
	mw_patch_replace(patch, name - 1, name - 1, "; char before_%.*s[%u]; %s",
			 MW_TOKEN_TEXT(name), patch->line_size,
			 mw_patch_quote(patch, declaration.start, declaration.type_end));
	return true;
}

bool c_part_members(struct c_program *program, const struct mw_type *type,
		    const struct mw_members *members)
{
	const struct mw_token *body = find_body(program, type), *name;
	struct c_family family = {};
	bool good = body && c_family_init(&family, program, body) &&
		    (!family.pinned || refuse_pinned(&family));
	/* What was aligned before is allocated rightly already. */
	bool aligns = good && (type->align >= program->patch->line_size || c_family_align(&family));

	if (good && !aligns)
		mw_patch_start_over(program->patch);
	mw_vec_for_each(member, &members->list) {
		name = good ? find_member(program->patch, *member) : NULL;
		good = name &&
		       (aligns ? c_align_declaration(program, name) : pad_member(&family, name));
	}
	show(program, body);
	c_family_uninit(&family);
	return good;
}

/* Compilers disagree about several attributes on one class, but not about those on a member. */
static bool align_record(struct c_program *program, const struct mw_type *type,
			 const struct mw_token *body)
{
	const struct mw_token *keyword = c_record_keyword(body), *name;
	const struct mw_member *first = type->members.items;
	bool is_bare;

	c_record_body(keyword, &name);
	is_bare = (name ?: body) == keyword + 1 && !mw_token_is(body->partner + 1, "__attribute__");
	if ((!is_bare || !c_is_cxx(program)) && first->name && first->declared.file &&
	    !comes_from_macro(program->patch, first))
		return c_align_declaration(program, find_member(program->patch, first));
	mw_patch_after(program->patch, keyword, " %s",
		       is_bare && c_is_cxx(program) ? c_alignment(program, body->source) :
						      attribute(program));
	return true;
}

static bool pad_record(const struct c_family *family, const struct mw_type *type,
		       const struct mw_token *body)
{
	struct mw_patch *patch = family->program->patch;

	mw_patch_start_over(patch);
	if (family->pinned)
		return refuse_pinned(family);
	if (type->open_ended || type->is_union || type->align >= patch->line_size)
		return mw_patch_refuse_at(patch, family->placed, "the allocator ignores alignment");
	mw_patch_member_last(patch, body, "char %s[%" PRIu64 "];",
			     mw_patch_new_name(patch, "padding"), patch->line_size - type->align);
	return true;
}

bool c_part_objects(struct c_program *program, const struct mw_type *type)
{
	const struct mw_token *body = find_body(program, type);
	struct c_family family = {};
	bool good = body && c_family_init(&family, program, body);

	if (good && !c_family_align(&family))
		good = pad_record(&family, type, body);
	else if (good && family.pinned && type->size % program->patch->line_size)
		good = refuse_pinned(&family);
	else if (good && type->align < program->patch->line_size)
		good = align_record(program, type, body);
	show(program, body);
	c_family_uninit(&family);
	return good;
}
