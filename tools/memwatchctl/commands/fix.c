// SPDX-License-Identifier: GPL-2.0-only
#include "machine/counters/perf.h"
#include "memwatchctl/machine.h"
#include "memwatchctl/output.h"
#include "repair/huge/fix.h"
#include "repair/numa.h"
#include "repair/remap/fix.h"

#define DEFAULT_WATCH_NS (5 * NSEC_PER_SEC)

/* Makes one repair and writes its result. Logs why, and returns false, if there is none. */
typedef bool repair_fn(struct mw_live_repair *live, struct output *output, enum format format);

static bool move_pages_to_nodes(struct mw_live_repair *live, struct output *output,
				enum format format)
{
	struct mw_numa_repair repair = { live };
	bool done = mw_numa_repair_run(&repair);

	if (done && format == FORMAT_JSON)
		output_json(output, mw_numa_repair_json(&repair));
	else if (done)
		mw_numa_repair_text(output_begin(output), &repair);
	mw_numa_repair_uninit(&repair);
	return done;
}

static bool collapse_pages(struct mw_live_repair *live, struct output *output, enum format format)
{
	struct mw_huge_repair repair = { live };
	bool done = mw_huge_repair_run(&repair);

	if (done && format == FORMAT_JSON)
		output_json(output, mw_huge_repair_json(&repair));
	else if (done)
		mw_huge_repair_text(output_begin(output), &repair);
	mw_vec_free(&repair.changes);
	return done;
}

static bool part_bytes(struct mw_live_repair *live, struct output *output, enum format format)
{
	struct mw_sharing_repair repair = { live };
	bool done = mw_sharing_repair_run(&repair);

	if (done && format == FORMAT_JSON)
		output_json(output, mw_sharing_repair_json(&repair));
	else if (done)
		mw_sharing_repair_text(output_begin(output), &repair);
	mw_sharing_repair_uninit(&repair);
	return done;
}

static bool undo_parting(struct mw_live_repair *live, struct output *output, enum format format)
{
	struct mw_sharing_repair repair = { live };
	bool done = mw_sharing_repair_undo(&repair);

	if (done && format == FORMAT_JSON)
		output_json(output, mw_sharing_undo_json(&repair));
	else if (done)
		mw_sharing_undo_text(output_begin(output), &repair);
	mw_sharing_repair_uninit(&repair);
	return done;
}

/* NULL unless the options name exactly one. */
static repair_fn *chosen_repair(const struct options *options)
{
	if (options->sharing + options->undo + options->numa + options->huge_pages != 1)
		return NULL;
	if (options->sharing || options->undo)
		return options->sharing ? part_bytes : undo_parting;
	return options->numa ? move_pages_to_nodes : collapse_pages;
}

int command_fix(const struct options *options)
{
	struct mw_engine_options engine_options;
	struct mw_live_repair live = { options->pid, options->dry_run,
				       options->duration_ns ?: DEFAULT_WATCH_NS, &engine_options };
	repair_fn *repair = chosen_repair(options);
	struct mw_calibration calibration = {};
	struct output output;
	bool done;

	if (!repair)
		return usage_error(
			"fix needs --numa, --huge-pages, --sharing or --undo, one at a time; the other repairs take a restart, with run --fix");
	live.stops_at_sharing = options->sharing && !options->duration_ns;
	if (!machine_options(options, &calibration, &engine_options) ||
	    !output_open(&output, options->output))
		return EXIT_FAILURE;
	mw_perf_raise_file_limit();
	done = repair(&live, &output, options->format) && output_finish(&output) && !live.failed;
	output_abandon(&output);
	mw_live_repair_uninit(&live);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
