/* SPDX-License-Identifier: GPL-2.0-only */
/* Where other code leads into the middle of a function, as the cold part that a compiler has split off does. */
#ifndef MW_ARCH_X86_REMAP_SITES_ENTRIES_H
#define MW_ARCH_X86_REMAP_SITES_ENTRIES_H

#include "arch/x86/remap/sites/sweep.h"

/* Notes in each of @sweeps what the rest of @text jumps to, calls, or takes the address of. */
void x86_find_entries(const struct mw_text *text, struct x86_sweep *const *sweeps, size_t count);

/* Where the two bytes at @at would lead if they were a short jump, or X86_NOWHERE. */
size_t x86_short_jump_target(const struct mw_text *text, size_t at);

#endif
