/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * x86 code cannot be decoded backwards, so it is decoded forwards from several earlier bytes. This needs no
 * symbols, so it works on JIT code too.
 */
#ifndef MW_ARCH_X86_DECODE_BACKWARDS_H
#define MW_ARCH_X86_DECODE_BACKWARDS_H

#include "arch/x86/decode/instruction.h"

/* Decoding from a wrong byte nearly always falls into step within a few instructions. */
#define X86_RUN_UP 96

/* The instructions that lead up to a position, nearest first. */
struct x86_history {
	size_t starts[X86_RUN_UP + X86_MAX_LENGTH];
	unsigned int count;
};

enum x86_reading {
	X86_READING_NONE,
	X86_READING_CERTAIN,
	X86_READING_DISPUTED,
};

enum x86_reading x86_read_backwards(const struct mw_code *code, size_t end,
				    struct x86_history *history);
/* Where the bytes at @position would lead, if they were a direct jump; otherwise SIZE_MAX. */
size_t x86_jump_target(const struct mw_code *code, size_t position, uint8_t *condition);

#endif
