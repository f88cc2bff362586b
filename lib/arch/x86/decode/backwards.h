/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * x86 code cannot be decoded backwards, so it is decoded forwards from several earlier bytes. This needs no
 * symbols, so it works on JIT code too.
 */
#ifndef MW_ARCH_X86_DECODE_BACKWARDS_H
#define MW_ARCH_X86_DECODE_BACKWARDS_H

#include <string.h>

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
static inline size_t x86_jump_target(const struct mw_code *code, size_t position,
				     uint8_t *condition)
{
	const uint8_t *bytes = code->bytes + position;
	size_t left = code->size - position, length;
	int32_t distance;

	if (left >= 2 && ((bytes[0] & 0xf0) == 0x70 || bytes[0] == 0xeb)) {
		*condition = bytes[0] == 0xeb ? X86_ALWAYS : bytes[0] & 0x0f;
		return position + 2 + (int8_t)bytes[1];
	}
	if (left >= 5 && bytes[0] == 0xe9) {
		*condition = X86_ALWAYS;
		length = 5;
	} else if (left >= 6 && bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80) {
		*condition = bytes[1] & 0x0f;
		length = 6;
	} else {
		return SIZE_MAX;
	}
	memcpy(&distance, bytes + length - sizeof(distance), sizeof(distance));
	return position + length + distance;
}

#endif
