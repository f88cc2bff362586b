// SPDX-License-Identifier: GPL-2.0-only
/* The scope of `attach` and `run`: some processes, with their threads and their descendants. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/files.h"
#include "source/live/maps.h"
#include "source/live/scope.h"
#include "source/live/threads.h"

#define CLOCK_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define RESYNC_AFTER_LOSS_NS NSEC_PER_SEC
/* Each process whose files are held takes up to four descriptors. */
#define MAX_HOLDING 32

/* @nr_gaps counts the times when its events were closed, and mappings could change unseen. */
struct tree {
	struct mw_live_scope scope;
	struct mw_unwatched unwatched;
	uint64_t resynced_at;
	bool awaiting_exec;
	uint32_t nr_gaps;
};

#define tree_of(pointer) container_of(pointer, struct tree, scope)

static int refuse(struct mw_error *error, int err, pid_t pid, bool own_process)
{
	struct mw_error why;

	mw_perf_fail(&why, err, own_process);
	return mw_fail(error, err, "cannot watch process %d: %s", pid, why.text);
}

/* The report carries the first process's latest name, even after that has ended. */
static void copy_name(struct mw_live_scope *scope)
{
	const struct mw_process *root =
		mw_model_process(&scope->feed->source.model, scope->target.pid);

	if (!root)
		return;
	free(scope->name);
	scope->name = mw_strdup(root->name);
}

static int attach(struct mw_live_scope *scope, pid_t pid, struct mw_error *error)
{
	struct mw_task_status status;
	int err = mw_procfs_status(pid, &status);

	if (err == -ENOENT || err == -ESRCH)
		return mw_fail(error, -ESRCH, "no such process: %d; find its pid with pgrep or ps",
			       pid);
	if (err)
		return refuse(error, err, pid, false);
	if (status.kernel_thread)
		return mw_fail(error, -EINVAL, "%d is a kernel thread; give the pid of a program",
			       pid);
	if (status.pid == getpid())
		return mw_fail(error, -EINVAL, "%d is memwatch itself; give the pid of a program",
			       pid);

	/* A thread's id stands for its process. */
	if (pid == scope->target.pid)
		scope->target.pid = status.pid;
	if (mw_model_process(&scope->feed->source.model, status.pid))
		return 0;
	err = mw_threads_follow_tree(scope->sampling, status.pid, &tree_of(scope)->unwatched);
	if (err)
		return refuse(error, err, pid, false);
	if (!scope->feed->source.model.nr_threads_seen)
		return mw_fail(error, -ESRCH, "process %d has already exited", pid);
	copy_name(scope);
	return 0;
}

static int attach_all(struct mw_live_scope *scope, struct mw_error *error)
{
	int err = attach(scope, scope->target.pid, error);

	mw_vec_for_each(pid, &scope->target.others.list)
		err = err ?: attach(scope, *pid, error);
	return err;
}

static int start(struct mw_live_scope *scope, struct mw_error *error)
{
	pid_t pid = scope->target.pid;
	int err;

	if (!scope->target.from_exec)
		return attach_all(scope, error);
	err = mw_sampling_follow(scope->sampling, pid)			    ?:
		      mw_sampling_follow_thread(scope->sampling, pid, true) ?:
		      mw_sampling_start(scope->sampling);
	if (err)
		return refuse(error, err, pid, true);
	tree_of(scope)->awaiting_exec = true;
	mw_source_send(&scope->feed->source, MW_RECORD_THREAD_START, .pid = pid, .tid = pid);
	return 0;
}

static void resync(struct tree *tree)
{
	mw_threads_resync(tree->scope.sampling);
	tree->resynced_at = mw_now();
}

static int resume(struct mw_live_scope *scope, struct mw_pids *survivors, struct mw_error *error)
{
	struct tree *tree = tree_of(scope);
	int err;

	tree->awaiting_exec = false;
	mw_unwatched_read_clocks(&tree->unwatched);
	err = mw_threads_follow_again(scope->sampling, survivors, &tree->unwatched);
	/* Mappings and names have changed unseen. */
	resync(tree);
	copy_name(scope);
	return err ? refuse(error, err, scope->target.pid, false) : 0;
}

static bool wants(const struct mw_live_scope *scope, const struct mw_record *record)
{
	/* Events on the CPUs also meet a child of ours that has yet to exec. */
	if (tree_of(scope)->awaiting_exec)
		return false;
	/* Through perf, IBS sees the whole machine. */
	return !mw_sample_is_hardware(&record->sample) ||
	       mw_model_thread(&scope->feed->source.model, record->tid);
}

static enum mw_study study(struct mw_live_scope *scope, struct mw_process *process,
			   const struct mw_record *record)
{
	uint32_t digest = record->sample.maps_digest ?: tree_of(scope)->nr_gaps;

	if (!mw_feed_still_admits(scope->feed, process, record->time))
		return MW_STUDY_NOTHING;
	if (digest && mw_maps_catch_up(scope->sampling, process, record, digest) &&
	    process->pid == scope->target.pid)
		copy_name(scope);
	return MW_STUDY_ALL;
}

static bool is_news(const struct mw_live_scope *scope, const struct mw_record *record)
{
	const struct mw_transport_ops *transport = scope->sampling->transport;
	const struct mw_model *model = &scope->feed->source.model;
	const struct mw_process *process = mw_model_process(model, record->pid);
	const struct mw_mapping *known;

	if (!process)
		return !transport->tells_of_strangers || record->type == MW_RECORD_LOSS ||
		       (record->type == MW_RECORD_THREAD_START &&
			mw_model_process(model, record->parent_pid));
	if (record->type != MW_RECORD_MAP || !transport->is_unchanged)
		return true;
	/* What /proc says is better, since the transport can name a file of an overlay wrongly. */
	known = mw_space_find(&process->space, record->map.start);
	return !known || !known->executable;
}

