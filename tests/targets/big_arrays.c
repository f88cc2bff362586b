// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: big_arrays PATTERN KIB SECONDS
 *
 * Each of two threads goes through memory of that size in one of several ways. The pattern
 * "alone" has only the main thread, and ends by SIGALRM.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../workloads/harness.h"

#define MAX_GLOBAL_KIB (256 << 10)
#define TILE 4096
#define PASSES_A_TILE 400
#define STEPS_A_CHECK 4096

struct node {
	struct node *next;
	uint64_t payload[7];
};

static size_t count;
static double *a, *b, *c;
static struct node *pool;
static uint32_t table[MAX_GLOBAL_KIB / sizeof(uint32_t) << 10];

static __attribute__((noinline)) void triad(double *to, const double *x, const double *y, size_t n)
{
	for (size_t i = 0; i < n; i++)
		to[i] = x[i] + 3 * y[i]; /* triad */
}

static uint64_t run_triad(int id)
{
	size_t first = id * count / WORKERS;

	while (running())
		triad(a + first, b + first, c + first, count / WORKERS);
	return 1;
}

/* The same arrays, but each tile stays in the cache for many passes. */
static uint64_t run_tiled(int id)
{
	size_t first = id * count / WORKERS;

	for (size_t at = 0; running(); at = (at + TILE) % (count / WORKERS - TILE))
		for (int pass = 0; pass < PASSES_A_TILE; pass++)
			triad(a + first + at, b + first + at, c + first + at, TILE);
	return 1;
}

static uint64_t run_copy(int id)
{
	size_t first = id * count / WORKERS;

	while (running()) {
		memcpy(a + first, b + first, count / WORKERS * sizeof(*a)); /* copy */
		__asm__ volatile("" : : : "memory");
	}
	return 1;
}

static uint64_t run_chase(int id)
{
	const struct node *node = &pool[id];

	while (running())
		for (int i = 0; i < STEPS_A_CHECK; i++)
			node = node->next; /* chase */
	return node != NULL;
}

static uint64_t run_lookup(int id)
{
	uint64_t key = id, sum = 0;

	while (running()) {
		key = compute(key, 1);
		sum += table[(key >> 32) * count >> 32];
	}
	return sum | 1;
}

static void make_arrays(size_t bytes)
{
	count = bytes / 3 / sizeof(double);
	a = malloc(count * sizeof(*a)); /* allocates a */
	b = malloc(count * sizeof(*b)); /* allocates b */
	c = malloc(count * sizeof(*c)); /* allocates c */
	if (!a || !b || !c)
		err(1, "malloc");
	for (size_t i = 0; i < count; i++)
		a[i] = b[i] = c[i] = 1;
}

/* Sattolo's shuffle gives one cycle through all nodes. */
static void make_list(size_t bytes)
{
	uint64_t random = 1;

	count = bytes / sizeof(*pool);
	pool = malloc(count * sizeof(*pool)); /* allocates pool */
	if (!pool || !count)
		errx(1, "no room for a list");
	pool[0].next = pool;
	for (size_t i = 1; i < count; i++) {
		struct node *other;

		random = compute(random, 1);
		other = &pool[(random >> 32) % i];
		pool[i].next = other->next; /* NOLINT(clang-analyzer-core.uninitialized.Assign) */
		other->next = &pool[i];
	}
}

static void make_table(size_t bytes)
{
	count = (bytes < sizeof(table) ? bytes : sizeof(table)) / sizeof(*table);
	memset(table, 1, count * sizeof(*table));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(size_t bytes);
		uint64_t (*run)(int id);
		bool alone;
	} patterns[] = {
		{ "triad", make_arrays, run_triad },	   { "tiled", make_arrays, run_tiled },
		{ "copy", make_arrays, run_copy },	   { "chase", make_list, run_chase },
		{ "alone", make_table, run_lookup, true },
	};

	for (size_t i = 0; argc == 4 && i < sizeof(patterns) / sizeof(*patterns); i++) {
		if (strcmp(argv[1], patterns[i].name) != 0)
			continue;
		patterns[i].make(strtoul(argv[2], NULL, 10) << 10);
		harness_init(argc - 2, argv + 2);
		if (patterns[i].alone && !alarm(strtoul(argv[3], NULL, 10)))
			patterns[i].run(0);
		return report(run_threads(WORKERS, patterns[i].run), true);
	}
	errx(2, "usage: big_arrays PATTERN KIB SECONDS");
}
