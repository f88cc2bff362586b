// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "unit.h"

/* Only makes a fork() that fails to wait sure to be caught. */
#define HOLD_USEC 100000

static pthread_mutex_t allocator_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_cache;
static sem_t reached;

static void assert_in_child(bool (*holds)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!holds());
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
}

/* As an allocator does when a thread ends. */
static void return_cache(void *cache)
{
	pthread_mutex_lock(&allocator_lock);
	sem_post(&reached);
	usleep(HOLD_USEC);
	pthread_mutex_unlock(&allocator_lock);
}

static int get_cache(int fd)
{
	return pthread_setspecific(thread_cache, &thread_cache);
}

static bool can_allocate(void)
{
	return !pthread_mutex_trylock(&allocator_lock);
}

START_TEST(a_child_inherits_no_lock_of_a_thread_that_is_ending)
{
	sem_init(&reached, 0, 0);
	pthread_key_create(&thread_cache, return_cache);
	mw_call_in_background(get_cache, -1);
	sem_wait(&reached);
	assert_in_child(can_allocate);
}
END_TEST

static int await_byte(int fd)
{
	char byte;

	return read(fd, &byte, 1) == 1 ? sem_post(&reached) : -1;
}

START_TEST(neither_the_caller_nor_a_fork_waits_for_the_call)
{
	int ends[2];

	sem_init(&reached, 0, 0);
	ck_assert_int_eq(pipe(ends), 0);
	mw_call_in_background(await_byte, ends[0]);
	assert_in_child(can_allocate);
	ck_assert_int_eq(write(ends[1], "", 1), 1);
	sem_wait(&reached);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_child_inherits_no_lock_of_a_thread_that_is_ending);
	tcase_add_test(tests, neither_the_caller_nor_a_fork_waits_for_the_call);
}
