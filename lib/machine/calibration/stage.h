/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pinned threads that play one script of accesses after another. They spin in between: a CPU that
 * goes idle loses its caches, and in a guest perhaps its place.
 */
#ifndef MW_MACHINE_CALIBRATION_STAGE_H
#define MW_MACHINE_CALIBRATION_STAGE_H

#include "base/line.h"
#include "machine/calibration/coherence.h"
#include "machine/calibration/team.h"

/**
 * struct mw_move - one thread's pass over a chunk
 * @offset: a multiple of MW_KERNEL_STEP, as is @size
 * @stride: if not 0, only one word in so many bytes is accessed, the first of them @skip bytes in
 */
struct mw_move {
	unsigned int step;
	unsigned int thread;
	enum mw_move_op op;
	size_t offset;
	size_t size;
	size_t stride;
	size_t skip;
};

/* Whether @move leaves out some lines of its chunk. */
static inline bool mw_move_is_sparse(const struct mw_move *move)
{
	return move->stride > MW_LINE_SIZE;
}

/* The size of the lines that @move touches. */
static inline size_t mw_move_bytes(const struct mw_move *move)
{
	if (!mw_move_is_sparse(move))
		return move->size;
	return (move->size - move->skip + move->stride - 1) / move->stride * MW_LINE_SIZE;
}

/*
 * @moves are in the order of their steps, and all threads finish a step before any starts the next.
 * Steps from @first_timed on are timed.
 */
struct mw_script {
	MW_DECLARE_VEC(struct mw_move) moves;
	unsigned int nr_steps;
	unsigned int first_timed;
};

struct mw_stage;

/* Calls @direct on the first of @cpus, while the others wait for work. Gives its result, or -errno. */
int mw_stage_run(const unsigned int *cpus, unsigned int count,
		 int (*direct)(struct mw_stage *stage, void *context), void *context);
unsigned int mw_stage_size(const struct mw_stage *stage);

/* Has each page of a new @buffer written by a thread that uses it, so that it lies on that node. */
void mw_stage_settle(struct mw_stage *stage, const struct mw_script *script, char *buffer);
/*
 * The nanoseconds that the slowest thread of each timed step takes, summed. Everything starts out
 * of the caches. A short script is played several times.
 */
double mw_stage_time(struct mw_stage *stage, const struct mw_script *script, char *buffer);
/* The nanoseconds until one thread sees the other's store. */
double mw_stage_handoff(struct mw_stage *stage, unsigned int one, unsigned int other);
/* The handoff time of the first two threads, or 0 with one. It changes if a hypervisor moves them. */
double mw_stage_distance(struct mw_stage *stage);
/* Whether two handoff times are close enough to come from the same pair of physical cores. */
bool mw_handoffs_agree(double one, double other);

#endif
