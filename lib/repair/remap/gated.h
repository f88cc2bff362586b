/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The system calls that pass the agent's gate, since they could make a remapping wrong or harm the
 * agent. tools/agent/gate.c says what each could do.
 */
#ifndef MW_REPAIR_REMAP_GATED_H
#define MW_REPAIR_REMAP_GATED_H

#include <sched.h>

#include "base/compat.h"
#include "base/util.h"

/* All of their numbers are below this, and so are futex()'s operations with their flags. */
#define MW_NR_CALLS 512

/* clang-format off */
#define MW_GATED_CALLS(X) \
	X(fork) X(vfork) X(clone) X(clone3) X(exit) X(futex) X(rt_sigaction) \
	X(tkill) X(tgkill) X(rt_tgsigqueueinfo) X(sched_setscheduler) X(sched_setattr) \
	X(mmap) X(munmap) X(mremap) X(brk) X(shmat) X(remap_file_pages) X(mprotect) X(pkey_mprotect) \
	X(madvise) X(process_madvise) X(mlock) X(mlock2) X(mlockall) X(mseal) X(mincore) X(mbind) \
	X(userfaultfd) X(io_setup) X(io_uring_setup) \
	X(seccomp) X(prctl) X(landlock_restrict_self) X(unshare) X(setns) X(capset) X(setgroups) \
	X(setuid) X(setreuid) X(setresuid) X(setfsuid) X(setgid) X(setregid) X(setresgid) X(setfsgid)
/* clang-format on */

static inline bool mw_call_is_gated(long number)
{
#define MW_IS_CALL(name) number == SYS_##name ||
	return MW_GATED_CALLS(MW_IS_CALL) false;
#undef MW_IS_CALL
}

static inline bool mw_policy_is_real_time(int policy)
{
	policy &= ~SCHED_RESET_ON_FORK;
	return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

/* With these the kernel writes to the word, and fails if its page is away instead of waiting for it. */
static inline bool mw_futex_is_gated(unsigned int operation)
{
	switch (operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAKE:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAKE_BITSET:
		return false;
	default:
		return true;
	}
}

#endif
