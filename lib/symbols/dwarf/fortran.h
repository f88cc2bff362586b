/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads what is particular to Fortran's entries. It keeps no state. */
#ifndef MW_SYMBOLS_DWARF_FORTRAN_H
#define MW_SYMBOLS_DWARF_FORTRAN_H

#include "symbols/dwarf/die.h"

/**
 * struct mw_fortran_shape - an array's dimensions, in the order of its subscripts
 * @nr_fixed: how many of the first ones have constant bounds, and so a @lower one and a count
 * @nr_loads: the pointers that lead from the object to the elements; 1 for an array's descriptor
 */
struct mw_fortran_shape {
	unsigned int rank;
	unsigned int nr_fixed;
	int64_t lower[MW_MAX_RANK];
	uint64_t counts[MW_MAX_RANK];
	unsigned int nr_loads;
};

void mw_fortran_shape(Dwarf_Die *array, struct mw_fortran_shape *shape);
/* As mw_die_spell(). */
char *mw_fortran_spell(Dwarf_Die *type, const char *name);
/* Whether a record is the pair of pointers that stands for a polymorphic variable. */
bool mw_fortran_is_class(Dwarf_Die *record);
/* The name that a variable or member has in the source, to be freed; NULL if the compiler made it. */
char *mw_fortran_own_name(Dwarf_Die *die);
/* Whether a variable is a dummy argument, or stands for one inside an OpenMP region. */
bool mw_fortran_is_dummy(Dwarf_Die *variable);

#endif
