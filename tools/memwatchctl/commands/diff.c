// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "memwatchctl/gate.h"
#include "memwatchctl/output.h"
#include "memwatchctl/source.h"
#include "report/diff/diff.h"

/* Says why, and returns false, on failure. Close @side either way. */
static bool open_side(struct source *side, const char *path, const struct options *options)
{
	if (!source_open(side, path, false, options))
		return false;
	if (max(side->report.findings.list.count, side->report.suspects.list.count) <=
	    MW_DIFF_MAX_FINDINGS)
		return true;
	mw_log("%s has more than %d findings or suspects; watch fewer processes at a time", path,
	       MW_DIFF_MAX_FINDINGS);
	return false;
}

static int deliver(struct output *output, struct mw_diff_side before, struct mw_diff_side after,
		   const struct options *options)
{
	struct mw_printer printer = { output_begin(output), output_wants_colour(output) };
	struct mw_diff diff;
	int status;

	mw_diff_init(&diff, before, after, options->fail_on);
	if (options->format == FORMAT_JSON)
		output_json(output, mw_diff_to_json(&diff));
	else
		mw_print_diff(&printer, &diff);
	status = output_finish(output) ? gate_status(&diff.gate, after.name) : EXIT_FAILURE;
	mw_diff_uninit(&diff);
	return status;
}

int command_diff(const struct options *options)
{
	struct source before = {}, after = {};
	char *const *paths = options->arguments;
	int status = EXIT_FAILURE;
	struct output output;

	if (!strcmp(paths[0], "-") && !strcmp(paths[1], "-"))
		return usage_error("only one of BEFORE and AFTER can be standard input");
	if (!output_open(&output, options->output))
		return EXIT_FAILURE;
	if (open_side(&before, paths[0], options) && open_side(&after, paths[1], options))
		status = deliver(&output, (struct mw_diff_side){ paths[0], &before.report },
				 (struct mw_diff_side){ paths[1], &after.report }, options);
	output_abandon(&output);
	source_close(&before);
	source_close(&after);
	return status;
}
