// SPDX-License-Identifier: GPL-2.0-only
/* The checks of fitness.h that concern one mapping: that of a contended page, or of code. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/compat.h"
#include "base/text.h"
#include "machine/page.h"
#include "repair/remap/fitness.h"
#include "repair/remap/gated.h"
#include "repair/remap/loaded.h"
#include "repair/remap/threads.h"

#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_GUARD (UINT64_C(1) << 58)
#define PAGEMAP_BATCH 512
#define MAX_GUARD_SIZE (UINT64_C(1) << 20)
/* glibc reserves its arenas in aligned pieces of this size, and leaves the unused end of each inaccessible. */
#define ARENA_SIZE (UINT64_C(64) << 20)

/**
 * struct details - what smaps says of a mapping
 * @flags: its line of VmFlags, in which each is followed by a space
 * @guard_size: of the inaccessible anonymous mapping just below it, or 0
 */
struct details {
	uint64_t start;
	uint64_t end;
	char flags[256];
	long protection_key;
	uint64_t guard_size;
};

static const struct {
	const char *flag;
	const char *what;
} unfit_flags[] = {
	{ " ht ", "in a page of hugetlbfs" },
	{ " lo ", "locked" },
	{ " io ", "a device's" },
	{ " pf ", "a device's" },
	{ " mm ", "a device's" },
	{ " sl ", "sealed" },
	{ " dp ", "droppable" },
	{ " dc ", "marked MADV_DONTFORK" },
	{ " wf ", "marked MADV_WIPEONFORK" },
};

static bool read_details(const struct mw_patient *patient, uint64_t address,
			 struct details *details, struct mw_refusal *refusal)
{
	bool is_guard = false, found = false;
	char path[64], *line = NULL;
	size_t size = 0;
	FILE *smaps;

	*details = (struct details){};
	snprintf(path, sizeof(path), "/proc/%d/task/%d/smaps", patient->pid, patient->tid);
	smaps = fopen(path, "re");
	while (smaps && !found && getline(&line, &size, smaps) > 0) {
		uint64_t start, end, inode;
		char access[5];

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*x %*x:%*x %" SCNu64, &start, &end,
			   access, &inode) == 4) {
			uint64_t below = start == details->end ? start - details->start : 0;

			*details =
				(struct details){ start, end, .guard_size = is_guard ? below : 0 };
			is_guard = !inode && !strcmp(access, "---p");
		} else if (mw_text_starts_with(line, "VmFlags:")) {
			snprintf(details->flags, sizeof(details->flags), "%s", line);
			found = details->start <= address && address < details->end;
		} else if (mw_text_starts_with(line, "ProtectionKey:")) {
			details->protection_key = strtol(strchr(line, ':') + 1, NULL, 10);
		}
	}
	free(line);
	if (smaps)
		fclose(smaps);
	if (!found && !mw_thread_state(patient->pid, patient->tid))
		return mw_refuse(refusal, MW_REMAP_ENDED, "it has ended");
	return found || mw_refuse(refusal, MW_REMAP_MAPPING, "it no longer has memory at %#" PRIx64,
				  address);
}

static bool read_pagemap(const struct mw_patient *patient, uint64_t address, uint64_t *entries,
			 size_t count)
{
	ssize_t size = (ssize_t)(count * sizeof(*entries));
	char path[64];
	bool whole;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/pagemap", patient->pid, patient->tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	whole = pread(fd, entries, size,
		      (off_t)(address / MW_SMALL_PAGE_SIZE * sizeof(*entries))) == size;
	close(fd);
	return whole;
}

static bool is_in_data_segment(const struct mw_patient *patient, const struct mw_vma *vma,
			       uint64_t page)
{
	struct mw_loaded_file file;

	if (!mw_loaded_file_of(patient, vma, &file))
		return false;
	for (unsigned int i = 0; i < file.nr_segments; i++) {
		const Elf64_Phdr *segment = &file.segments[i];

		/* A file that is mapped in one piece has other offsets there. */
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
		    page + MW_SMALL_PAGE_SIZE > segment->p_vaddr &&
		    page < segment->p_vaddr + segment->p_memsz &&
		    vma->start - vma->offset == segment->p_vaddr - segment->p_offset)
			return true;
	}
	return false;
}

/* What is wrong with this kind of memory, or NULL. */
static const char *mapping_obstacle(const struct mw_patient *patient, const struct mw_vma *vma,
				    uint64_t page, const struct details *details)
{
	if (vma->shared)
		return "in a shared mapping, which other processes may use";
	if (!vma->writable)
		return "not writable";
	if (vma->executable)
		return "executable";
	for (size_t i = 0; i < ARRAY_SIZE(unfit_flags); i++)
		if (strstr(details->flags, unfit_flags[i].flag))
			return unfit_flags[i].what;
	if (details->protection_key)
		return "under a protection key";
	if (vma->inode && !is_in_data_segment(patient, vma, page))
		return "mapped from a file";
	return NULL;
}

