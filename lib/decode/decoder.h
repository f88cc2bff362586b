/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns samples and hits into accesses, by decoding the target's code where they landed. */
#ifndef MW_DECODE_DECODER_H
#define MW_DECODE_DECODER_H

#include "decode/arch.h"
#include "stream/record.h"

struct mw_decoder;

/* Gives 0 or a negative errno. */
typedef int mw_read_code_fn(void *context, const struct mw_code_request *request,
			    struct mw_code *code);

struct mw_decoder *mw_decoder_new(mw_read_code_fn *read_code, void *context);
void mw_decoder_free(struct mw_decoder *decoder);

/* @record is a sample, of @process. The result says what became of a timer sample's own address. */
enum mw_decoding mw_decode(struct mw_decoder *decoder, const struct mw_process *process,
			   const struct mw_record *record, struct mw_accesses *accesses);

/* Completes a hardware sample's @access, if the code can be read. */
void mw_decode_precise(struct mw_decoder *decoder, const struct mw_process *process,
		       struct mw_access *access);

/* For a probe's @hit on an instruction that waits for stores. With a stack, it looks into the callers too. */
void mw_decode_earlier_stores(struct mw_decoder *decoder, const struct mw_process *process,
			      const struct mw_access *hit, struct mw_earlier_stores *stores);

/* Reads the loop around the instruction of @access. False if the code cannot be read. */
bool mw_decode_loop(struct mw_decoder *decoder, const struct mw_process *process,
		    const struct mw_access *access, struct mw_loop *loop);
/*
 * These two read the registers of the last mw_decode(), while its record lasts. The first gives a number that
 * changes when @loop starts on a new chain.
 */
uint64_t mw_decode_chain(struct mw_decoder *decoder, const struct mw_loop *loop);
uint64_t mw_decode_sum(struct mw_decoder *decoder, const struct mw_register_sum *sum);

/* Why mw_decode() last found code unreadable: a negative errno, -ENOEXEC for a 32-bit thread. */
int mw_decoder_error(const struct mw_decoder *decoder);
/* One bit for each word of struct mw_regs that the last mw_decode() needed. */
uint32_t mw_decoder_used_registers(const struct mw_decoder *decoder);
/* The same for words of which it only matters whether they equal earlier ones. */
uint32_t mw_decoder_stored_registers(const struct mw_decoder *decoder);

#endif
