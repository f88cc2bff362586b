// SPDX-License-Identifier: GPL-2.0-only
/* What the program's threads do before the system calls in gated.h. It runs on their stacks. */
#include <sys/prctl.h>
#include <sys/shm.h>

#include "agent.h"
#include "repair/remap/gated.h"

#define PR_SET_DISPATCH 59
#define PR_DENY_WRITE_EXECUTE 65

/* As a thread ends, the kernel writes to its robust mutexes and its id word, and cannot wait for their pages. */
static bool exit_may_write_to_guarded(void)
{
	uint64_t list = 0, first = 0, id_word = 0, size;

	if (call(prctl, PR_GET_TID_ADDRESS, (long)&id_word) ||
	    call(get_robust_list, 0, (long)&list, (long)&size))
		return true;
	return is_guarded(id_word, sizeof(pid_t)) ||
	       (list && (!copy_in(&first, list, sizeof(first)) || first != list));
}

static bool shrinks_heap_over_guarded(uint64_t end)
{
	return end && is_guarded(end, mw_since(call(brk, 0), end));
}

/* New code has no gates. */
static bool mapping_call_matters(long number, const uint64_t *arguments)
{
	bool is_over_guarded = is_guarded(arguments[0], arguments[1]);

	switch (number) {
	case SYS_mmap:
		return arguments[2] & PROT_EXEC || (arguments[3] & MAP_FIXED && is_over_guarded);
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return arguments[2] & PROT_EXEC || is_over_guarded;
	case SYS_mremap:
		return is_over_guarded ||
		       (arguments[3] & MREMAP_FIXED && is_guarded(arguments[4], arguments[2]));
	default:
		return is_over_guarded;
	}
}

static bool ends_repair(long number, const uint64_t *arguments)
{
	int policy = 0;

	switch (number) {
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_mremap:
	case SYS_munmap:
	case SYS_remap_file_pages:
	case SYS_madvise:
	case SYS_mlock:
	case SYS_mlock2:
	case SYS_mseal:
	case SYS_mincore:
	case SYS_mbind:
		return mapping_call_matters(number, arguments);
	case SYS_brk:
		return shrinks_heap_over_guarded(arguments[0]);
	case SYS_shmat:
		return arguments[2] & (SHM_REMAP | SHM_EXEC);
	case SYS_futex:
		return mw_futex_is_gated(arguments[1]) &&
		       (is_guarded(arguments[0], 1) || is_guarded(arguments[4], 1));
	/* Once the main thread is gone, the process ends with its last thread, which must not be the agent. */
	case SYS_exit:
		return call(gettid, 0) == call(getpid, 0) || exit_may_write_to_guarded();
	/* A program that signals each of its threads may wait for them all to answer. */
	case SYS_tkill:
		return (uint32_t)arguments[0] == status.tid;
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return (uint32_t)arguments[1] == status.tid;
	/* Real-time threads could keep the agent from the CPU while others wait for it. */
	case SYS_sched_setscheduler:
		return mw_policy_is_real_time((int)arguments[1]);
	case SYS_sched_setattr:
		return !copy_in(&policy, arguments[1] + sizeof(uint32_t), sizeof(policy)) ||
		       mw_policy_is_real_time(policy);
	case SYS_prctl:
		return (int)arguments[0] == PR_SET_SECCOMP ||
		       (int)arguments[0] == PR_SET_DISPATCH ||
		       (int)arguments[0] == PR_DENY_WRITE_EXECUTE;
	default:
		/*
		 * The others pin pages, change mappings past the gates, or give up rights. A thread that the C
		 * library does not know of would keep those rights, or be killed for using them.
		 */
		return mw_call_is_gated(number);
	}
}

/* A child gets a copy of the page, or may outlive the agent, so the repair stays off during the call. */
static enum gate_verdict before_clone(long number, uint64_t flags)
{
	if (flags & CLONE_THREAD)
		return GATE_PASS;
	if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM) {
		dismiss_agent(number);
		return GATE_PASS;
	}
	enter_turnstile(&unshared.forks);
	return GATE_CALL_AND_TELL;
}

enum gate_verdict before_call(struct gated_call *call)
{
	long number = (int)call->number;
	uint64_t flags = 0;

	switch (number) {
	case SYS_fork:
	case SYS_vfork:
		return before_clone(number, 0);
	case SYS_clone:
		return before_clone(number, call->arguments[0]);
	case SYS_clone3:
		copy_in(&flags, call->arguments[0], sizeof(flags));
		return before_clone(number, flags);
	case SYS_rt_sigaction:
		call->number = change_action(call->arguments);
		return GATE_DONE;
	default:
		if (ends_repair(number, call->arguments))
			dismiss_agent(number);
		return GATE_PASS;
	}
}

void after_call(const struct gated_call *call)
{
	if (call->number) {
		leave_turnstile(&unshared.forks);
	} else if (!unshared.has_agent) {
		/* This is a child with memory of its own, in which nothing is to stay patched. */
		unwrap_handlers();
		restore_texts();
	}
}
