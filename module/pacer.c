// SPDX-License-Identifier: GPL-2.0-only
/*
 * Periods are random so that sampling cannot fall into step with a loop. They adapt because a
 * fixed one bounds nothing, and perf answers a flood by lowering the whole machine's sample rate.
 */

#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/time64.h>

#include "uapi/memwatch.h"
#include "pacer.h"

#define WINDOW_SAMPLES 16

/* The mean rises at once but falls by steps: a pause says little about the burst after it. */
#define MAX_FALL 4

/* A shorter silence may be chance. */
#define MIN_MISSED_SAMPLES 4

void mw_pacer_init(struct mw_pacer *pacer, u32 period, u32 rate, u32 step)
{
	*pacer = (struct mw_pacer){
		.mean = period,
		.least = period,
		.step = step,
		.interval_us = rate ? DIV_ROUND_UP(USEC_PER_SEC, rate) : 0,
	};
	prandom_seed_state(&pacer->random, get_random_u64());
}

/* A window ends after its samples, or after the time that they should have taken. */
static void adapt(struct mw_pacer *pacer, u64 now)
{
	/* The NMI-safe clock can step back a little. */
	u64 elapsed_us = max_t(s64, div_s64(now - pacer->window_start, NSEC_PER_USEC), 1);
	u64 old = READ_ONCE(pacer->mean);
	u64 mean;

	if (++pacer->window_samples < WINDOW_SAMPLES &&
	    elapsed_us < WINDOW_SAMPLES * pacer->interval_us)
		return;

	mean = div64_u64(old * pacer->window_samples * pacer->interval_us, elapsed_us);
	mean = max_t(u64, mean, old / MAX_FALL);
	WRITE_ONCE(pacer->mean, clamp_t(u64, mean, pacer->least, MEMWATCH_MAX_PERIOD));
	pacer->window_samples = 0;
	pacer->window_start = now;
}

/* Notes a sample taken at @now, and returns a period within a quarter of the mean. NMI-safe. */
u32 mw_pacer_next(struct mw_pacer *pacer, u64 now)
{
	u32 mean, reach, period;

	if (pacer->interval_us)
		adapt(pacer, now);

	mean = READ_ONCE(pacer->mean);
	reach = mean / 4;
	period = mean - reach + reciprocal_scale(prandom_u32_state(&pacer->random), 2 * reach + 1);
	return round_down(period + pacer->step / 2, pacer->step);
}

/*
 * Notes that @silence_ns passed without a sample, and returns whether that lowered the mean. It may
 * race with mw_pacer_next(): whichever mean wins, the next window corrects it.
 */
bool mw_pacer_note_silence(struct mw_pacer *pacer, u64 silence_ns)
{
	u64 missed = pacer->interval_us ? silence_ns / NSEC_PER_USEC / pacer->interval_us : 0;
	u32 mean = READ_ONCE(pacer->mean);

	if (missed < MIN_MISSED_SAMPLES || mean == pacer->least)
		return false;

	WRITE_ONCE(pacer->mean, max_t(u64, mean / missed, pacer->least));
	return true;
}
