// SPDX-License-Identifier: GPL-2.0-only
/* The little that the agent needs of a C library, and its status. */
#include <linux/membarrier.h>
#include <poll.h>
#include <time.h>

#include "agent.h"

struct mw_agent_status status;

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
}

uint64_t now(void)
{
	struct timespec time = {};

	call(clock_gettime, CLOCK_MONOTONIC, (long)&time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

void sleep_for(uint64_t ns)
{
	wait_for(-1, -1, ns);
}

unsigned int wait_for(int first, int second, uint64_t ns)
{
	struct pollfd ready[] = { { first, POLLIN }, { second, POLLIN } };
	struct timespec timeout = timespec_of(ns);

	call(ppoll, (long)ready, ARRAY_SIZE(ready), ns == UINT64_MAX ? 0 : (long)&timeout);
	return (ready[0].revents ? 1 : 0) | (ready[1].revents ? 2 : 0);
}

long map_zeroes(uint64_t address, uint64_t size)
{
	return call(mmap, address, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
			    (address ? MAP_FIXED_NOREPLACE : 0),
		    -1);
}

bool copy_in(void *to, uint64_t from, size_t size)
{
	struct iovec own = { to, size }, other = { at(from), size };

	return call(process_vm_readv, call(gettid, 0), (long)&own, 1, (long)&other, 1) ==
	       (long)size;
}

void sync_cores(void)
{
	/* Once registered, it fails only for want of memory. */
	while (call(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) == -ENOMEM)
		sleep_for(NSEC_PER_MSEC);
}
