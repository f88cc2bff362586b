// SPDX-License-Identifier: GPL-2.0-only
/* Expands a pattern into a script of accesses. After the first error nothing more is done. */
#include <inttypes.h>

#include "machine/calibration/kernels.h"
#include "model/plan.h"

#define MAX_MOVES 65536
#define MAX_WORK (1 << 22)
#define MAX_GIB 64
#define MAX_BYTES ((int64_t)MAX_GIB << 30)
#define ARRAY_ALIGNMENT 4096

/* An array's value is its size. @moved: the bytes of all moves. @strides: each one so far. */
struct expander {
	struct mw_plan *plan;
	struct mw_sweeps *sweeps;
	struct mw_error *error;
	int err;
	int64_t values[MW_MAX_NAMES];
	uint64_t offsets[MW_MAX_NAMES];
	unsigned int nr_sweeps;
	unsigned int thread;
	bool in_step;
	unsigned int work;
	int64_t moved;
	int64_t strides[MW_MAX_PLAN_STRIDES];
};

#define fail(expander, phrase, ...) \
	((expander)->err =          \
		 (expander)->err ?: mw_fail_at((expander)->error, (phrase)->at, __VA_ARGS__))

static bool goes_on(struct expander *expander, const struct mw_phrase *phrase)
{
	if (++expander->work > MAX_WORK)
		fail(expander, phrase, "the loops take over %d operations; shorten them", MAX_WORK);
	return !expander->err;
}

static int64_t value_of(struct expander *expander, const struct mw_phrase *phrase)
{
	int64_t left, right, result = 0;
	bool overflows;

	if (!goes_on(expander, phrase))
		return 0;
	if (phrase->kind != MW_PHRASE_SUM)
		return phrase->kind == MW_PHRASE_NAME ? expander->values[phrase->slot] :
							phrase->value;
	left = value_of(expander, phrase->left);
	right = value_of(expander, phrase->right);
	switch (phrase->value) {
	case '+':
		overflows = __builtin_add_overflow(left, right, &result);
		break;
	case '-':
		overflows = __builtin_sub_overflow(left, right, &result);
		break;
	case '*':
		overflows = __builtin_mul_overflow(left, right, &result);
		break;
	default:
		if (right <= 0) {
			fail(expander, phrase, "division by %" PRId64 "; divide by 1 or more",
			     right);
			return 0;
		}
		/* Round down, so that (t - 1) % n is the thread before t, even for t = 0. */
		if (phrase->value == '/')
			return left / right - (left % right < 0);
		return left % right + (left % right < 0 ? right : 0);
	}
	if (overflows)
		fail(expander, phrase, "the result is too large; stay below 2^63");
	return result;
}

static void add_array(struct expander *expander, const struct mw_phrase *phrase)
{
	int64_t size = value_of(expander, phrase->left);
	struct mw_plan *plan = expander->plan;

	if (size <= 0 || size % MW_KERNEL_STEP)
		fail(expander, phrase, "an array of %" PRId64 " bytes; make it a multiple of %d",
		     size, MW_KERNEL_STEP);
	else if (size > MAX_BYTES - (int64_t)plan->size)
		fail(expander, phrase, "the arrays take over %d GiB; make them smaller", MAX_GIB);
	expander->values[phrase->slot] = size;
	expander->offsets[phrase->slot] = plan->size;
	plan->size = (plan->size + size + ARRAY_ALIGNMENT - 1) & -(uint64_t)ARRAY_ALIGNMENT;
}

/* Picks the sweep's current value. In a range each value is twice the last, up to the bound. */
static void choose_value(struct expander *expander, const struct mw_phrase *phrase)
{
	struct mw_sweeps *sweeps = expander->sweeps;
	unsigned int sweep = expander->nr_sweeps++, count = 0;

	for (const struct mw_phrase *range = phrase->left; range; range = range->next) {
		int64_t value = value_of(expander, range->left);
		int64_t last = range->right ? value_of(expander, range->right) : value;

		if (range->right && value < 1)
			fail(expander, range, "%" PRId64 " cannot be doubled; start at 1 or more",
			     value);
		while (!expander->err) {
			if (count++ == sweeps->index[sweep])
				sweeps->values[sweep] = value;
			if (value >= last)
				break;
			value = value > last / 2 ? last : 2 * value;
		}
	}
	sweeps->count[sweep] = count;
	expander->values[phrase->slot] = sweeps->values[sweep];
}

