// SPDX-License-Identifier: GPL-2.0-only
/*
 * Patches for the program's own structs. Fields are parted by empty arrays of an aligned type, under
 * repr(C). Unlike a wrapper, those leave the type of every expression as it is.
 */
#include "explain/patch/rust/crate.h"

/* An empty array has each of these traits if its element has. */
#define DERIVABLE "Debug Clone Copy PartialEq Eq PartialOrd Ord Hash"

static const struct mw_token *body_of(const struct mw_token *name)
{
	const struct mw_token *body =
		mw_token_find(mw_token_past_angles(name + 1) ?: name, "{ ( ;");

	return body->partner && body->partner > body ? body : NULL;
}

static const struct mw_token *find_field(const struct mw_token *body, const char *name)
{
	for (const struct mw_token *token = body + 1; token < body->partner;
	     token = mw_token_skip(token))
		if (mw_token_is(token, name) && mw_token_is(token + 1, ":"))
			return token;
	return NULL;
}

static bool has_fields_of(const struct mw_token *body, const struct mw_type *type)
{
	mw_vec_for_each(member, &type->members)
		if (mw_token_is(body, "{") && !find_field(body, member->name))
			return false;
	return body;
}

static const struct mw_token *attribute_word(const struct mw_token *name, const char *words)
{
	for (const struct mw_token *token = rust_item_start(name - 1); token < name; token++)
		if (mw_token_in(token, words))
			return token;
	return NULL;
}

/* The name in the one declaration of @type. */
static const struct mw_token *find_struct(const struct rust_crate *crate,
					  const struct mw_type *type)
{
	const char *name = mw_patch_last_name(crate->patch, type->tag ?: "");
	const struct mw_token *found = NULL;
	size_t count = 0;

	rust_for_each_token(token, crate) {
		if (mw_token_is(token, name) && mw_token_is(token - 1, "struct") &&
		    has_fields_of(body_of(token), type)) {
			found = token;
			count++;
		}
	}
	if (count != 1)
		mw_patch_refuse(crate->patch, "the crate has %s struct %s with those fields",
				count ? "more than one" : "no", name);
	else if (attribute_word(found, "packed transparent Pod AsBytes IntoBytes"))
		mw_patch_refuse_at(crate->patch, found, "the struct's layout is fixed");
	else
		return found;
	return NULL;
}

bool rust_align_struct(struct rust_crate *crate, const struct mw_type *type)
{
	const struct mw_token *name = find_struct(crate, type);

	if (name)
		mw_patch_line_before(crate->patch, rust_visibility_start(name - 1),
				     "#[repr(align(%u))]", crate->patch->line_size);
	return name;
}

static const struct placed_member *placed_at(const struct layout *layout,
					     const struct mw_token *field)
{
	mw_vec_for_each(placed, &layout->members)
		if (mw_token_is(field, placed->member->name) && mw_token_is(field + 1, ":"))
			return placed;
	return NULL;
}

/* Whether "Self" at @token stands for the struct @name. */
static bool is_self(const struct mw_token *token, const struct mw_token *name)
{
	for (const struct mw_token *open = token->parent; open; open = open->parent) {
		const struct mw_token *head = open, *type;

		while (head[-1].kind != MW_TOKEN_END && !mw_token_in(head - 1, "; { } ]"))
			head--;
		if (!mw_token_is(head + mw_token_is(head, "unsafe"), "impl"))
			continue;
		type = mw_token_find(head, "for {");
		type = mw_token_is(type, "for")	      ? type + 1 :
		       mw_token_past_angles(head + 1) ?:
							head + 1;
		while (mw_tokens_match(type, "$ ::"))
			type += 2;
		return mw_tokens_equal(type, name);
	}
	return false;
}

/* The "{" of a literal or pattern at @token that lists all fields, or NULL. */
static const struct mw_token *full_listing(const struct layout *layout,
					   const struct mw_token *token)
{
	const struct mw_token *before = rust_path_start(token) - 1, *open = token + 1, *field;
	bool has_field = false;

	if (mw_token_is(open, "::"))
		open = mw_token_past_angles(open + 1);
	if (!mw_token_is(open, "{") || !open->partner || mw_token_in(before, "struct impl ->"))
		return NULL;
	for (field = open + 1; field < open->partner; field = mw_token_find(field, ",") + 1)
		if (mw_token_is(field, ".."))
			return NULL;
	for (field = open + 1; mw_token_in(field, "ref mut #");)
		field = mw_token_is(field, "#") ? mw_token_skip(field + 1) : field + 1;
	mw_vec_for_each(placed, &layout->members)
		has_field |= mw_token_is(field, placed->member->name);
	return has_field && mw_token_in(field + 1, ": ,") ? open : NULL;
}

