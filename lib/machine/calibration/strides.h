/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_MACHINE_CALIBRATION_STRIDES_H
#define MW_MACHINE_CALIBRATION_STRIDES_H

#include "machine/calibration/measure.h"

/* Fills in the @strides of @coherence, whose curves must be there. 0 or a negative errno. */
int mw_measure_strides(struct mw_bench *bench, struct mw_coherence *coherence);

#endif
