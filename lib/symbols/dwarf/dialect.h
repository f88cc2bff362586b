/* SPDX-License-Identifier: GPL-2.0-only */
/* For a symboliser that builds on this one, because its compiler writes DWARF and calls functions in its own way. */
#ifndef MW_SYMBOLS_DWARF_DIALECT_H
#define MW_SYMBOLS_DWARF_DIALECT_H

#include "symbols/dwarf/parts.h"

#define MW_MAX_CAPTURES 8

/* The @step of @function that stores a value into a closure. */
struct mw_capture {
	const struct mw_function *function;
	const struct mw_step *step;
};

/* The first three see only entries of @language. The others see all of the file's code. */
struct mw_dialect {
	enum mw_language language;
	/* Corrects a type that has just been made from @die. */
	void (*revise_type)(struct mw_dwarf *dwarf, Dwarf_Die *die, struct mw_type *type);
	/* Names a local of the program's own source. @die[-1] is its parent, and so on for @depth. */
	void (*name_local)(struct mw_dwarf *dwarf, Dwarf_Die *die, int depth,
			   struct mw_local *local);
	/* Corrects the holder of a global, which is the name that its entry has. */
	void (*name_global)(struct mw_dwarf *dwarf, struct mw_datum *variable);
	/* Puts a function that has just been decoded under the right calling convention. */
	void (*revise_function)(struct mw_dwarf *dwarf, struct mw_function *function);
	/* What the pointer leads to that @call, a step of @function, returns. */
	bool (*result_of)(struct mw_dwarf *dwarf, const struct mw_function *function,
			  const struct mw_step *call, struct mw_datum *pointee);
	/* If @function is a closure, finds where the word at @offset from its register @base was set. */
	size_t (*find_captures)(struct mw_dwarf *dwarf, const struct mw_function *function,
				uint8_t base, uint64_t offset,
				struct mw_capture captures[MW_MAX_CAPTURES]);
};

static inline struct mw_dwarf *mw_dwarf_of_file(const struct mw_mapped_file *file)
{
	return container_of(file, struct mw_dwarf, file);
}

#endif
