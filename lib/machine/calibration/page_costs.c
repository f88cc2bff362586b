// SPDX-License-Identifier: GPL-2.0-only
/*
 * The same loads in small and in huge pages, by the size of the memory. A miss of the TLB gets dearer as the
 * page tables outgrow the caches, and in a guest it depends on the host's pages, so no formula would do.
 */
#include <sys/mman.h>

#include "base/clock.h"
#include "base/line.h"
#include "machine/calibration/measure.h"
#include "machine/page.h"

/* A guest may take milliseconds to get each MiB from its host, and then the larger sizes are left out. */
#define MAX_FILLING_NS (1200 * NSEC_PER_MSEC)
#define NR_ROUNDS 7
#define WARMING_STEPS 300000
#define DEPENDENT_STEPS 5000
#define OVERLAPPING_STEPS 48000
/* The buffer counts as huge if no more than one in so many of its small pages took a fault. */
#define FAULTS_ONE_IN 64

/* A column is four bytes wide, so one row in sixteen goes on to a new line in each pass. */
#define ROW_SIZE (MW_SMALL_PAGE_SIZE + MW_LINE_SIZE + sizeof(uint32_t))

/* @positions carry each sequence of addresses on from one trial to the next. */
struct comparison {
	struct mw_bench *bench;
	struct mw_paging *paging;
	char *buffers[MW_NR_PAGE_KINDS];
	size_t capacity;
	uint64_t positions[MW_NR_LOAD_ORDERS];
};

/* The memory holds zeroes, so a load can wait for the one before and need no chain to be laid. */
static __always_inline uint64_t load(const char *buffer, size_t size, uint64_t position,
				     enum mw_load_order order, size_t steps)
{
	size_t mask = size - MW_LINE_SIZE, zero = 0;
	size_t wrap = size - size % ROW_SIZE - sizeof(uint32_t);

	while (steps--) {
		size_t offset;

		if (order == MW_LOADS_SEQUENTIAL) {
			position += MW_LINE_SIZE;
			offset = position & mask;
		} else if (order == MW_LOADS_STRIDED) {
			position += ROW_SIZE;
			position -= position >= wrap ? wrap : 0;
			offset = position;
		} else {
			position = position * 0x5851f42d4c957f2d + 1;
			offset = position >> 32 & mask;
		}
		zero = *(const volatile uint32_t *)(buffer + offset +
						    (order == MW_LOADS_DEPENDENT ? zero : 0));
	}
	return position;
}

/* Each order gets a loop of its own, since a test in the loop would leave room for fewer loads at a time. */
static __attribute__((noinline, no_sanitize("address", "undefined"))) uint64_t load_in_order(
	const char *buffer, size_t size, uint64_t position, enum mw_load_order order, size_t steps)
{
	switch (order) {
	case MW_LOADS_DEPENDENT:
		return load(buffer, size, position, MW_LOADS_DEPENDENT, steps);
	case MW_LOADS_INDEPENDENT:
		return load(buffer, size, position, MW_LOADS_INDEPENDENT, steps);
	case MW_LOADS_STRIDED:
		return load(buffer, size, position, MW_LOADS_STRIDED, steps);
	default:
		return load(buffer, size, position, MW_LOADS_SEQUENTIAL, steps);
	}
}

/* The loads that it takes for the caches to hold what this order leaves in them. */
static size_t settling_steps(enum mw_load_order order, size_t size)
{
	size_t nr_table_lines = size / MW_SMALL_PAGE_SIZE * sizeof(uint64_t) / MW_LINE_SIZE;

	/* Slow loads return to a line of the page tables so seldom that other cores may push it out meanwhile. */
	if (order == MW_LOADS_DEPENDENT)
		return 2 * nr_table_lines;
	/* A column's lines are mostly in the cache from the column before. */
	return order == MW_LOADS_STRIDED ? 2 * size / ROW_SIZE : 0;
}

