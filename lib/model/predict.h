/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_MODEL_PREDICT_H
#define MW_MODEL_PREDICT_H

#include "machine/calibration/gauge.h"
#include "model/plan.h"

/*
 * With @gauges, one for each of @curves, a point that is needed and missing is measured, and so is
 * each stride. Without them, strides are priced by the nearest of the saved @strides.
 */
struct mw_costs {
	struct mw_curves curves[MW_NR_THREAD_COUNTS];
	struct mw_stride_curves strides[MW_MAX_SAVED_STRIDES];
	const struct mw_gauge *gauges;
};

/* @case_ns add up to @ns, which is NAN if a cost is missing. */
struct mw_prediction {
	double ns;
	double case_ns[MW_NR_CASES];
};

void mw_costs_init(struct mw_costs *costs, const struct mw_coherence *saved);
void mw_predict(const struct mw_plan *plan, struct mw_costs *costs,
		struct mw_prediction *prediction);

#endif
