/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPAIR_REMAP_ENDING_H
#define MW_REPAIR_REMAP_ENDING_H

#include "repair/remap/protocol.h"
#include "repair/remap/refusal.h"

/* Says why an agent has ended. */
void mw_explain_ending(const struct mw_agent_status *status, struct mw_refusal *refusal);

#endif
