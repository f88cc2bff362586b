/* SPDX-License-Identifier: GPL-2.0-only */
/* Who does what to some bytes of a finding's line. */
#ifndef MW_EXPLAIN_SHARING_USAGE_H
#define MW_EXPLAIN_SHARING_USAGE_H

#include "explain/sharing/nest.h"

/* Some threads of a finding. Two sets are the same if their @hash is. */
struct crowd {
	uint64_t hash;
	unsigned int count;
};

struct crowd users_of(const struct mw_finding *finding, __uint128_t bytes);
struct crowd writers_of(const struct mw_finding *finding, __uint128_t bytes);
/* Whether breakpoints have seen nearly all stores to @bytes leave them as they were. */
bool stays_unchanged(const struct mw_finding *finding, __uint128_t bytes);

#endif
