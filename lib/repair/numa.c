// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "finding/identity.h"
#include "process/procfs.h"
#include "repair/numa.h"
#include "repair/pages.h"

static bool is_still_running(const struct mw_numa_repair *repair)
{
	struct mw_task_status status;

	return !mw_procfs_status(repair->pid, &status) && status.start_time == repair->start_time &&
	       !status.dead;
}

static void follow(struct mw_engine *engine, uint64_t duration_ns)
{
	uint64_t deadline = mw_now() + duration_ns, wait_ns;

	do {
		wait_ns = mw_engine_step(engine);
		usleep(min(wait_ns, duration_ns) / NSEC_PER_USEC);
	} while (mw_live_has_targets(mw_engine_source(engine)) && mw_now() < deadline);
	mw_engine_stop(engine);
}

static const struct mw_topology *topology_of(const struct mw_engine *engine)
{
	return mw_judge_grounds(mw_engine_judge(engine))->setup.topology;
}

/* Logs why, and returns false, if there is no @report. */
static bool watch(const struct mw_numa_repair *repair, struct mw_report *report)
{
	struct mw_engine *engine;
	struct mw_error error;
	bool watched = false;

	engine = mw_engine_new(repair->options, &error);
	if (!engine || mw_engine_start(engine, &(struct mw_target){ repair->pid }, &error)) {
		mw_log("%s", error.text);
	} else if (topology_of(engine)->too_many_nodes) {
		mw_log("%s", mw_nodes_lack(topology_of(engine)));
	} else if (topology_of(engine)->nr_nodes < 2) {
		mw_log("this machine has one NUMA node, so there is nowhere to move pages; see what else is wrong with memwatchctl attach");
	} else {
		follow(engine, repair->watch_ns);
		mw_judge_report(mw_engine_judge(engine), 0, report);
		watched = true;
	}
	mw_engine_free(engine);
	return watched;
}

static const char *explain_failure(int error)
{
	switch (error) {
	case EMLINK:
		return "other processes map them too";
	case EACCES:
		return "the process's cpuset does not allow a node; change its cpuset.mems";
	case EPERM:
		return "moving them is not permitted; use sudo";
	case ENODEV:
		return "a node has no memory";
	case ENOMEM:
		return "a node is full";
	case 0:
		return "they are busy or pinned, or lie in a huge page that another node has a part of";
	default:
		return strerror(error);
	}
}

static void move_finding(struct mw_numa_repair *repair, const struct mw_finding *finding)
{
	struct mw_page_move move = { repair->pid, repair->dry_run };
	uint64_t page_size = getpagesize();
	bool all_moved;

	move.nr_nodes = min(finding->dram.nodes.count, MW_MAX_NODES);
	for (unsigned int i = 0; i < move.nr_nodes; i++)
		move.nodes[i] = (int)finding->dram.nodes.items[i];
	mw_vec_for_each(range, &finding->dram.ranges) {
		move.settled = repair->settled.items;
		move.nr_settled = repair->settled.count;
		mw_pages_move(&move, *range);
		*mw_vec_push(&repair->settled) = *range;
	}
	all_moved = move.dry_run || move.nr_moved == move.nr_misplaced;
	repair->failed |= !move.nr_moved && (move.error || !all_moved);
	*mw_vec_push(&repair->moves) = (struct mw_numa_move){
		.finding = finding,
		.resident_bytes = move.nr_resident * page_size,
		.misplaced_bytes = move.nr_misplaced * page_size,
		.moved_bytes = move.nr_moved * page_size,
		.not_moved = all_moved && !move.error ? NULL : explain_failure(move.error),
	};
}

static void move_blamed(struct mw_numa_repair *repair)
{
	mw_vec_for_each(finding, &repair->before.findings.list) {
		if (!finding->repair.live || !finding->dram.nodes.count)
			continue;
		if (finding->pid == repair->pid)
			move_finding(repair, finding);
		else
			mw_log("its descendant %d has misplaced pages, which are left alone; for those, run memwatchctl fix %d --numa",
			       finding->pid, finding->pid);
	}
}

static const struct mw_finding *find_again(const struct mw_finding *finding,
					   const struct mw_findings *among)
{
	mw_vec_for_each(other, &among->list)
		if (other->pid == finding->pid && !isnan(other->dram.metrics.of[MW_IMBALANCE]) &&
		    mw_findings_same(finding, other, MW_ONE_BUILD))
			return other;
	return NULL;
}

/* Accesses that the move has cured are no longer a finding, and appear only as a measurement. */
static void measure_again(struct mw_numa_repair *repair)
{
	if (!is_still_running(repair) || !watch(repair, &repair->after))
		return;
	mw_vec_for_each(move, &repair->moves)
		move->after = find_again(move->finding, &repair->after.findings) ?:
				      find_again(move->finding, &repair->after.measurements);
}

static bool kernel_balances(void)
{
	char text[16];

	return !mw_read_text(text, sizeof(text), "/proc/sys/kernel/numa_balancing") && *text != '0';
}

/* A detector's doubt is about what it may have missed, so it does not matter once it has a finding. */
static const char *lack_of_evidence(const struct mw_report *report)
{
	mw_vec_for_each(finding, &report->findings.list)
		if (mw_detector_of(finding->kind) == MW_DETECT_NUMA)
			return NULL;
	return mw_doubt_of(report, MW_DETECT_NUMA);
}

static bool can_act(const struct mw_numa_repair *repair)
{
	const char *lack = lack_of_evidence(&repair->before);

	if (!is_still_running(repair))
		mw_log("process %d ended while it was watched; give a shorter --duration",
		       repair->pid);
	else if (lack)
		mw_log("cannot tell where its pages should be: %s; nothing was moved", lack);
	else
		return true;
	return false;
}

bool mw_numa_repair_run(struct mw_numa_repair *repair)
{
	struct mw_task_status status = {};

	/* If this fails, attaching does too, and says why. */
	mw_procfs_status(repair->pid, &status);
	repair->start_time = status.start_time;
	if (!watch(repair, &repair->before) || !can_act(repair))
		return false;
	repair->kernel_balances = kernel_balances();
	move_blamed(repair);
	if (repair->moves.count && !repair->dry_run)
		measure_again(repair);
	return true;
}

void mw_numa_repair_uninit(struct mw_numa_repair *repair)
{
	mw_report_uninit(&repair->before);
	mw_report_uninit(&repair->after);
	mw_vec_free(&repair->settled);
	mw_vec_free(&repair->moves);
}
