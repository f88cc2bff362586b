// SPDX-License-Identifier: GPL-2.0-only
/* The table of patchers, and what is checked of every patch. */
#include <string.h>

#include "base/text.h"
#include "explain/advice/language.h"
#include "explain/patch/patch.h"
#include "process/files.h"
#include "symbols/symboliser.h"

#define MAX_SHOWN_BYTES 4096

static mw_patcher_fn *patcher_for(enum mw_language language)
{
	switch (language) {
	case MW_LANGUAGE_C:
	case MW_LANGUAGE_CXX:
		return mw_patch_c;
	case MW_LANGUAGE_JAVA:
		return mw_patch_java;
	case MW_LANGUAGE_RUST:
		return mw_patch_rust;
	case MW_LANGUAGE_GO:
		return mw_patch_go;
	case MW_LANGUAGE_FORTRAN:
		return mw_patch_fortran;
	default:
		return NULL;
	}
}

static bool is_of_fields(enum mw_shape shape)
{
	return shape == MW_SHAPE_INDEPENDENT_FIELDS || shape == MW_SHAPE_READ_MOSTLY_BESIDE_HOT ||
	       shape == MW_SHAPE_LOCK_BESIDE_DATA;
}

static bool is_of_layout(enum mw_shape shape)
{
	return is_of_fields(shape) || shape == MW_SHAPE_THREAD_SLOTS ||
	       shape == MW_SHAPE_MISALIGNED_ARRAY || shape == MW_SHAPE_SEPARATE_ALLOCATIONS ||
	       shape == MW_SHAPE_SEPARATE_VARIABLES || shape == MW_SHAPE_SHORT_ROWS ||
	       shape == MW_SHAPE_READERS_WRITE_LOCK;
}

/* Patchers find declarations on the lines that the debug info gives, but an edit need not move those. */
static bool is_as_built(struct mw_patch *patch)
{
	uint64_t built_ns = 0;

	mw_vec_for_each(access, &patch->finding->accesses) {
		uint64_t modified_ns =
			mw_process_module_time(patch->process, access->location.module);

		built_ns = max(built_ns, modified_ns);
	}
	/* A class file is not mapped, so its age is unknown. */
	if (!built_ns || patch->language == MW_LANGUAGE_JAVA)
		return true;
	mw_vec_for_each(edit, &patch->edits)
		if (edit->source->modified_ns > built_ns)
			return mw_patch_refuse(patch,
					       "%s is newer than the program; build that again",
					       mw_path_name(edit->source->path));
	return true;
}

/* Unlike one that is spelt from the debug info, it has its methods, initialisers and template. */
static void show_declaration(struct mw_patch *patch, struct mw_fix *fix)
{
	const char *text = mw_patch_take(patch, patch->shown, patch->shown_last);
	char *code;

	if (strlen(text) > MAX_SHOWN_BYTES)
		return;
	free(fix->code);
	code = fix->code = mw_zalloc(strlen(text) + 2);
	for (; *text; text++)
		if (*text != '\r')
			*code++ = *text;
	*code = '\n';
}

/* Paths start at the top of a git work tree, as in git's own diffs. */
static void write_patch(struct mw_patch *patch, struct mw_fix *fix)
{
	const char *folder = mw_patch_top_folder(patch, patch->edits.items->source->path);

	folder = mw_patch_folder_with(patch, mw_patch_format(patch, "%s/.", folder), ".git") ?:
											       folder;
	fix->patch = mw_patch_diff(patch, folder);
	fix->patch_directory = fix->patch ? mw_text_copy(folder) : NULL;
	if (fix->patch && patch->shown)
		show_declaration(patch, fix);
}

void mw_propose_patch(struct mw_finding *finding, const struct pattern *pattern,
		      bool compiler_reorders)
{
	struct mw_patch patch = {
		.finding = finding,
		.pattern = pattern,
		.language = mw_language_of(finding, pattern->type),
		.line_size = finding->line_size,
		.process = finding->process,
	};
	mw_patcher_fn *patcher = patcher_for(patch.language);
	bool needs_layout = is_of_fields(pattern->shape) && patch.language != MW_LANGUAGE_JAVA;
	struct layout layout = {};

	if (!patcher || !patch.process || mw_symbols_are_brief || !is_of_layout(pattern->shape))
		return;
	if (needs_layout && layout_regroup(&layout, finding, pattern, compiler_reorders))
		patch.layout = &layout;
	if ((patch.layout || finding->nil_checked || !needs_layout) && patcher(&patch) &&
	    patch.edits.count && is_as_built(&patch))
		write_patch(&patch, &finding->fix);
	if (!finding->fix.patch)
		finding->fix.no_patch =
			mw_strdup(patch.refusal ?: "memwatch knows no safe edit for this layout");
	layout_uninit(&layout);
	mw_patch_uninit(&patch);
}
