/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's types, as its BTF describes them. */
#ifndef MW_SYMBOLS_KERNEL_BTF_H
#define MW_SYMBOLS_KERNEL_BTF_H

#include "base/table.h"
#include "symbols/type.h"

/* @types has a struct mw_type for each id that was asked for. @btf is NULL if the kernel has none. */
struct mw_btf {
	struct btf *btf;
	struct mw_table types;
};

void mw_btf_init(struct mw_btf *btf);
void mw_btf_uninit(struct mw_btf *btf);

/* Each of these takes and gives BTF's ids of types, with 0 for none. */

/* What a function's result points to, and each of its first @count arguments. */
uint32_t mw_btf_pointees_of(const struct mw_btf *btf, const char *function, uint32_t *arguments,
			    unsigned int count);
/* What the pointer at @offset in an object of this @type, or in an array of them, points to. */
uint32_t mw_btf_follow(const struct mw_btf *btf, uint32_t type, uint64_t offset);
const struct mw_type *mw_btf_type(struct mw_btf *btf, uint32_t id);

#endif
