/* SPDX-License-Identifier: GPL-2.0-only */
/* With -gsplit-dwarf, the program keeps only a skeleton of each unit, and the rest is in a .dwo file. */
#ifndef MW_SYMBOLS_DWARF_DWO_H
#define MW_SYMBOLS_DWARF_DWO_H

#include "symbols/dwarf/debug_files.h"

/* Gives NULL, and the whole unit in @unit. If that cannot be had, it tells why, in a text to be freed. */
char *mw_dwo_load(struct mw_debug_files *debug, Dwarf_Die *skeleton, Dwarf_Die *unit);

#endif
