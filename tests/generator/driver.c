// SPDX-License-Identifier: GPL-2.0-only
/* Runs a generated program's threads. Each reads the clock itself, so they share no flag. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "driver.h"

#define PRIVATE_STEPS 20000

struct thread {
	pthread_t handle;
	int id;
	uint64_t batches;
	double cpu_seconds;
} __attribute__((aligned(FAR)));

static struct {
	struct schedule schedule;
	void (*batch)(struct worker *self);
	pthread_barrier_t ready;
	double start;
	double seconds;
} __attribute__((aligned(FAR))) run;

void *alloc_pages(size_t size)
{
	size_t rounded = (size + PAGE - 1) / PAGE * PAGE;
	void *memory = aligned_alloc(PAGE, rounded);

	if (!memory)
		err(1, "aligned_alloc");
	return memset(memory, 0, rounded);
}

static double thread_cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_until_due(double elapsed)
{
	const struct schedule *schedule = &run.schedule;
	double late = schedule->late_share * run.seconds - elapsed, phase;

	if (late > 0)
		return late;
	if (!schedule->period_seconds)
		return 0;
	phase = fmod(elapsed, schedule->period_seconds);
	return phase < schedule->burst_seconds ? 0 : schedule->period_seconds - phase;
}

static void *thread_main(void *argument)
{
	struct thread *thread = argument;
	struct worker self = {
		.id = thread->id,
		.random = thread->id + 1,
		.real = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	double elapsed, cpu_before;

	if (run.schedule.pinned)
		pin_to_core(self.id);
	pthread_barrier_wait(&run.ready);
	cpu_before = thread_cpu_seconds();
	while ((elapsed = now() - run.start) < run.seconds) {
		double wait = seconds_until_due(elapsed);

		if (!wait) {
			run.batch(&self);
			thread->batches++;
		} else if (run.schedule.sleeps) {
			sleep_for(fmin(wait, run.seconds - elapsed));
		} else {
			self.value = compute(self.value, PRIVATE_STEPS);
		}
	}
	thread->cpu_seconds = thread_cpu_seconds() - cpu_before;
	return NULL;
}

int drive(const struct schedule *schedule, void (*batch)(struct worker *self))
{
	struct thread *threads = alloc_pages(schedule->threads * sizeof(*threads));

	run.schedule = *schedule;
	run.batch = batch;
	if (getenv("STEADY"))
		run.schedule.late_share = run.schedule.period_seconds = 0;
	pthread_barrier_init(&run.ready, NULL, schedule->threads + 1);
	for (int id = 0; id < schedule->threads; id++) {
		threads[id].id = id;
		if (pthread_create(&threads[id].handle, NULL, thread_main, &threads[id]))
			errx(1, "cannot start thread %d", id);
	}
	run.seconds = time_left();
	run.start = now();
	pthread_barrier_wait(&run.ready);
	for (int id = 0; id < schedule->threads; id++) {
		pthread_join(threads[id].handle, NULL);
		printf("%lu %.6f\n", threads[id].batches, threads[id].cpu_seconds);
	}
	free(threads);
	return fflush(stdout) ? 1 : 0;
}
