/* SPDX-License-Identifier: GPL-2.0-only */
/* The profile, summed up by function and object. Their names are the caller's business. */
#ifndef MW_DETECT_DRAM_USAGE_H
#define MW_DETECT_DRAM_USAGE_H

#include "detect/dram/traffic.h"

/**
 * struct mw_piece - a cell that may matter; it borrows from the profile until that is next fed
 * @stall_ns: the cell's, with its part of the stalls that had no address
 * @function: the caller makes it equal for pieces of one function, and @object likewise
 * @label: the caller's
 */
struct mw_piece {
	const struct mw_site *site;
	const struct mw_cell *cell;
	uint64_t nr_stalls;
	uint64_t stall_ns;
	uint64_t function;
	uint64_t object;
	void *label;
};

struct mw_pieces {
	MW_DECLARE_VEC(struct mw_piece) list;
};

/**
 * struct mw_usage - the sum of @count pieces, all of one process
 * @footprint: the bytes that they range over
 */
struct mw_usage {
	struct mw_process *process;
	const struct mw_piece *pieces;
	size_t count;
	struct mw_flow flow;
	uint64_t footprint;
};

/*
 * Lists the pieces of @process, or with NULL of all. Their keys are what can be told without debug
 * info: nearby code is a function, and an allocation site or else a mapping is an object.
 */
void mw_pieces_init(struct mw_pieces *pieces, const struct mw_traffic *traffic,
		    const struct mw_process *process);
/* Stands for the object of a piece that has no name and no allocation site. */
uint64_t mw_piece_area(const struct mw_piece *piece);
/* By process, then object, then function. */
void mw_pieces_sort(struct mw_pieces *pieces);

enum mw_grouping {
	MW_BY_PROCESS,
	MW_BY_OBJECT,
	MW_BY_FUNCTION,
};

/* Sums the next run of sorted pieces from @within, into @usage. Start with all zeroes there. */
bool mw_usage_next(const struct mw_usage *within, enum mw_grouping grouping,
		   struct mw_usage *usage);

static inline uint64_t mw_piece_ns(const struct mw_piece *piece)
{
	return max(piece->stall_ns, piece->cell->flow.load_ns);
}

#endif
