// SPDX-License-Identifier: GPL-2.0-only
#include "detect/sharing/coverage.h"

/*
 * Words of even parity, then of odd. Either half straddles every 8, 16 and 32-byte boundary, so it
 * sees both owners of interleaved elements of any size, where four words in a row would not.
 */
static const uint8_t word_order[] = { 0, 3, 5, 6, 1, 2, 4, 7 };
/* The same for a pair of lines, where each four words lie two in either. */
static const uint8_t pair_order[] = { 0, 3, 13, 14, 5, 6, 8, 11, 1, 2, 12, 15, 4, 7, 9, 10 };

struct cell coverage_cell_at(const struct coverage *coverage, unsigned int offset)
{
	unsigned int size =
		MW_BREAKPOINT_MAX_SIZE >> coverage->splits[offset / MW_BREAKPOINT_MAX_SIZE];

	return (struct cell){ offset - offset % size, size };
}

/* Lower comes first: never watched, then used but not verified, then used, then the rest. */
static uint64_t rank_of(const struct coverage *coverage, struct cell cell)
{
	uint64_t nr_watched = coverage->nr_watched[cell.offset];

	if (!(coverage->used & mw_byte_mask(cell.offset, cell.size)))
		return 16 * nr_watched + 1;
	return (coverage->nr_verified[cell.offset] ? 4 : 2) * nr_watched;
}

void coverage_choose(const struct coverage *coverage, unsigned int focus,
		     struct cell cells[MW_NR_BREAKPOINTS])
{
	const uint8_t *order = coverage->line_size == MW_LINE_SIZE ? word_order : pair_order;
	__uint128_t taken = 0;

	for (unsigned int chosen = 0; chosen < MW_NR_BREAKPOINTS; chosen++) {
		uint64_t best = UINT64_MAX;

		for (unsigned int i = 0; i < coverage->line_size; i++) {
			unsigned int word = order[i / MW_BREAKPOINT_MAX_SIZE];
			unsigned int offset =
				word * MW_BREAKPOINT_MAX_SIZE + i % MW_BREAKPOINT_MAX_SIZE;
			struct cell cell = coverage_cell_at(coverage, offset ^ focus);

			if (!(taken >> cell.offset & 1) && rank_of(coverage, cell) < best) {
				best = rank_of(coverage, cell);
				cells[chosen] = cell;
			}
		}
		taken |= mw_byte_mask(cells[chosen].offset, 1);
	}
}

void coverage_record(struct coverage *coverage, __uint128_t watched, bool contended,
		     __uint128_t shared, __uint128_t alternating)
{
	mw_for_each_bit(byte, watched) {
		coverage->nr_watched[byte]++;
		coverage->nr_verified[byte] += contended;
		coverage->nr_shared[byte] += contended && shared >> byte & 1;
		coverage->nr_alternating[byte] += contended && alternating >> byte & 1;
	}
}

void coverage_split(struct coverage *coverage, unsigned int offset, unsigned int size)
{
	unsigned int word = offset / MW_BREAKPOINT_MAX_SIZE;

	if (coverage_cell_at(coverage, offset).size <= size)
		return;
	while (coverage_cell_at(coverage, offset).size > size)
		coverage->splits[word]++;
	mw_for_each_bit(byte, mw_byte_mask(word * MW_BREAKPOINT_MAX_SIZE, MW_BREAKPOINT_MAX_SIZE))
		coverage->nr_watched[byte] = coverage->nr_verified[byte] =
			coverage->nr_shared[byte] = coverage->nr_alternating[byte] = 0;
}

__uint128_t coverage_watched(const struct coverage *coverage)
{
	__uint128_t watched = 0;

	for (unsigned int byte = 0; byte < coverage->line_size; byte++)
		watched |= mw_byte_mask(byte, coverage->nr_watched[byte] > 0);
	return watched;
}

/* Threads may use up their quotas one after the other, so bytes that never alternate can be shared too. */
static bool is_truly_shared(const struct coverage *coverage, unsigned int byte)
{
	uint64_t nr_verified = coverage->nr_verified[byte], nr_shared = coverage->nr_shared[byte];

	return (uint64_t)coverage->nr_alternating[byte] * ALTERNATING_WINDOWS_ONE_IN >
		       nr_verified ||
	       (nr_shared >= min(max(nr_verified, 1), 2) &&
		nr_shared * SHARED_WINDOWS_ONE_IN >= nr_verified);
}

__uint128_t coverage_truly_shared(const struct coverage *coverage)
{
	__uint128_t shared = 0;

	for (unsigned int byte = 0; byte < coverage->line_size; byte++)
		shared |= mw_byte_mask(byte, is_truly_shared(coverage, byte));
	return shared;
}

bool coverage_is_complete(const struct coverage *coverage)
{
	mw_for_each_bit(byte, coverage->used)
		if (!coverage->nr_verified[byte])
			return false;
	return mw_count_bytes(coverage_watched(coverage)) == coverage->line_size;
}
