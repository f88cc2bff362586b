// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/sites/numbers.h"
#include "repair/remap/gated.h"

#define NR_REGISTERS 16
/* For each instruction, on average. Compiled code needs two or three. */
#define MAX_VISITS 32

enum {
	AX = 0,
	CX = 1,
	SI = 6,
	R11 = 11
};

/**
 * struct value - what holds for the low half of a register on every path; the kernel looks at no more
 * @known: the bits that are as in @bits, where the others are 0
 * @is_free_call: as the number of a call, it needs no gate
 * @is_free_futex: nor as an operation of futex()
 */
struct value {
	uint32_t known;
	uint32_t bits;
	bool is_free_call;
	bool is_free_futex;
};

/* Before one instruction. */
struct state {
	struct value registers[NR_REGISTERS];
	bool is_set;
	bool is_pending;
};

struct flow {
	const struct x86_sweep *sweep;
	struct state *states;
	size_t first_pending;
};

static struct value value_of(uint32_t known, uint32_t bits)
{
	bits &= known;
	return (struct value){
		known,
		bits,
		/* Higher numbers include those of the x32 calls. */
		known == UINT32_MAX && bits < MW_NR_CALLS && !mw_call_is_gated(bits),
		!(~known & FUTEX_CMD_MASK) && !mw_futex_is_gated(bits),
	};
}

static struct value either(struct value a, struct value b)
{
	uint32_t known = a.known & b.known & ~(a.bits ^ b.bits);

	return (struct value){ known, a.bits & known, a.is_free_call && b.is_free_call,
			       a.is_free_futex && b.is_free_futex };
}

uint32_t x86_general_bit(ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(MODE, name);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return 0;
	return 1U << (whole - ZYDIS_REGISTER_RAX);
}

uint32_t x86_general_writes(const struct zydis_view *view)
{
	uint32_t written = 0;

	for (unsigned int i = 0; i < view->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &view->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= x86_general_bit(operand->reg.value);
		/* Zydis does not list the pointers of all string instructions as written. */
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			written |= x86_general_bit(operand->mem.base);
	}
	return written;
}

/* Its index, or -1 unless it is a general register or the lowest bits of one. */
static int register_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
		return -1;
	return __builtin_ffs((int)x86_general_bit(operand->reg.value)) - 1;
}

static struct value read_operand(const struct state *state, const ZydisDecodedOperand *operand)
{
	int index = register_of(operand);

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return value_of(UINT32_MAX, operand->imm.value.u);
	return index < 0 ? (struct value){} : state->registers[index];
}

static uint32_t low_bits(const ZydisDecodedOperand *operand)
{
	return operand->size < 32 ? (1U << operand->size) - 1 : UINT32_MAX;
}

/* What an instruction leaves in its first operand. */
static struct value compute(const struct state *state, const struct zydis_view *view)
{
	struct value a = read_operand(state, &view->operands[0]);
	struct value b = view->instruction.operand_count_visible > 1 ?
				 read_operand(state, &view->operands[1]) :
				 (struct value){};
	uint32_t both = a.known & b.known;

	switch (view->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return b;
	case ZYDIS_MNEMONIC_XOR:
		return x86_clears_register(view) ? value_of(UINT32_MAX, 0) :
						   value_of(both, a.bits ^ b.bits);
	case ZYDIS_MNEMONIC_OR:
		return value_of(both | a.bits | b.bits, a.bits | b.bits);
	case ZYDIS_MNEMONIC_AND:
		return value_of(both | (a.known & ~a.bits) | (b.known & ~b.bits), a.bits & b.bits);
	case ZYDIS_MNEMONIC_ADD:
		/* A carry is known where it is the same for the least values and for the greatest. */
		return value_of(
			both & ~((a.bits + b.bits) ^ ((a.bits | ~a.known) + (b.bits | ~b.known))),
			a.bits + b.bits);
	case ZYDIS_MNEMONIC_MOVZX:
		return value_of(b.known | ~low_bits(&view->operands[1]),
				b.bits & low_bits(&view->operands[1]));
	case ZYDIS_MNEMONIC_SHL:
		if (b.known != UINT32_MAX || b.bits >= 32)
			return (struct value){};
		return value_of(~(~a.known << b.bits), a.bits << b.bits);
	default:
		if (view->instruction.meta.category == ZYDIS_CATEGORY_SETCC)
			return value_of(~1U, 0);
		if (view->instruction.meta.category == ZYDIS_CATEGORY_CMOV)
			return either(a, b);
		return (struct value){};
	}
}

static void forget(struct state *state, uint32_t registers)
{
	for (int i = 0; i < NR_REGISTERS; i++)
		if (registers >> i & 1)
			state->registers[i] = (struct value){};
}

