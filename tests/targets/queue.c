// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two fields of one block, which $ALLOCATOR names the function for. With $WAIT, it is allocated only
 * after a line of input. With $FLOOD, the threads allocate all the time, and it comes in the midst.
 */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../workloads/harness.h"

#define FLOOD_BLOCKS 100000

struct queue {
	const char *name;
	void (*on_full)(struct queue *queue, int count);
	uint64_t pushed;
	uint64_t popped;
	char slots[][8];
};

static struct queue *queue;
static bool flooding;

static void flood(int count)
{
	static __thread void *blocks[FLOOD_BLOCKS];
	static __thread unsigned int next;

	for (; flooding && count; count--, next++) {
		free(blocks[next % FLOOD_BLOCKS]);
		blocks[next % FLOOD_BLOCKS] = malloc(16 + next % 200);
	}
}

static __attribute__((noinline)) uint64_t push(struct queue *to)
{
	return __atomic_add_fetch(&to->pushed, 1, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) uint64_t pop(struct queue *from)
{
	return __atomic_add_fetch(&from->popped, 1, __ATOMIC_RELAXED);
}

static uint64_t worker(int id)
{
	uint64_t done = 0;

	while (running()) {
		done = id ? pop(queue) : push(queue);
		flood(done % 4 == 0);
	}
	return done;
}

static struct queue *new_queue(const char *how, size_t size)
{
	void *block = NULL;

	if (!strcmp(how, "malloc"))
		block = malloc(size); /* malloc */
	else if (!strcmp(how, "calloc"))
		block = calloc(size / 8, 8); /* calloc */
	else if (!strcmp(how, "realloc"))
		block = realloc(strdup(how), size); /* realloc */
	else if (!strcmp(how, "aligned_alloc"))
		block = aligned_alloc(CACHE_LINE, size); /* aligned_alloc */
	else if (!strcmp(how, "large"))
		block = malloc(size << 12); /* large */
	else if (!strcmp(how, "mmap"))
		block = mmap(NULL, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* mmap */
	else if (posix_memalign(&block, CACHE_LINE, size)) /* posix_memalign */
		abort();
	return memset(block, 0, size);
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	if (getenv("WAIT") && getchar() == EOF)
		return 1;
	flooding = getenv("FLOOD");
	flood(FLOOD_BLOCKS / 2);
	queue = new_queue(getenv("ALLOCATOR") ?: "malloc", 256);
	flood(FLOOD_BLOCKS);
	return report(run_threads(WORKERS, worker), true);
}
