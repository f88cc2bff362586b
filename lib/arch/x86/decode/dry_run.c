// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "arch/x86/decode/dry_run.h"
#include "arch/x86/decode/instruction.h"
#include "arch/x86/decode/view.h"
#include "base/hash.h"

#define NR_SLOTS 64
#define NR_ARGUMENTS 4

/* The first NR_ARGUMENTS are those that a call is given first. */
static const ZydisRegister scratch_registers[] = {
	ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
	ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,	ZYDIS_REGISTER_R9,
	ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11, ZYDIS_REGISTER_RAX,
};

/* @is_dependent and @is_steered as in struct x86_use. */
struct value {
	uint64_t number;
	bool is_dependent;
	bool is_steered;
};

struct slot {
	uint64_t address;
	struct value value;
};

/**
 * struct machine - the paper that a route is run on
 * @slots: the latest of @nr_stores
 * @elements: the first instruction's address in each pass, once a run has shown them
 * @goes_in_order: likewise for each use, whether it steps by a constant
 */
struct machine {
	struct x86_dry_run *run;
	unsigned int pass;
	struct value registers[ZYDIS_REGISTER_MAX_VALUE + 1];
	struct slot slots[NR_SLOTS];
	unsigned int nr_stores;
	uint64_t elements[X86_NR_PASSES];
	bool goes_in_order[X86_MAX_USES];
};

/* One instruction. @inputs has a value for each operand that it reads, and @all mixes them. */
struct step {
	struct zydis_view view;
	size_t position;
	struct value addresses[ZYDIS_MAX_OPERAND_COUNT];
	struct value inputs[ZYDIS_MAX_OPERAND_COUNT];
	struct value all;
};

uint64_t x86_starting_value(uint8_t reg)
{
	return mw_hash(1, reg);
}

static struct value *register_of(struct machine *machine, ZydisRegister name)
{
	return &machine->registers[ZydisRegisterGetLargestEnclosing(MODE, name) ?: name];
}

static void set_register(struct machine *machine, ZydisRegister name, struct value value)
{
	machine->run->written |= 1U << x86_sampled_register(name);
	*register_of(machine, name) = value;
}

static bool is_in_element(const struct machine *machine, uint64_t address)
{
	for (unsigned int pass = 0; pass < machine->run->nr_passes; pass++)
		if (x86_are_near(address, machine->elements[pass]))
			return true;
	return false;
}

static struct value load(const struct machine *machine, struct value address)
{
	struct value value = { mw_hash(2, address.number) };

	for (unsigned int i = mw_since(machine->nr_stores, NR_SLOTS); i < machine->nr_stores; i++)
		if (machine->slots[i % NR_SLOTS].address == address.number)
			value = machine->slots[i % NR_SLOTS].value;
	value.is_dependent |= address.is_dependent || is_in_element(machine, address.number);
	value.is_steered |= address.is_steered;
	return value;
}

static void store(struct machine *machine, uint64_t address, struct value value)
{
	machine->slots[machine->nr_stores++ % NR_SLOTS] = (struct slot){ address, value };
}

static struct value address_of(struct machine *machine, const struct step *step,
			       const ZydisDecodedOperand *operand)
{
	struct value base = *register_of(machine, operand->mem.base);
	struct value index = *register_of(machine, operand->mem.index);

	/* Globals that lie side by side are not one element, so each gets a place of its own. */
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return (struct value){ mw_hash(3, step->position + step->view.instruction.length +
							  operand->mem.disp.value) };
	return (struct value){ base.number + index.number * operand->mem.scale +
				       operand->mem.disp.value,
			       base.is_dependent || index.is_dependent,
			       base.is_steered || index.is_steered };
}

static void note_use(struct machine *machine, struct step *step, unsigned int index)
{
	const ZydisDecodedOperand *operand = &step->view.operands[index];
	struct x86_dry_run *run = machine->run;
	bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (run->nr_uses == X86_MAX_USES || !x86_moves_data(&step->view, operand))
		return;
	step->inputs[index].is_steered |= machine->goes_in_order[run->nr_uses];
	run->uses[machine->pass][run->nr_uses++] = (struct x86_use){
		.address = step->addresses[index].number,
		.base = register_of(machine, operand->mem.base)->number,
		.loaded = step->inputs[index].number,
		.position = step->position,
		.size = max(operand->size / 8, 1),
		.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.writes = writes,
		.is_dependent = step->addresses[index].is_dependent,
		.is_steered = step->addresses[index].is_steered,
		.bypasses =
			writes &&
			strstr(ZydisMnemonicGetString(step->view.instruction.mnemonic), "movnt"),
	};
}

