// SPDX-License-Identifier: GPL-2.0-only
/* Go's debug info does not say where things are declared, so this finds a package's names and their scopes. */
#include <ctype.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/patch/go.h"

#define MAX_EFFORT 100000000
#define MAX_LISTED_NAMES 256

bool go_spend(struct go_package *package, uint64_t steps)
{
	package->effort += steps;
	return package->effort < MAX_EFFORT ||
	       mw_patch_refuse(package->patch, "there is too much source to look through");
}

bool go_is_exported(const struct go_package *package, const struct mw_token *name)
{
	return !islower((unsigned char)*name->text) && *name->text != '_' &&
	       !mw_token_is(package->home->first + 1, "main");
}

static bool closes(const struct mw_token *token)
{
	return token->kind == MW_TOKEN_END || (token->partner && token->partner < token);
}

/* Go puts a semicolon at the end of each line that could end a statement. */
static bool follows_line_end(const struct mw_token *token)
{
	const struct mw_token *last = token - 1;
	const char *gap = last->text + last->length;

	return token->line > last->line && memchr(gap, '\n', token->text - gap) &&
	       (last->kind != MW_TOKEN_SIGN || mw_token_in(last, ") ] } ++ --"));
}

bool go_starts_statement(const struct mw_token *token)
{
	return token[-1].kind == MW_TOKEN_END || token - 1 == token->parent ||
	       mw_token_is(token - 1, ";") || follows_line_end(token);
}

const struct mw_token *go_last(const struct mw_token *token, const char *stops)
{
	do
		token = mw_token_skip(token);
	while (!closes(token) && !mw_token_is(token, ";") && !mw_token_in(token, stops) &&
	       !follows_line_end(token));
	return token - 1;
}

const struct mw_token *go_item(const struct mw_token *first, unsigned int index)
{
	for (; index && !closes(first); index--) {
		first = go_last(first, ",") + 1;
		if (!mw_token_is(first++, ","))
			return NULL;
	}
	return closes(first) ? NULL : first;
}

static const struct mw_token *next_statement(const struct mw_token *token)
{
	token = go_last(token, NULL) + 1;
	return token + mw_token_is(token, ";");
}

static uint64_t hash_of(const struct mw_token *token)
{
	uint64_t hash = 0;

	for (unsigned int i = 0; i < token->length; i++)
		hash = mw_hash(hash, token->text[i]);
	return hash;
}

const struct go_name *go_namesakes(const struct go_package *package, const struct mw_token *token)
{
	return mw_table_get(&package->by_text, hash_of(token));
}

static void add(struct go_package *package, struct go_name name)
{
	struct go_name *kept;

	name.namesake = go_namesakes(package, name.token);
	kept = mw_memdup(&name, sizeof(name));
	*mw_vec_push(&package->names) = kept;
	mw_table_set(&package->by_text, hash_of(name.token), kept);
}

/* Adds "a, b" with whatever type and values follow, and returns how many names that were. */
static unsigned int add_list(struct go_package *package, struct go_name name,
			     const struct mw_token *first)
{
	const struct mw_token *last = first;

	for (name.count = 1; mw_tokens_match(last, "$ , $"); last += 2)
		name.count++;
	name.first = first;
	name.type = mw_token_in(last + 1, "= :=") || go_last(last, NULL) == last ? NULL : last + 1;
	name.assign = go_last(last, name.kind == GO_PARAMETER ? "," : "= :=") + 1;
	if (!mw_token_in(name.assign, "= :="))
		name.assign = NULL;
	for (; name.index < name.count; name.index++, name.position += name.position >= 0) {
		name.token = first + 2 * (size_t)name.index;
		add(package, name);
	}
	return name.count;
}

/* Where the block, or the case of a switch, ends that @token is in. */
static const struct mw_token *end_of_block(struct go_package *package, const struct mw_token *token)
{
	const struct mw_token *end;

	if (!token->parent || !mw_token_in(token->parent + 1, "case default"))
		return token->parent ? token->parent->partner : NULL;
	end = mw_token_find(token, "case default");
	go_spend(package, end - token);
	return end;
}

