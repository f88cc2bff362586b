/* SPDX-License-Identifier: GPL-2.0-only */
/* What this machine lets this user measure, found out by trying. */
#ifndef MW_DOCTOR_DOCTOR_H
#define MW_DOCTOR_DOCTOR_H

#include "base/vec.h"
#include "machine/calibration/calibration.h"

/**
 * struct mw_check - one facility of the machine; it owns @detail and @remedy
 * @name: the key in JSON
 * @title: the label in text
 * @required: memwatch can do nothing without it
 * @failed: it is available, but gave a wrong result in the self-test
 * @detail: what it gives, or why it is not available
 * @remedy: what would make it available, or NULL if nothing would
 */
struct mw_check {
	const char *name;
	const char *title;
	bool available;
	bool required;
	bool failed;
	char *detail;
	char *remedy;
};

struct mw_checkup {
	MW_DECLARE_VEC(struct mw_check) checks;
};

void mw_checkup_init(struct mw_checkup *checkup, const struct mw_calibration *calibration);
void mw_checkup_uninit(struct mw_checkup *checkup);
/* Whether memwatch can run at all. */
bool mw_checkup_passed(const struct mw_checkup *checkup);
unsigned int mw_checkup_failures(const struct mw_checkup *checkup);

struct mw_check *mw_checkup_add(struct mw_checkup *checkup, const char *name, const char *title);
/* The check has run, and its result is @right or not. The text becomes its detail. */
__printf(3, 4) void mw_check_conclude(struct mw_check *check, bool right, const char *format, ...);
/* Splits @why, which reads "cause; next step", into the check's detail and remedy. */
void mw_check_explain(struct mw_check *check, const struct mw_error *why);

/* self_test.c: adds checks that run workloads whose results are known. It takes under a minute. */
void mw_checkup_self_test(struct mw_checkup *checkup);

#endif
