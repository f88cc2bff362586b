/* SPDX-License-Identifier: GPL-2.0-only */
/* Which kernel runs, and how to speak of its code without giving its addresses away. */
#ifndef MW_SYMBOLS_KERNEL_IDENTITY_H
#define MW_SYMBOLS_KERNEL_IDENTITY_H

#include "base/util.h"

#define MW_KERNEL_ID_SIZE 41
/* A position below this is the distance from the start of the kernel's own code. */
#define MW_KERNEL_CODE_SIZE (UINT64_C(64) << 20)
/* Any other has this bit, and below it the low half of the address under a mask. Such code is a module's. */
#define MW_IN_MODULE (UINT64_C(1) << 32)

/* With KASLR, the kernel's own code may start less than its size below here. */
#define MW_FIRST_MODULE_ADDRESS UINT64_C(0xffffffffc0000000)

/* Where one boot has put the code. @text is 0 if that is unknown. Neither may be stored or shown. */
struct mw_kernel_layout {
	uint64_t text;
	uint32_t mask;
};

static inline uint64_t mw_kernel_position(const struct mw_kernel_layout *layout, uint64_t address)
{
	return address < MW_FIRST_MODULE_ADDRESS && address - layout->text < MW_KERNEL_CODE_SIZE ?
		       address - layout->text :
		       MW_IN_MODULE | ((uint32_t)address ^ layout->mask);
}

static inline uint64_t mw_kernel_address(const struct mw_kernel_layout *layout, uint64_t position)
{
	return position & MW_IN_MODULE ?
		       ~(uint64_t)UINT32_MAX | ((uint32_t)position ^ layout->mask) :
		       layout->text + position;
}

/* Of the running kernel, in hex; empty if it has none. */
void mw_kernel_read_build_id(char id[MW_KERNEL_ID_SIZE]);
/* Where the running kernel's code starts, or 0 if it does not tell us. */
uint64_t mw_kernel_find_text(void);

#endif
