/* SPDX-License-Identifier: GPL-2.0-only */
/* The reference counts of the standard libraries' smart pointers: shared_ptr, Arc and Rc. */
#ifndef MW_SYMBOLS_COUNTS_H
#define MW_SYMBOLS_COUNTS_H

#include "symbols/type.h"

/* Whether @path ends in such a count, strong or weak. */
bool mw_path_is_count(const struct mw_path *path);
/* Such as "config (Arc<Config> strong count)", for the caller to free. NULL if @path ends elsewhere. */
char *mw_count_name(const struct mw_datum *datum, const struct mw_path *path);
/* The tag of the innermost shared_ptr or weak_ptr on @path, or NULL. */
const char *mw_path_shared_ptr(const struct mw_path *path);

#endif
