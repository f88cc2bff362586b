/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SYMBOLS_JVM_HOLDERS_H
#define MW_SYMBOLS_JVM_HOLDERS_H

#include "symbols/jvm/objects.h"

struct java_classes {
	MW_DECLARE_VEC(const struct java_class *) list;
};

/* Fills in the holders of @target's object. @running are the classes whose code makes the access. */
void holders_find(struct hotspot *vm, const struct mw_jvm_question *question,
		  const struct java_classes *running, struct java_target *target);
/* Such as "Cart.counts.array", for the caller to free. NULL if there are no holders. */
char *holders_spell(const struct java_target *target);

#endif
