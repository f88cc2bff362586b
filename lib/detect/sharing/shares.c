// SPDX-License-Identifier: GPL-2.0-only
#include "detect/sharing/shares.h"

/**
 * struct ledger - of one place in the code
 * @whole_ns: its time
 * @pooled_ns: the part of the convicted lines' claims that a sweep has too
 * @granted: for each kind of claim, the part of what was @asked_ns that there is time for
 */
struct ledger {
	double whole_ns;
	double asked_ns[NR_CLAIMS];
	double pooled_ns;
	double granted[NR_CLAIMS];
};

static struct ledger *ledger_of(struct mw_table *ledgers, const struct mw_sharing *sharing,
				uint64_t site)
{
	struct ledger *ledger = mw_table_get(ledgers, site);
	struct tally_key key = site_key(site);
	const struct tally *tally;

	if (ledger)
		return ledger;
	ledger = mw_zalloc(sizeof(*ledger));
	tally = tallies_find(&sharing->tallies, &key);
	ledger->whole_ns = tally ? (double)stall_ns(&tally->stall) : 0;
	mw_table_set(ledgers, site, ledger);
	return ledger;
}

/* The stall from before it became a suspect is taken to lie where the rest does. */
static double size_of(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct portion *portion)
{
	uint64_t stranded_ns = suspect->blind ? suspect->blind->stranded_ns : 0, known_ns = 0;

	mw_vec_for_each(each, &suspect->portions)
		known_ns += each->ns;
	return (double)portion->ns / (double)max(known_ns, 1) *
	       (double)(stall_ns(&suspect->tally->stall) + stranded_ns) *
	       backlog_factor(sharing, suspect, portion);
}

/*
 * One thread may wait at its loads and another behind its stores, so both kinds of stall can be claimed. Where one
 * sample is in both, its site's ledger sees to it that it counts once.
 */
static double claim_of(const struct mw_sharing *sharing, const struct suspect *suspect,
		       const struct portion *portion)
{
	const struct stall *stall = &suspect->tally->stall;

	return size_of(sharing, suspect, portion) *
	       max((double)(stall->direct_ns + stall->queued_ns) / (double)max(stall_ns(stall), 1),
		   1.0);
}

static void ask(struct mw_table *ledgers, const struct mw_sharing *sharing,
		const struct claimant *claimant)
{
	const struct tally *tally = claimant->suspect->tally;
	double pooled =
		min((double)tally->pooled_ns / (double)max(stall_ns(&tally->stall), 1), 1.0);

	mw_vec_for_each(portion, &claimant->suspect->portions) {
		struct ledger *ledger = ledger_of(ledgers, sharing, portion->site);
		double ns = claim_of(sharing, claimant->suspect, portion);

		/* The site's tally may have been evicted. Several stores may bring one wait to a line. */
		if (!ledger->whole_ns || !(portion->probed_ip || claimant->suspect->blind))
			ledger->whole_ns =
				max(ledger->whole_ns, size_of(sharing, claimant->suspect, portion));
		for (enum claim claim = 0; claim < NR_CLAIMS; claim++)
			ledger->asked_ns[claim] += claimant->parts[claim] * ns;
		ledger->pooled_ns += claimant->parts[CLAIM_LINE_CONVICTED] * pooled * ns;
	}
}

static void grant(struct ledger *ledger)
{
	double left_ns = ledger->whole_ns;

	for (enum claim claim = 0; claim < NR_CLAIMS; claim++) {
		double asked_ns = ledger->asked_ns[claim];
		double ns = claim == CLAIM_SWEEP_CONVICTED ?
				    max(asked_ns - ledger->pooled_ns, 0.0) :
				    asked_ns;

		ns = min(ns, left_ns);
		ledger->granted[claim] = asked_ns ? ns / asked_ns : 0;
		left_ns -= ns;
	}
}

void shares_settle(const struct mw_sharing *sharing, struct claimant *claimants, size_t count)
{
	struct mw_table ledgers = {};
	struct ledger *ledger;

	for (size_t i = 0; i < count; i++)
		ask(&ledgers, sharing, &claimants[i]);
	mw_table_for_each(ledger, &ledgers)
		grant(ledger);
	for (struct claimant *claimant = claimants; claimant < claimants + count; claimant++) {
		mw_vec_for_each(portion, &claimant->suspect->portions) {
			double ns = claim_of(sharing, claimant->suspect, portion);

			ledger = ledger_of(&ledgers, sharing, portion->site);
			for (enum claim claim = 0; claim < NR_CLAIMS; claim++)
				claimant->ns[claim] += (uint64_t)(claimant->parts[claim] * ns *
								  ledger->granted[claim]);
		}
	}
	mw_table_for_each(ledger, &ledgers)
		free(ledger);
	mw_table_free(&ledgers);
}
