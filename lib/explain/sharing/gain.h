/* SPDX-License-Identifier: GPL-2.0-only */
/* How much faster a process would run without a sharing finding. docs/method.md has the model. */
#ifndef MW_EXPLAIN_SHARING_GAIN_H
#define MW_EXPLAIN_SHARING_GAIN_H

#include "finding/finding.h"
#include "machine/calibration/calibration.h"

/* Takes some milliseconds and two threads, the first time. */
void mw_line_costs_measure(const struct mw_topology *topology);
/* Those of @calibration, which may be NULL, or else those measured, or NULL. */
const struct mw_line_cost *mw_line_costs_of(const struct mw_calibration *calibration);

/**
 * struct mw_circumstances - what the gain of a fix depends on, besides its findings
 * @handoff_ns: as timed while the process was watched, or 0
 * @idle_share: the time for which CPUs had nothing to do, over the CPU time
 */
struct mw_circumstances {
	const struct mw_line_cost *costs;
	double handoff_ns;
	double idle_share;
};

/* For the fix of @lead, which is one of @findings. It counts all of them that the same change fixes. */
struct mw_gain mw_predict_gain(const struct mw_finding *lead, const struct mw_findings *findings,
			       const struct mw_circumstances *circumstances);

#endif
