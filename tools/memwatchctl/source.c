// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "memwatchctl/machine.h"
#include "memwatchctl/record.h"
#include "recording/stream/replay.h"
#include "report/json/json.h"
#include "source/file.h"
#include "source/perf_file/format.h"
#include "memwatchctl/source.h"

/* The first visible ASCII character decides. */
static bool is_json(const struct mw_input *input)
{
	size_t at = 0;

	while (at < input->size && !isgraph((unsigned char)input->head[at]))
		at++;
	return input->head[at] == '{';
}

static int open_recording(struct source *source, const char *path, struct mw_error *error)
{
	if (!path)
		return mw_fail(error, -ESPIPE,
			       "a recording cannot be read through a pipe; name the file");
	source->db = mw_recording_open(path, error);
	return source->db ? 0 : -EINVAL;
}

/* A report from before the state `inconclusive` tells in other ways that it could not be sure. */
static void migrate_doubts(struct source *source)
{
	struct mw_report *report = &source->report;

	if (report->nr_undecided)
		mw_add_doubt(report, MW_DETECT_SHARING,
			     "a costly line was neither confirmed nor cleared");
	if (source->db && report->nr_threads > 1 && mw_recording_is_of_one_cpu(source->db))
		mw_add_doubt(report, MW_DETECT_SHARING, "all threads ran on one CPU");
}

static void add_doubts(struct source *source)
{
	if (source->db && !mw_recording_is_complete(source->db))
		for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
			mw_add_doubt(&source->report, detector,
				     "watching ended early: the recording was not finished");
	if (source->report.lacks_account)
		migrate_doubts(source);
}

static int read_report(struct source *source, const struct mw_input *input, const char *path,
		       struct mw_error *error)
{
	struct json_object *json = NULL;
	int err;

	if (!mw_recording_claims(input))
		mw_json_read(input->fd, input->head, input->size, &json, error);
	else if (!open_recording(source, path, error))
		json = mw_recording_report(source->db, error);
	err = json ? mw_report_from_json(&source->report, json, error) : -EINVAL;
	json_object_put(json);
	return err;
}

static bool read_saved(struct source *source, const struct mw_input *input, const char *path,
		       const char *name, const struct options *options)
{
	struct mw_error error;

	if (read_report(source, input, path, &error)) {
		mw_log("%s: %s", name, error.text);
		return false;
	}
	if (!mw_json_object(source->report.saved, "detectors")) {
		mw_log("%s: it has no `detectors`; " MW_REPORT_REMEDY, name);
		return false;
	}
	add_doubts(source);
	if (options->given & (ABOUT_LINES | ABOUT_MACHINE | ABOUT_LATENCY))
		mw_log("%s keeps the findings as they were made; give --line-size, --machine and --dram-latency when recording, or the last two with report --rejudge",
		       name);
	return true;
}

/* Runs the detectors on all that @from has, and closes it. @record may be all zeroes. */
static bool judge_all(struct source *source, struct mw_source *from, const char *name,
		      const struct mw_judge_options *options, struct record *record)
{
	struct mw_judge *judge = mw_judge_new(from, options);
	struct mw_error error;
	int err = from->ops->read(from, &error);

	if (err) {
		mw_log("%s: %s", name, error.text);
	} else {
		mw_judge_report(judge, 0, &source->report);
		source->recorded_in_part = !record_finish(record, judge, &source->report);
		source->db = source->db ?: record->db;
		record->db = NULL;
	}
	record_uninit(record);
	mw_judge_free(judge);
	from->ops->close(from);
	return !err;
}

static bool judge_file(struct source *source, const struct mw_input *input, const char *name,
		       bool wants_samples, const struct options *options)
{
	struct mw_calibration calibration;
	struct mw_engine_options chosen;
	struct record record = {};
	bool judged =
		machine_options(options, &calibration, &chosen) &&
		record_init(&record, options, wants_samples, &chosen.judge) &&
		record_start(&record, options) &&
		judge_all(source, mw_file_source_open(input, name), name, &chosen.judge, &record);

	record_uninit(&record);
	return judged && (!source->recorded_in_part || options->record);
}

