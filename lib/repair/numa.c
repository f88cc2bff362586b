// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "finding/identity.h"
#include "repair/numa.h"
#include "repair/pages.h"

static bool has_several_nodes(const struct mw_topology *topology)
{
	if (topology->too_many_nodes)
		mw_log("%s", mw_nodes_lack(topology));
	else if (topology->nr_nodes < 2)
		mw_log("this machine has one NUMA node, so there is nowhere to move pages; see what else is wrong with memwatchctl attach");
	else
		return true;
	return false;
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
	struct mw_page_move move = { repair->live->pid, repair->live->dry_run };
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
	repair->live->failed |= !move.nr_moved && (move.error || !all_moved);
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
	mw_vec_for_each(finding, &repair->live->before.findings.list) {
		if (!finding->dram.nodes.count || (finding->repair.live != MW_REPAIR_INTERLEAVE &&
						   finding->repair.live != MW_REPAIR_BIND))
			continue;
		if (finding->pid == repair->live->pid)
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
	if (!mw_live_repair_watch_again(repair->live))
		return;
	mw_vec_for_each(move, &repair->moves)
		move->after = find_again(move->finding, &repair->live->after.findings) ?:
				      find_again(move->finding, &repair->live->after.measurements);
}

static bool kernel_balances(void)
{
	char text[16];

	return !mw_read_text(text, sizeof(text), "/proc/sys/kernel/numa_balancing") && *text != '0';
}

bool mw_numa_repair_run(struct mw_numa_repair *repair)
{
	const char *doubt;

	repair->live->suits_machine = has_several_nodes;
	if (!mw_live_repair_watch(repair->live))
		return false;
	doubt = mw_live_repair_doubt(repair->live, MW_DETECT_NUMA);
	if (doubt) {
		mw_log("cannot tell where its pages should be: %s; nothing was moved", doubt);
		return false;
	}
	repair->kernel_balances = kernel_balances();
	move_blamed(repair);
	if (repair->moves.count && !repair->live->dry_run)
		measure_again(repair);
	return true;
}

void mw_numa_repair_uninit(struct mw_numa_repair *repair)
{
	mw_vec_free(&repair->settled);
	mw_vec_free(&repair->moves);
}
