/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The file that a target has mapped. It converts between offsets and link-time addresses, which
 * symbol tables, DWARF and call frame information all use. In this folder, "address" means those.
 */
#ifndef MW_SYMBOLS_DWARF_MAPPED_FILE_H
#define MW_SYMBOLS_DWARF_MAPPED_FILE_H

#include "symbols/dwarf/elf_file.h"
#include "symbols/symboliser.h"

/**
 * struct mw_mapped_file - an executable or library
 * @segments: the loadable ones
 * @frame_index: the segment of .eh_frame_hdr
 * @dialect: NULL unless another symboliser builds on this one
 * @strings: the names that answers point to, as a tree for tsearch()
 */
struct mw_mapped_file {
	struct mw_symbols symbols;
	struct mw_elf_file main;
	unsigned int machine;
	MW_DECLARE_VEC(GElf_Phdr) segments;
	GElf_Phdr frame_index;
	const struct mw_dialect *dialect;
	void *strings;
};

/* @file is all zeroes before, and must be closed even if this fails. It duplicates @fd. */
bool mw_file_open(struct mw_mapped_file *file, int fd, const char *path);
void mw_file_close(struct mw_mapped_file *file);
/* Takes over @text, which may be NULL, and returns an equal string that lives until the close. */
const char *mw_file_keep(struct mw_mapped_file *file, char *text);

bool mw_file_code_address(const struct mw_mapped_file *file, uint64_t offset, uint64_t *address);
bool mw_file_code_offset(const struct mw_mapped_file *file, uint64_t address, uint64_t *offset);
bool mw_file_data_address(const struct mw_mapped_file *file, uint64_t offset, uint64_t *address);

#endif
