// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/file.h"
#include "base/text.h"
#include "daemon/findings/ledgers.h"
#include "process/pod.h"
#include "process/procfs.h"

struct subject *subject_find(const struct ledgers *ledgers, pid_t pid)
{
	return mw_table_get(&ledgers->subjects, pid);
}

int ledgers_read_workload(const struct ledgers *ledgers, struct mw_workload *workload, pid_t pid)
{
	const struct subject *subject = subject_find(ledgers, pid);
	int err = mw_workload_read(workload, pid);

	/* A name that is known stays, since a deleted pod's logs may go before its processes do. */
	if (ledgers->pod_log_dir && !(subject && mw_pod_copy_name(workload, &subject->workload)))
		mw_pod_find_name(workload, ledgers->pod_log_dir);
	return err;
}

void subject_refresh(struct subject *subject)
{
	struct mw_workload workload;
	struct mw_cgroup cgroup;
	char name[MW_NAME_SIZE];
	struct mw_error error;

	if (!mw_read_text(name, sizeof(name), "/proc/%d/comm", subject->pid))
		memcpy(subject->name, mw_text_defuse(name), sizeof(name));
	if (ledgers_read_workload(subject->ledgers, &workload, subject->pid))
		return;
	if (!mw_text_equal(workload.cgroup, subject->workload.cgroup)) {
		mw_cgroup_open(&cgroup, workload.cgroup ?: "/", &error);
		subject->cgroup_id = cgroup.id;
		mw_cgroup_close(&cgroup);
	}
	mw_workload_uninit(&subject->workload);
	subject->workload = workload;
}

struct mw_bulletin subject_bulletin(const struct subject *subject, const struct mw_entry *entry)
{
	struct mw_bulletin bulletin = { entry->finding, mw_entry_opened_at(entry),
					subject->start_time, subject->cgroup_id,
					subject->workload };

	bulletin.finding.pid = subject->pid;
	bulletin.finding.process_name = subject->pid ? (char *)subject->name : NULL;
	return bulletin;
}

static void announce(struct mw_ledger *ledger, enum memwatch_event_type event,
		     const struct mw_entry *entry, const char *reason)
{
	struct subject *subject = container_of(ledger, struct subject, ledger);
	const struct mw_finding *finding = &entry->finding;

	if (event == MEMWATCH_EVENT_OPEN && subject->pid) {
		subject_refresh(subject);
		mw_log("process %d (%s): %s %016" PRIx64
		       ", up to %.0f%% of its CPU time; see memwatchctl stats %d",
		       subject->pid, subject->name, mw_kind_name(finding->kind), finding->id,
		       100 * finding->time_share, subject->pid);
	} else if (event == MEMWATCH_EVENT_OPEN) {
		mw_log("socket %u: %s %016" PRIx64 "; see memwatchctl stats", finding->dram.socket,
		       mw_kind_name(finding->kind), finding->id);
	}
	subject->ledgers->nr_opened[finding->kind] += event == MEMWATCH_EVENT_OPEN;
	subject->written_at = 0;
	subject->ledgers->announce(subject->ledgers, event, subject, entry, reason);
}

void subject_free(struct subject *subject, const char *reason)
{
	mw_ledger_clear(&subject->ledger, reason);
	subject->ledgers->dropped(subject->ledgers, subject);
	mw_table_remove(&subject->ledgers->subjects, subject->pid);
	loop_remove(&subject->exit_watcher);
	close(subject->pidfd);
	mw_workload_uninit(&subject->workload);
	free(subject);
}

static int on_exit_of(sd_event_source *source, int fd, uint32_t events, void *subject)
{
	subject_free(subject, "exited");
	return 0;
}

struct subject *subject_get(struct ledgers *ledgers, pid_t pid)
{
	struct subject *subject = subject_find(ledgers, pid);
	struct mw_task_status status;
	int pidfd;

	if (subject)
		return subject;
	if (ledgers->subjects.count == MAX_SUBJECTS) {
		if (!ledgers->overflowed)
			mw_log("%d processes have findings or are attached to, and more are left out; narrow the scan in memwatchd.conf",
			       MAX_SUBJECTS);
		ledgers->overflowed = true;
		return NULL;
	}
	pidfd = mw_pidfd_open(pid);
	if (pidfd < 0)
		return NULL;
	if (mw_procfs_status(pid, &status)) {
		close(pidfd);
		return NULL;
	}

	subject = mw_zalloc(sizeof(*subject));
	*subject = (struct subject){
		.ledgers = ledgers,
		.pid = pid,
		.start_time = status.start_time,
		.pidfd = pidfd,
		.exit_watcher = loop_add_reader(pidfd, on_exit_of, subject),
		.watched_at = mw_now(),
		.ledger = { .rules = &ledgers->rules, .announce = announce },
	};
	/* An exit is handled before any request, which could be about the next owner of the pid. */
	sd_event_source_set_priority(subject->exit_watcher, SD_EVENT_PRIORITY_IMPORTANT);
	subject_refresh(subject);
	mw_table_set(&ledgers->subjects, pid, subject);
	return subject;
}

uint64_t ledgers_count(const struct ledgers *ledgers, uint64_t by_kind[MW_NR_KINDS])
{
	uint64_t total = ledgers->sockets.ledger.entries.count;
	const struct subject *subject;

	memset(by_kind, 0, MW_NR_KINDS * sizeof(*by_kind));
	mw_vec_for_each(entry, &ledgers->sockets.ledger.entries)
		by_kind[entry->finding.kind]++;
	mw_table_for_each(subject, &ledgers->subjects) {
		mw_vec_for_each(entry, &subject->ledger.entries)
			by_kind[entry->finding.kind]++;
		total += subject->ledger.entries.count;
	}
	return total;
}

unsigned int ledgers_detectors(const struct ledgers *ledgers, pid_t pid)
{
	const struct subject *subject = subject_find(ledgers, pid);
	unsigned int detectors = 0;

	if (subject)
		mw_vec_for_each(entry, &subject->ledger.entries)
			detectors |= 1U << mw_detector_of(entry->finding.kind);
	return detectors;
}

void ledgers_note_exec(struct ledgers *ledgers, pid_t pid)
{
	struct subject *subject = subject_find(ledgers, pid);

	if (!subject)
		return;
	mw_ledger_clear(&subject->ledger, "exec");
	subject->written_at = 0;
}

void ledgers_note_pause(struct ledgers *ledgers)
{
	struct subject *subject;

	mw_vec_for_each(entry, &ledgers->sockets.ledger.entries)
		entry->seen_at = mw_now();
	mw_table_for_each(subject, &ledgers->subjects) {
		mw_vec_for_each(entry, &subject->ledger.entries)
			entry->seen_at = mw_now();
		subject->written_at = 0;
	}
}

void ledgers_init(struct ledgers *ledgers)
{
	ledgers->sockets = (struct subject){ ledgers, .ledger = { .rules = &ledgers->rules,
								  .announce = announce } };
}

void ledgers_uninit(struct ledgers *ledgers)
{
	while (ledgers->subjects.count)
		subject_free(mw_table_next(&ledgers->subjects, &(size_t){ 0 }), "stopped");
	mw_table_free(&ledgers->subjects);
	mw_ledger_clear(&ledgers->sockets.ledger, "stopped");
}
