// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: page_walks KERNEL MIB WIDTH WORK small|huge
 *
 * Goes through memory of that size and kind of page, with WORK multiplications for each item. WIDTH is
 * the bytes of a node, record or row. For each line of input, it runs for that many seconds and prints its
 * items per CPU second. The line "collapse" puts the memory in huge pages, and prints 0 if that has worked.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "../workloads/harness.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define HUGE_PAGE ((size_t)2 << 20)
#define BATCH 4096

/* @count is of words, as is @width. */
static uint64_t *words;
static size_t count, width;
static uint64_t position, result;
static int work;

static inline uint64_t mix(uint64_t value)
{
	value *= 0x9e3779b97f4a7c15;
	return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

static inline size_t below(uint64_t random, size_t limit)
{
	return (size_t)((__uint128_t)random * limit >> 64);
}

/* A generator of full period visits all nodes in one cycle, and they can be linked in the order of memory. */
static void link_nodes(void)
{
	size_t nr_nodes = count / width, mask = SIZE_MAX >> __builtin_clzl(nr_nodes);

	for (size_t i = 0; i < nr_nodes; i++) {
		size_t next = i;

		do
			next = (next * 0x5851f42d4c957f2d + 0x14057b7ef767814f) & mask;
		while (next >= nr_nodes);
		words[i * width] = next * width;
	}
}

static void chase(void)
{
	uint64_t at = position, sum = result;

	for (int i = 0; i < BATCH; i++) {
		at = words[at];
		sum = compute(sum + at, work);
	}
	position = at;
	result = sum;
}

static void gather(void)
{
	uint64_t key = position, sum = result;

	for (int i = 0; i < BATCH; i++)
		sum = compute(sum + words[below(mix(key++), count)], work);
	position = key;
	result = sum;
}

/* Most lookups go to a small part. */
static void skewed(void)
{
	uint64_t key = position, sum = result;

	for (int i = 0; i < BATCH; i++) {
		uint64_t random = mix(key++);

		sum = compute(sum + words[below(random, count >> (random >> 20 & 7))], work);
	}
	position = key;
	result = sum;
}

static void scatter(void)
{
	uint64_t *table = words, key = position, size = count;

	for (int i = 0; i < BATCH; i++, key++)
		table[below(mix(compute(key, work)), size)] += key;
	position = key;
}

/* Open addressing, where a branch waits for each slot. */
static void probe(void)
{
	uint64_t key = position, sum = result;

	for (int i = 0; i < BATCH; i++) {
		size_t slot = below(mix(key++), count);

		while (mix(words[slot]) >> 63 && ++slot < count)
			sum++;
		sum = compute(sum, work);
	}
	position = key;
	result = sum;
}

static void search(void)
{
	for (int i = 0; i < BATCH; i++) {
		size_t wanted = below(mix(position++), count), low = 0, high = count;

		while (low < high) {
			size_t middle = (low + high) / 2;

			if (words[middle] < wanted)
				low = middle + 1;
			else
				high = middle;
		}
		result = compute(result + low, work);
	}
}

static void records(void)
{
	uint64_t key = position, sum = result;

	for (int i = 0; i < BATCH; i++) {
		const uint64_t *record = words + below(mix(key++), count / width) * width;

		for (size_t k = 0; k < width; k++)
			sum += record[k];
		sum = compute(sum, work);
	}
	position = key;
	result = sum;
}

static void columns(void)
{
	uint64_t at = position, sum = result;

	for (int i = 0; i < BATCH; i++) {
		sum = compute(sum + words[at], work);
		at += width;
		if (at >= count)
			at = (at + 1) % width;
	}
	position = at;
	result = sum;
}

static void stream(void)
{
	size_t half = count / 2;
	uint64_t *to = words + position;

	for (size_t i = 0; i < BATCH; i++)
		to[i] += compute(to[half + i], work);
	position = (position + BATCH) % half;
}

static const struct {
	const char *name;
	void (*run)(void);
} kernels[] = {
	{ "chase", chase },	{ "gather", gather },	{ "skewed", skewed },
	{ "scatter", scatter }, { "probe", probe },	{ "search", search },
	{ "records", records }, { "columns", columns }, { "stream", stream },
};

static double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void run_for(void (*run)(void), double seconds)
{
	double end = now() + seconds, start = cpu_seconds(), items = 0;

	do {
		run();
		items += BATCH;
	} while (now() < end);
	printf("%.0f\n", items / (cpu_seconds() - start));
}

int main(int argc, char **argv)
{
	void (*run)(void) = NULL;
	size_t bytes;
	char line[32];

	for (size_t i = 0; argc == 6 && i < sizeof(kernels) / sizeof(*kernels); i++)
		if (!strcmp(argv[1], kernels[i].name))
			run = kernels[i].run;
	if (!run)
		errx(2, "usage: page_walks KERNEL MIB WIDTH WORK small|huge");
	bytes = strtoul(argv[2], NULL, 10) << 20;
	count = bytes / sizeof(*words);
	width = strtoul(argv[3], NULL, 10) / sizeof(*words);
	work = (int)strtol(argv[4], NULL, 10);
	if (!width || width > count || posix_memalign((void **)&words, HUGE_PAGE, bytes))
		errx(1, "no room for %s MiB in items of %s bytes", argv[2], argv[3]);
	madvise(words, bytes, strcmp(argv[5], "huge") ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
	for (size_t i = 0; i < count; i++)
		words[i] = i;
	if (run == chase)
		link_nodes();
	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "collapse\n") != 0)
			run_for(run, strtod(line, NULL));
		else
			printf("%d\n", madvise(words, bytes, MADV_HUGEPAGE) ?:
					       madvise(words, bytes, MADV_COLLAPSE));
		fflush(stdout);
	}
	return 0;
}
