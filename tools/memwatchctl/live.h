/* SPDX-License-Identifier: GPL-2.0-only */
/* What standard error shows while the target runs: each new finding, and on a terminal, progress. */
#ifndef MEMWATCHCTL_LIVE_H
#define MEMWATCHCTL_LIVE_H

#include "engine/engine.h"

struct live {
	uint64_t started_at;
	uint64_t drawn_at;
	uint64_t checked_at;
	bool terminal;
	bool progress_shown;
	MW_DECLARE_VEC(uint64_t) announced;
};

void live_init(struct live *live);
void live_update(struct live *live, struct mw_engine *engine);
void live_uninit(struct live *live);

#endif
