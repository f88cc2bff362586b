// SPDX-License-Identifier: GPL-2.0-only
/* A locked access straddles two cache lines. */
#include "explain/advice/advice.h"
#include "judge/detector.h"
#include "report/text/words.h"

static void describe(FILE *out, const struct mw_finding *finding)
{
	const struct mw_finding_access *access = mw_busiest_access(finding);
	char *object = mw_words_object_of(finding);

	fprintf(out, "An atomic access to %s straddles two cache lines", object);
	if (access && access->offset)
		fprintf(out, ": its %u bytes start at byte %u of one", access->size,
			access->offset);
	fputs(". The CPU then locks the whole bus, which also stalls every other program on the machine.",
	      out);
	free(object);
}

static void advise(struct mw_finding *finding)
{
	const struct mw_finding_access *access = mw_busiest_access(finding);

	mw_advice_add(
		finding,
		"Put %s%s%s at an address that is a multiple of %u. Take the packed attribute off its struct or order the fields by size, and align the buffer that it is cast from.",
		access->field ? "`" : "", access->field ?: "the value", access->field ? "`" : "",
		access->size);
}

const struct mw_kind_info mw_kind_split_lock = {
	.name = "split_lock",
	.title = "Split lock",
	.detector = MW_DETECT_SPLIT_LOCKS,
	.scope = MW_OF_PROCESS,
	.describe = describe,
	.advise = advise,
};

const struct mw_detector_info mw_detector_split_locks = {
	.name = "split_locks",
	.title = "split locks",
	.ops = &mw_split_lock_ops,
};
