/* SPDX-License-Identifier: GPL-2.0-only */
/* What the agent of a remapping needs of the instruction set, and shares with translated code. */
#ifndef MW_ARCH_X86_PORT_AGENT_H
#define MW_ARCH_X86_PORT_AGENT_H

#include "base/util.h"

/* A function may keep data this far below its stack pointer. */
#define X86_RED_ZONE 128

/* Translated code that needs registers saves them in a frame below the red zone, at these offsets. */
#define X86_FRAME_AX 0
#define X86_FRAME_SCRATCH 8
#define X86_FRAME_FLAGS 16
#define X86_FRAME_SIZE (X86_RED_ZONE + 24)

/* What a way back has to undo. The number of the scratch register follows these bits. */
#define X86_UNDO_FRAME 1U
#define X86_UNDO_AX 2U
#define X86_UNDO_SCRATCH 4U
#define X86_UNDO_FLAGS 8U
#define X86_UNDO_REGISTER_SHIFT 4

#define MW_NR_THUNKS 128
#define MW_THUNK_SIZE 16
/* Marks all that a thunk calls. It may be abandoned at any point, and run again from its start. */
#define THUNK_CODE __attribute__((section(".thunk_code")))

/* A system call that is about to be made or, for after_call(), has been: then @number is its result. */
struct gated_call {
	long number;
	uint64_t arguments[6];
};

/* A gate tells them apart by one comparison with the second. */
enum gate_verdict {
	/* The agent has made the call, and has put the result in the place of its number. */
	GATE_DONE,
	/* The gate is to make it, and then to call after_call(). */
	GATE_CALL_AND_TELL,
	GATE_PASS,
};

#pragma GCC visibility push(hidden)

/* The port calls these. */
void start_agent(void);
enum gate_verdict before_call(struct gated_call *call);
void after_call(const struct gated_call *call);
/* Gives the program's handler for which the thunk at @index stands. */
uint64_t before_handler(unsigned int index, void *information, void *context);

/* Each is a signal handler that calls before_handler(), and then becomes the handler that this gives. */
extern const char thunks[MW_NR_THUNKS][MW_THUNK_SIZE];
/* From the first on, a thunk has its arguments in vector registers. All THUNK_CODE lies before the second. */
extern const char thunk_has_saved[], end_of_thunk_code[];

/* clone() for a thread that ends when @run returns. @cleared is for CLONE_CHILD_CLEARTID. */
long clone_thread(unsigned long flags, void *stack_top, void (*run)(void), uint32_t *cleared);

uint64_t interrupted_at(const void *context);
/* Has the thread of a signal's @context go on at @address. */
void send_back(void *context, uint32_t undo, uint64_t address);
/* If the signal has interrupted the thunk of another, does that one's work, and has the thread go on in its handler. */
void finish_thunk(void *context);

#pragma GCC visibility pop

#endif
