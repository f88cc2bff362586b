/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SYMBOLS_JVM_SOURCES_H
#define MW_SYMBOLS_JVM_SOURCES_H

#include "symbols/jvm/classes.h"

/* Notes where to look, from the JVM's working directory and the @size bytes of its command line. */
void sources_init(struct hotspot *vm, const char *directory, const char *arguments, size_t size);
/*
 * The path of the source of @class: absolute if it was found, and otherwise such as "com/shop/Cart.java".
 * NULL if the class does not name its source. It lasts until the reader ends.
 */
const char *source_of(struct hotspot *vm, const struct java_class *class);

#endif
