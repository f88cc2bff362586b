// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "daemon/files/directory.h"
#include "daemon/files/receipts.h"
#include "daemon/findings/restrict.h"
#include "daemon/history/archivist.h"
#include "process/procfs.h"

struct mw_sighting archivist_sighting(const struct subject *subject, const struct mw_entry *entry,
				      const char *reason)
{
	struct mw_bulletin bulletin = subject_bulletin(subject, entry);
	struct user owner = user_of_process(subject->pid);

	/* Who may read it is settled now, since the kernel cannot be asked once the process is gone. */
	if (!subject->pid || user_may_trace(owner, subject->pid))
		owner = (struct user){};
	return (struct mw_sighting){
		.json = mw_bulletin_pack(&bulletin),
		.id = entry->finding.id,
		.pid = subject->pid,
		.start_time = subject->start_time,
		.opened_at = bulletin.opened_at,
		.time_share = entry->finding.time_share,
		.serial = entry->opened_at,
		.time = time(NULL),
		.reason = reason,
		.uid = owner.uid,
		.gid = owner.gid,
	};
}

static void add_the_present(const struct archivist_job *job)
{
	struct mw_history_batch *batch = job->batch;
	const struct subject *subject;

	batch->time = time(NULL);
	*mw_vec_push(&batch->tallies) = *job->tally;
	mw_table_for_each(subject, &job->ledgers->subjects)
		mw_vec_for_each(entry, &subject->ledger.entries)
			*mw_vec_push(&batch->sightings) = archivist_sighting(subject, entry, NULL);
	mw_vec_for_each(entry, &job->ledgers->sockets.ledger.entries)
		*mw_vec_push(&batch->sightings) =
			archivist_sighting(&job->ledgers->sockets, entry, NULL);
}

static bool admits(void *context, pid_t pid, uint64_t start_time, uid_t uid, gid_t gid)
{
	const struct user *reader = context;
	struct mw_task_status status;

	if (!pid || user_is_admin(*reader))
		return true;
	if (uid != reader->uid || gid != reader->gid)
		return false;
	/* If it still runs, it may have become privileged since. */
	return mw_procfs_status(pid, &status) || status.start_time != start_time ||
	       user_may_trace(*reader, pid) != -EACCES;
}

/* The other pids in an old finding may have been reused, so we cannot tell who may know of them. */
static struct json_object *only_its_own_process(const struct mw_bulletin *bulletin)
{
	return bulletin_for(bulletin, NULL);
}

static int look_up(sqlite3 *db, const struct archivist_job *job, struct json_object *result,
		   struct mw_error *error)
{
	struct question *question = job->question;
	bool is_admin = user_is_admin(question->user);
	const struct mw_history_query query = { question->since,
						question->until,
						job->batch->run,
						admits,
						is_admin ? NULL : only_its_own_process,
						&question->user,
						question->jobs };
	struct json_object *answer = mw_json_put_object(result, "history");
	int err = mw_history_read(db, &query, answer, error);

	mw_json_put_flag(answer, "all_users", is_admin);
	if (err)
		mw_json_put_null(result, "history");
	return err;
}

/* A question is answered even if saving fails. Returns -EBADMSG if the file is damaged. */
static int save_and_look_up(const struct archivist_job *job, sqlite3 *db,
			    struct json_object *result, struct mw_error *error)
{
	int err = mw_history_save(db, job->batch, job->max_bytes, error);

	mw_json_put_text(result, "problem", err ? error->text : NULL);
	if (err == -EBADMSG || !job->question)
		return err;
	return look_up(db, job, result, error);
}

/* Makes the file, or checks that it is ours. One that was restored from a backup gets a receipt. */
static int claim_file(int dir, struct mw_error *error)
{
	int fd = openat(dir, MW_HISTORY_NAME, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	bool ours = fd >= 0;

	if (!ours)
		fd = openat(dir, MW_HISTORY_NAME, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0) {
		ours = ours || mw_history_is_in(fd);
		close(fd);
	}
	if (ours)
		receipt_issue(dir, MW_HISTORY_NAME, true);
	else if (receipt_is_missing(dir, MW_HISTORY_NAME))
		return mw_fail(
			error, -EEXIST,
			MW_HISTORY_NAME
			" is not memwatchd's, or is damaged beyond recognition; move it, or choose another --state-dir");
	return 0;
}

static int start_anew(sqlite3 **db, int dir, const char *path, struct mw_error *error)
{
	int err;

	sqlite3_close(*db);
	*db = NULL;
	err = directory_set_aside(dir, MW_HISTORY_NAME);
	if (err)
		return mw_fail(error, err,
			       MW_HISTORY_NAME
			       " is damaged, and cannot be set aside: %s; remove it",
			       strerror(-err));
	unlinkat(dir, MW_HISTORY_NAME "-journal", 0);
	return claim_file(dir, error)			?:
		       mw_history_open(db, path, error) ?:
							  mw_history_note_damage(*db, error);
}

void archivist_work(void *context, FILE *out)
{
	const struct archivist_job *job = context;
	char *path = mw_format("%s/" MW_HISTORY_NAME, job->state_dir);
	struct json_object *result = mw_json_new();
	int dir = open(job->state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC), err;
	struct mw_error error;
	sqlite3 *db = NULL;

	/* The file holds every user's findings, and other users may be able to enter its directory. */
	umask(077);
	add_the_present(job);
	err = claim_file(dir, &error)			 ?:
		      mw_history_open(&db, path, &error) ?:
							   save_and_look_up(job, db, result, &error);
	if (err == -EBADMSG) {
		mw_log("%s; setting it aside, and starting anew", error.text);
		err = start_anew(&db, dir, path, &error) ?:
							   save_and_look_up(job, db, result, &error);
	}
	if (err)
		mw_json_put_text(result, "problem", error.text);
	sqlite3_close(db);
	close(dir);
	fputs(mw_json_line(result), out);
	json_object_put(result);
	free(path);
}
