// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "explain/advice/walks.h"

/* Two such tiles of eight-byte elements fit in any first-level cache. */
#define TILE 32
#define BATCH 16
#define BUCKETS 256

static void interchange(struct mw_finding *finding, const char *place)
{
	mw_advice_add(
		finding,
		"Interchange the loops around %s, so that the inner one runs over the %s index and goes through memory in order. If their order matters, block them into tiles of %d by %d, or store the array transposed.",
		place, mw_language_of(finding, NULL) == MW_LANGUAGE_FORTRAN ? "first" : "last",
		TILE, TILE);
}

static void block(struct mw_finding *finding, const char *place)
{
	mw_advice_add(
		finding,
		"Block the loops around %s: finish a tile of %d by %d elements before the next, so that each line is used up while it is in the cache. Within a tile, let the stores go in order. Swapping the loops alone would only move the stride to the other array.",
		place, TILE, TILE);
	if (finding->dram.walk.conflicts)
		mw_advice_add(finding,
			      " Also pad each row by %d bytes, or a tile's lines evict each other.",
			      MW_LINE_SIZE);
}

static void pad(struct mw_finding *finding, const char *place)
{
	uint64_t stride = finding->dram.walk.stride;

	mw_advice_add(finding,
		      "Pad each row by a cache line, so that the stride at %s is %" PRIu64
		      " bytes and not %" PRIu64
		      ", and its lines spread over all sets of the cache.",
		      place, stride + MW_LINE_SIZE, stride);
}

static void split(struct mw_finding *finding, const char *place)
{
	const struct mw_dram_facts *facts = &finding->dram;

	mw_advice_add(finding, "Split the hot fields from the cold: move ");
	mw_vec_for_each(field, &facts->used_fields)
		mw_advice_add(finding, "%s`%s`", field == facts->used_fields.items ? "" : ", ",
			      *field);
	if (facts->used_fields.count)
		mw_advice_add(finding, ", which the loop at %s uses,", place);
	else
		mw_advice_add(finding, "what the loop at %s uses of each element", place);
	mw_advice_add(finding, " into an array of its own, with the same index.");
	if (!facts->walk.used_bytes)
		mw_advice_add(
			finding,
			" That helps only if it leaves most of the element unused, which could not be told from its code.");
	if (facts->block_bytes)
		mw_advice_add(finding, " That takes one array in place of the many blocks.");
}

static void reorder(struct mw_finding *finding, const struct mw_loop *loop, const char *place)
{
	if (finding->dram.walk.pattern == MW_PATTERN_CHASE)
		mw_advice_add(
			finding,
			"Reorder the data and not the pointers to it: keep the nodes in one array, in the order in which %s visits them, or copy them into that order now and then. Prefetching cannot get ahead of a chain, but several chains can be followed in turns.",
			place);
	else
		mw_advice_add(
			finding,
			"Reorder the data and not the %s to it: store or copy the elements in the order in which %s visits them, so that it reads straight through. If each order serves only once, prefetch the lines of the element some steps ahead instead.",
			loop->follows_array ? "pointers" : "pointers or indexes", place);
}

static void look_ahead(struct mw_finding *finding, const struct mw_loop *loop, const char *place)
{
	const char *call = mw_walk_words_of(finding)->prefetch;

	if (finding->dram.walk.pattern == MW_PATTERN_CHASE && loop->is_steered)
		mw_advice_add(
			finding,
			"Batch independent inputs: each step at %s waits for the one before, and the input picks where it goes, so no order of the data suits it. Advance about %d inputs in turns. With only one, make the table smaller.",
			place, BATCH);
	else if (finding->dram.walk.pattern == MW_PATTERN_CHASE)
		mw_advice_add(
			finding,
			"Batch independent searches: each step at %s waits for the one before, so advance about %d searches in turns%s%s. Or make the search shallower, with nodes that hold several keys side by side, as a B-tree's do.",
			place, BATCH, call ? ", and prefetch each one's next node with " : "",
			call ?: "");
	else if (finding->dram.walk.nr_streams)
		mw_advice_add(
			finding,
			"Prefetch each stream's next line: the CPU's prefetchers cannot follow so many. After the access at %s, pass the address %d bytes further on to %s.%s",
			place, MW_LINE_SIZE, call,
			finding->dram.walk.nr_streams <= FEW_STREAMS ?
				" Measure it: with only a few hundred streams it may gain nothing or lose a tenth, and buffering the writes loses more." :
				"");
	else if (call)
		mw_advice_add(
			finding,
			"Prefetch: the CPU cannot look far enough past %s to have many misses under way. Work out the address about %d lookups ahead and pass it to %s, or do so for a batch of %d before using any.",
			place, BATCH, call, BATCH);
	else
		mw_advice_add(
			finding,
			"Batch the lookups: the CPU cannot look far enough past %s to have many misses under way. Go through about %d of them in a short loop that only loads their elements, and only then use them.",
			place, BATCH);
	if (finding->dram.block_bytes && finding->dram.block_bytes < MW_SMALL_BLOCK &&
	    finding->dram.walk.pattern == MW_PATTERN_RANDOM)
		mw_advice_add(
			finding,
			" If the blocks are the nodes of a hash table, a flat one that holds its entries in the table itself saves this miss altogether.");
}