static void add_marker(const struct rust_crate *crate, const struct layout *layout,
		       const struct mw_token *name, const struct mw_token *field, const char *type)
{
	struct mw_patch *patch = crate->patch;
	const struct mw_token *keyword = name - 1, *visibility = rust_visibility_start(field),
			      *open;

	/* Whoever may list all of the fields must be able to list this one. */
	mw_patch_line_before(patch, rust_item_start(field), "%s_before_%.*s: [%s; 0],",
			     visibility < field ?
				     mw_patch_format(patch, "%s ",
						     mw_patch_quote(patch, visibility, field - 1)) :
				     "",
			     MW_TOKEN_TEXT(field), type);
	rust_for_each_token(token, crate) {
		if (token - 1 == keyword || !(mw_tokens_equal(token, name) ||
					      (mw_token_is(token, "Self") && is_self(token, name))))
			continue;
		open = full_listing(layout, token);
		if (open)
			mw_patch_line_before(patch, open + 1, "_before_%.*s: [],",
					     MW_TOKEN_TEXT(field));
	}
}

static void define_marker(struct mw_patch *patch, const struct mw_token *name, const char *type)
{
	const struct mw_token *start = rust_item_start(name - 1),
			      *visibility = rust_visibility_start(name - 1);
	const char *traits = "";

	for (const struct mw_token *token = start; token < visibility; token++)
		if (mw_token_in(token, DERIVABLE))
			traits = mw_patch_format(patch, "%s%s%.*s", traits, *traits ? ", " : "",
						 MW_TOKEN_TEXT(token));
	mw_patch_above(patch, start, "%s#[repr(align(%u))]\n%s %s;\n",
		       *traits ? mw_patch_format(patch, "#[derive(%s)]\n", traits) : "",
		       patch->line_size, mw_patch_quote(patch, visibility, name - 1), type);
	if (!attribute_word(name, "C"))
		mw_patch_line_before(patch, visibility, "#[repr(C)]");
}

static bool has_foreign_derive(const struct mw_token *name)
{
	const struct mw_token *derive = attribute_word(name, "derive");

	for (const struct mw_token *token = derive; derive && token < name; token++)
		if (token->kind == MW_TOKEN_WORD && token->parent &&
		    mw_token_is(token->parent - 1, "derive") &&
		    !mw_token_in(token, "Default " DERIVABLE))
			return true;
	return false;
}

static bool has_other_name(const struct rust_crate *crate, const struct mw_token *name)
{
	rust_for_each_token(token, crate)
		if (mw_tokens_equal(token, name) &&
		    (mw_token_is(token + 1, "as") || mw_tokens_match(token - 3, "type $ =") ||
		     (token != name && mw_token_in(token - 1, "struct enum"))))
			return true;
	return false;
}

static bool mark_fields(const struct rust_crate *crate, const struct layout *layout)
{
	const struct mw_token *name = find_struct(crate, layout->type),
			      *body = name ? body_of(name) : NULL;
	const struct placed_member *previous = NULL, *placed;
	const char *type;

	if (!body)
		return false;
	if (!mw_token_is(body, "{") || has_foreign_derive(name) || has_other_name(crate, name))
		return mw_patch_refuse_at(crate->patch, name,
					  "no field can safely be added to the struct");
	type = mw_patch_new_name(crate->patch,
				 mw_patch_format(crate->patch, "%.*sLine", MW_TOKEN_TEXT(name)));
	define_marker(crate->patch, name, type);
	for (const struct mw_token *field = body + 1; field < body->partner;
	     field = mw_token_skip(field)) {
		placed = placed_at(layout, field);
		if (!placed)
			continue;
		if (previous && (previous->writers || placed->writers) &&
		    !(previous->writers && placed->writers && previous->group == placed->group))
			add_marker(crate, layout, name, field, type);
		previous = placed;
	}
	return true;
}

bool rust_part_fields(struct rust_crate *crate, const struct layout *layout)
{
	bool good = true;

	mw_vec_for_each(placed, &layout->members)
		if (good && placed->writers)
			good = mw_type_is_own_record(placed->member->type) &&
			       rust_align_struct(crate, placed->member->type);
	if (good)
		return true;
	mw_patch_start_over(crate->patch);
	return mark_fields(crate, layout);
}
