/* SPDX-License-Identifier: GPL-2.0-only */
/* What happened to the processes while nobody watched them, which no record tells. */
#ifndef MW_SOURCE_LIVE_PAUSE_H
#define MW_SOURCE_LIVE_PAUSE_H

#include "source/live/scope.h"

/* Tells a process from a later one with its pid, and by the inode of its @program, from its exec. */
struct mw_identity {
	pid_t pid;
	uint64_t start_time;
	uint64_t program;
};

/**
 * struct mw_pause - the times when a live source had given up its events; all zeroes is none
 * @since: 0 unless it is paused now
 * @total_ns: of the pauses that have ended, in which the processes that it knew used @cpu_ns
 * @processes: as they were when this pause began
 */
struct mw_pause {
	uint64_t since;
	uint64_t total_ns;
	uint64_t cpu_ns;
	MW_DECLARE_VEC(struct mw_identity) processes;
};

void mw_pause_begin(struct mw_pause *pause, const struct mw_model *model);
bool mw_pause_has_survivors(const struct mw_pause *pause);
/*
 * Sends the exits and execs that happened meanwhile, and appends the rest to @survivors. With @skips_time,
 * their CPU time in the pause is left out of the target's.
 */
void mw_pause_end(struct mw_pause *pause, const struct mw_live_scope *scope, bool skips_time,
		  struct mw_pids *survivors);

#endif
