/* SPDX-License-Identifier: GPL-2.0-only */
/* Collects what goes into the history and the clients that ask about it, for one archivist at a time. */
#ifndef MEMWATCHD_HISTORY_HISTORY_H
#define MEMWATCHD_HISTORY_HISTORY_H

#include "base/errand.h"
#include "daemon/endpoints/control.h"
#include "daemon/history/archivist.h"
#include "daemon/machine.h"

/* @client is NULL once it has hung up. */
struct inquiry {
	struct client_holder holder;
	struct client *client;
	struct question question;
};

/**
 * struct history - the owner fills the fields up to @state_dir
 * @unsaved: the running archivist saves its first @nr_sightings and @nr_tallies
 * @tally: the counts of this minute, which began when the odometer showed @tally_base
 * @counted_at: when @odometer was last brought up to date
 * @inquiries: those that wait, in order; the running archivist serves @inquiry, if any
 * @timer: starts the archivist, or ends one that is overdue
 * @save_due: the archivist should run even if nobody asks
 * @problem: why the last save failed, or NULL
 */
struct history {
	const struct config *config;
	const struct ledgers *ledgers;
	const struct watches *watches;
	const struct mw_channels *channels;
	const struct directory *state_dir;

	struct mw_history_batch unsaved;
	size_t nr_sightings;
	size_t nr_tallies;
	struct mw_tally tally;
	struct mw_odometer tally_base;
	struct mw_odometer odometer;
	uint64_t counted_at;
	MW_DECLARE_VEC(struct inquiry *) inquiries;
	struct inquiry *inquiry;
	struct mw_errand archivist;
	sd_event_source *reader;
	sd_event_source *timer;
	uint64_t rests_until;
	bool save_due;
	char *problem;
};

void history_start(struct history *history);
void history_tick(struct history *history);
/* Saves what is left, and waits some seconds for that. */
void history_stop(struct history *history);

/* Takes note of a finding that has opened or changed, or has resolved for @reason. */
void history_note(struct history *history, const struct subject *subject,
		  const struct mw_entry *entry, const char *reason);
/* On success it holds @client until the answer is ready. */
int history_inquire(struct history *history, struct client *client, int64_t since, int64_t until,
		    const char *jobs, struct mw_error *error);

#endif
