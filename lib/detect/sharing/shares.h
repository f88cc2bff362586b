/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One sample can be charged to a line, to its instruction, and to several stores that it may have waited for.
 * This divides the time of each place in the code among those suspects, so that none of it counts twice.
 */
#ifndef MW_DETECT_SHARING_SHARES_H
#define MW_DETECT_SHARING_SHARES_H

#include "detect/sharing/detector.h"

/* What a suspect says of some of its stall. Where several lay claim to the same time, the first wins. */
enum claim {
	CLAIM_LINE_CONVICTED,
	CLAIM_SWEEP_CONVICTED,
	/* There are signs of sharing, but no proof. */
	CLAIM_SUSPICIOUS,
	/* A store may be the cause of a wait, and has not been cleared. That comes before the wait's own line. */
	CLAIM_QUEUED_UNEXAMINED,
	CLAIM_CLEARED,
	CLAIM_UNEXAMINED,
	/* A harmless store says nothing of the line that the wait after it uses itself. */
	CLAIM_QUEUED_CLEARED,
	NR_CLAIMS,
};

/* A suspect's @parts of its stall, which add up to 1 at most. shares_settle() grants it @ns of each. */
struct claimant {
	const struct suspect *suspect;
	double parts[NR_CLAIMS];
	uint64_t ns[NR_CLAIMS];
};

void shares_settle(const struct mw_sharing *sharing, struct claimant *claimants, size_t count);

#endif
