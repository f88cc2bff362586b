/* SPDX-License-Identifier: GPL-2.0-only */
/* The open findings. Each process that has some has a ledger, and the sockets share one. */
#ifndef MEMWATCHD_FINDINGS_LEDGERS_H
#define MEMWATCHD_FINDINGS_LEDGERS_H

#include "daemon/loop.h"
#include "finding/report.h"
#include "process/model.h"
#include "service/bulletin.h"
#include "service/ledger.h"

#define MAX_SUBJECTS 512

/**
 * struct subject - a process that has findings or has been attached to; with @pid 0, all sockets
 * @pidfd: tells of its exit, so that it is never taken for a later process with its pid
 * @cgroup_id: 0 if unknown
 * @watched_at: when a watch was last known to study it
 * @written_at: when its stats file was written; 0 if that is out of date
 * @account: as of then, for the metrics
 * @recent_cpu_ns: its weight among the processes of its workload; 0 while nothing watches it
 */
struct subject {
	struct ledgers *ledgers;
	pid_t pid;
	uint64_t start_time;
	int pidfd;
	sd_event_source *exit_watcher;
	char name[MW_NAME_SIZE];
	struct mw_workload workload;
	uint64_t cgroup_id;
	struct mw_ledger ledger;
	uint64_t watched_at;
	uint64_t written_at;
	struct mw_account account;
	uint64_t recent_cpu_ns;
};

/**
 * struct ledgers - the owner sets the callbacks, @rules and @pod_log_dir, and calls ledgers_init()
 * @announce: a finding has opened, changed or resolved
 * @dropped: @subject is about to be freed
 * @pod_log_dir: NULL if pods are not to be named
 * @subjects: the processes, by pid
 * @overflowed: a process has been left out, since there were MAX_SUBJECTS
 */
struct ledgers {
	void (*announce)(struct ledgers *ledgers, enum memwatch_event_type event,
			 const struct subject *subject, const struct mw_entry *entry,
			 const char *reason);
	void (*dropped)(struct ledgers *ledgers, const struct subject *subject);
	struct mw_ledger_rules rules;
	const char *pod_log_dir;

	struct mw_table subjects;
	struct subject sockets;
	uint64_t nr_opened[MW_NR_KINDS];
	bool overflowed;
};

void ledgers_init(struct ledgers *ledgers);
/* Resolves every finding, for the reason "stopped". */
void ledgers_uninit(struct ledgers *ledgers);
/* Counts the open findings of each kind, and returns the sum. */
uint64_t ledgers_count(const struct ledgers *ledgers, uint64_t by_kind[MW_NR_KINDS]);
/* Returns a bit for each detector that has an open finding in @pid. */
unsigned int ledgers_detectors(const struct ledgers *ledgers, pid_t pid);
void ledgers_note_exec(struct ledgers *ledgers, pid_t pid);
/* Call it when a pause begins or ends, since no finding may resolve for not being seen meanwhile. */
void ledgers_note_pause(struct ledgers *ledgers);
/* As mw_workload_read(), and with the name of its pod. */
int ledgers_read_workload(const struct ledgers *ledgers, struct mw_workload *workload, pid_t pid);

struct subject *subject_find(const struct ledgers *ledgers, pid_t pid);
/* Finds or adds it. Returns NULL if it has exited, or if there are too many. */
struct subject *subject_get(struct ledgers *ledgers, pid_t pid);
/* Reads its name and its cgroup again. If it has just exited, it keeps the last ones. */
void subject_refresh(struct subject *subject);
/* Any findings that it still has resolve for @reason. */
void subject_free(struct subject *subject, const char *reason);
/* The result borrows from both arguments. */
struct mw_bulletin subject_bulletin(const struct subject *subject, const struct mw_entry *entry);

#endif
