/* SPDX-License-Identifier: GPL-2.0-only */
/* The types and limits that decode/arch.h needs. Only this port looks inside the types. */
#ifndef MW_ARCH_X86_PORT_DECODE_H
#define MW_ARCH_X86_PORT_DECODE_H

#include "base/util.h"

#define MW_NR_BREAKPOINTS 4
#define MW_BREAKPOINT_MAX_SIZE 8
#define MW_EXECUTE_BREAKPOINT_SIZE sizeof(long)

/* perf's register mask, less the segment registers, and the order that it gives them in. */
#define MW_SAMPLE_REGS UINT64_C(0xff03ff)

enum x86_register {
	X86_AX,
	X86_BX,
	X86_CX,
	X86_DX,
	X86_SI,
	X86_DI,
	X86_BP,
	X86_SP,
	X86_IP,
	X86_FLAGS,
	X86_R8,
	X86_R12 = X86_R8 + 4,
	X86_NR_REGISTERS = X86_R8 + 8,
	X86_NO_REGISTER = X86_NR_REGISTERS,
};

/* Those that are no secret wherever the thread stood. */
#define MW_PLACE_REGISTERS (1U << X86_IP | 1U << X86_SP | 1U << X86_FLAGS)

struct mw_regs {
	uint64_t value[X86_NR_REGISTERS];
};

/**
 * struct x86_operand - a memory operand
 * @displacement: from the landing's ip if @base is X86_IP
 * @bit_index: bt and its kin move the address by this register's count of bits
 * @narrow: the address is cut to 32 bits
 * @clobbered: the instruction overwrites a register that the address came from
 * @unrecoverable: the address takes registers that perf does not sample
 * @in_tls: that register is the base of the thread's own variables
 */
struct x86_operand {
	int64_t displacement;
	uint16_t size;
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	uint8_t bit_index;
	bool write : 1;
	bool narrow : 1;
	bool clobbered : 1;
	bool unrecoverable : 1;
	bool in_tls : 1;
};

/**
 * struct x86_instruction - as much of an instruction as concerns memory
 * @start: relative to the landing's ip
 * @update: an enum mw_update
 * @gesture: with @check, as in struct mw_habit
 * @source: one more than the register that it copies to memory, or 0
 * @constant: if it leaves the same value there however often it runs, a hash of that; otherwise 0
 * @string: it steps its pointers
 * @repeated: a string instruction that interrupts can land inside of
 * @tests_al: it is "test %al, (%reg)", by which Go makes a nil pointer fault
 * @waits_for_stores: it stalls when earlier stores are slow: a store, a fence or a locked access
 */
struct x86_instruction {
	struct x86_operand operands[2];
	int16_t start;
	uint8_t nr_operands;
	uint8_t update;
	uint8_t gesture;
	uint8_t check;
	uint8_t source;
	uint16_t constant;
	bool atomic : 1;
	bool string : 1;
	bool repeated : 1;
	bool call : 1;
	bool waits_for_stores : 1;
	bool tests_al : 1;
};

#define X86_ALWAYS 16
#define X86_MAX_PATHS 4

/**
 * struct x86_path - one way to get to a landing
 * @last: what ran last, counting a compare and the jump fused to it as one
 * @condition: the condition code that held on this path, or X86_ALWAYS
 * @loops: it jumps back, and so is taken far more often than a way into the loop
 */
struct x86_path {
	struct x86_instruction last;
	uint8_t condition;
	bool loops;
};

/**
 * struct mw_landing - the code around one ip
 * @before: the instruction that ends at the ip
 * @at: the one that starts there
 * @nearby_store: the closest store that could be holding up @before
 * @overrun: a load just ahead of @before, if that is too quick to have stalled by itself
 * @pauses: with @unmasks, as in struct mw_access
 * @is_go: the code near the ip is Go's
 * @uncertain: there are more @paths than fit, or the code before the ip can be read in two ways
 */
struct mw_landing {
	struct x86_instruction before;
	struct x86_instruction at;
	struct x86_instruction nearby_store;
	struct x86_instruction overrun;
	struct x86_path paths[X86_MAX_PATHS];
	uint8_t nr_paths;
	bool pauses;
	bool unmasks;
	bool is_go;
	bool uncertain;
};

#endif
