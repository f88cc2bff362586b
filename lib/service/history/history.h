/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * STATE_DIR/history.db. Every call may wait for the disk. Times are Unix seconds. A call that fails
 * gives a negative errno, which is -EBADMSG if the file is damaged or is not ours.
 */
#ifndef MW_SERVICE_HISTORY_HISTORY_H
#define MW_SERVICE_HISTORY_HISTORY_H

#include <sys/types.h>

#include "base/sql.h"
#include "service/bulletin.h"
#include "service/history/tally.h"

#define MW_HISTORY_NAME "history.db"
#define MW_HISTORY_VERSION 1
#define MW_HISTORY_MAX_FINDINGS 500
#define MW_HISTORY_MAX_ANSWER (768 << 10)

/**
 * struct mw_sighting - a finding at @time. The file keeps the sighting with the highest cost.
 * @json: owned; its packed bulletin, which the fields from @id to @time_share index
 * @serial: tells apart the times that it opened within one run of the service
 * @reason: why it has resolved, or NULL
 * @uid: with @gid, the user who may know of it; 0 for only administrators
 */
struct mw_sighting {
	char *json;
	uint64_t id;
	int64_t pid;
	uint64_t start_time;
	uint64_t opened_at;
	double time_share;
	uint64_t serial;
	int64_t time;
	const char *reason;
	uid_t uid;
	gid_t gid;
};

/**
 * struct mw_history_batch - what to save. Saving a part of it twice does no harm.
 * @run: when the service started, in nanoseconds
 * @sightings: they include every finding that is open
 * @dropped_at: when something last found no room in here, or 0
 */
struct mw_history_batch {
	int64_t run;
	int64_t time;
	bool stopped;
	int64_t dropped_at;
	MW_DECLARE_VEC(struct mw_sighting) sightings;
	MW_DECLARE_VEC(struct mw_tally) tallies;
};

/**
 * struct mw_history_query - what to read
 * @run: the run of the service that is asking
 * @admits: whether the reader may know of the finding of @pid, which was saved for @uid and @gid
 * @restrict_to_reader: writes what the reader may know of a finding; NULL if they may know all
 * @jobs: Slurm jobs, with commas between them, whose findings alone are wanted; or NULL
 */
struct mw_history_query {
	int64_t since;
	int64_t until;
	int64_t run;
	bool (*admits)(void *context, pid_t pid, uint64_t start_time, uid_t uid, gid_t gid);
	struct json_object *(*restrict_to_reader)(const struct mw_bulletin *bulletin);
	void *context;
	const char *jobs;
};

/* Makes the file if need be. The caller closes @db, even after a failure. */
int mw_history_open(sqlite3 **db, const char *path, struct mw_error *error);
/* Whether the file @fd says that it is a history. Unlike SQLite, this never changes it. */
bool mw_history_is_in(int fd);
/* Records in a new file that it has taken the place of a damaged one. */
int mw_history_note_damage(sqlite3 *db, struct mw_error *error);
/* All or nothing. The oldest entries go until the file has @max_bytes at most. */
int mw_history_save(sqlite3 *db, const struct mw_history_batch *batch, uint64_t max_bytes,
		    struct mw_error *error);
/* Adds to @answer the keys that docs/service.md describes. */
int mw_history_read(sqlite3 *db, const struct mw_history_query *query, struct json_object *answer,
		    struct mw_error *error);

/* Explains an SQLite result other than a success. */
int mw_history_fail(sqlite3 *db, int result, struct mw_error *error);

#endif
