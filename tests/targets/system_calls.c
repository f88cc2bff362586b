// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: system_calls pread|write|poll|fault|getppid shared|own|forked [SECONDS]
 *
 * Two threads share nothing of their own, but make one call again and again: on one descriptor, or each on its
 * own. With `forked`, two processes use one descriptor, and each has a sleeping thread, since the kernel counts
 * references only for a process that has several.
 */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../workloads/harness.h"

#define PAGE 4096
#define NR_PAGES 16
#define NR_POLLED 256

static int fds[WORKERS];
static bool is_forked;
static void (*call)(int fd);

static void read_file(int fd)
{
	uint64_t value;

	if (pread(fd, &value, sizeof(value), 0) < 0) /* pread */
		err(1, "pread");
}

static void write_event(int fd)
{
	if (write(fd, &(uint64_t){ 1 }, sizeof(uint64_t)) < 0) /* write */
		err(1, "write");
}

/* One call takes many references, which shows even where all else in a call is slow. */
static void poll_many(int fd)
{
	static __thread struct pollfd all[NR_POLLED];

	for (int i = 0; i < NR_POLLED; i++)
		all[i].fd = fd;
	if (poll(all, NR_POLLED, 0) < 0 && errno != EINTR) /* poll */
		err(1, "poll");
}

static void fault(int fd)
{
	volatile char *pages = mmap(NULL, (size_t)NR_PAGES * PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < NR_PAGES; i++)
		pages[i * PAGE] = 1; /* fault */
	if (munmap((void *)pages, (size_t)NR_PAGES * PAGE)) /* munmap */
		err(1, "munmap");
}

static void ask_for_parent(int fd)
{
	getppid();
}

static void *sleep_forever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static uint64_t work(int id)
{
	pthread_t sleeper;
	uint64_t done;

	if (is_forked)
		pthread_create(&sleeper, NULL, sleep_forever, NULL);
	for (done = 0; running(); done++)
		call(fds[id]);
	return done;
}

static int open_descriptor(void)
{
	int fd = call == write_event ? eventfd(0, 0) : memfd_create("file", 0);

	write_event(fd);
	return fd;
}

static const char *const names[] = { "pread", "write", "poll", "fault", "getppid" };
static void (*const calls[])(int fd) = { read_file, write_event, poll_many, fault, ask_for_parent };

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(names) / sizeof(*names); i++)
		call = strcmp(argv[1], names[i]) ? call : calls[i];
	if (!call)
		errx(2, "usage: system_calls CALL shared|own|forked [SECONDS]");
	is_forked = !strcmp(argv[2], "forked");
	fds[0] = open_descriptor();
	fds[1] = strcmp(argv[2], "own") ? fds[0] : open_descriptor();
	harness_init(argc - 2, argv + 2);
	return report((is_forked ? run_processes : run_threads)(WORKERS, work), true);
}
