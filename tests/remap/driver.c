// SPDX-License-Identifier: GPL-2.0-only
/*
 * Repairs a process whatever the gain, and however often it rolls back, or tells what its agent has counted.
 *
 * Usage: driver keep|measure PID PAUSE_NS INSTRUCTION...
 *        driver tell|undo PID
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "repair/remap/operation.h"

#define PATIENCE_NS (20 * NSEC_PER_SEC)
#define TURN_NS (3 * NSEC_PER_MSEC)

static int refuse(const struct mw_refusal *refusal)
{
	fprintf(stderr, "%s: %s\n", mw_remap_obstacle_names[refusal->obstacle], refusal->why.text);
	return 1;
}

static int repair(struct mw_remap_request *request, bool measures, uint64_t pause_ns)
{
	struct mw_operation operation;
	struct mw_remap_result result;
	bool done = mw_operation_begin(&operation, request, &result) &&
		    mw_operation_open(&operation) && mw_operation_learn(&operation);

	if (done && measures)
		mw_operation_measure(&operation);
	done = done && mw_operation_keep(&operation, pause_ns, UINT64_MAX);
	mw_operation_end(&operation);
	mw_vec_free(&request->instructions);
	return done ? 0 : refuse(&result.refusal);
}

static int tell(pid_t pid)
{
	struct mw_refusal refusal = {};
	struct mw_patient patient;
	struct mw_agent agent = { &patient, &refusal, -1 };
	bool runs;
	pid_t tid;

	if (!mw_patient_open(&patient, pid, &refusal))
		return refuse(&refusal);
	tid = mw_agent_thread(&patient);
	runs = tid && mw_agent_connect(&agent, tid) &&
	       mw_agent_ask(&agent, (struct mw_agent_request){ .verb = MW_AGENT_TELL });
	if (!runs)
		mw_agent_read_ending(&agent);
	printf("%d %" PRIu64 " %" PRIu64 " %s\n", runs && agent.status.is_kept,
	       agent.status.nr_switches, agent.status.nr_rollbacks,
	       agent.status.ending ? refusal.why.text : "");
	mw_agent_close(&agent);
	mw_patient_close(&patient);
	return 0;
}

int main(int argc, char **argv)
{
	struct mw_remap_request request = { .patience_ns = PATIENCE_NS, .turn_ns = TURN_NS };
	struct mw_remap_result result;

	if (argc < 3)
		return 2;
	request.pid = (pid_t)strtol(argv[2], NULL, 0);
	if (!strcmp(argv[1], "tell"))
		return tell(request.pid);
	if (!strcmp(argv[1], "undo"))
		return mw_remap_undo(request.pid, &result) != MW_REMAP_WAS_IN_PLACE;
	if (argc < 5)
		return 2;
	for (int i = 4; i < argc; i++)
		*mw_vec_push(&request.instructions) = strtoull(argv[i], NULL, 0);
	return repair(&request, !strcmp(argv[1], "measure"), strtoull(argv[3], NULL, 0));
}
