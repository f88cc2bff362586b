/* SPDX-License-Identifier: GPL-2.0-only */
/* What the DWARF symboliser keeps for one ELF file. */
#ifndef MW_SYMBOLS_DWARF_PARTS_H
#define MW_SYMBOLS_DWARF_PARTS_H

#include "symbols/dwarf/code.h"
#include "symbols/dwarf/variables.h"

/* Each part owns its state, and uses only parts that are above it here. */
struct mw_dwarf {
	struct mw_mapped_file file;
	struct mw_debug_files debug;
	struct mw_symtab symtab;
	struct mw_units units;
	struct mw_types types;
	struct mw_variables variables;
	struct mw_decoded_code code;
};

/* @dwarf is all zeroes before. If this fails, nothing is left to release. */
bool mw_dwarf_init(struct mw_dwarf *dwarf, int fd, const char *path, int root);
void mw_dwarf_uninit(struct mw_dwarf *dwarf);

static inline struct mw_dwarf *mw_dwarf_of(struct mw_symbols *symbols)
{
	return symbols ? container_of(symbols, struct mw_dwarf, file.symbols) : NULL;
}

#endif