static double time_loads(struct comparison *comparison, enum mw_page_kind kind, size_t size,
			 enum mw_load_order order, size_t steps)
{
	uint64_t *position = &comparison->positions[order], start;
	const char *buffer = comparison->buffers[kind];

	*position = load_in_order(buffer, size, *position, order, settling_steps(order, size));
	start = mw_now();
	*position = load_in_order(buffer, size, *position, order, steps);
	return (double)(mw_now() - start) / (double)steps;
}

/* The two kinds take turns, since the machine's speed drifts by more than they differ. */
static void compare_at(struct comparison *comparison, unsigned int index)
{
	struct mw_trials trials[MW_NR_LOAD_ORDERS][MW_NR_PAGE_KINDS] = {};
	size_t size = mw_paging_size(index);

	for (unsigned int turn = 0; turn < NR_ROUNDS * MW_NR_PAGE_KINDS; turn++) {
		enum mw_page_kind kind = turn % MW_NR_PAGE_KINDS;

		time_loads(comparison, kind, size, MW_LOADS_INDEPENDENT, WARMING_STEPS);
		for (enum mw_load_order order = 0; order < MW_NR_LOAD_ORDERS; order++)
			mw_trials_add(&trials[order][kind],
				      time_loads(comparison, kind, size, order,
						 order == MW_LOADS_DEPENDENT ? DEPENDENT_STEPS :
									       OVERLAPPING_STEPS));
	}
	for (size_t order = 0; order < MW_NR_LOAD_ORDERS; order++)
		for (size_t kind = 0; kind < MW_NR_PAGE_KINDS; kind++)
			comparison->paging->load_ns[index][order][kind] =
				mw_bench_take(comparison->bench, &trials[order][kind], 0.5);
}

/* Gives the number of page faults that it took. */
static uint64_t fill(volatile char *buffer, size_t from, size_t to)
{
	uint64_t nr_faults = mw_thread_faults();

	for (size_t at = from; at < to; at += MW_SMALL_PAGE_SIZE)
		buffer[at] = 0;
	return mw_thread_faults() - nr_faults;
}

static void compare(struct mw_team *team, unsigned int member)
{
	struct comparison *comparison = team->context;
	uint64_t filling_ns = 0;
	size_t filled = 0;

	/* Each size doubles the memory, and so the time spent on filling it. */
	for (unsigned int index = 0;
	     filled < comparison->capacity && 2 * filling_ns < MAX_FILLING_NS &&
	     mw_bench_has_time(comparison->bench);
	     index++) {
		size_t size = mw_paging_size(index);
		uint64_t start = mw_now();

		if (fill(comparison->buffers[MW_HUGE_PAGES], filled, size) * FAULTS_ONE_IN >
		    size / MW_SMALL_PAGE_SIZE)
			return;
		fill(comparison->buffers[MW_SMALL_PAGES], filled, size);
		filled = size;
		filling_ns += mw_now() - start;
		compare_at(comparison, index);
	}
}

int mw_measure_page_costs(struct mw_bench *bench, struct mw_paging *paging)
{
	struct comparison comparison = { bench, paging };
	uint64_t spare = mw_bench_spare_memory(bench);
	char **buffers = comparison.buffers;
	int err = 0;

	for (unsigned int i = 0; i < MW_NR_PAGING_SIZES; i++)
		if (MW_NR_PAGE_KINDS * mw_paging_size(i) <= spare)
			comparison.capacity = mw_paging_size(i);
	for (size_t kind = 0; comparison.capacity && kind < MW_NR_PAGE_KINDS; kind++)
		buffers[kind] = mw_buffer_new(comparison.capacity);
	if (buffers[MW_SMALL_PAGES] && buffers[MW_HUGE_PAGES]) {
		madvise(buffers[MW_SMALL_PAGES], comparison.capacity, MADV_NOHUGEPAGE);
		err = mw_team_run(bench->cpus.list.items, 1, compare, &comparison);
	}
	for (size_t kind = 0; kind < MW_NR_PAGE_KINDS; kind++)
		mw_buffer_free(buffers[kind], comparison.capacity);
	return err;
}
