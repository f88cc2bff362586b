/* SPDX-License-Identifier: GPL-2.0-only */
/* The five shares of an account as a list, for the outputs. */
#ifndef MW_FINDING_ACCOUNT_H
#define MW_FINDING_ACCOUNT_H

#include "finding/report.h"

enum mw_share {
	MW_SHARE_FINDINGS,
	MW_SHARE_UNDECIDED,
	MW_SHARE_CLEARED,
	MW_SHARE_NOT_EXAMINED,
	MW_SHARE_OTHER,
	MW_NR_SHARES,
};

struct mw_shares {
	double of[MW_NR_SHARES];
};

/* As in JSON. */
extern const char *const mw_share_names[MW_NR_SHARES];

/* Whether all five shares are known. */
bool mw_account_is_whole(const struct mw_account *account);
/* Rounded to four decimal places, as in JSON, so that they keep their sum. */
struct mw_shares mw_account_shares(const struct mw_account *account);
/* The same in whole percents. */
struct mw_shares mw_account_percents(const struct mw_account *account);
void mw_account_set_shares(struct mw_account *account, struct mw_shares shares);

#endif
