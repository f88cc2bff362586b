/* SPDX-License-Identifier: GPL-2.0-only */
/* One instruction, as Zydis sees it. */
#ifndef MW_ARCH_X86_DECODE_VIEW_H
#define MW_ARCH_X86_DECODE_VIEW_H

#include <Zydis/Zydis.h>
#include <string.h>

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

static inline bool x86_clears_register(const struct zydis_view *view)
{
	return view->instruction.operand_count_visible == 2 &&
	       view->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       view->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       view->operands[0].reg.value == view->operands[1].reg.value &&
	       strstr(ZydisMnemonicGetString(view->instruction.mnemonic), "xor");
}

/* As an enum x86_register. */
uint8_t x86_sampled_register(ZydisRegister name);
/* Whether @operand is memory that is really loaded or stored, other than by a push or a pop. */
bool x86_moves_data(const struct zydis_view *view, const ZydisDecodedOperand *operand);

#endif
