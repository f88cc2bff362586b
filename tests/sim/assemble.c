// SPDX-License-Identifier: GPL-2.0-only
/* Real x86 code for the scripts, since the real decoder has to make sense of the samples. */
#include <string.h>

#include "program.h"

#define SCRIPT_SIZE (SIM_CODE_SIZE / SIM_MAX_SCRIPTS)
#define MAX_MULTIPLIES 20
#define INT3 0xcc
#define JMP 0xe9

struct assembler {
	uint8_t *code;
	size_t size;
};

static uint64_t here(const struct assembler *assembler)
{
	return SIM_CODE + assembler->size;
}

static void append(struct assembler *assembler, const void *bytes, size_t size)
{
	memcpy(assembler->code + assembler->size, bytes, size);
	assembler->size += size;
}

#define emit(assembler, ...) \
	append(assembler, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* @base counts registers from r8, which the comments stand for. */
static void emit_access(struct assembler *assembler, struct sim_step *step, enum sim_op op,
			uint8_t base)
{
	step->ips[step->nr_accesses] = here(assembler);
	if (op == SIM_LOAD)
		emit(assembler, 0x49, 0x8b, base); /* mov rax, [r8] */
	else if (op == SIM_CHASE)
		emit(assembler, 0x4d, 0x8b, base << 3 | base); /* mov r8, [r8] */
	else if (op == SIM_STORE)
		emit(assembler, 0x49, 0x89, base); /* mov [r8], rax */
	else if (op == SIM_LOCKED_ADD)
		emit(assembler, 0xf0, 0x49, 0x83, base, 1); /* lock add qword [r8], 1 */
	else if (op == SIM_LOCK)
		emit(assembler, 0xf0, 0x49, 0x0f, 0xb1, 0x10 | base); /* lock cmpxchg [r8], rdx */
	else
		emit(assembler, 0x49, 0x87, base); /* xchg [r8], rax */
	step->ends[step->nr_accesses++] = here(assembler);
}

static void emit_step(struct assembler *assembler, struct sim_step *step, uint8_t base)
{
	if (step->op == SIM_INCREMENT) {
		emit_access(assembler, step, SIM_LOAD, base);
		emit(assembler, 0x48, 0x83, 0xc0, 1); /* add rax, 1 */
		emit_access(assembler, step, SIM_STORE, base);
	} else {
		emit_access(assembler, step, step->op, base);
	}
	step->work_ip = here(assembler);
	step->nr_multiplies = (unsigned int)min(step->work_ns + 1, MAX_MULTIPLIES);
	for (unsigned int i = 0; i < step->nr_multiplies; i++)
		emit(assembler, 0x48, 0x0f, 0xaf, 0xc9); /* imul rcx, rcx */
}

void sim_assemble(struct sim_program *program)
{
	memset(program->code, INT3, sizeof(program->code));
	for (size_t i = 0; i < program->nr_scripts; i++) {
		struct assembler assembler = { program->code, i * SCRIPT_SIZE + SCRIPT_SIZE / 4 };
		struct sim_script *script = &program->scripts[i];
		uint64_t top = here(&assembler);
		int32_t back;

		for (unsigned int k = 0; k < script->nr_steps; k++)
			emit_step(&assembler, &script->steps[k], k);
		emit(&assembler, JMP);
		back = (int32_t)(top - here(&assembler) - sizeof(back));
		append(&assembler, &back, sizeof(back));
	}
}
