/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_ENGINE_ADVICE_H
#define MW_ENGINE_ADVICE_H

#include "engine/finding.h"

/* The fix, in a few sentences; the caller frees it. */
char *mw_advise(const struct mw_finding *finding);

/* Such as "0-7, 16-23"; the caller frees it. */
char *mw_format_bytes(uint64_t bytes);

#endif
