/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SYMBOLS_JVM_ORIGIN_H
#define MW_SYMBOLS_JVM_ORIGIN_H

#include "symbols/jvm/code.h"
#include "symbols/jvm/objects.h"

/**
 * struct java_origin - the bytecode that an instruction was compiled from
 * @scope: as far as it is sure. The index in its last method may be UNKNOWN_INDEX.
 * @via: the library's method that it calls, if the scope does not lead into that; to be freed
 * @fits: a bytecode was found that makes such an access
 */
struct java_origin {
	struct java_scope scope;
	char *via;
	bool fits;
};

void origin_find(struct hotspot *vm, const struct mw_jvm_question *question,
		 const struct java_compiled *compiled, const struct java_target *target,
		 struct java_origin *origin);

#endif