static void add_spec(struct go_package *package, const struct mw_token *keyword,
		     const struct mw_token *first)
{
	struct go_name name = { GO_VARIABLE, .to = end_of_block(package, keyword) };

	if (first->kind != MW_TOKEN_WORD)
		return;
	name.from = name.to ? go_last(first, NULL) : NULL;
	if (!mw_token_is(keyword, "type")) {
		name.kind = mw_token_is(keyword, "var") ? GO_VARIABLE : GO_CONSTANT;
		add_list(package, name, first);
		return;
	}
	name = (struct go_name){ GO_TYPE, first, .type = first + 1, .from = name.to ? first : NULL,
				 .to = name.to };
	/* Type parameters, unlike an array's length, start with a name and then another or a comma. */
	if (mw_tokens_match(name.type, "[ $") &&
	    (name.type[2].kind == MW_TOKEN_WORD || mw_token_in(name.type + 2, ", ~ [")))
		name.type = mw_token_skip(name.type);
	name.type += mw_token_is(name.type, "=");
	add(package, name);
}

static void add_specs(struct go_package *package, const struct mw_token *keyword)
{
	if (!mw_token_is(keyword + 1, "(")) {
		add_spec(package, keyword, keyword + 1);
		return;
	}
	for (const struct mw_token *first = keyword + 2; !closes(first);
	     first = next_statement(first))
		add_spec(package, keyword, first);
}

static void add_short(struct go_package *package, const struct mw_token *assign)
{
	struct go_name name = { GO_VARIABLE, .from = go_last(assign, NULL) };
	const struct mw_token *first = assign - 1;

	while (mw_tokens_match(first - 2, "$ ,") && assign - first < MAX_LISTED_NAMES)
		first -= 2;
	name.to = end_of_block(package, assign);
	/* What the head of a statement declares lasts to the end of its body. */
	if (mw_token_in(first - 1, "for if switch")) {
		for (name.to = name.from;
		     mw_token_is(name.to + 1, ";") && !mw_token_is(name.to, "}");)
			name.to = mw_token_is(name.to + 2, ";") ? name.to + 1 :
								  go_last(name.to + 1, NULL);
		if (name.from == name.to && name.to->partner)
			name.from = name.to->partner;
	}
	if (first->kind == MW_TOKEN_WORD && name.to)
		add_list(package, name, first);
}

bool go_starts_with_name(const struct mw_token *first, const struct mw_token *last)
{
	return first->kind == MW_TOKEN_WORD && last > first && !mw_token_is(first + 1, ".") &&
	       !mw_token_in(first, "map chan func struct interface") &&
	       !(mw_token_is(first + 1, "[") && first[1].partner == last);
}

static void add_fields(struct go_package *package, const struct mw_token *keyword)
{
	for (const struct mw_token *first = keyword + 2; !closes(first);
	     first = next_statement(first)) {
		const struct mw_token *last = go_last(first, NULL);
		struct go_name name = { GO_FIELD, .first = first, .count = 1, .owner = keyword };

		last -= last > first && last->kind == MW_TOKEN_LITERAL;
		name.token = last->partner ? last->partner - 1 : last;
		if (go_starts_with_name(first, last))
			add_list(package, name, first);
		else
			add(package, name);
	}
}

static void add_parameters(struct go_package *package, struct go_name name,
			   const struct mw_token *bracket)
{
	bool are_named = false;

	for (const struct mw_token *item = go_item(bracket + 1, 0); item; item = go_item(item, 1))
		are_named |= go_starts_with_name(item, go_last(item, ","));
	for (const struct mw_token *item = bracket + 1; are_named && item;) {
		unsigned int count = add_list(package, name, item);

		name.position += name.position >= 0 ? (int)count : 0;
		item = go_item(item, count);
	}
}

const struct mw_token *go_parameters(const struct mw_token *func)
{
	const struct mw_token *token = func + 1;

	if (func->parent || !go_starts_statement(func))
		return token;
	if (mw_token_is(token, "("))
		token = mw_token_skip(token);
	token = mw_token_skip(token);
	return mw_token_is(token, "[") ? mw_token_skip(token) : token;
}

