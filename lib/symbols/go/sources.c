// SPDX-License-Identifier: GPL-2.0-only
/* Source files: which are the program's own, and where each package's are. */
#include "base/hash.h"
#include "base/text.h"
#include "symbols/dwarf/die.h"
#include "symbols/go/names.h"
#include "symbols/go/parts.h"

/* Every program has code from this file of the standard library. */
#define LANDMARK "runtime/proc.go"

static bool ends_in_path(const char *path, size_t length, const char *end, size_t end_length)
{
	return length >= end_length && !memcmp(path + length - end_length, end, end_length) &&
	       (length == end_length || path[length - end_length - 1] == '/');
}

static const char *find_library(struct mw_go *go)
{
	const char *file;

	for (uint64_t cursor = 0; (file = mw_pclntab_next_file(&go->table, &cursor));)
		if (!strcmp(file, LANDMARK) ||
		    ends_in_path(file, strlen(file), "src/" LANDMARK, strlen("src/" LANDMARK)))
			return mw_file_keep(
				&go->dwarf.file,
				mw_must(strndup(file, strlen(file) - strlen(LANDMARK))));
	return "";
}

/* With -trimpath, a file's name starts with its import path. The compiler's wrappers have no file. */
static bool is_system_file(struct mw_go *go, const char *file)
{
	go->library = go->library ?: find_library(go);
	if (*file == '<' || mw_text_starts_with(mw_path_name(file), "_cgo_"))
		return true;
	return *go->library ? mw_text_starts_with(file, go->library) :
			      strchr(file, '/') && mw_go_is_standard(file);
}

int mw_go_frames(struct mw_go *go, uint64_t address, struct mw_source_frame *frames, int max)
{
	struct mw_source_frame all[MW_MAX_DIE_DEPTH];
	struct mw_go_function function;
	int count, kept;

	if (!mw_pclntab_find(&go->table, address, &function))
		return 0;
	count = mw_pclntab_frames(&go->table, &function, address, all, ARRAY_SIZE(all));
	kept = min(count, max);
	for (int i = 0; i < kept; i++) {
		struct mw_source_frame *frame = &frames[i];

		*frame = all[count - kept + i];
		frame->system = frame->file ? is_system_file(go, frame->file) :
					      mw_go_is_standard(frame->function);
		frame->function =
			mw_file_keep(&go->dwarf.file, mw_go_shorten(frame->function, NULL));
	}
	return kept;
}

/* A closure of another package that was inlined here is named after its host, so closures do not count. */
static const char *file_by_functions(struct mw_go *go, const char *package, size_t length)
{
	struct mw_go_function function;
	struct mw_source_frame frame = {};

	for (uint64_t i = 0; i < mw_pclntab_count(&go->table); i++)
		if (mw_pclntab_function(&go->table, i, &function) &&
		    !strncmp(function.name, package, length + 1) &&
		    !strstr(function.name, ".func") && !strstr(function.name, "wrap") &&
		    mw_go_frames(go, function.entry, &frame, 1) && frame.file && !frame.system)
			return frame.file;
	return NULL;
}

/* For a package whose functions were all inlined: the only directory that has its name. */
static const char *file_by_directory(struct mw_go *go, const char *package, size_t length)
{
	const char *slash = memrchr(package, '/', length), *name = slash ? slash + 1 : package;
	const char *file, *found = NULL;

	for (uint64_t cursor = 0; (file = mw_pclntab_next_file(&go->table, &cursor));) {
		size_t directory = mw_path_name(file) - file;

		if (!directory || is_system_file(go, file) ||
		    !ends_in_path(file, directory - 1, name, package + length - name))
			continue;
		if (found && strncmp(found, file, directory) != 0)
			return NULL;
		found = file;
	}
	return found;
}

struct mw_declared mw_go_package_of(struct mw_go *go, const char *name)
{
	size_t length = mw_go_package_length(name);
	struct mw_declared *known;
	uint64_t key = 0;

	if (!length)
		return (struct mw_declared){};
	for (size_t i = 0; i < length; i++)
		key = mw_hash(key, name[i]);
	known = mw_table_get(&go->packages, key);
	if (!known) {
		known = mw_zalloc(sizeof(*known));
		known->file =
			file_by_functions(go, name, length) ?: file_by_directory(go, name, length);
		known->line = known->file != NULL;
		mw_table_set(&go->packages, key, known);
	}
	return *known;
}
