// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows the MESI state of every chunk through a script. Each thread has a cache without a bound,
 * and the order in which it touched things says how far out in its real caches a chunk would be.
 */
#include "base/line.h"
#include "model/lanes.h"
#include "model/plan.h"

#define MAX_TOUCHES (1 << 20)
/* Lanes that a move lies over, whether or not its stride touches them. */
#define MAX_PASSED (1 << 25)
#define TOO_FINE \
	"the strides cut the arrays too finely; use fewer strided accesses, or smaller arrays"

/**
 * struct piece - a lane, and the state that its lines are in
 * @holders: one bit for each thread that has a copy
 * @modified: its only holder wrote it
 * @owner: the writer's bit, from when another thread reads the piece until the writer does
 * @step: the last that touched it; @readers and @writers are of that step
 */
struct piece {
	struct mw_lane lane;
	uint64_t holders;
	bool modified;
	uint64_t owner;
	unsigned int step;
	uint64_t readers;
	uint64_t writers;
};

/* A Fenwick tree over a thread's touches. Each counts its piece's size until retouched or evicted. */
struct history {
	MW_DECLARE_VEC(uint64_t) sums;
};

/*
 * A thread's last touch of a piece, by its @number in the history. The lanes of a range lie among
 * each other, so one move touches them all at once: @before is the last touch before any of them.
 */
struct touch {
	uint32_t number;
	uint32_t before;
};

/* @touches are by piece and thread. @before is for the touches now under way. */
struct tracker {
	struct mw_plan *plan;
	MW_DECLARE_VEC(struct piece) pieces;
	struct history histories[MW_MAX_COHERENCE_THREADS];
	struct touch *touches;
	uint32_t before;
	unsigned int nr_touches;
	unsigned int nr_passed;
};

static uint64_t bytes_until(const struct history *history, size_t touch)
{
	uint64_t sum = 0;

	for (; touch; touch &= touch - 1)
		sum += history->sums.items[touch - 1];
	return sum;
}

static uint64_t bytes_after(const struct history *history, size_t touch)
{
	return bytes_until(history, history->sums.count) - bytes_until(history, touch);
}

static uint64_t size_of(const struct piece *piece)
{
	return piece->lane.size;
}

static struct touch *touch_of(const struct tracker *tracker, const struct piece *piece,
			      unsigned int thread)
{
	return &tracker->touches[(piece - tracker->pieces.items) * tracker->plan->nr_threads +
				 thread];
}

static void drop(struct tracker *tracker, struct piece *piece, uint64_t threads)
{
	mw_for_each_bit(thread, piece->holders & threads) {
		struct history *history = &tracker->histories[thread];

		for (size_t touch = touch_of(tracker, piece, thread)->number;
		     touch <= history->sums.count; touch += touch & -touch)
			history->sums.items[touch - 1] -= size_of(piece);
	}
	piece->holders &= ~threads;
}

static void hold(struct tracker *tracker, struct piece *piece, unsigned int thread)
{
	struct history *history = &tracker->histories[thread];
	size_t touch = history->sums.count + 1;
	uint64_t sum;

	drop(tracker, piece, UINT64_C(1) << thread);
	sum = size_of(piece) + bytes_after(history, touch & (touch - 1));
	*mw_vec_push(&history->sums) = sum;
	*touch_of(tracker, piece, thread) = (struct touch){ touch, tracker->before };
	piece->holders |= UINT64_C(1) << thread;
}

static enum mw_line_state state_for(const struct piece *piece, uint64_t self)
{
	bool shared = piece->holders & (piece->holders - 1);

	if (!piece->holders)
		return MW_MISS_INVALID;
	if (!(piece->holders & self))
		return shared	       ? MW_MISS_SHARED :
		       piece->modified ? MW_MISS_MODIFIED :
					 MW_MISS_EXCLUSIVE;
	if (shared)
		return piece->owner == self ? MW_HIT_OWNED : MW_HIT_SHARED;
	return piece->modified ? MW_HIT_MODIFIED : MW_HIT_EXCLUSIVE;
}

/* The reuse distance of the thread's own copy, else the least of any copy, else all that it holds. */
static uint64_t reach_for(const struct tracker *tracker, const struct piece *piece,
			  unsigned int thread)
{
	uint64_t reach = UINT64_MAX;

	if (!piece->holders)
		return bytes_after(&tracker->histories[thread], 0) + size_of(piece);
	mw_for_each_bit(holder, piece->holders & UINT64_C(1) << thread ?: piece->holders) {
		uint64_t bytes = bytes_after(&tracker->histories[holder],
					     touch_of(tracker, piece, holder)->before);

		reach = min(reach, bytes);
	}
	return reach;
}

