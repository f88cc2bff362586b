/* SPDX-License-Identifier: GPL-2.0-only */
/* The recording that a command makes: for --record, or a temporary one for its own use. */
#ifndef MEMWATCHCTL_RECORD_H
#define MEMWATCHCTL_RECORD_H

#include "options.h"
#include "recording/recorder.h"

/* All zeroes is none. @path is NULL for a temporary one. */
struct record {
	const char *path;
	struct mw_recorder *recorder;
	sqlite3 *db;
	bool told;
	bool finished;
};

/*
 * Those that can fail say why, and return false. record_init() sets the tap in @engine, but touches no
 * file, so that a command which cannot start loses none.
 */
bool record_init(struct record *record, const struct options *options, bool wants_samples,
		 struct mw_engine_options *engine);
bool record_start(struct record *record, const struct options *options);
void record_keep_up(struct record *record, struct mw_engine *engine);
bool record_finish(struct record *record, struct mw_engine *engine, struct json_object *report);
/* Before the engine is freed. It removes a file that was begun in vain. */
void record_uninit(struct record *record);

bool is_same_file(const char *a, const char *b);

#endif
