/* SPDX-License-Identifier: GPL-2.0-only */
/* What standard error shows while the target runs: each new finding, and on a terminal, progress. */
#ifndef MEMWATCHCTL_LIVE_H
#define MEMWATCHCTL_LIVE_H

#include "base/errand.h"
#include "engine/engine.h"

struct live {
	uint64_t started_at;
	uint64_t drawn_at;
	/* Debug info can take long to read, so a child does it while we go on sampling. */
	struct mw_errand naming;
	uint64_t rests_until;
	uint64_t nr_samples;
	size_t nr_found;
	bool terminal;
	bool progress_shown;
	struct mw_table announced;
};

void live_init(struct live *live);
/*
 * Takes the count of samples and any new findings from an engine of our own. A recorder
 * @has_debug_info open in this process already, and a child could not go on reading it.
 */
void live_follow(struct live *live, struct mw_engine *engine, bool has_debug_info);
void live_announce(struct live *live, const char *headline);
void live_draw(struct live *live);
void live_uninit(struct live *live);

#endif
