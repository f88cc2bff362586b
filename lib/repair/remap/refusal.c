// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "repair/remap/refusal.h"

const char *const mw_remap_obstacle_names[MW_NR_REMAP_OBSTACLES] = {
	[MW_REMAP_OLD_KERNEL] = "old_kernel",
	[MW_REMAP_NOT_PERMITTED] = "not_permitted",
	[MW_REMAP_NO_USERFAULTFD] = "no_userfaultfd",
	[MW_REMAP_SECCOMP] = "seccomp",
	[MW_REMAP_DEBUGGER] = "debugger",
	[MW_REMAP_JIT] = "jit",
	[MW_REMAP_RUNTIME] = "runtime",
	[MW_REMAP_PINNED] = "pinned",
	[MW_REMAP_FUTEX] = "futex",
	[MW_REMAP_STACK] = "stack",
	[MW_REMAP_MAPPING] = "mapping",
	[MW_REMAP_CODE] = "code",
	[MW_REMAP_SAME_BYTES] = "same_bytes",
	[MW_REMAP_IDLE] = "idle",
	[MW_REMAP_IN_PLACE] = "in_place",
	[MW_REMAP_ROLLBACKS] = "rollbacks",
	[MW_REMAP_NO_GAIN] = "no_gain",
	[MW_REMAP_SYSTEM_CALL] = "system_call",
	[MW_REMAP_INTERRUPTED] = "interrupted",
	[MW_REMAP_ENDED] = "ended",
	[MW_REMAP_FAILED] = "failed",
};

bool mw_refuse(struct mw_refusal *refusal, enum mw_remap_obstacle obstacle, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(refusal->why.text, sizeof(refusal->why.text), format, args);
	va_end(args);
	/* It may hold a path that the target chose. */
	mw_text_defuse(refusal->why.text);
	refusal->obstacle = obstacle;
	return false;
}

bool mw_may_go_on(bool (*is_interrupted)(void), struct mw_refusal *refusal)
{
	return !is_interrupted || !is_interrupted() ||
	       mw_refuse(refusal, MW_REMAP_INTERRUPTED, "memwatchctl was interrupted");
}
