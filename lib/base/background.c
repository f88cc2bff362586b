// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread uses the allocator as it starts and as it ends, and not every allocator guards its locks
 * against fork(): AddressSanitizer's does not. Our children go on allocating, so a fork() waits until
 * each of these threads is either within its call or gone.
 */
#include <pthread.h>

#include "base/background.h"
#include "base/vec.h"

struct job {
	pthread_t thread;
	int (*call)(int fd);
	int fd;
	bool is_ending;
};

/* It is held across a fork(), which keeps the threads from ending. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t started = PTHREAD_COND_INITIALIZER;
static unsigned int nr_starting;
static MW_DECLARE_VEC(struct job *) jobs;

static void *run(void *context)
{
	struct job *job = context;

	pthread_mutex_lock(&lock);
	nr_starting--;
	pthread_cond_broadcast(&started);
	pthread_mutex_unlock(&lock);

	job->call(job->fd);

	pthread_mutex_lock(&lock);
	job->is_ending = true;
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void join_ending(void)
{
	for (size_t i = jobs.count; i--;) {
		if (!jobs.items[i]->is_ending)
			continue;
		pthread_join(jobs.items[i]->thread, NULL);
		free(jobs.items[i]);
		mw_vec_remove(&jobs, i);
	}
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
	while (nr_starting)
		pthread_cond_wait(&started, &lock);
	join_ending();
}

static void in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
	mw_vec_for_each(job, &jobs)
		free(*job);
	mw_vec_free(&jobs);
	pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

void mw_call_in_background(int (*call)(int fd), int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct job *job = mw_memdup(&(struct job){ .call = call, .fd = fd }, sizeof(*job));
	int err;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&lock);
	join_ending();
	err = pthread_create(&job->thread, NULL, run, job);
	if (!err) {
		nr_starting++;
		*mw_vec_push(&jobs) = job;
	}
	pthread_mutex_unlock(&lock);
	if (err) {
		free(job);
		call(fd);
	}
}
