// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/live/pages.h"

/* Of the budget, for single pages and for the readings of smaps. */
#define LOOKUP_PART 0.03
#define SMAPS_PART 0.1
/* A process may run ahead of its part by what this much of its CPU time earns. */
#define ADVANCE_NS NSEC_PER_SEC
/* The hits of one breakpoint come closer together, and often from one page. */
#define MIN_GAP_NS (5 * NSEC_PER_MSEC)
#define SETTINGS_LIFE_NS (5 * NSEC_PER_SEC)

/* The process can map nothing while smaps is read, which takes some 10 ms for each GiB. */
#define MAX_SMAPS_KIB (2L << 20)
#define NR_MAPPINGS 16
/* A program that starts maps one array after another, and should not have to wait for each. */
#define EARLY_READINGS 4

/**
 * struct lookups - of one process
 * @cpu_ns: the time that all its samples stand for; @due_ns and @smaps_due_ns are on this scale
 * @round_ns: its own count of that time when last seen, which each of the service's rounds starts anew
 * @last_time: of the last access that was looked up; @settings_expire_at is the stream's time too
 * @mappings: as of the last reading of smaps
 */
struct lookups {
	uint64_t cpu_ns;
	uint64_t round_ns;
	uint64_t due_ns;
	uint64_t last_time;
	uint64_t settings_expire_at;
	unsigned int obstacles;
	uint64_t smaps_due_ns;
	unsigned int nr_readings;
	int smaps_error;
	struct mw_mapping_pages mappings[NR_MAPPINGS];
};

static uint64_t time_to_earn(const struct mw_feed *feed, double part, uint64_t since_own_ns)
{
	return (uint64_t)((double)(mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - since_own_ns) /
			  (part * feed->budget->share));
}

static const struct mw_mapping_pages *mapping_at(const struct lookups *lookups, uint64_t address)
{
	for (size_t i = 0; i < NR_MAPPINGS; i++)
		if (address >= lookups->mappings[i].start && address < lookups->mappings[i].end)
			return &lookups->mappings[i];
	return NULL;
}

static void renew_mappings(const struct mw_feed *feed, struct lookups *lookups,
			   const struct mw_access *access)
{
	uint64_t own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (lookups->cpu_ns < lookups->smaps_due_ns &&
	    (lookups->nr_readings >= EARLY_READINGS || mapping_at(lookups, access->address)))
		return;
	lookups->nr_readings++;
	lookups->smaps_error =
		mw_procfs_status_number(access->tid, "VmRSS:", 0) > MAX_SMAPS_KIB ?
			-E2BIG :
			mw_smaps_largest(access->pid, access->tid, lookups->mappings, NR_MAPPINGS);
	lookups->smaps_due_ns = max(lookups->smaps_due_ns, lookups->cpu_ns) +
				time_to_earn(feed, SMAPS_PART, own_ns);
}

static int ask_smaps(const struct lookups *lookups, struct mw_page_answer *answer)
{
	const struct mw_mapping_pages *mapping = mapping_at(lookups, answer->address);

	if (lookups->smaps_error || !mapping)
		return lookups->smaps_error ?: -ENODATA;
	answer->huge_share = mapping->huge_share;
	return 0;
}

static int ask_pagemap(const struct mw_feed *feed, const struct mw_access *access,
		       struct mw_page_answer *answer)
{
	int pagemap = mw_pagemap_open(access->pid, access->tid), result;

	if (pagemap < 0)
		return pagemap;
	/* The open file stays with one program, so only now can a check tell which one that is. */
	if (feed->options.is_unprivileged && !mw_feed_admits(feed, access->pid))
		result = -ESRCH;
	else
		result = mw_pagemap_is_huge(pagemap, access->address);
	if (result == -EOPNOTSUPP)
		result = mw_pagemap_is_contiguous(pagemap, access->address);
	if (result != -ESRCH)
		answer->resident_share =
			result > 0 ? 1 : mw_pagemap_resident_share(pagemap, access->address);
	close(pagemap);
	answer->huge_share = result > 0;
	return min(result, 0);
}

bool mw_live_find_page(const struct mw_feed *feed, struct mw_process *process,
		       const struct mw_access *access, struct mw_page_answer *answer)
{
	static const char owner;
	struct lookups *lookups = mw_process_note(process, &owner, sizeof(*lookups));
	uint64_t own_ns;
	int err;

	lookups->cpu_ns += mw_since(process->sampled_ns, lookups->round_ns);
	lookups->round_ns = process->sampled_ns;
	if (lookups->cpu_ns + ADVANCE_NS < lookups->due_ns ||
	    access->time < lookups->last_time + MIN_GAP_NS)
		return false;
	lookups->last_time = access->time;
	*answer = (struct mw_page_answer){ access->address };
	if (access->time >= lookups->settings_expire_at) {
		lookups->obstacles = mw_page_obstacles(access->tid);
		lookups->settings_expire_at = access->time + SETTINGS_LIFE_NS;
	}
	own_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	err = ask_pagemap(feed, access, answer);
	lookups->due_ns =
		max(lookups->due_ns, lookups->cpu_ns) + time_to_earn(feed, LOOKUP_PART, own_ns);
	if (err == -EOPNOTSUPP) {
		renew_mappings(feed, lookups, access);
		err = ask_smaps(lookups, answer);
	}
	answer->error = err;
	answer->obstacle = mw_page_obstacle_of(mw_space_find(&process->space, access->address),
					       lookups->obstacles);
	/* The thread, or the page, may have gone since the sample. */
	return err != -ENODATA && err != -ESRCH && err != -ENOENT;
}
