/* SPDX-License-Identifier: GPL-2.0-only */
/* Converts DWARF's types to struct mw_type, each when it is first needed. */
#ifndef MW_SYMBOLS_DWARF_TYPES_H
#define MW_SYMBOLS_DWARF_TYPES_H

#include "base/table.h"
#include "symbols/dwarf/mapped_file.h"

/* @by_entry is keyed by where an entry lies in memory, and may have one type under several keys. */
struct mw_types {
	struct mw_mapped_file *file;
	struct mw_table by_entry;
	MW_DECLARE_VEC(struct known_type *) all;
};

void mw_types_uninit(struct mw_types *types);
/* The type of a variable, or that a function returns. Void and what is unknown have the size 0. */
const struct mw_type *mw_type_of(struct mw_types *types, Dwarf_Die *die);
/* The same from the type's own entry. */
const struct mw_type *mw_type_from(struct mw_types *types, Dwarf_Die *type);
struct mw_declared mw_declared_at(struct mw_types *types, Dwarf_Die *die);
/* For a variable that is reached through a pointer that the source does not show. */
const struct mw_type *mw_pointer_to(struct mw_types *types, const struct mw_type *pointee);
/* The type that the pointer at the end of @path points to. NULL if it ends at something else. */
const struct mw_type *mw_pointee_of(struct mw_types *types, const struct mw_path *path);

#endif
