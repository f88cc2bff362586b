/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Usage: PROGRAM KIB SECONDS
 *
 * Each program here goes through that much memory in one way, and prints its passes a second. With FIXED
 * defined it follows memwatch's advice. Its head comment has the pattern and the fix.shape that are expected,
 * which are model-labelled, and the line that waits ends in a comment that says so.
 */
#ifndef WALKS_WALK_H
#define WALKS_WALK_H

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef FIXED
#define IS_FIXED 1
#else
#define IS_FIXED 0
#endif

static void prepare(size_t bytes);
static __attribute__((noinline)) uint64_t pass(void);

static inline uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0xd1342543de82ef95;
	return value ^ value >> 32;
}

static inline void *filled(size_t count, size_t size)
{
	void *block = aligned_alloc(64, (count * size + 63) / 64 * 64);

	if (!block)
		err(1, "aligned_alloc");
	return memset(block, 1, count * size);
}

/* The numbers below @count, in a random order. */
static inline uint32_t *shuffled(size_t count)
{
	uint32_t *order = filled(count, sizeof(*order));

	for (size_t i = 0; i < count; i++) {
		size_t other = mix(i) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

/* The largest power of two whose square is at most @count. */
static inline size_t side_of(size_t count)
{
	size_t side = 1;

	while (4 * side * side <= count)
		side *= 2;
	return side;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	uint64_t sum = 0, nr_passes = 0;
	double start;

	if (argc != 3)
		errx(2, "give KIB and SECONDS");
	prepare(strtoul(argv[1], NULL, 10) << 10);
	start = now();
	do {
		for (uint64_t batch = 1 + nr_passes / 16; batch; batch--, nr_passes++) {
			sum += pass();
			__asm__ volatile("" : : : "memory");
		}
	} while (now() - start < strtod(argv[2], NULL));
	printf("rate %g\nsum %ju\n", (double)nr_passes / (now() - start), (uintmax_t)sum);
	return 0;
}

#endif
