// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"

bool is_same_file(const char *a, const char *b)
{
	struct stat of_a, of_b;

	return a && b && !stat(a, &of_a) && !stat(b, &of_b) && S_ISREG(of_a.st_mode) &&
	       of_a.st_dev == of_b.st_dev && of_a.st_ino == of_b.st_ino;
}

static bool refuse(const char *path, int err)
{
	mw_log("cannot record to %s: %s", path,
	       err == EEXIST ? "it exists; name another file, or replace it with --force" :
	       err == EISDIR ? "it is not a regular file; name one" :
			       strerror(err));
	return false;
}

bool record_init(struct record *record, const struct options *options, bool wants_samples,
		 struct mw_engine_options *engine)
{
	struct stat status;

	*record = (struct record){ options->record };
	if (record->path && !lstat(record->path, &status) &&
	    !(S_ISREG(status.st_mode) && options->force))
		return refuse(record->path, S_ISREG(status.st_mode) ? EEXIST : EISDIR);
	if (record->path || wants_samples) {
		record->recorder = mw_recorder_new();
		engine->tap = mw_recorder_tap(record->recorder);
	}
	return true;
}

bool record_start(struct record *record, const struct options *options)
{
	struct mw_error error;
	int fd;

	if (!record->recorder)
		return true;
	if (record->path) {
		if (options->force)
			unlink(record->path);
		fd = open(record->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (fd < 0)
			return refuse(record->path, errno);
		close(fd);
	}
	/* A limit on file sizes is then a write error like any other. */
	signal(SIGXFSZ, SIG_IGN);
	record->db = mw_recording_create(record->path, &error);
	if (record->db) {
		mw_recorder_start(record->recorder, record->db);
		return true;
	}
	mw_log("%s", error.text);
	if (record->path)
		unlink(record->path);
	return false;
}

static bool is_well(struct record *record)
{
	const char *failure = mw_recorder_failure(record->recorder);

	if (failure && !record->told)
		mw_log("recording to %s has stopped: %s; it keeps what came before, so free some space for the next",
		       record->path ?: "a temporary file", failure);
	record->told = failure;
	return !failure;
}

void record_keep_up(struct record *record, struct mw_engine *engine)
{
	if (!record->db)
		return;
	mw_recorder_keep_up(record->recorder, engine);
	is_well(record);
}

bool record_finish(struct record *record, struct mw_engine *engine, struct json_object *report)
{
	record->finished = true;
	if (!record->db)
		return true;
	/* Only now, since it takes long, and then it covers all that came before. */
	sqlite3_exec(record->db, record->path ? "PRAGMA synchronous = FULL" : "", NULL, NULL, NULL);
	mw_recorder_finish(record->recorder, engine, report);
	return is_well(record);
}

void record_uninit(struct record *record)
{
	mw_recorder_free(record->recorder);
	if (record->db && record->path && !record->finished)
		unlink(record->path);
	sqlite3_close(record->db);
	*record = (struct record){};
}
