/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which sampler, through which transport. The timer always runs, since it measures cost on any
 * machine; hardware samples add to it.
 */
#ifndef MW_SOURCE_LIVE_SAMPLING_H
#define MW_SOURCE_LIVE_SAMPLING_H

#include "source/live/transport.h"

/* Whether the bpf transport is likely to be picked. */
bool mw_sampling_may_use_bpf(const struct mw_live_options *options);
/* Picks the best sampler and transport that the feed's options allow, by trying them. */
int mw_sampling_open(struct mw_sampling *sampling, struct mw_feed *feed, bool whole_cpus,
		     struct mw_error *error);
/* These three are as in struct mw_transport_ops. */
int mw_sampling_follow(struct mw_sampling *sampling, pid_t pid);
int mw_sampling_follow_thread(struct mw_sampling *sampling, pid_t tid, bool from_exec);
int mw_sampling_start(struct mw_sampling *sampling);
/* Gives the feed all records so far. Returns true if more are coming fast. */
bool mw_sampling_drain(struct mw_sampling *sampling);
/* Drain the rings between these two. It can be opened again, and keeps its counts of faults. */
void mw_sampling_stop(struct mw_sampling *sampling);
void mw_sampling_close(struct mw_sampling *sampling);

/* The target's CPU time under the events that are open, or 0 if they cannot tell. */
uint64_t mw_sampling_cpu_ns(const struct mw_sampling *sampling);
/* The share of a busy CPU's time that the open events take. */
double mw_sampling_cost(const struct mw_sampling *sampling);
/* One bit for each enum mw_event_role that @cpu samples with. */
unsigned int mw_sampling_roles(const struct mw_sampling *sampling, unsigned int cpu);
/* Takes each of the target's samples, and corrects the hardware's for the time that its events had no counter. */
void mw_sampling_account_for_counters(struct mw_sampling *sampling, struct mw_record *record);
void mw_sampling_health(const struct mw_sampling *sampling, struct mw_health *health);

#endif