/* Since Linux 6.13, a guard can be a mark on the mapping's own first page. */
static bool looks_like_stack(const struct mw_patient *patient, const struct mw_vma *vma,
			     const struct details *details)
{
	uint64_t first;

	if (strstr(details->flags, " gd "))
		return true;
	if (vma->inode || !strcmp(vma->path, "[heap]"))
		return false;
	if (details->guard_size && details->guard_size <= MAX_GUARD_SIZE &&
	    details->start % ARENA_SIZE)
		return true;
	return read_pagemap(patient, details->start, &first, 1) && first & PAGEMAP_GUARD;
}

static bool is_in_page(uint64_t address, uint64_t page)
{
	return address - page < MW_SMALL_PAGE_SIZE;
}

/* A stack that came from malloc() does not make a stack of the whole heap. */
static bool shares_stack(const struct mw_vma *vma, uint64_t page, uint64_t on_stack)
{
	if (!strcmp(vma->path, "[heap]"))
		return is_in_page(on_stack, page);
	return vma->start <= on_stack && on_stack < vma->end;
}

/* glibc keeps this list at the top of each stack but the main one, so it gives away a running thread's too. */
static uint64_t robust_list_of(pid_t tid)
{
	uint64_t head;
	size_t size;

	return syscall(SYS_get_robust_list, tid, &head, &size) ? 0 : head;
}

static bool waits_for_kernel_write(const struct mw_thread_wait *wait, uint64_t page)
{
	unsigned int operation = wait->arguments[1];

	if (wait->call != SYS_futex || !mw_futex_is_gated(operation))
		return false;
	return is_in_page(wait->arguments[0], page) ||
	       ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT_REQUEUE_PI &&
		is_in_page(wait->arguments[4], page));
}

static bool refuse_stack(uint64_t page, struct mw_refusal *refusal)
{
	return mw_refuse(refusal, MW_REMAP_STACK,
			 "the memory at %#" PRIx64
			 " is on a thread's stack; move the data to the heap, or pad it",
			 page);
}

static bool suits_thread(const struct mw_patient *patient, pid_t tid, const struct mw_vma *vma,
			 uint64_t page, struct mw_refusal *refusal)
{
	struct mw_thread_wait wait;

	if (tid != patient->pid && shares_stack(vma, page, robust_list_of(tid)))
		return refuse_stack(page, refusal);
	if (!mw_patient_thread_wait(patient, tid, &wait))
		return true;
	if (shares_stack(vma, page, wait.sp))
		return refuse_stack(page, refusal);
	if (waits_for_kernel_write(&wait, page))
		return mw_refuse(
			refusal, MW_REMAP_FUTEX,
			"its thread %d waits for a priority-inheriting lock in the page at %#" PRIx64
			", to which the kernel must be able to write",
			tid, page);
	return true;
}

bool mw_remap_suits_page(const struct mw_patient *patient, uint64_t page,
			 struct mw_refusal *refusal)
{
	const struct mw_vma *vma = mw_patient_vma(patient, page);
	struct mw_pids tids = {};
	struct details details;
	const char *obstacle;
	bool suits = true;

	if (!vma)
		return mw_refuse(refusal, MW_REMAP_MAPPING, "it has no memory at %#" PRIx64, page);
	if (!read_details(patient, page, &details, refusal))
		return false;
	obstacle = mapping_obstacle(patient, vma, page, &details);
	if (obstacle)
		return mw_refuse(refusal, MW_REMAP_MAPPING, "the memory at %#" PRIx64 " is %s",
				 page, obstacle);
	if (looks_like_stack(patient, vma, &details))
		return refuse_stack(page, refusal);
	/* The agent is left out: the kernel may have joined its memory, stack and all, to the program's. */
	mw_program_threads(patient->pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		suits = suits && suits_thread(patient, *tid, vma, page, refusal);
	mw_vec_free(&tids.list);
	return suits;
}

static bool refuse_code(const struct mw_vma *vma, const char *why, struct mw_refusal *refusal)
{
	char *path = mw_text_copy(vma->path);

	mw_refuse(refusal, MW_REMAP_CODE, "the code of %s %s", path, why);
	free(path);
	return false;
}

bool mw_remap_suits_code(const struct mw_patient *patient, const struct mw_vma *vma,
			 struct mw_refusal *refusal)
{
	uint64_t entries[PAGEMAP_BATCH];
	struct details details;

	if (!read_details(patient, vma->start, &details, refusal))
		return false;
	if (strstr(details.flags, " sl "))
		return refuse_code(vma, "is sealed", refusal);
	for (uint64_t at = vma->start; at < vma->end; at += PAGEMAP_BATCH * MW_SMALL_PAGE_SIZE) {
		size_t count = min((vma->end - at) / MW_SMALL_PAGE_SIZE, PAGEMAP_BATCH);

		if (!read_pagemap(patient, at, entries, count))
			return refuse_code(vma, "cannot be looked up in its pagemap", refusal);
		for (size_t i = 0; i < count; i++)
			if (entries[i] & (MW_PAGEMAP_PRESENT | PAGEMAP_SWAPPED) &&
			    !(entries[i] & MW_PAGEMAP_FILE_OR_SHARED))
				return refuse_code(
					vma,
					"has been changed in memory, as by a breakpoint, a uprobe, a text relocation or a hot patch",
					refusal);
	}
	return true;
}
