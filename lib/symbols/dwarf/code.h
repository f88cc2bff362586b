/* SPDX-License-Identifier: GPL-2.0-only */
/* The instructions of whole functions. */
#ifndef MW_SYMBOLS_DWARF_CODE_H
#define MW_SYMBOLS_DWARF_CODE_H

#include "base/table.h"
#include "symbols/dwarf/flow.h"
#include "symbols/dwarf/symbol_table.h"

/* @argument_registers has a bit for each that may bring a value from the caller. */
struct mw_function {
	MW_DECLARE_VEC(struct mw_step) steps;
	uint32_t argument_registers;
};

/* @functions are those decoded so far, by their first addresses. */
struct mw_decoded_code {
	const struct mw_mapped_file *file;
	struct mw_symtab *symtab;
	struct mw_table functions;
};

void mw_decoded_code_uninit(struct mw_decoded_code *code);
/* The function around @address, or NULL; and of that, the instruction that holds @address. */
const struct mw_function *mw_function_at(struct mw_decoded_code *code, uint64_t address);
struct mw_step *mw_function_step(const struct mw_function *function, uint64_t address);
/* Whether the code at @address only jumps on to another library, as a PLT entry does. */
bool mw_is_stub(const struct mw_mapped_file *file, uint64_t address);

#endif
