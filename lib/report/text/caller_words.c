// SPDX-License-Identifier: GPL-2.0-only
/* How the code gets to an access. */
#include <inttypes.h>

#include "base/text.h"
#include "report/text/words.h"

#define MAX_SHOWN_PATHS 3
#define MIN_SHOWN_SHARE 0.05

char *mw_words_call_path(const struct mw_call_path *path)
{
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	mw_vec_for_each(caller, &path->callers) {
		fputs(caller == path->callers.items ? "" : " < ", out);
		if (caller->function)
			fputs(caller->function, out);
		else
			fprintf(out, "%s+0x%" PRIx64, caller->module ?: "", caller->module_offset);
		if (caller->file && caller->line)
			fprintf(out, " (%s:%u)", mw_path_name(caller->file), caller->line);
	}
	fclose(out);
	return mw_must(text);
}

struct mw_texts mw_words_callers(const struct mw_finding *finding,
				 const struct mw_finding_access *access)
{
	struct mw_call_paths paths = {};
	struct mw_texts texts = {};
	double weight = 0;

	mw_vec_for_each(other, &finding->accesses) {
		if (!mw_same_place(other, access))
			continue;
		mw_call_paths_mix(&paths, weight, &other->paths, mw_access_weight(other));
		weight += mw_access_weight(other);
	}
	mw_call_paths_trim(&paths, MAX_SHOWN_PATHS);
	mw_vec_for_each(path, &paths.list) {
		char *calls = mw_words_call_path(path);

		if (*calls && paths.list.count == 1)
			*mw_vec_push(&texts) = mw_format("called from %s", calls);
		else if (*calls && (path->share >= MIN_SHOWN_SHARE || !texts.count))
			*mw_vec_push(&texts) =
				mw_format("%.0f%% from %s", 100 * path->share, calls);
		free(calls);
	}
	mw_call_paths_uninit(&paths);
	return texts;
}

char *mw_words_origin(const char *entry, const struct mw_location *origin)
{
	char *place, *text;

	if (!origin->module)
		return NULL;
	place = mw_words_place(origin);
	text = entry ? mw_format("in %s, for %s", entry, place) : mw_format("for %s", place);
	free(place);
	return text;
}
