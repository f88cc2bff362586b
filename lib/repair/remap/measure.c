// SPDX-License-Identifier: GPL-2.0-only
/*
 * Switches the repair on and off in turns, and compares the rates of passes through the translated code.
 *
 * The program's own code cannot be counted, and its copy is slower by the counting and by some jumps. Where
 * that matters, as in a small function, a repair that slows the program would seem to help. So there each
 * turn without the repair is taken again with that overhead doubled, and the line through the two times is
 * followed to no overhead. The turns with the repair keep theirs, so that the gain errs on the low side.
 */
#include <unistd.h>

#include "base/clock.h"
#include "repair/remap/operation.h"
#include "repair/verify.h"

#define NR_COUNTERS (1U << MW_COUNTER_BITS)
#define MIN_SPEEDUP 1.05
#define MIN_PASSES 1000
#define PROBE_NS (2 * NSEC_PER_MSEC)
/* With fewer counts a second, at some nanoseconds each, the overhead is under 1%. */
#define MIN_BALLASTED_A_SECOND 1e6
/* Noise could take the line to zero and beyond. */
#define MAX_CORRECTION 8

struct reading {
	double seconds;
	uint64_t nr_passes;
	uint64_t nr_ballasted;
};

/**
 * struct measurement - of the gain
 * @corrects: for the overhead
 * @on_seconds: for how long the repair has been on
 * @deadline: for the program to get busy again
 */
struct measurement {
	struct mw_operation *operation;
	struct mw_pass_counter *counters;
	bool corrects;
	double on_seconds;
	uint64_t deadline;
};

static struct reading read_counters(const struct measurement *measurement)
{
	const struct mw_operation *operation = measurement->operation;
	struct reading reading = {};

	if (!mw_patient_read(&operation->patient, operation->counters, measurement->counters,
			     NR_COUNTERS * sizeof(*measurement->counters)))
		return reading;
	reading.seconds = (double)mw_now() / NSEC_PER_SEC;
	for (size_t i = 0; i < NR_COUNTERS; i++) {
		reading.nr_passes += measurement->counters[i].count;
		reading.nr_ballasted += measurement->counters[i].nr_ballasted;
	}
	return reading;
}

static struct reading watch(const struct measurement *measurement, bool ballast,
			    uint64_t duration_ns)
{
	const struct mw_operation *operation = measurement->operation;
	struct reading first, last;

	mw_patient_write(&operation->patient, operation->ballast, &ballast, sizeof(ballast));
	first = read_counters(measurement);
	usleep(duration_ns / NSEC_PER_USEC);
	last = read_counters(measurement);
	return (struct reading){ max(last.seconds - first.seconds, 0),
				 mw_since(last.nr_passes, first.nr_passes),
				 mw_since(last.nr_ballasted, first.nr_ballasted) };
}

/* 0 if there were too few. */
static double seconds_a_pass(struct reading reading)
{
	return reading.nr_passes < MIN_PASSES ? 0 : reading.seconds / (double)reading.nr_passes;
}

static double without_overhead(double once, double twice)
{
	return twice > 0 ? min(max(2 * once - twice, once / MAX_CORRECTION), once) : 0;
}

/* Sets the seconds of one pass, or 0. */
static bool take_turn(struct measurement *measurement, bool on, struct mw_trial *trial)
{
	struct mw_agent_request request = { .verb = on ? MW_AGENT_SWITCH_ON : MW_AGENT_SWITCH_OFF,
					    .duration_ns = MW_ROLLBACK_PAUSE_NS };
	struct mw_operation *operation = measurement->operation;
	bool corrects = measurement->corrects && !on;
	uint64_t turn_ns = operation->request->turn_ns / (corrects ? 2 : 1);
	struct reading reading;

	if (!mw_operation_goes_on(operation) || !mw_agent_ask(&operation->agent, request))
		return false;
	reading = watch(measurement, false, turn_ns);
	measurement->on_seconds += on ? reading.seconds : 0;
	trial->seconds = seconds_a_pass(reading);
	if (corrects)
		trial->seconds = without_overhead(
			trial->seconds, seconds_a_pass(watch(measurement, true, turn_ns)));
	return true;
}

/* Until it is known to be small, since a resting program shows nothing. */
static bool has_overhead(const struct measurement *measurement)
{
	struct reading reading = watch(measurement, true, PROBE_NS);

	return reading.nr_passes < MIN_PASSES ||
	       (double)reading.nr_ballasted >= MIN_BALLASTED_A_SECOND * reading.seconds;
}

/* The two take turns at going first, which cancels a drift. A pair in which the program rested tells nothing. */
static bool take_pair(struct measurement *measurement, bool on_first, struct mw_trial_pair *pair)
{
	do {
		if (!take_turn(measurement, on_first, on_first ? &pair->with : &pair->without) ||
		    !take_turn(measurement, !on_first, on_first ? &pair->without : &pair->with))
			return false;
		if (pair->with.seconds > 0 && pair->without.seconds > 0)
			return true;
	} while (mw_now() < measurement->deadline);
	return mw_refuse(
		measurement->operation->refusal, MW_REMAP_IDLE,
		"its threads stopped using the line, or only spin on it, so the gain could not be measured");
}

static bool judge(struct mw_operation *operation, double on_seconds)
{
	const struct mw_remap_result *result = operation->result;
	double rate = (double)result->nr_rollbacks / on_seconds;

	if (rate > MW_MAX_ROLLBACKS_A_SECOND)
		return mw_refuse(operation->refusal, MW_REMAP_ROLLBACKS,
				 "it was rolled back %.0f times a second, since %s", rate,
				 *operation->culprit.text ? operation->culprit.text :
							    "too many instructions use the page");
	return result->gain.speedup_low >= MIN_SPEEDUP ||
	       mw_refuse(operation->refusal, MW_REMAP_NO_GAIN, "its gain may be under %.0f%%",
			 100 * (MIN_SPEEDUP - 1));
}

bool mw_operation_measure(struct mw_operation *operation)
{
	const struct mw_remap_request *request = operation->request;
	struct measurement measurement = {
		operation,
		mw_must(aligned_alloc(MW_LINE_SIZE, NR_COUNTERS * sizeof(struct mw_pass_counter))),
		.deadline =
			mw_now() + 2 * MW_NR_TRIAL_PAIRS * request->turn_ns + request->patience_ns,
	};
	struct mw_trial_pair pairs[MW_NR_TRIAL_PAIRS] = {};
	uint64_t nr_earlier = operation->agent.status.nr_rollbacks;
	bool done = true;

	measurement.corrects = has_overhead(&measurement);
	for (size_t i = 0; done && i < MW_NR_TRIAL_PAIRS; i++)
		done = take_pair(&measurement, i % 2 == 0, &pairs[i]);
	free(measurement.counters);
	if (!done || !mw_agent_poll(&operation->agent))
		return false;
	operation->result->nr_rollbacks =
		mw_since(operation->agent.status.nr_rollbacks, nr_earlier);
	operation->result->gain = mw_repair_verify(pairs);
	return judge(operation, measurement.on_seconds);
}

bool mw_operation_keep(struct mw_operation *operation, uint64_t pause_ns, uint64_t max_rollbacks)
{
	struct mw_agent_request request = { .verb = MW_AGENT_KEEP,
					    .size = max_rollbacks,
					    .duration_ns = pause_ns };

	operation->is_kept = mw_operation_install(operation, &operation->layout, 0, 0) &&
			     mw_agent_ask(&operation->agent, request);
	return operation->is_kept;
}
