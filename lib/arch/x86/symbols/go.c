// SPDX-License-Identifier: GPL-2.0-only
/* Go's register-based calling convention on x86-64, which it has had since 1.17. */
#include "symbols/go/arch.h"
#include "arch/x86/registers.h"

#define LEA_LENGTH 7

const uint32_t mw_go_argument_registers = 1U << DWARF_RAX | 1U << DWARF_RBX | 1U << DWARF_RCX |
					  1U << DWARF_RDI | 1U << DWARF_RSI | 0xfU << DWARF_R8;
const uint32_t mw_go_kept_registers = 1U << DWARF_RSP | 1U << DWARF_RBP | 1U << DWARF_R14;
const uint8_t mw_go_closure_register = DWARF_RDX;
const unsigned int mw_relative_relocation = R_X86_64_RELATIVE;

/* It is tried at every byte of a program, so it matches "lea distance(%rip), %r64" without a decoder. */
bool mw_arch_takes_address(const uint8_t *code, size_t size, uint64_t address, uint64_t *taken)
{
	int32_t distance;

	if (size < LEA_LENGTH || code[1] != 0x8d || (code[0] & 0xfb) != 0x48 ||
	    (code[2] & 0xc7) != 0x05)
		return false;
	memcpy(&distance, code + LEA_LENGTH - sizeof(distance), sizeof(distance));
	*taken = address + LEA_LENGTH + distance;
	return true;
}

bool mw_arch_leave_go_frame(uint64_t frame_size, const struct mw_stack_copy *stack,
			    struct mw_frame_regs *regs)
{
	struct mw_frame_regs caller = { .known = 1U << DWARF_RSP };

	if (!mw_stack_read(stack, regs->sp + frame_size, &caller.ip) || !caller.ip)
		return false;
	caller.sp = caller.value[DWARF_RSP] = regs->sp + frame_size + sizeof(caller.ip);
	*regs = caller;
	return true;
}
