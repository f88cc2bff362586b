/* SPDX-License-Identifier: GPL-2.0-only */
/* The nodes of another process's pages, and moving them to others. */
#ifndef MW_REPAIR_PAGES_H
#define MW_REPAIR_PAGES_H

#include "finding/finding.h"
#include "machine/topology.h"

/**
 * struct mw_page_move - spreads memory evenly over some nodes
 * @nodes: by the kernel's numbers
 * @settled: memory that an earlier move has placed, and that is left alone
 * @nr_resident: in base pages, as are @nr_misplaced and @nr_moved
 * @error: the errno that last kept a page from moving, or 0
 */
struct mw_page_move {
	pid_t pid;
	bool dry_run;
	int nodes[MW_MAX_NODES];
	unsigned int nr_nodes;
	const struct mw_range *settled;
	size_t nr_settled;
	uint64_t nr_resident;
	uint64_t nr_misplaced;
	uint64_t nr_moved;
	int error;
};

/* Adds to the counts. Pages that are not resident, or that other processes map too, stay. */
void mw_pages_move(struct mw_page_move *move, struct mw_range range);

/* Whether the 2 MiB from @start are spread evenly over nodes. False where that cannot be told. */
bool mw_pages_are_interleaved(pid_t pid, uint64_t start);
/* The same from the node of each page, or a negative errno. */
bool mw_nodes_are_interleaved(const int *nodes, size_t count);

#endif
