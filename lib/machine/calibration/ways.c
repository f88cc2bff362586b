// SPDX-License-Identifier: GPL-2.0-only
/*
 * A cache's associativity is the fewest pages that push another page out of it. They are found by trial, since
 * the set of a line depends on its physical address, and often on a hash of that.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/line.h"
#include "machine/calibration/kernels.h"
#include "machine/calibration/measure.h"
#include "machine/page.h"

#define LINES_A_PAGE (MW_SMALL_PAGE_SIZE / MW_LINE_SIZE)
/* The search starts from so many times the cache's size. */
#define POOL_FACTOR 3
#define MAX_CACHE_SIZE ((uint64_t)4 << 20)
#define NR_SWEEPS 3
#define NR_TRIALS 5
#define MAX_REFILLS 8
#define NR_VICTIMS 32
#define MIN_VOTES 3
#define MAX_SEARCHING_NS (600 * NSEC_PER_MSEC)
/* The next level is at least so many times slower, or the clock is too coarse to tell them apart. */
#define MIN_CONTRAST 1.4
/* Rivals stay in the race unless so much of the victim is pushed out without them. */
#define EVICTED_PART 0.6
#define MAX_WAYS 24

/**
 * struct search - for the pages that compete with @victim
 * @inner_size: of the level before
 * @rivals: the offsets of @nr_pages in @pool, of which the first @nr_rivals are still in the race
 * @limit_ns: if reading @victim takes longer, it has been pushed out
 */
struct search {
	uint64_t cache_size;
	uint64_t inner_size;
	unsigned int stated_ways;
	char *pool;
	const char *victim;
	size_t *rivals;
	size_t nr_pages;
	size_t nr_rivals;
	uint64_t deadline;
	double limit_ns;
	unsigned int ways;
};

/* A chain through its lines, in an order that no prefetcher foresees. */
static void link_lines(char *page)
{
	size_t offsets[LINES_A_PAGE];

	for (size_t i = 0; i < LINES_A_PAGE; i++)
		offsets[i] = i * MW_LINE_SIZE;
	mw_shuffle(offsets, LINES_A_PAGE);
	for (size_t i = 0; i < LINES_A_PAGE; i++)
		*(char **)(page + offsets[i]) = page + offsets[(i + 1) % LINES_A_PAGE];
}

static __attribute__((noinline, no_sanitize("address", "undefined"))) void sweep(
	const struct search *search, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		for (size_t at = 0; at < MW_SMALL_PAGE_SIZE; at += MW_LINE_SIZE)
			(void)*(const volatile char *)(search->pool + search->rivals[i] + at);
}

/* The time to read the victim, after all rivals but those from @from up to @to. Noise only ever adds to it. */
static double time_without(const struct search *search, size_t from, size_t to)
{
	double best = INFINITY;

	for (unsigned int trial = 0; trial < NR_TRIALS && best > search->limit_ns; trial++) {
		uint64_t start;

		mw_follow(search->victim, LINES_A_PAGE);
		for (unsigned int pass = 0; pass < NR_SWEEPS; pass++) {
			sweep(search, 0, from);
			sweep(search, to, search->nr_rivals);
		}
		mw_drain();
		start = mw_now();
		mw_follow(search->victim, LINES_A_PAGE);
		best = fmin(best, (double)(mw_now() - start));
	}
	return best;
}

/* A dropped rival goes to the end of all pages, to wait for another turn. */
static void drop(struct search *search, size_t index)
{
	size_t rival = search->rivals[index];

	memmove(search->rivals + index, search->rivals + index + 1,
		(search->nr_pages - index - 1) * sizeof(rival));
	search->rivals[search->nr_pages - 1] = rival;
	search->nr_rivals--;
}

/* Drops ever smaller groups of rivals without which the victim is pushed out all the same. */
static void drop_needless(struct search *search)
{
	for (size_t group = max(search->nr_rivals / 8, 1); group; group /= 2) {
		for (size_t from = 0; from < search->nr_rivals && mw_now() < search->deadline;) {
			size_t to = min(from + group, search->nr_rivals);

			if (time_without(search, from, to) <= search->limit_ns)
				from = to;
			while (to > from)
				drop(search, --to);
		}
	}
}

