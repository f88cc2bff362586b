/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cuts a script's memory into lanes: sets of lines that each move touches either all or none of, so
 * that they are always in one state. The ends of the chunks cut it into ranges. A range is one lane,
 * unless strides pick out some of its lines.
 */
#ifndef MW_MODEL_LANES_H
#define MW_MODEL_LANES_H

#include "machine/calibration/stage.h"

/* @range is where its range starts, and @line where its first line does. @size is of all its lines. */
struct mw_lane {
	uint64_t range;
	uint64_t line;
	uint64_t size;
};

/* In the order of their first lines. */
struct mw_lanes {
	MW_DECLARE_VEC(struct mw_lane) list;
};

/* Returns NULL, or the move at which the strides became too much work. Free the list either way. */
const struct mw_move *mw_lanes_init(struct mw_lanes *lanes, const struct mw_script *script);
/* The index of the first lane in @move's chunk. */
size_t mw_lanes_find(const struct mw_lanes *lanes, const struct mw_move *move);
/* For a @lane that lies in @move's chunk. */
bool mw_move_touches(const struct mw_move *move, const struct mw_lane *lane);

#endif
