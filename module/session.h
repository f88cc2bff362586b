/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_SESSION_H
#define MW_SESSION_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/workqueue.h>

#include "event.h"

/**
 * struct mw_cpu - a session's share of one CPU
 * @ring: set once, with the first event, and kept until the session is freed
 * @events: by role
 * @online: follows the hotplug callbacks, so the session's lock holds it still
 */
struct mw_cpu {
	struct mw_ring *ring;
	struct mw_event *events[MEMWATCH_NR_ROLES];
	bool online;
};

/**
 * struct mw_session - what one open file samples
 * @owner: the opener's descriptor table; only ever compared
 * @pid: the opener, for /proc/memwatch
 * @link: in the list of sessions, until the end
 * @hotplug: for the CPU hotplug callbacks
 * @retry: revives events that have no hardware counter, or have gone silent
 * @readers: those in poll()
 * @lock: serialises ioctls, hotplug and the end
 * @setup: zero until MEMWATCH_IOC_SETUP
 * @running: between start and stop
 * @ended: the events and the filter are gone, and only the rings remain
 * @filter: the targets
 * @cpus: by number
 *
 * @lock nests inside the CPU hotplug lock and the lock of the list, and outside perf's mutexes.
 * perf takes mmap_lock under those, so mmap() must do without @lock; poll() does too.
 */
struct mw_session {
	fl_owner_t owner;
	struct pid *pid;
	struct list_head link;
	struct hlist_node hotplug;
	struct delayed_work retry;
	wait_queue_head_t readers;
	struct mutex lock; /* covers all that follows */
	struct memwatch_setup setup;
	bool running;
	bool ended;
	struct mw_filter filter;
	struct mw_cpu cpus[];
};

int mw_sessions_init(void);
void mw_sessions_exit(void);
void mw_sessions_visit(void (*visit)(struct mw_session *session, void *data), void *data);

struct mw_session *mw_session_create(void);
void mw_session_end(struct mw_session *session);
void mw_session_destroy(struct mw_session *session);
int mw_session_mmap(struct mw_session *session, struct vm_area_struct *vma);
__poll_t mw_session_poll(struct mw_session *session);

/* These need the session's lock, a session that has not ended, and a validated argument. */
int mw_session_setup(struct mw_session *session, const struct memwatch_setup *setup);
int mw_session_add_event(struct mw_session *session, const struct memwatch_event *config);
int mw_session_set_period(struct mw_session *session, const struct memwatch_period *period);
int mw_session_get_stats(struct mw_session *session, struct memwatch_stats *stats);
void mw_session_start(struct mw_session *session);
void mw_session_stop(struct mw_session *session);

#endif
