// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/line.h"
#include "machine/calibration/kernels.h"
#include "machine/calibration/stage.h"

#define REPEAT_FOR_NS (500 * NSEC_PER_USEC)
#define SMALLEST_PAGE 4096
/* With a shorter stride, prefetchers also bring in the lines between, so those are flushed too. */
#define MIN_FLUSHED_STRIDE 1024
/* A handoff is timed on several lines (balls), since each maps to another slice of the cache. */
#define NR_BALLS 16
#define NR_RALLIES 32
/* Bounds a measurement when other programs share the CPUs. */
#define MAX_HANDOFF_NS (5 * NSEC_PER_MSEC)
#define HANDOFF_TOLERANCE 1.4

/* One thread's share of a script. @ns has the time of each step; @clock_ns is the clock's overhead. */
struct part {
	MW_DECLARE_VEC(struct mw_move) moves;
	double *ns;
	double clock_ns;
} __attribute__((aligned(MW_MAX_LINE_SIZE)));

struct ball {
	unsigned int hits;
} __attribute__((aligned(MW_MAX_LINE_SIZE)));

/* @job is what all threads do next, and the fields after it are its arguments. NULL ends them. */
struct mw_stage {
	struct mw_team *team;
	int (*direct)(struct mw_stage *stage, void *context);
	void *context;
	int result;
	struct part *parts;
	void (*job)(struct mw_stage *stage, unsigned int thread);
	const struct mw_script *script;
	char *buffer;
	unsigned int players[2];
	struct ball *ball;
	struct mw_trials handoffs;
	struct ball balls[NR_BALLS];
};

static void have_all(struct mw_stage *stage, void (*job)(struct mw_stage *, unsigned int))
{
	stage->job = job;
	mw_team_meet(stage->team);
	if (!job)
		return;
	job(stage, 0);
	mw_team_meet(stage->team);
}

static void make_strided_move(char *chunk, const struct mw_move *move)
{
	if (move->op == MW_MOVE_LOAD)
		mw_load_strided(chunk + move->skip, chunk + move->size, move->stride);
	else if (move->op == MW_MOVE_STORE)
		mw_store_strided(chunk + move->skip, chunk + move->size, move->stride);
	else
		mw_flush_strided(chunk + move->skip, chunk + move->size, move->stride);
}

static uint64_t time_moves(char *buffer, const struct mw_move *move, const struct mw_move *end)
{
	static const enum mw_kernel kernel_of[] = {
		[MW_MOVE_LOAD] = MW_KERNEL_LOAD,
		[MW_MOVE_STORE] = MW_KERNEL_STORE,
		[MW_MOVE_STREAM] = MW_KERNEL_STORE_STREAMING,
	};
	const struct mw_kernels *kernels = mw_kernels();
	uint64_t start = mw_now();

	for (; move < end; move++)
		if (move->stride)
			make_strided_move(buffer + move->offset, move);
		else if (move->op == MW_MOVE_FLUSH)
			mw_flush(buffer + move->offset, move->size);
		else
			kernels->run[kernel_of[move->op]](buffer + move->offset, move->size);
	mw_drain();
	return mw_now() - start;
}

/* The mean of the middle half, which is finer than the clock's tick and ignores interrupts. */
static double typical(struct mw_trials *trials)
{
	unsigned int skipped = (trials->count + 1) / 4;
	double sum = 0;

	mw_trials_rank(trials, 0);
	for (unsigned int i = skipped; i < trials->count - skipped; i++)
		sum += trials->values[i];
	return sum / (trials->count - 2 * skipped);
}

static double time_clock(void)
{
	struct mw_trials trials = {};

	while (trials.count < ARRAY_SIZE(trials.values))
		mw_trials_add(&trials, (double)time_moves(NULL, NULL, NULL));
	return typical(&trials);
}

static void take_part(struct mw_team *team, unsigned int thread)
{
	struct mw_stage *stage = team->context;

	stage->parts[thread].clock_ns = time_clock();
	if (!thread) {
		stage->team = team;
		stage->result = stage->direct(stage, stage->context);
		have_all(stage, NULL);
		return;
	}
	for (mw_team_meet(team); stage->job; mw_team_meet(team)) {
		stage->job(stage, thread);
		mw_team_meet(team);
	}
}

int mw_stage_run(const unsigned int *cpus, unsigned int count,
		 int (*direct)(struct mw_stage *stage, void *context), void *context)
{
	struct mw_stage stage = { .direct = direct, .context = context };
	int err;

	stage.parts = mw_must(aligned_alloc(MW_MAX_LINE_SIZE, count * sizeof(*stage.parts)));
	memset(stage.parts, 0, count * sizeof(*stage.parts));
	err = mw_team_run(cpus, count, take_part, &stage);
	free(stage.parts);
	return err ?: stage.result;
}

unsigned int mw_stage_size(const struct mw_stage *stage)
{
	return stage->team->size;
}

static void touch_pages(struct mw_stage *stage, unsigned int thread)
{
	unsigned int step = 0;

	mw_vec_for_each(move, &stage->script->moves) {
		for (; step < move->step; step++)
			mw_team_meet(stage->team);
		if (move->thread != thread)
			continue;
		for (size_t at = move->offset + move->skip; at < move->offset + move->size;
		     at += max(SMALLEST_PAGE - at % SMALLEST_PAGE, move->stride))
			__atomic_store_n(stage->buffer + at, 1, __ATOMIC_RELAXED);
	}
}

void mw_stage_settle(struct mw_stage *stage, const struct mw_script *script, char *buffer)
{
	stage->script = script;
	stage->buffer = buffer;
	have_all(stage, touch_pages);
}

