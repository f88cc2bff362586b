/* SPDX-License-Identifier: GPL-2.0-only */
/* One ELF file, opened so that damage to it cannot hurt us. */
#ifndef MW_SYMBOLS_DWARF_ELF_FILE_H
#define MW_SYMBOLS_DWARF_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>

/**
 * struct mw_elf_file - an open ELF file; all zero when closed
 * @fd: owned
 * @size: when it was opened
 * @elf: reads sections on demand, so truncation is an error and not a SIGBUS
 * @mapped: backs @dwarf instead of @elf where the file is too big to read
 * @whole: a copy in memory, where only the program headers lead to the call frame information
 * @dwarf: NULL until mw_elf_load_dwarf()
 */
struct mw_elf_file {
	int fd;
	off_t size;
	Elf *elf;
	Elf *mapped;
	Elf *whole;
	Dwarf *dwarf;
};

/* Takes over @fd, even on failure. */
bool mw_elf_open(struct mw_elf_file *file, int fd);
void mw_elf_close(struct mw_elf_file *file);
char *mw_hex_build_id(const void *id, ssize_t length);
char *mw_elf_build_id(Elf *elf);
const char *mw_elf_soname(Elf *elf);

/* @name lacks the ".debug_" in front. */
bool mw_elf_has_debug_section(Elf *elf, const char *name);
Dwarf *mw_elf_load_dwarf(struct mw_elf_file *file);
/* The debug section that @string, which is from libdw, lies in; or NULL. */
Elf_Data *mw_elf_strings_with(Elf *elf, const char *string);
Dwarf_CFI *mw_elf_load_eh_frame(struct mw_elf_file *file);
/* Whether the file has shrunk under its mapping, so that reading its DWARF could raise SIGBUS. */
bool mw_elf_mapping_is_cut(const struct mw_elf_file *file);

#endif
