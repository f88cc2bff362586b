// SPDX-License-Identifier: GPL-2.0-only
#include "explain/patch/c/family.h"

#define MAX_TYPES 64
#define MAX_VARIABLES 4096
/* These templates hold their argument within themselves. */
#define HOLDERS "array optional pair tuple variant atomic"
#define USE_BYTES "fwrite fread write read pwrite pread send recv sendto recvfrom memcmp"

static void add_type(struct c_family *family, const struct mw_token *name)
{
	mw_vec_for_each(known, &family->types.list)
		if (mw_tokens_equal(*known, name))
			return;
	*mw_vec_push(&family->types.list) = name;
}

static void note_initialiser(struct c_family *family, const struct mw_token *open)
{
	if (!mw_token_is(open, "{"))
		return;
	for (const struct mw_token *token = open; token < open->partner; token++)
		if (mw_token_is(token, "{") && !mw_token_in(token + 1, ". [ { }") &&
		    !mw_tokens_match(token + 1, "0 }"))
			family->positional = token;
}

static void add_record(struct c_family *family, const struct mw_token *body, int depth);

static bool lies_elsewhere(const struct c_declaration *declaration, const struct mw_token *type)
{
	const struct mw_token *angle = mw_token_find(declaration->type, "< ;");

	return declaration->nr_stars || declaration->is_reference || mw_token_is(type + 1, "*") ||
	       (angle < type && !mw_token_in(angle - 1, HOLDERS));
}

/* Takes the names that the statement or parameter declares with @type. */
static void add_declared(struct c_family *family, const struct mw_token *type, int depth)
{
	const struct mw_token *end =
		mw_token_find(type, mw_token_is(type->parent, "(") ? "," : ";");
	struct c_declaration declaration;

	for (const struct mw_token *name = mw_token_skip(type); name < end;
	     name = mw_token_skip(name)) {
		if (mw_token_is(name, "{") && mw_token_in(name - 1, ") const"))
			break;
		if (!c_declares(name, &declaration) || type > declaration.type_end ||
		    type < declaration.type)
			continue;
		if (c_is_declared(&declaration, "typedef"))
			add_type(family, name);
		else if (family->variables.list.count < MAX_VARIABLES)
			*mw_vec_push(&family->variables.list) = name;
		note_initialiser(family, declaration.end + mw_token_is(declaration.end, "="));
		if (!lies_elsewhere(&declaration, type) && !c_is_parameter_list(name + 1))
			add_record(family, name->parent, depth + 1);
	}
}

static void add_record(struct c_family *family, const struct mw_token *body, int depth)
{
	const struct mw_token *keyword = c_record_keyword(body), *name;

	if (!keyword || depth > MW_MAX_TYPE_DEPTH)
		return;
	c_record_body(keyword, &name);
	if (name)
		add_type(family, name);
	else if (mw_token_is(body->partner + 1, ";"))
		add_record(family, body->parent, depth + 1);
	add_declared(family, body, depth);
	for (const struct mw_token *token = body + 1; token < body->partner;
	     token = mw_token_skip(token))
		if (mw_tokens_match(token, "operator new"))
			family->placed = token;
}

static const struct mw_token *call_around(const struct mw_token *token, const char *functions)
{
	for (token = token->parent; mw_token_is(token, "("); token = token->parent)
		if (mw_token_in(token - 1, functions))
			return token - 1;
	return NULL;
}

/* @value is cast to a pointer to the record. */
static void note_cast(struct c_family *family, const struct mw_token *value)
{
	if (mw_token_is(value, "(") && mw_token_is(mw_token_find(value + 1, "+"), "+"))
		*mw_vec_push(&family->carvings.list) = value;
	else if (mw_tokens_match(value + mw_token_is(value, "("), "& $ ["))
		family->placed = value;
}

