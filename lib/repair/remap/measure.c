// SPDX-License-Identifier: GPL-2.0-only
/* Switches the repair on and off in turns, and compares the rates of passes through the translated code. */
#include <unistd.h>

#include "base/clock.h"
#include "repair/remap/operation.h"
#include "repair/verify.h"

#define NR_COUNTERS (1U << MW_COUNTER_BITS)
/* Both kinds of turn pay for the jumps to the translated code, which the program alone would not. */
#define MIN_SPEEDUP 1.05
#define MIN_PASSES 1000

struct reading {
	uint64_t time;
	uint64_t nr_passes;
};

/* @on_ns: for how long the repair has been on. @deadline: for the program to get busy again. */
struct measurement {
	struct mw_operation *operation;
	struct mw_pass_counter *counters;
	uint64_t on_ns;
	uint64_t deadline;
};

static struct reading read_counters(const struct measurement *measurement)
{
	const struct mw_operation *operation = measurement->operation;
	struct reading reading = {};

	if (mw_patient_read(&operation->patient, operation->counters, measurement->counters,
			    NR_COUNTERS * sizeof(*measurement->counters)))
		reading.time = mw_now();
	for (size_t i = 0; i < NR_COUNTERS; i++)
		reading.nr_passes += measurement->counters[i].count;
	return reading;
}

/* Sets the seconds of one pass, or 0 if there were too few. */
static bool take_turn(struct measurement *measurement, bool on, struct mw_trial *trial)
{
	struct mw_agent_request request = { .verb = on ? MW_AGENT_SWITCH_ON : MW_AGENT_SWITCH_OFF,
					    .duration_ns = MW_ROLLBACK_PAUSE_NS };
	struct mw_operation *operation = measurement->operation;
	struct reading first, last;
	uint64_t nr_passes;

	if (!mw_operation_goes_on(operation) || !mw_agent_ask(&operation->agent, request))
		return false;
	first = read_counters(measurement);
	usleep(operation->request->turn_ns / NSEC_PER_USEC);
	last = read_counters(measurement);
	nr_passes = mw_since(last.nr_passes, first.nr_passes);
	measurement->on_ns += on ? mw_since(last.time, first.time) : 0;
	trial->seconds = nr_passes < MIN_PASSES ? 0 :
						  (double)mw_since(last.time, first.time) /
							  NSEC_PER_SEC / (double)nr_passes;
	return true;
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
	return mw_refuse(measurement->operation->refusal, MW_REMAP_IDLE,
			 "its threads stopped using the line, or only spin on it, so the gain could not be measured");
}

static bool judge(struct mw_operation *operation, uint64_t on_ns)
{
	const struct mw_remap_result *result = operation->result;
	double rate = (double)result->nr_rollbacks * NSEC_PER_SEC / (double)on_ns;

	if (rate > MW_MAX_ROLLBACKS_A_SECOND)
		return mw_refuse(operation->refusal, MW_REMAP_ROLLBACKS,
				 "it was rolled back %.0f times a second, since %s", rate,
				 *operation->culprit.text ? operation->culprit.text :
							    "too many instructions use the page");
	return result->gain.speedup_low >= MIN_SPEEDUP ||
	       mw_refuse(operation->refusal, MW_REMAP_NO_GAIN,
			 "the repair was not measured to gain %.0f%% or more",
			 100 * (MIN_SPEEDUP - 1));
}

bool mw_operation_measure(struct mw_operation *operation)
{
	const struct mw_remap_request *request = operation->request;
	struct measurement measurement = {
		operation,
		mw_must(aligned_alloc(MW_LINE_SIZE, NR_COUNTERS * sizeof(struct mw_pass_counter))),
		.deadline = mw_now() + 2 * MW_NR_TRIAL_PAIRS * request->turn_ns + request->patience_ns,
	};
	struct mw_trial_pair pairs[MW_NR_TRIAL_PAIRS] = {};
	uint64_t nr_earlier = operation->agent.status.nr_rollbacks;
	bool done = true;

	for (size_t i = 0; done && i < MW_NR_TRIAL_PAIRS; i++)
		done = take_pair(&measurement, i % 2 == 0, &pairs[i]);
	free(measurement.counters);
	if (!done || !mw_agent_ask(&operation->agent, (struct mw_agent_request){ .verb = MW_AGENT_TELL }))
		return false;
	operation->result->nr_rollbacks = mw_since(operation->agent.status.nr_rollbacks, nr_earlier);
	operation->result->gain = mw_repair_verify(pairs);
	return judge(operation, measurement.on_ns);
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
