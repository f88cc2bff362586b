// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: table_layouts LAYOUT MIB [advise]
 *
 * Makes a table of that size in one of several kinds of memory, and reads it at random. With "advise",
 * it asks for huge pages itself. Once the table is filled it prints 0, and then for each line of input it
 * reads for that many seconds, or until there is more input, and prints its reads per CPU second.
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "../workloads/harness.h"

#define MAX_GLOBAL_MIB 512
#define PAGE 4096
#define BATCH 65536
#define NR_BUILDERS 4

/* With its header, it takes a line of glibc's heap. */
struct node {
	struct node *next;
	uint64_t payload[6];
};

static uint64_t global[((size_t)MAX_GLOBAL_MIB << 20) / sizeof(uint64_t)];
static uint64_t *table, state = 1;
static struct node **nodes, *position;
static size_t bytes, nr_nodes;
static bool advises;

static void *advise(void *block, size_t size)
{
	size_t lead = (uintptr_t)block % PAGE;

	if (!block || block == MAP_FAILED)
		errx(1, "out of memory");
	if (advises && madvise((char *)block - lead, lead + size, MADV_HUGEPAGE))
		err(1, "madvise");
	return block;
}

static void fill(void *block)
{
	table = memset(advise(block, bytes), 1, bytes);
}

static __attribute__((noinline)) void make_block(void)
{
	fill(malloc(bytes)); /* allocates */
}

static __attribute__((noinline)) void make_zeroed(void)
{
	fill(calloc(1, bytes));
}

static __attribute__((noinline)) void make_aligned(void)
{
	fill(aligned_alloc(PAGE, bytes));
}

static __attribute__((noinline)) void make_populated(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (advises ? 0 : MAP_POPULATE);

	fill(mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0));
}

static __attribute__((noinline)) void make_grown(void)
{
	for (size_t size = bytes / 16; size <= bytes; size *= 2) {
		table = advise(realloc(table, size), size);
		memset(table, 1, size);
	}
}

static void make_global(void)
{
	if (bytes > sizeof(global))
		errx(2, "the global has %d MiB", MAX_GLOBAL_MIB);
	fill(global);
}

/* Reading the rest maps the zero page, which takes no memory. */
static __attribute__((noinline)) void make_sparse(void)
{
	table = advise(calloc(1, bytes), bytes);
	for (size_t at = 0; at < bytes; at += 4 * (size_t)PAGE)
		memset((char *)table + at, 1, PAGE / 2);
}

static void make_gappy(void)
{
	table = calloc(1, bytes);
	for (size_t page = 0; page < bytes / PAGE; page++)
		if (page % 8)
			memset((char *)table + page * PAGE, 1, PAGE / 2);
}

/* No program can advise malloc's heap, so one that wants huge pages takes its nodes from a pool. */
static void *make_some_nodes(void *first)
{
	size_t count = nr_nodes / NR_BUILDERS;
	char *pool = advises ? advise(malloc(count * CACHE_LINE), count * CACHE_LINE) : NULL;

	for (size_t i = 0; i < count; i++) {
		struct node *node = pool ? (void *)(pool + i * CACHE_LINE) : malloc(sizeof(*node));

		if (!node)
			errx(1, "out of memory");
		((struct node **)first)[i] = node->next = node;
	}
	return NULL;
}

/* Sattolo's shuffle gives one cycle through all nodes. */
static void make_list(bool in_threads)
{
	pthread_t builders[NR_BUILDERS];

	nr_nodes = bytes / CACHE_LINE;
	nodes = advise(calloc(nr_nodes, sizeof(struct node *)), 0);
	for (size_t i = 0; i < NR_BUILDERS; i++) {
		struct node **first = nodes + i * nr_nodes / NR_BUILDERS;

		if (!in_threads)
			make_some_nodes(first);
		else if (pthread_create(&builders[i], NULL, make_some_nodes, first))
			errx(1, "cannot start a thread");
	}
	for (size_t i = 0; in_threads && i < NR_BUILDERS; i++)
		pthread_join(builders[i], NULL);
	for (size_t i = nr_nodes - 1; i; i--) {
		struct node *other, *next = nodes[i]->next;

		state = compute(state, 1);
		other = nodes[(state >> 32) % i];
		nodes[i]->next = other->next;
		other->next = next;
	}
	position = *nodes;
	free(nodes);
}

static void make_nodes(void)
{
	make_list(false);
}

static void make_arenas(void)
{
	make_list(true);
}

static __attribute__((noinline)) void read_batch(void)
{
	uint64_t key = state, sum = 0, count = bytes / sizeof(*table);
	struct node *node = position;

	for (int i = 0; node && i < BATCH; i++)
		node = node->next;
	for (int i = 0; table && i < BATCH; i++) {
		key = compute(key, 8);
		sum += table[(key >> 32) * count >> 32];
	}
	position = node;
	state = key + (sum & 1);
}

static double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double read_for(double seconds)
{
	double start = cpu_seconds(), end = now() + seconds, nr_reads = 0;

	do {
		read_batch();
		nr_reads += BATCH;
	} while (now() < end && !poll(&(struct pollfd){ 0, POLLIN }, 1, 0));
	return nr_reads / (cpu_seconds() - start);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*make)(void);
	} layouts[] = {
		{ "block", make_block },     { "zeroed", make_zeroed },
		{ "aligned", make_aligned }, { "populated", make_populated },
		{ "grown", make_grown },     { "global", make_global },
		{ "sparse", make_sparse },   { "nodes", make_nodes },
		{ "arenas", make_arenas },   { "gappy", make_gappy },
	};
	char line[32];

	bytes = argc > 2 ? strtoul(argv[2], NULL, 10) << 20 : 0;
	advises = argc > 3;
	for (size_t i = 0; bytes && i < sizeof(layouts) / sizeof(*layouts); i++)
		if (!strcmp(argv[1], layouts[i].name))
			layouts[i].make();
	if (!table && !position)
		errx(2, "usage: table_layouts LAYOUT MIB [advise]");
	setlinebuf(stdout);
	puts("0");
	while (fgets(line, sizeof(line), stdin))
		printf("%.0f\n", read_for(strtod(line, NULL)));
	return 0;
}
