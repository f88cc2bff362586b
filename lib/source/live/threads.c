// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <unistd.h>

#include "source/live/threads.h"

/* A thread that we have not reached yet may start more; each pass leaves fewer such. */
#define MAX_PASSES 8

/* @unfollowed holds the threads that the model knows, but whose events a pause has closed. */
struct pursuit {
	struct mw_sampling *sampling;
	struct mw_feed *feed;
	struct mw_unwatched *unwatched;
	struct mw_table unfollowed;
};

static bool is_alive(pid_t tid)
{
	struct mw_task_status status;
	int err = mw_procfs_status(tid, &status);

	return err ? err != -ENOENT && err != -ESRCH : !status.exiting;
}

static int follow_thread(struct pursuit *pursuit, pid_t pid, pid_t tid)
{
	const struct mw_source *source = &pursuit->feed->source;
	bool first = !mw_model_process(&source->model, pid);
	int err;

	/* Its exit may have gone unreported, and only an event on the thread itself would be refused. */
	if (!pursuit->sampling->transport->is_per_thread && !is_alive(tid))
		return -ESRCH;
	err = mw_sampling_follow_thread(pursuit->sampling, tid, false);
	if (err)
		return err;
	mw_source_send(source, MW_RECORD_THREAD_START, .pid = pid, .tid = tid);
	mw_table_remove(&pursuit->unfollowed, tid);
	if (!first || !mw_model_process(&source->model, pid))
		return 0;

	mw_source_send(source, MW_RECORD_CLOCK_START, .pid = pid, .clock_ns = mw_cpu_clock_of(pid));
	/* After the events are on, so that no mapping falls between the two. */
	return mw_feed_describe(pursuit->feed, pid, tid);
}

/* Returns how many threads were new, or an error. Leaves the process's threads in @tids. */
static int follow_new_threads(struct pursuit *pursuit, pid_t pid, struct mw_pids *tids)
{
	int err, nr_new = 0;

	tids->list.count = 0;
	err = mw_procfs_threads(pid, tids);
	if (err)
		return err == -ENOENT ? 0 : err;

	/* The samples of a program that has just gained privileges must not be read. */
	if (!mw_feed_admits(pursuit->feed, pid))
		return -ECANCELED;
	/* Those that inherited events have been announced, and must not be sampled twice. */
	if (pursuit->sampling->transport->is_per_thread)
		mw_sampling_drain(pursuit->sampling);
	mw_vec_for_each(tid, &tids->list) {
		if (mw_model_thread(&pursuit->feed->source.model, *tid) &&
		    !mw_table_get(&pursuit->unfollowed, *tid))
			continue;
		err = follow_thread(pursuit, pid, *tid);
		if (err && is_alive(*tid))
			return err;
		nr_new += !err;
	}
	return nr_new;
}

/* Appends the process's children to @pending. */
static int follow_process(struct pursuit *pursuit, pid_t pid, struct mw_pids *pending)
{
	struct mw_pids tids = {};
	int nr_passes = pursuit->sampling->transport->is_per_thread ? MAX_PASSES : 1;
	int nr_new = 1, err = mw_feed_admits(pursuit->feed, pid) ?
				      mw_sampling_follow(pursuit->sampling, pid) :
				      -EACCES;

	if (err)
		return err;
	for (int pass = 0; nr_new > 0 && pass < nr_passes; pass++)
		nr_new = follow_new_threads(pursuit, pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		mw_procfs_children(pid, *tid, pending);
	mw_vec_free(&tids.list);
	/* It may have gained privileges in between, and its children would inherit our events. */
	if (mw_feed_admits(pursuit->feed, pid))
		return min(nr_new, 0);
	mw_source_send(&pursuit->feed->source, MW_RECORD_PROCESS_END, .pid = pid);
	return -ECANCELED;
}

/* Follows those of @pending that it may, and their descendants, which it appends. */
static int follow_all(struct pursuit *pursuit, struct mw_pids *pending)
{
	struct mw_table visited = {};
	int err = 0;

	mw_table_set(&visited, getpid(), pursuit);
	for (size_t i = 0; !err && i < pending->list.count; i++) {
		pid_t pid = pending->list.items[i];

		if (mw_table_get(&visited, pid))
			continue;
		mw_table_set(&visited, pid, pursuit);
		err = follow_process(pursuit, pid, pending);
		/* Without descriptors nothing else would work either. */
		if (err && err != -EMFILE && err != -ENFILE && err != -EDQUOT &&
		    err != -ECANCELED) {
			mw_unwatched_add(pursuit->unwatched, pid, err);
			err = 0;
		}
	}
	mw_table_free(&visited);
	return err;
}

int mw_threads_follow_tree(struct mw_sampling *sampling, pid_t root, struct mw_unwatched *unwatched)
{
	struct pursuit pursuit = { sampling, sampling->feed, unwatched };
	struct mw_pids children = {};
	int err = follow_process(&pursuit, root, &children) ?: follow_all(&pursuit, &children);

	mw_vec_free(&children.list);
	return err ?: mw_sampling_start(sampling);
}

int mw_threads_follow_again(struct mw_sampling *sampling, struct mw_pids *processes,
			    struct mw_unwatched *unwatched)
{
	struct pursuit pursuit = { sampling, sampling->feed, unwatched };
	const struct mw_source *source = &sampling->feed->source;
	const struct mw_thread *thread;
	struct mw_pids gone = {};
	int err;

	mw_table_for_each(thread, &source->model.threads)
		mw_table_set(&pursuit.unfollowed, thread->tid, &pursuit);
	err = follow_all(&pursuit, processes);
	mw_table_for_each(thread, &source->model.threads)
		if (mw_table_get(&pursuit.unfollowed, thread->tid))
			*mw_vec_push(&gone.list) = thread->tid;
	mw_table_free(&pursuit.unfollowed);
	mw_feed_end_threads(sampling->feed, &gone);
	return err ?: mw_sampling_start(sampling);
}

bool mw_threads_is_still_ours(const struct mw_feed *feed, pid_t tid)
{
	const struct mw_thread *thread = mw_model_thread(&feed->source.model, tid);
	struct mw_task_status status;
	int err = mw_procfs_status(tid, &status);

	if (err)
		return err == -ENOENT || err == -ESRCH;
	return thread && status.pid == thread->process->pid && mw_feed_admits(feed, status.pid);
}

/* Missed births need no repair: a thread joins the model with its first sample. */
void mw_threads_resync(struct mw_sampling *sampling)
{
	struct mw_feed *feed = sampling->feed;
	struct mw_table described = {};
	struct mw_pids dead = {};
	struct mw_thread *thread;

	mw_table_for_each(thread, &feed->source.model.threads) {
		pid_t pid = thread->process->pid;

		if (!is_alive(thread->tid)) {
			*mw_vec_push(&dead.list) = thread->tid;
		} else if (!mw_table_get(&described, pid) && mw_feed_admits(feed, pid)) {
			mw_table_set(&described, pid, thread);
			mw_feed_describe(feed, pid, thread->tid);
		}
	}
	mw_table_free(&described);

	/* The dead wrote their last records before we looked, and those still need them. */
	feed->records_missing = false;
	mw_sampling_drain(sampling);
	mw_feed_end_threads(feed, &dead);
}