/* The victim is page @index of the pool. Gives 0 if the search has failed. */
static size_t count_rivals(struct search *search, size_t index)
{
	size_t nr_inner = min(2 * search->inner_size / MW_SMALL_PAGE_SIZE, search->nr_pages);
	double hit_ns, miss_ns;

	link_lines(search->pool + index * MW_SMALL_PAGE_SIZE);
	search->victim = search->pool + index * MW_SMALL_PAGE_SIZE;
	search->nr_rivals = search->nr_pages;
	search->limit_ns = 0;
	/* These few push it out of the level before, and no further. */
	hit_ns = time_without(search, nr_inner, search->nr_pages);
	miss_ns = time_without(search, 0, 0);
	if (miss_ns < MIN_CONTRAST * hit_ns)
		return 0;
	search->limit_ns = hit_ns + EVICTED_PART * (miss_ns - hit_ns);
	drop_needless(search);
	/*
	 * While a long sweep goes on, the core's other thread pushes the victim out too, so a search can get stuck
	 * with few true rivals and many that only take time. Newcomers bring more of the true ones.
	 */
	for (unsigned int i = 0; i < MAX_REFILLS && search->nr_rivals > MAX_WAYS; i++) {
		search->nr_rivals = min(search->nr_rivals + search->nr_pages / 8, search->nr_pages);
		drop_needless(search);
	}
	drop_needless(search);
	if (mw_now() >= search->deadline)
		return 0;
	search->limit_ns = (hit_ns + miss_ns) / 2;
	return time_without(search, 0, 0) > search->limit_ns ? search->nr_rivals : 0;
}

/* Caches do not quite evict their oldest line, so a count is a little off. But the sets number a power of two. */
static unsigned int nearest_ways(uint64_t cache_size, size_t count)
{
	for (uint64_t ways = cache_size >> __builtin_ctzll(cache_size); ways <= MAX_WAYS; ways *= 2)
		if (4 * count >= 3 * ways && 4 * count <= 5 * ways)
			return ways;
	return 0;
}

/* 0 unless one result is frequent, and twice as frequent as all others together. */
static unsigned int elect(const unsigned int votes[MAX_WAYS + 1])
{
	unsigned int nr_votes = 0, best = 1;

	for (unsigned int ways = 1; ways <= MAX_WAYS; ways++) {
		nr_votes += votes[ways];
		best = votes[ways] > votes[best] ? ways : best;
	}
	return votes[best] >= MIN_VOTES && 3 * votes[best] >= 2 * nr_votes ? best : 0;
}

static void find_ways(struct mw_team *team, unsigned int member)
{
	struct search *search = team->context;
	unsigned int votes[MAX_WAYS + 1] = {};

	memset(search->pool, 1, (NR_VICTIMS + search->nr_pages) * MW_SMALL_PAGE_SIZE);
	for (size_t i = 0; i < search->nr_pages; i++)
		search->rivals[i] = (NR_VICTIMS + i) * MW_SMALL_PAGE_SIZE;
	mw_shuffle(search->rivals, search->nr_pages);
	search->deadline = mw_now() + MAX_SEARCHING_NS;
	for (size_t i = 0; !search->ways && mw_now() < search->deadline; i++) {
		unsigned int ways =
			nearest_ways(search->cache_size, count_rivals(search, i % NR_VICTIMS));

		/* While the core's other thread is busy, it holds some of the ways. */
		votes[ways] += ways >= search->stated_ways;
		search->ways = elect(votes);
	}
}

int mw_measure_ways(const struct mw_bench *bench, unsigned int index, struct mw_memory_level *level)
{
	const struct mw_cache *caches = bench->topology->caches;
	struct search search = { caches[index].size, index ? caches[index - 1].size : 0,
				 level->stated_ways,
				 .nr_pages =
					 POOL_FACTOR * caches[index].size / MW_SMALL_PAGE_SIZE };
	size_t size = (NR_VICTIMS + search.nr_pages) * MW_SMALL_PAGE_SIZE;
	int err;

	/* A last level is cut into slices, and the lines of one page go to all of them. */
	if (index + 1 == MW_NR_CACHE_LEVELS || !search.nr_pages ||
	    search.cache_size > MAX_CACHE_SIZE)
		return 0;
	search.pool = mw_buffer_new(size);
	search.rivals = mw_zalloc(search.nr_pages * sizeof(*search.rivals));
	err = search.pool ? mw_team_run(bench->cpus.list.items, 1, find_ways, &search) : -ENOMEM;
	level->ways = search.ways;
	free(search.rivals);
	mw_buffer_free(search.pool, size);
	return err;
}
