// SPDX-License-Identifier: GPL-2.0-only
#include "repair/remap/operation.h"

/* A step that has succeeded may have left the reason why one of several ways did not. */
static bool conclude(struct mw_operation *operation, bool done)
{
	if (done)
		operation->result->refusal = (struct mw_refusal){};
	mw_operation_end(operation);
	return done;
}

bool mw_remap_dry_run(const struct mw_remap_request *request, struct mw_remap_result *result)
{
	struct mw_operation operation;

	return conclude(&operation, mw_operation_begin(&operation, request, result));
}

bool mw_remap(const struct mw_remap_request *request, struct mw_remap_result *result)
{
	struct mw_operation operation;
	bool done = mw_operation_begin(&operation, request, result) &&
		    mw_operation_open(&operation) && mw_operation_learn(&operation) &&
		    mw_operation_measure(&operation) &&
		    mw_operation_keep(&operation, MW_ROLLBACK_PAUSE_NS, MW_MAX_ROLLBACKS_A_SECOND);

	return conclude(&operation, done);
}

static enum mw_remap_state state_of_ended(struct mw_agent *agent)
{
	if (!mw_agent_read_ending(agent))
		return agent->refusal->obstacle == MW_REMAP_ENDED ? MW_REMAP_UNKNOWN :
								    MW_REMAP_NEVER_MADE;
	return agent->status.is_kept ? MW_REMAP_HAD_ENDED : MW_REMAP_NEVER_MADE;
}

static enum mw_remap_state state_of(struct mw_agent *agent, bool undoes)
{
	pid_t tid = mw_agent_thread(agent->patient);
	bool is_kept;

	if (!tid)
		return state_of_ended(agent);
	if (!mw_agent_connect(agent, tid) || !mw_agent_poll(agent))
		return mw_agent_thread(agent->patient) && !agent->status.ending ?
			       MW_REMAP_UNKNOWN :
			       state_of_ended(agent);
	is_kept = agent->status.is_kept;
	if (undoes && !mw_agent_end(agent))
		return MW_REMAP_UNKNOWN;
	return is_kept ? MW_REMAP_WAS_IN_PLACE : MW_REMAP_NEVER_MADE;
}

static enum mw_remap_state visit(pid_t pid, bool undoes, struct mw_remap_result *result)
{
	enum mw_remap_state state = MW_REMAP_UNKNOWN;
	struct mw_patient patient;
	struct mw_agent agent = { &patient, &result->refusal, -1 };

	*result = (struct mw_remap_result){};
	if (mw_patient_open(&patient, pid, &result->refusal))
		state = state_of(&agent, undoes);
	if (state == MW_REMAP_NEVER_MADE || state == MW_REMAP_WAS_IN_PLACE)
		result->refusal = (struct mw_refusal){};
	result->nr_rollbacks = agent.status.nr_rollbacks;
	mw_agent_close(&agent);
	mw_patient_close(&patient);
	return state;
}

enum mw_remap_state mw_remap_inspect(pid_t pid, struct mw_remap_result *result)
{
	return visit(pid, false, result);
}

enum mw_remap_state mw_remap_undo(pid_t pid, struct mw_remap_result *result)
{
	return visit(pid, true, result);
}
