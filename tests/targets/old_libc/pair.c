// SPDX-License-Identifier: GPL-2.0-only
/* Two threads count in neighbouring blocks for SECONDS. It needs nothing that glibc 2.17 lacks. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NR_COUNTERS 8
#define LINE 64

static long *counters[NR_COUNTERS];

/* Only unwinding gets past such a wrapper. */
static __attribute__((noinline)) void *xmalloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

static void *count(void *counter)
{
	for (;;)
		__atomic_fetch_add((long *)counter, 1, __ATOMIC_RELAXED);
	return NULL;
}

static int share_a_line(int first)
{
	return (uintptr_t)counters[first] / LINE == (uintptr_t)counters[first + 1] / LINE;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int first = 0;

	for (volatile int i = 0; i < NR_COUNTERS; i++)
		counters[i] = xmalloc(sizeof(long)); /* allocates */
	while (first + 2 < NR_COUNTERS && !share_a_line(first))
		first++;
	puts(share_a_line(first) ? "one line" : "two lines");
	pthread_create(&thread, NULL, count, counters[first]);
	pthread_create(&thread, NULL, count, counters[first + 1]);
	sleep(strtoul(argv[1], NULL, 10));
	return 0;
}
