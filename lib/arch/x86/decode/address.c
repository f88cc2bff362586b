// SPDX-License-Identifier: GPL-2.0-only
/* Works out data addresses from an analysed landing and the sampled registers. */
#include <string.h>

#include "arch/x86/registers.h"
#include "decode/arch.h"
#include "base/hash.h"

#define FLAG_CARRY 0x001
#define FLAG_PARITY 0x004
#define FLAG_ZERO 0x040
#define FLAG_SIGN 0x080
#define FLAG_DIRECTION 0x400
#define FLAG_OVERFLOW 0x800

/* rbp counts as a frame pointer when it is this close above rsp. */
#define LARGEST_FRAME 65536

/* When the registers were sampled, relative to an instruction. */
enum moment {
	BEFORE_IT,
	AFTER_IT,
	/* The thread may not be next to it, so the registers say nothing of its address. */
	ELSEWHERE,
};

void mw_arch_frame_regs(const struct mw_regs *regs, struct mw_frame_regs *frame)
{
	static const uint8_t in_dwarf_order[] = {
		X86_AX, X86_DX, X86_CX, X86_BX, X86_SI, X86_DI, X86_BP, X86_SP,
	};

	frame->ip = regs->value[X86_IP];
	frame->sp = regs->value[X86_SP];
	frame->known = (1U << MW_NR_REGISTERS) - 1;
	for (unsigned int i = 0; i < DWARF_R8; i++) {
		frame->value[i] = regs->value[in_dwarf_order[i]];
		frame->value[DWARF_R8 + i] = regs->value[X86_R8 + i];
	}
}

void mw_arch_unwinding_regs(uint64_t ip, uint64_t sp, uint64_t fp, struct mw_frame_regs *frame)
{
	*frame = (struct mw_frame_regs){
		.ip = ip,
		.sp = sp,
		.value = { [DWARF_RSP] = sp, [DWARF_RBP] = fp },
		.known = 1U << DWARF_RSP | 1U << DWARF_RBP,
	};
}

/* The instruction for system calls leaves the address of the next one in rcx. */
bool mw_arch_system_call(const struct mw_regs *regs, uint64_t arguments[MW_NR_KNOWN_ARGUMENTS])
{
	arguments[0] = regs->value[X86_DI];
	arguments[1] = regs->value[X86_SI];
	arguments[2] = regs->value[X86_DX];
	return regs->value[X86_CX] == regs->value[X86_IP];
}

static bool holds(uint8_t condition, uint64_t flags)
{
	bool less = !(flags & FLAG_SIGN) != !(flags & FLAG_OVERFLOW);
	const bool tests[] = {
		flags & FLAG_OVERFLOW,
		flags & FLAG_CARRY,
		flags & FLAG_ZERO,
		flags & (FLAG_CARRY | FLAG_ZERO),
		flags & FLAG_SIGN,
		flags & FLAG_PARITY,
		less,
		less || flags & FLAG_ZERO,
	};

	return condition == X86_ALWAYS || tests[condition >> 1] != (condition & 1);
}

static uint64_t value_of(const struct mw_regs *regs, uint8_t reg)
{
	return reg == X86_NO_REGISTER ? 0 : regs->value[reg];
}

static uint64_t address_of(const struct x86_operand *operand, const struct mw_regs *regs)
{
	uint64_t address = value_of(regs, operand->base) +
			   value_of(regs, operand->index) * operand->scale + operand->displacement;

	if (operand->bit_index != X86_NO_REGISTER) {
		unsigned int unused_bits = 64 - 8 * operand->size;
		int64_t bits =
			(int64_t)(regs->value[operand->bit_index] << unused_bits) >> unused_bits;

		address += bits >> 3 & -(int64_t)operand->size;
	}
	return operand->narrow ? (uint32_t)address : address;
}

static bool is_static(const struct x86_operand *operand)
{
	return (operand->base == X86_IP || operand->base == X86_NO_REGISTER) &&
	       operand->index == X86_NO_REGISTER && operand->bit_index == X86_NO_REGISTER;
}

static bool is_stack_relative(const struct x86_operand *operand, const struct mw_regs *regs)
{
	return operand->base == X86_SP ||
	       (operand->base == X86_BP &&
		regs->value[X86_BP] - regs->value[X86_SP] < LARGEST_FRAME);
}

static uint8_t field_offset_of(const struct x86_operand *operand)
{
	if (is_static(operand) || operand->index != X86_NO_REGISTER ||
	    (uint64_t)operand->displacement >= MW_LINE_SIZE)
		return 0;
	return operand->displacement;
}

static struct mw_access describe(const struct x86_instruction *instruction,
				 const struct x86_operand *operand, const struct mw_regs *regs,
				 enum moment moment, struct mw_accesses *accesses)
{
	struct mw_access access = accesses->blank;

