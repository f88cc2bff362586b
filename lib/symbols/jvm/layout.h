/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SYMBOLS_JVM_LAYOUT_H
#define MW_SYMBOLS_JVM_LAYOUT_H

#include "symbols/jvm/names.h"
#include "symbols/jvm/objects.h"

/* Fills in the type, holder and parts of @names. Of a large object, only the fields near @address. */
void layout_describe(struct hotspot *vm, const struct java_target *target, uint64_t address,
		     struct mw_java_names *names);

#endif