static void read_operand(struct machine *machine, struct step *step, unsigned int index)
{
	const ZydisDecodedOperand *operand = &step->view.operands[index];
	bool reads = operand->actions &
		     (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
	struct value *input = &step->inputs[index];

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		input->number = operand->imm.value.u;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && reads) {
		*input = *register_of(machine, operand->reg.value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		step->addresses[index] = address_of(machine, step, operand);
		if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			*input = step->addresses[index];
		else if (reads)
			*input = load(machine, step->addresses[index]);
		note_use(machine, step, index);
	}
	step->all.number = mw_hash(step->all.number, input->number);
	step->all.is_dependent |= input->is_dependent;
	step->all.is_steered |= input->is_steered;
}

/* Widths are ignored, since an index seldom overflows. What is not worked out gets an arbitrary number. */
static struct value result_of(const struct step *step)
{
	uint64_t a = step->inputs[0].number, b = step->inputs[1].number;
	struct value result = step->all;

	if (x86_clears_register(&step->view))
		return (struct value){};
	switch (step->view.instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_CDQE:
		return step->inputs[1];
	case ZYDIS_MNEMONIC_ADD:
		result.number = a + b;
		break;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
		result.number = a - b;
		break;
	case ZYDIS_MNEMONIC_INC:
		result.number = a + 1;
		break;
	case ZYDIS_MNEMONIC_DEC:
		result.number = a - 1;
		break;
	case ZYDIS_MNEMONIC_NEG:
		result.number = -a;
		break;
	case ZYDIS_MNEMONIC_SHL:
		result.number = a << b % 64;
		break;
	case ZYDIS_MNEMONIC_IMUL:
		result.number = b * (step->view.instruction.operand_count_visible == 3 ?
					     step->inputs[2].number :
					     a);
		break;
	default:
		break;
	}
	return result;
}

static void write_operands(struct machine *machine, const struct step *step)
{
	struct value result = result_of(step);

	for (unsigned int i = 0; i < step->view.instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &step->view.operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			store(machine, step->addresses[i].number, result);
		else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			set_register(machine, operand->reg.value, result);
	}
}

/* The function is taken to return something made of its arguments, as an iterator's next() does. */
static void step_over_call(struct machine *machine, const struct step *step)
{
	struct value result = { mw_hash(step->position, machine->pass) };

	for (unsigned int i = 0; i < NR_ARGUMENTS; i++)
		machine->run->escapes |=
			is_in_element(machine, register_of(machine, scratch_registers[i])->number);
	result.is_dependent =
		is_in_element(machine, register_of(machine, scratch_registers[0])->number);
	for (size_t i = 0; i < ARRAY_SIZE(scratch_registers); i++)
		set_register(machine, scratch_registers[i],
			     (struct value){ mw_hash(result.number, i), result.is_dependent });
	machine->run->nr_calls += !machine->pass;
}

static bool was_passed(const struct x86_route *route, unsigned int index, size_t position)
{
	while (index-- > 1)
		if (route->positions[index] == position)
			return true;
	return false;
}

static void execute(struct machine *machine, struct step *step, const struct x86_route *route,
		    unsigned int index)
{
	const ZydisDecodedInstruction *instruction = &step->view.instruction;
	struct value *sp = register_of(machine, ZYDIS_REGISTER_RSP);
	size_t next = step->position + instruction->length;
	struct x86_dry_run *run = machine->run;

	for (unsigned int i = 0; i < instruction->operand_count; i++)
		read_operand(machine, step, i);
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		run->tests[machine->pass][run->nr_tests++ % X86_MAX_TESTS] =
			register_of(machine, ZYDIS_REGISTER_RFLAGS)->number;
		run->decides |= step->all.is_dependent;
		run->has_inner_loop |=
			was_passed(route, index, next + instruction->raw.imm[0].value.s);
		break;
	case ZYDIS_CATEGORY_CALL:
		if (route->positions[(index + 1) % route->count] == next)
			step_over_call(machine, step);
		else
			sp->number -= sizeof(uint64_t);
		break;
	case ZYDIS_CATEGORY_RET:
		sp->number += sizeof(uint64_t);
		break;
	case ZYDIS_CATEGORY_PUSH:
		sp->number -= sizeof(uint64_t);
		store(machine, sp->number, step->inputs[0]);
		break;
	case ZYDIS_CATEGORY_POP:
		if (step->view.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
			set_register(machine, step->view.operands[0].reg.value, load(machine, *sp));
		sp->number += sizeof(uint64_t);
		break;
	case ZYDIS_CATEGORY_PREFETCH:
		run->prefetches = true;
		break;
	case ZYDIS_CATEGORY_UNCOND_BR:
		break;
	default:
		write_operands(machine, step);
	}
}

static void run_passes(struct machine *machine, const struct mw_code *code,
		       const struct x86_route *route)
{
	struct x86_dry_run *run = machine->run;

	*run = (struct x86_dry_run){ .nr_passes = route->closes ? X86_NR_PASSES : 1 };
	machine->nr_stores = 0;
	memset(machine->registers, 0, sizeof(machine->registers));
	for (ZydisRegister name = ZYDIS_REGISTER_RAX; name <= ZYDIS_REGISTER_R15; name++)
		machine->registers[name].number = x86_starting_value(x86_sampled_register(name));
	for (machine->pass = 0; machine->pass < run->nr_passes; machine->pass++) {
		run->nr_uses = run->nr_tests = 0;
		for (unsigned int i = 0; i < route->count; i++) {
			struct step step = { .position = route->positions[i] };

			if (x86_view(code, step.position, &step.view))
				execute(machine, &step, route, i);
		}
	}
}

/* A pass may load from its element before the first instruction shows where that is, so all is run twice. */
void x86_dry_run(const struct mw_code *code, const struct x86_route *route, struct x86_dry_run *run)
{
	struct machine machine = { run };

	run_passes(&machine, code, route);
	for (unsigned int pass = 0; pass < run->nr_passes; pass++)
		machine.elements[pass] = run->uses[pass][0].address;
	for (unsigned int i = 0; i < run->nr_uses; i++)
		machine.goes_in_order[i] =
			x86_step_of(run, i) && x86_are_near(x86_step_of(run, i), 0);
	run_passes(&machine, code, route);
}
