/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads single DWARF entries (DIEs) and walks their trees. It keeps no state. */
#ifndef MW_SYMBOLS_DWARF_DIE_H
#define MW_SYMBOLS_DWARF_DIE_H

#include <elfutils/libdw.h>

#include "symbols/type.h"

/* Entries nested deeper than this in a DWARF tree are ignored. */
#define MW_MAX_DIE_DEPTH 256

enum mw_walk_step {
	MW_WALK_ENTER,
	MW_WALK_SKIP,
	MW_WALK_STOP,
};

/* Visits the entries under @root in file order. @die[-1] is the parent, and so on for @depth. */
void mw_die_walk(Dwarf_Die *root, enum mw_walk_step (*visit)(Dwarf_Die *die, int depth, void *arg),
		 void *arg);

/* 0 if @die lacks the attribute. */
Dwarf_Word mw_die_number(Dwarf_Die *die, unsigned int attribute);
/* False unless the variable has a fixed address. */
bool mw_die_static_address(Dwarf_Die *die, uint64_t *address);

/* Like dwarf_attr(), for an attribute that is to go to dwarf_getlocation(). */
Dwarf_Attribute *mw_die_location(Dwarf_Die *die, unsigned int attribute, Dwarf_Attribute *value);

/* The file that DW_AT_decl_file or DW_AT_call_file names, perhaps a relative path, or NULL. */
const char *mw_die_file(Dwarf_Die *die, unsigned int attribute);
/* The directory that the file of DW_AT_decl_file is relative to, or NULL. */
const char *mw_die_directory(Dwarf_Die *die);
enum mw_language mw_die_language(Dwarf_Die *die);
/* The innermost function, class or namespace around @die, which may be @parent itself. */
bool mw_die_parent_scope(Dwarf_Die *die, Dwarf_Die *parent);
/* Whether @die is somewhere inside the outermost namespace @name. */
bool mw_die_is_in_namespace(Dwarf_Die *die, const char *name);

/* The caller frees the result. NULL if the function has no name. */
char *mw_die_function_name(Dwarf_Die *die);

/* The type of @die, in @type; NULL for void. */
Dwarf_Die *mw_die_type(Dwarf_Die *die, Dwarf_Die *type);
/* Returns the number of dimensions, which is at least one. An unknown count is 0. */
unsigned int mw_die_dimensions(Dwarf_Die *array, uint64_t counts[MW_MAX_TYPE_DEPTH]);
/* Whether @function takes a number and returns untyped memory, as a wrapper of malloc does. */
bool mw_die_is_wrapper(Dwarf_Die *function);

/* spelling.c: the declaration of @name, or without one the type alone, to be freed; NULL if unnamed. */
char *mw_die_spell(Dwarf_Die *type, const char *name);

#endif
