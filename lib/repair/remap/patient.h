/* SPDX-License-Identifier: GPL-2.0-only */
/* The process that is being repaired: its memory and its mappings. */
#ifndef MW_REPAIR_REMAP_PATIENT_H
#define MW_REPAIR_REMAP_PATIENT_H

#include <sys/types.h>

#include "finding/finding.h"
#include "repair/remap/refusal.h"

/* One line of /proc/PID/maps. @path is empty for memory without a name. */
struct mw_vma {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	bool writable;
	bool executable;
	bool shared;
	char *path;
};

/**
 * struct mw_patient - a process, locked against any other memwatchctl that would repair it
 * @tid: a thread that was alive when it was opened, for /proc/TID; the main one may have ended
 * @memory: /proc/PID/mem, which stays with this program even if the process executes another
 * @vmas: in order, as of the last mw_patient_refresh()
 * @patched: the mappings of code in which we have replaced pages
 */
struct mw_patient {
	pid_t pid;
	pid_t tid;
	int lock;
	int memory;
	MW_DECLARE_VEC(struct mw_vma) vmas;
	MW_DECLARE_VEC(struct mw_range) patched;
};

/* Close @patient either way. */
bool mw_patient_open(struct mw_patient *patient, pid_t pid, struct mw_refusal *refusal);
void mw_patient_close(struct mw_patient *patient);
/* Reads the mappings again. It fails if the process has ended, or has executed another program. */
bool mw_patient_refresh(struct mw_patient *patient, struct mw_refusal *refusal);

/* These two transfer all of it, or return false. */
bool mw_patient_read(const struct mw_patient *patient, uint64_t address, void *data, size_t size);
bool mw_patient_write(const struct mw_patient *patient, uint64_t address, const void *data,
		      size_t size);

const struct mw_vma *mw_patient_vma(const struct mw_patient *patient, uint64_t address);
/* Whether the page at @address starts code that memwatch has put there, in this repair or an earlier one. */
bool mw_patient_has_our_code(const struct mw_patient *patient, uint64_t address);

/**
 * struct mw_thread_wait - where a thread is blocked
 * @call: the number of its system call, or -1 if it is blocked outside of any, as by a page fault
 * @ip: the instruction that faulted, or the one after the call
 */
struct mw_thread_wait {
	long call;
	uint64_t arguments[6];
	uint64_t sp;
	uint64_t ip;
};

/* False if the thread is running, or is gone. */
bool mw_patient_thread_wait(const struct mw_patient *patient, pid_t tid,
			    struct mw_thread_wait *wait);

#endif
