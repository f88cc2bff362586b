/* SPDX-License-Identifier: GPL-2.0-only */
/* What a fix is expected to gain. */
#ifndef MW_FINDING_GAIN_H
#define MW_FINDING_GAIN_H

#include "base/util.h"

/* Factors on the process's speed. All are 0 if there is no prediction, for the reason @lack. */
struct mw_gain {
	double expected;
	double low;
	double high;
	const char *lack;
};

#endif