static void note_mention(struct c_family *family, const struct mw_token *type)
{
	const struct mw_token *start = c_statement_start(type), *name;
	const struct mw_token *before = type - 1 - mw_token_in(type - 1, "struct union class");
	const struct mw_token *after = mw_token_past_angles(type + 1) ?: type + 1;
	const struct mw_token *keyword = mw_token_find(start, "struct class ; {");
	const struct mw_token *body = c_record_body(keyword, &name);

	if (mw_tokens_match(start, "using $ ="))
		add_type(family, start + 1);
	else if (body && keyword < type && type < body)
		add_record(family, body, 0);
	else if (mw_tokens_match(after, "* )") || mw_tokens_match(after, "* > ("))
		note_cast(family, after + 2);
	else if (mw_token_is(before, ")") && before->partner &&
		 mw_token_is(before->partner - 1, "new") && !mw_token_is(before - 1, "nothrow"))
		family->placed = type;
	else if (mw_token_is(after, "{") || (mw_token_is(before, "(") && mw_token_is(after, ")")))
		note_initialiser(family, after + mw_token_is(after, ")"));
	else
		add_declared(family, type, 0);
	if (call_around(type, "static_assert _Static_assert BUILD_BUG_ON"))
		family->pinned = type;
}

static bool is_type(const struct c_family *family, const struct mw_token *token)
{
	mw_vec_for_each(type, &family->types.list)
		if (mw_tokens_equal(*type, token))
			return true;
	return false;
}

/* Whether the expression in which @name is the last word is @nr_stars pointers away from an object. */
static bool leads_to_object(const struct c_family *family, const struct mw_token *name,
			    unsigned int nr_stars)
{
	const struct mw_token *local = c_local_declaration(name, family->program->anchor);
	struct c_declaration declaration;

	if (local != name) {
		for (const struct mw_token *token = c_expression_start(name) - 1;
		     mw_token_is(token, "*"); token--)
			nr_stars++;
		for (const struct mw_token *token = name + 1; mw_token_is(token, "[");
		     token = mw_token_skip(token))
			nr_stars++;
	}
	mw_vec_for_each(variable, &family->variables.list)
		if ((local ? *variable == local :
			     mw_tokens_equal(*variable, name) && !c_scope_end(*variable)) &&
		    c_declares(*variable, &declaration) &&
		    /* Without a star, the type may be a typedef of a pointer. */
		    (!declaration.nr_stars ||
		     declaration.nr_stars + declaration.nr_dimensions == nr_stars))
			return true;
	return false;
}

static bool has_size_of_object(const struct c_family *family, const struct mw_token *open)
{
	for (const struct mw_token *token = open; token < open->partner; token++) {
		const struct mw_token *after = token + 1;

		while (mw_token_is(after, "["))
			after = mw_token_skip(after);
		if (token->kind != MW_TOKEN_WORD || mw_token_in(after, ". ->"))
			continue;
		if (is_type(family, token) ?
			    !mw_token_is(after, "*") :
			    c_sizeof_around(token) && leads_to_object(family, token, 0))
			return true;
	}
	return false;
}

static bool is_assigned_to_pointer(const struct c_family *family, const struct mw_token *call)
{
	const struct mw_token *token = call, *start;

	if (mw_token_is(call - 1, "(") && mw_token_is(call - 2, ">"))
		token--;
	for (start = c_statement_start(token); token > start && !mw_token_is(token, "=");)
		token = token[-1].partner ?: token - 1;
	if (!mw_token_is(token--, "="))
		return false;
	while (mw_token_is(token, "]") && token->partner)
		token = token->partner - 1;
	return token->kind == MW_TOKEN_WORD && leads_to_object(family, token, 1);
}

static bool has_sizeof(const struct mw_token *open)
{
	return mw_token_is(mw_token_find(open + 1, "sizeof"), "sizeof");
}

static void note_call(struct c_family *family, const struct mw_token *name,
		      const struct mw_token *site)
{
	bool is_at_site = site && site->source == name->source && site->line == name->line;
	bool allocates;

	if (mw_token_in(name, USE_BYTES) && has_size_of_object(family, name + 1))
		family->pinned = name;
	/* A function that knows the type, such as queue_alloc(), is seen to within. */
	if (mw_token_in(name, "malloc calloc realloc aligned_alloc posix_memalign memalign"))
		allocates = is_at_site || has_size_of_object(family, name + 1) ||
			    is_assigned_to_pointer(family, name);
	else if (c_calls_allocator(name))
		allocates = has_size_of_object(family, name + 1) ||
			    (is_at_site && is_assigned_to_pointer(family, name));
	else
		allocates = has_sizeof(name + 1) && !mw_token_in(name, "memset memcpy") &&
			    has_size_of_object(family, name + 1) &&
			    is_assigned_to_pointer(family, name);
	if (allocates)
		*mw_vec_push(&family->allocations.list) = name;
}

