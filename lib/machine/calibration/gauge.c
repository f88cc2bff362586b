// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <math.h>

#include "machine/calibration/gauge.h"
#include "machine/calibration/kernels.h"

/* The largest working set of all threads together, as a multiple of their last-level caches. */
#define LARGEST_OVER_CACHE 2
#define MIN_LARGEST ((uint64_t)64 << 20)
/* Fewer cannot be timed, and so many fit in one set of a cache. */
#define MIN_STRIDED_LINES 8
/* However coarse the clock is, since 0 would mean unknown. */
#define MIN_LINE_NS 0.01

/* Which thread makes an access, as an offset from the thread that is timed. */
enum {
	SELF,
	NEIGHBOUR,
	THIRD,
	NR_ROLES
};

/* The accesses that bring an uncached line into each state. */
static const struct recipe {
	unsigned int nr_turns;
	struct {
		unsigned int role;
		enum mw_move_op op;
	} turns[2];
} recipes[MW_NR_LINE_STATES] = {
	[MW_HIT_MODIFIED] = { 1, { { SELF, MW_MOVE_STORE } } },
	[MW_HIT_EXCLUSIVE] = { 1, { { SELF, MW_MOVE_LOAD } } },
	[MW_HIT_SHARED] = { 2, { { NEIGHBOUR, MW_MOVE_STORE }, { SELF, MW_MOVE_LOAD } } },
	[MW_HIT_OWNED] = { 2, { { SELF, MW_MOVE_STORE }, { NEIGHBOUR, MW_MOVE_LOAD } } },
	[MW_MISS_MODIFIED] = { 1, { { NEIGHBOUR, MW_MOVE_STORE } } },
	[MW_MISS_EXCLUSIVE] = { 1, { { NEIGHBOUR, MW_MOVE_LOAD } } },
	[MW_MISS_SHARED] = { 2, { { NEIGHBOUR, MW_MOVE_STORE }, { THIRD, MW_MOVE_LOAD } } },
};

unsigned int mw_gauge_cast(unsigned int nr_threads, unsigned int nr_cores)
{
	return min(max(nr_threads, NR_ROLES), nr_cores);
}

bool mw_gauge_script(struct mw_script *script, unsigned int which, unsigned int nr_threads,
		     unsigned int cast, size_t size, size_t spacing)
{
	const struct recipe *recipe = &recipes[which % MW_NR_LINE_STATES];
	enum mw_move_op timed = mw_op_of_case(which);

	for (unsigned int step = 0; step <= recipe->nr_turns; step++) {
		unsigned int role = step < recipe->nr_turns ? recipe->turns[step].role : SELF;
		enum mw_move_op op = step < recipe->nr_turns ? recipe->turns[step].op : timed;

		if (role >= cast)
			return false;
		for (unsigned int i = 0; i < nr_threads; i++)
			*mw_vec_push(&script->moves) =
				(struct mw_move){ step, (i + role) % cast, op, i * spacing, size };
	}
	script->first_timed = recipe->nr_turns;
	script->nr_steps = recipe->nr_turns + 1;
	return true;
}

/* Each thread's part of the buffer. */
static size_t room_of(const struct mw_gauge *gauge)
{
	return mw_curve_size(gauge->nr_sizes - 1);
}

static bool write_script(const struct mw_gauge *gauge, struct mw_script *script, unsigned int which,
			 size_t size)
{
	return mw_gauge_script(script, which, gauge->nr_threads,
			       mw_gauge_cast(gauge->nr_threads, mw_stage_size(gauge->stage)), size,
			       room_of(gauge));
}

int mw_gauge_init(struct mw_gauge *gauge, struct mw_stage *stage,
		  const struct mw_topology *topology, unsigned int nr_threads)
{
	uint64_t wanted =
		max(LARGEST_OVER_CACHE * mw_cache_of_cores(topology, nr_threads), MIN_LARGEST);
	uint64_t spare = mw_spare_memory() / MW_NR_THREAD_COUNTS;
	struct mw_script script = {};

	*gauge = (struct mw_gauge){ stage, nr_threads, 1 };
	while (gauge->nr_sizes < MW_NR_CURVE_SIZES && nr_threads * room_of(gauge) < wanted &&
	       nr_threads * mw_curve_size(gauge->nr_sizes) <= spare)
		gauge->nr_sizes++;
	gauge->buffer = mw_buffer_new(nr_threads * room_of(gauge));
	if (!gauge->buffer)
		return -ENOMEM;
	write_script(gauge, &script, MW_MISS_INVALID, room_of(gauge));
	mw_stage_settle(stage, &script, gauge->buffer);
	mw_vec_free(&script.moves);
	return 0;
}

void mw_gauge_uninit(struct mw_gauge *gauge)
{
	if (gauge->buffer)
		mw_buffer_free(gauge->buffer, gauge->nr_threads * room_of(gauge));
}

double mw_gauge_time(const struct mw_gauge *gauge, unsigned int which, unsigned int size_index)
{
	struct mw_script script = {};
	double ns = 0;

	if (write_script(gauge, &script, which, mw_curve_size(size_index)))
		ns = mw_stage_time(gauge->stage, &script, gauge->buffer);
	mw_vec_free(&script.moves);
	return ns;
}

/* Gives the timed step of a case a stride, and with @throughout the steps before it too. */
static double time_strided(const struct mw_gauge *gauge, unsigned int which, size_t size,
			   size_t stride, bool throughout)
{
	struct mw_script script = {};
	double ns = 0;

	if (write_script(gauge, &script, which, size)) {
		mw_vec_for_each(move, &script.moves)
			move->stride = throughout || move->step == script.first_timed ? stride : 0;
		ns = mw_stage_time(gauge->stage, &script, gauge->buffer);
	}
	mw_vec_free(&script.moves);
	return ns;
}

double mw_gauge_line_time(const struct mw_gauge *gauge, unsigned int which, unsigned int size_index,
			  size_t stride, bool filled)
{
	size_t size = mw_curve_size(size_index), pitch = max(stride, MW_LINE_SIZE);
	size_t wanted = max(size / mw_room_for_line(stride), MIN_STRIDED_LINES);
	size_t span = (wanted * pitch + MW_KERNEL_STEP - 1) & -(size_t)MW_KERNEL_STEP;
	double ns, first_line_ns;
	size_t nr_lines;

	/* If the buffer is too short for so many lines, those between them have to fill the cache. */
	filled |= span > room_of(gauge);
	if (filled)
		span = min(max(size, MIN_STRIDED_LINES * pitch), room_of(gauge)) &
		       -(size_t)MW_KERNEL_STEP;
	nr_lines = (span + pitch - 1) / pitch;
	ns = nr_lines > 1 ? time_strided(gauge, which, span, stride, !filled) : 0;
	if (!ns)
		return 0;
	first_line_ns = time_strided(gauge, which, MW_KERNEL_STEP, MW_MAX_STRIDE, true);
	return fmax((ns - first_line_ns) / (double)(nr_lines - 1), MIN_LINE_NS);
}
