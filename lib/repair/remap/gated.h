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

#define MW_CALL(name)             \
	{                         \
		SYS_##name, #name \
	}

/* NULL unless the call is gated. The names are arrays, since the agent can have no pointers in its data. */
static inline const char *mw_gated_call_name(long number)
{
	static const struct {
		short number;
		char name[sizeof("landlock_restrict_self")];
	} calls[] = {
		MW_CALL(fork),
		MW_CALL(vfork),
		MW_CALL(clone),
		MW_CALL(clone3),
		MW_CALL(exit),
		MW_CALL(futex),
		MW_CALL(rt_sigaction),
		MW_CALL(tkill),
		MW_CALL(tgkill),
		MW_CALL(rt_tgsigqueueinfo),
		MW_CALL(sched_setscheduler),
		MW_CALL(sched_setattr),
		MW_CALL(mmap),
		MW_CALL(munmap),
		MW_CALL(mremap),
		MW_CALL(brk),
		MW_CALL(shmat),
		MW_CALL(remap_file_pages),
		MW_CALL(mprotect),
		MW_CALL(pkey_mprotect),
		MW_CALL(madvise),
		MW_CALL(process_madvise),
		MW_CALL(mlock),
		MW_CALL(mlock2),
		MW_CALL(mlockall),
		MW_CALL(mseal),
		MW_CALL(mincore),
		MW_CALL(mbind),
		MW_CALL(userfaultfd),
		MW_CALL(io_setup),
		MW_CALL(io_uring_setup),
		MW_CALL(seccomp),
		MW_CALL(prctl),
		MW_CALL(landlock_restrict_self),
		MW_CALL(unshare),
		MW_CALL(setns),
		MW_CALL(capset),
		MW_CALL(setgroups),
		MW_CALL(setuid),
		MW_CALL(setreuid),
		MW_CALL(setresuid),
		MW_CALL(setfsuid),
		MW_CALL(setgid),
		MW_CALL(setregid),
		MW_CALL(setresgid),
		MW_CALL(setfsgid),
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == number)
			return calls[i].name;
	return NULL;
}

static inline bool mw_call_is_gated(long number)
{
	return mw_gated_call_name(number);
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