static bool add_mentions(struct c_family *family, const struct mw_token *type,
			 struct mw_sources *all)
{
	struct c_program *program = family->program;
	struct mw_sources files = {};
	bool good = c_files_seeing(program, type->source,
				   mw_patch_quote(program->patch, type, type), &files) &&
		    c_files_seeing(program, type->source, "alloc", all);

	mw_vec_for_each(file, &files.list) {
		mw_sources_add(all, *file);
		mw_for_each_token(token, *file)
			if (mw_tokens_equal(token, type) && !mw_token_in(token - 1, ". ->"))
				note_mention(family, token);
	}
	mw_vec_free(&files.list);
	return good;
}

bool c_family_init(struct c_family *family, struct c_program *program, const struct mw_token *body)
{
	const struct mw_token *site = c_allocation_site(program, program->patch->pattern->a);
	struct mw_sources files = {};
	bool good = true;

	*family = (struct c_family){ program };
	mw_sources_add(&files, body->source);
	add_record(family, body, 0);
	for (size_t i = 0; good && i < family->types.list.count; i++)
		good = i < MAX_TYPES ?
			       add_mentions(family, family->types.list.items[i], &files) :
			       mw_patch_refuse(program->patch, "too many types would change");
	mw_vec_for_each(file, &files.list)
		mw_for_each_token(token, *file)
			if (good && mw_tokens_match(token, "$ (") && token[1].partner &&
			    !mw_token_in(token, "if while for switch return sizeof") &&
			    !c_is_parameter_list(token + 1))
				note_call(family, token, site);
	mw_vec_free(&files.list);
	return good;
}

/* For "(block + OFFSET)" after "block = allocate(OFFSET + ...)", rounds up both offsets. */
static bool align_carving(struct c_family *family, const struct mw_token *open)
{
	const struct mw_token *block = open + 1, *offset = open + 3, *start = c_outermost(open),
			      *call;
	size_t length = open->partner - offset;
	const char *rounded;

	if (!open->partner || !mw_tokens_match(block, "$ +"))
		return false;
	for (call = open; call > start; call--)
		if (mw_tokens_equal(call - 2, block) && mw_token_is(call - 1, "="))
			break;
	if (!c_calls_allocator(call) || mw_token_in(call, "malloc calloc") ||
	    !mw_tokens_same(call + 2, offset, length) || !mw_token_is(call + 2 + length, "+"))
		return false;
	rounded = c_whole_lines(family->program, offset, open->partner);
	mw_patch_replace(family->program->patch, offset, open->partner - 1, "%s", rounded);
	mw_patch_replace(family->program->patch, call + 2, call + 1 + length, "%s", rounded);
	return c_align_call(family->program, call, false);
}

bool c_family_align(struct c_family *family)
{
	mw_vec_for_each(call, &family->allocations.list)
		if (!c_align_call(family->program, *call, has_size_of_object(family, *call + 1)))
			family->placed = *call;
	mw_vec_for_each(open, &family->carvings.list)
		if (!align_carving(family, *open))
			family->placed = *open;
	/* In C, an object on the heap comes from some call, so then that call was not recognised. */
	if (!c_is_cxx(family->program) && !family->allocations.list.count &&
	    !family->carvings.list.count &&

	    family->program->patch->finding->object.storage == MW_STORAGE_HEAP)
		family->placed = family->program->anchor;
	return !family->placed;
}

void c_family_uninit(struct c_family *family)
{
	mw_vec_free(&family->types.list);
	mw_vec_free(&family->variables.list);
	mw_vec_free(&family->allocations.list);
	mw_vec_free(&family->carvings.list);
}
