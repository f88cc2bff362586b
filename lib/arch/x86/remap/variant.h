/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Looking an address up takes longer than many a loop. So a piece gets a variant for each thread's routines,
 * in which a comparison of registers takes the place of that, and is left out while they do not change.
 */
#ifndef MW_ARCH_X86_REMAP_VARIANT_H
#define MW_ARCH_X86_REMAP_VARIANT_H

#include "arch/x86/remap/region.h"

/**
 * struct x86_shortcut - a hot access whose address is known
 * @length: of @bytes, which make the access where it belongs; 0 if there is no shortcut
 * @from: the address that @bytes were made for
 * @needs_check: the registers are not known to be @base and @index already
 * @is_way_in: a thread that has those registers is sent to this variant
 */
struct x86_shortcut {
	uint64_t base;
	uint64_t index;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t length;
	uint64_t from;
	bool needs_check;
	bool is_way_in;
};

/* Each has one shortcut for each node. The first is for any thread, and has only the fixed addresses. */
struct x86_variants {
	MW_DECLARE_VEC(struct x86_shortcut *) list;
};

void x86_variants_init(struct x86_variants *variants, const struct x86_piece *piece,
		       const struct mw_translation_job *job, size_t max_variants);
void x86_variants_uninit(struct x86_variants *variants);

#endif
