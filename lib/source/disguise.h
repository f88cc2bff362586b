/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes the kernel's addresses out of a sample, as stream/kernel.h asks. */
#ifndef MW_SOURCE_DISGUISE_H
#define MW_SOURCE_DISGUISE_H

#include "base/table.h"
#include "stream/record.h"

/**
 * struct mw_disguise - for one source
 * @shows_data: the addresses of data stay as they are
 * @numbers: by line, for the latest of the @nr_lines that were met
 * @calls: those of the last sample
 */
struct mw_disguise {
	struct mw_kernel_layout layout;
	bool shows_data;
	struct mw_table numbers;
	uint64_t nr_lines;
	uint64_t calls[MW_MAX_KERNEL_CALLS];
};

/* For a sample in the kernel. An address of the program's own data is dropped. */
void mw_disguise_sample(struct mw_disguise *disguise, struct mw_sample *sample);
void mw_disguise_uninit(struct mw_disguise *disguise);

#endif
