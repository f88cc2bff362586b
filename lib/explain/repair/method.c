// SPDX-License-Identifier: GPL-2.0-only
/* Whether another placement of whole blocks, of their pages, or of single bytes would help with a finding. */
#include <math.h>

#include "base/text.h"
#include "explain/repair/repair.h"
#include "finding/finding.h"
#include "finding/repair_plan.h"
#include "machine/page.h"

/* The ends of an object stay in small pages whatever is done. */
#define ALL_HUGE_SHARE 0.9
/* The library cannot reach a block's ends, which are a huge page in all. */
#define MIN_BLOCK_FOR_LIBRARY (8 << 20)

/* Counts the pairs of accesses that clash although they are to different bytes, by their cure. */
struct clashes {
	unsigned int between_blocks;
	unsigned int parted_by_aligning;
	unsigned int inseparable;
};

static bool clash(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	return a->write && a->tid != b->tid &&
	       !(mw_byte_mask(a->offset, a->size) & mw_byte_mask(b->offset, b->size));
}

static struct clashes count_clashes(const struct mw_finding *finding)
{
	struct clashes clashes = {};

	mw_vec_for_each(a, &finding->accesses) {
		mw_vec_for_each(b, &finding->accesses) {
			if (!clash(a, b) || !a->object.bounded || !b->object.bounded)
				continue;
			if (a->offset - a->object_offset != b->offset - b->object_offset)
				clashes.between_blocks++;
			else if (a->object_offset / finding->line_size !=
				 b->object_offset / finding->line_size)
				clashes.parted_by_aligning++;
			else
				clashes.inseparable++;
		}
	}
	return clashes;
}

/* Aligning a block whose parts are not whole lines could just bring other parts together. */
static bool may_have_whole_lines(const struct mw_finding *finding)
{
	return finding->fix.shape == MW_SHAPE_MISALIGNED_ARRAY ||
	       finding->object.size % finding->line_size == 0;
}

static const char *obstacle_in_sites(const struct mw_finding *finding)
{
	const struct mw_repair *repair = &finding->repair;

	if (finding->accesses.count &&
	    finding->accesses.items->location.language == MW_LANGUAGE_JAVA)
		return "the JVM places its objects by itself";
	if (finding->accesses.count &&
	    finding->accesses.items->location.language == MW_LANGUAGE_GO && !repair->sites.count)
		return "Go places its objects by itself";
	if (finding->object.storage != MW_STORAGE_HEAP && !repair->sites.count &&
	    finding->object.storage != MW_STORAGE_UNKNOWN)
		return "only what an allocator hands out can be placed differently";
	if (!repair->sites.count)
		return "its allocation was not seen, which takes memwatchctl run and a program that is linked dynamically";
	mw_vec_for_each(site, &repair->sites)
		if (site->obstacle)
			return site->obstacle;
	return NULL;
}

static bool lies_within_objects(enum mw_shape shape)
{
	switch (shape) {
	case MW_SHAPE_INDEPENDENT_FIELDS:
	case MW_SHAPE_READ_MOSTLY_BESIDE_HOT:
	case MW_SHAPE_LOCK_BESIDE_DATA:
	case MW_SHAPE_READERS_WRITE_LOCK:
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_INTERLEAVED_ELEMENTS:
	case MW_SHAPE_SHORT_ROWS:
		return true;
	default:
		return false;
	}
}

static const char *obstacle_to_any_parting(const struct mw_finding *finding)
{
	if (mw_finding_is_in_kernel(finding))
		return "the memory is the kernel's";
	if (finding->kind == MW_TRUE_SHARING ||
	    (finding->kind == MW_MIXED_SHARING && !finding->fix.keeps_true_sharing))
		return "the threads use the same bytes, wherever those lie";
	return NULL;
}

static enum mw_repair_method method_for_blocks(const struct mw_finding *finding)
{
	struct clashes clashes = count_clashes(finding);

	if (obstacle_in_sites(finding))
		return MW_REPAIR_NONE;
	/* Moving the blocks apart gains nothing while threads still clash within each. */
	if (clashes.between_blocks && !lies_within_objects(finding->fix.shape))
		return MW_REPAIR_ISOLATE;
	if (clashes.parted_by_aligning && !clashes.inseparable && may_have_whole_lines(finding))
		return MW_REPAIR_ALIGN;
	return MW_REPAIR_NONE;
}

/* Why blocks are not moved, if that might have helped; else NULL. */
static const char *obstacle_to_moving_blocks(const struct mw_finding *finding)
{
	enum mw_language language =
		finding->accesses.count ? finding->accesses.items->location.language : 0;

	if (finding->object.storage != MW_STORAGE_HEAP || lies_within_objects(finding->fix.shape) ||
	    language == MW_LANGUAGE_GO || language == MW_LANGUAGE_JAVA ||
	    (finding->process && finding->process->has_repair_thread))
		return NULL;
	return obstacle_in_sites(finding);
}

