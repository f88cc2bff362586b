// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "base/table.h"
#include "model/lanes.h"

/* In lines and moves looked at. It bounds the time, and the memory at 8 bytes for each. */
#define MAX_WORK (1 << 25)
#define MAX_LANES (1 << 18)

/* @sparse has the moves that leave out lines, and @here those of them that cover the current range. */
struct cutter {
	struct mw_lanes *lanes;
	MW_DECLARE_VEC(const struct mw_move *) sparse, here;
	uint64_t work;
};

/* From @offset, which is in @move's chunk, to the next word that the move accesses. */
static uint64_t gap_at(const struct mw_move *move, uint64_t offset)
{
	return (move->skip + move->stride - (offset - move->offset) % move->stride) % move->stride;
}

bool mw_move_touches(const struct mw_move *move, const struct mw_lane *lane)
{
	return !mw_move_is_sparse(move) || gap_at(move, lane->line) < MW_LINE_SIZE;
}

static uint64_t greatest_divisor(uint64_t one, uint64_t other)
{
	return other ? greatest_divisor(other, one % other) : one;
}

/* The bytes after which all strides fall on the same lines again, or @size if that is less. */
static uint64_t period_of(const struct cutter *cutter, uint64_t size)
{
	uint64_t period = MW_LINE_SIZE;

	mw_vec_for_each(move, &cutter->here)
		if (period < size)
			period *= (*move)->stride / greatest_divisor(period, (*move)->stride);
	return min(period, size);
}

/* Gives each line of a period a mark, which is the same for lines that the same moves touch. */
static uint64_t *mark_lines(const struct cutter *cutter, uint64_t start, uint64_t period)
{
	uint64_t *marks = mw_zalloc(period / MW_LINE_SIZE * sizeof(*marks));

	for (size_t i = 0; i < cutter->here.count; i++) {
		const struct mw_move *move = cutter->here.items[i];

		for (uint64_t at = gap_at(move, start); at < period; at += move->stride)
			marks[at / MW_LINE_SIZE] = mw_hash(marks[at / MW_LINE_SIZE], i + 1);
	}
	return marks;
}

static void add_lanes(struct cutter *cutter, uint64_t start, uint64_t size, uint64_t period)
{
	uint64_t *marks = mark_lines(cutter, start, period);
	__auto_type list = &cutter->lanes->list;
	/* By mark, its first line's place in @marks, which from then on holds the lane's index. */
	struct mw_table indexes = {};

	for (uint64_t at = 0; at < period && list->count <= MAX_LANES; at += MW_LINE_SIZE) {
		uint64_t mark = marks[at / MW_LINE_SIZE], *index = mw_table_get(&indexes, mark);

		if (!index) {
			index = &marks[at / MW_LINE_SIZE];
			*index = list->count;
			mw_table_set(&indexes, mark, index);
			*mw_vec_push(list) = (struct mw_lane){ start, start + at };
		}
		list->items[*index].size += (size - at + period - 1) / period * MW_LINE_SIZE;
	}
	mw_table_free(&indexes);
	free(marks);
}

/* False if it is too much work. */
static bool cut_range(struct cutter *cutter, uint64_t start, uint64_t size)
{
	uint64_t period;

	cutter->here.count = 0;
	mw_vec_for_each(move, &cutter->sparse)
		if (start - (*move)->offset < (*move)->size)
			*mw_vec_push(&cutter->here) = *move;
	period = period_of(cutter, size);
	cutter->work += cutter->sparse.count + period / MW_LINE_SIZE;
	mw_vec_for_each(move, &cutter->here)
		cutter->work += period / (*move)->stride;
	if (cutter->work > MAX_WORK)
		return false;
	add_lanes(cutter, start, size, period);
	return cutter->lanes->list.count <= MAX_LANES;
}

static int lowest_first(const void *left, const void *right)
{
	return mw_compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

const struct mw_move *mw_lanes_init(struct mw_lanes *lanes, const struct mw_script *script)
{
	struct cutter cutter = { lanes };
	MW_DECLARE_VEC(uint64_t) ends = {};
	const struct mw_move *blamed = NULL;

	*lanes = (struct mw_lanes){};
	mw_vec_for_each(move, &script->moves) {
		*mw_vec_push(&ends) = move->offset;
		*mw_vec_push(&ends) = move->offset + move->size;
		if (mw_move_is_sparse(move))
			*mw_vec_push(&cutter.sparse) = move;
	}
	mw_vec_sort(&ends, lowest_first);
	for (size_t i = 1; !blamed && i < ends.count; i++) {
		uint64_t start = ends.items[i - 1], size = ends.items[i] - start;

		if (size && !cut_range(&cutter, start, size) && cutter.sparse.count)
			blamed = cutter.here.count ? *cutter.here.items : *cutter.sparse.items;
	}
	mw_vec_free(&ends);
	mw_vec_free(&cutter.sparse);
	mw_vec_free(&cutter.here);
	return blamed;
}

static int lowest_line_first(const void *left, const void *right)
{
	return mw_compare(((const struct mw_lane *)left)->line,
			  ((const struct mw_lane *)right)->line);
}

size_t mw_lanes_find(const struct mw_lanes *lanes, const struct mw_move *move)
{
	const struct mw_lane *lane =
		bsearch(&(struct mw_lane){ .line = move->offset }, lanes->list.items,
			lanes->list.count, sizeof(*lane), lowest_line_first);

	return lane - lanes->list.items;
}
