/* SPDX-License-Identifier: GPL-2.0-only */
/* Machine code from the real assembler. The label "0:" is where the thread stands. */
#ifndef MW_TESTS_ASSEMBLE_H
#define MW_TESTS_ASSEMBLE_H

#include "stream/inquiry.h"

#define ASSEMBLE(text)                                                                        \
	({                                                                                    \
		const uint8_t *start, *at, *end;                                              \
		asm(".pushsection .rodata\n8: .fill 128, 1, 0x90\n" text "\n9: .popsection\n" \
		    "lea 8b(%%rip), %0\nlea 0b(%%rip), %1\nlea 9b(%%rip), %2"                 \
		    : "=r"(start), "=r"(at), "=r"(end));                                      \
		(struct mw_code){ start, end - start, at - start };                           \
	})

#endif
