// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/text.h"
#include "explain/patch/rust/crate.h"

#define MAX_DEPTH 8

static bool has_main(const struct mw_source *file)
{
	return strstr(file->text, "fn main(");
}

static bool is_named_by_finding(const struct mw_patch *patch, const struct mw_source *file)
{
	mw_vec_for_each(access, &patch->finding->accesses)
		if (access->location.file &&
		    !strcmp(mw_path_name(access->location.file), mw_path_name(file->path)))
			return true;
	return false;
}

/* The folder src of a package, or else the one that holds the top module. */
static const char *top_folder(struct mw_patch *patch, const char *path)
{
	const char *package = mw_patch_folder_with(patch, path, "Cargo.toml");

	if (package && mw_text_starts_with(path, mw_patch_format(patch, "%s/src/", package)))
		return mw_patch_format(patch, "%s/src", package);
	return mw_patch_folder_with(patch, path, "main.rs lib.rs") ?:
		       mw_patch_common_folder(patch, path);
}

bool rust_crate_init(struct rust_crate *crate, struct mw_patch *patch, const char *path)
{
	const struct mw_source *own = mw_patch_read(patch, path);
	struct mw_sources all = {};
	bool good, knows_main = false;

	*crate = (struct rust_crate){ patch };
	if (!own)
		return false;
	mw_sources_add(&crate->files, own);
	if (has_main(own) && !strstr(own->text, "mod ") && !strstr(own->path, "/src/"))
		return true;
	good = mw_patch_list_sources(patch, top_folder(patch, own->path), MAX_DEPTH, ".rs", &all);
	mw_vec_for_each(file, &all.list)
		knows_main |= has_main(*file) && is_named_by_finding(patch, *file);
	/* A folder may hold several programs. */
	mw_vec_for_each(file, &all.list) {
		if (!good || (knows_main && has_main(*file) && !is_named_by_finding(patch, *file)))
			continue;
		good = mw_patch_read(patch, (*file)->path);
		if (good)
			mw_sources_add(&crate->files, *file);
	}
	mw_vec_free(&all.list);
	return good;
}

void rust_crate_uninit(struct rust_crate *crate)
{
	mw_vec_free(&crate->files.list);
}

const struct mw_token *rust_next_token(const struct rust_crate *crate, const struct mw_token *token)
{
	bool is_next = !token;

	if (token && token->kind != MW_TOKEN_END)
		return token + 1;
	mw_vec_for_each(file, &crate->files.list) {
		if (is_next)
			return (*file)->first;
		is_next = *file == token->source;
	}
	return NULL;
}

const struct mw_source *rust_crate_root(const struct rust_crate *crate)
{
	const struct mw_source *root = NULL;

	mw_vec_for_each(file, &crate->files.list) {
		if (!has_main(*file) && strcmp(mw_path_name((*file)->path), "lib.rs") != 0)
			continue;
		if (root)
			return NULL;
		root = *file;
	}
	return root;
}

const struct mw_token *rust_visibility_start(const struct mw_token *keyword)
{
	const struct mw_token *token = keyword;

	if (mw_token_is(token - 1, ")") && token[-1].partner)
		token = token[-1].partner;
	return mw_token_is(token - 1, "pub") ? token - 1 : keyword;
}

const struct mw_token *rust_item_start(const struct mw_token *keyword)
{
	const struct mw_token *token = rust_visibility_start(keyword);

	while (mw_token_is(token - 1, "]") && token[-1].partner &&
	       mw_token_is(token[-1].partner - 1, "#"))
		token = token[-1].partner - 1;
	return token;
}

const struct mw_token *rust_path_start(const struct mw_token *name)
{
	while (mw_tokens_match(name - 2, "$ ::"))
		name -= 2;
	return name;
}
