// SPDX-License-Identifier: GPL-2.0-only
/*
 * Recording code shows which thread uses which bytes. The repair is then tried, and each instruction that
 * keeps faulting on the empty page is added, until the page is left in peace.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/compat.h"
#include "process/procfs.h"
#include "repair/remap/operation.h"
#include "repair/remap/routines.h"

#define MAX_ROUNDS 8
#define TRIAL_NS (20 * NSEC_PER_MSEC)
#define MAX_TRIES 12
/* One fault is no reason to slow an instruction down for all of its users, as in memcpy(). */
#define MIN_FAULTS 2
#define FIRST_REST_NS (10 * NSEC_PER_MSEC)
#define MAX_REST_NS (500 * NSEC_PER_MSEC)

struct suspect {
	struct mw_hot_access access;
	unsigned int nr_faults;
};

struct suspects {
	MW_DECLARE_VEC(struct suspect) list;
};

/* It has the instructions of the layout so far, and no pages. */
static bool install_recording(struct mw_operation *operation)
{
	struct mw_remap_layout recording = {};
	struct mw_refusal why_not;
	bool done;

	mw_vec_for_each(instruction, &operation->request->instructions)
		if (mw_operation_can_redirect(operation, *instruction, false, &why_not))
			mw_layout_access(&recording, *instruction);
	mw_vec_for_each(access, &operation->layout.accesses)
		mw_layout_access(&recording, access->instruction);
	mw_vec_for_each(stray, &operation->strays)
		mw_layout_access(&recording, stray->instruction);
	done = mw_operation_install(operation, &recording, operation->sightings, 0);
	mw_layout_uninit(&recording);
	return done;
}

static bool find_homes(struct mw_operation *operation)
{
	uint64_t deadline = mw_now() + operation->request->patience_ns;

	for (uint64_t rest_ns = FIRST_REST_NS;; rest_ns = min(2 * rest_ns, MAX_REST_NS)) {
		bool contends;

		if (!mw_operation_goes_on(operation) || !mw_operation_survey(operation))
			return false;
		contends = mw_layout_find_pages(&operation->touches, &operation->homes);
		if (operation->homes.list.count)
			return mw_operation_guard_homes(operation);
		if (contends)
			return mw_refuse(operation->refusal, MW_REMAP_SAME_BYTES,
					 "its threads use the same bytes, wherever those lie");
		if (mw_now() >= deadline)
			return mw_refuse(
				operation->refusal, MW_REMAP_IDLE,
				"its threads did not contend while memwatch waited for that");
		/* Threads that came one after the other would look as if they had met. */
		mw_vec_free(&operation->touches.list);
		mw_table_free(&operation->touch_numbers);
		usleep(rest_ns / NSEC_PER_USEC);
	}
}

static bool is_moved(const struct mw_remap_layout *layout, uint64_t address)
{
	mw_vec_for_each(page, &layout->pages)
		if (address - page->home < MW_SMALL_PAGE_SIZE)
			return page->map.group[address - page->home];
	return false;
}

static bool is_no_futex_word(struct mw_operation *operation, const struct mw_thread_wait *wait)
{
	return wait->call != SYS_futex || !is_moved(&operation->layout, wait->arguments[0]) ||
	       mw_refuse(
		       operation->refusal, MW_REMAP_FUTEX,
		       "its threads sleep on a lock among the contended bytes, which the kernel must find in its place");
}