static void execute(struct state *state, const struct mw_text *text, const struct x86_step *step)
{
	struct zydis_view view;
	struct value result;
	uint32_t written;
	int index;

	if (step->kind == X86_STEP_SYSCALL) {
		forget(state, 1U << AX | 1U << CX | 1U << R11);
		return;
	}
	if (step->kind == X86_STEP_CALL || step->kind == X86_STEP_OLD_SYSCALL) {
		forget(state, ~X86_CALLEE_SAVED);
		return;
	}
	if (step->is_torn || !x86_step_view(text, step, &view)) {
		forget(state, UINT32_MAX);
		return;
	}
	written = x86_general_writes(&view);
	index = view.instruction.operand_count_visible ? register_of(&view.operands[0]) : -1;
	if (index < 0 || written != 1U << index) {
		forget(state, written);
		return;
	}
	result = compute(state, &view);
	if (view.operands[0].size < 32) {
		struct value old = state->registers[index];
		uint32_t low = low_bits(&view.operands[0]);

		result = value_of((result.known & low) | (old.known & ~low),
				  (result.bits & low) | (old.bits & ~low));
	}
	state->registers[index] = result;
}

static void flow_to(struct flow *flow, size_t index, const struct state *from)
{
	struct state *state = &flow->states[index];
	bool has_changed = !state->is_set;

	for (int i = 0; i < NR_REGISTERS; i++) {
		struct value old = state->registers[i];
		struct value new =
			state->is_set ? either(old, from->registers[i]) : from->registers[i];

		has_changed |= new.known != old.known || new.is_free_call != old.is_free_call ||
			       new.is_free_futex != old.is_free_futex;
		state->registers[i] = new;
	}
	state->is_set = true;
	if (has_changed) {
		state->is_pending = true;
		flow->first_pending = min(flow->first_pending, index);
	}
}

/* Returns false if that takes too long. */
static bool settle(struct flow *flow, size_t *visits_left)
{
	const struct x86_sweep *sweep = flow->sweep;

	while (flow->first_pending < sweep->steps.count) {
		size_t index = flow->first_pending++;
		const struct x86_step *step = &sweep->steps.items[index], *target;
		struct state after;

		if (!(*visits_left)--)
			return false;
		if (!flow->states[index].is_pending)
			continue;
		flow->states[index].is_pending = false;
		after = flow->states[index];
		execute(&after, sweep->text, step);
		if (x86_step_falls_through(step) && index + 1 < sweep->steps.count)
			flow_to(flow, index + 1, &after);
		target = x86_sweep_find(sweep, step->target);
		if (target)
			flow_to(flow, target - sweep->steps.items, &after);
	}
	return true;
}

static bool propagate(struct flow *flow)
{
	static const struct state unknown;
	const struct x86_step *steps = flow->sweep->steps.items;
	size_t count = flow->sweep->steps.count, visits_left = count * MAX_VISITS;

	for (size_t i = 0; i < count; i++)
		if (steps[i].is_entry)
			flow_to(flow, i, &unknown);
	if (!settle(flow, &visits_left))
		return false;
	/* Nothing that is known leads to the rest, such as the handlers of exceptions. */
	for (size_t i = 0; i < count; i++)
		if (!flow->states[i].is_set && !steps[i].is_padding &&
		    (steps[i].is_join || steps[i - 1].is_padding ||
		     !x86_step_falls_through(&steps[i - 1])))
			flow_to(flow, i, &unknown);
	return settle(flow, &visits_left);
}

static struct x86_system_call call_in(const struct state *state)
{
	struct value number = state->registers[AX];

	if (number.known != UINT32_MAX || number.bits >= MW_NR_CALLS)
		return (struct x86_system_call){ MW_UNKNOWN_CALL, !number.is_free_call };
	if (number.bits == SYS_futex)
		return (struct x86_system_call){ SYS_futex, !state->registers[SI].is_free_futex };
	return (struct x86_system_call){ (int)number.bits, !number.is_free_call };
}

struct x86_system_call *x86_find_numbers(const struct x86_sweep *sweep)
{
	size_t count = sweep->steps.count;
	struct x86_system_call *calls = mw_zalloc(count * sizeof(*calls));
	struct flow flow = { sweep, mw_zalloc(count * sizeof(*flow.states)) };
	bool has_settled = propagate(&flow);

	for (size_t i = 0; i < count; i++) {
		if (!has_settled)
			forget(&flow.states[i], UINT32_MAX);
		if (sweep->steps.items[i].kind == X86_STEP_SYSCALL)
			calls[i] = call_in(&flow.states[i]);
	}
	free(flow.states);
	return calls;
}
