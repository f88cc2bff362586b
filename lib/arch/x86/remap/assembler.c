// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/assembler.h"

#define ENTRY_SIZE 8
/* It names a segment, and 64-bit code ignores it. */
#define IDLE_PREFIX 0x2e

uint64_t mw_arch_entry(uint64_t start, size_t index)
{
	return start + MW_MARK_SIZE + index * ENTRY_SIZE;
}

bool x86_view_bytes(const uint8_t *bytes, size_t size, struct zydis_view *view)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, MODE, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, bytes, size, &view->instruction, view->operands));
}

void x86_bytes(struct x86_assembler *as, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*mw_vec_push(&as->code) = ((const uint8_t *)bytes)[i];
}

void x86_begin(struct x86_assembler *as, uint64_t start, struct mw_translation *out)
{
	static const char mark[MW_MARK_SIZE] = MW_CODE_MARK;

	*out = (struct mw_translation){ start };
	*as = (struct x86_assembler){ out };
	x86_bytes(as, mark, sizeof(mark));
}

size_t x86_labels(struct x86_assembler *as, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*mw_vec_push(&as->labels) = 0;
	return as->labels.count - count;
}

size_t x86_label_at(struct x86_assembler *as, uint64_t address)
{
	*mw_vec_push(&as->labels) = address;
	return as->labels.count - 1;
}

size_t x86_constant(struct x86_assembler *as, uint64_t value)
{
	struct x86_constant *constant = mw_table_get(&as->constants, value);

	if (!constant) {
		constant = mw_zalloc(sizeof(*constant));
		*constant = (struct x86_constant){ value, x86_labels(as, 1) };
		mw_table_set(&as->constants, value, constant);
	}
	return constant->label;
}

void x86_bind(struct x86_assembler *as, size_t label)
{
	as->labels.items[label] = as->out->start + as->code.count;
}

void x86_way_back(struct x86_assembler *as, uint64_t original, uint32_t undo)
{
	size_t count = as->out->ways_back.count;

	if (count && as->out->ways_back.items[count - 1].offset == as->code.count)
		as->out->ways_back.count--;
	*mw_vec_push(&as->out->ways_back) = (struct mw_way_back){ as->code.count, undo, original };
}

void x86_switch(struct x86_assembler *as, enum mw_code_version version, size_t label)
{
	*mw_vec_push(&as->switches) = (struct x86_switch){ as->code.count, version, label };
}

void x86_align(struct x86_assembler *as, unsigned int boundary)
{
	uint8_t filling[MW_LINE_SIZE];
	size_t size = round_up(as->code.count, boundary) - as->code.count;

	ZydisEncoderNopFill(filling, size);
	x86_bytes(as, filling, size);
}

void x86_begin_entry(struct x86_assembler *as, uint64_t original)
{
	x86_align(as, ENTRY_SIZE);
	x86_way_back(as, original, 0);
}

/* The distance is @before_end bytes from the end of the instruction that has just been added. */
static void refer(struct x86_assembler *as, size_t before_end, size_t label)
{
	*mw_vec_push(&as->references) =
		(struct x86_reference){ as->code.count - before_end, as->code.count, label };
}

void x86_jump(struct x86_assembler *as, size_t label)
{
	static const uint8_t bytes[X86_JUMP_SIZE] = { X86_JUMP_OPCODE };

	x86_bytes(as, bytes, sizeof(bytes));
	refer(as, sizeof(int32_t), label);
}

void x86_jump_if(struct x86_assembler *as, unsigned int condition, size_t label)
{
	const uint8_t bytes[6] = { 0x0f, 0x80 | condition };

	x86_bytes(as, bytes, sizeof(bytes));
	refer(as, sizeof(int32_t), label);
}

void x86_move(struct x86_assembler *as, const uint8_t *bytes, size_t length, uint64_t from,
	      size_t min_length)
{
	struct zydis_view view;

	if (!x86_view_bytes(bytes, length, &view)) {
		as->failed = true;
		return;
	}
	for (size_t i = length; i < min_length; i++)
		*mw_vec_push(&as->code) = IDLE_PREFIX;
	x86_bytes(as, bytes, length);
	for (unsigned int i = 0; i < view.instruction.operand_count; i++)
		if (view.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    view.operands[i].mem.base == ZYDIS_REGISTER_RIP)
			refer(as, length - view.instruction.raw.disp.offset,
			      x86_label_at(as, from + length + view.operands[i].mem.disp.value));
}

void x86_emit_with(struct x86_assembler *as, ZydisMnemonic mnemonic,
		   const ZydisEncoderOperand *operands)
{
	ZydisEncoderRequest request = { MODE, .mnemonic = mnemonic };
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZyanUSize length = sizeof(bytes);

	for (; operands[request.operand_count].type; request.operand_count++)
		request.operands[request.operand_count] = operands[request.operand_count];
	if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes, &length))) {
		as->failed = true;
		return;
	}
	x86_bytes(as, bytes, length);
	for (; operands->type; operands++)
		if (operands->mem.base == ZYDIS_REGISTER_RIP)
			refer(as, sizeof(int32_t), operands->mem.displacement);
}

static void put_distance(struct x86_assembler *as, uint8_t *code,
			 const struct x86_reference *reference)
{
	uint64_t target = as->labels.items[reference->label];
	uint64_t distance = target - (as->out->start + reference->end);

	as->failed |= !target || !x86_fits_32(distance);
	memcpy(code + reference->offset, &distance, sizeof(int32_t));
}

static void make_versions(struct x86_assembler *as)
{
	struct mw_translation *out = as->out;

	out->size = as->code.count;
	for (size_t i = 0; i < (as->switches.count ? MW_NR_CODE_VERSIONS : 1); i++)
		out->versions[i] = mw_memdup(as->code.items, out->size);
	mw_vec_for_each(change, &as->switches) {
		struct x86_reference jump = { change->offset + 1, change->offset + X86_JUMP_SIZE,
					      change->label };

		out->versions[change->version][change->offset] = X86_JUMP_OPCODE;
		put_distance(as, out->versions[change->version], &jump);
	}
}

static void add_constants(struct x86_assembler *as)
{
	struct x86_constant *constant;

	x86_way_back(as, 0, 0);
	x86_align(as, MW_LINE_SIZE);
	mw_table_for_each(constant, &as->constants) {
		x86_bind(as, constant->label);
		x86_bytes(as, &constant->value, sizeof(constant->value));
		free(constant);
	}
	mw_table_free(&as->constants);
}

bool x86_finish(struct x86_assembler *as, size_t room)
{
	add_constants(as);
	while (as->code.count % MW_SMALL_PAGE_SIZE)
		*mw_vec_push(&as->code) = MW_NO_CODE;
	mw_vec_for_each(reference, &as->references)
		put_distance(as, as->code.items, reference);
	as->failed |= as->code.count > room;
	if (!as->failed)
		make_versions(as);
	if (as->failed)
		mw_translation_uninit(as->out);
	mw_vec_free(&as->code);
	mw_vec_free(&as->labels);
	mw_vec_free(&as->references);
	mw_vec_free(&as->switches);
	return !as->failed;
}