static bool has_no_sleepers(struct mw_operation *operation)
{
	struct mw_thread_wait wait;
	struct mw_pids tids = {};
	bool has_none = true;

	mw_procfs_threads(operation->patient.pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		if (mw_patient_thread_wait(&operation->patient, *tid, &wait))
			has_none = has_none && is_no_futex_word(operation, &wait);
	mw_vec_free(&tids.list);
	return has_none;
}

static bool install_repair(struct mw_operation *operation)
{
	struct mw_remap_layout *layout = &operation->layout;
	struct mw_remap_result *result = operation->result;

	mw_layout_uninit(layout);
	mw_layout_init(layout, &operation->touches, &operation->homes);
	mw_vec_for_each(stray, &operation->strays)
		mw_layout_access(layout, stray->instruction)->pages |= stray->pages;
	mw_routines_find(layout, &operation->touches);
	result->nr_pages = layout->pages.count;
	result->nr_instructions = layout->accesses.count;
	result->nr_groups = 0;
	mw_vec_for_each(page, &layout->pages)
		result->nr_groups += page->nr_groups - 1;
	return has_no_sleepers(operation) &&
	       mw_operation_install(operation, layout, 0, operation->counters);
}

/* The agent knows threads by their ids in the patient's own namespace. */
static pid_t our_id_of(const struct mw_operation *operation, uint64_t inner)
{
	struct mw_pids tids = {};
	pid_t found = 0;

	if (operation->agent.status.tid == (uint32_t)operation->agent.tid)
		return (pid_t)inner;
	mw_procfs_threads(operation->patient.pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		if (!found && mw_procfs_status_number(*tid, "NSpid:", 0) == (long)inner)
			found = *tid;
	mw_vec_free(&tids.list);
	return found;
}

static uint32_t page_bit_of(const struct mw_operation *operation, uint64_t address)
{
	for (size_t i = 0; i < operation->homes.list.count; i++)
		if (address - operation->homes.list.items[i] < MW_SMALL_PAGE_SIZE)
			return 1U << i;
	return 0;
}

static void suspect(struct suspects *suspects, uint64_t instruction, uint32_t page)
{
	mw_vec_for_each(known, &suspects->list) {
		if (known->access.instruction == instruction) {
			known->access.pages |= page;
			known->nr_faults++;
			return;
		}
	}
	*mw_vec_push(&suspects->list) = (struct suspect){ { instruction, page }, 1 };
}

static bool examine(struct mw_operation *operation, const struct mw_agent_fault *fault,
		    struct suspects *suspects)
{
	uint32_t page = page_bit_of(operation, fault->address);
	struct mw_thread_wait wait;

	if (!page)
		mw_fail(&operation->culprit, 0, "it forks");
	else if (!mw_patient_thread_wait(&operation->patient, our_id_of(operation, fault->tid),
					 &wait))
		return true;
	else if (wait.call >= 0)
		mw_fail(&operation->culprit, 0, "the kernel uses the page for %s",
			wait.call == SYS_futex ? "a lock that threads sleep on" : "a system call");
	else
		suspect(suspects, mw_operation_original_of(operation, wait.ip), page);
	return !page || is_no_futex_word(operation, &wait);
}

static bool is_redirected(const struct mw_operation *operation, const struct mw_hot_access *wanted)
{
	mw_vec_for_each(access, &operation->layout.accesses)
		if (access->instruction == wanted->instruction)
			return !(wanted->pages & ~access->pages);
	return false;
}

static void convict(struct mw_operation *operation, const struct suspect *suspect)
{
	struct mw_refusal why_not;

	if (is_redirected(operation, &suspect->access))
		mw_fail(&operation->culprit, 0,
			"an access spans the bytes of several threads, or has no room for a jump");
	else if (!mw_operation_can_redirect(operation, suspect->access.instruction, true, &why_not))
		operation->culprit = why_not.why;
	else if (suspect->nr_faults >= MIN_FAULTS)
		*mw_vec_push(&operation->strays) = suspect->access;
}

static bool try_once(struct mw_operation *operation, uint64_t duration_ns,
		     struct suspects *suspects)
{
	struct mw_agent_request request = { .verb = MW_AGENT_TRY, .duration_ns = duration_ns };
	const struct mw_agent_status *status = &operation->agent.status;

	if (!mw_agent_ask(&operation->agent, request))
		return false;
	if (status->error == -EBUSY)
		mw_fail(&operation->culprit, 0, "the page is pinned, as for a device");
	for (size_t i = 0; i < status->nr_faults; i++)
		if (!examine(operation, &status->faults[i], suspects))
			return false;
	return mw_agent_poll(&operation->agent);
}

static bool find_strays(struct mw_operation *operation)
{
	struct suspects suspects = {};
	uint64_t spent_ns = 0;
	bool done = true;

	for (int i = 0; done && i < MAX_TRIES && spent_ns < TRIAL_NS; i++) {
		uint64_t began = mw_now();

		done = try_once(operation, TRIAL_NS - spent_ns, &suspects);
		spent_ns += mw_now() - began;
		/* The threads that have faulted must get past that instruction. */
		usleep(MW_ROLLBACK_PAUSE_NS / NSEC_PER_USEC / 4);
	}
	mw_vec_for_each(suspect, &suspects.list)
		convict(operation, suspect);
	mw_vec_free(&suspects.list);
	return done;
}

bool mw_operation_learn(struct mw_operation *operation)
{
	if (!install_recording(operation) || !find_homes(operation))
		return false;
	for (int round = 1;; round++) {
		size_t nr_strays = operation->strays.count;

		if (!install_repair(operation) || !find_strays(operation))
			return false;
		if (operation->strays.count == nr_strays || round == MAX_ROUNDS)
			return true;
		if (!install_recording(operation) || !mw_operation_survey(operation))
			return false;
	}
}
