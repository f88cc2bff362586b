// SPDX-License-Identifier: GPL-2.0-only
/* The registers that the kernel saves for a signal handler. */
#include <signal.h>

#include "port/agent.h"

#define OVERFLOW_FLAG 0x800
/* Those that lahf copies: sign, zero, adjust, parity and carry. */
#define LOW_FLAGS 0xd5

uint64_t interrupted_at(const void *context)
{
	return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

/* The frame has what lahf gave in its second byte, and what seto gave in its first. */
static greg_t flags_from(greg_t flags, greg_t saved)
{
	return (flags & ~(LOW_FLAGS | OVERFLOW_FLAG)) | (saved >> 8 & LOW_FLAGS) |
	       (saved & 1 ? OVERFLOW_FLAG : 0);
}

void send_back(void *context, uint32_t undo, uint64_t address)
{
	static const uint8_t by_number[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX,
					     REG_RSP, REG_RBP, REG_RSI, REG_RDI };
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const greg_t *frame = (const greg_t *)registers[REG_RSP];

	if (undo & X86_UNDO_FLAGS)
		registers[REG_EFL] =
			flags_from(registers[REG_EFL], frame[X86_FRAME_FLAGS / sizeof(*frame)]);
	if (undo & X86_UNDO_AX)
		registers[REG_RAX] = frame[X86_FRAME_AX / sizeof(*frame)];
	if (undo & X86_UNDO_SCRATCH)
		registers[by_number[undo >> X86_UNDO_REGISTER_SHIFT]] =
			frame[X86_FRAME_SCRATCH / sizeof(*frame)];
	if (undo & X86_UNDO_FRAME)
		registers[REG_RSP] += X86_FRAME_SIZE;
	registers[REG_RIP] = (greg_t)address;
}
