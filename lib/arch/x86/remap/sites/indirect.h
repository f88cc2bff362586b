/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a function's indirect jumps may land. */
#ifndef MW_ARCH_X86_REMAP_SITES_INDIRECT_H
#define MW_ARCH_X86_REMAP_SITES_INDIRECT_H

#include "arch/x86/remap/sites/sweep.h"

/* Notes those places as entries: the cases of a switch if its table is found, else nearly all. */
void x86_enter_by_indirect_jumps(struct x86_sweep *sweep);

#endif
