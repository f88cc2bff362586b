/* SPDX-License-Identifier: GPL-2.0-only */
/* A sum that forgets: it halves about every half second of the stream's time. */
#ifndef MW_BASE_HEAT_H
#define MW_BASE_HEAT_H

#include "base/util.h"

#define MW_HEAT_EPOCH_SHIFT 29

struct mw_heat {
	uint64_t value;
	uint64_t epoch;
};

static inline uint64_t mw_heat_at(const struct mw_heat *heat, uint64_t time)
{
	uint64_t age = mw_since(time >> MW_HEAT_EPOCH_SHIFT, heat->epoch);

	return age < 64 ? heat->value >> age : 0;
}

static inline void mw_heat_add(struct mw_heat *heat, uint64_t time, uint64_t amount)
{
	heat->value = mw_heat_at(heat, time) + amount;
	heat->epoch = max(heat->epoch, time >> MW_HEAT_EPOCH_SHIFT);
}

#endif
