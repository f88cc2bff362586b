/* SPDX-License-Identifier: GPL-2.0-only */
/* What there is to say of an access pattern. */
#ifndef MW_REPORT_TEXT_WALK_WORDS_H
#define MW_REPORT_TEXT_WALK_WORDS_H

#include "finding/finding.h"

/* Whole sentences, each after a space. */
void mw_tell_walk(FILE *out, const struct mw_dram_facts *facts);
/* Such as "strided by 4096 bytes", for the caller to free; or NULL. */
char *mw_words_pattern(const struct mw_finding_access *access);

#endif
