/* SPDX-License-Identifier: GPL-2.0-only */
/* The types that the filter in the kernel shares with memwatch. */
#ifndef MW_SOURCE_BPF_EVENTS_H
#define MW_SOURCE_BPF_EVENTS_H

#include <linux/types.h>

/* A recipient is one engine with its target. Each has a slot, which is a bit in struct mw_audience. */
#define MW_AUDIENCE_WORDS 4
#define MW_MAX_RECIPIENTS (64 * MW_AUDIENCE_WORDS)
#define MW_BPF_NAME_SIZE 16
#define MW_BPF_PATH_SIZE 1024
/* The cookie of a timer. A hardware event has its role there. */
#define MW_BPF_TIMER 0

struct mw_audience {
	__u64 words[MW_AUDIENCE_WORDS];
};

/**
 * struct mw_bpf_settings - what the filter is told
 * @active: the slots that are in use
 * @everything: those that want every process
 * @unprivileged: those that must lose a process when it gains privileges
 * @pid_namespace: with @pid_level, where memwatch's process ids hold; the filter fills both in
 */
struct mw_bpf_settings {
	struct mw_audience active;
	struct mw_audience everything;
	struct mw_audience unprivileged;
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 nr_cgroups;
};

/**
 * struct mw_bpf_member - a process in somebody's tree
 * @program_since: the time of its birth or last exec, or 0 if that was before it joined
 * @code_pages: how much code it had mapped at its last sample; that last changed at @code_changed_at
 * @told_start: with @told_end, the mapping of code that was last reported
 */
struct mw_bpf_member {
	struct mw_audience audience;
	__u64 program_since;
	__u64 code_pages;
	__u64 code_changed_at;
	__u64 told_start;
	__u64 told_end;
};

/**
 * struct mw_bpf_cpu - one CPU's totals
 * @busy_ns: the time that its timer's interrupts stand for, whomever they met
 * @nr_lost: events that could not be written; @nr_ringless of them because the CPU has no ring
 * @quiet_until: before then, nobody needs to be told that a target is here
 */
struct mw_bpf_cpu {
	__u64 busy_ns;
	__u64 nr_lost;
	__u64 nr_ringless;
	__u64 quiet_until;
};

enum mw_bpf_command {
	MW_BPF_LEARN_NAMESPACE,
	MW_BPF_ADD_MEMBER,
	MW_BPF_CLEAR_SLOT,
};

enum mw_bpf_kind {
	MW_BPF_SAMPLE,
	/* A target runs on a CPU whose timer may be off. */
	MW_BPF_PRESENCE,
	MW_BPF_BIRTH,
	/* A child that the filter had no room for. */
	MW_BPF_STRAY,
	MW_BPF_EXEC,
	MW_BPF_THREAD_END,
	MW_BPF_PROCESS_END,
	MW_BPF_CODE,
	/* The filter only counts these, since a loss leaves no room to tell of it. */
	MW_BPF_LOSS,
};

/* @maps_digest changes when the process's mappings or name do, and is never 0. */
struct mw_bpf_sample {
	__u64 period;
	__u64 address;
	__u64 data_src;
	__u64 weight;
	__u32 role;
	__u32 maps_digest;
};

/* The ids are a newborn's. */
struct mw_bpf_task {
	__u32 pid;
	__u32 tid;
	char name[MW_BPF_NAME_SIZE];
};

/* The path follows the event: its names from the last to the first, each with a NUL behind it. */
struct mw_bpf_code {
	__u64 start;
	__u64 end;
	__u64 page_offset;
	__u64 inode;
	__u32 device;
	__u32 path_size;
};

/* The raw data of a perf sample, to which the kernel adds the time, the thread and its registers. */
struct mw_bpf_event {
	struct mw_audience audience;
	__u64 kind;
	union {
		struct mw_bpf_sample sample;
		struct mw_bpf_task task;
		struct mw_bpf_code code;
	};
};

#endif
