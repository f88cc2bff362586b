// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread stores to its own byte of one line. A plain store does not stall, so the wait lands
 * on what $THEN names: a "fence", the "unlock" of the thread's own mutex, or an unlock "elsewhere",
 * in another function than the store.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/harness.h"

#define STEPS 40

static volatile uint8_t marks[CACHE_LINE] LINE_ALIGNED;

static uint64_t fence(int id)
{
	uint64_t done, value = 1;

	for (done = 0; running(); done++) {
		value = compute(value, STEPS);
		marks[id] = value; /* fence */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
	}
	return done;
}

static uint64_t unlock(int id)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	uint64_t done, value = 1;

	for (done = 0; running(); done++) {
		value = compute(value, STEPS);
		pthread_mutex_lock(&own);
		marks[id] = value; /* unlock */
		pthread_mutex_unlock(&own);
	}
	return done;
}

static __attribute__((noinline)) void mark(int id, uint8_t value)
{
	marks[id] = value; /* elsewhere */
}

static __attribute__((noinline)) void commit(pthread_mutex_t *lock)
{
	if (pthread_mutex_unlock(lock))
		errx(1, "cannot unlock");
}

static uint64_t elsewhere(int id)
{
	pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	uint64_t done, value = 1;

	for (done = 0; running(); done++) {
		value = compute(value, STEPS);
		pthread_mutex_lock(&own);
		mark(id, value);
		commit(&own);
	}
	return done;
}

int main(int argc, char **argv)
{
	const char *then = getenv("THEN") ?: "";

	harness_init(argc, argv);
	if (!strcmp(then, "fence"))
		return report(run_threads(WORKERS, fence), true);
	if (!strcmp(then, "unlock"))
		return report(run_threads(WORKERS, unlock), true);
	if (!strcmp(then, "elsewhere"))
		return report(run_threads(WORKERS, elsewhere), true);
	errx(2, "THEN must be fence, unlock or elsewhere");
}
