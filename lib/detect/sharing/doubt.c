// SPDX-License-Identifier: GPL-2.0-only
/* Stage 5: a suspect that was not convicted is cleared, or left undecided for a reason. */
#include "detect/sharing/doubt.h"

/* Whether its time is mostly that of waits, which it may or may not have caused. */
static bool is_queued(const struct suspect *suspect)
{
	return suspect->wait || stall_is_mostly_queued(&suspect->tally->stall);
}

enum claim cleared_claim_of(const struct suspect *suspect)
{
	return is_queued(suspect) ? CLAIM_QUEUED_CLEARED : CLAIM_CLEARED;
}

static enum mw_doubt suspicious(struct claimant *claimant, enum mw_doubt doubt)
{
	claimant->parts[CLAIM_SUSPICIOUS] = 1;
	return claimant->suspect->refusal ? MW_DOUBT_REFUSED : doubt;
}

static enum mw_doubt cleared(struct claimant *claimant)
{
	claimant->parts[cleared_claim_of(claimant->suspect)] = 1;
	return MW_NO_DOUBT;
}

static enum mw_doubt unexamined(const struct mw_sharing *sharing, struct claimant *claimant,
				enum mw_doubt doubt)
{
	const struct suspect *suspect = claimant->suspect;
	const struct stall *stall = &suspect->tally->stall;
	double factor = suspect->portions.count ?
				backlog_factor(sharing, suspect, suspect->portions.items) :
				1;

	if (suspect->is_on_own_stack)
		return MW_NO_DOUBT;
	/* Without breakpoints, not even the lesser ones will ever be examined. */
	if (stall->nr_samples < MIN_SIGHTINGS || !(stall->direct_ns + stall->queued_ns) ||
	    !(suspect->refusal ||
	      is_costly((uint64_t)(factor * (double)max(stall->direct_ns, stall->queued_ns)),
			suspect->process)))
		return MW_NO_DOUBT;
	claimant->parts[is_queued(suspect) ? CLAIM_QUEUED_UNEXAMINED : CLAIM_UNEXAMINED] = 1;
	if (suspect->refusal)
		return MW_DOUBT_REFUSED;
	return suspect->nr_windows || suspect->wait ? doubt : MW_DOUBT_NOT_REACHED;
}

/* The users of many lines need not all be shown to take turns, if those of a few like them do. */
static bool has_peaceful_likes(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	const struct tally *tally = suspect->tally;
	const struct suspect *likes =
		suspect_find(sharing, sweep_key(suspect->process, suspect->ip, tally->key.backing));

	return likes && 2 * tally->pooled_ns >= stall_ns(&tally->stall) &&
	       sweep_is_cleared(likes->sweep) && likes->sweep->nr_peaceful >= CLEARING_SPECIMENS;
}

static enum mw_doubt doubt_line(const struct mw_sharing *sharing, struct claimant *claimant)
{
	const struct suspect *suspect = claimant->suspect;
	const struct hot_line *line = suspect->line;
	const struct stall *stall = &suspect->tally->stall;

	if (line_is_cleared(suspect))
		return cleared(claimant);
	if (!stall->direct_ns && !stall->queued_ns)
		return MW_NO_DOUBT;
	if (line->looks.nr_contended)
		return suspicious(claimant, MW_DOUBT_SELDOM_CONTENDED);
	if (has_peaceful_likes(sharing, suspect) ||
	    (suspect->nr_windows && line_is_tentative(suspect)))
		return MW_NO_DOUBT;
	if (!suspect->nr_windows && shows_overlap(line->evidence))
		return suspicious(claimant, MW_DOUBT_NOT_REACHED);
	if (line_has_rivals(suspect))
		return suspicious(claimant, line->nr_fair < line->looks.count ?
						    MW_DOUBT_NEVER_MET :
						    MW_DOUBT_UNFINISHED);
	return unexamined(sharing, claimant, MW_DOUBT_UNFINISHED);
}

