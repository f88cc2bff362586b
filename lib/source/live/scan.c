// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scope of a scan: whole CPUs or cgroups. Most processes are brief or idle, so nothing is spent on
 * one until its samples show it to be busy. Only then is it looked up in /proc.
 */
#include <errno.h>

#include "base/clock.h"
#include "decode/arch.h"
#include "source/live/scope.h"

/* The kernel's idle tasks are in it. The root that a container sees is another. */
#define ROOT_CGROUP_ID 1
#define BUSY_SAMPLES 8
/* Data mappings are too many to be tracked machine-wide. A young process changes them most. */
#define MIN_REREAD_NS (250 * NSEC_PER_MSEC)
#define MAX_REREAD_NS (15 * NSEC_PER_SEC)
#define FORGET_IDLE_NS (30 * NSEC_PER_SEC)
#define PRUNE_INTERVAL_NS (5 * NSEC_PER_SEC)

struct scan {
	struct mw_live_scope scope;
	uint64_t pruned_at;
};

/* When a process's mappings were first and last read from /proc, or 0, and when they are due again. */
struct reading_of_maps {
	uint64_t first_at;
	uint64_t last_at;
	uint64_t due_at;
	bool shares_memory;
};

static struct reading_of_maps *maps_of(struct mw_process *process)
{
	static const char owner;

	return mw_process_note(process, &owner, sizeof(struct reading_of_maps));
}

static int resume(struct mw_live_scope *scope, struct mw_pids *survivors, struct mw_error *error)
{
	size_t count = scope->target.nr_cgroups;
	struct mw_sampling *sampling = scope->sampling;
	int err = count ? 0 : sampling->transport->scan(sampling, NULL);
	struct mw_perf_rights rights;
	struct mw_error why;

	for (size_t i = 0; !err && i < count; i++)
		err = sampling->transport->scan(sampling, &scope->target.cgroups[i]);
	err = err ?: mw_sampling_start(sampling);
	if (!err)
		return 0;

	mw_perf_read_rights(&rights);
	if ((err == -EACCES || err == -EPERM) && !rights.perfmon && !rights.sys_admin)
		mw_fail(&why, err, "sampling whole CPUs takes CAP_PERFMON; use sudo");
	else if (count && (err == -ENOENT || err == -EINVAL))
		mw_fail(&why, err,
			"cgroup2 lacks the perf_event controller; boot with cgroup_no_v1=perf_event, or attach by pid");
	else
		mw_perf_explain(&why, err, &rights, true);
	return mw_fail(error, err, "cannot watch %s: %s", scope->name, why.text);
}

static int start(struct mw_live_scope *scope, struct mw_error *error)
{
	scope->name =
		mw_strdup(scope->target.nr_cgroups ? scope->target.cgroups->path : "all processes");
	return resume(scope, NULL, error);
}

/* A task outside our pid namespace has no pid. */
static bool wants(const struct mw_live_scope *scope, const struct mw_record *record)
{
	return record->pid > 0;
}

