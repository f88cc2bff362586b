/* SPDX-License-Identifier: GPL-2.0-only */
/* The advice for a memory-bound finding whose pattern is known. */
#ifndef MW_EXPLAIN_ADVICE_WALKS_H
#define MW_EXPLAIN_ADVICE_WALKS_H

#include "explain/advice/language.h"
#include "stream/loop.h"

/* The lines of so few streams stay in the first-level cache, and some CPUs keep up with them unaided. */
#define FEW_STREAMS 768

/* The change is to be made at @place, in @loop. */
void mw_advise_walk(struct mw_finding *finding, const struct mw_loop *loop, const char *place);
void mw_advise_huge_pages(struct mw_finding *finding);

static inline const struct mw_walk_words *mw_walk_words_of(const struct mw_finding *finding)
{
	return &mw_language_advice(finding, NULL)->walks;
}

#endif
