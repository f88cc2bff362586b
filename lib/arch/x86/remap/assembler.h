/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts code together for a known address, with labels, constants, versions and ways back. */
#ifndef MW_ARCH_X86_REMAP_ASSEMBLER_H
#define MW_ARCH_X86_REMAP_ASSEMBLER_H

#include "arch/x86/decode/view.h"
#include "base/table.h"
#include "repair/remap/translation.h"

#define X86_JUMP_SIZE 5
#define X86_JUMP_OPCODE 0xe9

/* As they are numbered in a conditional jump. */
enum x86_condition_code {
	X86_IF_BELOW = 2,
	X86_IF_NOT_BELOW,
	X86_IF_EQUAL,
	X86_IF_NOT_EQUAL,
	X86_IF_NOT_ABOVE,
	X86_IF_ABOVE,
	X86_IF_LESS = 12,
	X86_IF_GREATER = 15,
};

/* A 32-bit distance at @offset, which counts from @end. */
struct x86_reference {
	uint32_t offset;
	uint32_t end;
	size_t label;
};

/* In one version, a jump takes the place of the instruction at @offset. */
struct x86_switch {
	uint32_t offset;
	enum mw_code_version version;
	size_t label;
};

struct x86_constant {
	uint64_t value;
	size_t label;
};

/**
 * struct x86_assembler - a label is an index into @labels, which has their addresses
 * @constants: by their values
 * @failed: something could not be encoded or reached
 */
struct x86_assembler {
	struct mw_translation *out;
	MW_DECLARE_VEC(uint8_t) code;
	MW_DECLARE_VEC(uint64_t) labels;
	MW_DECLARE_VEC(struct x86_reference) references;
	MW_DECLARE_VEC(struct x86_switch) switches;
	struct mw_table constants;
	bool failed;
};

void x86_begin(struct x86_assembler *as, uint64_t start, struct mw_translation *out);
/* The entries come first. Each is one jump, which stands for the instruction at @original. */
void x86_begin_entry(struct x86_assembler *as, uint64_t original);
/* Frees @as. If it returns false, @out is empty. */
bool x86_finish(struct x86_assembler *as, size_t room);

/* Gives the first of @count new labels. */
size_t x86_labels(struct x86_assembler *as, size_t count);
size_t x86_label_at(struct x86_assembler *as, uint64_t address);
size_t x86_constant(struct x86_assembler *as, uint64_t value);
void x86_bind(struct x86_assembler *as, size_t label);

/* Both of these are about the code that comes next. */
void x86_way_back(struct x86_assembler *as, uint64_t original, uint32_t undo);
/* That instruction must be as long as a jump. */
void x86_switch(struct x86_assembler *as, enum mw_code_version version, size_t label);

void x86_bytes(struct x86_assembler *as, const void *bytes, size_t size);
/* With instructions that do nothing. */
void x86_align(struct x86_assembler *as, unsigned int boundary);
void x86_jump(struct x86_assembler *as, size_t label);
void x86_jump_if(struct x86_assembler *as, unsigned int condition, size_t label);
/* Adds an instruction that was made for the address @from, and lengthens it to @min_length. */
void x86_move(struct x86_assembler *as, const uint8_t *bytes, size_t length, uint64_t from,
	      size_t min_length);

/* An operand at x86_at_label() must not come with an immediate. */
#define x86_emit(as, mnemonic, ...) \
	x86_emit_with(as, ZYDIS_MNEMONIC_##mnemonic, (ZydisEncoderOperand[]){ __VA_ARGS__, {} })
#define x86_emit_bare(as, mnemonic) \
	x86_emit_with(as, ZYDIS_MNEMONIC_##mnemonic, &(ZydisEncoderOperand){})
/* @operands end with an unused one. */
void x86_emit_with(struct x86_assembler *as, ZydisMnemonic mnemonic,
		   const ZydisEncoderOperand *operands);

#define X86(name) x86_register(ZYDIS_REGISTER_##name)

static inline ZydisEncoderOperand x86_register(ZydisRegister name)
{
	return (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name };
}

static inline ZydisEncoderOperand x86_number(int64_t value)
{
	return (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value };
}

static inline ZydisEncoderOperand x86_sized_at(ZydisRegister base, int64_t offset, uint16_t size)
{
	return (ZydisEncoderOperand){ ZYDIS_OPERAND_TYPE_MEMORY,
				      .mem = { base, .displacement = offset, .size = size } };
}

static inline ZydisEncoderOperand x86_at(ZydisRegister base, int64_t offset)
{
	return x86_sized_at(base, offset, sizeof(uint64_t));
}

static inline ZydisEncoderOperand x86_at_label(size_t label)
{
	return x86_at(ZYDIS_REGISTER_RIP, (int64_t)label);
}

static inline ZydisEncoderOperand x86_value(struct x86_assembler *as, uint64_t value)
{
	return x86_at_label(x86_constant(as, value));
}

static inline bool x86_fits_32(uint64_t distance)
{
	return (int64_t)distance == (int32_t)distance;
}

bool x86_view_bytes(const uint8_t *bytes, size_t size, struct zydis_view *view);

#endif