/* This and the next two set the method, or return what prevents one. */
static const char *try_parting(struct mw_finding *finding)
{
	struct mw_repair *repair = &finding->repair;

	repair->live_reason = obstacle_to_any_parting(finding);
	if (repair->live_reason)
		return repair->live_reason;
	repair->live_reason = mw_repair_obstacle_to_remapping(finding);
	repair->live = repair->live_reason ? MW_REPAIR_NONE : MW_REPAIR_REMAP;
	/* Moving blocks comes first: it holds from the start, and changes no code. */
	repair->method = method_for_blocks(finding);
	if (repair->method)
		return NULL;
	if (repair->live_reason)
		return obstacle_to_moving_blocks(finding) ?: repair->live_reason;
	mw_vec_for_each(instruction, &repair->instructions)
		if (!instruction->code.build_id)
			return "its code has no build id to know it by in another run; link with -Wl,--build-id";
	repair->method = MW_REPAIR_REMAP;
	return NULL;
}

static const char *try_moving_pages(struct mw_finding *finding)
{
	enum mw_remedy remedy = finding->dram.remedy;
	struct mw_repair *repair = &finding->repair;

	if (remedy == MW_REMEDY_BIND) {
		repair->live = MW_REPAIR_BIND;
		return "the next run may be on another node; start it with numactl";
	}
	if (remedy != MW_REMEDY_INTERLEAVE && remedy != MW_REMEDY_FIRST_TOUCH)
		return "it comes from how the memory is used, not from where it lies";
	repair->live = MW_REPAIR_INTERLEAVE;
	if (obstacle_in_sites(finding))
		return obstacle_in_sites(finding);
	if (finding->object.size < MW_REPAIR_MIN_INTERLEAVED)
		return "its blocks are too small to be interleaved one by one; start it with numactl";
	repair->method = MW_REPAIR_INTERLEAVE;
	return NULL;
}

/* Scattered small pages at least spread such a walk over the sets of the larger caches. */
bool mw_huge_pages_may_harm(const struct mw_walk *walk)
{
	return walk->conflicts && walk->stride % MW_SMALL_PAGE_SIZE == 0;
}

static const char *obstacle_to_huge_pages(const struct mw_finding *finding)
{
	const struct mw_page_facts *pages = &finding->dram.pages;

	if (!finding->dram.ranges.count)
		return "the memory that it waits for was not seen";
	if (pages->are_known && pages->huge_share >= ALL_HUGE_SHARE)
		return "it is in huge pages already, and the rest comes from how the memory is used";
	if (mw_huge_pages_may_harm(&finding->dram.walk))
		return "its stride crowds a few sets of the cache, which huge pages can make worse";
	if (pages->gain.expected && pages->gain.expected < MW_NOTABLE_PAGE_GAIN)
		return "it comes from how the memory is used, and huge pages would gain little";
	if (pages->obstacle == MW_OBSTACLE_SYSTEM || pages->obstacle == MW_OBSTACLE_PROCESS)
		return "not while huge pages are turned off for it";
	if (finding->object.storage == MW_STORAGE_SHARED)
		return "not by memwatch, which leaves the size of shared pages to the system's settings";
	if (finding->object.storage == MW_STORAGE_FILE || pages->obstacle == MW_OBSTACLE_FILE)
		return "the memory is mapped from a file, and only private memory can be given huge pages";
	if (pages->resident_share && pages->resident_share < MW_REPAIR_MIN_DENSITY / 2)
		return "the memory is used so sparsely that huge pages would multiply its size";
	return NULL;
}

/* The library advises a block before it is touched, which is best, but would bloat a sparse one. */
static bool suits_library(const struct mw_finding *finding)
{
	/* The share is known only where there were samples, so the rest of the blocks counts as empty. */
	double used =
		finding->dram.metrics.of[MW_FOOTPRINT_BYTES] * finding->dram.pages.resident_share;
	uint64_t size = 0;

	mw_vec_for_each(range, &finding->dram.ranges)
		size += range->end - range->start;
	return finding->object.storage == MW_STORAGE_HEAP && !obstacle_in_sites(finding) &&
	       finding->object.size >= MIN_BLOCK_FOR_LIBRARY &&
	       used >= MW_REPAIR_MIN_DENSITY * (double)max(size, finding->object.size);
}

static const char *try_huge_pages(struct mw_finding *finding)
{
	const char *obstacle = obstacle_to_huge_pages(finding);

	if (obstacle)
		return obstacle;
	if (!suits_library(finding))
		mw_repair_drop_sites(&finding->repair);
	finding->repair.method = finding->repair.live = MW_REPAIR_HUGE_PAGES;
	return NULL;
}

static void conclude(struct mw_repair *repair, const char *obstacle)
{
	repair->reason = obstacle;
	if (!repair->method || repair->method == MW_REPAIR_REMAP)
		mw_repair_drop_sites(repair);
	if (repair->live != MW_REPAIR_REMAP)
		mw_repair_drop_instructions(repair);
}

void mw_repair_choose_for_sharing(struct mw_finding *finding)
{
	conclude(&finding->repair, try_parting(finding));
}

void mw_repair_choose_for_dram(struct mw_finding *finding)
{
	conclude(&finding->repair, finding->kind == MW_MEMORY_BOUND ? try_huge_pages(finding) :
								      try_moving_pages(finding));
}