/* Narrows @move from the whole array to the part that @phrase names. */
static void choose_chunk(struct expander *expander, const struct mw_phrase *phrase,
			 struct mw_move *move)
{
	int64_t left = value_of(expander, phrase->left), right = value_of(expander, phrase->right);
	int64_t size = (int64_t)move->size, steps = size / MW_KERNEL_STEP;

	if (phrase->kind == MW_PHRASE_BYTES) {
		if (left % MW_KERNEL_STEP || right % MW_KERNEL_STEP)
			fail(expander, phrase,
			     "%" PRId64 " bytes at %" PRId64 "; make both multiples of %d", left,
			     right, MW_KERNEL_STEP);
		else if (left <= 0 || right < 0 || left > size - right)
			fail(expander, phrase,
			     "%" PRId64 " bytes at %" PRId64
			     " are not in the array; it has %" PRId64,
			     left, right, size);
		move->offset += right;
		move->size = left;
	} else if (right < 1 || right > steps) {
		fail(expander, phrase,
		     "%" PRId64 " bytes cannot make %" PRId64 " parts; each needs at least %d",
		     size, right, MW_KERNEL_STEP);
	} else if (left < 0 || left >= right) {
		fail(expander, phrase,
		     "there is no part %" PRId64 " of %" PRId64 "; they go from 0 to %" PRId64,
		     left, right, right - 1);
	} else {
		move->offset += left * steps / right * MW_KERNEL_STEP;
		move->size = ((left + 1) * steps / right - left * steps / right) * MW_KERNEL_STEP;
	}
}

static bool note_stride(struct expander *expander, int64_t stride)
{
	for (size_t i = 0; i < MW_MAX_PLAN_STRIDES; i++) {
		expander->strides[i] = expander->strides[i] ?: stride;
		if (expander->strides[i] == stride)
			return true;
	}
	return false;
}

static void choose_stride(struct expander *expander, const struct mw_phrase *phrase,
			  struct mw_move *move)
{
	int64_t stride = value_of(expander, phrase->stride);
	int64_t skip = phrase->skip ? value_of(expander, phrase->skip) : 0;
	int64_t size = (int64_t)move->size, last_skip = max(min(stride, size), 0) - MW_STRIDED_WORD;

	if (stride <= 0 || stride % MW_STRIDED_WORD)
		fail(expander, phrase,
		     "a stride of %" PRId64 "; it counts bytes, so make it 8, 16, 24 or so on",
		     stride);
	else if (stride > MW_MAX_STRIDE)
		fail(expander, phrase, "a stride of %" PRId64 " bytes; make it %dM at most", stride,
		     MW_MAX_STRIDE >> 20);
	else if (skip < 0 || skip > last_skip || skip % MW_STRIDED_WORD)
		fail(expander, phrase,
		     "it cannot start from byte %" PRId64
		     "; take a multiple of %d from 0 to %" PRId64,
		     skip, MW_STRIDED_WORD, last_skip);
	else if (!note_stride(expander, stride))
		fail(expander, phrase, "more than %d different strides; try them in a sweep",
		     MW_MAX_PLAN_STRIDES);
	move->stride = stride;
	move->skip = skip;
}

static void add_move(struct expander *expander, const struct mw_phrase *phrase)
{
	struct mw_plan *plan = expander->plan;
	struct mw_move move = { plan->script.nr_steps, expander->thread, phrase->value,
				expander->offsets[phrase->slot], expander->values[phrase->slot] };

	if (phrase->kind != MW_PHRASE_WHOLE)
		choose_chunk(expander, phrase, &move);
	if (phrase->stride)
		choose_stride(expander, phrase, &move);
	if (expander->err)
		return;
	expander->moved += (int64_t)mw_move_bytes(&move);
	if (expander->moved > MAX_BYTES)
		fail(expander, phrase, "the accesses go over %d GiB; make them fewer", MAX_GIB);
	if (plan->script.moves.count == MAX_MOVES)
		fail(expander, phrase, "more than %d accesses; make the chunks larger", MAX_MOVES);
	*mw_vec_push(&plan->script.moves) = move;
	*mw_vec_push(&plan->positions) = phrase->at;
	plan->nr_threads = max(plan->nr_threads, move.thread + 1);
}

