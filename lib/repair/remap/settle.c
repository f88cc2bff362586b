// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread may be just past a gate as that is put in, or as it learns of a page. So after either change we
 * wait for such calls to end, and only then check that the process is still as it was.
 */
#include <elf.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/procfs.h"
#include "repair/remap/fitness.h"
#include "repair/remap/gated.h"
#include "repair/remap/operation.h"
#include "repair/remap/room.h"

/* A thread that has run for so long has made its call, or holds the lock that ours wait for. */
#define RUN_NS (2 * NSEC_PER_MSEC)
#define PATIENCE_NS (2 * NSEC_PER_SEC)
#define POLL_US 500

struct straggler {
	pid_t tid;
	uint64_t cpu_ns;
};

/* A sleep on a futex can last; mw_remap_suits_page() looks at those. */
static bool is_past_gates(const struct mw_patient *patient, const struct straggler *thread)
{
	struct mw_task_schedule schedule;
	struct mw_task_status status;
	struct mw_thread_wait wait;

	if (mw_patient_thread_wait(patient, thread->tid, &wait) && wait.call >= 0 &&
	    (wait.call == SYS_futex || !mw_call_is_gated(wait.call)))
		return true;
	return mw_procfs_status(thread->tid, &status) || status.dead ||
	       (!mw_procfs_schedule(patient->pid, thread->tid, &schedule) &&
		schedule.cpu_ns >= thread->cpu_ns + RUN_NS);
}

static bool wait_for_calls(struct mw_operation *operation)
{
	const struct mw_patient *patient = &operation->patient;
	uint64_t deadline = mw_now() + PATIENCE_NS;
	MW_DECLARE_VEC(struct straggler) threads = {};
	struct mw_pids tids = {};
	size_t nr_left;

	mw_procfs_threads(patient->pid, &tids);
	mw_vec_for_each(tid, &tids.list) {
		struct mw_task_schedule schedule = {};

		mw_procfs_schedule(patient->pid, *tid, &schedule);
		if (*tid != operation->agent.tid)
			*mw_vec_push(&threads) = (struct straggler){ *tid, schedule.cpu_ns };
	}
	do {
		usleep(POLL_US);
		for (size_t i = threads.count; i--;)
			if (is_past_gates(patient, &threads.items[i]))
				mw_vec_remove(&threads, i);
	} while (threads.count && mw_now() < deadline);
	nr_left = threads.count;
	mw_vec_free(&threads);
	mw_vec_free(&tids.list);
	if (!mw_patient_refresh(&operation->patient, operation->refusal))
		return false;
	return !nr_left ||
	       mw_refuse(
		       operation->refusal, MW_REMAP_SYSTEM_CALL,
		       "a thread stayed in a system call that could change its memory; try again");
}

static bool has_same_code(struct mw_operation *operation)
{
	mw_vec_for_each(vma, &operation->patient.vmas) {
		const struct mw_text *text = mw_texts_find(&operation->texts, vma->start);

		if (vma->executable && vma->inode &&
		    (!text || strcmp(text->path, vma->path) != 0 ||
		     vma->end > text->start + text->size))
			return mw_refuse(operation->refusal, MW_REMAP_SYSTEM_CALL,
					 "it has just loaded %s; try again", vma->path);
	}
	mw_vec_for_each(text, &operation->texts.list) {
		const struct mw_vma *vma = mw_patient_vma(&operation->patient, text->start);

		if (!vma || !vma->executable)
			return mw_refuse(operation->refusal, MW_REMAP_SYSTEM_CALL,
					 "it has just unloaded %s; try again", text->path);
	}
	return true;
}

/* The dynamic loader's first page, or in a static program its entry; 0 if that cannot be read. */
static uint64_t address_in_loader(const struct mw_patient *patient)
{
	int fd = mw_open_regular("/proc/%d/auxv", patient->tid);
	uint64_t base = 0, entry = 0;
	Elf64_auxv_t item;

	while (fd >= 0 && read(fd, &item, sizeof(item)) == sizeof(item)) {
		base = item.a_type == AT_BASE ? item.a_un.a_val : base;
		entry = item.a_type == AT_ENTRY ? item.a_un.a_val : entry;
	}
	if (fd >= 0)
		close(fd);
	return base ?: entry;
}

