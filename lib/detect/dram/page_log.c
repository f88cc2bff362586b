// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "detect/dram/page_log.h"

#define NR_ENTRIES 192
/* So a busy mapping cannot push out all that is known of those that earlier phases have used. */
#define MAX_OF_MAPPING 48
/* Pages can be collapsed or split at any time, so older answers give way to an object's newest. */
#define RECENT_NS NSEC_PER_SEC

/* @area is the start of the mapping, as in struct mw_cell. An unused entry has the time 0. */
struct entry {
	uint64_t time;
	uint64_t area;
	struct mw_page_answer answer;
};

struct page_log {
	struct entry entries[NR_ENTRIES];
	int error;
};

static struct page_log *log_of(struct mw_process *process)
{
	static const char owner;

	return mw_process_note(process, &owner, sizeof(struct page_log));
}

static struct entry *room_for(struct page_log *log, uint64_t area)
{
	struct entry *oldest = log->entries, *oldest_here = NULL;
	unsigned int nr_here = 0;

	for (struct entry *entry = log->entries; entry < log->entries + NR_ENTRIES; entry++) {
		if (entry->time < oldest->time)
			oldest = entry;
		if (!entry->time || entry->area != area)
			continue;
		nr_here++;
		if (!oldest_here || entry->time < oldest_here->time)
			oldest_here = entry;
	}
	return nr_here >= MAX_OF_MAPPING ? oldest_here : oldest;
}

void mw_page_log_add(struct mw_process *process, uint64_t time, const struct mw_page_answer *answer)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, answer->address);
	uint64_t area = mapping ? mapping->start : 0;
	struct page_log *log = log_of(process);

	if (answer->error)
		log->error = answer->error;
	else
		*room_for(log, area) = (struct entry){ time, area, *answer };
}

static bool is_about(const struct entry *entry, const struct mw_usage *usage, bool by_mapping)
{
	for (size_t i = 0; entry->time && i < usage->count; i++) {
		const struct mw_cell *cell = usage->pieces[i].cell;

		if (by_mapping ? cell->area && entry->area == cell->area :
				 entry->answer.address - cell->low <= cell->high - cell->low)
			return true;
	}
	return false;
}

static bool sum_up(const struct page_log *log, const struct mw_usage *usage, bool by_mapping,
		   struct mw_page_answer *sum)
{
	unsigned int count = 0, votes[MW_NR_PAGE_OBSTACLES] = {};
	const struct entry *end = log->entries + NR_ENTRIES;
	uint64_t newest = 0;

	for (const struct entry *entry = log->entries; entry < end; entry++)
		if (entry->time > newest && is_about(entry, usage, by_mapping))
			newest = entry->time;
	for (const struct entry *entry = log->entries; entry < end; entry++) {
		if (mw_since(newest, entry->time) > RECENT_NS ||
		    !is_about(entry, usage, by_mapping))
			continue;
		count++;
		sum->huge_share += entry->answer.huge_share;
		sum->resident_share += entry->answer.resident_share;
		if (++votes[entry->answer.obstacle] > votes[sum->obstacle])
			sum->obstacle = entry->answer.obstacle;
	}
	sum->huge_share /= max(count, 1);
	sum->resident_share /= max(count, 1);
	return count;
}

/* The objects of one mapping share its settings, so others stand in for one that has had no answer. */
struct mw_page_answer mw_page_log_sum(const struct mw_usage *usage)
{
	const struct page_log *log = log_of(usage->process);
	struct mw_page_answer sum = {};

	if (!sum_up(log, usage, false, &sum) && !sum_up(log, usage, true, &sum))
		sum.error = log->error ?: -ENODATA;
	return sum;
}
