// SPDX-License-Identifier: GPL-2.0-only
/* Finding a name's uses in all of a program's files. */
#include <string.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "explain/patch/c/program.h"

#define HEADERS ".h .hh .hpp .hxx .inc .inl .ipp .tcc"
#define SOURCES ".c .cc .cpp .cxx .C " HEADERS
#define MAX_DEPTH 8
#define MAX_MENTIONS 1024

bool c_is_header(const struct mw_source *source)
{
	return mw_path_has_suffix(source->path, HEADERS);
}

static bool list_files(struct c_program *program)
{
	if (!program->is_listed)
		program->is_listed = mw_patch_list_sources(
			program->patch,
			mw_patch_top_folder(program->patch, program->anchor->source->path),
			MAX_DEPTH, SOURCES, &program->files);
	return program->is_listed;
}

static bool add_file(struct c_program *program, const struct mw_source *file,
		     struct mw_sources *files)
{
	file = mw_patch_read(program->patch, file->path);
	if (file)
		mw_sources_add(files, file);
	return file;
}

static uint64_t key_of(const struct mw_source *file)
{
	return mw_hash_text(0, mw_path_name(file->path));
}

/* Most files never get tokens, so this looks at the text. It goes by base names. */
static bool includes_any(const struct mw_source *file, const struct mw_table *headers)
{
	char path[256];

	for (const char *at = file->text; (at = strstr(at, "include")); at++) {
		const char *quote = at + strlen("include");

		quote += strspn(quote, " \t");
		if (*quote != '"' && *quote != '<')
			continue;
		*(char *)mempcpy(path, quote + 1,
				 min(strcspn(quote + 1, "\">\n"), sizeof(path) - 1)) = '\0';
		if (mw_table_get(headers, mw_hash_text(0, mw_path_name(path))))
			return true;
	}
	return false;
}

bool c_files_seeing(struct c_program *program, const struct mw_source *source, const char *word,
		    struct mw_sources *files)
{
	struct mw_table headers = {};
	bool good = true, has_grown = true;

	mw_sources_add(files, source);
	if (!c_is_header(source))
		return true;
	if (!list_files(program))
		return false;
	mw_table_set(&headers, key_of(source), program);
	for (int i = 0; has_grown && i < 2 * MAX_DEPTH; i++) {
		has_grown = false;
		mw_vec_for_each(file, &program->files.list) {
			if (!c_is_header(*file) || mw_table_get(&headers, key_of(*file)) ||
			    !includes_any(*file, &headers))
				continue;
			mw_table_set(&headers, key_of(*file), program);
			has_grown = true;
		}
	}
	mw_vec_for_each(file, &program->files.list)
		if (good && strstr((*file)->text, word) && includes_any(*file, &headers))
			good = add_file(program, *file, files);
	mw_table_free(&headers);
	return good;
}

static bool has_main(const struct mw_source *file)
{
	return strstr(file->text, " main(") || strstr(file->text, "\nmain(") ||
	       strstr(file->text, " main (");
}

/* The files in which the linker takes @name for the same thing. A folder may hold several programs. */
static bool files_linked(struct c_program *program, const struct mw_token *name,
			 struct mw_sources *files)
{
	const char *word = mw_patch_quote(program->patch, name, name);
	const struct mw_source *own = name->source;
	bool is_main = has_main(own);

	mw_sources_add(files, own);
	if (is_main && !strstr(own->text, "include \"") && !strstr(own->text, "extern"))
		return true;
	if (!list_files(program))
		return false;
	mw_vec_for_each(file, &program->files.list)
		if (strstr((*file)->text, word) && !(is_main && has_main(*file)) &&
		    !add_file(program, *file, files))
			return false;
	return true;
}

static bool is_private_to(const struct mw_source *file, const struct mw_token *name)
{
	mw_for_each_token(token, file)
		if (mw_tokens_equal(token, name) && !token->in_directive &&
		    c_is_file_scope(token->parent) &&
		    mw_token_is(mw_token_find(c_statement_start(token), "static = ; {"),
				"static") &&
		    mw_token_find(c_statement_start(token), "= ; {") > token)
			return true;
	return false;
}

/* Takes the tokens that read like @name, in the files that can mean the same by it. */
static bool find_namesakes(struct c_program *program, const struct mw_token *name, bool is_field,
			   struct mw_tokens *found)
{
	bool is_linked = !is_field && !is_private_to(name->source, name);
	struct mw_sources files = {};
	bool good = is_linked ? files_linked(program, name, &files) :
				c_files_seeing(program, name->source,
					       mw_patch_quote(program->patch, name, name), &files);

	mw_vec_for_each(file, &files.list) {
		if (is_linked && is_private_to(*file, name))
			continue;
		mw_for_each_token(token, *file)
			if (mw_tokens_equal(token, name) && found->list.count <= MAX_MENTIONS &&
			    !c_exclude_each_other(token, program->anchor))
				*mw_vec_push(&found->list) = token;
	}
	mw_vec_free(&files.list);
	return good && (found->list.count <= MAX_MENTIONS ||
			mw_patch_refuse(program->patch, "`%.*s` is used in too many places",
					MW_TOKEN_TEXT(name)));
}

