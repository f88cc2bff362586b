/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Java's names, taken while the JVM runs: objects move, code is compiled again, and the process may be
 * gone by the time of the report. Answers are kept for a while, and asking has a part of the budget.
 */
#ifndef MW_SOURCE_LIVE_JAVA_H
#define MW_SOURCE_LIVE_JAVA_H

#include "source/live/feed.h"

struct mw_jvms;

struct mw_jvms *mw_jvms_new(struct mw_feed *feed);
void mw_jvms_free(struct mw_jvms *jvms);
/* Notices collections, and lets go of JVMs that have ended or are no longer asked about. */
void mw_jvms_update(struct mw_jvms *jvms);
/* As find_block in struct mw_source_ops, for a process that runs a JVM. */
struct mw_allocation *mw_jvms_find(struct mw_jvms *jvms, struct mw_process *process,
				   const struct mw_access *access, enum mw_block_need need);

#endif
