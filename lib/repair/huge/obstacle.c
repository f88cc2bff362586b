// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/compat.h"
#include "finding/repair_plan.h"
#include "process/page_sizes.h"
#include "repair/huge/obstacle.h"

#define SETTINGS "/sys/kernel/mm/transparent_hugepage"

/* clang-format off */
const struct mw_huge_obstacle_info mw_huge_obstacles[MW_NR_HUGE_OBSTACLES] = {
	[MW_HUGE_AT_EDGE] = { "edge",
		"it lies at the ends of its mappings, where no huge page fits" },
	[MW_HUGE_SPARSE] = { "sparse",
		"it has pages that are not in use, so huge pages would take more memory" },
	[MW_HUGE_COPY_ON_WRITE] = { "copy_on_write",
		"another process shares its pages, as after a fork, and huge pages would be copies" },
	[MW_HUGE_IN_FILE] = { "file",
		"it is mapped from a file; copy it into allocated memory" },
	[MW_HUGE_SHARED] = { "shared",
		"it is a shared mapping, which takes MAP_HUGETLB or " SETTINGS "/shmem_enabled" },
	[MW_HUGE_FORBIDDEN] = { "forbidden",
		"the program has ruled them out there, as with MADV_NOHUGEPAGE" },
	[MW_HUGE_INTERLEAVED] = { "interleaved",
		"it is interleaved over NUMA nodes, and would end up on one; call madvise(MADV_HUGEPAGE) in the source" },
	[MW_HUGE_CONFLICTING_STRIDE] = { "conflicting_stride",
		"its stride crowds a few sets of the cache, which huge pages can make worse; see the advice of memwatchctl attach" },
	[MW_HUGE_BUSY] = { "busy",
		"its pages were pinned or in use by the kernel; try again" },
	[MW_HUGE_REFUSED] = { "refused",
		"the kernel refused, as it does for memory that has been unmapped or made read-only" },
	[MW_HUGE_CGROUP_FULL] = { "cgroup_limit",
		"the process would come too near its cgroup's memory limit" },
	[MW_HUGE_MACHINE_FULL] = { "machine_memory",
		"the machine has too little memory available" },
	[MW_HUGE_LIMIT_UNKNOWN] = { "limit_unknown",
		"the memory limit of the process's cgroup cannot be read under /sys/fs/cgroup" },
	[MW_HUGE_FRAGMENTED] = { "fragmented",
		"the kernel found no free huge page; try again later" },
	[MW_HUGE_INTERRUPTED] = { "interrupted", "memwatchctl was interrupted" },
	[MW_HUGE_ENDED] = { "ended", "the process or its main thread has ended" },
	[MW_HUGE_OFF_FOR_MACHINE] = { "off_for_machine",
		"this machine has them turned off, which memwatch respects; see " SETTINGS "/enabled" },
	[MW_HUGE_OFF_FOR_PROCESS] = { "off_for_process",
		"the process has them turned off by PR_SET_THP_DISABLE, which memwatch respects" },
	[MW_HUGE_OLD_KERNEL] = { "old_kernel",
		"collapsing pages takes Linux 6.1 or later; call madvise(MADV_HUGEPAGE) in the source" },
	[MW_HUGE_NOT_PERMITTED] = { "not_permitted",
		"collapsing another process's pages takes CAP_SYS_NICE and the right to trace it; use sudo" },
};
/* clang-format on */

/* The kernel would collapse pages whatever the machine's setting says. */
enum mw_huge_obstacle mw_huge_obstacle_in_settings(pid_t pid)
{
	unsigned int obstacles = mw_page_obstacles(pid);

	if (obstacles >> MW_OBSTACLE_SYSTEM & 1)
		return MW_HUGE_OFF_FOR_MACHINE;
	return obstacles >> MW_OBSTACLE_PROCESS & 1 ? MW_HUGE_OFF_FOR_PROCESS : MW_HUGE_NO_OBSTACLE;
}

int mw_huge_advise_collapse(int pidfd, uint64_t start, uint64_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec range = { (void *)start, size };

	return mw_process_madvise(pidfd, &range, MW_MADV_COLLAPSE) < 0 ? -errno : 0;
}

static bool has_sys_nice(void)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t own = cap_get_proc();

	cap_get_flag(own, CAP_SYS_NICE, CAP_EFFECTIVE, &value);
	cap_free(own);
	return value == CAP_SET;
}

/* An empty range changes nothing. Newer kernels let any process advise itself, so that proves no right. */
enum mw_huge_obstacle mw_huge_obstacle_to_collapsing(void)
{
	int self = mw_pidfd_open(getpid());
	int err = self < 0 ? -errno : mw_huge_advise_collapse(self, 0, 0);

	if (self >= 0)
		close(self);
	if (err == -EINVAL || err == -ENOSYS)
		return MW_HUGE_OLD_KERNEL;
	return err == -EPERM || !has_sys_nice() ? MW_HUGE_NOT_PERMITTED : MW_HUGE_NO_OBSTACLE;
}