	access.ip = regs->value[X86_IP] + instruction->start;
	access.size = operand->size;
	access.write = operand->write;
	access.atomic = instruction->atomic;
	access.checks_nil = access.task && instruction->tests_al;
	access.update = instruction->update;
	access.habit = (struct mw_habit){ instruction->gesture, instruction->check };
	if (operand->unrecoverable || (moment == AFTER_IT && operand->clobbered) ||
	    (moment == ELSEWHERE && !is_static(operand))) {
		access.precision = MW_ADDRESS_NEEDS_PROBE;
		return access;
	}

	access.address = address_of(operand, regs);
	accesses->used_registers |=
		1U << operand->base | 1U << operand->index | 1U << operand->bit_index;
	if (instruction->string && moment == AFTER_IT)
		access.address +=
			regs->value[X86_FLAGS] & FLAG_DIRECTION ? access.size : -access.size;
	access.stack_relative = is_stack_relative(operand, regs);
	access.field_offset = field_offset_of(operand);
	return access;
}

/* Appends an access for each memory operand. They split the sample's period between them. */
static enum mw_decoding yield(const struct x86_instruction *instruction, const struct mw_regs *regs,
			      enum moment moment, struct mw_accesses *accesses)
{
	enum mw_decoding decoding = MW_DECODED_NO_ACCESS;

	if (instruction->nr_operands)
		decoding = instruction->operands[0].in_tls ? MW_DECODED_THREAD_LOCAL :
							     MW_DECODED_UNRECOVERABLE;
	for (unsigned int i = 0; i < instruction->nr_operands; i++) {
		struct mw_access *access = &accesses->items[accesses->count];

		if (instruction->operands[i].unrecoverable)
			continue;
		*access = describe(instruction, &instruction->operands[i], regs, moment, accesses);
		access->period_ns /= instruction->nr_operands;
		accesses->count++;
		decoding = access->precision == MW_ADDRESS_EXACT ? MW_DECODED_ACCESS :
								   MW_DECODED_NEEDS_PROBE;
	}
	return decoding;
}

static void yield_queued(const struct x86_instruction *store, const struct mw_regs *regs,
			 enum moment moment, struct mw_accesses *accesses)
{
	if (store->nr_operands != 1 || store->operands[0].unrecoverable)
		return;
	yield(store, regs, moment, accesses);
	accesses->items[accesses->count - 1].queued = true;
}

/*
 * Counts the paths to the landing that the sampled flags allow, and those of them that end in a
 * memory access. Gives the instruction of the last such access, or NULL.
 */
static const struct x86_instruction *last_access(const struct mw_landing *landing, uint64_t flags,
						 unsigned int *nr_possible,
						 unsigned int *nr_accessing)
{
	const struct x86_instruction *found = NULL;
	bool in_loop = false;

	for (unsigned int i = 0; i < landing->nr_paths; i++)
		in_loop |= landing->paths[i].loops && holds(landing->paths[i].condition, flags);

	for (unsigned int i = 0; i < landing->nr_paths; i++) {
		const struct x86_path *path = &landing->paths[i];

		if (!holds(path->condition, flags))
			continue;
		++*nr_possible;
		if (path->last.nr_operands && path->loops == in_loop) {
			++*nr_accessing;
			found = &path->last;
		}
	}
	return found;
}

enum mw_decoding mw_arch_decode_stall(const struct mw_landing *landing, const struct mw_regs *regs,
				      struct mw_accesses *accesses)
{
	unsigned int nr_possible = 0, nr_accessing = 0;
	enum mw_decoding decoding = MW_DECODED_NO_ACCESS;
	const struct x86_instruction *stalled;

	accesses->blank.pauses = landing->pauses;
	accesses->blank.unmasks = landing->unmasks;
	if (landing->at.repeated && regs->value[X86_CX]) {
		accesses->used_registers |= 1U << X86_CX;
		return yield(&landing->at, regs, BEFORE_IT, accesses);
	}

	stalled = last_access(landing, regs->value[X86_FLAGS], &nr_possible, &nr_accessing);
	if (landing->uncertain || nr_accessing > 1)
		return MW_DECODED_AMBIGUOUS;
	if (stalled)
		decoding = yield(stalled, regs, nr_possible == 1 ? AFTER_IT : ELSEWHERE, accesses);

