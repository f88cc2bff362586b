// SPDX-License-Identifier: GPL-2.0-only
/* Padding in a Go struct. A literal that lists the fields in order, without keys, gets keys. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/go.h"

#define MAX_NESTING 16
#define MAX_MODULE_DEPTH 8

struct fields {
	MW_DECLARE_VEC(const struct go_name *) list;
};

static struct fields fields_of(struct go_package *package, const struct mw_token *keyword)
{
	struct fields fields = {};

	go_spend(package, package->names.count);
	mw_vec_for_each(name, &package->names)
		if ((*name)->owner == keyword)
			*mw_vec_push(&fields.list) = *name;
	return fields;
}

/* Follows the names of types, and of pointers to them, to what they stand for. NULL if that is imported. */
static const struct mw_token *resolve(struct go_package *package, const struct mw_token *type)
{
	for (int i = 0; type && i < MAX_NESTING; i++) {
		const struct go_name *name;

		type += mw_token_is(type, "*");
		if (mw_token_in(type, "struct map ["))
			return type;
		name = mw_token_is(type + 1, ".") ? NULL : go_look_up(package, type, type);
		type = name && name->kind == GO_TYPE ? name->type : NULL;
	}
	return NULL;
}

static bool has_members(struct go_package *package, const struct mw_token *keyword,
			const struct mw_type *type)
{
	struct fields fields = fields_of(package, keyword);
	bool same = fields.list.count == type->members.count;

	for (size_t i = 0; same && i < fields.list.count; i++)
		same = mw_token_is(fields.list.items[i]->token, type->members.items[i].name);
	mw_vec_free(&fields.list);
	return same;
}

/* The struct that @name leads to, if that could be @type. One without a name is known by its first field. */
static const struct mw_token *candidate_at(struct go_package *package, const struct go_name *name,
					   const struct mw_type *type)
{
	const struct mw_token *keyword = NULL;

	if (type->tag && name->kind == GO_TYPE && mw_token_is(name->token, type->tag))
		keyword = resolve(package, name->type);
	if (!type->tag && name->kind == GO_FIELD && name->first == name->owner + 2 &&
	    !name->index && mw_token_is(name->token, type->members.items->name))
		keyword = name->owner;
	return mw_token_is(keyword, "struct") && has_members(package, keyword, type) ? keyword :
										       NULL;
}

const struct mw_token *go_find_struct(struct go_package *package, const struct mw_type *type)
{
	const struct mw_token *found = NULL;

	for (size_t i = 0; type->members.count && i < package->names.count; i++) {
		const struct mw_token *keyword =
			candidate_at(package, package->names.items[i], type);

		if (keyword && found) {
			mw_patch_refuse_at(package->patch, keyword,
					   "another struct just like it is declared");
			return NULL;
		}
		found = keyword ?: found;
	}
	if (!found)
		mw_patch_refuse(package->patch,
				"%s is not declared beside %s as it was at the build",
				type->name ?: "the struct", mw_path_name(package->home->path));
	return found;
}

/* The first token of the type that ends at @last, such as "[]*a.T[int]". */
static const struct mw_token *start_of_type(const struct mw_token *last)
{
	const struct mw_token *first = last->partner ? last->partner - 1 : last;

	if (first->kind != MW_TOKEN_WORD)
		return NULL;
	if (mw_tokens_match(first - 2, "$ ."))
		first -= 2;
	for (int i = 0; i < MAX_NESTING && !go_starts_statement(first); i++) {
		const struct mw_token *before = first - 1 - mw_token_is(first - 1, "*");

		if (!mw_token_is(before, "]") || !before->partner)
			break;
		first = before->partner - mw_token_is(before->partner - 1, "map");
	}
	return first;
}

/* Inside a literal of an array or a map, an element's literal may leave out its type. */
static const struct mw_token *literal_type(struct go_package *package, const struct mw_token *brace,
					   int depth)
{
	const struct mw_token *type, *before;

	if (!mw_token_is(brace, "{") || !brace->partner || depth == MAX_NESTING)
		return NULL;
	if (mw_token_in(brace - 1, "{ , :")) {
		type = literal_type(package, brace->parent, depth + 1);
		if (mw_token_is(type, "map"))
			return resolve(package, mw_token_is(brace->partner + 1, ":") ?
							type + 2 :
							mw_token_skip(type + 1));
		return mw_token_is(type, "[") ? resolve(package, mw_token_skip(type)) : NULL;
	}
	type = mw_token_in(brace - 1, "struct interface )") ? NULL : start_of_type(brace - 1);
	if (!type)
		return NULL;
	/* After a bracket comes the result of a function, and then its body. */
	before = type - 1 - mw_token_is(type - 1, "*");
	if ((mw_token_is(before, ")") && !go_starts_statement(type)) || mw_token_is(before, "chan"))
		return NULL;
	return resolve(package, type);
}

const struct mw_token *go_literal_type(struct go_package *package, const struct mw_token *brace)
{
	return literal_type(package, brace, 0);
}

bool go_lacks_keys(const struct mw_token *brace)
{
	return mw_token_is(brace, "{") && brace->partner > brace + 1 &&
	       !mw_tokens_match(brace + 1, "$ :");
}

