/* SPDX-License-Identifier: GPL-2.0-only */
/* Gets code into a running process, and has it called once. */
#ifndef MW_REPAIR_REMAP_INJECT_H
#define MW_REPAIR_REMAP_INJECT_H

#include "repair/remap/patient.h"

/**
 * struct mw_injection - the caller sets the first four fields
 * @code: runs at any address, and has @code_size bytes. It gets whole pages, which cannot be written.
 * @size: of those pages and the zeroed, writable ones that follow them
 * @entry: the offset of a function without arguments, which uses only the general registers
 * @base: where it was put
 * @rseq_signature: that the borrowed thread has registered for restartable sequences, or 0
 */
struct mw_injection {
	const void *code;
	size_t code_size;
	size_t size;
	size_t entry;
	uint64_t base;
	uint32_t rseq_signature;
};

/*
 * Borrows one running thread for a moment, and returns when that is about to call the function. The
 * thread finds its own way back, so it comes to no harm if we are killed on the way. The function runs
 * with all signals blocked, and may use 1 KiB of stack. This refreshes the mappings of @patient.
 */
bool mw_inject(struct mw_patient *patient, struct mw_injection *injection,
	       struct mw_refusal *refusal);

#endif
