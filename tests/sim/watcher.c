// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "watcher.h"

#define WAKE_UP_NS (30 * NSEC_PER_USEC)
#define TIMER_SLACK_NS (50 * NSEC_PER_USEC)
/* With no CPU free, so many of the watcher's wake-ups have to wait for the end of a slice. */
#define LATE_ONE_IN 4

#define watcher_of(pointer) container_of(pointer, struct sim_watcher, source)

void sim_work(struct sim_watcher *watcher, uint64_t ns)
{
	watcher->own_ns += ns;
	sim_run_until(&watcher->machine, watcher->machine.now + ns);
}

void sim_read_clock(struct sim_watcher *watcher)
{
	watcher->clocked_ns = watcher->machine.cpu_ns;
	watcher->clocked_at = watcher->machine.now;
	mw_source_send(&watcher->source, MW_RECORD_CLOCK, .pid = SIM_PID,
		       .clock_ns = watcher->clocked_ns);
	mw_source_send(&watcher->source, MW_RECORD_MODES, .pid = SIM_PID,
		       .modes = (struct mw_modes){ .user_ns = watcher->clocked_ns });
}

static int read_code(struct mw_source *source, const struct mw_code_request *request,
		     struct mw_code *code)
{
	size_t at = request->ip - SIM_CODE, first = mw_since(at, request->reach);

	if (at >= SIM_CODE_SIZE)
		return -EFAULT;
	*code = (struct mw_code){ watcher_of(source)->machine.program->code + first,
				  min(at + request->reach, SIM_CODE_SIZE) - first, at - first };
	return 0;
}

static void describe(struct mw_source *source, const struct mw_counts *counts,
		     struct mw_health *health)
{
	const struct sim_watcher *watcher = watcher_of(source);
	const struct mw_budget *budget = &watcher->budget;

	*health = (struct mw_health){
		.transport = MW_TRANSPORT_PERF,
		.sampler = MW_SAMPLER_TIMER,
		.pid = SIM_PID,
		.name = mw_strdup("simulated"),
		.duration_ns = watcher->machine.now - SIM_BOOT_NS,
		.cpu_ns = budget->target_ns,
		.all_cpu_ns = budget->target_ns,
		.budget = budget->share,
		.overhead = budget->spent_ns / (double)max(budget->target_ns, 1),
		.duty = 1,
		.lacks[MW_DETECT_CONTENTION] = "the simulated machine has no load latencies",
	};
}

static void take_record(void *context, const struct mw_record *record)
{
	struct sim_watcher *watcher = context;

	sim_trace_take(&watcher->trace, record);
	mw_funnel_take(&watcher->funnel, record);
}

/* Each socket is one node. */
static void lay_out(struct mw_topology *topology, const struct sim_machine *machine)
{
	mw_topology_init_empty(topology, machine->nr_cpus);
	topology->nr_cpus = machine->nr_cpus;
	topology->nr_cores = machine->program->nr_cores;
	topology->caches[0] = (struct mw_cache){ 32 << 10, 1 };
	topology->caches[1] = (struct mw_cache){ 1 << 20, 1 };
	topology->caches[2] =
		(struct mw_cache){ 32 << 20, min(topology->nr_cores, SIM_CORES_A_SOCKET) };
	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
		unsigned int core = sim_core_of(machine, cpu), node = core / SIM_CORES_A_SOCKET;

		topology->core_of[cpu] = (int)core;
		topology->place_of[cpu] = (struct mw_cpu_place){ node, node };
		topology->nodes[node] = (struct mw_node){ node, node, true };
		topology->nr_nodes = node + 1;
		topology->sockets |= 1U << node;
	}
}