static bool add_keys(struct go_package *package, const struct mw_token *brace,
		     const struct fields *fields)
{
	const struct mw_token *item = brace + 1;

	mw_vec_for_each(field, &fields->list) {
		if (!item || mw_token_is((*field)->token, "_"))
			return mw_patch_refuse_at(package->patch, brace,
						  "a literal would need other values");
		mw_patch_before(package->patch, item, "%.*s: ", MW_TOKEN_TEXT((*field)->token));
		item = go_item(item, 1);
	}
	return true;
}

/* Another package can list the fields only if all of them are exported. */
static bool is_safe_elsewhere(struct go_package *package, const struct mw_token *keyword,
			      const struct fields *fields)
{
	struct mw_patch *patch = package->patch;
	struct mw_sources all = {};
	const char *module;
	bool safe;

	mw_vec_for_each(field, &fields->list)
		if (!go_is_exported(package, (*field)->token))
			return true;
	module = mw_patch_folder_with(patch, keyword->source->path, "go.mod");
	safe = !module || mw_patch_read_folder(patch, module, MAX_MODULE_DEPTH, ".go", &all);
	mw_vec_for_each(source, &all.list)
		mw_for_each_token(token, *source)
			if (safe && mw_token_is(token - 1, ".") && go_lacks_keys(token + 1) &&
			    token[1].text == token->text + token->length &&
			    mw_tokens_equal(token, keyword[-1].partner ? keyword[-1].partner - 1 :
									 keyword - 1))
				safe = mw_patch_refuse_at(patch, token,
							  "another package may list its fields");
	mw_vec_free(&all.list);
	return safe;
}

static bool key_literals(struct go_package *package, const struct mw_token *keyword,
			 const struct fields *fields)
{
	mw_vec_for_each(source, &package->sources.list) {
		mw_for_each_token(brace, *source) {
			if (!go_lacks_keys(brace) || go_literal_type(package, brace) != keyword)
				continue;
			if (!add_keys(package, brace, fields))
				return false;
		}
	}
	return is_safe_elsewhere(package, keyword, fields);
}

static const char *line_break(struct mw_patch *patch, const struct mw_token *token,
			      const char *more)
{
	int width;
	const char *start = mw_token_line_start(token, &width);

	return mw_patch_format(patch, "\n%.*s%s", width, start, more);
}

static void fill_between(struct mw_patch *patch, const struct mw_token *before,
			 const struct mw_token *after, const char *text)
{
	mw_patch_edit(patch, before->source, before->text + before->length, after->text, "%s",
		      text);
}

/* Writes all that is between a field, or the opening brace, and the @next, which is NULL at the end. */
static void pad_after(struct mw_patch *patch, const struct mw_token *brace,
		      const struct go_name *field, const struct go_name *next, uint64_t gap)
{
	const char *inner = line_break(patch, brace, "\t");
	const char *padding =
		gap ? mw_patch_format(patch, "%s_ [%" PRIu64 "]byte", inner, gap) : "";
	const struct mw_token *last = field ? go_last(field->first, NULL) : brace;
	const struct mw_token *after = next ? next->first : brace->partner;

	if (field && next && next->index) {
		if (gap && field->type)
			fill_between(patch, field->token, next->token,
				     mw_patch_format(patch, " %s%s%s",
						     mw_patch_quote(patch, field->type, last),
						     padding, inner));
	} else if (last->line == after->line) {
		fill_between(patch, last, after,
			     mw_patch_format(patch, "%s%s", padding,
					     next ? inner : line_break(patch, brace, "")));
	} else if (gap) {
		const char *end = last->text + last->length;

		end += strcspn(end, "\r\n");
		mw_patch_edit(patch, last->source, end, end, "%s", padding);
	}
}

/* Such a comment could hold the end of the line, where padding goes. */
static bool has_block_comment(const struct mw_token *brace)
{
	for (const struct mw_token *token = brace; token < brace->partner; token++) {
		const char *end = token->text + token->length, *comment = end + strspn(end, " \t");

		if (mw_text_starts_with(comment, "/*") &&
		    (token[1].line == token->line ||
		     !memmem(comment, strcspn(comment, "\n"), "*/", 2)))
			return true;
	}
	return false;
}

bool go_pad_struct(struct go_package *package, const struct mw_token *keyword, const uint64_t *gaps)
{
	struct fields fields = fields_of(package, keyword);
	const struct mw_token *brace = keyword + 1;
	size_t count = fields.list.count;
	bool good = brace->partner && (!has_block_comment(brace) ||
				       mw_patch_refuse_at(package->patch, brace,
							  "a comment is in the way in the struct"));

	if (good && brace->text == keyword->text + keyword->length)
		mw_patch_before(package->patch, brace, " ");
	for (size_t i = 0; good && i <= count; i++)
		pad_after(package->patch, brace, i ? fields.list.items[i - 1] : NULL,
			  i < count ? fields.list.items[i] : NULL, gaps[i]);
	good = good && key_literals(package, keyword, &fields);
	mw_vec_free(&fields.list);
	return good;
}
