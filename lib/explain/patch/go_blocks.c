// SPDX-License-Identifier: GPL-2.0-only
/* Small blocks get unused room at their ends, which changes no type. */
#include <inttypes.h>

#include "explain/patch/go.h"

struct lengthening {
	struct mw_patch *patch;
	uint64_t extra;
	bool of_elements;
};

/* A slice gets a capacity, unless it has one or its length is more than a name or a number. */
static bool lengthen(const struct lengthening *change, const struct mw_token *value)
{
	const struct mw_token *length, *last;

	if (!mw_token_in(value, "make new") || go_last(value, ",")->partner != value + 1)
		return true;
	last = value[1].partner - 1;
	length = go_item(value + 2, 1);
	if (mw_token_is(value, "new")) {
		mw_patch_replace(change->patch, value, value + 1, "&new([%" PRIu64 "]",
				 max(change->extra, 2));
		mw_patch_after(change->patch, last + 1, "[0]");
	} else if (length &&
		   (length == last || (mw_tokens_match(length, "$ . $") && length + 2 == last))) {
		mw_patch_after(change->patch, last, ", %s+%" PRIu64,
			       mw_patch_quote(change->patch, length, last), change->extra);
	}
	return true;
}

static bool visit_holder(void *arg, const struct mw_token *use)
{
	const struct lengthening *change = arg;
	const struct mw_token *next = use + 1;

	if (change->of_elements) {
		if (mw_tokens_match(use - 2, "append (") && mw_token_is(next, ","))
			return lengthen(change, next + 1);
		if (!mw_token_is(next, "["))
			return true;
		next = mw_token_skip(next);
	}
	return !mw_token_in(next, "= :") || lengthen(change, next + 1);
}

bool go_lengthen_blocks(struct go_package *package, const struct go_name *holder, bool of_elements,
			uint64_t count)
{
	struct lengthening change = { package->patch, count, of_elements };
	size_t nr_edits = package->patch->edits.count;

	if (!of_elements && go_value_of(holder))
		lengthen(&change, go_value_of(holder));
	return go_visit_uses(package, holder, visit_holder, &change) &&
	       (package->patch->edits.count > nr_edits ||
		mw_patch_refuse(package->patch,
				"it is not clear where what `%.*s` leads to is allocated",
				MW_TOKEN_TEXT(holder->token)));
}
