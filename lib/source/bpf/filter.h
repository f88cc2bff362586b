/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs of filter.bpf.c, and the maps through which they are told what to let through. */
#ifndef MW_SOURCE_BPF_FILTER_H
#define MW_SOURCE_BPF_FILTER_H

#include <sys/types.h>

#include "base/error.h"
#include "source/bpf/events.h"

struct mw_filter;

#define mw_audience_has(audience, slot) ((audience)->words[(slot) / 64] >> (slot) % 64 & 1)

/* Loads it and hooks it to births, execs and exits. NULL on failure. */
struct mw_filter *mw_filter_new(struct mw_error *why);
void mw_filter_free(struct mw_filter *filter);
/* How many CPUs the kernel can ever have. */
unsigned int mw_filter_nr_cpus(const struct mw_filter *filter);

/* These return 0 or a negative errno. */
int mw_filter_set_ring(const struct mw_filter *filter, unsigned int cpu, int perf_fd);
/* Fills in one entry for each CPU. */
int mw_filter_read_cpus(const struct mw_filter *filter, struct mw_bpf_cpu *cpus);
/* Filters the event's samples. Returns a descriptor that keeps it so, or a negative errno. */
int mw_filter_attach(const struct mw_filter *filter, int perf_fd, unsigned int role);

/* Returns a free slot with no targets, or a negative errno. */
int mw_filter_take_slot(struct mw_filter *filter, bool is_unprivileged);
/* Nothing more is sent to the slot afterwards. */
void mw_filter_release_slot(struct mw_filter *filter, unsigned int slot);
/* The process's future descendants come with it. */
int mw_filter_add_process(const struct mw_filter *filter, unsigned int slot, pid_t pid);
/* The cgroups below it come with it. An @id of 0 stands for all processes. */
int mw_filter_add_cgroup(struct mw_filter *filter, unsigned int slot, uint64_t id);
/* Whether the process is in the slot's tree, and has run the same program since @time. */
bool mw_filter_is_unchanged(const struct mw_filter *filter, unsigned int slot, pid_t pid,
			    uint64_t time);

#endif
