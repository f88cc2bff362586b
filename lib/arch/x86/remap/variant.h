/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Looking an address up takes longer than many a loop. So a piece gets a variant for each thread's routines,
 * in which a comparison of registers takes the place of that, and is left out while they do not change.
 */
#ifndef MW_ARCH_X86_REMAP_VARIANT_H
#define MW_ARCH_X86_REMAP_VARIANT_H

#include "arch/x86/remap/region.h"

/**
 * struct x86_direct - an access with a shift built in
 * @low: with @high, the signed values of the moving register for which that is right
 * @from: the address that @bytes were made for
 */
struct x86_direct {
	int64_t low;
	int64_t high;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t length;
	uint64_t from;
};

/**
 * struct x86_shortcut - a hot access whose address is known, or is known to be in one of a few zones
 * @fixed: the registers that must have these values; ZYDIS_REGISTER_NONE for no condition
 * @moving: the register that chooses among the @directs, if any
 * @nr_directs: 0 if there is no shortcut
 * @needs_check: the fixed registers are not known to have their values already
 * @is_way_in: a thread that would take the first of the @directs is sent to this variant
 */
struct x86_shortcut {
	struct x86_fixed {
		ZydisRegister name;
		uint64_t value;
	} fixed[2];
	ZydisRegister moving;
	struct x86_direct directs[MW_MAX_ZONES];
	unsigned int nr_directs;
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