bool c_find_function(struct c_program *program, const struct mw_token *name,
		     struct mw_tokens *mentions)
{
	return find_namesakes(program, name, false, mentions);
}

/* Whether @token is in a pragma, or in the body of a macro that has no parameter of that name. */
static bool is_code_in_directive(const struct mw_token *token)
{
	const struct mw_token *start = token;

	while (start[-1].kind != MW_TOKEN_END)
		start--;
	if (!mw_tokens_match(start, "# define $"))
		return mw_tokens_match(start, "# pragma");
	if (!mw_token_is(start + 3, "(") || start[3].text != start[2].text + start[2].length)
		return token > start + 2;
	for (const struct mw_token *parameter = start + 2; parameter < start[3].partner;
	     parameter++)
		if (mw_tokens_equal(parameter, token))
			return false;
	return true;
}

static bool means(const struct c_program *program, const struct mw_token *token,
		  const struct mw_token *name)
{
	bool is_field = c_record_keyword(name->parent);
	struct c_declaration declaration;

	if (token->in_directive && !is_code_in_directive(token))
		return false;
	if (mw_token_in(token - 1, "struct union enum class"))
		return false;
	if (mw_token_in(token - 1, ". ->") ||
	    (c_record_keyword(token->parent) && c_declares(token, &declaration)))
		return is_field;
	if (c_scope_end(name))
		return token->in_directive || c_local_declaration(token, name) == name;
	return (!is_field || c_is_cxx(program)) && !c_local_declaration(token, program->anchor);
}

bool c_find_mentions(struct c_program *program, const struct mw_token *name,
		     struct mw_tokens *mentions)
{
	const struct mw_token *end = c_scope_end(name);
	struct mw_tokens found = {};
	bool good = end || find_namesakes(program, name, c_record_keyword(name->parent), &found);

	mw_for_each_token(token, name->source)
		if (end && mw_tokens_equal(token, name) && found.list.count <= MAX_MENTIONS &&
		    (token->in_directive || (token >= name && token <= end)) &&
		    !c_exclude_each_other(token, name))
			*mw_vec_push(&found.list) = token;
	mw_vec_for_each(token, &found.list)
		if (good && means(program, *token, name))
			*mw_vec_push(&mentions->list) = *token;
	good = good && found.list.count <= MAX_MENTIONS;
	mw_vec_free(&found.list);
	return good;
}

static const struct mw_token *declaration_in(const struct c_program *program,
					     const struct mw_source *file,
					     const struct mw_token *use)
{
	bool is_member = mw_token_in(use - 1, ". ->") || c_record_keyword(use->parent);
	struct c_declaration declaration;

	mw_for_each_token(token, file)
		if (mw_tokens_equal(token, use) && c_declares(token, &declaration) &&
		    !c_scope_end(token) && !c_exclude_each_other(token, program->anchor) &&
		    (c_record_keyword(token->parent) ? is_member || c_is_cxx(program) : !is_member))
			return token;
	return NULL;
}

const struct mw_token *c_declaration_of(struct c_program *program, const struct mw_token *use)
{
	const struct mw_token *name = c_local_declaration(use, program->anchor) ?:
					      declaration_in(program, use->source, use);
	struct mw_sources files = {};

	if (!name && files_linked(program, use, &files))
		mw_vec_for_each(file, &files.list)
			if (!name && c_is_header(*file))
				name = declaration_in(program, *file, use);
	mw_vec_free(&files.list);
	return name;
}

static const struct mw_source *file_named(struct c_program *program, const char *name)
{
	const struct mw_source *found = NULL;

	if (!strcmp(mw_path_name(program->anchor->source->path), name))
		return program->anchor->source;
	mw_vec_for_each(access, &program->patch->finding->accesses)
		if (access->location.file && !strcmp(mw_path_name(access->location.file), name))
			return mw_patch_read(program->patch, access->location.file);
	if (!list_files(program))
		return NULL;
	mw_vec_for_each(file, &program->files.list) {
		if (strcmp(mw_path_name((*file)->path), name) != 0)
			continue;
		if (found)
			return NULL;
		found = *file;
	}
	return found ? mw_patch_read(program->patch, found->path) : NULL;
}

const struct mw_token *c_allocation_site(struct c_program *program,
					 const struct mw_finding_access *access)
{
	const char *place = access->object.allocated_at,
		   *colon = place ? strrchr(place, ':') : NULL;
	const struct mw_source *file;
	const struct mw_token *token;
	unsigned long line;

	if (!colon)
		return NULL;
	line = strtoul(colon + 1, NULL, 10);
	file = file_named(program,
			  mw_patch_format(program->patch, "%.*s", (int)(colon - place), place));
	token = file ? mw_source_line(file, line) : NULL;
	return token && token->kind != MW_TOKEN_END && token->line == line ? token : NULL;
}
