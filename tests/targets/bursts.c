// SPDX-License-Identifier: GPL-2.0-only
/*
 * $THREADS unpinned threads add to neighbouring slots, for $BURST_MS of every $PERIOD_MS. In
 * between they compute, or sleep if $IDLE is set.
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

#include "../workloads/harness.h"

#define MAX_THREADS 256

static uint64_t slots[MAX_THREADS] LINE_ALIGNED;

static long setting(const char *name, const char *otherwise)
{
	return strtol(getenv(name) ?: otherwise, NULL, 10);
}

static void *work(void *slot)
{
	long burst = setting("BURST_MS", "1"), period = setting("PERIOD_MS", "1");
	bool idle = getenv("IDLE");
	uint64_t value = 1;

	while (time_left() > 0) {
		if ((long)(now() * 1000) % period < burst) {
			for (int i = 0; i < 3000; i++)
				__atomic_fetch_add((uint64_t *)slot, 1, 0); /* contended */
		} else if (idle) {
			sleep_for(0.001);
		} else {
			value = compute(value, 20000);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = setting("THREADS", "2");
	pthread_t threads[MAX_THREADS];

	harness_init(argc, argv);
	if (count > MAX_THREADS)
		errx(2, "at most %d threads", MAX_THREADS);
	time_left();
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, &slots[i]))
			errx(1, "cannot start a thread");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
