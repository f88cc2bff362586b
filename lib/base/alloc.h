/* SPDX-License-Identifier: GPL-2.0-only */
/* Every table is capped, so running out of memory is not worth recovering from: these exit. */
#ifndef MW_BASE_ALLOC_H
#define MW_BASE_ALLOC_H

#include <stdarg.h>
#include <stdlib.h>

#include "base/util.h"

void *mw_must(void *allocated) __attribute__((returns_nonnull));
void *mw_zalloc(size_t size) __attribute__((returns_nonnull));
void *mw_memdup(const void *data, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *mw_strdup(const char *text);
__printf(1, 2) char *mw_format(const char *format, ...);
__printf(1, 0) char *mw_vformat(const char *format, va_list args);

#endif
