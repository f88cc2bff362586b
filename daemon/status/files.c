// SPDX-License-Identifier: GPL-2.0-only
/* The stats and the metrics as files in the run directory. */
#include "base/clock.h"
#include "daemon/status/status.h"
#include "service/protocol.h"

/* With many subjects, a file whose findings have not changed is rewritten less often than each second. */
#define MAX_WRITES_A_SECOND 16
#define PID_TEXT_SIZE 16
#define STATS_NAME "stats"

/* Takes over @stats. */
static void write_stats(struct directory *run_dir, struct file file, struct json_object *stats)
{
	size_t size;
	char *text;
	FILE *out = mw_must(open_memstream(&text, &size));

	mw_print_stats(out, stats);
	fclose(out);
	file.text = text;
	directory_write(run_dir, &file);
	free(text);
	json_object_put(stats);
}

static struct file file_of(const struct subject *subject, char folder[PID_TEXT_SIZE])
{
	snprintf(folder, PID_TEXT_SIZE, "%d", subject->pid);
	return (struct file){ folder, STATS_NAME, .mode = 0400 };
}

/* An account takes time to draw up, so the metrics use this copy, which is renewed with the file. */
static void note_account(const struct status *status, struct subject *subject)
{
	const struct watch *watch = watches_find(status->watches, subject->pid);
	const struct mw_process *process =
		watch ? mw_judge_process(watch->judge, subject->pid) : NULL;

	subject->account = process ? mw_judge_account(watch->judge, process) : MW_NO_ACCOUNT;
	subject->recent_cpu_ns = process ? mw_heat_at(&process->heat, mw_now()) : 0;
}

static void write_subject(const struct status *status, struct subject *subject,
			  struct directory *run_dir)
{
	struct user reader = user_of_process(subject->pid);
	char folder[PID_TEXT_SIZE];
	struct file file = file_of(subject, folder);

	subject_refresh(subject);
	note_account(status, subject);
	file.reader = user_may_trace(reader, subject->pid) ? NULL : &reader;
	write_stats(run_dir, file, stats_of_subject(status, subject));
	subject->written_at = mw_now();
}

char *status_write_files(const struct status *status, struct directory *run_dir)
{
	const struct mw_table *subjects = &status->ledgers->subjects;
	uint64_t interval_ns = subjects->count * NSEC_PER_SEC / MAX_WRITES_A_SECOND;
	struct subject *subject;
	char *metrics;

	mw_table_for_each(subject, subjects)
		if (!subject->written_at || mw_now() - subject->written_at >= interval_ns)
			write_subject(status, subject, run_dir);
	write_stats(run_dir, (struct file){ .name = STATS_NAME, .mode = 0644 },
		    stats_of_service(status, NULL));
	metrics = metrics_render(status);
	directory_write(run_dir,
			&(struct file){ .name = "metrics.prom", .text = metrics, .mode = 0644 });
	return metrics;
}

void status_remove_file(const struct subject *subject, struct directory *run_dir)
{
	char folder[PID_TEXT_SIZE];
	struct file file = file_of(subject, folder);

	directory_remove(run_dir, &file);
}
