// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "process/files.h"
#include "source/live/pause.h"

static struct mw_identity identity_of(const struct mw_process *process)
{
	struct mw_task_status status;

	if (mw_procfs_status(process->pid, &status))
		return (struct mw_identity){ process->pid };
	return (struct mw_identity){ process->pid, status.start_time,
				     mw_process_program_inode(process) };
}

void mw_pause_begin(struct mw_pause *pause, const struct mw_model *model)
{
	const struct mw_process *process;

	pause->since = mw_now();
	mw_table_for_each(process, &model->processes)
		*mw_vec_push(&pause->processes) = identity_of(process);
}

static bool lives_on(const struct mw_identity *then)
{
	struct mw_task_status status;

	/* Its main thread may have ended before the others. */
	return !mw_procfs_status(then->pid, &status) && status.start_time == then->start_time &&
	       (!status.dead || mw_procfs_status_number(then->pid, "Threads:", 1) > 1);
}

bool mw_pause_has_survivors(const struct mw_pause *pause)
{
	mw_vec_for_each(then, &pause->processes)
		if (lives_on(then))
			return true;
	return false;
}

/* A cost is a share of the CPU time that was watched, which the pause must not water down. */
static void skip_cpu_time(struct mw_pause *pause, const struct mw_source *source,
			  const struct mw_process *process)
{
	uint64_t clock_ns = mw_cpu_clock_of(process->pid);

	pause->cpu_ns += mw_since(clock_ns, process->cpu_clock_ns);
	mw_source_send(source, MW_RECORD_CLOCK_SKIP, .pid = process->pid, .clock_ns = clock_ns);
}

void mw_pause_end(struct mw_pause *pause, const struct mw_live_scope *scope, bool skips_time,
		  struct mw_pids *survivors)
{
	const struct mw_source *source = &scope->feed->source;

	pause->total_ns += mw_now() - pause->since;
	pause->since = 0;
	mw_vec_for_each(then, &pause->processes) {
		struct mw_process *process = mw_model_process(&source->model, then->pid);

		if (!process || !lives_on(then)) {
			mw_source_send(source, MW_RECORD_PROCESS_END, .pid = then->pid);
			continue;
		}
		if (skips_time && scope->ops->is_clocked(process))
			skip_cpu_time(pause, source, process);
		if (mw_process_program_inode(process) != then->program) {
			mw_source_send(source, MW_RECORD_EXEC, .time = mw_now(), .pid = then->pid,
				       .tid = then->pid);
			mw_feed_note_exec(scope->feed, then->pid);
		}
		*mw_vec_push(&survivors->list) = then->pid;
	}
	mw_vec_free(&pause->processes);
}
