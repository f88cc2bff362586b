// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "symbols/dwarf/flow.h"
#include "symbols/kernel/pointers.h"

/* A lock's own functions call each other a few times. */
#define MAX_CALLERS 4
/* Paths that meet with pointers of different types leave this. */
#define CONFUSED UINT32_MAX

/* What a register holds: the address @offset bytes into a @type, or for 0 something unknown. */
struct pointer {
	uint32_t type;
	int32_t offset;
};

/* @before has one more register than there are, which stands for none and is never known. */
struct instruction {
	struct mw_step step;
	struct pointer before[MW_NR_REGISTERS + 1];
	bool is_reached;
	bool has_news;
};

struct function {
	struct mw_kernel_code *code;
	MW_DECLARE_VEC(struct instruction) list;
};

static bool is_known(struct pointer pointer)
{
	return pointer.type && pointer.type != CONFUSED;
}

/* An index is left out, which leads to an array's first element. */
static struct pointer sum_of(const struct pointer *registers, const struct mw_sum *sum)
{
	struct pointer pointer = registers[sum->base];

	if (!is_known(pointer) && sum->scale == 1)
		pointer = registers[sum->index];
	pointer.offset = (int32_t)(pointer.offset + sum->displacement);
	return is_known(pointer) ? pointer : (struct pointer){};
}

static struct pointer result_of_call(const struct function *function, uint64_t target)
{
	const struct mw_span *callee = mw_spans_find(&function->code->functions.spans, target);

	return (struct pointer){
		callee ? mw_btf_pointees_of(&function->code->btf, callee->name, NULL, 0) : 0
	};
}

static void execute(const struct function *function, const struct instruction *instruction,
		    struct pointer *after)
{
	const struct pointer *before = instruction->before;
	const struct mw_step *step = &instruction->step;
	struct pointer loaded = sum_of(before, &step->operand);

	for (unsigned int i = 0; i <= MW_NR_REGISTERS; i++)
		after[i] = step->written >> i & 1 ? (struct pointer){} : before[i];
	if (step->call)
		after[mw_result_register] = result_of_call(function, step->target);
	else if (step->effect == MW_EFFECT_SUM)
		after[step->result] = sum_of(before, &step->value);
	else if (step->effect == MW_EFFECT_CHOICE || step->effect == MW_EFFECT_MASK)
		after[step->result] = is_known(before[step->result]) ? before[step->result] :
								       sum_of(before, &step->value);
	else if (step->effect == MW_EFFECT_LOAD && is_known(loaded) && loaded.offset >= 0)
		after[step->result].type =
			mw_btf_follow(&function->code->btf, loaded.type, loaded.offset);
}

/* A path on which a register is unknown, as when it is NULL, does not contradict another. */
static void reach(struct instruction *instruction, const struct pointer *registers)
{
	if (!instruction)
		return;
	instruction->has_news |= !instruction->is_reached;
	instruction->is_reached = true;
	for (unsigned int i = 0; i < MW_NR_REGISTERS; i++) {
		struct pointer *known = &instruction->before[i];

		if (!registers[i].type || known->type == CONFUSED ||
		    !memcmp(known, &registers[i], sizeof(*known)))
			continue;
		*known = known->type ? (struct pointer){ CONFUSED } : registers[i];
		instruction->has_news = true;
	}
}

/* The one that has the byte at @address. */
static struct instruction *instruction_at(const struct function *function, uint64_t address)
{
	mw_vec_for_each(instruction, &function->list)
		if (address - instruction->step.address < instruction->step.length)
			return instruction;
	return NULL;
}

static bool advance(struct function *function)
{
	struct pointer after[MW_NR_REGISTERS + 1];
	bool has_moved = false;

	mw_vec_for_each(instruction, &function->list) {
		const struct mw_step *step = &instruction->step;

		if (!instruction->has_news)
			continue;
		instruction->has_news = false;
		has_moved = true;
		execute(function, instruction, after);
		if (step->goes_on && instruction + 1 < function->list.items + function->list.count)
			reach(instruction + 1, after);
		if (step->target && !step->call)
			reach(instruction_at(function, step->target), after);
	}
	return has_moved;
}

static void decode(struct function *function, const struct mw_span *span)
{
	size_t size = span->end - span->start;
	uint8_t *bytes = mw_zalloc(size);
	struct mw_step step;

	if (mw_kernel_text_read(function->code->text, span->start, bytes, size))
		for (size_t at = 0;
		     at < size && mw_arch_step(bytes + at, size - at, span->start + at, &step);
		     at += step.length)
			mw_vec_push(&function->list)->step = step;
	free(bytes);
}

static void arguments_by_type(const struct mw_kernel_code *code, const char *name,
			      struct pointer *registers)
{
	uint32_t types[MW_NR_ARGUMENT_REGISTERS] = {};

	mw_btf_pointees_of(&code->btf, name, types, ARRAY_SIZE(types));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		registers[mw_arguments_in_order[i]] = (struct pointer){ types[i] };
}

/* Whether what the caller has passed points to a part of the type that the function expects. */
static bool agrees(struct mw_btf *btf, struct pointer passed, struct pointer expected)
{
	struct mw_path path;

	if (!is_known(passed) || !expected.type || passed.offset < 0)
		return false;
	mw_type_locate(mw_btf_type(btf, passed.type), passed.offset, 1, &path);
	for (unsigned int i = 0; i < path.count; i++)
		if (!path.parts[i].offset &&
		    mw_type_equal(path.parts[i].type, mw_btf_type(btf, expected.type)))
			return true;
	return false;
}

/* Works out the registers before the instruction at @addresses[0]. It stays unreached if they are unknown. */
static struct instruction analyse(struct mw_kernel_code *code, const uint64_t *addresses,
				  unsigned int count, bool is_call)
{
	const struct mw_span *span = mw_spans_find(&code->functions.spans, *addresses - is_call);
	struct pointer registers[MW_NR_REGISTERS + 1] = {};
	struct function function = { code };
	struct instruction call = {}, found = {};

	if (!span)
		return found;
	arguments_by_type(code, span->name, registers);
	if (count > 1)
		call = analyse(code, addresses + 1, count - 1, true);
	/* A tail call in between leaves no frame, and may have changed the arguments. */
	for (size_t i = 0; call.step.target == span->start && i < MW_NR_REGISTERS; i++)
		if (agrees(&code->btf, call.before[i], registers[i]))
			registers[i] = call.before[i];

	decode(&function, span);
	reach(function.list.items, registers);
	while (advance(&function))
		;
	if (instruction_at(&function, *addresses - is_call))
		found = *instruction_at(&function, *addresses - is_call);
	mw_vec_free(&function.list);
	return found;
}

void mw_kernel_identify(struct mw_kernel_code *code, const uint64_t *addresses, unsigned int count,
			struct mw_datum *datum)
{
	struct instruction found;
	const struct mw_type *type;
	struct pointer used;

	if (!code->text || !code->btf.btf)
		return;
	found = analyse(code, addresses, min(count, 1 + MAX_CALLERS), false);
	used = sum_of(found.before, &found.step.operand);
	if (!found.step.operand_size || !is_known(used))
		return;
	type = mw_btf_type(&code->btf, used.type);
	/* An offset outside the type is container_of(), and the container's type is unknown. */
	if (type->kind == MW_TYPE_RECORD && (uint64_t)used.offset < type->size)
		*datum = (struct mw_datum){ type, used.offset,
					    .vague = found.step.operand.index != MW_NO_REGISTER };
}
