/* SPDX-License-Identifier: GPL-2.0-only */
/* From an address to its compilation unit, and to its chain of inlined functions. */
#ifndef MW_SYMBOLS_DWARF_UNITS_H
#define MW_SYMBOLS_DWARF_UNITS_H

#include "symbols/dwarf/debug_files.h"
#include "symbols/dwarf/spans.h"

/**
 * struct mw_unit - a compilation unit, whose @functions are indexed on first use
 * @die: its entry in the program, which has its addresses and lines
 * @tree: see mw_unit_tree()
 * @is_skeleton: its tree is in a .dwo file, which has yet to be looked for
 * @fault: why that file is of no use
 */
struct mw_unit {
	Dwarf_Die die;
	Dwarf_Die tree;
	bool is_skeleton;
	const char *fault;
	bool indexed;
	struct mw_spans functions;
};

struct mw_units {
	struct mw_debug_files *debug;
	bool indexed;
	MW_DECLARE_VEC(struct mw_unit *) list;
	struct mw_spans spans;
};

/* Fills the list, the first time. False if the file has no usable DWARF. */
bool mw_units_load(struct mw_units *units);
void mw_units_uninit(struct mw_units *units);

/* The entry that has the unit's functions, variables and types below it. */
Dwarf_Die *mw_unit_tree(struct mw_units *units, struct mw_unit *unit);
/* The unit and the outermost function that hold the code at @address. */
struct mw_unit *mw_units_find(struct mw_units *units, uint64_t address);
bool mw_units_function(struct mw_units *units, uint64_t address, Dwarf_Die *function);
/* Fills up to MW_MAX_DIE_DEPTH @frames, innermost first, all but their system flags. */
int mw_units_frames(struct mw_units *units, uint64_t address, struct mw_source_frame *frames);

#endif
