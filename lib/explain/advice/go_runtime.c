// SPDX-License-Identifier: GPL-2.0-only
/* Contention inside Go's runtime, whose data a program can only use less. */
#include <string.h>

#include "base/text.h"
#include "explain/advice/language.h"

static bool runs(const struct mw_finding_access *access, const char *prefix)
{
	return mw_text_starts_with(access->location.via ?: access->location.function ?: "", prefix);
}

static bool is_of_channel(const struct mw_finding_access *access)
{
	return runs(access, "runtime.chansend") || runs(access, "runtime.chanrecv") ||
	       runs(access, "runtime.select") ||
	       mw_text_starts_with(access->object.type ?: "", "hchan<") ||
	       mw_text_equal(access->object.type, "runtime.hchan");
}

/* By the runtime's function that the program called, or that ran on the runtime's own stack. */
static const struct {
	const char *functions[8];
	const char *advice;
} causes[] = {
	{ { "runtime.newobject", "runtime.malloc", "runtime.makeslice", "runtime.growslice",
	    "runtime.(*mheap)", "runtime.(*mcentral)", "runtime.(*mspan)", "runtime.(*spanSet)" },
	  "memory allocator. Allocate less often: reuse objects, as with a sync.Pool, and make slices with the capacity that they will need" },
	{ { "runtime.gc", "runtime.(*gc", "runtime.scan", "runtime.greyobject", "runtime.markroot",
	    "runtime.(*lfstack)", "runtime.(*sweep", "runtime.bgsweep" },
	  "garbage collector. Allocate less, or let it run less often with a higher GOGC" },
	{ { "runtime.schedule", "runtime.findRunnable", "runtime.gosched", "runtime.globrunq",
	    "runtime.runq", "runtime.newproc", "runtime.stealWork", "runtime.wakep" },
	  "scheduler. Start, block and yield goroutines less often, by giving each more work at a time" },
};

static const char *cause_of(const struct mw_finding_access *access)
{
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		for (size_t j = 0; j < ARRAY_SIZE(causes[i].functions); j++)
			if (runs(access, causes[i].functions[j]))
				return causes[i].advice;
	return mw_text_equal(access->object.name, "runtime.sched") ? causes[2].advice : NULL;
}

/* The runtime also copies the program's own data, and works on its maps and locks. */
static bool is_of_runtime(const struct mw_finding_access *access)
{
	const char *name = access->object.name ?: access->object.type;

	if (name)
		return mw_text_starts_with(name, "runtime.") && !strstr(name, "map");
	return runs(access, "runtime.lock") || runs(access, "runtime.unlock") || cause_of(access);
}

bool mw_go_explain_runtime(struct mw_finding *finding)
{
	uint64_t all = 0, of_channel = 0, of_runtime = 0;
	const char *cause = NULL;

	mw_vec_for_each(access, &finding->accesses) {
		uint64_t weight = access->write ? access->nr_samples + access->nr_hits : 0;

		all += weight;
		of_channel += is_of_channel(access) ? weight : 0;
		of_runtime += is_of_runtime(access) ? weight : 0;
		cause = cause ?: cause_of(access);
	}
	if (2 * of_channel > all)
		mw_advice_add(
			finding,
			"The goroutines contend for one channel, whose lock every send and receive takes, so padding will not help. Send slices of many items, or use a channel for each pair of goroutines.");
	else if (2 * of_runtime > all)
		mw_advice_add(
			finding, "This data cannot be padded, since it belongs to Go's %s.",
			cause ?: "runtime. Call on that less often from the lines that are listed");
	return 2 * max(of_channel, of_runtime) > all;
}
