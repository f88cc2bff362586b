// SPDX-License-Identifier: GPL-2.0-only
#include "repair/remap/fitness.h"
#include "repair/remap/operation.h"

/* An agent that no memwatchctl is at work with, and that keeps nothing, would soon end by itself. */
static bool has_no_repair(struct mw_operation *operation)
{
	struct mw_agent other = { &operation->patient, operation->refusal, -1 };
	pid_t tid = mw_agent_thread(&operation->patient);
	bool answered;

	if (!tid)
		return true;
	answered = mw_agent_connect(&other, tid) && mw_agent_poll(&other);
	mw_agent_close(&other);
	if (!answered)
		return other.status.ending;
	return mw_refuse(
		operation->refusal, MW_REMAP_IN_PLACE,
		other.status.is_kept ?
			"it has a repair already; end that with memwatchctl fix %d --undo" :
			"an unfinished repair is being undone; wait a moment, or run memwatchctl fix %d --undo",
		operation->patient.pid);
}

static bool has_instruction_to_redirect(struct mw_operation *operation)
{
	bool found = false;

	mw_refuse(operation->refusal, MW_REMAP_CODE, "no instruction is known to use the line");
	mw_vec_for_each(instruction, &operation->request->instructions)
		found |= mw_operation_can_redirect(operation, *instruction, false,
						   operation->refusal);
	return found;
}

static bool has_fit_page(struct mw_operation *operation)
{
	bool found = !operation->request->lines.count;

	mw_vec_for_each(line, &operation->request->lines)
		found = found ||
			mw_remap_suits_page(&operation->patient,
					    *line / MW_SMALL_PAGE_SIZE * MW_SMALL_PAGE_SIZE,
					    operation->refusal);
	return found;
}

bool mw_operation_begin(struct mw_operation *operation, const struct mw_remap_request *request,
			struct mw_remap_result *result)
{
	struct mw_refusal *refusal = &result->refusal;

	*result = (struct mw_remap_result){};
	*operation = (struct mw_operation){
		request,
		result,
		refusal,
		.agent = { &operation->patient, refusal, -1 },
		.hops = { &operation->agent },
	};
	return mw_patient_open(&operation->patient, request->pid, refusal) &&
	       mw_remap_suits_kernel(refusal) && has_no_repair(operation) &&
	       mw_remap_suits_process(&operation->patient, 0, refusal) && has_fit_page(operation) &&
	       mw_operation_read_code(operation) && has_instruction_to_redirect(operation);
}

void mw_operation_end(struct mw_operation *operation)
{
	struct mw_refusal ending;

	operation->agent.refusal = &ending;
	if (operation->agent.socket >= 0 && !operation->is_kept)
		mw_agent_end(&operation->agent);
	mw_agent_close(&operation->agent);
	mw_layout_uninit(&operation->layout);
	mw_vec_free(&operation->strays);
	mw_vec_free(&operation->homes.list);
	mw_table_free(&operation->touch_numbers);
	mw_vec_free(&operation->touches.list);
	mw_hops_uninit(&operation->hops);
	mw_operation_forget_code(operation);
	mw_patient_close(&operation->patient);
}
