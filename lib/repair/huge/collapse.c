// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/file.h"
#include "finding/repair_plan.h"
#include "machine/page.h"
#include "process/page_sizes.h"
#include "process/procfs.h"
#include "repair/huge/collapse.h"
#include "repair/pages.h"

#define MIN_OWN_BYTES ((uint64_t)(MW_REPAIR_MIN_DENSITY * MW_HUGE_PAGE_SIZE))
/* EAGAIN means that a page was locked or referenced just then. */
#define MAX_TRIES 3
#define RETRY_NS NSEC_PER_MSEC
/* Before each such failure the kernel has compacted memory, which slows the whole machine. */
#define MAX_SHORTAGES 4

/**
 * struct residence - how much of a piece of memory, no larger than a huge page, is resident
 * @mapped_bytes: with the pages that a fork has left shared, and the zero page where it was only read
 * @own_bytes: without them; a huge page replaces these, and the rest of it is extra
 */
struct residence {
	uint64_t mapped_bytes;
	uint64_t own_bytes;
};

/* Gives the time since the step @began. */
static uint64_t end_step(struct mw_collapser *collapser, uint64_t began)
{
	uint64_t step_ns = mw_now() - began;

	collapser->busy_ns += step_ns;
	collapser->longest_step_ns = max(collapser->longest_step_ns, step_ns);
	return step_ns;
}

enum mw_huge_obstacle mw_collapser_open(struct mw_collapser *collapser)
{
	uint64_t began = mw_now();
	char path[32];
	FILE *smaps;

	collapser->pagemap = -1;
	collapser->pidfd = mw_pidfd_open(collapser->pid);
	if (collapser->pidfd < 0)
		return MW_HUGE_ENDED;
	collapser->pagemap = mw_pagemap_open(collapser->pid, collapser->pid);
	if (collapser->pagemap < 0)
		return collapser->pagemap == -EACCES ? MW_HUGE_NOT_PERMITTED : MW_HUGE_ENDED;
	snprintf(path, sizeof(path), "/proc/%d/smaps", collapser->pid);
	smaps = fopen(path, "re");
	if (!smaps)
		return errno == EACCES ? MW_HUGE_NOT_PERMITTED : MW_HUGE_ENDED;
	mw_huge_mappings_read(&collapser->mappings, smaps);
	fclose(smaps);
	end_step(collapser, began);
	return collapser->mappings.list.count ? mw_huge_obstacle_in_settings(collapser->pid) :
						MW_HUGE_ENDED;
}

void mw_collapser_close(struct mw_collapser *collapser)
{
	if (collapser->pidfd >= 0)
		close(collapser->pidfd);
	if (collapser->pagemap >= 0)
		close(collapser->pagemap);
	mw_vec_free(&collapser->mappings.list);
	mw_table_free(&collapser->seen);
}

static bool read_text(const char *path, char *text, size_t size)
{
	return !mw_read_text(text, size, "%s", path);
}

struct mw_headroom mw_headroom_of_process(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	return mw_headroom_of(path, read_text);
}

/* The huge page is charged to the process before the small ones are freed, so all of it must fit. */
static enum mw_huge_obstacle obstacle_in_limits(const struct mw_collapser *collapser,
						struct mw_headroom headroom)
{
	static const enum mw_huge_obstacle by_limit[] = {
		[MW_LIMIT_UNKNOWN] = MW_HUGE_LIMIT_UNKNOWN,
		[MW_LIMIT_OF_CGROUP] = MW_HUGE_CGROUP_FULL,
		[MW_LIMIT_OF_MACHINE] = MW_HUGE_MACHINE_FULL,
	};

	if (headroom.bytes >= collapser->planned_bytes + MW_HUGE_PAGE_SIZE)
		return MW_HUGE_NO_OBSTACLE;
	return !mw_procfs_live_thread(collapser->pid) ? MW_HUGE_ENDED : by_limit[headroom.limit];
}

static int take_step(struct mw_collapser *collapser, uint64_t start)
{
	int err = -EAGAIN;

	for (unsigned int tries = 0; err == -EAGAIN && tries < MAX_TRIES; tries++) {
		uint64_t began = mw_now(), step_ns;

		err = mw_huge_advise_collapse(collapser->pidfd, start, MW_HUGE_PAGE_SIZE);
		step_ns = end_step(collapser, began);
		if (collapser->takes_turns || err == -EAGAIN)
			usleep((err == -EAGAIN ? max(step_ns, RETRY_NS) : step_ns) / NSEC_PER_USEC);
	}
	return err;
}

