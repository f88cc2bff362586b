// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "port/decode.h"
#include "process/procfs.h"
#include "source/alloc/reader.h"
#include "source/perf/debug_registers.h"
#include "source/perf/attr.h"

#define PERF_EVENT_LINK "anon_inode:[perf_event]"
/* A server may have a million descriptors, and each takes a system call to look at. */
#define MAX_DESCRIPTORS 1024
#define SEARCH_TIME_ONE_IN 200
/* The event that raised the suspicion may be another process's, so we wait only briefly. */
#define WAIT_NS (2 * NSEC_PER_MSEC)
#define MAX_WAITS 6
#define IMPOSSIBLE_LENGTH 3

struct mw_register_use *mw_register_use_of(struct mw_process *process)
{
	static const char owner;

	return mw_process_note(process, &owner, sizeof(struct mw_register_use));
}

static bool is_perf_event(pid_t tid, int fd)
{
	char path[48], link[sizeof(PERF_EVENT_LINK) + 1] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	return readlink(path, link, sizeof(link) - 1) > 0 && !strcmp(link, PERF_EVENT_LINK);
}

/* The highest descriptor of a perf event, which is most likely the newest, or 0. */
static int find_perf_event(pid_t tid)
{
	const struct dirent *entry;
	DIR *descriptors;
	char path[32];
	int found = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);
	descriptors = opendir(path);
	if (!descriptors)
		return 0;
	for (int i = 0; i < MAX_DESCRIPTORS && (entry = readdir(descriptors)); i++) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd && is_perf_event(tid, fd))
			found = fd;
	}
	closedir(descriptors);
	return found;
}

/*
 * Whether the thread uses a debug register now or within @duration_ns. We take three, and keep
 * asking for the fourth with an invalid breakpoint: the kernel says EINVAL while it is free, and
 * ENOSPC once it is taken. All four being taken does not count, as that may be another memwatch.
 */
static bool some_are_taken(pid_t tid, uint64_t duration_ns)
{
	uint64_t until = mw_now() + duration_ns;
	int fds[MW_NR_BREAKPOINTS], result = 0;
	struct perf_event_attr attr;
	unsigned int count = 0;

	mw_perf_breakpoint_attr(&attr, (uintptr_t)&attr, 1, false);
	while (count < MW_NR_BREAKPOINTS - 1 && (result = mw_perf_open(&attr, tid, -1, -1)) >= 0)
		fds[count++] = result;
	attr.bp_len = IMPOSSIBLE_LENGTH;
	if (result >= 0)
		do
			result = mw_perf_open(&attr, tid, -1, -1);
		while (result == -EINVAL && mw_now() < until);
	if (result >= 0)
		fds[count++] = result;
	for (unsigned int i = 0; i < count; i++)
		close(fds[i]);
	return result == -ENOSPC && count;
}

/* A breakpoint that is open only for moments is easy to miss, so we wait for the next. */
static bool wait_for_a_breakpoint(struct mw_register_use *use, pid_t tid)
{
	if (!use->suspected || use->nr_waits == MAX_WAITS)
		return false;
	use->nr_waits++;
	return some_are_taken(tid, WAIT_NS);
}

/*
 * /proc does not tell a breakpoint from a counter. An event is taken for a counter if it stays open
 * while all four registers are free.
 */
static bool has_own_breakpoint(struct mw_register_use *use, pid_t tid)
{
	uint64_t start = mw_now();

	if (!use->perf_fd && start >= use->search_at) {
		use->perf_fd = find_perf_event(tid);
		use->search_at = start + SEARCH_TIME_ONE_IN * (mw_now() - start);
	}
	return use->perf_fd && (!is_perf_event(tid, use->perf_fd) || some_are_taken(tid, 0) ||
				!is_perf_event(tid, use->perf_fd));
}

/* The preloaded library sees even a breakpoint that is open for a moment. */
static bool has_asked_for_one(const struct mw_process *process, pid_t tid)
{
	struct mw_alloc_signpost signpost;

	return !mw_alloc_reader_signpost(process, tid, &signpost) && signpost.sets_breakpoints;
}

void mw_debug_registers_examine(struct mw_process *process, pid_t tid)
{
	struct mw_register_use *use = mw_register_use_of(process);
	long tracer = use->needed ? 0 : mw_procfs_status_number(tid, "TracerPid:", -1);

	/* A thread that is gone has no descriptors left, which is no sign of anything. */
	if (!use->needed && tracer >= 0)
		use->needed = tracer || has_asked_for_one(process, tid) ||
			      has_own_breakpoint(use, tid) || wait_for_a_breakpoint(use, tid);
}

uint64_t mw_perf_foreign_events(void)
{
	struct perf_event_attr attr;
	uint64_t id = 0;
	int fd;

	mw_perf_dummy_attr(&attr);
	fd = mw_perf_open(&attr, 0, -1, -1);
	if (fd < 0)
		return 0;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	close(fd);
	return id ? id + 1 - mw_perf_nr_opened() : 0;
}
