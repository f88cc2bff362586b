// SPDX-License-Identifier: GPL-2.0-only
/* The formats are those of DWARF 5, section 6.4, and of the Linux Standard Base, "Exception Frames". */
#include <dwarf.h>

#include "alloc/hook.h"
#include "port/unwind.h"

/* DWARF's numbers. */
#define REGISTER_BP 6
#define REGISTER_SP 7
#define REGISTER_IP 16

#define WORD ((int)sizeof(uintptr_t))
#define OPERAND_BITS 0x3f
#define MAX_REMEMBERED 2

enum place {
	PLACE_UNKNOWN,
	/* For the frame pointer, in its register; for the return address, nowhere. */
	PLACE_UNSAVED,
	PLACE_AT_CFA,
	PLACE_AT_BP,
};

/* The CFA is the caller's stack pointer. A function that realigns its stack keeps that in memory. */
struct rules {
	int32_t cfa_offset;
	int32_t bp_offset;
	uint8_t cfa_register;
	bool cfa_in_memory;
	uint8_t bp_place;
	uint8_t ip_place;
};

/* It runs a function's instructions, from @at on, until they describe the code at @distance. */
struct machine {
	const uint8_t *at;
	int32_t distance;
	uint32_t nr_remembered;
	struct rules rules;
	struct rules remembered[MAX_REMEMBERED];
};

/* .eh_frame_hdr, as every linker writes it. The offsets count from its start. */
struct index {
	uint8_t version;
	uint8_t frames_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t frames;
	uint32_t count;
	struct index_entry {
		int32_t code;
		int32_t description;
	} table[];
};

/* An FDE. Its CIE, which holds what many functions have in common, lies @common bytes before that. */
struct description {
	uint32_t length;
	uint32_t common;
	int32_t code;
	uint32_t code_size;
	uint8_t rest[];
} __attribute__((packed));

static int32_t read_leb128(struct machine *machine, bool is_signed)
{
	unsigned int shift = 0;
	uint64_t value = 0;
	uint8_t byte;

	do {
		byte = *machine->at++;
		value |= (uint64_t)(byte & 0x7f) << shift % 64;
		shift += 7;
	} while (byte & 0x80);
	if (is_signed && byte & 0x40 && shift < 64)
		value -= UINT64_C(1) << shift;
	return (int32_t)value;
}

static int32_t read_unsigned(struct machine *machine)
{
	return read_leb128(machine, false);
}

static int32_t read_signed(struct machine *machine)
{
	return read_leb128(machine, true);
}

static int32_t read_bytes(struct machine *machine, int count)
{
	uint32_t value = 0;

	for (int i = 0; i < count; i++)
		value |= (uint32_t)*machine->at++ << 8 * i;
	return (int32_t)value;
}

static void set_place(struct rules *rules, int number, enum place place, int32_t offset)
{
	if (number == REGISTER_BP) {
		rules->bp_place = place;
		rules->bp_offset = offset;
	} else if (number == REGISTER_IP) {
		rules->ip_place = place == PLACE_AT_CFA && offset != -WORD ? PLACE_UNKNOWN : place;
	}
}

static void restore_place(struct rules *rules, int number)
{
	set_place(rules, number, number == REGISTER_IP ? PLACE_AT_CFA : PLACE_UNSAVED, -WORD);
}

/* Passes an expression. True if it is the frame pointer plus @offset, and a load where @loads. */
static bool read_expression(struct machine *machine, bool loads, int32_t *offset)
{
	int32_t length = read_unsigned(machine);
	const uint8_t *end = machine->at + length;
	bool known = length && *machine->at++ == DW_OP_breg6;

	*offset = known ? read_signed(machine) : 0;
	known = known && machine->at + loads == end && (!loads || *machine->at == DW_OP_deref);
	machine->at = end;
	return known;
}

/* The instructions that start with a register's number. */
static bool run_on_register(struct machine *machine, uint8_t instruction)
{
	struct rules *rules = &machine->rules;
	int number = read_unsigned(machine);
	enum place place = PLACE_UNKNOWN;
	int32_t offset = 0;

	switch (instruction) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		rules->cfa_offset = instruction == DW_CFA_def_cfa ? read_unsigned(machine) :
								    -WORD * read_signed(machine);
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_register:
		rules->cfa_register = number;
		rules->cfa_in_memory = false;
		return true;
	case DW_CFA_restore_extended:
	case DW_CFA_same_value:
		restore_place(rules, number);
		return true;
	case DW_CFA_undefined:
		place = number == REGISTER_IP ? PLACE_UNSAVED : PLACE_UNKNOWN;
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		place = PLACE_AT_CFA;
		offset = -WORD * read_leb128(machine, instruction == DW_CFA_offset_extended_sf);
		break;
	case DW_CFA_expression:
		place = read_expression(machine, false, &offset) ? PLACE_AT_BP : PLACE_UNKNOWN;
		break;
	case DW_CFA_register:
		read_unsigned(machine);
		break;
	default:
		return false;
	}
	set_place(rules, number, place, offset);
	return true;
}

