// SPDX-License-Identifier: GPL-2.0-only
/*
 * A server that switches at every request. Each of $PAIRS threads answers a client process on its own core,
 * and updates a counter $UPDATES times for each request. The counters share a line from when an "s" comes
 * on standard input until a "p" does. For each byte of input, it prints the number of answers so far.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workloads/harness.h"

#define STEPS_A_REQUEST 3000

static uint64_t hits[WORKERS] LINE_ALIGNED;

static struct pair {
	int requests[2], answers[2];
	uint64_t *counter;
	uint64_t own_hits;
	uint64_t nr_answers;
} __attribute__((aligned(2 * CACHE_LINE))) pairs[WORKERS];

static int setting(const char *name)
{
	return (int)strtol(getenv(name) ?: "0", NULL, 10);
}

static void *serve(void *argument)
{
	struct pair *pair = argument;
	int nr_updates = setting("UPDATES");
	int steps = nr_updates ? STEPS_A_REQUEST / nr_updates : 0;
	uint64_t value = 1;
	char byte;

	pin_to_core((int)(pair - pairs));
	while (read(pair->requests[0], &byte, 1) == 1) {
		uint64_t *counter = __atomic_load_n(&pair->counter, __ATOMIC_RELAXED);

		for (int i = 0; i < nr_updates; i++)
			value = compute(value + __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED),
					steps);
		__atomic_store_n(&pair->nr_answers, pair->nr_answers + 1, __ATOMIC_RELAXED);
		if (write(pair->answers[1], &byte, 1) != 1)
			break;
	}
	return NULL;
}

/* The client ends with the server, which alone can write its answers. */
static void start_client(struct pair *pair)
{
	char byte = 0;

	if (pipe(pair->requests) || pipe(pair->answers))
		err(1, "pipe");
	if (fork())
		return;
	for (struct pair *each = pairs; each <= pair; each++)
		close(each->answers[1]);
	pin_to_core((int)(pair - pairs));
	while (write(pair->requests[1], &byte, 1) == 1 && read(pair->answers[0], &byte, 1) == 1)
		continue;
	_exit(0);
}

int main(int argc, char **argv)
{
	int nr_pairs = setting("PAIRS") > 1 ? WORKERS : 1;
	pthread_t thread;

	harness_init(argc, argv);
	for (int i = 0; i < nr_pairs; i++)
		start_client(&pairs[i]);
	for (int i = 0; i < nr_pairs; i++) {
		pairs[i].counter = &pairs[i].own_hits;
		if (pthread_create(&thread, NULL, serve, &pairs[i]))
			errx(1, "cannot start a thread");
	}
	for (int byte; (byte = getchar()) != EOF;) {
		uint64_t total = 0;

		for (int i = 0; i < nr_pairs; i++) {
			if (byte == 's' || byte == 'p')
				__atomic_store_n(&pairs[i].counter,
						 byte == 's' ? &hits[i] : &pairs[i].own_hits,
						 __ATOMIC_RELAXED);
			total += __atomic_load_n(&pairs[i].nr_answers, __ATOMIC_RELAXED);
		}
		printf("%lu\n", total);
		fflush(stdout);
	}
	return 0;
}
