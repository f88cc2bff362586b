// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "repair/remap/ending.h"
#include "repair/remap/gated.h"

static const char *effect_of(long number)
{
	switch (number) {
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_shmat:
		return " for new code, or on the repaired memory";
	case SYS_munmap:
	case SYS_mremap:
	case SYS_brk:
	case SYS_madvise:
	case SYS_mlock:
	case SYS_mlock2:
	case SYS_mbind:
	case SYS_mincore:
	case SYS_mseal:
	case SYS_futex:
		return " on the repaired memory or code";
	case SYS_exit:
		return " in its main thread, or in one that held a robust mutex, or had its id in the repaired page";
	default:
		return ", after which the repair could not stay exact";
	}
}

void mw_explain_ending(const struct mw_agent_status *status, struct mw_refusal *refusal)
{
	long detail = status->ending_detail;

	switch (status->ending) {
	case MW_AGENT_WAS_TOLD:
		mw_refuse(refusal, MW_REMAP_INTERRUPTED, "memwatchctl has undone the repair");
		break;
	case MW_AGENT_WAS_LEFT:
		mw_refuse(refusal, MW_REMAP_INTERRUPTED,
			  "memwatchctl went away before it had measured the gain");
		break;
	case MW_AGENT_ROLLED_BACK_TOO_OFTEN:
		mw_refuse(refusal, MW_REMAP_ROLLBACKS,
			  "other code came to use the page so often that roll-backs cost too much");
		break;
	case MW_AGENT_MET_PINNED_PAGE:
		mw_refuse(refusal, MW_REMAP_PINNED, "the page stays pinned, as for a device");
		break;
	case MW_AGENT_MET_CALL:
		if (detail == MW_AGENT_NO_CALL)
			mw_refuse(refusal, MW_REMAP_RUNTIME,
				  "it read all of its memory, the agent's too");
		else
			mw_refuse(refusal,
				  detail == SYS_futex ? MW_REMAP_FUTEX : MW_REMAP_SYSTEM_CALL,
				  "it called %s%s", mw_gated_call_name(detail) ?: "the kernel",
				  effect_of(detail));
		break;
	default:
		mw_refuse(refusal, MW_REMAP_FAILED, "its code or memory could not be changed: %s",
			  strerror((int)detail));
	}
}