/* The record may be half a second old, and the process may end before its clock is next read. */
static void note_lost_process(struct mw_live_scope *scope, const struct mw_record *record,
			      uint64_t watched_clock_ns)
{
	struct mw_unwatched *unwatched = &tree_of(scope)->unwatched;
	uint64_t most_ns = mw_since(mw_now(), record->time) * scope->feed->topology.nr_cpus;
	uint64_t missed_ns = mw_since(mw_cpu_clock_of(record->pid), watched_clock_ns);
	unsigned int count = unwatched->count;

	mw_unwatched_add(unwatched, record->pid, -ENOEXEC);
	if (unwatched->count > count)
		unwatched->cpu_ns += min(missed_ns, most_ns);
}

static void take(struct mw_live_scope *scope, const struct mw_record *record)
{
	const struct mw_source *source = &scope->feed->source;
	const struct mw_process *process = mw_model_process(&source->model, record->pid);
	uint64_t clock_ns = process ? process->cpu_clock_ns : 0;
	bool was_followed = process;

	if (!is_news(scope, record))
		return;
	mw_source_deliver(source, record);
	/* If the process is still there, the kernel has taken our events off it. */
	if (was_followed && !mw_model_process(&source->model, record->pid))
		note_lost_process(scope, record, clock_ns);
	if (record->type == MW_RECORD_EXEC) {
		tree_of(scope)->awaiting_exec = false;
		mw_feed_note_exec(scope->feed, record->pid);
	}
	if ((record->type == MW_RECORD_EXEC || record->type == MW_RECORD_NAME) &&
	    record->tid == scope->target.pid)
		copy_name(scope);
}

/* The record of an exec, or of a process that the transport has let go, may be among the lost. */
static void make_up_for_loss(struct mw_live_scope *scope)
{
	const struct mw_sampling *sampling = scope->sampling;
	const struct mw_process *process;
	struct mw_pids gone = {};

	resync(tree_of(scope));
	tree_of(scope)->awaiting_exec = false;
	mw_table_for_each(process, &scope->feed->source.model.processes)
		if (sampling->transport->is_unchanged &&
		    !sampling->transport->is_unchanged(sampling, process->pid, UINT64_MAX))
			*mw_vec_push(&gone.list) = process->pid;
	mw_vec_for_each(pid, &gone.list)
		take(scope, &(struct mw_record){ MW_RECORD_PROCESS_END, .pid = *pid });
	mw_vec_free(&gone.list);
}

static void tend(struct mw_live_scope *scope, uint64_t now)
{
	if (scope->feed->records_missing &&
	    mw_since(now, tree_of(scope)->resynced_at) >= RESYNC_AFTER_LOSS_NS)
		make_up_for_loss(scope);
}

static bool is_clocked(struct mw_process *process)
{
	return true;
}

/* A descendant that cannot be watched counts too, since its time is being missed. */
static bool has_targets(const struct mw_live_scope *scope)
{
	return scope->feed->source.model.threads.count || tree_of(scope)->unwatched.live.count;
}

static uint64_t counted_ns(const struct mw_live_scope *scope)
{
	return mw_sampling_cpu_ns(scope->sampling);
}

static void read_clocks(struct mw_live_scope *scope)
{
	mw_unwatched_read_clocks(&tree_of(scope)->unwatched);
}

static int look_again(struct mw_live_scope *scope, struct mw_pids *survivors)
{
	tree_of(scope)->nr_gaps++;
	return mw_threads_follow_again(scope->sampling, survivors, &tree_of(scope)->unwatched);
}

static void hold_files(struct mw_live_scope *scope, struct mw_process *process, uint64_t time)
{
	static const char owner;
	uint64_t *due_at = mw_process_note(process, &owner, sizeof(*due_at));
	const struct mw_process *other;
	size_t nr_holding = 0;

	if (time < *due_at)
		return;
	*due_at = time + NSEC_PER_SEC;
	mw_table_for_each(other, &scope->feed->source.model.processes)
		nr_holding += other->files != NULL;
	if (process->files || nr_holding < MAX_HOLDING)
		mw_process_hold_files(process, false);
}

static void describe(const struct mw_live_scope *scope, struct mw_health *health)
{
	const struct mw_unwatched *unwatched = &tree_of(scope)->unwatched;

	if (tree_of(scope)->awaiting_exec)
		health->gap = mw_strdup("the command could not be watched: " MW_LOST_AT_EXEC);
	if (!unwatched->count)
		return;
	health->unwatched_ns = unwatched->cpu_ns;
	health->unwatched = mw_format("%u process%s could not be watched: %s", unwatched->count,
				      unwatched->count == 1 ? "" : "es",
				      unwatched->error == -ENOEXEC ? MW_LOST_AT_EXEC :
								     strerror(-unwatched->error));
	mw_health_warn(health, "%s", health->unwatched);
}

static void uninit(struct mw_live_scope *scope)
{
	mw_vec_free(&tree_of(scope)->unwatched.live);
}

const struct mw_live_scope_ops mw_tree_scope = {
	.size = sizeof(struct tree),
	.clock_interval_ns = CLOCK_INTERVAL_NS,
	.start = start,
	.resume = resume,
	.wants = wants,
	.study = study,
	.take = take,
	.tend = tend,
	.is_clocked = is_clocked,
	.has_targets = has_targets,
	.counted_ns = counted_ns,
	.read_clocks = read_clocks,
	.look_again = look_again,
	.hold_files = hold_files,
	.health = describe,
	.uninit = uninit,
};
