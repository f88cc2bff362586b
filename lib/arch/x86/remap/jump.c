// SPDX-License-Identifier: GPL-2.0-only
/*
 * A jump takes five bytes. In the place of a shorter instruction, the high bytes of its distance are the
 * first bytes of the next ones. Those so stay intact for any thread that is at them or jumps to them.
 * Each prefix before the jump takes one more byte from there, and gives another range of targets.
 */
#include "arch/x86/remap/assembler.h"

#define NO_OPERATION 0x90
/* A REX prefix, which means nothing to a jump. */
#define IDLE_PREFIX 0x48

static unsigned int own_size(const struct mw_jump_form *form)
{
	return min(form->way_in.length, form->span);
}

bool mw_arch_jump_form(const struct mw_text *text, struct mw_jump_form *form)
{
	uint64_t offset = form->way_in.address - text->start, end;
	unsigned int length = form->way_in.length, nr_free;
	int32_t distance;

	form->span = form->number + X86_JUMP_SIZE;
	if (form->number >= (length < X86_JUMP_SIZE ? length : 1) ||
	    offset + MW_MAX_PATCH_SIZE > text->size)
		return false;
	end = form->way_in.address + form->span;
	nr_free = own_size(form) - form->number - 1;
	if (nr_free == sizeof(distance)) {
		form->first_target = mw_since(end, INT32_MAX);
		form->last_target = end + INT32_MAX;
		return true;
	}
	memcpy(&distance, text->bytes + offset + form->number + 1, sizeof(distance));
	memset(&distance, 0, nr_free);
	form->first_target = end + distance;
	form->last_target = form->first_target + (UINT64_C(1) << 8 * nr_free) - 1;
	return true;
}

void mw_arch_spell_jump(const struct mw_jump_form *form, uint64_t target,
			struct mw_jump_patch *patch)
{
	uint64_t distance = target - (form->way_in.address + form->span);

	*patch = (struct mw_jump_patch){ form->way_in.address, .size = own_size(form) };
	memset(patch->bytes, IDLE_PREFIX, form->number);
	patch->bytes[form->number] = X86_JUMP_OPCODE;
	memcpy(patch->bytes + form->number + 1, &distance, sizeof(int32_t));
}

void mw_arch_spell_hop(uint8_t bytes[MW_HOP_SIZE], uint64_t address, uint64_t target)
{
	static const uint8_t jump_through_next_word[] = { 0xff, 0x25, 0, 0, 0, 0 };
	uint64_t distance = target - (address + X86_JUMP_SIZE);

	memset(bytes, NO_OPERATION, MW_HOP_SIZE);
	if (x86_fits_32(distance)) {
		bytes[0] = X86_JUMP_OPCODE;
		memcpy(bytes + 1, &distance, sizeof(int32_t));
	} else {
		memcpy(bytes, jump_through_next_word, sizeof(jump_through_next_word));
		memcpy(bytes + sizeof(jump_through_next_word), &target, sizeof(target));
	}
}
