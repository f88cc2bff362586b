/* SPDX-License-Identifier: GPL-2.0-only */
/* The keys of a report's JSON that describe access patterns. */
#ifndef MW_REPORT_JSON_WALK_H
#define MW_REPORT_JSON_WALK_H

#include "base/codec.h"
#include "finding/finding.h"

/* Both code members of the finding or access at @codec. */
void mw_code_walk(struct mw_codec codec, struct mw_dram_facts *facts);
void mw_code_pattern(struct mw_codec codec, enum mw_walk_pattern *pattern, uint64_t *stride);

#endif
