// SPDX-License-Identifier: GPL-2.0-only
/* A process spends much of its time waiting for memory. */
#include "judge/detector.h"
#include "base/text.h"
#include "explain/advice/advice.h"
#include "report/text/walk_words.h"
#include "report/text/words.h"

#define NOTABLE_SHARE 0.02

static char *words_for_object(const struct mw_finding *finding)
{
	const struct mw_object *object = &finding->object;
	uint64_t bytes = finding->dram.block_bytes;
	char size[MW_SHORT_TEXT];

	if (!bytes)
		return mw_words_object_of(finding);
	return mw_format("many %sblocks (%s%s%s each, allocated at %s)",
			 bytes < MW_SMALL_BLOCK ? "small " : "", object->type ?: "",
			 object->type ? ", " : "", mw_text_of_bytes(size, bytes),
			 object->allocated_at ?: "one place");
}

static void describe(FILE *out, const struct mw_finding *finding)
{
	const double *of = finding->dram.metrics.of;
	char *object = words_for_object(finding), size[MW_SHORT_TEXT];

	if (isnan(of[MW_LATENCY_BOUND_SHARE])) {
		mw_text_of_bytes(size, (uint64_t)fmin(fmax(of[MW_FOOTPRINT_BYTES], 0), 0x1p63));
		fprintf(out, "Threads stall on %s, and range over %s.", object, size);
		if (of[MW_MEMORY_BOUND_SHARE] >= finding->time_share + NOTABLE_SHARE)
			fprintf(out, " Such waits take %.0f%% of the time in all.",
				100 * of[MW_MEMORY_BOUND_SHARE]);
	} else {
		fprintf(out,
			"Of the process's cycles, %.0f%% wait for latency and %.0f%% for bandwidth.",
			100 * of[MW_LATENCY_BOUND_SHARE], 100 * of[MW_BANDWIDTH_BOUND_SHARE]);
		if (finding->accesses.count)
			fprintf(out, " It waits longest for %s.", object);
	}
	mw_tell_walk(out, &finding->dram);
	free(object);
}

const struct mw_kind_info mw_kind_memory_bound = {
	.name = "memory_bound",
	.title = "Memory-bound",
	.detector = MW_DETECT_MEMORY_BOUND,
	.scope = MW_OF_PROCESS,
	.describe = describe,
	.advise = mw_advise_memory_bound,
};

const struct mw_detector_info mw_detector_memory_bound = {
	.name = "memory_bound",
	.title = "memory-boundedness",
	.ops = &mw_dram_ops,
};
