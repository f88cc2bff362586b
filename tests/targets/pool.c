// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: pool idle|busy [SECONDS]
 *
 * A pool's threads wait for work on a condition variable, which shares its cache line with their mutex.
 * They get a job every millisecond. If it is busy, two other threads also contend for that mutex.
 */
#include <pthread.h>
#include <string.h>

#include "../workloads/harness.h"

#define POOL_SIZE 4

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t has_work;
	int nr_jobs;
} LINE_ALIGNED queue = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };

static bool is_busy;

static void *serve(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&queue.mutex);
		while (!queue.nr_jobs)
			pthread_cond_wait(&queue.has_work, &queue.mutex);
		queue.nr_jobs--;
		pthread_mutex_unlock(&queue.mutex);
		compute(1, 20000);
	}
	return NULL;
}

static uint64_t submit(int id)
{
	double next_job_at = 0;
	uint64_t done;

	for (done = 0; running(); done++) {
		bool has_job = !id && now() >= next_job_at;

		compute(done, 200);
		if (!has_job && !is_busy)
			continue;
		pthread_mutex_lock(&queue.mutex);
		queue.nr_jobs += has_job;
		pthread_mutex_unlock(&queue.mutex);
		if (has_job) {
			pthread_cond_signal(&queue.has_work);
			next_job_at = now() + 0.001;
		}
	}
	return done;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	is_busy = argc > 1 && !strcmp(argv[1], "busy");
	harness_init(argc - 1, argv + 1);
	for (int i = 0; i < POOL_SIZE; i++) {
		pthread_create(&thread, NULL, serve, NULL);
		pthread_setname_np(thread, "idler");
	}
	return report(run_threads(WORKERS, submit), true);
}
