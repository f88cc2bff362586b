// SPDX-License-Identifier: GPL-2.0-only
/* What memwatchctl top shows to one reader. */
#include "base/clock.h"
#include "base/text.h"
#include "daemon/findings/restrict.h"
#include "daemon/status/status.h"
#include "process/procfs.h"
#include "report/text/words.h"

/* How many processes are listed besides those that have findings or are attached to. */
#define MAX_BUSY_PROCESSES 100

struct busy_process {
	pid_t pid;
	uint64_t heat;
};

static char *describe_place(const struct mw_finding *finding)
{
	const struct mw_finding_access *access = finding_busiest_access(finding, finding->pid);
	const char *object = finding->object.name;
	char *location, *text;

	if (!access)
		return mw_strdup(object ?: finding->dram.channel);
	object = object ?: access->field;
	location = mw_words_place(&access->location);
	text = mw_format("%s%s%s", location, object ? ": " : "", object ?: "");
	free(location);
	return text;
}

static void add_findings(struct mw_overview *overview, const struct subject *subject,
			 struct user reader, const pid_t *chosen)
{
	mw_vec_for_each(entry, &subject->ledger.entries) {
		struct mw_bulletin bulletin = subject_bulletin(subject, entry);
		const struct mw_finding *finding = &bulletin.finding;

		*mw_vec_push(&overview->findings) = (struct mw_finding_row){
			.id = finding->id,
			.kind = mw_kind_name(finding->kind),
			.pid = finding->pid,
			.process = finding->process_name,
			.socket = finding->dram.socket,
			.time_share = finding->time_share,
			.opened_at = bulletin.opened_at,
			.place = describe_place(finding),
			.full = chosen && *chosen == subject->pid ?
					bulletin_for(&bulletin, &reader) :
					NULL,
		};
	}
}

static void add_process(struct mw_overview *overview, const struct status *status, pid_t pid,
			const char *name)
{
	struct mw_process_row row = { pid, mw_text_copy(name), mw_cpu_clock_of(pid),
				      status_watching(status, pid) };

	ledgers_read_workload(status->ledgers, &row.workload, pid);
	*mw_vec_push(&overview->processes) = row;
}

static int hottest_first(const void *a, const void *b)
{
	return mw_compare(((const struct busy_process *)b)->heat,
			  ((const struct busy_process *)a)->heat);
}

static void add_busy_processes(struct mw_overview *overview, const struct status *status,
			       struct user reader)
{
	MW_DECLARE_VEC(struct busy_process) ranking = {};
	const struct mw_process *process;
	struct mw_table processes = {};
	uint64_t now = mw_now();
	size_t count = 0;

	mw_vec_for_each(watch, &status->watches->all)
		if ((*watch)->state == WATCH_RUNNING)
			mw_judge_busy_processes((*watch)->judge, now, &processes);
	mw_table_for_each(process, &processes)
		if (!subject_find(status->ledgers, process->pid))
			*mw_vec_push(&ranking) =
				(struct busy_process){ process->pid,
						       mw_heat_at(&process->heat, now) };
	mw_vec_sort(&ranking, hottest_first);
	mw_vec_for_each(busy, &ranking) {
		if (count == MAX_BUSY_PROCESSES || user_may_trace(reader, busy->pid))
			continue;
		process = mw_table_get(&processes, busy->pid);
		add_process(overview, status, busy->pid, process->name);
		count++;
	}
	mw_vec_free(&ranking);
	mw_table_free(&processes);
}

struct json_object *overview_for(const struct status *status, struct user reader,
				 const pid_t *chosen)
{
	struct mw_overview overview = { mw_now(), user_is_admin(reader),
					stats_of_service(status, NULL) };
	struct json_object *json = mw_json_new();
	const struct subject *subject;

	add_findings(&overview, &status->ledgers->sockets, reader, chosen);
	mw_table_for_each(subject, &status->ledgers->subjects) {
		if (user_may_trace(reader, subject->pid))
			continue;
		add_process(&overview, status, subject->pid, subject->name);
		add_findings(&overview, subject, reader, chosen);
	}
	add_busy_processes(&overview, status, reader);
	mw_code_overview(mw_codec_writer(json), &overview);
	mw_overview_uninit(&overview);
	return json;
}
