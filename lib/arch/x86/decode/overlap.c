// SPDX-License-Identifier: GPL-2.0-only
/*
 * While an access waits for its line, the core goes on with the instructions behind it. A fix does not save the time
 * that those need by themselves, which is that of their longest chain of dependences.
 */
#include <string.h>

#include "arch/x86/decode/view.h"
#include "base/hash.h"
#include "decode/arch.h"

/* A shorter stretch says too little about the code. */
#define MIN_STEPS 16
#define MAX_DEPTH 4
#define NR_MEMORY_SLOTS 16
#define LOAD_CYCLES 4
/* The time of a value that depends on the access, and so is not ready while that waits. */
#define BLOCKED UINT16_MAX

/**
 * struct run - the instructions after an access, on their likeliest path
 * @ready: for each register, the cycle in which its value is there
 * @stored: the same for recently written memory, by a hash of its operand in @operands
 */
struct run {
	const struct mw_code *code;
	size_t position;
	size_t returns[MAX_DEPTH];
	unsigned int depth;
	uint16_t ready[ZYDIS_REGISTER_MAX_VALUE + 1];
	uint16_t stored[NR_MEMORY_SLOTS];
	uint64_t operands[NR_MEMORY_SLOTS];
	unsigned int longest;
};

static uint16_t *ready_of(struct run *run, ZydisRegister name)
{
	return &run->ready[ZydisRegisterGetLargestEnclosing(MODE, name) ?: name];
}

static uint64_t key_of(const ZydisDecodedOperand *operand)
{
	return mw_hash(mw_hash(operand->mem.base, operand->mem.index), operand->mem.disp.value);
}

/* Round figures that hold for the server cores of the last ten years. */
static unsigned int latency_of(const ZydisDecodedInstruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->mnemonic);

	if (instruction->meta.category == ZYDIS_CATEGORY_DATAXFER ||
	    instruction->meta.category == ZYDIS_CATEGORY_PUSH ||
	    instruction->meta.category == ZYDIS_CATEGORY_POP)
		return 0;
	if (strstr(name, "div") || strstr(name, "sqrt"))
		return 14;
	if (strstr(name, "mul") || strstr(name, "cvt") || strstr(name, "crc") ||
	    instruction->meta.category == ZYDIS_CATEGORY_VFMA)
		return 3;
	/* Only arithmetic on floating point can raise these exceptions. */
	switch (instruction->meta.exception_class) {
	case ZYDIS_EXCEPTION_CLASS_SSE2:
	case ZYDIS_EXCEPTION_CLASS_SSE3:
	case ZYDIS_EXCEPTION_CLASS_AVX2:
	case ZYDIS_EXCEPTION_CLASS_AVX3:
		return 3;
	default:
		return 1;
	}
}

static unsigned int inputs_ready(struct run *run, const struct zydis_view *view)
{
	unsigned int time = 0;

	for (unsigned int i = 0; i < view->instruction.operand_count && !x86_clears_register(view);
	     i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];
		bool reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
		unsigned int at = 0;

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && reads) {
			at = *ready_of(run, operand->reg.value);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			uint64_t key = key_of(operand);

			at = max(*ready_of(run, operand->mem.base),
				 *ready_of(run, operand->mem.index));
			if (reads && run->operands[key % NR_MEMORY_SLOTS] == key)
				at = max(at, run->stored[key % NR_MEMORY_SLOTS]);
			at += reads ? LOAD_CYCLES : 0;
		}
		time = max(time, at);
	}
	return time;
}

static void set_outputs(struct run *run, const struct zydis_view *view, unsigned int time)
{
	for (unsigned int i = 0; i < view->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			run->operands[key_of(operand) % NR_MEMORY_SLOTS] = key_of(operand);
			run->stored[key_of(operand) % NR_MEMORY_SLOTS] = time;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			   operand->reg.value != ZYDIS_REGISTER_RIP &&
			   operand->reg.value != ZYDIS_REGISTER_RSP) {
			*ready_of(run, operand->reg.value) = time;
		}
	}
}

/* Loops go on, unless they try the access again. False where the path cannot be followed. */
static bool follow(struct run *run, const ZydisDecodedInstruction *instruction, bool is_blocked)
{
	ZydisInstructionCategory category = instruction->meta.category;
	int64_t distance = instruction->raw.imm[0].value.s;

	run->position += instruction->length;
	if (category == ZYDIS_CATEGORY_RET) {
		if (!run->depth)
			return false;
		run->position = run->returns[--run->depth];
		return true;
	}
	if (category == ZYDIS_CATEGORY_CALL) {
		if (run->depth == MAX_DEPTH)
			return false;
		run->returns[run->depth++] = run->position;
	}
	if (category == ZYDIS_CATEGORY_COND_BR) {
		run->position += distance < 0 && !is_blocked ? distance : 0;
	} else if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR) {
		run->position += distance;
		return instruction->raw.imm[0].is_relative;
	}
	return category != ZYDIS_CATEGORY_SYSCALL;
}

unsigned int mw_arch_overlap(const struct mw_code *code, int start)
{
	struct run run = { code, code->at + start };
	size_t access = run.position;
	struct zydis_view view;
	unsigned int nr_steps = 0;

	while (nr_steps < MW_OVERLAP_STEPS && x86_view(code, run.position, &view)) {
		unsigned int time = inputs_ready(&run, &view) + latency_of(&view.instruction);

		time = run.position == access ? BLOCKED : min(time, BLOCKED);
		set_outputs(&run, &view, time);
		if (time != BLOCKED)
			run.longest = max(run.longest, time);
		nr_steps++;
		if (!follow(&run, &view.instruction, time == BLOCKED))
			break;
	}
	return nr_steps < MIN_STEPS ? 0 : max(run.longest * MW_OVERLAP_STEPS / nr_steps, 1);
}
