// SPDX-License-Identifier: GPL-2.0-only
/* The registers that the kernel saves for a signal handler. */
#include <signal.h>

#include "port/agent.h"

#define OVERFLOW_FLAG 0x800
/* Those that lahf copies: sign, zero, adjust, parity and carry. */
#define LOW_FLAGS 0xd5

THUNK_CODE uint64_t interrupted_at(const void *context)
{
	return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

/* The frame has what lahf gave in its second byte, and what seto gave in its first. */
static THUNK_CODE greg_t flags_from(greg_t flags, greg_t saved)
{
	return (flags & ~(LOW_FLAGS | OVERFLOW_FLAG)) | (saved >> 8 & LOW_FLAGS) |
	       (saved & 1 ? OVERFLOW_FLAG : 0);
}

/* In one instruction, so that a further signal finds the context either as it was or finished. */
static THUNK_CODE void go_on_at(greg_t *registers, greg_t stack, uint64_t address)
{
	_Static_assert(REG_RIP - REG_RSP == 1, "they are written together");
	__asm__ volatile("movq %1, %%xmm5\n"
			 "movq %2, %%xmm6\n"
			 "punpcklqdq %%xmm6, %%xmm5\n"
			 "movups %%xmm5, (%0)"
			 :
			 : "r"(&registers[REG_RSP]), "r"(stack), "r"(address)
			 : "memory");
}

THUNK_CODE void send_back(void *context, uint32_t undo, uint64_t address)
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
	go_on_at(registers, registers[REG_RSP] + (undo & X86_UNDO_FRAME ? X86_FRAME_SIZE : 0),
		 address);
}

/* What the interrupted thunk has in the register @name, or else has saved in the vector register @number. */
static THUNK_CODE greg_t thunk_value(const mcontext_t *state, int name, int number)
{
	const uint32_t *saved = state->fpregs->_xmm[number].element;

	if ((uintptr_t)state->gregs[REG_RIP] < (uintptr_t)thunk_has_saved)
		return state->gregs[name];
	return (greg_t)((uint64_t)saved[1] << 32 | saved[0]);
}

THUNK_CODE void finish_thunk(void *context)
{
	mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
	uint64_t offset = interrupted_at(context) - (uintptr_t)thunks, handler;
	greg_t *registers = state->gregs;

	if (offset >= (uintptr_t)end_of_thunk_code - (uintptr_t)thunks)
		return;
	registers[REG_RAX] = 0;
	registers[REG_RDI] = thunk_value(state, REG_RDI, 0);
	registers[REG_RSI] = thunk_value(state, REG_RSI, 1);
	registers[REG_RDX] = thunk_value(state, REG_RDX, 2);
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	handler = before_handler(offset < sizeof(thunks) ? offset / MW_THUNK_SIZE :
							   (uint64_t)thunk_value(state, REG_RCX, 3),
				 (void *)registers[REG_RSI], (void *)registers[REG_RDX]);
	/* NOLINTEND(performance-no-int-to-ptr) */
	go_on_at(registers, thunk_value(state, REG_RSP, 4), handler);
}