static bool rejudge(struct source *source, const char *path, const char *name,
		    const struct options *options)
{
	struct mw_calibration calibration;
	struct mw_engine_options chosen;
	struct mw_source *replay;
	struct mw_error error;

	if (!machine_options(options, &calibration, &chosen))
		return false;
	replay = open_recording(source, path, &error) ?
			 NULL :
			 mw_replay_open(source->db, &chosen.judge, &error);
	if (!replay) {
		mw_log("%s: %s", name, error.text);
		return false;
	}
	if (options->given & ABOUT_LINES &&
	    chosen.judge.line_size != options->engine.judge.line_size)
		mw_log("%s was recorded for lines of %u bytes, and is judged so; give --line-size when recording",
		       name, chosen.judge.line_size);
	return judge_all(source, replay, name, &chosen.judge, &(struct record){});
}

/* Says why, and returns false, on failure. */
static bool open_input(struct mw_input *input, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;

	if (fd < 0)
		mw_log("cannot read %s: %s; check its path and permissions", path, strerror(errno));
	else
		mw_input_init(input, fd);
	return fd >= 0;
}

bool source_open(struct source *source, const char *path, bool wants_samples,
		 const struct options *options)
{
	bool piped = !strcmp(path, "-"), opened = false;
	const char *name = piped ? "standard input" : path, *reopenable;
	struct mw_input input;

	*source = (struct source){};
	if (!open_input(&input, path))
		return false;
	reopenable = mw_input_has_path(&input) ? path : NULL;
	if (!mw_recording_claims(&input) && !is_json(&input))
		opened = judge_file(source, &input, name, wants_samples, options);
	else if (options->record)
		mw_log("%s is a recording or a report already; copy it, or leave out --record",
		       name);
	else if (!options->rejudge)
		opened = read_saved(source, &input, reopenable, name, options);
	else if (is_json(&input))
		mw_log("%s is a report, which holds no samples to judge again; give a recording made with --record",
		       name);
	else
		opened = rejudge(source, reopenable, name, options);
	if (!piped)
		close(input.fd);
	return opened;
}

/* Plain text may be JSON with something before it, and then the parser's message says more. */
static bool is_of_another_kind(const struct mw_input *input)
{
	if (is_json(input) || mw_recording_claims(input))
		return false;
	for (size_t at = 0; at < input->size; at++)
		if (iscntrl((unsigned char)input->head[at]) &&
		    !isspace((unsigned char)input->head[at]))
			return true;
	return *input->head == '<';
}

static bool may_be_text_report(const struct mw_input *input)
{
	return isalnum((unsigned char)*input->head) && !mw_recording_claims(input) &&
	       !is_of_another_kind(input);
}

bool source_read_repairs(struct mw_report *report, const char *path)
{
	struct source source = {};
	struct mw_error error;
	struct mw_input input;
	int err;

	if (!open_input(&input, path))
		return false;
	err = read_report(&source, &input, mw_input_has_path(&input) ? path : NULL, &error);
	if (err && is_of_another_kind(&input))
		mw_fail(&error, err, "%s; " MW_REPORT_REMEDY,
			mw_text_starts_with(input.head, MW_PERF_MAGIC) ?
				"a perf.data does not tell where memory was allocated" :
				"it starts neither as a recording nor as a JSON report does");
	if (err)
		mw_log("cannot repair with %s: %s%s", path, error.text,
		       may_be_text_report(&input) ? ", not as text but with --output REPORT.json" :
						    "");
	*report = source.report;
	sqlite3_close(source.db);
	close(input.fd);
	return !err;
}

void source_close(struct source *source)
{
	mw_report_uninit(&source->report);
	sqlite3_close(source->db);
	*source = (struct source){};
}
