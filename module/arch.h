/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the module knows about the processor. */
#ifndef MW_ARCH_H
#define MW_ARCH_H

#ifndef CONFIG_X86_64
#error "memwatch supports only x86-64"
#endif

#include <linux/bitfield.h>
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <asm/cpufeature.h>

#include "compat.h"
#include "uapi/memwatch.h"

/* IBS ignores the low four bits of its period. */
#define MW_IBS_PERIOD_STEP 16

/* From Haswell on, a PEBS record holds the ip of the access itself. */
#define MW_FIRST_EXACT_PEBS_FORMAT 2

/* Of the MSR IA32_PERF_CAPABILITIES. */
static inline bool mw_arch_pebs_format_is_inexact(u32 capabilities)
{
	return FIELD_GET(PERF_CAP_PEBS_FORMAT, capabilities) < MW_FIRST_EXACT_PEBS_FORMAT;
}

static inline bool mw_arch_pebs_is_inexact(void)
{
	u64 capabilities;

	return boot_cpu_has(X86_FEATURE_PDCM) &&
	       !rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &capabilities) &&
	       mw_arch_pebs_format_is_inexact(capabilities);
}

static inline bool mw_arch_ip_is_exact(const struct pt_regs *regs)
{
	return regs->flags & PERF_EFLAGS_EXACT;
}

static inline void mw_arch_save_regs(struct memwatch_timer_sample *sample, struct pt_regs *regs)
{
	const u64 values[MEMWATCH_NR_REGS] = {
		regs->ax,  regs->bx,  regs->cx,	 regs->dx,    regs->si,	 regs->di,
		regs->bp,  regs->sp,  regs->ip,	 regs->flags, regs->r8,	 regs->r9,
		regs->r10, regs->r11, regs->r12, regs->r13,   regs->r14, regs->r15,
	};

	memcpy(sample->regs, values, sizeof(values));
	sample->flags = user_64bit_mode(regs) ? MEMWATCH_TIMER_64BIT : 0;
}

static inline void mw_arch_save_user_regs(struct memwatch_kernel_sample *sample,
					  struct pt_regs *regs)
{
	const u64 values[MEMWATCH_NR_USER_REGS] = {
		regs->cx, regs->dx, regs->si, regs->di, regs->bp, regs->sp, regs->ip,
	};

	memcpy(sample->user_regs, values, sizeof(values));
	sample->timer.flags = user_64bit_mode(regs) ? MEMWATCH_TIMER_64BIT : 0;
}

#endif
