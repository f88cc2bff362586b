/* SPDX-License-Identifier: GPL-2.0-only */
/* The types that probes.c shares with its BPF programs. */
#ifndef MW_SOURCE_ALLOC_EVENTS_H
#define MW_SOURCE_ALLOC_EVENTS_H

#include <linux/types.h>

#define MW_PROBE_STACK_SIZE 1536

/* How a probed function takes its arguments. A cookie has this, below the process's id. */
enum mw_probe_kind {
	MW_PROBE_MALLOC,
	MW_PROBE_CALLOC,
	MW_PROBE_REALLOC,
	MW_PROBE_MEMALIGN,
	MW_PROBE_POSIX_MEMALIGN,
	MW_PROBE_MMAP,
	/* These need no return probe. */
	MW_PROBE_FREE,
	MW_PROBE_MUNMAP,
	MW_NR_PROBE_KINDS,
};

#define MW_PROBE_KIND_BITS 8

/**
 * struct mw_probe_status - the only entry of the map `status`
 * @quickest_ns: from an entry probe to its return probe, which is nearly all the probes' own cost
 * @nr_lost: frees that found the ring full
 */
struct mw_probe_status {
	__u64 nr_calls;
	__u64 quickest_ns;
	__u64 nr_lost;
};

/* A new block, with the registers as the allocator returned. For a free, it ends after @start. */
struct mw_probe_event {
	__u64 cookie;
	__u64 start;
	__u64 size;
	__u64 ip;
	__u64 sp;
	__u64 fp;
	__u64 stack_size;
	__u8 stack[MW_PROBE_STACK_SIZE];
};

#endif
