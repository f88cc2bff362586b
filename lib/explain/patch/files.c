// SPDX-License-Identifier: GPL-2.0-only
/* The target's source files, which the symbol reader fetches with the target's rights. */
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "explain/patch/patch.h"
#include "process/files.h"

/* For one patch. */
#define MAX_BYTES (48 << 20)
#define MAX_TOKENS (1 << 20)
#define MAX_FILES 8192
#define MAX_FOLDERS 1024
/* How far a project's top may lie above one of its files. */
#define MAX_CLIMB 12
/* As in include/project/part/. */
#define MAX_SOURCE_NESTING 3
/* Each folder on the way down from a project's top has one of these. */
#define BUILD_FILES "CMakeLists.txt meson.build Makefile.am"

/* Debug info often has "build/../src/a.c", which neither patch nor git would take. */
static char *plain_path(const char *path)
{
	char *whole = mw_path_absolute(path), *rest = whole, *name;
	char *plain = mw_zalloc(strlen(whole) + 2), *end = plain;

	while ((name = strsep(&rest, "/"))) {
		if (!strcmp(name, "..")) {
			end = strrchr(plain, '/') ?: plain;
			*end = '\0';
		} else if (*name && strcmp(name, ".") != 0) {
			end = stpcpy(stpcpy(end, "/"), name);
		}
	}
	free(whole);
	return plain;
}

/* Takes over @path. */
static struct mw_source *load(struct mw_patch *patch, char *path)
{
	char *text = NULL, *why_not = NULL;
	struct mw_source *source;
	uint64_t modified_ns;

	if (patch->nr_bytes_read > MAX_BYTES || patch->sources.count >= MAX_FILES)
		why_not = mw_strdup("there is too much source to look through");
	else if (patch->process)
		text = mw_process_source_file(patch->process, path, &modified_ns, &why_not);
	if (!text) {
		mw_patch_refuse(patch, "%s", why_not ?: "the source cannot be read");
		free(why_not);
		free(path);
		return NULL;
	}
	source = mw_zalloc(sizeof(*source));
	*source = (struct mw_source){ path, text, strlen(text), modified_ns, patch->language };
	patch->nr_bytes_read += source->size;
	*mw_vec_push(&patch->sources) = source;
	return source;
}

static struct mw_source *fetch(struct mw_patch *patch, const char *path)
{
	char *plain;

	if (!path) {
		mw_patch_refuse(patch, "the debug info does not say where the data is declared");
		return NULL;
	}
	plain = plain_path(path);
	mw_vec_for_each(source, &patch->sources) {
		if (!strcmp((*source)->path, plain)) {
			free(plain);
			return *source;
		}
	}
	return load(patch, plain);
}

const struct mw_source *mw_patch_read(struct mw_patch *patch, const char *path)
{
	struct mw_source *source = fetch(patch, path);

	if (!source)
		return NULL;
	if (!source->first) {
		if (patch->nr_tokens > MAX_TOKENS) {
			mw_patch_refuse(patch, "there is too much source to look through");
			return NULL;
		}
		mw_source_lex(source);
		patch->nr_tokens += source->tokens.count;
	}
	/* Java's patcher counts on partners. With a preprocessor, a sound file may lack some. */
	if (source->unpaired && source->language == MW_LANGUAGE_JAVA) {
		mw_patch_refuse_at(patch, source->unpaired, "a bracket has no partner");
		return NULL;
	}
	return source;
}

const struct mw_token *mw_patch_find(struct mw_patch *patch, const char *path, unsigned int line,
				     const char *name)
{
	const struct mw_source *source = mw_patch_read(patch, path);
	const struct mw_token *token = source ? mw_source_find(source, line, name) : NULL;

	if (source && !token)
		mw_patch_refuse_changed(patch, source);
	return token;
}

bool mw_sources_add(struct mw_sources *sources, const struct mw_source *source)
{
	mw_vec_for_each(known, &sources->list)
		if (*known == source)
			return false;
	*mw_vec_push(&sources->list) = source;
	return true;
}

/* Whether @name ends in one of @choices or, if @whole, is one of them. */
static bool is_among(const char *name, const char *choices, bool whole)
{
	size_t size = strlen(name);

	for (size_t length; *choices; choices += length + (choices[length] == ' ')) {
		length = strcspn(choices, " ");
		if ((whole ? length == size : length < size) &&
		    !memcmp(name + size - length, choices, length))
			return true;
	}
	return false;
}