static void read_maps(struct mw_feed *feed, struct mw_process *process,
		      const struct mw_record *record)
{
	uint64_t start_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), age_ns;
	struct reading_of_maps *maps = maps_of(process);
	const struct mw_source *source = &feed->source;
	pid_t pid = process->pid;

	mw_source_send(source, MW_RECORD_MAPS_BEGIN, .pid = pid);
	mw_feed_describe(feed, pid, record->tid);
	mw_source_send(source, MW_RECORD_MAPS_END, .pid = pid);

	if (!maps->first_at) {
		maps->first_at = record->time;
		mw_budget_limit(feed->budget, process);
		mw_source_send(source, MW_RECORD_CLOCK_START, .pid = pid,
			       .clock_ns = mw_cpu_clock_of(pid));
		/* Its main thread may never be sampled, yet keeps it in the model while others come and go. */
		mw_source_send(source, MW_RECORD_THREAD_START, .pid = pid, .tid = pid);
	}
	maps->last_at = record->time;
	maps->shares_memory = mw_space_has_shared_data(&process->space);
	age_ns = max(mw_since(record->time, maps->first_at), MIN_REREAD_NS);
	maps->due_at = record->time + min(age_ns, MAX_REREAD_NS);
	mw_budget_spend(feed->budget, mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

/* Not every transport reports a library that is loaded late. */
static bool runs_unknown_code(const struct mw_process *process, const struct mw_sample *sample)
{
	struct mw_frame_regs frame;

	if (!sample->regs)
		return false;
	mw_arch_frame_regs(sample->regs, &frame);
	return !mw_space_find(&process->space, frame.ip);
}

static enum mw_study study(struct mw_live_scope *scope, struct mw_process *process,
			   const struct mw_record *record)
{
	const struct reading_of_maps *maps;
	bool is_due;

	if (process->nr_samples + 1 < BUSY_SAMPLES ||
	    !mw_feed_still_admits(scope->feed, process, record->time))
		return MW_STUDY_NOTHING;
	maps = maps_of(process);
	is_due = record->time >= maps->due_at || (record->time >= maps->last_at + MIN_REREAD_NS &&
						  runs_unknown_code(process, &record->sample));
	if (is_due && mw_budget_allows(scope->feed->budget, 0))
		read_maps(scope->feed, process, record);
	if (!maps->first_at)
		return MW_STUDY_NOTHING;
	return process->nr_threads < 2 && !maps->shares_memory ? MW_STUDY_ALONE : MW_STUDY_ALL;
}

/* A process enters the model with its first sample, so a birth or an exec only ends the one before it. */
static void take(struct mw_live_scope *scope, const struct mw_record *record)
{
	const struct mw_source *source = &scope->feed->source;
	bool is_new = record->type == MW_RECORD_EXEC ||
		      (record->type == MW_RECORD_THREAD_START && record->pid == record->tid);
	bool is_known = mw_model_process(&source->model, record->pid);

	if (is_known && is_new)
		mw_source_send(source, MW_RECORD_PROCESS_END, .pid = record->pid);
	else if (record->type == MW_RECORD_LOSS ||
		 (is_known && record->type != MW_RECORD_THREAD_START))
		mw_source_deliver(source, record);
	if (record->type == MW_RECORD_EXEC && record->pid > 0)
		mw_feed_note_exec(scope->feed, record->pid);
}

/* A scan has no record of a thread that leaves its cgroup, nor the time to check after a loss. */
static void forget_idle_threads(struct mw_live_scope *scope, uint64_t now)
{
	struct scan *scan = container_of(scope, struct scan, scope);
	const struct mw_thread *thread;
	struct mw_pids idle = {};

	if (now - scan->pruned_at < PRUNE_INTERVAL_NS)
		return;
	scan->pruned_at = now;
	mw_table_for_each(thread, &scope->feed->source.model.threads)
		if (mw_since(now, thread->active_at) > FORGET_IDLE_NS &&
		    (thread->tid != thread->process->pid ||
		     !mw_heat_at(&thread->process->heat, now)))
			*mw_vec_push(&idle.list) = thread->tid;
	mw_feed_end_threads(scope->feed, &idle);
}

static bool is_clocked(struct mw_process *process)
{
	return maps_of(process)->first_at;
}

static bool has_targets(const struct mw_live_scope *scope)
{
	return true;
}

/* Events on all tasks, or on the root cgroup, also count while a CPU has nothing to do. */
static uint64_t counted_ns(const struct mw_live_scope *scope)
{
	for (size_t i = 0; i < scope->target.nr_cgroups; i++)
		if (scope->target.cgroups[i].id == ROOT_CGROUP_ID)
			return 0;
	return scope->target.nr_cgroups ? mw_sampling_cpu_ns(scope->sampling) : 0;
}

const struct mw_live_scope_ops mw_scan_scope = {
	.size = sizeof(struct scan),
	.whole_cpus = true,
	.clock_interval_ns = NSEC_PER_SEC,
	.start = start,
	.resume = resume,
	.wants = wants,
	.study = study,
	.take = take,
	.tend = forget_idle_threads,
	.is_clocked = is_clocked,
	.has_targets = has_targets,
	.counted_ns = counted_ns,
};
