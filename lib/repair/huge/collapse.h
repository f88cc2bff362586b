/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Collapses another process's memory into huge pages. It takes one at a time, since the process's page
 * faults wait while one is copied, and since the memory left is checked before each.
 */
#ifndef MW_REPAIR_HUGE_COLLAPSE_H
#define MW_REPAIR_HUGE_COLLAPSE_H

#include "base/table.h"
#include "process/headroom.h"
#include "repair/huge/mappings.h"

/**
 * struct mw_collapse_counts - what became of some memory, in bytes
 * @resident: the sum of @already_huge, @left, and @collapsed less @extra
 * @extra: by which the process has grown
 */
struct mw_collapse_counts {
	uint64_t resident;
	uint64_t already_huge;
	uint64_t collapsed;
	uint64_t extra;
	uint64_t left[MW_NR_HUGE_OBSTACLES];
};

/**
 * struct mw_collapser - one pass over one process; the caller sets the first four fields
 * @is_interrupted: asked before each step; may be NULL
 * @takes_turns: after each step, the process is left in peace for as long as that took
 * @seen: the pieces that have been counted, by their address
 * @planned_bytes: what a dry run would have added to the process so far
 * @nr_shortages: steps in a row for which the kernel had no huge page
 * @guessed_bytes: of the mapping that starts at @guessed_in, what has been taken to be huge already
 * @stop: why no more steps are taken
 * @busy_ns: the time of all steps; reading the mappings is one, since that holds the process up too
 */
struct mw_collapser {
	pid_t pid;
	bool dry_run;
	bool (*is_interrupted)(void);
	bool takes_turns;
	int pidfd;
	int pagemap;
	struct mw_huge_mappings mappings;
	struct mw_table seen;
	uint64_t planned_bytes;
	unsigned int nr_shortages;
	uint64_t guessed_in;
	uint64_t guessed_bytes;
	enum mw_huge_obstacle stop;
	uint64_t busy_ns;
	uint64_t longest_step_ns;
};

struct mw_headroom mw_headroom_of_process(pid_t pid);

/* Reads the mappings. Close it even if this gives an obstacle. */
enum mw_huge_obstacle mw_collapser_open(struct mw_collapser *collapser);
void mw_collapser_close(struct mw_collapser *collapser);

/* Collapses the huge pages that @part of @mapping touches, if they are new to it. Adds to @counts. */
void mw_collapse(struct mw_collapser *collapser, const struct mw_huge_mapping *mapping,
		 struct mw_range part, struct mw_collapse_counts *counts);

/* The one that holds back the most memory, if that is more than is in huge pages. Edges do not count. */
enum mw_huge_obstacle mw_collapse_main_obstacle(const struct mw_collapse_counts *counts);

#endif
