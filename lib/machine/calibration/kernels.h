/* SPDX-License-Identifier: GPL-2.0-only */
/* The loops that calibration times. lib/arch/ supplies the part that depends on the CPU. */
#ifndef MW_MACHINE_CALIBRATION_KERNELS_H
#define MW_MACHINE_CALIBRATION_KERNELS_H

#include "base/util.h"

/* Buffers are aligned to this, and their sizes are multiples of it. */
#define MW_KERNEL_BLOCK 2048
/* The loops that only load, or only store, in one place also take multiples of this smaller size. */
#define MW_KERNEL_STEP 512
#define MW_STRIDED_WORD 8

enum mw_kernel {
	MW_KERNEL_LOAD,
	/* Loads from four places in turn, which keeps more prefetchers busy. */
	MW_KERNEL_LOAD_STREAMS,
	MW_KERNEL_STORE,
	/* Non-temporal stores, which bypass the caches. */
	MW_KERNEL_STORE_STREAMING,
	/* Loads each byte, and stores it again. */
	MW_KERNEL_UPDATE,
	MW_KERNEL_UPDATE_STREAMS,
	/* Copies the first half to the second, with non-temporal stores. */
	MW_KERNEL_COPY_STREAMING,
	/* Loads both halves and stores the first, as daxpy does. */
	MW_KERNEL_COMBINE,
	MW_NR_KERNELS,
};

typedef void (*mw_kernel_fn)(char *buffer, size_t size);

struct mw_kernels {
	const char *name;
	mw_kernel_fn run[MW_NR_KERNELS];
};

/* The versions that use the widest vectors of this CPU. */
const struct mw_kernels *mw_kernels(void);

/* These go from @first to before @end, and access MW_STRIDED_WORD bytes in every @stride. */
void mw_load_strided(char *first, const char *end, size_t stride);
void mw_store_strided(char *first, const char *end, size_t stride);

/* Takes the lines out of every cache. */
void mw_flush(const void *buffer, size_t size);
void mw_flush_strided(const char *first, const char *end, size_t stride);
/* Waits until earlier loads and stores are done. */
void mw_drain(void);
/* Spins for @count cycles. */
void mw_spend_cycles(uint64_t count);
/* The CPU's hint for a spin-wait loop. */
void mw_relax(void);

#endif
