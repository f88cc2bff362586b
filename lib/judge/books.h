/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps count, sample by sample, of how much could be seen. */
#ifndef MW_JUDGE_BOOKS_H
#define MW_JUDGE_BOOKS_H

#include "judge/grounds.h"

/* With fewer, a line that takes a tenth of the time could be missed. */
#define MW_MIN_SAMPLES 100

/* For every sample of a process. */
void mw_books_add_turn(struct mw_grounds *grounds, struct mw_process *process,
		       const struct mw_record *record);
void mw_books_set_affinity(struct mw_books *books, struct mw_process *process, bool bound);
/* For each of the timer's samples. @is_unshared if no other thread can be writing to what it uses. */
void mw_books_add_decoding(struct mw_books *books, struct mw_process *process,
			   enum mw_decoding decoding, bool is_unshared, uint64_t period_ns);
void mw_books_add_kernel_spin(struct mw_books *books, struct mw_process *process,
			      uint64_t period_ns);
void mw_books_add_modes(struct mw_books *books, struct mw_process *process,
			struct mw_modes reading);
/* For each round, so that a process is judged by its recent work. */
void mw_books_age(struct mw_grounds *grounds);

#endif