/* @first is the index of @move's first charge. */
static void charge(struct tracker *tracker, const struct mw_move *move, const struct piece *piece,
		   size_t first)
{
	unsigned int which = mw_case_of(move->op, state_for(piece, UINT64_C(1) << move->thread));
	uint64_t room = mw_move_bytes(move) / MW_LINE_SIZE * mw_room_for_line(move->stride);
	uint64_t reach = reach_for(tracker, piece, move->thread);
	struct mw_plan *plan = tracker->plan;
	bool continues = plan->charges.count > first &&
			 plan->charges.items[plan->charges.count - 1].which == which;

	*mw_vec_push(&plan->charges) = (struct mw_charge){
		.step = move->step,
		.thread = move->thread,
		.which = which,
		.bytes = size_of(piece),
		.reach = reach,
		.stride = move->stride,
		.room = move->stride ? max(room, reach) : reach,
		.filled = mw_move_is_sparse(move) && reach >= move->size,
		.continues = continues,
	};
}

static void change_state(struct tracker *tracker, const struct mw_move *move, struct piece *piece)
{
	uint64_t self = UINT64_C(1) << move->thread;

	if (move->op != MW_MOVE_LOAD) {
		drop(tracker, piece, UINT64_MAX);
		piece->modified = move->op == MW_MOVE_STORE;
		piece->owner = 0;
	} else if (piece->modified && piece->holders != self) {
		piece->modified = false;
		piece->owner = piece->holders;
	} else {
		piece->owner &= ~self;
	}
	if (move->op == MW_MOVE_LOAD || move->op == MW_MOVE_STORE)
		hold(tracker, piece, move->thread);
}

/* Another thread that uses @piece in this step, such that the outcome depends on who comes first. */
static uint64_t rivals_for(struct piece *piece, const struct mw_move *move)
{
	uint64_t self = UINT64_C(1) << move->thread;

	if (piece->step != move->step)
		piece->readers = piece->writers = 0;
	piece->step = move->step;
	*(move->op == MW_MOVE_LOAD ? &piece->readers : &piece->writers) |= self;
	return (piece->writers | (piece->writers ? piece->readers : 0)) & ~self;
}

static int follow(struct tracker *tracker, const struct mw_move *move, struct piece *piece,
		  struct mw_error *error)
{
	const struct piece *end = tracker->pieces.items + tracker->pieces.count;
	const struct mw_plan *plan = tracker->plan;
	struct mw_position at = plan->positions.items[move - plan->script.moves.items];
	size_t first_charge = plan->charges.count;

	for (; piece < end && piece->lane.line < move->offset + move->size; piece++) {
		uint64_t rivals;

		if (piece->lane.line == piece->lane.range)
			tracker->before = tracker->histories[move->thread].sums.count;
		if (++tracker->nr_passed > MAX_PASSED)
			return mw_fail_at(error, at, TOO_FINE);
		if (!mw_move_touches(move, &piece->lane))
			continue;
		rivals = rivals_for(piece, move);
		if (rivals)
			return mw_fail_at(
				error, at,
				"threads %u and %u use the same %s in one step, and one changes them; give each a step of its own",
				mw_first_byte(rivals), move->thread,
				move->stride ? "cache lines" : "bytes");
		if (++tracker->nr_touches > MAX_TOUCHES)
			return mw_fail_at(
				error, at,
				"the accesses cross over %d chunks in all; make the chunks larger",
				MAX_TOUCHES);
		if (move->step >= plan->script.first_timed)
			charge(tracker, move, piece, first_charge);
		change_state(tracker, move, piece);
	}
	return 0;
}

static int follow_all(struct tracker *tracker, const struct mw_lanes *lanes, struct mw_error *error)
{
	const struct mw_plan *plan = tracker->plan;
	int err = 0;

	mw_vec_for_each(lane, &lanes->list)
		mw_vec_push(&tracker->pieces)->lane = *lane;
	tracker->touches = mw_zalloc(lanes->list.count * plan->nr_threads * sizeof(struct touch));
	for (size_t i = 0; !err && tracker->pieces.items && i < plan->script.moves.count; i++) {
		const struct mw_move *move = &plan->script.moves.items[i];

		err = follow(tracker, move, &tracker->pieces.items[mw_lanes_find(lanes, move)],
			     error);
	}
	return err;
}

int mw_plan_track(struct mw_plan *plan, struct mw_error *error)
{
	struct tracker tracker = { plan };
	struct mw_lanes lanes;
	const struct mw_move *blamed = mw_lanes_init(&lanes, &plan->script);
	int err;

	if (blamed)
		err = mw_fail_at(error, plan->positions.items[blamed - plan->script.moves.items],
				 TOO_FINE);
	else
		err = follow_all(&tracker, &lanes, error);
	for (size_t thread = 0; thread < MW_MAX_COHERENCE_THREADS; thread++)
		mw_vec_free(&tracker.histories[thread].sums);
	mw_vec_free(&tracker.pieces);
	mw_vec_free(&lanes.list);
	free(tracker.touches);
	return err;
}
