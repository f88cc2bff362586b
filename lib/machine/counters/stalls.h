/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting what a thread's cycles wait for. lib/arch/ supplies the part that depends on the CPU. */
#ifndef MW_MACHINE_COUNTERS_STALLS_H
#define MW_MACHINE_COUNTERS_STALLS_H

#include <sys/types.h>

#include "base/error.h"

#define MW_MAX_STALL_EVENTS 9

/* Each is counted in cycles. */
enum mw_stall {
	MW_CYCLES_ACTIVE,
	MW_STALL_ANY,
	MW_STALL_LOAD_PENDING,
	MW_STALL_STORE_BUFFER,
	/* The fill buffers, and the queue behind the second-level cache. */
	MW_STALL_QUEUES_FULL,
	MW_NR_STALLS,
};

struct mw_stalls {
	double cycles[MW_NR_STALLS];
};

/* Events with the same @stall are added up. A list of them ends with a @config of 0. */
struct mw_stall_event {
	enum mw_stall stall;
	uint64_t config;
};

struct mw_stall_pmu {
	uint32_t type;
	const struct mw_stall_event *events;
};

/* Reads @sysfs, normally MW_SYSFS_PMUS. Leaves no events if this CPU's are not known. */
void mw_stall_pmu_init(struct mw_stall_pmu *pmu, const char *sysfs);

/* All zeroes means closed. */
struct mw_stall_counters {
	const struct mw_stall_event *events;
	unsigned int count;
	int fds[MW_MAX_STALL_EVENTS];
};

/* 0 or a negative errno. */
int mw_stall_counters_open(struct mw_stall_counters *counters, const struct mw_stall_pmu *pmu,
			   pid_t tid);
/* Adds what they have counted to @sum, if that is not NULL. -EBUSY if some never had a counter. */
int mw_stall_counters_close(struct mw_stall_counters *counters, struct mw_stalls *sum);

#endif
