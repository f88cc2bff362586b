/* SPDX-License-Identifier: GPL-2.0-only */
/* The detectors of one judge, each with its state. */
#ifndef MW_JUDGE_PANEL_H
#define MW_JUDGE_PANEL_H

#include "judge/detector.h"

struct mw_seat {
	const struct mw_detector_ops *ops;
	void *state;
};

/* All zeroes has none. @seat_of is by detector, since several can share a seat. */
struct mw_panel {
	struct mw_seat seats[MW_NR_DETECTORS];
	unsigned int nr_seats;
	const struct mw_seat *seat_of[MW_NR_DETECTORS];
};

static inline const struct mw_seat *mw_panel_end(const struct mw_panel *panel)
{
	return panel->seats + panel->nr_seats;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define mw_panel_for_each(seat, panel) \
	for (const struct mw_seat *seat = (panel)->seats; seat < mw_panel_end(panel); seat++)
/* NOLINTEND(bugprone-macro-parentheses) */

void mw_panel_open(struct mw_panel *panel, struct mw_grounds *grounds);
void mw_panel_close(struct mw_panel *panel);

/* What all detectors have left undecided or have cleared, of @process or for NULL of the whole target. */
struct mw_claims mw_panel_claims(const struct mw_panel *panel, const struct mw_process *process);

#endif
