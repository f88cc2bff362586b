// SPDX-License-Identifier: GPL-2.0-only
/* Cores take a cache line from each other, for different bytes of it, for the same, or both. */
#include "judge/detector.h"
#include "explain/advice/advice.h"
#include "report/text/words.h"

static void describe(FILE *out, const struct mw_finding *finding, const char *meaning)
{
	char *object = mw_words_object_of(finding);

	fprintf(out, "%s, in %s.", meaning, object);
	if (finding->role)
		fprintf(out,
			finding->kind == MW_MIXED_SHARING ? " One of them is %s." :
							    " What they share is %s.",
			mw_words_role(finding->role));
	if (finding->many_lines)
		fputs(" This is one of several such lines.", out);
	if (finding->line_size > MW_LINE_SIZE)
		fputs(" A pair of lines counts as one, so the cost is real only where the CPU prefetches pairs.",
		      out);
	free(object);
}

static void describe_false(FILE *out, const struct mw_finding *finding)
{
	describe(out, finding, "Threads use different bytes of one cache line");
}

static void describe_true(FILE *out, const struct mw_finding *finding)
{
	describe(out, finding, "Threads contend for the same bytes");
}

static void describe_mixed(FILE *out, const struct mw_finding *finding)
{
	describe(out, finding, "Threads contend for several things on one cache line");
}

const struct mw_kind_info mw_kind_false_sharing = {
	.name = "false_sharing",
	.title = "False sharing",
	.detector = MW_DETECT_SHARING,
	.scope = MW_OF_LINE,
	.describe = describe_false,
	.advise = mw_advise_false_sharing,
};

const struct mw_kind_info mw_kind_true_sharing = {
	.name = "true_sharing",
	.title = "True sharing",
	.detector = MW_DETECT_SHARING,
	.scope = MW_OF_LINE,
	.describe = describe_true,
	.advise = mw_advise_true_sharing,
};

const struct mw_kind_info mw_kind_mixed_sharing = {
	.name = "mixed_sharing",
	.title = "Mixed sharing",
	.detector = MW_DETECT_SHARING,
	.scope = MW_OF_LINE,
	.describe = describe_mixed,
	.advise = mw_advise_mixed_sharing,
};

const struct mw_detector_info mw_detector_sharing = {
	.name = "sharing",
	.title = "sharing",
	.ops = &mw_sharing_ops,
};
