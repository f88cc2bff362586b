// SPDX-License-Identifier: GPL-2.0-only
/* In assembly, so that no compiler drops the work or reorders it. */
#include "base/section.h"
#include "machine/chases.h"

/* Each loop has a section to itself, whose bounds tell whether a sampled ip lies in it. */
/* clang-format off */
#define DEFINE_CHASE(name, times, work)								\
	static __attribute__((section(#name))) void name##_loop(const void *link, size_t steps)	\
	{											\
		__asm__ volatile("cvtsi2sd %2, %%xmm0\n"					\
				 "1: mov (%0), %0\n"						\
				 ".rept " #times "\n" work "\n.endr\n"				\
				 "dec %1\njnz 1b"						\
				 : "+&r"(link), "+&r"(steps)					\
				 : "r"(1L)							\
				 : "memory", "cc", "r8", "r9", "r10", "r11", "xmm0");		\
	}											\
	MW_SECTION_BOUNDS(name)

DEFINE_CHASE(bare_chase, 0, "");
DEFINE_CHASE(dependent_chase, 128, "imul %2, %0");
/* Four chains keep a multiplier busy in every cycle, and 128 fit in any core's reorder buffer. */
DEFINE_CHASE(short_chase, 32, "imul %2, %%r8\nimul %2, %%r9\nimul %2, %%r10\nimul %2, %%r11");
/* They are few, so the core sees the next load, and starts it, long before it is through them. */
DEFINE_CHASE(long_chase, 40, "sqrtsd %%xmm0, %%xmm0");
/* clang-format on */

const struct mw_chase_loop mw_chase_loops[MW_NR_CHASE_WORKS] = {
	[MW_WORK_NONE] = { bare_chase_loop, bare_chase_start, bare_chase_end },
	[MW_WORK_DEPENDENT] = { dependent_chase_loop, dependent_chase_start, dependent_chase_end },
	[MW_WORK_SHORT] = { short_chase_loop, short_chase_start, short_chase_end },
	[MW_WORK_LONG] = { long_chase_loop, long_chase_start, long_chase_end },
};
