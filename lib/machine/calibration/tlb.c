// SPDX-License-Identifier: GPL-2.0-only
/*
 * The TLB's reach, and the cost of a miss. Memory that was never written reads as the kernel's one page of
 * zeroes, so any number of pages take no memory, and their data stays in the cache.
 */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/line.h"
#include "machine/calibration/measure.h"
#include "machine/counters/pmu.h"
#include "machine/page.h"

/* Every TLB holds the first, and none comes near the second. */
#define MIN_PAGES 8
#define MAX_PAGES 16384
/* The second level of any recent CPU's TLB holds so many small pages. */
#define FEW_SMALL_PAGES 1024
#define STEPS 32768
#define NR_TRIALS 7
/* A miss takes more than a few cycles, so less is noise, or an emulator without a TLB. */
#define MIN_MISS_NS 1.5

/* @offsets has room for MAX_PAGES. The places to be visited take turns among @nr_lines lines of a small page. */
struct zeroes {
	const char *start;
	size_t *offsets;
	size_t nr_lines;
};

static __attribute__((noinline, no_sanitize("address", "undefined"))) void visit(
	const struct zeroes *zeroes, size_t count)
{
	size_t zero = 0, next = 0;

	for (size_t step = 0; step < STEPS; step++) {
		zero = *(const volatile size_t *)(zeroes->start + zeroes->offsets[next] + zero);
		next = next + 1 < count ? next + 1 : 0;
	}
}

/* The time of a load that goes round @count places, which lie @spacing apart. Noise only ever adds to it. */
static double time_round(const struct zeroes *zeroes, size_t count, size_t spacing)
{
	double best = INFINITY;

	for (size_t i = 0; i < count; i++)
		zeroes->offsets[i] = i * spacing + i % zeroes->nr_lines * MW_LINE_SIZE;
	mw_shuffle(zeroes->offsets, count);
	for (unsigned int trial = 0; trial < NR_TRIALS; trial++) {
		uint64_t start = mw_now();

		visit(zeroes, count);
		best = fmin(best, (double)(mw_now() - start) / STEPS);
	}
	return best;
}

/* The reach is where half of the cost of a miss has set in. The first level's misses cost less than that. */
static struct mw_tlb_figures find_reach(const struct zeroes *zeroes, size_t page_size)
{
	double miss_ns = time_round(zeroes, MAX_PAGES, page_size);
	double hit_ns = time_round(zeroes, MIN_PAGES, page_size);
	size_t count = MAX_PAGES;

	if (miss_ns - hit_ns < MIN_MISS_NS)
		return (struct mw_tlb_figures){};
	/* The powers of two, and the numbers halfway between them. */
	do
		count = count % 3 ? count / 4 * 3 : count / 3 * 2;
	while (count > MIN_PAGES && time_round(zeroes, count, page_size) > (hit_ns + miss_ns) / 2);
	return (struct mw_tlb_figures){ count * page_size, miss_ns - hit_ns };
}

/* Where the host has small pages, the TLB needs an entry for each small part of a huge page too. */
static void check_host(const struct zeroes *huge, struct mw_paging *paging)
{
	/* The first lines of its small parts would all fall into one set of the cache. */
	const struct zeroes spread = { huge->start, huge->offsets,
				       MW_SMALL_PAGE_SIZE / MW_LINE_SIZE };
	const struct mw_tlb_figures *small = &paging->tlb[MW_SMALL_PAGES];
	double miss_ns = time_round(&spread, MAX_PAGES, MW_SMALL_PAGE_SIZE) -
			 time_round(&spread, FEW_SMALL_PAGES, MW_SMALL_PAGE_SIZE);

	paging->host_splits = small->miss_ns && miss_ns > small->miss_ns / 3;
	if (paging->host_splits)
		paging->tlb[MW_HUGE_PAGES] = (struct mw_tlb_figures){ small->reach_bytes, miss_ns };
}

/* With this setting off, reading would allocate every page. */
static bool has_huge_zero_page(void)
{
	char text[8];

	return !mw_read_text(text, sizeof(text),
			     "/sys/kernel/mm/transparent_hugepage/use_zero_page") &&
	       !strcmp(text, "1");
}

/* One fault brings in all of a huge page. */
static bool is_huge(const volatile char *page)
{
	uint64_t nr_faults = mw_thread_faults();

	for (size_t at = 0; at < MW_HUGE_PAGE_SIZE; at += MW_SMALL_PAGE_SIZE)
		(void)page[at];
	return mw_thread_faults() - nr_faults < MW_PAGES_A_HUGE_PAGE / 32;
}

static void measure_kind(struct mw_paging *paging, enum mw_page_kind kind)
{
	size_t page_size = kind == MW_HUGE_PAGES ? MW_HUGE_PAGE_SIZE : MW_SMALL_PAGE_SIZE;
	size_t size = MAX_PAGES * page_size + MW_HUGE_PAGE_SIZE;
	char *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct zeroes zeroes;

	if (mapped == MAP_FAILED)
		return;
	madvise(mapped, size, kind == MW_HUGE_PAGES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	zeroes = (struct zeroes){ mapped + -(uintptr_t)mapped % MW_HUGE_PAGE_SIZE,
				  mw_zalloc(MAX_PAGES * sizeof(*zeroes.offsets)), 1 };
	if (kind == MW_SMALL_PAGES || is_huge(zeroes.start))
		paging->tlb[kind] = find_reach(&zeroes, page_size);
	if (kind == MW_HUGE_PAGES && paging->tlb[kind].reach_bytes && mw_machine_is_virtual())
		check_host(&zeroes, paging);
	free(zeroes.offsets);
	munmap(mapped, size);
}

static void measure_small(struct mw_team *team, unsigned int member)
{
	measure_kind(team->context, MW_SMALL_PAGES);
}

static void measure_huge(struct mw_team *team, unsigned int member)
{
	measure_kind(team->context, MW_HUGE_PAGES);
}

int mw_measure_tlb(struct mw_bench *bench, struct mw_paging *paging)
{
	int err = mw_team_run(bench->cpus.list.items, 1, measure_small, paging);

	/* The kernel keeps a page table in store for each huge page. */
	if (err || !has_huge_zero_page() ||
	    mw_bench_spare_memory(bench) < (uint64_t)MAX_PAGES * MW_SMALL_PAGE_SIZE)
		return err;
	return mw_team_run(bench->cpus.list.items, 1, measure_huge, paging);
}
