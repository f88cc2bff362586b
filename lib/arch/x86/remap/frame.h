/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sequences that translated code needs registers for. Each saves those below the red zone, saves the
 * flags if they are live, and starts with an instruction that is as long as a jump.
 */
#ifndef MW_ARCH_X86_REMAP_FRAME_H
#define MW_ARCH_X86_REMAP_FRAME_H

#include "arch/x86/remap/region.h"

/* Makes the access of @node, wherever it goes, by looking its address up in the pages' maps. */
void x86_look_up_and_access(struct x86_assembler *as, const struct x86_node *node,
			    const struct mw_remap_layout *layout);
/* Leaves a sighting of the access of @node, which is to follow. */
void x86_record(struct x86_assembler *as, const struct x86_node *node, uint64_t sightings);
/* Adds to a counter, and jumps to @label, which stands for the instruction at @next. */
void x86_count(struct x86_assembler *as, const struct mw_translation_job *job,
	       unsigned int nr_passes, uint64_t next, bool are_flags_live, size_t label);

#endif
