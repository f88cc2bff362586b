/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The archivist is a short-lived child that writes and reads the history file. So neither a slow
 * disk nor a long query holds up the event loop while breakpoints are armed.
 */
#ifndef MEMWATCHD_HISTORY_ARCHIVIST_H
#define MEMWATCHD_HISTORY_ARCHIVIST_H

#include <stdio.h>

#include "daemon/findings/ledgers.h"
#include "daemon/user.h"
#include "service/history/history.h"

/* What @user wants to know of the time from @since to @until. @jobs is owned, and may be NULL. */
struct question {
	struct user user;
	int64_t since;
	int64_t until;
	char *jobs;
};

/**
 * struct archivist_job - the child works on its own copy of all this
 * @batch: what to save, along with the unfinished @tally and the open findings of @ledgers
 * @question: what to look up after that, or NULL
 */
struct archivist_job {
	const char *state_dir;
	uint64_t max_bytes;
	struct mw_history_batch *batch;
	const struct mw_tally *tally;
	const struct ledgers *ledgers;
	struct question *question;
};

/* Describes a finding as it is now. */
struct mw_sighting archivist_sighting(const struct subject *subject, const struct mw_entry *entry,
				      const char *reason);
/* Runs in the child. It prints an object with any "problem", and the "history" that was asked for. */
void archivist_work(void *job, FILE *out);

#endif
