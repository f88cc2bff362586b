/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's machine code. It is patched at boot, so no file has it as it runs. */
#ifndef MW_SYMBOLS_KERNEL_TEXT_H
#define MW_SYMBOLS_KERNEL_TEXT_H

#include "base/util.h"

struct mw_kernel_text;

/* Through BPF or else /proc/kcore. NULL if we may use neither. */
struct mw_kernel_text *mw_kernel_text_open(void);
/* Takes NULL too. */
void mw_kernel_text_close(struct mw_kernel_text *text);
/* Reads all @size bytes or fails. */
bool mw_kernel_text_read(struct mw_kernel_text *text, uint64_t address, void *bytes, size_t size);

#endif
