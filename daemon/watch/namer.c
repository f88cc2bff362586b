// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/usage.h"
#include "daemon/watch/namer.h"
#include "process/files.h"
#include "report/json/json.h"

#define MAX_NAMERS 8
#define MAX_NAMERS_PER_USER 3
#define MAX_SECONDS 60
/* Less than MAX_SECONDS, so that one slow file leaves time for the rest of the report. */
#define READER_PATIENCE_NS (45 * NSEC_PER_SEC)
#define MAX_RESULT_SIZE (8 << 20)
#define MAX_MEMORY_FRACTION 4

static struct mw_table running;

static void hide_files(const struct mw_process *process, bool hidden)
{
	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image)
			mapping->image->hidden = hidden;
}

static bool is_foreign(const struct namer *namer, const struct mw_process *process)
{
	int err;

	if (user_of_process(process->pid).uid == namer->user.uid)
		return false;
	err = user_may_trace(namer->user, process->pid);
	/* A process that has ended cannot be checked. A session's are all its target's; others' may not be. */
	if (err == -ESRCH)
		return namer->pid && !mw_process_was_seen_as(process, namer->user.uid);
	return err;
}

/*
 * The names go to the namer's user, so none may come from a file that only other users' processes
 * map. Unless that user is root, every symbol reader also runs with that user's rights.
 */
static void open_files(const struct namer *namer, const struct mw_table *processes)
{
	struct mw_process *process;

	mw_table_for_each(process, processes)
		hide_files(process, true);
	mw_table_for_each(process, processes) {
		if (namer->blind || is_foreign(namer, process)) {
			mw_process_withhold_files(process);
		} else {
			mw_process_hold_files(process, true);
			hide_files(process, false);
		}
		if (namer->user.uid)
			mw_process_read_as(process, namer->user.uid, namer->user.gid);
	}
}

static bool limit(int resource, rlim_t most)
{
	struct rlimit now;

	return !getrlimit(resource, &now) &&
	       !setrlimit(resource,
			  &(struct rlimit){ min(most, now.rlim_max), min(most, now.rlim_max) });
}

/* The namer's symbol readers inherit these limits. */
static bool limit_resources(void)
{
	rlim_t memory = (rlim_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / MAX_MEMORY_FRACTION;

	/* AddressSanitizer reserves terabytes of address space, which no limit would allow. */
#ifdef __SANITIZE_ADDRESS__
	memory = RLIM_INFINITY;
#endif
	return !prctl(PR_SET_PDEATHSIG, SIGKILL) && limit(RLIMIT_CORE, 0) &&
	       limit(RLIMIT_FSIZE, MAX_RESULT_SIZE) && limit(RLIMIT_CPU, MAX_SECONDS) &&
	       limit(RLIMIT_DATA, memory);
}

void namer_code_findings(struct mw_codec codec, struct mw_findings *findings)
{
	mw_codec_for_each(item, finding, codec, "findings", &findings->list)
		mw_code_finding(item, finding);
}

static void run_child(struct namer *namer, const struct mw_judge *judge,
		      const struct mw_table *processes)
{
	struct json_object *result;
	struct mw_report report;

	if (!limit_resources())
		_exit(EXIT_FAILURE);
	/* The service downloads nothing on a target's behalf. */
	unsetenv("DEBUGINFOD_URLS");
	mw_readers_set_patience(READER_PATIENCE_NS);
	open_files(namer, processes);

	mw_judge_report(judge, namer->pid, &report);
	result = namer->pid ? mw_json_new() : mw_report_to_json(&report);
	if (namer->pid)
		namer_code_findings(mw_codec_writer(result), &report.findings);
	if (mw_readers_failure())
		mw_log("a process that reads debug info %s; some findings will lack names",
		       mw_readers_failure());
	mw_readers_stop();
	_exit(dprintf(namer->result_fd, "%s", mw_json_line(result)) < 0);
}

static int give_up(sd_event_source *timer, uint64_t usec, void *context)
{
	const struct namer *namer = context;

	kill(namer->child, SIGKILL);
	return 0;
}

int namer_start(struct namer *namer, const struct mw_judge *judge)
{
	struct mw_descriptors kept = {};
	const struct mw_process *process;
	struct mw_table processes = {};
	pid_t child;

	namer->result_fd = memfd_create("findings", MFD_CLOEXEC);
	if (namer->result_fd < 0)
		return -errno;
	/* The child keeps the files that are open already, since it cannot reopen those of an ended process. */
	*mw_vec_push(&kept.list) = namer->result_fd;
	mw_judge_involved(judge, namer->pid, &processes);
	mw_table_for_each(process, &processes)
		mw_process_list_files(process, &kept);
	child = mw_fork_keeping(&kept);
	if (!child)
		run_child(namer, judge, &processes);
	mw_table_free(&processes);
	if (child < 0) {
		close(namer->result_fd);
		return child;
	}

	namer->child = child;
	namer->deadline = loop_add_timer(give_up, namer);
	loop_set_timer(namer->deadline, MAX_SECONDS * NSEC_PER_SEC);
	mw_table_set(&running, child, namer);
	return 0;
}

static void forget(struct namer *namer)
{
	mw_table_remove(&running, namer->child);
	if (!running.count)
		mw_table_free(&running);
	loop_remove(&namer->deadline);
	close(namer->result_fd);
	namer->child = 0;
}

void namer_cancel(struct namer *namer)
{
	if (!namer->child)
		return;
	kill(namer->child, SIGKILL);
	forget(namer);
}

static struct json_object *read_result(int fd)
{
	struct json_object *result = NULL;
	struct stat status;
	char *text;

	if (fstat(fd, &status) || status.st_size > MAX_RESULT_SIZE)
		return NULL;
	text = mw_zalloc(status.st_size + 1);
	if (pread(fd, text, status.st_size, 0) == status.st_size)
		result = mw_json_parse(mw_text_defuse(text));
	free(text);
	return result;
}

void namers_reap(void)
{
	struct rusage usage;
	pid_t child;
	int status;

	while ((child = wait4(-1, &status, WNOHANG, &usage)) > 0) {
		struct namer *namer = mw_table_get(&running, child);
		struct json_object *result;

		if (!namer)
			continue;
		result = status ? NULL : read_result(namer->result_fd);
		forget(namer);
		namer->done(namer, result,
			    mw_timeval_ns(usage.ru_utime) + mw_timeval_ns(usage.ru_stime));
		json_object_put(result);
	}
}

bool namer_has_room(struct user user)
{
	unsigned int total = 0, of_user = 0;
	const struct namer *namer;

	mw_table_for_each(namer, &running) {
		total += namer->pid != 0;
		of_user += namer->pid && namer->user.uid == user.uid;
	}
	return total < MAX_NAMERS && of_user < MAX_NAMERS_PER_USER;
}
