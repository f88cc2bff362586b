/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_PACER_H
#define MW_PACER_H

#include <linux/prandom.h>
#include <linux/types.h>

/**
 * struct mw_pacer - chooses an event's periods
 * @mean: the present mean period
 * @least: the lowest that @mean may go
 * @step: periods are multiples of this power of two
 * @interval_us: the wanted time between samples, or 0 to leave @mean alone
 * @window_samples: samples since @window_start
 * @window_start: when @mean was last reconsidered
 * @random: private, because the kernel's generators take locks
 */
struct mw_pacer {
	u32 mean;
	u32 least;
	u32 step;
	u32 interval_us;
	u32 window_samples;
	u64 window_start;
	struct rnd_state random;
};

void mw_pacer_init(struct mw_pacer *pacer, u32 period, u32 rate, u32 step);
u32 mw_pacer_next(struct mw_pacer *pacer, u64 now);
bool mw_pacer_note_silence(struct mw_pacer *pacer, u64 silence_ns);

#endif