	/* A slow store does not stall itself. It fills the store buffer, and a later one waits. */
	if (landing->before.waits_for_stores && nr_possible == 1)
		yield_queued(&landing->nearby_store, regs, ELSEWHERE, accesses);
	else if (!stalled && landing->at.waits_for_stores && !landing->at.atomic)
		yield_queued(&landing->at, regs, BEFORE_IT, accesses);
	if (landing->before.waits_for_stores && (nr_possible == 1 || !stalled))
		accesses->wait_ip = regs->value[X86_IP] + landing->before.start;
	else if (stalled && stalled->waits_for_stores)
		accesses->wait_ip = regs->value[X86_IP] + stalled->start;
	else if (!stalled && landing->at.waits_for_stores && !landing->at.atomic)
		accesses->wait_ip = regs->value[X86_IP];

	if (!stalled && nr_possible == 1 && landing->overrun.nr_operands) {
		yield(&landing->overrun, regs, AFTER_IT, accesses);
		accesses->items[accesses->count - 1].overrun = true;
	}
	return decoding;
}

void mw_arch_decode_probe(const struct mw_landing *landing, const struct mw_regs *regs,
			  struct mw_accesses *accesses)
{
	yield(&landing->at, regs, BEFORE_IT, accesses);
	if (landing->at.waits_for_stores)
		accesses->wait_ip = regs->value[X86_IP];
}

/* A repeated instruction traps after a whole group of steps, so its pointers may be this far on. */
#define STRING_OVERSHOOT 512

/* A recording has zeroes for the registers that it leaves out, so a zero counts as unknown. */
static uint64_t stored_by(const struct x86_instruction *instruction, const struct mw_regs *regs,
			  struct mw_accesses *accesses)
{
	uint64_t value = instruction->source ? regs->value[instruction->source - 1] : 0;

	if (!value)
		return instruction->constant;
	accesses->stored_registers |= 1U << (instruction->source - 1);
	return mw_hash(0, value);
}

static bool yield_hit(const struct x86_instruction *instruction, const struct mw_regs *regs,
		      unsigned int cell_size, struct mw_accesses *accesses)
{
	uint64_t cell = accesses->blank.cell;

	for (unsigned int i = 0; i < instruction->nr_operands; i++) {
		struct mw_access access =
			describe(instruction, &instruction->operands[i], regs, AFTER_IT, accesses);

		if (access.precision != MW_ADDRESS_EXACT) {
			/* An aligned access that is as wide as the cell can lie in one place only. */
			access.precision =
				access.size < cell_size ? MW_ADDRESS_IN_CELL : MW_ADDRESS_EXACT;
			access.address = cell - cell % max(access.size, cell_size);
		} else if (instruction->repeated && access.address - cell + STRING_OVERSHOOT <
							    UINT64_C(2) * STRING_OVERSHOOT) {
			access.address = cell;
			access.size = cell_size;
		} else if (access.address >= cell + cell_size ||
			   access.address + access.size <= cell) {
			continue;
		}
		access.stored = stored_by(instruction, regs, accesses);
		accesses->items[accesses->count++] = access;
		return true;
	}
	return false;
}

void mw_arch_decode_hit(const struct mw_landing *landing, const struct mw_regs *regs,
			unsigned int cell_size, struct mw_accesses *accesses)
{
	if (!landing->before.call && yield_hit(&landing->before, regs, cell_size, accesses))
		return;
	if (landing->at.repeated)
		yield_hit(&landing->at, regs, cell_size, accesses);
}

void mw_arch_decode_precise(const struct mw_landing *landing, struct mw_access *access)
{
	const struct x86_instruction *instruction = &landing->at;

	for (unsigned int i = 0; i < instruction->nr_operands; i++) {
		const struct x86_operand *operand = &instruction->operands[i];

		/* A store by an instruction that only reads its operand is a push or a call. */
		if (access->write ? !operand->write :
				    operand->write && instruction->nr_operands > 1)
			continue;
		access->size = operand->size;
		access->write = operand->write;
		access->atomic |= instruction->atomic;
		access->update = instruction->update;
		access->habit = (struct mw_habit){ instruction->gesture, instruction->check };
		access->field_offset = field_offset_of(operand);
		return;
	}
}

uint64_t mw_arch_return_address(const struct mw_stack_copy *stack)
{
	uint64_t address = 0;

	if (stack->size >= sizeof(address))
		memcpy(&address, stack->bytes, sizeof(address));
	return address;
}

void mw_arch_decode_call_hit(const struct mw_landing *landing, uint64_t return_address,
			     struct mw_accesses *accesses)
{
	struct mw_access *access = &accesses->items[accesses->count];

	if (!landing->before.call || !landing->before.nr_operands)
		return;
	*access = accesses->blank;
	access->ip = return_address + landing->before.start;
	access->address = access->cell - access->cell % sizeof(return_address);
	access->size = sizeof(return_address);
	access->frame.ip = access->ip;
	access->frame.sp += sizeof(return_address);
	access->frame.value[DWARF_RSP] = access->frame.sp;
	accesses->count++;
}