/* Each thread has a copy, so that reading the script moves no lines between cores. */
static void learn_part(struct mw_stage *stage, unsigned int thread)
{
	struct part *part = &stage->parts[thread];

	mw_vec_for_each(move, &stage->script->moves)
		if (move->thread == thread)
			*mw_vec_push(&part->moves) = *move;
	part->ns = mw_zalloc(stage->script->nr_steps * sizeof(*part->ns));
}

static void forget_part(struct mw_stage *stage, unsigned int thread)
{
	mw_vec_free(&stage->parts[thread].moves);
	free(stage->parts[thread].ns);
}

static int lowest_offset_first(const void *left, const void *right)
{
	return mw_compare(((const struct mw_move *)left)->offset,
			  ((const struct mw_move *)right)->offset);
}

static void play_part(struct mw_stage *stage, unsigned int thread)
{
	const struct part *part = &stage->parts[thread];
	const struct mw_move *moves = part->moves.items;
	unsigned int nr_steps = stage->script->nr_steps;
	char *buffer = stage->buffer;
	size_t next = 0;

	for (unsigned int step = 0; step < nr_steps; step++) {
		size_t first = next;

		while (next < part->moves.count && moves[next].step == step)
			next++;
		mw_team_meet(stage->team);
		if (next > first)
			part->ns[step] = (double)time_moves(buffer, moves + first, moves + next) -
					 part->clock_ns;
	}
}

/* A copy of @script, after a new first step that flushes all of its bytes from the caches. */
static struct mw_script from_cold(const struct mw_script *script)
{
	struct mw_script cold = { {}, script->nr_steps + 1, script->first_timed + 1 };
	MW_DECLARE_VEC(struct mw_move) sorted = {};
	size_t done = 0;

	mw_vec_for_each(move, &script->moves)
		*mw_vec_push(&sorted) = *move;
	mw_vec_sort(&sorted, lowest_offset_first);
	mw_vec_for_each(move, &sorted) {
		size_t from = max(done, move->offset), to = move->offset + move->size;

		if (move->stride >= MIN_FLUSHED_STRIDE) {
			move->step = 0;
			move->op = MW_MOVE_FLUSH;
			*mw_vec_push(&cold.moves) = *move;
			continue;
		}
		if (to > from)
			*mw_vec_push(&cold.moves) =
				(struct mw_move){ 0, move->thread, MW_MOVE_FLUSH, from, to - from };
		done = max(done, to);
	}
	mw_vec_free(&sorted);
	mw_vec_for_each(move, &script->moves) {
		struct mw_move *later = mw_vec_push(&cold.moves);

		*later = *move;
		later->step++;
	}
	return cold;
}

static double timed_ns(const struct mw_stage *stage)
{
	double sum = 0;

	for (unsigned int step = stage->script->first_timed; step < stage->script->nr_steps;
	     step++) {
		double slowest = 0;

		for (unsigned int thread = 0; thread < stage->team->size; thread++)
			slowest = fmax(slowest, stage->parts[thread].ns[step]);
		sum += slowest;
	}
	return sum;
}

double mw_stage_time(struct mw_stage *stage, const struct mw_script *script, char *buffer)
{
	struct mw_script cold = from_cold(script);
	uint64_t end = mw_now() + REPEAT_FOR_NS;
	struct mw_trials trials = {};

	stage->script = &cold;
	stage->buffer = buffer;
	have_all(stage, learn_part);
	do {
		have_all(stage, play_part);
		mw_trials_add(&trials, timed_ns(stage));
	} while (trials.count < ARRAY_SIZE(trials.values) && mw_now() < end);
	have_all(stage, forget_part);
	stage->script = NULL;
	mw_vec_free(&cold.moves);
	/* At least 1 ns, however coarse the clock is, since 0 would mean unknown. */
	return fmax(typical(&trials), 1);
}

/* It spins without a pause instruction, which on some CPUs takes longer than a handoff. */
static __attribute__((no_sanitize("address", "undefined"))) void hit(struct ball *ball,
								     unsigned int turn)
{
	while (__atomic_load_n(&ball->hits, __ATOMIC_RELAXED) != turn)
		;
	__atomic_store_n(&ball->hits, turn + 1, __ATOMIC_RELAXED);
}

static void rally(struct mw_stage *stage, unsigned int thread)
{
	bool returns = thread == stage->players[1];
	struct ball *ball = stage->ball;
	uint64_t start;

	if (!returns && thread != stage->players[0])
		return;
	hit(ball, returns);
	start = mw_now();
	for (unsigned int i = 1; i <= NR_RALLIES; i++)
		hit(ball, 2 * i + returns);
	if (returns)
		mw_trials_add(&stage->handoffs, (double)(mw_now() - start) / (2 * NR_RALLIES));
}

double mw_stage_handoff(struct mw_stage *stage, unsigned int one, unsigned int other)
{
	uint64_t end = mw_now() + MAX_HANDOFF_NS;

	stage->players[0] = one;
	stage->players[1] = other;
	stage->handoffs.count = 0;
	stage->ball = stage->balls;
	do {
		stage->ball->hits = 0;
		have_all(stage, rally);
	} while (++stage->ball < stage->balls + NR_BALLS && mw_now() < end);
	return typical(&stage->handoffs);
}

double mw_stage_distance(struct mw_stage *stage)
{
	return stage->team->size > 1 ? mw_stage_handoff(stage, 0, 1) : 0;
}

bool mw_handoffs_agree(double one, double other)
{
	return fmax(one, other) <= HANDOFF_TOLERANCE * fmin(one, other);
}
