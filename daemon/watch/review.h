/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gets an engine's findings into the ledgers. The engine can cheaply tell which processes have
 * trouble, but a finding needs names from debug info, and that takes a child process, the namer.
 * A review decides which process is worth a namer, and when. It also says when a round is over.
 */
#ifndef MEMWATCHD_WATCH_REVIEW_H
#define MEMWATCHD_WATCH_REVIEW_H

#include "daemon/findings/ledgers.h"
#include "judge/judge.h"
#include "service/overview.h"

/**
 * struct review - of one engine; the owner fills the fields up to @announce
 * @judge: that engine's; NULL while there is none
 * @budget: that engine's, as a share
 * @cumulative: the engine keeps its evidence from round to round, for one report on all of its time
 * @announce: for a client that waits to hear of every finding, however cheap; else NULL
 * @dossiers: by pid, for the processes that have trouble
 * @namings_paid_at: when the namers that have been started will have been earned
 */
struct review {
	struct ledgers *ledgers;
	const struct mw_judge *judge;
	double budget;
	bool cumulative;
	void (*announce)(struct review *review, const struct mw_finding *finding);

	uint64_t round_began_at;
	uint64_t looked_at;
	struct mw_table dossiers;
	uint64_t namings_paid_at;
};

struct judges {
	MW_DECLARE_VEC(const struct mw_judge *) list;
};

/* Names trouble that is new, so that a costly problem need not wait for the end of the round. */
void review_news(struct review *review);
bool review_round_is_over(const struct review *review);
/* Where one of the @superiors studies a process too, only that one can clear its findings. */
void review_end_round(struct review *review, const struct judges *superiors);
/* Fills in the samples, the account and the detectors' states of @pid, which the judge must be studying. */
void review_describe(const struct review *review, pid_t pid, struct mw_watching *watching);
/* Counts the suspects that have no verdict, and costly trouble that has no finding yet. */
unsigned int review_count_undecided(const struct review *review, const struct subject *subject);
/* Ends its namers and forgets what they have named. Call it whenever the engine stops running. */
void review_abandon(struct review *review);

#endif
