/* SPDX-License-Identifier: GPL-2.0-only */
/* DWARF's register numbers in the System V ABI. */
#ifndef MW_ARCH_X86_REGISTERS_H
#define MW_ARCH_X86_REGISTERS_H

enum {
	DWARF_RAX,
	DWARF_RDX,
	DWARF_RCX,
	DWARF_RBX,
	DWARF_RSI,
	DWARF_RDI,
	DWARF_RBP,
	DWARF_RSP,
	DWARF_R8,
	DWARF_R9,
	DWARF_R12 = 12,
	DWARF_R14 = 14,
};

#define DWARF_CALLEE_SAVED (1U << DWARF_RBX | 1U << DWARF_RBP | 0xfU << DWARF_R12)

#endif
