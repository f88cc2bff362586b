/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SYMBOLS_FORTRAN_NAME_H
#define MW_SYMBOLS_FORTRAN_NAME_H

#include <stdio.h>

#include "symbols/type.h"

/* Prints the end of @path, which starts at the type of @datum, as in "pool%rows(3,:)". May print nothing. */
void mw_print_fortran_name(FILE *out, const struct mw_datum *datum, const struct mw_path *path);

#endif
