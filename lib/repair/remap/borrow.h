/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sends a thread that ptrace has stopped on errands. They all start in a stub, which ends by restoring the
 * thread's signal mask and registers from a frame on its stack. lib/arch/ has the functions.
 */
#ifndef MW_REPAIR_REMAP_BORROW_H
#define MW_REPAIR_REMAP_BORROW_H

#include "repair/remap/patient.h"

#define MW_NR_CALL_ARGUMENTS 6

/* @stub and @frame are addresses in the thread's process. */
struct mw_borrowed {
	pid_t tid;
	uint64_t stub;
	uint64_t frame;
};

enum mw_stop_place {
	MW_STOPPED_IN_PROGRAM,
	/* In a system call, say. Another stop may be of more use. */
	MW_STOPPED_ELSEWHERE,
	MW_STOPPED_IN_32_BIT_CODE,
	MW_STOPPED_WITH_SHADOW_STACK,
};

/* It runs at any address. @size is a multiple of that of a long. */
const void *mw_arch_stub(size_t *size);

enum mw_stop_place mw_arch_stop_place(pid_t tid, uint64_t *ip);
/* The number of the system call that is about to fail with EINTR, or -1. */
long mw_arch_interrupted_call(pid_t tid);
/* Has that call made again, unless a signal handler runs first. */
void mw_arch_restart_call(pid_t tid);

/* Writes the frame where the program keeps nothing. Fails if the stack has no room for an errand. */
bool mw_arch_save_thread(const struct mw_patient *patient, struct mw_borrowed *thread,
			 uint64_t signal_mask);

/* Each of these two sets all registers at once, and replaces what is left of an earlier errand. */
bool mw_arch_aim_at_system_call(const struct mw_borrowed *thread, long number,
				const uint64_t arguments[MW_NR_CALL_ARGUMENTS]);
bool mw_arch_aim_at_function(const struct mw_borrowed *thread, uint64_t function);
/* At the stop after a system call. */
bool mw_arch_call_result(const struct mw_borrowed *thread, long *result);

#endif
