/* SPDX-License-Identifier: GPL-2.0-only */
/* Names from C++ and Rust, cut down to what a reader needs. They are for showing, and may not compile. */
#ifndef MW_SYMBOLS_SHORT_NAME_H
#define MW_SYMBOLS_SHORT_NAME_H

#include "symbols/type.h"

/*
 * A copy of the name of a type or function, for the caller to free; NULL gives NULL. Other
 * languages' names stay as they are, and so does a name that has been shortened before.
 */
char *mw_short_name(const char *name, enum mw_language language);
/* The same for a name such as "Queue<int>.head". */
char *mw_short_field_name(const char *name, enum mw_language language);

#endif