static void add_function(struct go_package *package, const struct mw_token *func)
{
	const struct mw_token *list = go_parameters(func), *body;
	struct go_name name = { GO_PARAMETER, .owner = func };

	if (!mw_token_is(list, "(") || !list->partner)
		return;
	for (body = go_last(list, "{ , =") + 1;
	     mw_token_is(body, "{") && mw_token_in(body - 1, "struct interface");)
		body = go_last(body, "{ , =") + 1;
	go_spend(package, body - func);
	name.from = body;
	name.to = mw_token_is(body, "{") && body->partner ? body->partner : body;
	add_parameters(package, name, list);
	name.position = -1;
	if (mw_token_is(list->partner + 1, "(") && list->partner + 1 < body)
		add_parameters(package, name, list->partner + 1);
	if (list == func + 1)
		return;
	if (mw_token_is(func + 1, "(")) {
		add_parameters(package, name, func + 1);
		/* A method is selected as a field is. */
		add(package, (struct go_name){ GO_FIELD, mw_token_skip(func + 1), .owner = func });
	} else {
		add(package, (struct go_name){ GO_FUNCTION, func + 1, .owner = func });
	}
}

static void add_names(struct go_package *package, const struct mw_source *source)
{
	for (const struct mw_token *token = source->first;
	     token->kind != MW_TOKEN_END && go_spend(package, 1); token++) {
		if (mw_token_in(token, "var const type") && !mw_token_is(token + 1, ")"))
			add_specs(package, token);
		else if (mw_token_is(token, ":="))
			add_short(package, token);
		else if (mw_tokens_match(token, "struct {"))
			add_fields(package, token);
		else if (mw_token_is(token, "func"))
			add_function(package, token);
	}
}

static bool has_main(const struct mw_source *source)
{
	for (const struct mw_token *token = source->first; token->kind != MW_TOKEN_END;
	     token = mw_token_skip(token))
		if (mw_tokens_match(token, "func main ("))
			return true;
	return false;
}

/* All else relies on this. */
static bool is_balanced(struct mw_patch *patch, const struct mw_source *source)
{
	mw_for_each_token(token, source)
		if (token->in_directive || (mw_token_in(token, "( [ { ) ] }") && !token->partner))
			return mw_patch_refuse_at(patch, token, "the source does not compile");
	return true;
}

/* A folder may hold several programs of one file each. */
bool go_package_init(struct go_package *package, struct mw_patch *patch, const char *path)
{
	struct mw_sources all = {};
	bool good, is_whole_program;

	*package = (struct go_package){ patch, mw_patch_read(patch, path) };
	if (!package->home)
		return false;
	if (strstr(path, "/pkg/mod/") || strstr(path, "/vendor/"))
		return mw_patch_refuse(patch, "%s is in a copy of another module",
				       mw_path_name(path));
	is_whole_program = has_main(package->home);
	good = mw_patch_read_folder(patch, mw_patch_folder_of(patch, package->home->path), 0, ".go",
				    &all);
	mw_vec_for_each(source, &all.list)
		if (*source == package->home ||
		    (mw_tokens_equal((*source)->first + 1, package->home->first + 1) &&
		     !(is_whole_program && has_main(*source))))
			mw_sources_add(&package->sources, *source);
	mw_vec_free(&all.list);
	mw_vec_for_each(source, &package->sources.list)
		good = good && is_balanced(patch, *source);
	mw_vec_for_each(source, &package->sources.list)
		if (good)
			add_names(package, *source);
	return good && go_spend(package, 0);
}

void go_package_uninit(struct go_package *package)
{
	mw_vec_for_each(name, &package->names)
		free(*name);
	mw_vec_free(&package->names);
	mw_table_free(&package->by_text);
	mw_vec_free(&package->sources.list);
}

const struct go_name *go_declared_by(struct go_package *package, const struct mw_token *token)
{
	const struct go_name *name = go_namesakes(package, token);

	while (name && name->token != token && go_spend(package, 1))
		name = name->namesake;
	return name;
}

const struct go_name *go_look_up(struct go_package *package, const struct mw_token *name,
				 const struct mw_token *place)
{
	const struct go_name *local = NULL, *global = NULL;

	for (const struct go_name *known = go_namesakes(package, name);
	     known && go_spend(package, 1); known = known->namesake) {
		bool is_near = known->token->source == place->source;

		if (known->kind == GO_FIELD || !mw_tokens_equal(known->token, name))
			continue;
		if (!known->from && (!global || is_near))
			global = known;
		if (known->from && is_near && known->from < place && place <= known->to &&
		    (!local || known->from > local->from))
			local = known;
	}
	return local ?: global;
}
