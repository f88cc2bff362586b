/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions and variables from the ELF symbol tables. */
#ifndef MW_SYMBOLS_DWARF_SYMBOL_TABLE_H
#define MW_SYMBOLS_DWARF_SYMBOL_TABLE_H

#include "symbols/dwarf/debug_files.h"
#include "symbols/dwarf/mini_debug.h"
#include "symbols/dwarf/spans.h"

/* Loaded on first use. */
struct mw_symtab {
	struct mw_debug_files *debug;
	bool loaded;
	struct mw_mini_debug mini;
	struct mw_spans functions;
	struct mw_spans variables;
};

void mw_symtab_uninit(struct mw_symtab *symtab);
const struct mw_spans *mw_symtab_functions(struct mw_symtab *symtab);
const struct mw_spans *mw_symtab_variables(struct mw_symtab *symtab);
/* Fills in only the function and its language. */
bool mw_symtab_frame(struct mw_symtab *symtab, uint64_t address, struct mw_source_frame *frame);
bool mw_symtab_variable(struct mw_symtab *symtab, uint64_t address, struct mw_variable *variable);

#endif
