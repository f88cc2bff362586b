/* SPDX-License-Identifier: GPL-2.0-only */
/* Predicts and runs a pattern at every point of its sweeps. */
#ifndef MW_MODEL_EXPERIMENT_H
#define MW_MODEL_EXPERIMENT_H

#include "machine/calibration/calibration.h"
#include "model/predict.h"

/**
 * struct mw_outcome - the prediction and the measurement at one point of the sweeps
 * @case_bytes: what the timed part accesses, by case
 * @strided: some of that has a stride
 * @moved: the cores were not as far apart as the profile has them
 * @measured_ns: NAN if the point was not run, and then @not_run says why
 */
struct mw_outcome {
	struct mw_sweeps sweeps;
	unsigned int nr_threads;
	uint64_t case_bytes[MW_NR_CASES];
	bool strided;
	struct mw_prediction prediction;
	bool moved;
	double measured_ns;
	double spread;
	const char *not_run;
};

/**
 * struct mw_experiment - the caller fills in all but @outcomes, and frees those
 * @profile: has the costs; with NULL they are measured beside each run
 * @progress: may be NULL; @done is from 0 to 1
 */
struct mw_experiment {
	const struct mw_pattern *pattern;
	const struct mw_topology *topology;
	const struct mw_calibration *profile;
	void (*progress)(double done);
	MW_DECLARE_VEC(struct mw_outcome) outcomes;
};

/* Finds the points, and any error in them, which starts with line and column. Runs nothing. */
int mw_experiment_prepare(struct mw_experiment *experiment, struct mw_error *error);
/* The kind of costs that the points need and @profile has none of, or NULL. */
const char *mw_experiment_lack(const struct mw_experiment *experiment,
			       const struct mw_calibration *profile);
int mw_experiment_run(struct mw_experiment *experiment, struct mw_error *error);

#endif