static void fewer_streams(struct mw_finding *finding, const char *place)
{
	mw_advice_add(
		finding,
		"Write to fewer buckets at a time: those at %s are so many that their lines and pages leave the caches between two writes. Take more passes, with about %d buckets in each; in a radix sort, that is digits of 8 bits. After each write, also pass the address %d bytes further on to %s; without that, the extra passes cost all that they gain.",
		place, BUCKETS, MW_LINE_SIZE, mw_walk_words_of(finding)->prefetch);
}

static void stream_stores(struct mw_finding *finding, const char *place)
{
	mw_advice_add(
		finding,
		"Use non-temporal stores at %s: the loop only writes the array that it stores to there, yet each of its lines is read first, which delays all of the loop's accesses. Write it with %s, and fence after the loop. Measure it: this gains most when several cores fill memory, and one alone may gain nothing.",
		place, mw_walk_words_of(finding)->streaming_store);
}

static void move_less(struct mw_finding *finding, const struct mw_loop *loop, const char *place)
{
	enum mw_walk_pattern pattern = finding->dram.walk.pattern;

	if (finding->dram.walk.nr_streams ||
	    (pattern == MW_PATTERN_RANDOM && loop->has_cursors && !loop->is_read))
		mw_advice_add(
			finding,
			"Each stream at %s is gone through in order. Move less data: use smaller elements, or fewer passes.",
			place);
	else if (pattern == MW_PATTERN_RANDOM)
		mw_advice_add(
			finding,
			"Many misses at %s are already under way at once, so %s%s would gain little. Move less data: use smaller elements, or first sort the lookups into parts of the table that fit in the cache.",
			place, loop->prefetches ? "more " : "",
			mw_walk_words_of(finding)->prefetch ? "prefetching" : "batching");
	else
		mw_advice_add(
			finding,
			"The loop at %s %s, so it is bound by bandwidth, and prefetching will not help. Move less data: fuse it with other passes over the same data, do those on one cache-sized block at a time, or use narrower types.%s",
			place,
			pattern == MW_PATTERN_STRIDED ?
				"uses up its lines while they are in the cache" :
				"already goes through memory in order",
			loop->bypasses ? " Its stores are non-temporal already." : "");
}

void mw_advise_huge_pages(struct mw_finding *finding)
{
	mw_advice_add(
		finding, "Put it in huge pages, since a part of the wait is for the TLB: %s.",
		mw_walk_words_of(finding)->huge_pages ?:
			finding->dram.block_bytes ?
			"start the program with GLIBC_TUNABLES=glibc.malloc.hugetlb=1, or take the blocks from one large arena and give that to madvise(MADV_HUGEPAGE)" :
			"align it to 2 MiB, and call madvise(MADV_HUGEPAGE) on it before its first use");
}

void mw_advise_walk(struct mw_finding *finding, const struct mw_loop *loop, const char *place)
{
	switch (finding->dram.remedy) {
	case MW_REMEDY_INTERCHANGE_LOOPS:
		interchange(finding, place);
		break;
	case MW_REMEDY_BLOCK_LOOPS:
		block(finding, place);
		break;
	case MW_REMEDY_PAD_STRIDE:
		pad(finding, place);
		break;
	case MW_REMEDY_SPLIT_FIELDS:
		split(finding, place);
		break;
	case MW_REMEDY_REORDER_DATA:
		reorder(finding, loop, place);
		break;
	case MW_REMEDY_PREFETCH:
		look_ahead(finding, loop, place);
		break;
	case MW_REMEDY_FEWER_STREAMS:
		fewer_streams(finding, place);
		break;
	case MW_REMEDY_STREAMING_STORES:
		stream_stores(finding, place);
		break;
	case MW_REMEDY_MOVE_LESS:
		move_less(finding, loop, place);
		break;
	default:
		break;
	}
}