static enum mw_huge_obstacle judge_step(struct mw_collapser *collapser, int err)
{
	collapser->nr_shortages = err == -ENOMEM ? collapser->nr_shortages + 1 : 0;
	switch (-err) {
	case 0:
		return MW_HUGE_NO_OBSTACLE;
	case EAGAIN:
		return MW_HUGE_BUSY;
	case ENOMEM:
		if (collapser->nr_shortages == MAX_SHORTAGES)
			collapser->stop = MW_HUGE_FRAGMENTED;
		return MW_HUGE_FRAGMENTED;
	case EBUSY:
		return collapser->stop = MW_HUGE_CGROUP_FULL;
	case ESRCH:
		return collapser->stop = MW_HUGE_ENDED;
	case EPERM:
	case EACCES:
		return collapser->stop = MW_HUGE_NOT_PERMITTED;
	default:
		return MW_HUGE_REFUSED;
	}
}

static void note_interruption(struct mw_collapser *collapser)
{
	if (!collapser->stop && collapser->is_interrupted && collapser->is_interrupted())
		collapser->stop = MW_HUGE_INTERRUPTED;
}

static enum mw_huge_obstacle collapse_piece(struct mw_collapser *collapser, uint64_t start,
					    uint64_t extra_bytes)
{
	struct mw_headroom headroom;

	note_interruption(collapser);
	if (collapser->stop)
		return collapser->stop;
	headroom = mw_headroom_of_process(collapser->pid);
	collapser->stop = obstacle_in_limits(collapser, headroom);
	if (collapser->stop)
		return collapser->stop;
	/* The process may need all of its limit later, however much room there is now. */
	if (extra_bytes && headroom.limit == MW_LIMIT_OF_CGROUP)
		return MW_HUGE_SPARSE;
	/* A huge page goes to the node that has the most of it, and of equals always to the first. */
	if (mw_pages_are_interleaved(collapser->pid, start))
		return MW_HUGE_INTERLEAVED;
	if (!collapser->dry_run)
		return judge_step(collapser, take_step(collapser, start));
	collapser->planned_bytes += extra_bytes;
	return MW_HUGE_NO_OBSTACLE;
}

/* Returns false if the process no longer has the address space that @pagemap was opened on. */
static bool read_residence(int pagemap, struct mw_range piece, struct residence *residence)
{
	size_t count = (piece.end - piece.start) / MW_SMALL_PAGE_SIZE;
	uint64_t entries[MW_PAGES_A_HUGE_PAGE] = {};
	off_t offset = (off_t)(piece.start / MW_SMALL_PAGE_SIZE * sizeof(*entries));

	*residence = (struct residence){};
	if (pread(pagemap, entries, count * sizeof(*entries), offset) <= 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!(entries[i] & MW_PAGEMAP_PRESENT))
			continue;
		residence->mapped_bytes += MW_SMALL_PAGE_SIZE;
		residence->own_bytes += entries[i] & MW_PAGEMAP_EXCLUSIVE ? MW_SMALL_PAGE_SIZE : 0;
	}
	return true;
}

static enum mw_huge_obstacle obstacle_in_piece(const struct mw_huge_mapping *mapping,
					       struct mw_range piece, struct residence residence)
{
	if (mapping->obstacle)
		return mapping->obstacle;
	if (piece.end - piece.start < MW_HUGE_PAGE_SIZE)
		return MW_HUGE_AT_EDGE;
	if (residence.own_bytes >= MIN_OWN_BYTES)
		return MW_HUGE_NO_OBSTACLE;
	return mapping->shared_bytes && residence.mapped_bytes >= MIN_OWN_BYTES ?
		       MW_HUGE_COPY_ON_WRITE :
		       MW_HUGE_SPARSE;
}

/* 1 or 0, or -EOPNOTSUPP if the kernel does not tell. */
static int is_huge(const struct mw_collapser *collapser, const struct mw_huge_mapping *mapping,
		   struct mw_range piece)
{
	int answer = mw_pagemap_is_huge(collapser->pagemap, piece.start);

	if (answer == -EOPNOTSUPP && mapping->huge_bytes)
		answer = mw_pagemap_is_contiguous(collapser->pagemap, piece.start);
	return answer == -EOPNOTSUPP ? answer : answer > 0;
}

