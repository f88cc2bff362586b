/* SPDX-License-Identifier: GPL-2.0-only */
/* A file that a user names: a recording, a JSON report, a perf.data or the output of perf stat. */
#ifndef MEMWATCHCTL_SOURCE_H
#define MEMWATCHCTL_SOURCE_H

#include "memwatchctl/options.h"
#include "recording/database.h"

/* @db is NULL unless the file is a recording, or one was made of it, perhaps only in part. */
struct source {
	struct mw_report report;
	sqlite3 *db;
	bool recorded_in_part;
};

/*
 * @path may be "-". With @wants_samples, or --record, a file of perf's is made into a recording; a JSON
 * report never has one. Says why, and returns false, on failure. Call source_close() either way.
 */
bool source_open(struct source *source, const char *path, bool wants_samples,
		 const struct options *options);
void source_close(struct source *source);

/*
 * For `run --fix`: the saved report of a recording or a JSON file, which need hold nothing but findings.
 * @path is not "-". Says why, and returns false with nothing to free, on failure.
 */
bool source_read_repairs(struct mw_report *report, const char *path);

#endif