static bool guard(struct mw_operation *operation, uint64_t start, uint64_t size)
{
	struct mw_agent_request request = { .verb = MW_AGENT_GUARD,
					    .address = start,
					    .size = size };

	return mw_agent_order(&operation->agent, request, "watch over its memory");
}

static bool settle_gates(struct mw_operation *operation, bool of_loader)
{
	return mw_operation_install_gates(operation, of_loader) && wait_for_calls(operation) &&
	       has_same_code(operation);
}

/*
 * The loader comes first. If a patched library were unloaded unseen, undoing the repair would put its code
 * over whatever had come to lie there.
 */
static bool install_gates(struct mw_operation *operation)
{
	const struct mw_vma *loader =
		mw_patient_vma(&operation->patient, address_in_loader(&operation->patient));

	if (!loader)
		return mw_refuse(operation->refusal, MW_REMAP_CODE, "its loader cannot be found");
	mw_vec_for_each(module, &operation->modules)
		module->is_loader = !strcmp(module->text->path, loader->path);
	mw_vec_for_each(text, &operation->texts.list)
		if (!guard(operation, text->start, text->size))
			return false;
	return settle_gates(operation, true) && settle_gates(operation, false);
}

/* The signature of the C library's own registration has been looked for. */
static bool has_usual_signature(struct mw_operation *operation)
{
	uint32_t signature = operation->agent.rseq_signature;

	mw_vec_for_each(module, &operation->modules)
		if (signature && !mw_arch_has_restartable_code(module->text, 0) &&
		    mw_arch_has_restartable_code(module->text, signature))
			return mw_refuse(operation->refusal, MW_REMAP_CODE,
					 "%s has restartable sequences of its own kind",
					 module->text->path);
	return true;
}

bool mw_operation_open(struct mw_operation *operation)
{
	struct mw_agent *agent = &operation->agent;
	size_t sightings_size = sizeof(struct mw_sighting) << MW_SIGHTING_BITS;
	size_t counters_size = sizeof(struct mw_pass_counter) << MW_COUNTER_BITS;

	if (!mw_operation_goes_on(operation) || !mw_agent_load(agent) ||
	    !has_usual_signature(operation) || !install_gates(operation) ||
	    !mw_remap_suits_process(&operation->patient, agent->tid, operation->refusal))
		return false;
	operation->sightings = mw_room_anywhere(agent, sightings_size + counters_size + 1);
	operation->counters = operation->sightings + sightings_size;
	operation->ballast = operation->counters + counters_size;
	return operation->sightings;
}

/* The refusal is that of the busiest page. */
static bool keep_fit_homes(struct mw_operation *operation)
{
	struct mw_addresses *homes = &operation->homes;
	struct mw_refusal later;
	size_t count = 0;

	for (size_t i = 0; i < min(homes->list.count, 2 * MW_MAX_SPLIT_PAGES); i++)
		if (count < MW_MAX_SPLIT_PAGES &&
		    mw_remap_suits_page(&operation->patient, homes->list.items[i],
					i ? &later : operation->refusal))
			homes->list.items[count++] = homes->list.items[i];
	homes->list.count = count;
	return count;
}

/* They are checked beforehand too, since a call on a guarded page that is not split would end the repair. */
bool mw_operation_guard_homes(struct mw_operation *operation)
{
	if (!mw_patient_refresh(&operation->patient, operation->refusal) ||
	    !keep_fit_homes(operation))
		return false;
	mw_vec_for_each(home, &operation->homes.list)
		if (!guard(operation, *home, MW_SMALL_PAGE_SIZE))
			return false;
	return wait_for_calls(operation) && keep_fit_homes(operation);
}
