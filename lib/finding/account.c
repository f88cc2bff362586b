// SPDX-License-Identifier: GPL-2.0-only
#include "finding/account.h"

#define JSON_UNITS 10000

const char *const mw_share_names[MW_NR_SHARES] = {
	"findings", "undecided", "cleared", "not_examined", "other",
};

static struct mw_shares exact_shares(const struct mw_account *account)
{
	return (struct mw_shares){ { account->findings, account->undecided, account->cleared,
				     account->not_examined, account->other } };
}

void mw_account_set_shares(struct mw_account *account, struct mw_shares shares)
{
	account->findings = shares.of[MW_SHARE_FINDINGS];
	account->undecided = shares.of[MW_SHARE_UNDECIDED];
	account->cleared = shares.of[MW_SHARE_CLEARED];
	account->not_examined = shares.of[MW_SHARE_NOT_EXAMINED];
	account->other = shares.of[MW_SHARE_OTHER];
}

static double sum_of(struct mw_shares shares)
{
	double sum = 0;

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		sum += shares.of[share];
	return sum;
}

bool mw_account_is_whole(const struct mw_account *account)
{
	return !isnan(sum_of(exact_shares(account)));
}

/*
 * Gives each share in whole @units. Where the nearest numbers miss the sum, some are rounded the other
 * way: first those that no other sentence of a report quotes, so that its figures agree.
 */
static struct mw_shares apportion(struct mw_shares shares, double units)
{
	static const enum mw_share order[MW_NR_SHARES] = {
		MW_SHARE_OTHER,	   MW_SHARE_CLEARED,	  MW_SHARE_UNDECIDED,
		MW_SHARE_FINDINGS, MW_SHARE_NOT_EXAMINED,
	};
	double total = round(units * sum_of(shares));
	struct mw_shares whole;

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		whole.of[share] = round(units * shares.of[share]);
	for (size_t i = 0; i < MW_NR_SHARES; i++) {
		double error = whole.of[order[i]] - units * shares.of[order[i]];
		double excess = sum_of(whole) - total;

		/* A smaller error is only that of floating point: the share was whole already. */
		if (error * excess > 0 && fabs(error) > 1e-6)
			whole.of[order[i]] -= copysign(1, excess);
	}
	return whole;
}

struct mw_shares mw_account_shares(const struct mw_account *account)
{
	struct mw_shares shares = apportion(exact_shares(account), JSON_UNITS);

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
		shares.of[share] /= JSON_UNITS;
	return shares;
}

/* It starts from the saved figures, so that a report reads the same before and after saving. */
struct mw_shares mw_account_percents(const struct mw_account *account)
{
	return apportion(mw_account_shares(account), 100);
}
