// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/table.h"
#include "detect/dram/thresholds.h"
#include "detect/dram/traffic_memory.h"
#include "machine/topology.h"

#define NR_LINES 16384
#define NR_NEIGHBOURHOODS 8192
#define NEIGHBOURHOOD_SHIFT 19
#define NR_APPLICANTS 4096
#define MAX_TRAILS 16384
#define TRAIL_LENGTH 4

struct mark {
	uint32_t tag;
	uint32_t value;
};

/* A thread's last addresses. The hits of one probe are consecutive, so they share a verdict. */
struct trail {
	bool far;
	unsigned int next;
	uint64_t time;
	uint64_t addresses[TRAIL_LENGTH];
};

struct applicant {
	uint64_t key;
	uint64_t lead_ns;
};

struct traffic_memory {
	struct applicant applicants[NR_APPLICANTS];
	struct mark lines[NR_LINES];
	struct mark neighbourhoods[NR_NEIGHBOURHOODS];
	struct mw_table trails;
};

struct traffic_memory *traffic_memory_new(void)
{
	return mw_zalloc(sizeof(struct traffic_memory));
}

static void forget_trails(struct traffic_memory *memory)
{
	struct trail *trail;

	mw_table_for_each(trail, &memory->trails)
		free(trail);
	mw_table_free(&memory->trails);
}

void traffic_memory_free(struct traffic_memory *memory)
{
	forget_trails(memory);
	free(memory);
}

/* Threads that shared a trail would each seem to jump about. */
static struct trail *trail_of(struct traffic_memory *memory, pid_t tid)
{
	struct trail *trail = mw_table_get(&memory->trails, tid);

	if (trail)
		return trail;
	if (memory->trails.count == MAX_TRAILS)
		forget_trails(memory);
	trail = mw_zalloc(sizeof(*trail));
	mw_table_set(&memory->trails, tid, trail);
	return trail;
}

static struct mark *find_mark(struct mark *marks, size_t count, uint64_t key, uint32_t fresh)
{
	struct mark *mark = &marks[key % count];

	if (mark->tag != key >> 32)
		*mark = (struct mark){ key >> 32, fresh };
	return mark;
}

/* A majority vote in each slot: a site with a thousandth of all waiting wins it by far. */
uint64_t traffic_apply(struct traffic_memory *memory, uint64_t key, uint64_t ns)
{
	struct applicant *leader = &memory->applicants[key % NR_APPLICANTS];

	if (leader->key == key) {
		leader->lead_ns += ns;
		return leader->lead_ns - ns;
	}
	if (leader->lead_ns > ns)
		leader->lead_ns -= ns;
	else
		*leader = (struct applicant){ key, ns };
	return 0;
}

unsigned int traffic_see_line(struct traffic_memory *memory, const struct mw_access *access)
{
	struct mark *mark = find_mark(memory->lines, NR_LINES,
				      mw_hash(access->pid, access->address / MW_LINE_SIZE), 0);

	mark->value += mark->value < 3;
	return mark->value;
}

bool traffic_is_far(struct traffic_memory *memory, const struct mw_access *access, uint64_t span)
{
	uint64_t reach = min((access->period_ns ?: USUAL_PERIOD_NS) / NS_PER_BYTE,
			     max(span / NEAR_ONE_IN, MW_LINE_SIZE));
	struct trail *trail = trail_of(memory, access->tid);

	if (access->origin == MW_ORIGIN_PROBE && trail->time &&
	    mw_since(access->time, trail->time) < PROBE_WINDOW_NS)
		return trail->far;

	trail->far = true;
	for (size_t i = 0; i < TRAIL_LENGTH; i++)
		trail->far &= access->address - trail->addresses[i] + reach > 2 * reach;
	trail->addresses[trail->next++ % TRAIL_LENGTH] = access->address;
	trail->time = access->origin == MW_ORIGIN_PROBE ? access->time : 0;
	return trail->far;
}

unsigned int traffic_visit(struct traffic_memory *memory, const struct mw_access *access,
			   unsigned int node)
{
	struct mark *mark =
		find_mark(memory->neighbourhoods, NR_NEIGHBOURHOODS,
			  mw_hash(access->pid, access->address >> NEIGHBOURHOOD_SHIFT), MW_NO_NODE);
	unsigned int last = mark->value;

	mark->value = node;
	return last;
}

/* A few warm lines, such as the top of a tree, give some repeats however large the rest is. */
uint64_t traffic_working_set(uint64_t count, uint64_t repeats)
{
	uint64_t fewest =
		mw_since(repeats, (uint64_t)(REPEATS_STANDARD_ERRORS * sqrt((double)repeats)));

	if (fewest < MIN_REPEATS)
		return UINT64_MAX;
	return count * min(count / 2, NR_LINES) / fewest * PREFETCHER_PAGE;
}
