/* SPDX-License-Identifier: GPL-2.0-only */
/* What this machine lets this user measure, found out by trying. */
#ifndef MW_ENGINE_DOCTOR_H
#define MW_ENGINE_DOCTOR_H

#include "base/vec.h"
#include "machine/calibration.h"

/**
 * struct mw_check - one facility; text is owned
 * @name: for programs
 * @title: for people
 * @required: memwatch can do nothing without it
 * @detail: what it gives, or why it is not available
 * @remedy: what would make it available, or NULL if nothing would
 */
struct mw_check {
	const char *name;
	const char *title;
	bool available;
	bool required;
	char *detail;
	char *remedy;
};

struct mw_checkup {
	MW_DECLARE_VEC(struct mw_check) checks;
};

void mw_checkup_init(struct mw_checkup *checkup, const struct mw_calibration *calibration);
void mw_checkup_uninit(struct mw_checkup *checkup);
bool mw_checkup_passed(const struct mw_checkup *checkup);

#endif
