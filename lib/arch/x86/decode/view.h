/* SPDX-License-Identifier: GPL-2.0-only */
/* One instruction, as Zydis sees it. */
#ifndef MW_ARCH_X86_DECODE_VIEW_H
#define MW_ARCH_X86_DECODE_VIEW_H

#include <Zydis/Zydis.h>

#include "stream/inquiry.h"

#define MODE ZYDIS_MACHINE_MODE_LONG_64

struct zydis_view {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline bool x86_view(const struct mw_code *code, size_t position, struct zydis_view *view)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	return position < code->size &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + position,
						   code->size - position, &view->instruction,
						   view->operands));
}

#endif
