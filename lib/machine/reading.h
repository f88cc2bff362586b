/* SPDX-License-Identifier: GPL-2.0-only */
/* What the memory controllers counted in one interval, live or in a file. */
#ifndef MW_MACHINE_READING_H
#define MW_MACHINE_READING_H

#include "base/line.h"
#include "base/vec.h"

#define MW_MAX_CHANNELS 512
#define MW_CHANNEL_NAME_SIZE 40

/* A read or a write moves one cache line. Only precharges that a row conflict forced are counted. */
enum mw_dram_command {
	MW_DRAM_READ,
	MW_DRAM_WRITE,
	MW_DRAM_ACTIVATE,
	MW_DRAM_PRECHARGE,
	MW_NR_DRAM_COMMANDS,
};

/* A count is scaled to the whole interval, and is NAN if it was not measured. */
struct mw_channel_counts {
	char name[MW_CHANNEL_NAME_SIZE];
	unsigned int socket;
	double counts[MW_NR_DRAM_COMMANDS];
};

/* @time is the interval's end. All readings of one source list the same channels in the same order. */
struct mw_reading {
	uint64_t time;
	uint64_t duration_ns;
	MW_DECLARE_VEC(struct mw_channel_counts) channels;
};

#endif
