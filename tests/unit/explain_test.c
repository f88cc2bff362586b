// SPDX-License-Identifier: GPL-2.0-only
/* From the sharing detector's conflicts to findings. */
#include <unistd.h>

#include "explain/sharing/finding.h"
#include "process/files.h"
#include "unit.h"

#define LOW_LINE 0x10000
#define HIGH_LINE 0x20000

static void add_conflict(struct mw_conflicts *conflicts, struct mw_process *process, uint64_t line)
{
	struct mw_conflict *conflict = mw_vec_push(&conflicts->list);

	*conflict = (struct mw_conflict){ MW_FALSE_SHARING, .cost_ns = NSEC_PER_SEC };
	for (int i = 0; i < 2; i++)
		*mw_vec_push(&conflict->accessors) = (struct mw_accessor){
			.process = process,
			.tid = process->pid + i,
			.ip = 0x1000,
			.line_address = line,
			.offset = 8 * i,
			.size = 8,
			.write = true,
		};
}

START_TEST(equally_costly_lines_merge_alike_in_either_order)
{
	struct mw_conflicts conflicts = { .line_size = MW_LINE_SIZE };
	struct mw_process process = { .pid = getpid() };
	struct mw_findings findings;

	add_conflict(&conflicts, &process, _i ? LOW_LINE : HIGH_LINE);
	add_conflict(&conflicts, &process, _i ? HIGH_LINE : LOW_LINE);
	mw_findings_init(&findings, &conflicts, NULL);
	ck_assert_uint_eq(findings.list.count, 1);
	ck_assert(findings.list.items->many_lines);
	ck_assert_uint_eq(findings.list.items->line_address, LOW_LINE);

	mw_findings_uninit(&findings);
	mw_vec_for_each(conflict, &conflicts.list)
		mw_vec_free(&conflict->accessors);
	mw_vec_free(&conflicts.list);
	mw_process_drop_files(&process);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, equally_costly_lines_merge_alike_in_either_order, 0, 2);
}
