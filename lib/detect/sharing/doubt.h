/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_DETECT_SHARING_DOUBT_H
#define MW_DETECT_SHARING_DOUBT_H

#include "detect/sharing/shares.h"

/*
 * Sets the claims of a suspect that was not convicted, and returns why some of its stall is undecided. One
 * that is neither costly nor shows signs of sharing claims nothing until it has been examined.
 */
enum mw_doubt doubt_claim(const struct mw_sharing *sharing, struct claimant *claimant);
/* How a suspect claims the part of its stall that is harmless. */
enum claim cleared_claim_of(const struct suspect *suspect);

#endif
