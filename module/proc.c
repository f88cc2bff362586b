// SPDX-License-Identifier: GPL-2.0-only
/* /proc/memwatch: a line for each event of each session. */

#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "proc.h"
#include "session.h"

static const char *const role_names[MEMWATCH_NR_ROLES] = {
	[MEMWATCH_ROLE_LOADS] = "loads",	   [MEMWATCH_ROLE_STORES] = "stores",
	[MEMWATCH_ROLE_LOCAL_HITM] = "local_hitm", [MEMWATCH_ROLE_REMOTE_HITM] = "remote_hitm",
	[MEMWATCH_ROLE_IBS_OP] = "ibs_op",	   [MEMWATCH_ROLE_TIMER] = "timer",
};

static const char *const state_names[] = {
	[MEMWATCH_STATE_STOPPED] = "stopped", [MEMWATCH_STATE_RUNNING] = "running",
	[MEMWATCH_STATE_OFFLINE] = "offline", [MEMWATCH_STATE_NO_COUNTER] = "no_counter",
	[MEMWATCH_STATE_FAILED] = "failed",
};

static void show_event(struct seq_file *seq, pid_t owner, const struct memwatch_stats *stats)
{
	seq_printf(seq, "%-7d %4u %-11s %-10s %10llu %12llu %12llu %10llu %9llu %10llu %5u\n",
		   owner, stats->cpu, role_names[stats->role], state_names[stats->state],
		   stats->period, stats->interrupts, stats->produced, stats->lost, stats->throttles,
		   stats->no_counter, stats->error);
}

static void show_session(struct mw_session *session, void *seq)
{
	for (u32 cpu = 0; cpu < nr_cpu_ids; cpu++) {
		for (u32 role = 0; role < MEMWATCH_NR_ROLES; role++) {
			struct memwatch_stats stats = { .cpu = cpu, .role = role };

			if (!mw_session_get_stats(session, &stats))
				show_event(seq, pid_vnr(session->pid), &stats);
		}
	}
}

static int show(struct seq_file *seq, void *unused)
{
	seq_printf(seq, "%-7s %4s %-11s %-10s %10s %12s %12s %10s %9s %10s %5s\n", "owner", "cpu",
		   "role", "state", "period", "interrupts", "produced", "lost", "throttles",
		   "no_counter", "error");
	mw_sessions_visit(show_session, seq);
	return 0;
}

/* Only for root: the counts tell what other users' programs are doing. */
int __init mw_proc_init(void)
{
	return proc_create_single("memwatch", 0400, NULL, show) ? 0 : -ENOMEM;
}

void mw_proc_exit(void)
{
	remove_proc_entry("memwatch", NULL);
}
