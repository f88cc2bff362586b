// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "process/headroom.h"
#include "repair/huge/mappings.h"

/* glibc gives each thread heaps of this size. Each gets few samples, which say little about its extent. */
#define ARENA_BYTES (UINT64_C(64) << 20)
/* Samples miss the ends of an object, by less than this part of its size unless they are very few. */
#define MISSED_ONE_IN 8
/* A rest of the mapping that is under this part of it is more likely missed than another object's. */
#define REST_ONE_IN 3

static void add_mapping(struct mw_huge_mappings *mappings, struct mw_range range, bool is_shared,
			bool has_file)
{
	struct mw_huge_mapping *mapping = mw_vec_push(&mappings->list);

	mapping->range = range;
	if (is_shared)
		mapping->obstacle = MW_HUGE_SHARED;
	else if (has_file)
		mapping->obstacle = MW_HUGE_IN_FILE;
	else if (mappings->list.count > 1)
		mapping->follows_file = mapping[-1].obstacle == MW_HUGE_IN_FILE &&
					mapping[-1].range.end == range.start;
}

static void note_detail(struct mw_huge_mapping *mapping, const char *line)
{
	mapping->resident_bytes += mw_number_after(line, "Rss:", 0) << 10;
	mapping->huge_bytes += mw_number_after(line, "AnonHugePages:", 0) << 10;
	mapping->huge_bytes += mw_number_after(line, "ShmemPmdMapped:", 0) << 10;
	mapping->huge_bytes += mw_number_after(line, "FilePmdMapped:", 0) << 10;
	mapping->shared_bytes += mw_number_after(line, "Shared_Clean:", 0) << 10;
	mapping->shared_bytes += mw_number_after(line, "Shared_Dirty:", 0) << 10;
	if (!mw_text_starts_with(line, "VmFlags:"))
		return;
	mapping->is_hugetlb = strstr(line, " ht");
	/* With userfaultfd, "um" and "uw", the program itself decides about each page. */
	if (!mapping->obstacle &&
	    (strstr(line, " nh") || strstr(line, " um") || strstr(line, " uw")))
		mapping->obstacle = MW_HUGE_FORBIDDEN;
}

void mw_huge_mappings_read(struct mw_huge_mappings *mappings, FILE *smaps)
{
	char *line = NULL, permissions[5] = "";
	struct mw_range range;
	size_t size = 0;
	uint64_t inode;

	while (getline(&line, &size, smaps) > 0) {
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*x %*x:%*x %" SCNu64, &range.start,
			   &range.end, permissions, &inode) == 4)
			add_mapping(mappings, range, permissions[3] == 's', inode);
		else if (mappings->list.count)
			note_detail(&mappings->list.items[mappings->list.count - 1], line);
	}
	free(line);
}

static struct mw_range clip(struct mw_range range, struct mw_range bounds)
{
	return (struct mw_range){ max(range.start, bounds.start), min(range.end, bounds.end) };
}

/* Whether the ranges are just one variable or block, whose ends are known. */
static bool is_exact(const struct mw_finding *finding)
{
	const struct mw_range *first = finding->dram.ranges.items;

	return finding->object.bounded && finding->dram.ranges.count == 1 &&
	       first->end - first->start <= finding->object.size;
}

/* The kernel merges neighbouring blocks into one mapping, so a large one is not taken whole. */
struct mw_range mw_huge_blamed_part(const struct mw_huge_mapping *mapping,
				    const struct mw_finding *finding)
{
	struct mw_range hull = { UINT64_MAX, 0 };
	uint64_t size = mapping->range.end - mapping->range.start, missed;

	mw_vec_for_each(range, &finding->dram.ranges) {
		struct mw_range within = clip(*range, mapping->range);

		if (within.start < within.end)
			hull = (struct mw_range){ min(hull.start, within.start),
						  max(hull.end, within.end) };
	}
	if (!hull.end)
		return (struct mw_range){};
	if (is_exact(finding))
		return hull;
	missed = (hull.end - hull.start) / MISSED_ONE_IN;
	hull = clip((struct mw_range){ mw_since(hull.start, missed), hull.end + missed },
		    mapping->range);
	return size <= ARENA_BYTES || size - (hull.end - hull.start) < size / REST_ONE_IN ?
		       mapping->range :
		       hull;
}