static enum mw_doubt doubt_sweep(const struct mw_sharing *sharing, struct claimant *claimant)
{
	const struct sweep *sweep = claimant->suspect->sweep;
	unsigned int nr_contended = sweep_nr_contended(sweep);
	enum mw_doubt doubt = sweep->nr_unfair ? MW_DOUBT_NEVER_MET :
			      sweep->eluded    ? MW_DOUBT_ELUDED :
						 MW_DOUBT_UNFINISHED;

	if (sweep_is_narrow(sweep))
		return MW_NO_DOUBT;
	/* Specimens are chosen by their stall, so the contended ones stand for their share of it. */
	if (nr_contended && sweep_is_cleared(sweep)) {
		claimant->parts[CLAIM_SUSPICIOUS] =
			(double)(nr_contended - 1) / sweep->nr_specimens;
		claimant->parts[cleared_claim_of(claimant->suspect)] =
			1 - claimant->parts[CLAIM_SUSPICIOUS];
		return MW_DOUBT_SELDOM_CONTENDED;
	}
	if (sweep_is_cleared(sweep))
		return cleared(claimant);
	if (nr_contended || sweep->specimen_contended)
		return suspicious(claimant, MW_DOUBT_SELDOM_CONTENDED);
	if (sweep_has_rivals(sweep) && claimant->suspect->tally->stall.direct_ns)
		return suspicious(claimant,
				  claimant->suspect->nr_windows ? doubt : MW_DOUBT_NOT_REACHED);
	return unexamined(sharing, claimant, doubt);
}

static enum mw_doubt doubt_blind(const struct mw_sharing *sharing, struct claimant *claimant)
{
	const struct suspect *suspect = claimant->suspect;
	const struct blind *blind = suspect->blind;

	if (blind->is_rare)
		return cleared(claimant);
	if (probe_has_stranded(sharing, suspect)) {
		claimant->parts[stall_is_mostly_queued(&blind->placed) ? CLAIM_QUEUED_UNEXAMINED :
									 CLAIM_UNEXAMINED] = 1;
		return MW_DOUBT_UNFINISHED;
	}
	/* Its lines answer for a backlog that is not too much larger than what they have been given. */
	if (stall_ns(&suspect->tally->stall) <=
	    (suspect->refusal ? 1 : MAX_BACKLOG_GROWTH) * stall_ns(&blind->placed))
		return MW_NO_DOUBT;
	return unexamined(sharing, claimant, MW_DOUBT_NO_ADDRESS);
}

/* Once its stores are known, they answer for it. */
static enum mw_doubt doubt_wait(const struct mw_sharing *sharing, struct claimant *claimant)
{
	const struct wait *wait = claimant->suspect->wait;

	if (wait->is_explained || wait->nr_hits)
		return MW_NO_DOUBT;
	return unexamined(sharing, claimant, MW_DOUBT_EARLIER_STORE);
}

enum mw_doubt doubt_claim(const struct mw_sharing *sharing, struct claimant *claimant)
{
	const struct suspect *suspect = claimant->suspect;
	const struct stall *stall = &suspect->tally->stall;

	if (!suspect->may_be_shared)
		return MW_NO_DOUBT;
	/* Some CPUs say HITM of a clean line too, which another core has forwarded. */
	if (!suspect->wait && stall->nr_hitm >= MIN_SAMPLES &&
	    is_costly(stall->hitm_ns, suspect->process) &&
	    !(suspect->line && shows_only_reads(suspect->line->evidence))) {
		claimant->parts[CLAIM_SUSPICIOUS] = 1;
		return MW_DOUBT_HITM;
	}
	if (suspect->line)
		return doubt_line(sharing, claimant);
	if (suspect->sweep)
		return doubt_sweep(sharing, claimant);
	if (suspect->wait)
		return doubt_wait(sharing, claimant);
	return doubt_blind(sharing, claimant);
}
