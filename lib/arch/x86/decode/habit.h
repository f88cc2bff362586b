/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_ARCH_X86_DECODE_HABIT_H
#define MW_ARCH_X86_DECODE_HABIT_H

#include "arch/x86/decode/instruction.h"

/* Fills in the gesture and the check of @instruction. @earlier has the starts of those before it, nearest first. */
void x86_study_habit(const struct mw_code *code, struct x86_instruction *instruction,
		     const size_t *earlier, unsigned int nr_earlier);

#endif