static void introduce(const struct sim_watcher *watcher)
{
	size_t nr_threads = watcher->machine.program->roles.count;
	const struct mw_source *source = &watcher->source;
	const struct mw_map_event maps[] = {
		{ SIM_CODE, SIM_CODE + SIM_CODE_SIZE, .inode = 1, .path = "/nonexistent/simulated",
		  .executable = true },
		{ SIM_DATA, SIM_DATA + SIM_DATA_SIZE, .writable = true, .path = "" },
		{ SIM_STACKS, SIM_STACKS + nr_threads * SIM_STACK_SIZE, .writable = true,
		  .path = "" },
	};

	mw_source_send(source, MW_RECORD_SETUP,
		       .setup = (struct mw_setup){ &watcher->topology,
						   .period_ns = watcher->budget.period_ns });
	for (size_t i = 0; i < nr_threads; i++)
		mw_source_send(source, MW_RECORD_THREAD_START, .time = SIM_BOOT_NS, .pid = SIM_PID,
			       .tid = SIM_PID + (pid_t)i, .parent_pid = i ? SIM_PID : 0);
	mw_source_send(source, MW_RECORD_NAME, .pid = SIM_PID, .tid = SIM_PID, .name = "simulated");
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		mw_source_send(source, MW_RECORD_MAP, .pid = SIM_PID, .map = maps[i]);
}

static void look_for_finding(struct sim_watcher *watcher)
{
	struct mw_troubles troubles;

	mw_judge_troubles(watcher->judge, &troubles);
	mw_vec_for_each(trouble, &troubles.list)
		if (trouble->detectors & 1U << MW_DETECT_SHARING)
			watcher->found_ns = watcher->machine.now - SIM_BOOT_NS;
	mw_vec_free(&troubles.list);
}

void sim_sleep_until(struct sim_watcher *watcher, uint64_t time)
{
	struct sim_machine *machine = &watcher->machine;

	machine->displaced = NULL;
	sim_run_until(machine, time + TIMER_SLACK_NS);
	if (machine->slice_ends_at != UINT64_MAX && !sim_below(&machine->random, LATE_ONE_IN))
		sim_run_until(machine, machine->slice_ends_at + 1);
	machine->displaced = sim_choose_victim(machine);
	sim_work(watcher, WAKE_UP_NS);
}

static void run(struct sim_watcher *watcher)
{
	uint64_t end = SIM_BOOT_NS + watcher->machine.program->duration_ns, looked_at = 0;

	while (watcher->machine.now < end) {
		uint64_t due_at = mw_funnel_step(&watcher->funnel);

		if (!watcher->found_ns && watcher->machine.now >= looked_at + 10 * NSEC_PER_MSEC) {
			look_for_finding(watcher);
			looked_at = watcher->machine.now;
		}
		sim_sleep_until(watcher, min(due_at, end));
	}
	mw_funnel_close(&watcher->funnel);
	sim_instrument_ops.drain(&watcher->instruments);
	sim_read_clock(watcher);
	mw_funnel_earn(&watcher->funnel, watcher->clocked_ns);
}

struct sim_watcher *sim_watch(const struct sim_program *program, double budget, int verbosity)
{
	static const struct mw_source_ops ops = { .read_code = read_code, .health = describe };
	struct sim_watcher *watcher = mw_zalloc(sizeof(*watcher));

	mw_budget_init(&watcher->budget, budget, SIM_SAMPLE_NS, false);
	sim_machine_init(&watcher->machine, program, watcher->budget.period_ns);
	lay_out(&watcher->topology, &watcher->machine);
	watcher->source = (struct mw_source){ &ops, .model.recorded = true };
	watcher->judge = mw_judge_new(&watcher->source, &(struct mw_judge_options){ MW_LINE_SIZE });
	watcher->trace.verbosity = verbosity;
	watcher->source.sink = (struct mw_record_sink){ take_record, watcher };
	watcher->instruments = (struct mw_instruments){ &sim_instrument_ops, &watcher->source,
							watcher->machine.nr_cpus, SIM_TRAP_NS };
	mw_funnel_init(&watcher->funnel, &watcher->instruments, &watcher->budget, watcher->judge);
	introduce(watcher);
	run(watcher);
	return watcher;
}

void sim_watcher_free(struct sim_watcher *watcher)
{
	mw_judge_free(watcher->judge);
	mw_model_uninit(&watcher->source.model);
	mw_topology_uninit(&watcher->topology);
	sim_machine_uninit(&watcher->machine);
	mw_vec_free(&watcher->boosted);
	free(watcher);
}
