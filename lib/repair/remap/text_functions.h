/* SPDX-License-Identifier: GPL-2.0-only */
/* The bounds of functions, from copies of .eh_frame and of its index, .eh_frame_hdr. Any bytes are safe. */
#ifndef MW_REPAIR_REMAP_TEXT_FUNCTIONS_H
#define MW_REPAIR_REMAP_TEXT_FUNCTIONS_H

#include "repair/remap/text.h"

/* A copy of what the process has at @address. */
struct mw_unwind_bytes {
	uint64_t address;
	uint8_t *bytes;
	size_t size;
};

/* Gives the address of the frames, or returns false if @index is of no use. */
bool mw_unwind_index_frames(const struct mw_unwind_bytes *index, uint64_t *address);

/*
 * Gives @text the functions that lie wholly within its code, less any that contradict each other.
 * With an @index, @frames may go on past their end.
 */
void mw_text_take_functions(struct mw_text *text, const struct mw_unwind_bytes *frames,
			    const struct mw_unwind_bytes *index);

#endif
