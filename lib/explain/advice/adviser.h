/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files that word the advice for sharing have in common. */
#ifndef MW_EXPLAIN_ADVICE_ADVISER_H
#define MW_EXPLAIN_ADVICE_ADVISER_H

#include "explain/advice/language.h"

/* @a and @b name the data of the pattern's two accesses. */
struct adviser {
	struct mw_finding *finding;
	struct pattern pattern;
	const struct mw_language_advice *language;
	unsigned int line_size;
	char *a;
	char *b;
	char *alignment;
};

#define say(adviser, ...) mw_advice_add((adviser)->finding, __VA_ARGS__)

/* What to call the data of @access, which may be NULL. The caller frees it. */
char *adviser_name_of(const struct mw_finding_access *access);
void adviser_say_cost(const struct adviser *adviser, uint64_t bytes, const char *per);

/* clashes.c, for accesses to different bytes */
void advise_clash(struct adviser *adviser);

/* shared.c, for accesses to the same bytes */
void advise_shared(struct adviser *adviser);
/* After a fix for the clash, in mixed sharing. */
void advise_what_remains(struct mw_finding *finding);

#endif
