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

/* @idle_share is the time for which CPUs had nothing to do, over the CPU time. */
struct mw_gain mw_predict_gain(const struct mw_finding *finding,
			       const struct mw_line_cost costs[MW_NR_LINE_USES], double idle_share);

#endif
