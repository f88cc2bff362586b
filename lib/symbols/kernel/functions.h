/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's functions, from /proc/kallsyms. */
#ifndef MW_SYMBOLS_KERNEL_FUNCTIONS_H
#define MW_SYMBOLS_KERNEL_FUNCTIONS_H

#include "symbols/dwarf/spans.h"

/* Each name is followed by a NUL and that of its module, which is empty for the kernel's own. */
struct mw_kernel_functions {
	struct mw_spans spans;
};

/* Leaves it empty if the kernel hides their addresses from us. */
void mw_kernel_functions_init(struct mw_kernel_functions *functions);
void mw_kernel_functions_uninit(struct mw_kernel_functions *functions);
/* NULL for the kernel's own. */
const char *mw_kernel_module_of(const struct mw_span *function);

#endif
