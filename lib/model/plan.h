/* SPDX-License-Identifier: GPL-2.0-only */
/* A pattern at one point of its sweeps: who accesses what, and in which state they find it. */
#ifndef MW_MODEL_PLAN_H
#define MW_MODEL_PLAN_H

#include "machine/calibration/coherence.h"
#include "machine/calibration/stage.h"
#include "model/pattern.h"

/* How many different ones a plan may have, since each has to be measured. */
#define MW_MAX_PLAN_STRIDES 16

/* Each sweep is at value number @index of @count. All zeroes is the first point. */
struct mw_sweeps {
	unsigned int index[MW_MAX_SWEEPS];
	unsigned int count[MW_MAX_SWEEPS];
	int64_t values[MW_MAX_SWEEPS];
};

/**
 * struct mw_charge - a timed access, as far as its lines are in one state
 * @which: the case; see mw_case_of()
 * @reach: the lines' reuse distance in bytes, on the core that holds them; it tells their cache level
 * @stride: the access's, or 0; with one, @bytes are those of the lines that it touches
 * @room: how much cache those lines use up, or @reach if that is more; see mw_room_for_line()
 * @filled: @reach is at least the whole chunk, as if the lines between had been touched too
 * @continues: the charge before it is of the same access and case
 */
struct mw_charge {
	unsigned int step;
	unsigned int thread;
	unsigned int which;
	uint64_t bytes;
	uint64_t reach;
	uint64_t stride;
	uint64_t room;
	bool filled;
	bool continues;
};

/* @positions are by move. @size is that of all arrays, which lie one after the other. */
struct mw_plan {
	struct mw_script script;
	MW_DECLARE_VEC(struct mw_position) positions;
	MW_DECLARE_VEC(struct mw_charge) charges;
	unsigned int nr_threads;
	uint64_t size;
};

/* Fills in the rest of @sweeps. Free @plan whether or not it fails. Errors start with line and column. */
int mw_plan_init(struct mw_plan *plan, const struct mw_pattern *pattern, unsigned int nr_cores,
		 struct mw_sweeps *sweeps, struct mw_error *error);
void mw_plan_free(struct mw_plan *plan);
/* After mw_plan_init(). False at the last point. */
bool mw_sweeps_next(struct mw_sweeps *sweeps);

/* track.c, for mw_plan_init(): makes the charges from the script. */
int mw_plan_track(struct mw_plan *plan, struct mw_error *error);

#endif
