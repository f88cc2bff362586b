/* SPDX-License-Identifier: GPL-2.0-only */
/* Where DWARF says that variables are: globals by address, locals by register. */
#ifndef MW_SYMBOLS_DWARF_VARIABLES_H
#define MW_SYMBOLS_DWARF_VARIABLES_H

#include "symbols/dwarf/symbol_table.h"
#include "symbols/dwarf/types.h"
#include "symbols/dwarf/units.h"

/**
 * struct mw_local - a variable, or a piece of one, at one instruction
 * @name: NULL unless it is in the program's own source
 * @is_dummy: as in struct mw_datum
 * @offset: of the piece in the variable
 * @in_memory: it lies at register @base plus @displacement; otherwise that sum is its value
 * @on_stack: that memory is its own stack slot, not just a place that happens to hold its value
 */
struct mw_local {
	const char *name;
	const struct mw_type *type;
	uint64_t offset;
	uint64_t size;
	int64_t displacement;
	uint8_t base;
	bool in_memory;
	bool on_stack;
	bool is_dummy;
	struct mw_declared declared;
};

struct mw_locals {
	MW_DECLARE_VEC(struct mw_local) list;
};

/**
 * struct mw_variables - what has been looked up so far
 * @globals: a Dwarf_Die, by the unit that was searched and the variable's address
 * @searched: the units that @globals covers
 * @scopes: struct mw_locals by the address of an instruction
 */
struct mw_variables {
	struct mw_units *units;
	struct mw_symtab *symtab;
	struct mw_types *types;
	struct mw_table globals;
	struct mw_table searched;
	bool searched_all;
	struct mw_table scopes;
};

void mw_variables_uninit(struct mw_variables *variables);
/* @used_at is the address of an instruction that uses the global, or 0. */
bool mw_global_at(struct mw_variables *variables, uint64_t address, uint64_t used_at,
		  struct mw_datum *datum);
/* Those in scope before the instruction at @address, inlined functions' too. */
const struct mw_locals *mw_locals_at(struct mw_variables *variables, uint64_t address);

#endif
