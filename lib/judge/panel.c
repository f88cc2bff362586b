// SPDX-License-Identifier: GPL-2.0-only
#include "judge/panel.h"

void mw_panel_open(struct mw_panel *panel, struct mw_grounds *grounds)
{
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		const struct mw_detector_ops *ops = mw_detectors[detector]->ops;
		struct mw_seat *seat = panel->seats;

		while (seat->ops && seat->ops != ops)
			seat++;
		panel->seat_of[detector] = seat;
		if (seat->ops)
			continue;
		*seat = (struct mw_seat){ ops, mw_zalloc(ops->size) };
		panel->nr_seats++;
		if (ops->open)
			ops->open(seat->state, grounds);
	}
}

void mw_panel_close(struct mw_panel *panel)
{
	while (panel->nr_seats) {
		const struct mw_seat *seat = &panel->seats[--panel->nr_seats];

		if (seat->ops->close)
			seat->ops->close(seat->state);
		free(seat->state);
	}
}

struct mw_claims mw_panel_claims(const struct mw_panel *panel, const struct mw_process *process)
{
	struct mw_claims claims = {};

	mw_panel_for_each(seat, panel)
		if (seat->ops->claim)
			seat->ops->claim(seat->state, process, &claims);
	return claims;
}
