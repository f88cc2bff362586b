// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "engine/census.h"
#include "engine/state.h"

void mw_engine_busy_processes(const struct mw_engine *engine, struct mw_table *processes)
{
	struct mw_process *process;
	uint64_t now = mw_now();

	mw_table_for_each(process, &engine->model.processes)
		if (mw_engine_process(engine, process->pid) == process &&
		    mw_heat_at(&process->heat, now))
			mw_table_set(processes, process->pid, process);
}
