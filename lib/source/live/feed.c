// SPDX-License-Identifier: GPL-2.0-only
#include "base/file.h"
#include "base/text.h"
#include "source/live/feed.h"

#define ADMISSION_LIFE_NS NSEC_PER_SEC

struct admission {
	uint64_t expires_at;
	bool granted;
};

struct description {
	struct mw_source *source;
	bool has_nameless_code;
};

static void send_mapping(void *context, pid_t pid, const struct mw_map_event *event)
{
	struct description *description = context;

	description->has_nameless_code |= mw_may_be_repaired_code(event);
	mw_source_send(description->source, MW_RECORD_MAP, .pid = pid, .map = *event);
}

void mw_feed_name(const struct mw_feed *feed, pid_t pid, pid_t tid)
{
	char name[MW_NAME_SIZE];

	if (!mw_read_text(name, sizeof(name), "/proc/%d/task/%d/comm", pid, tid))
		mw_source_send(&feed->source, MW_RECORD_NAME, .pid = pid, .tid = tid, .name = name);
}

void mw_feed_name_repair_thread(const struct mw_feed *feed, pid_t pid)
{
	struct mw_pids threads = {};
	char name[MW_NAME_SIZE];

	mw_procfs_threads(pid, &threads);
	mw_vec_for_each(tid, &threads.list)
		if (!mw_read_text(name, sizeof(name), "/proc/%d/task/%d/comm", pid, *tid) &&
		    mw_text_equal(name, MW_AGENT_NAME))
			mw_source_send(&feed->source, MW_RECORD_NAME, .pid = pid, .tid = *tid,
				       .name = name);
	mw_vec_free(&threads.list);
}

int mw_feed_describe(struct mw_feed *feed, pid_t pid, pid_t tid)
{
	struct description description = { &feed->source };
	int err;

	mw_feed_name(feed, pid, pid);
	err = mw_procfs_mappings(pid, tid, send_mapping, &description);
	if (description.has_nameless_code)
		mw_feed_name_repair_thread(feed, pid);
	return err;
}

void mw_feed_end_threads(const struct mw_feed *feed, struct mw_pids *tids)
{
	mw_vec_for_each(tid, &tids->list)
		mw_source_send(&feed->source, MW_RECORD_THREAD_END, .tid = *tid);
	mw_vec_free(&tids->list);
}

bool mw_feed_admits(const struct mw_feed *feed, pid_t pid)
{
	return !feed->options.hooks || feed->options.hooks->admits(feed->options.context, pid);
}

bool mw_feed_still_admits(const struct mw_feed *feed, struct mw_process *process, uint64_t time)
{
	static const char owner;
	struct admission *admission = mw_process_note(process, &owner, sizeof(*admission));

	if (time >= admission->expires_at)
		*admission = (struct admission){ time + ADMISSION_LIFE_NS,
						 mw_feed_admits(feed, process->pid) };
	return admission->granted;
}

void mw_feed_note_exec(const struct mw_feed *feed, pid_t pid)
{
	if (feed->options.hooks)
		feed->options.hooks->executed(feed->options.context, pid);
}
