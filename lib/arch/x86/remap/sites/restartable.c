// SPDX-License-Identifier: GPL-2.0-only
/* The kernel wants a signature before the code that it sends a broken-off sequence to, which gives them away. */
#include "arch/x86/remap/sites/sweep.h"

#define USUAL_SIGNATURE 0x53053053
/* Code that only registers the signature has it once or twice. */
#define MAX_MENTIONS 16

static bool is_moved_constant(const struct mw_text *text, size_t at)
{
	const struct mw_range *function = mw_text_function(text, text->start + at);
	const struct x86_step *step;
	struct zydis_view view;
	struct x86_sweep sweep;
	bool is_moved;

	if (!function || !x86_sweep_function(&sweep, text, function))
		return false;
	step = x86_sweep_find(&sweep, at);
	is_moved = x86_step_view(text, step, &view) &&
		   view.instruction.mnemonic == ZYDIS_MNEMONIC_MOV &&
		   view.instruction.raw.imm[0].size >= 32 &&
		   step->at + view.instruction.raw.imm[0].offset == at;
	x86_sweep_uninit(&sweep);
	return is_moved;
}

static bool has_signature(const struct mw_text *text, uint32_t signature)
{
	const uint8_t *next = text->bytes + text->data_before;
	const uint8_t *end = text->bytes + text->size - text->data_after;

	for (int i = 0; (next = memmem(next, end - next, &signature, sizeof(signature))); i++)
		if (i == MAX_MENTIONS || !is_moved_constant(text, next++ - text->bytes))
			return true;
	return false;
}

bool mw_arch_has_restartable_code(const struct mw_text *text, uint32_t signature)
{
	return has_signature(text, USUAL_SIGNATURE) ||
	       (signature && signature != USUAL_SIGNATURE && has_signature(text, signature));
}
