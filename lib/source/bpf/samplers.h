/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one set of samplers that all engines of a process share, since a CPU has few counters for PEBS and
 * only one for IBS. They must all be on one thread.
 */
#ifndef MW_SOURCE_BPF_SAMPLERS_H
#define MW_SOURCE_BPF_SAMPLERS_H

#include "source/bpf/recipient.h"

/* Opens the set ahead of its first recipient, if it can. Afterwards it must be closed, unless one has joined. */
void mw_samplers_open_early(void);
void mw_samplers_close_if_unused(void);

/* Joins the set, which the first recipient opens. Its messages will come through @rings. NULL on failure. */
struct mw_recipient *mw_samplers_join(struct mw_ring_set *rings, const struct mw_demand *demand,
				      bool is_unprivileged, struct mw_error *why);
/* The recipient's queue gets all that is left, and then no more. The last to leave closes the set. */
void mw_samplers_leave(struct mw_recipient *recipient);
/* The hardware's events that the set samples, or NULL. */
const struct mw_pmu *mw_samplers_pmu(void);

/* Only while there is a recipient. */
struct mw_filter *mw_samplers_filter(void);
/* Hands out what the CPUs have written. Now and then, or if @at_once, it adjusts which of them sample. */
void mw_samplers_collect(bool at_once);
/* Gives that CPU, with its @times up to date. */
const struct mw_sampled_cpu *mw_samplers_time_events(unsigned int cpu);

#endif
