// SPDX-License-Identifier: GPL-2.0-only
/* Lookups in the table of a real process with the preloaded library. */
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/live/allocations.h"
#include "unit.h"

static void add_mapping(void *model, pid_t pid, const struct mw_map_event *event)
{
	mw_model_map(model, pid, event);
}

static FILE *start_target(struct mw_access *access)
{
	char *self = realpath("/proc/self/exe", NULL), line[64], *rest;
	FILE *output;

	setenv("BUILD", dirname(dirname(self)), 1);
	/* NOLINTNEXTLINE(cert-env33-c) */
	output = popen("LD_PRELOAD=$BUILD/libmemwatch-alloc.so exec $BUILD/targets/one_block", "r");
	ck_assert(output && fgets(line, sizeof(line), output));
	access->tid = (pid_t)strtol(line, &rest, 10);
	access->address = strtoull(rest, NULL, 16);
	free(self);
	return output;
}

START_TEST(a_block_is_still_known_for_the_hits_that_are_read_after_the_exit)
{
	static struct mw_feed feed = { .options.tracking = MW_TRACKING_LIBRARY };
	struct mw_allocations *allocations = mw_allocations_new(&feed);
	struct mw_model *model = &feed.source.model;
	struct mw_allocation *before, *after;
	struct mw_access access = {};
	FILE *output = start_target(&access);
	struct mw_process *process;

	mw_model_start_thread(model, access.tid, access.tid, 0, 0);
	process = mw_model_process(model, access.tid);
	mw_procfs_mappings(access.tid, access.tid, add_mapping, model);
	before = mw_allocations_find(allocations, process, &access, MW_BLOCK_AS_EVIDENCE);
	kill(access.tid, SIGKILL);
	pclose(output);
	mw_allocations_update(allocations);
	after = mw_allocations_find(allocations, process, &access, MW_BLOCK_AS_EVIDENCE);

	ck_assert(before && after);
	ck_assert_uint_eq(after->start, access.address);
	access.address += 4096;
	ck_assert(!mw_allocations_find(allocations, process, &access, MW_BLOCK_AS_EVIDENCE));
	mw_allocation_put(before);
	mw_allocation_put(after);
	mw_allocations_free(allocations);
	mw_model_uninit(model);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_block_is_still_known_for_the_hits_that_are_read_after_the_exit);
}