static void expand(struct expander *expander, const struct mw_phrase *phrase);

static void repeat(struct expander *expander, const struct mw_phrase *phrase)
{
	for (const struct mw_phrase *range = phrase->left; range; range = range->next) {
		int64_t first = value_of(expander, range->left);
		int64_t last = range->right ? value_of(expander, range->right) : first;

		for (__int128_t value = first; value <= last && goes_on(expander, range); value++) {
			if (phrase->kind == MW_PHRASE_THREAD) {
				if (value < 0 || value >= MW_MAX_COHERENCE_THREADS)
					fail(expander, range,
					     "there is no thread %" PRId64 "; they go from 0 to %d",
					     (int64_t)value, MW_MAX_COHERENCE_THREADS - 1);
				expander->thread = value;
			}
			expander->values[phrase->slot] = (int64_t)value;
			expand(expander, phrase->body);
		}
	}
}

static bool has_moves_from(const struct mw_script *script, unsigned int step)
{
	return script->moves.count && script->moves.items[script->moves.count - 1].step >= step;
}

/* A thread statement outside any step is a step of its own. */
static void add_step(struct expander *expander, const struct mw_phrase *phrase)
{
	struct mw_script *script = &expander->plan->script;
	bool within = expander->in_step;

	expander->in_step = true;
	if (phrase->kind == MW_PHRASE_THREAD)
		repeat(expander, phrase);
	else
		expand(expander, phrase->body);
	expander->in_step = within;
	if (!within && has_moves_from(script, script->nr_steps))
		script->nr_steps++;
}

static void add_timed(struct expander *expander, const struct mw_phrase *phrase)
{
	struct mw_script *script = &expander->plan->script;

	script->first_timed = script->nr_steps;
	expand(expander, phrase->body);
	if (!has_moves_from(script, script->first_timed))
		fail(expander, phrase, "the timed part accesses nothing; add a read or a write");
}

static void expand(struct expander *expander, const struct mw_phrase *phrase)
{
	for (; phrase && goes_on(expander, phrase); phrase = phrase->next) {
		switch (phrase->kind) {
		case MW_PHRASE_LET:
			expander->values[phrase->slot] = value_of(expander, phrase->left);
			break;
		case MW_PHRASE_ARRAY:
			add_array(expander, phrase);
			break;
		case MW_PHRASE_SWEEP:
			choose_value(expander, phrase);
			break;
		case MW_PHRASE_FOR:
			repeat(expander, phrase);
			break;
		case MW_PHRASE_THREAD:
		case MW_PHRASE_STEP:
			add_step(expander, phrase);
			break;
		case MW_PHRASE_TIMED:
			add_timed(expander, phrase);
			break;
		default:
			add_move(expander, phrase);
		}
	}
}

int mw_plan_init(struct mw_plan *plan, const struct mw_pattern *pattern, unsigned int nr_cores,
		 struct mw_sweeps *sweeps, struct mw_error *error)
{
	struct expander expander = { plan, sweeps, error, .values = { nr_cores } };

	*plan = (struct mw_plan){};
	for (size_t i = 0; i < MW_MAX_SWEEPS; i++)
		sweeps->count[i] = 0;
	expand(&expander, pattern->body);
	return expander.err ?: mw_plan_track(plan, error);
}

void mw_plan_free(struct mw_plan *plan)
{
	mw_vec_free(&plan->script.moves);
	mw_vec_free(&plan->positions);
	mw_vec_free(&plan->charges);
}

bool mw_sweeps_next(struct mw_sweeps *sweeps)
{
	for (size_t i = MW_MAX_SWEEPS; i--;) {
		if (++sweeps->index[i] < sweeps->count[i])
			return true;
		sweeps->index[i] = 0;
	}
	return false;
}