static bool run_instruction(struct machine *machine)
{
	uint8_t instruction = *machine->at++, operand = instruction & OPERAND_BITS;
	struct rules *rules = &machine->rules;

	switch (instruction & ~OPERAND_BITS ?: instruction) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc:
		machine->distance -= operand;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->distance -= read_bytes(machine, 1 << (instruction - DW_CFA_advance_loc1));
		return true;
	case DW_CFA_offset:
		set_place(rules, operand, PLACE_AT_CFA, -WORD * read_unsigned(machine));
		return true;
	case DW_CFA_restore:
		restore_place(rules, operand);
		return true;
	case DW_CFA_def_cfa_offset:
		rules->cfa_offset = read_unsigned(machine);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		rules->cfa_offset = -WORD * read_signed(machine);
		return true;
	case DW_CFA_def_cfa_expression:
		rules->cfa_in_memory = true;
		rules->cfa_register =
			read_expression(machine, true, &rules->cfa_offset) ? REGISTER_BP : 0;
		return true;
	case DW_CFA_remember_state:
		if (machine->nr_remembered == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->nr_remembered++] = *rules;
		return true;
	case DW_CFA_restore_state:
		if (!machine->nr_remembered)
			return false;
		*rules = machine->remembered[--machine->nr_remembered];
		return true;
	case DW_CFA_GNU_args_size:
		read_unsigned(machine);
		return true;
	default:
		return run_on_register(machine, instruction);
	}
}

/* Both kinds of record have a counted block of extras, and then instructions up to their end. */
static bool run_record(struct machine *machine, const uint8_t *end)
{
	int32_t extras = read_unsigned(machine);

	machine->at += extras;
	while (machine->at < end && machine->distance >= 0)
		if (!run_instruction(machine))
			return false;
	return true;
}

static bool run_common(struct machine *machine, const struct description *description)
{
	const uint8_t *end;
	int32_t length;

	machine->at = (const uint8_t *)description + sizeof(length) - description->common;
	length = read_bytes(machine, sizeof(length));
	end = machine->at + length;
	/* Past an id and a version come letters for the extras. 'S' marks a signal frame. */
	machine->at += sizeof(uint32_t) + 1;
	if (*machine->at != 'z')
		return false;
	while (*machine->at++)
		if (*machine->at == 'S')
			return false;
	return read_unsigned(machine) == 1 && read_signed(machine) == -WORD &&
	       read_unsigned(machine) == REGISTER_IP && run_record(machine, end);
}

/* Not inlined, as the next one, so that the two do not take their stack space at once. */
static __attribute__((noinline)) const struct description *find_description(uintptr_t ip)
{
	const struct description *description;
	struct found_object object;
	const struct index *index;
	uint32_t first = 0;
	intptr_t offset;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	index = find_object((void *)ip, &object) ? object.unwind_index : NULL;
	if (!index || index->frames_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    index->count_encoding != DW_EH_PE_udata4 ||
	    index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !index->count)
		return NULL;
	offset = (intptr_t)(ip - (uintptr_t)index);
	for (uint32_t count = index->count; count > 1; count -= count / 2)
		if (index->table[first + count / 2].code <= offset)
			first += count / 2;
	description = (const void *)((const char *)index + index->table[first].description);
	/* The two agree on the function's start only if the description has the usual encoding. */
	if (index->table[first].description + (intptr_t)offsetof(struct description, code) +
			    description->code !=
		    index->table[first].code ||
	    (uintptr_t)(offset - index->table[first].code) >= description->code_size)
		return NULL;
	return description;
}

static bool read_stack(const struct frame *frame, uintptr_t top, uintptr_t address, uintptr_t *word)
{
	if (address < frame->sp || address > top - WORD || address % WORD)
		return false;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	*word = *(const uintptr_t *)address;
	return true;
}

static enum step follow(const struct rules *rules, struct frame *frame, uintptr_t top)
{
	uintptr_t cfa = rules->cfa_register == REGISTER_BP ? frame->bp : frame->sp, ip, bp;

	if (rules->ip_place == PLACE_UNSAVED)
		return STEP_OUTERMOST;
	cfa += rules->cfa_offset;
	if ((rules->cfa_register != REGISTER_BP && rules->cfa_register != REGISTER_SP) ||
	    (rules->cfa_in_memory && !read_stack(frame, top, cfa, &cfa)) ||
	    rules->ip_place != PLACE_AT_CFA || !read_stack(frame, top, cfa - WORD, &ip))
		return STEP_LOST;

	/* An unknown frame pointer matters only if a caller's rules use it. */
	bp = rules->bp_place == PLACE_UNSAVED ? frame->bp : 0;
	if (rules->bp_place == PLACE_AT_CFA)
		read_stack(frame, top, cfa + rules->bp_offset, &bp);
	else if (rules->bp_place == PLACE_AT_BP)
		read_stack(frame, top, frame->bp + rules->bp_offset, &bp);
	*frame = (struct frame){ ip, cfa, bp };
	return STEP_TAKEN;
}

static __attribute__((noinline)) enum step step_by(const struct description *description,
						   struct frame *frame, uintptr_t top)
{
	uintptr_t code = (uintptr_t)description + offsetof(struct description, code);
	struct machine machine = { .distance = (int32_t)(frame->ip - 1 - code - description->code),
				   .rules.bp_place = PLACE_UNSAVED };

	if (!run_common(&machine, description))
		return STEP_LOST;
	machine.at = description->rest;
	if (!run_record(&machine, (const uint8_t *)description + sizeof(description->length) +
					  description->length))
		return STEP_LOST;
	return follow(&machine.rules, frame, top);
}

enum step unwind_step(struct frame *frame, uintptr_t top)
{
	/* A call can be its function's last instruction, and then returns to the next function. */
	const struct description *description = find_description(frame->ip - 1);

	return description ? step_by(description, frame, top) : STEP_LOST;
}
