/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's registers and code would give its addresses away, so the source decodes them itself. */
#ifndef MW_SOURCE_LIVE_KERNEL_H
#define MW_SOURCE_LIVE_KERNEL_H

#include "decode/decoder.h"
#include "source/disguise.h"
#include "symbols/kernel/text.h"

/**
 * struct mw_live_kernel - the decoding of timer samples in the kernel
 * @text: NULL if the kernel cannot be examined, for the reason @refusal
 * @sightings: how often each instruction was among the recent @nr_samples
 */
struct mw_live_kernel {
	struct mw_kernel_text *text;
	const char *refusal;
	struct mw_disguise disguise;
	struct mw_decoder *decoder;
	struct mw_table sightings;
	unsigned int nr_samples;
};

void mw_live_kernel_init(struct mw_live_kernel *kernel);
void mw_live_kernel_uninit(struct mw_live_kernel *kernel);
/* Turns the kernel's registers in @record into what the stream tells of them. */
void mw_live_kernel_decode(struct mw_live_kernel *kernel, struct mw_record *record);

#endif
