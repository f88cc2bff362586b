// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two threads share a line falsely, and pause every $PAUSE_EVERY steps. Beside them $THREADS wake up
 * now and then, and one forks $FORKS children a second. With $APART, the two share nothing.
 */
#include <err.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workloads/harness.h"

#define STACK_SIZE (64 << 10)
#define NAP_SECONDS 0.5
#define PAUSE_SECONDS 20e-6
#define STEPS_AWAKE 2000

static uint64_t counters[WORKERS] LINE_ALIGNED;
static uint64_t apart[WORKERS][2 * CACHE_LINE] LINE_ALIGNED;
static unsigned long nr_forks LINE_ALIGNED;

static long setting(const char *name)
{
	return strtol(getenv(name) ?: "0", NULL, 10);
}

static uint64_t worker(int id)
{
	long pause_every = setting("PAUSE_EVERY") ?: LONG_MAX, left = pause_every;
	uint64_t *counter = setting("APART") ? apart[id] : &counters[id];

	prctl(PR_SET_TIMERSLACK, 1);
	while (running()) {
		__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
		if (!--left) {
			sleep_for(PAUSE_SECONDS);
			left = pause_every;
		}
	}
	return *counter;
}

static void *doze(void *unused)
{
	sleep_for(NAP_SECONDS * (gettid() % 1000) / 1000);
	for (;;) {
		compute(1, STEPS_AWAKE);
		sleep_for(NAP_SECONDS);
	}
	return NULL;
}

/* Waiting for each child would take a time slice, so they are reaped when they are done. */
static void *breed(void *unused)
{
	double gap = 1.0 / (double)setting("FORKS"), due = now();
	int status;

	for (;;) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child)
			_exit(0);
		__atomic_fetch_add(&nr_forks, 1, __ATOMIC_RELAXED);
		while (waitpid(-1, &status, WNOHANG) > 0)
			if (status)
				errx(1, "a child ended with status %#x", status);
		due += gap;
		sleep_for(due - now());
	}
	return NULL;
}

static void start_thread(void *(*run)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	if (pthread_create(&thread, &attr, run, NULL))
		errx(1, "cannot start a thread");
	pthread_attr_destroy(&attr);
}

int main(int argc, char **argv)
{
	uint64_t operations;

	harness_init(argc, argv);
	for (long i = 0; i < setting("THREADS"); i++)
		start_thread(doze);
	if (setting("FORKS"))
		start_thread(breed);
	operations = run_threads(WORKERS, worker);
	printf("forks %lu\n", __atomic_load_n(&nr_forks, __ATOMIC_RELAXED));
	return report(operations, true);
}
