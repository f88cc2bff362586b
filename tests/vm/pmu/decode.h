/* SPDX-License-Identifier: GPL-2.0-only */
/* Just enough of x86 for the loops of memwatch's own workloads: moves and additions through a pointer. */
#ifndef VM_DECODE_H
#define VM_DECODE_H

#include <linux/ptrace.h>
#include <linux/uaccess.h>

#define LOCK_PREFIX_BYTE 0xf0
#define OPERAND_SIZE_PREFIX 0x66
#define TWO_BYTE_VEX 0xc5
#define ESCAPE 0x0f

struct access {
	unsigned long ip;
	unsigned long address;
	unsigned int length;
	bool loads;
	bool stores;
	bool vector;
};

static const struct form {
	u8 opcode;
	bool vector, loads, stores;
	u8 immediate_size;
} forms[] = {
	{ 0x8b, false, true, false }, /* mov */
	{ 0x89, false, false, true }, /* mov */
	{ 0xc7, false, false, true, 4 }, /* mov */
	{ 0x83, false, true, true, 1 }, /* add, with 0 in the reg field */
	{ 0x28, true, true, false }, /* movapd */
	{ 0x2b, true, false, true }, /* movntpd */
};

static inline unsigned long register_value(const struct pt_regs *regs, unsigned int number)
{
	const unsigned long values[] = {
		regs->ax,  regs->cx,  regs->dx,	 regs->bx,  regs->sp,  regs->bp,
		regs->si,  regs->di,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15,
	};

	return values[number];
}

static inline const struct form *find_form(u8 opcode, bool vector)
{
	for (int i = 0; i < ARRAY_SIZE(forms); i++) {
		if (forms[i].opcode == opcode && forms[i].vector == vector)
			return &forms[i];
	}
	return NULL;
}

/* False for any other instruction, and for any address but a register plus at most one byte. */
static inline bool decode(const struct pt_regs *regs, unsigned long ip, struct access *access)
{
	unsigned int mod, reg, base, rex = 0;
	const struct form *form;
	u8 code[16], *at = code;
	bool vector;

	if (copy_from_user_nofault(code, (void __user *)ip, sizeof(code)))
		return false;
	at += *at == LOCK_PREFIX_BYTE || *at == OPERAND_SIZE_PREFIX;
	if (*at >> 4 == 4)
		rex = *at++;
	vector = *at == TWO_BYTE_VEX || *at == ESCAPE;
	at += vector + (*at == TWO_BYTE_VEX);
	form = find_form(*at++, vector);

	mod = *at >> 6;
	reg = *at >> 3 & 7;
	base = *at++ & 7;
	/* sp and r12 need an index byte that says "no index". */
	if (base == 4 && *at++ != 0x24)
		return false;
	if (!form || mod > 1 || (!mod && base == 5) || (form->immediate_size && reg))
		return false;

	*access = (struct access){
		.ip = ip,
		.address = register_value(regs, base | (rex & 1) << 3) + (mod ? (s8)*at : 0),
		.length = at + mod + form->immediate_size - code,
		.loads = form->loads,
		.stores = form->stores,
		.vector = vector,
	};
	return true;
}

#endif
