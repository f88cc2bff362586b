// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.h"
#include "memwatchctl/machine.h"
#include "memwatchctl/output.h"
#include "report/text/model.h"

#define MAX_FILE_MIB 1

static void show_progress(double done)
{
	fprintf(stderr, CLEAR_LINE "Measuring: %.0f%%\r", 100 * done);
}

static bool choose_profile(struct mw_experiment *experiment, const struct options *options,
			   struct mw_calibration *profile)
{
	const char *lack;

	if (!options->machine)
		return true;
	if (!machine_load(options, profile))
		return false;
	lack = mw_experiment_lack(experiment, profile);
	if (lack) {
		mw_log("machine profile %s has no %s; run memwatchctl calibrate again, or leave out --machine",
		       options->machine, lack);
		return false;
	}
	experiment->profile = profile;
	return true;
}

static bool run(struct mw_experiment *experiment, const struct options *options)
{
	const char *path = *options->arguments;
	struct mw_error error;
	struct output output;
	int err;

	if (!output_open(&output, options->output))
		return false;
	if (is_capable_terminal(stderr))
		experiment->progress = show_progress;
	err = mw_experiment_run(experiment, &error);
	if (experiment->progress)
		fputs(CLEAR_LINE, stderr);
	if (err) {
		mw_log("%s", error.text);
		output_abandon(&output);
		return false;
	}
	if (options->format == FORMAT_JSON)
		output_json(&output, mw_experiment_json(experiment, path));
	else
		mw_experiment_text(output_begin(&output), experiment, path);
	return output_finish(&output);
}

static bool model(const char *text, const struct mw_topology *topology,
		  const struct options *options)
{
	struct mw_pattern pattern;
	struct mw_experiment experiment = { &pattern, topology };
	struct mw_calibration profile;
	struct mw_error error;
	bool done = false;

	if (mw_pattern_parse(&pattern, text, &error) || mw_experiment_prepare(&experiment, &error))
		mw_log("%s:%s", *options->arguments, error.text);
	else
		done = choose_profile(&experiment, options, &profile) && run(&experiment, options);
	mw_vec_free(&experiment.outcomes);
	mw_pattern_free(&pattern);
	return done;
}

int command_model(const struct options *options)
{
	struct mw_topology topology;
	struct mw_error error;
	bool done = false;
	char *text;

	if (mw_load_user_text(*options->arguments, MAX_FILE_MIB, &text, &error)) {
		mw_log("%s: %s", *options->arguments, error.text);
		return EXIT_FAILURE;
	}
	if (mw_topology_init(&topology, &error)) {
		mw_log("%s", error.text);
	} else {
		done = model(text, &topology, options);
		mw_topology_uninit(&topology);
	}
	free(text);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