/* Collapsing a huge page does nothing. If it is unknown which ones were, the mapping tells how many. */
static bool guess_was_huge(struct mw_collapser *collapser, const struct mw_huge_mapping *mapping)
{
	if (collapser->guessed_in != mapping->range.start)
		collapser->guessed_bytes = 0;
	collapser->guessed_in = mapping->range.start;
	collapser->guessed_bytes += MW_HUGE_PAGE_SIZE;
	return collapser->guessed_bytes <= mapping->huge_bytes;
}

static bool is_new(struct mw_collapser *collapser, uint64_t start)
{
	if (mw_table_get(&collapser->seen, start))
		return false;
	mw_table_set(&collapser->seen, start, collapser);
	return true;
}

static void treat_piece(struct mw_collapser *collapser, const struct mw_huge_mapping *mapping,
			struct mw_range piece, struct residence residence,
			struct mw_collapse_counts *counts)
{
	/* In a mapping that shares nothing, a page that is not its own is the zero page. */
	uint64_t resident = mapping->shared_bytes ? residence.mapped_bytes : residence.own_bytes;
	uint64_t extra_bytes = MW_HUGE_PAGE_SIZE - residence.own_bytes;
	enum mw_huge_obstacle obstacle = MW_HUGE_NO_OBSTACLE;
	int huge;

	if (!resident || !is_new(collapser, piece.start))
		return;
	counts->resident += resident;
	huge = is_huge(collapser, mapping, piece);
	if (huge != 1) {
		obstacle = obstacle_in_piece(mapping, piece, residence);
		obstacle = obstacle ?: collapse_piece(collapser, piece.start, extra_bytes);
	}
	if (obstacle) {
		counts->left[obstacle] += resident;
	} else if (huge == 1 || (huge && !extra_bytes && guess_was_huge(collapser, mapping))) {
		counts->already_huge += resident;
	} else {
		counts->collapsed += MW_HUGE_PAGE_SIZE;
		counts->extra += extra_bytes;
	}
}

/* Nothing will be done to it, so its pages are not worth looking at one by one. */
static void count_untreatable(const struct mw_huge_mapping *mapping, struct mw_range part,
			      struct mw_collapse_counts *counts)
{
	uint64_t size = part.end - part.start;
	uint64_t resident = mapping->is_hugetlb ? size : min(size, mapping->resident_bytes);
	uint64_t huge = mapping->is_hugetlb ? size : min(resident, mapping->huge_bytes);

	counts->resident += resident;
	counts->already_huge += huge;
	counts->left[mapping->obstacle] += resident - huge;
}

void mw_collapse(struct mw_collapser *collapser, const struct mw_huge_mapping *mapping,
		 struct mw_range part, struct mw_collapse_counts *counts)
{
	uint64_t found_bytes = 0;

	/* What is left for its stride is gone through all the same, so that no other finding takes it. */
	if ((mapping->obstacle && mapping->obstacle != MW_HUGE_CONFLICTING_STRIDE) ||
	    mapping->is_hugetlb) {
		if (part.start < part.end && is_new(collapser, part.start))
			count_untreatable(mapping, part, counts);
		return;
	}
	/* A mapping may reserve terabytes beyond what it has in memory. */
	for (uint64_t at = part.start - part.start % MW_HUGE_PAGE_SIZE;
	     at < part.end && found_bytes < mapping->resident_bytes; at += MW_HUGE_PAGE_SIZE) {
		struct mw_range piece = { max(at, mapping->range.start),
					  min(at + MW_HUGE_PAGE_SIZE, mapping->range.end) };
		struct residence residence;

		if (!read_residence(collapser->pagemap, piece, &residence)) {
			collapser->stop = MW_HUGE_ENDED;
			return;
		}
		found_bytes += residence.own_bytes;
		treat_piece(collapser, mapping, piece, residence, counts);
		if (residence.own_bytes)
			continue;
		note_interruption(collapser);
		if (collapser->stop == MW_HUGE_INTERRUPTED)
			return;
	}
}

enum mw_huge_obstacle mw_collapse_main_obstacle(const struct mw_collapse_counts *counts)
{
	enum mw_huge_obstacle largest = MW_HUGE_NO_OBSTACLE;

	for (enum mw_huge_obstacle obstacle = 0; obstacle < MW_NR_HUGE_OBSTACLES; obstacle++)
		if (obstacle != MW_HUGE_AT_EDGE && counts->left[obstacle] > counts->left[largest])
			largest = obstacle;
	return counts->left[largest] > counts->already_huge + counts->collapsed ?
		       largest :
		       MW_HUGE_NO_OBSTACLE;
}
