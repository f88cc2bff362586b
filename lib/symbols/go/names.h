/* SPDX-License-Identifier: GPL-2.0-only */
/* The linker's names, such as "*example.com/a/cache.table[go.shape.int]", as a programmer writes them. */
#ifndef MW_SYMBOLS_GO_NAMES_H
#define MW_SYMBOLS_GO_NAMES_H

#include "base/util.h"

/* The length of the import path that @name starts with, before a dot; 0 if there is none. */
size_t mw_go_package_length(const char *name);
/* Whether an import path, or a name or file that starts with one, is of the standard library. */
bool mw_go_is_standard(const char *path);

/*
 * Import paths become packages' names, and type arguments "[...]". What is in the package of the name
 * @home, which may be NULL, loses even its package's name. The caller frees the result.
 */
char *mw_go_shorten(const char *name, const char *home);
/* The same, but with the type arguments, so that it compiles there. NULL if they are not known. */
char *mw_go_spell(const char *name, const char *home);

#endif
