/* SPDX-License-Identifier: GPL-2.0-only */
/* BTF knows no local variables, so the types of a function's arguments are followed through its code. */
#ifndef MW_SYMBOLS_KERNEL_POINTERS_H
#define MW_SYMBOLS_KERNEL_POINTERS_H

#include "symbols/kernel/btf.h"
#include "symbols/kernel/functions.h"
#include "symbols/kernel/text.h"

struct mw_kernel_code {
	struct mw_kernel_functions functions;
	struct mw_btf btf;
	struct mw_kernel_text *text;
};

/*
 * Names what the instruction at @addresses[0] uses. The others are where its function and each caller
 * return to, for a function that gets only a pointer into something larger, such as to a lock.
 */
void mw_kernel_identify(struct mw_kernel_code *code, const uint64_t *addresses, unsigned int count,
			struct mw_datum *datum);

#endif
