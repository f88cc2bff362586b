/* SPDX-License-Identifier: GPL-2.0-only */
/* .gnu_debugdata: the functions of a stripped file, as a compressed ELF file inside it. Fedora and RHEL ship it. */
#ifndef MW_SYMBOLS_DWARF_MINI_DEBUG_H
#define MW_SYMBOLS_DWARF_MINI_DEBUG_H

#include <gelf.h>

/* @elf reads from @bytes, and is NULL if the file has no such section. */
struct mw_mini_debug {
	Elf *elf;
	char *bytes;
};

void mw_mini_debug_open(struct mw_mini_debug *mini, Elf *stripped);
void mw_mini_debug_close(struct mw_mini_debug *mini);

#endif
