// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the shape of a sharing finding, and has it put into words and into a patch. */
#include <string.h>

#include "base/text.h"
#include "explain/advice/adviser.h"
#include "explain/patch/patch.h"
#include "explain/sharing/change.h"

/* The code has a target's names in it, which must not bring control characters along. */
static void defuse_lines(char *text)
{
	for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		mw_text_defuse(line);
		*end = '\n';
	}
}

static void advise(struct mw_finding *finding, struct pattern pattern,
		   void (*say_all)(struct adviser *))
{
	struct adviser adviser = {
		.finding = finding,
		.pattern = pattern,
		.language = mw_language_advice(finding, pattern.type),
		.line_size = finding->line_size,
	};

	mw_fortran_name_elements(finding);
	adviser.a = adviser_name_of(pattern.a);
	adviser.b = adviser_name_of(pattern.b);
	adviser.alignment = adviser.language->alignment(finding->line_size);
	finding->language = mw_language_name(mw_language_of(finding, pattern.type));
	if (!adviser.language->advise || !adviser.language->advise(finding, &adviser.pattern))
		say_all(&adviser);
	finding->fix.shape = adviser.pattern.shape;
	if (!adviser.pattern.needs_copies)
		mw_propose_patch(finding, &adviser.pattern, adviser.language->reorders_fields);
	finding->fix.change = change_of(finding, &adviser.pattern);
	defuse_lines(finding->fix.code);
	free(adviser.alignment);
	free(adviser.b);
	free(adviser.a);
}

void mw_advise_false_sharing(struct mw_finding *finding)
{
	advise(finding, pattern_of_clash(finding), advise_clash);
}

void mw_advise_true_sharing(struct mw_finding *finding)
{
	advise(finding, pattern_of_shared(finding), advise_shared);
}

void mw_advise_mixed_sharing(struct mw_finding *finding)
{
	struct pattern pattern = pattern_of_clash(finding);

	if ((!pattern.a || pattern_is_best_left(&pattern)) && pattern_of_shared(finding).a) {
		mw_advise_true_sharing(finding);
		return;
	}
	finding->fix.keeps_true_sharing =
		!pattern.needs_copies && pattern.shape != MW_SHAPE_UNCHANGED_STORE;
	advise(finding, pattern, advise_clash);
	if (finding->fix.keeps_true_sharing)
		advise_what_remains(finding);
}

bool mw_advise_queue(struct mw_finding *finding, const struct mw_findings *findings)
{
	struct pattern pattern = pattern_of_queue(finding, findings);

	if (pattern.shape)
		advise(finding, pattern, advise_shared);
	return pattern.shape;
}
