// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "process/procfs.h"
#include "repair/remap/patient.h"
#include "repair/remap/protocol.h"

static bool refuse_opening(struct mw_refusal *refusal, int err)
{
	if (err == EACCES || err == EPERM)
		return mw_refuse(refusal, MW_REMAP_NOT_PERMITTED,
				 "that takes the right to trace it; use sudo");
	if (err == ENOENT || err == ESRCH)
		return mw_refuse(refusal, MW_REMAP_ENDED, "it has ended");
	return mw_refuse(refusal, MW_REMAP_FAILED, "its memory cannot be opened: %s",
			 strerror(err));
}

bool mw_patient_open(struct mw_patient *patient, pid_t pid, struct mw_refusal *refusal)
{
	char path[32];

	*patient = (struct mw_patient){ pid, mw_procfs_live_thread(pid) ?: pid, -1, -1 };
	snprintf(path, sizeof(path), "/proc/%d/mem", patient->tid);
	patient->memory = open(path, O_RDWR | O_CLOEXEC);
	if (patient->memory < 0)
		return refuse_opening(refusal, errno);
	/* Of this file, since only those who may repair the process can open it. */
	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	patient->lock = open(path, O_RDONLY | O_CLOEXEC);
	if (patient->lock >= 0 && flock(patient->lock, LOCK_EX | LOCK_NB))
		return mw_refuse(refusal, MW_REMAP_IN_PLACE,
				 "another memwatchctl is at work on it; wait for that to end");
	return mw_patient_refresh(patient, refusal);
}

static void forget_vmas(struct mw_patient *patient)
{
	mw_vec_for_each(vma, &patient->vmas)
		free(vma->path);
	mw_vec_free(&patient->vmas);
}

void mw_patient_close(struct mw_patient *patient)
{
	forget_vmas(patient);
	mw_vec_free(&patient->patched);
	if (patient->memory >= 0)
		close(patient->memory);
	if (patient->lock >= 0)
		close(patient->lock);
	patient->memory = patient->lock = -1;
}

static void take_vma(void *context, pid_t pid, const struct mw_map_event *event)
{
	struct mw_patient *patient = context;

	*mw_vec_push(&patient->vmas) = (struct mw_vma){
		event->start,	   event->end,	  event->offset,
		event->device,	   event->inode,  event->writable,
		event->executable, event->shared, mw_strdup(event->path),
	};
}

/* Once its address space is gone, a read gives nothing, where one of an unmapped address fails. */
static bool has_same_program(const struct mw_patient *patient)
{
	char byte;

	return pread(patient->memory, &byte, 1, 0) != 0;
}

bool mw_patient_refresh(struct mw_patient *patient, struct mw_refusal *refusal)
{
	forget_vmas(patient);
	patient->tid = mw_procfs_live_thread(patient->pid) ?: patient->pid;
	mw_procfs_mappings(patient->pid, patient->tid, take_vma, patient);
	if (patient->vmas.count && has_same_program(patient))
		return true;
	return mw_refuse(refusal, MW_REMAP_ENDED, "it has ended, or has executed another program");
}

bool mw_patient_read(const struct mw_patient *patient, uint64_t address, void *data, size_t size)
{
	return pread(patient->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool mw_patient_write(const struct mw_patient *patient, uint64_t address, const void *data,
		      size_t size)
{
	return pwrite(patient->memory, data, size, (off_t)address) == (ssize_t)size;
}

static int compare_to_vma(const void *key, const void *item)
{
	const struct mw_vma *vma = item;
	uint64_t address = *(const uint64_t *)key;

	return address < vma->start ? -1 : address >= vma->end;
}

const struct mw_vma *mw_patient_vma(const struct mw_patient *patient, uint64_t address)
{
	if (!patient->vmas.count)
		return NULL;
	return bsearch(&address, patient->vmas.items, patient->vmas.count,
		       sizeof(*patient->vmas.items), compare_to_vma);
}

bool mw_patient_has_our_code(const struct mw_patient *patient, uint64_t address)
{
	const struct mw_vma *vma = mw_patient_vma(patient, address);
	char mark[sizeof(MW_CODE_MARK) - 1];

	mw_vec_for_each(range, &patient->patched)
		if (address >= range->start && address < range->end)
			return true;
	return vma && vma->executable && !vma->writable && !vma->inode &&
	       mw_patient_read(patient, address, mark, sizeof(mark)) &&
	       !memcmp(mark, MW_CODE_MARK, sizeof(mark));
}

bool mw_patient_thread_wait(const struct mw_patient *patient, pid_t tid,
			    struct mw_thread_wait *wait)
{
	uint64_t *arguments = wait->arguments;
	char text[256];

	*wait = (struct mw_thread_wait){};
	if (mw_read_text(text, sizeof(text), "/proc/%d/task/%d/syscall", patient->pid, tid))
		return false;
	if (sscanf(text, "-1 %" SCNx64 " %" SCNx64, &wait->sp, &wait->ip) == 2) {
		wait->call = -1;
		return true;
	}
	return sscanf(text,
		      "%ld %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64 " %" SCNx64
		      " %" SCNx64 " %" SCNx64,
		      &wait->call, arguments, arguments + 1, arguments + 2, arguments + 3,
		      arguments + 4, arguments + 5, &wait->sp, &wait->ip) == 9;
}
