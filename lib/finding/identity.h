/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether two findings are the same problem, seen twice. */
#ifndef MW_FINDING_IDENTITY_H
#define MW_FINDING_IDENTITY_H

#include "finding/report.h"

/* What two sightings have in common, which decides what they can be compared by. */
enum mw_span {
	/* Addresses hold. */
	MW_ONE_RUN,
	/* Addresses differ, but source lines and offsets in the code hold. */
	MW_ONE_BUILD,
	/* Only names hold. */
	MW_ANY_BUILD,
};

/* They may differ in kind, as when false sharing turns out to be mixed. Pids are not compared. */
bool mw_findings_same(const struct mw_finding *a, const struct mw_finding *b, enum mw_span span);

struct mw_pair {
	const struct mw_finding *before;
	const struct mw_finding *after;
};

struct mw_pairs {
	MW_DECLARE_VEC(struct mw_pair) list;
};

/*
 * Pairs off the findings of reports on any two builds, in quadratic time. It lists all of @after in
 * their order, and then the rest of @before. One without a partner is paired with NULL. Free the list.
 */
struct mw_pairs mw_findings_pair_off(const struct mw_report *before, const struct mw_report *after);

/* Whether two findings of one build are about the same named object, if not the same part of it. */
bool mw_findings_share_an_object(const struct mw_finding *a, const struct mw_finding *b);
/* Whether they could be the same, but one of them lacks the symbols to tell. */
bool mw_findings_lack_names(const struct mw_finding *a, const struct mw_finding *b);
/* The undecided suspect of @report that may be @finding, of any build, over again; or NULL. */
const struct mw_finding *mw_suspect_like(const struct mw_report *report,
					 const struct mw_finding *finding);

#endif
