// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: split_lock split|whole COUNT
 *
 * Adds COUNT times to a field of a packed struct that straddles two cache lines, or to one that does not.
 * Each of the first stalls the whole machine, so COUNT is limited.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/harness.h"

#define MAX_COUNT 400

struct __attribute__((packed)) header {
	uint64_t whole;
	char text[52];
	uint64_t sequence;
};

static struct header header LINE_ALIGNED;

static __attribute__((noinline)) void advance(int count)
{
	while (count--)
		__asm__ volatile("lock incq %0" : "+m"(header.sequence)); /* split */
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;

	if (count <= 0 || count > MAX_COUNT)
		errx(2, "usage: split_lock split|whole COUNT");
	if (!strcmp(argv[1], "split"))
		advance(count);
	/* Long enough for a verdict. */
	for (double end = now() + 0.5; now() < end;)
		for (int i = 0; i < 1000; i++)
			__asm__ volatile("lock incq %0" : "+m"(header.whole));
	return 0;
}