static bool read_folder(struct mw_patch *patch, const char *folder, unsigned int depth,
			const char *suffixes, struct mw_sources *sources, size_t *nr_folders)
{
	char *names = mw_process_list_folder(patch->process, folder), *rest = names, *name;
	/* What the program's user may not enter is taken to be no part of its source. */
	bool good = ((names || *nr_folders) && ++*nr_folders <= MAX_FOLDERS) ||
		    mw_patch_refuse(patch, "the files in %s cannot all be looked through", folder);

	while (good && (name = strsep(&rest, "\n"))) {
		char *path = mw_format("%s/%s", folder, name), *last = strchr(path, '\0') - 1;
		const struct mw_source *source;

		if (*name && *name != '.' && *last == '/' && depth) {
			*last = '\0';
			good = read_folder(patch, path, depth - 1, suffixes, sources, nr_folders);
		} else if (*name != '.' && is_among(name, suffixes, false)) {
			source = fetch(patch, path);
			good = source;
			if (source)
				mw_sources_add(sources, source);
		}
		free(path);
	}
	free(names);
	return good;
}

bool mw_path_has_suffix(const char *path, const char *suffixes)
{
	return is_among(path, suffixes, false);
}

bool mw_patch_list_sources(struct mw_patch *patch, const char *folder, unsigned int depth,
			   const char *suffixes, struct mw_sources *sources)
{
	size_t nr_folders = 0;

	if (patch->process)
		return read_folder(patch, folder, depth, suffixes, sources, &nr_folders);
	mw_vec_for_each(source, &patch->sources)
		if (is_among((*source)->path, suffixes, false))
			mw_sources_add(sources, *source);
	return true;
}

bool mw_patch_read_folder(struct mw_patch *patch, const char *folder, unsigned int depth,
			  const char *suffixes, struct mw_sources *sources)
{
	bool good = mw_patch_list_sources(patch, folder, depth, suffixes, sources);

	mw_vec_for_each(source, &sources->list)
		good = good && mw_patch_read(patch, (*source)->path);
	return good;
}

const char *mw_patch_folder_of(struct mw_patch *patch, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash > path ? mw_patch_format(patch, "%.*s", (int)(slash - path), path) :
				       "/";
}

const char *mw_patch_folder_with(struct mw_patch *patch, const char *path, const char *names)
{
	bool found = false;

	for (int i = 0; patch->process && !found && i < MAX_CLIMB && strcmp(path, "/") != 0; i++) {
		char *listing, *rest, *name;

		path = mw_patch_folder_of(patch, path);
		listing = rest = mw_process_list_folder(patch->process, path);
		while (!found && (name = strsep(&rest, "/\n")))
			found = is_among(name, names, true);
		free(listing);
	}
	return found ? path : NULL;
}

static const char *folder_of_both(struct mw_patch *patch, const char *folder, const char *path)
{
	while (folder[1] && !(mw_text_starts_with(path, folder) && path[strlen(folder)] == '/'))
		folder = mw_patch_folder_of(patch, folder);
	return folder;
}

const char *mw_patch_common_folder(struct mw_patch *patch, const char *path)
{
	const char *folder = mw_patch_folder_of(patch, path);

	mw_vec_for_each(edit, &patch->edits)
		folder = folder_of_both(patch, folder, edit->source->path);
	mw_vec_for_each(access, &patch->finding->accesses) {
		char *file = plain_path(access->location.file ?: path);
		const char *wider = folder_of_both(patch, folder, file);

		/* A file that has only /home or the like in common with the others is a library's. */
		if (strchr(wider + 1, '/'))
			folder = wider;
		free(file);
	}
	return folder;
}

static bool folder_above_has(struct mw_patch *patch, const char *folder, const char *names)
{
	return mw_text_equal(mw_patch_folder_with(patch, folder, names),
			     mw_patch_folder_of(patch, folder));
}

const char *mw_patch_top_folder(struct mw_patch *patch, const char *path)
{
	const char *top = mw_patch_common_folder(patch, path), *folder = top;

	for (int i = 0; i < MAX_SOURCE_NESTING; i++, folder = mw_patch_folder_of(patch, folder))
		if (is_among(mw_path_name(folder), "src source include inc lib", true) &&
		    strchr(mw_patch_folder_of(patch, folder) + 1, '/') &&
		    folder_above_has(patch, folder,
				     "include inc Makefile Cargo.toml go.mod " BUILD_FILES))
			top = mw_patch_folder_of(patch, folder);
	while (folder_above_has(patch, top, BUILD_FILES))
		top = mw_patch_folder_of(patch, top);
	return top;
}
