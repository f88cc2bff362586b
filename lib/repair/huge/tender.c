// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/page.h"
#include "process/model.h"
#include "repair/family.h"
#include "repair/huge/tender.h"

#define MIN_REST_NS (50 * NSEC_PER_MSEC)
/* Looking takes at most a hundredth of a CPU. */
#define REST_FACTOR 100
/* However large the process, memory that it has filled waits no longer than this. */
#define MAX_REST_NS (30 * NSEC_PER_SEC)
/* Memory that has been collapsed so many times over is short-lived, and copying it again hardly pays. */
#define MAX_TURNOVER 2

/**
 * struct tender - the child's own state
 * @resident_bytes: in this round
 * @busy_ns: the part of this round that went into collapsing, and not into looking
 * @peak_bytes: the most that were resident in any round
 */
struct tender {
	struct mw_tending *tending;
	pid_t root;
	uint64_t resident_bytes;
	uint64_t busy_ns;
	uint64_t peak_bytes;
	uint64_t collapsed_bytes;
};

struct mw_tending *mw_tending_new(void)
{
	void *shared = mmap(NULL, sizeof(struct mw_tending), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return mw_must(shared == MAP_FAILED ? NULL : shared);
}

void mw_tending_free(struct mw_tending *tending)
{
	if (tending)
		munmap(tending, sizeof(*tending));
}

const struct mw_tended *mw_tending_add(struct mw_tending *tending, const struct mw_finding *finding)
{
	struct mw_tended wanted = { finding->process_name,
				    finding->object.storage == MW_STORAGE_GLOBAL };

	for (const struct mw_tended *known = tending->of; known < tending->of + tending->count;
	     known++)
		if (mw_text_equal(known->process_name, wanted.process_name) &&
		    known->only_globals == wanted.only_globals)
			return known;
	if (tending->count == MW_MAX_TENDED)
		return NULL;
	tending->of[tending->count] = wanted;
	return &tending->of[tending->count++];
}

/* A huge page at a time, so that the counts are right whenever the command ends. */
static void tend_mapping(struct tender *tender, struct mw_collapser *collapser,
			 const struct mw_huge_mapping *mapping, struct mw_tended *tended,
			 struct mw_collapse_counts *counts)
{
	uint64_t all_found = counts->resident + mapping->resident_bytes;

	if (mapping->obstacle) {
		mw_collapse(collapser, mapping, mapping->range, counts);
		return;
	}
	for (uint64_t at = mapping->range.start;
	     at < mapping->range.end && counts->resident < all_found;
	     at = round_up(at + 1, MW_HUGE_PAGE_SIZE)) {
		uint64_t collapsed = counts->collapsed, extra = counts->extra, began = mw_now();

		mw_collapse(collapser, mapping, (struct mw_range){ at, at + 1 }, counts);
		tended->collapsed_bytes += counts->collapsed - collapsed;
		tended->extra_bytes += counts->extra - extra;
		if (counts->collapsed > collapsed)
			tender->busy_ns += mw_now() - began;
	}
}

static void tend_mappings(struct tender *tender, struct mw_collapser *collapser,
			  struct mw_tended *tended)
{
	struct mw_collapse_counts counts = {};

	mw_vec_for_each(mapping, &collapser->mappings.list)
		if (mapping->resident_bytes >= MW_HUGE_PAGE_SIZE / 2 &&
		    mapping->obstacle != MW_HUGE_IN_FILE && mapping->obstacle != MW_HUGE_SHARED &&
		    (mapping->follows_file || !tended->only_globals))
			tend_mapping(tender, collapser, mapping, tended, &counts);
	tender->resident_bytes += counts.resident;
	tender->collapsed_bytes += counts.collapsed;
	if (collapser->stop != MW_HUGE_ENDED && counts.resident)
		tended->obstacle = collapser->stop ?: mw_collapse_main_obstacle(&counts);
}

static void tend_entry(struct tender *tender, struct mw_collapser *collapser,
		       struct mw_tended *tended, enum mw_huge_obstacle obstacle)
{
	tended->was_seen = true;
	if (obstacle)
		tended->obstacle = obstacle;
	else
		tend_mappings(tender, collapser, tended);
}

static bool is_meant(const struct mw_tended *tended, const char *name)
{
	return !tended->process_name || !strcmp(tended->process_name, name);
}

static void tend_process(void *context, pid_t pid, pid_t parent)
{
	struct tender *tender = context;
	struct mw_tended *first = tender->tending->of, *end = first + tender->tending->count;
	struct mw_collapser collapser = { pid, .takes_turns = true };
	enum mw_huge_obstacle obstacle;
	char name[MW_NAME_SIZE + 1];

	if (mw_read_text(name, sizeof(name), "/proc/%d/comm", pid))
		return;
	mw_text_defuse(name);
	while (first < end && !is_meant(first, name))
		first++;
	if (first == end)
		return;
	obstacle = mw_collapser_open(&collapser);
	if (obstacle == MW_HUGE_ENDED || !mw_is_child_of(pid, parent))
		end = first;
	/* The globals go first, since an entry for all memory would take them too. */
	for (struct mw_tended *tended = first; tended < end; tended++)
		if (is_meant(tended, name) && tended->only_globals)
			tend_entry(tender, &collapser, tended, obstacle);
	for (struct mw_tended *tended = first; tended < end; tended++)
		if (is_meant(tended, name) && !tended->only_globals)
			tend_entry(tender, &collapser, tended, obstacle);
	mw_collapser_close(&collapser);
}

static void tend(void *context, FILE *out)
{
	struct tender *tender = context;

	for (;;) {
		uint64_t began = mw_now(), spent_ns, rest_ns;

		tender->resident_bytes = tender->busy_ns = 0;
		mw_family_walk(tender->root, tend_process, tender);
		tender->peak_bytes = max(tender->peak_bytes, tender->resident_bytes);
		spent_ns = mw_now() - began;
		if (tender->collapsed_bytes <= MAX_TURNOVER * tender->peak_bytes)
			spent_ns = mw_since(spent_ns, tender->busy_ns);
		rest_ns = min(max(REST_FACTOR * spent_ns, MIN_REST_NS), MAX_REST_NS);
		usleep(rest_ns / NSEC_PER_USEC);
	}
}

void mw_tender_start(struct mw_errand *errand, struct mw_tending *tending, pid_t pid)
{
	struct tender tender = { tending, pid };
	int err;

	for (struct mw_tended *tended = tending->of; tended < tending->of + tending->count;
	     tended++)
		*tended = (struct mw_tended){ tended->process_name, tended->only_globals };
	err = mw_errand_start(errand, &(struct mw_descriptors){}, tend, &tender);
	if (err)
		mw_log("cannot start the process that collapses pages: %s; see ulimit -a",
		       strerror(-err));
}
