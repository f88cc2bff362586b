/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which instruction waits for which memory, where that lies, and how slow it is. This is all that the
 * DRAM detectors know of a program. It reads no clock and does no I/O.
 */
#ifndef MW_DETECT_DRAM_TRAFFIC_H
#define MW_DETECT_DRAM_TRAFFIC_H

#include "detect/accessor.h"
#include "detect/dram/channels.h"
#include "detect/dram/gait.h"
#include "detect/dram/stride.h"
#include "machine/counters/stalls.h"

/* What tells where memory lies. */
enum mw_witness {
	MW_WITNESS_HARDWARE,
	MW_WITNESS_PAGES,
	MW_NR_WITNESSES,
};

/* In cycles. */
struct mw_latencies {
	uint64_t count;
	double sum;
	double squares;
};

/**
 * struct mw_flow - sums over some accesses
 * @nr_loads: hardware samples, as are the fields down to @active_cores
 * @nr_misses: loads from DRAM or a fill buffer
 * @clean: DRAM loads that were neither locked nor missed the TLB
 * @nr_unfit: the other DRAM loads, and those without a latency
 * @active_cores: the most that were loading from DRAM at the time, in any process
 * @stall_ns: by the timer, less the lines that keep coming up
 * @nr_addresses: from the timer and probes, less those lines too
 * @nr_far: those of them that lay far from their thread's last few
 * @nr_repeats: those that were a line's second
 * @placed: by the node that ran the code
 * @nr_revisits: accesses near an earlier one, of which @nr_crossings came from another node
 * @blamed_ns: waiting for a socket's memory while that was in trouble
 */
struct mw_flow {
	uint64_t nr_loads;
	uint64_t load_ns;
	uint64_t nr_misses;
	uint64_t dram_ns[MW_NR_LOCALITIES];
	struct mw_latencies clean[MW_NR_LOCALITIES];
	uint64_t nr_unfit;
	unsigned int active_cores;

	uint64_t nr_stalls;
	uint64_t stall_ns;
	uint64_t nr_addresses;
	uint64_t nr_far;
	uint64_t nr_repeats;

	uint32_t placed[MW_NR_WITNESSES][MW_MAX_NODES][MW_NR_LOCALITIES];
	uint64_t nr_revisits;
	uint64_t nr_crossings;
	uint64_t blamed_ns[MW_MAX_SOCKETS][MW_NR_SOCKET_TROUBLES];
	unsigned int sockets;
};

/**
 * struct mw_cell - one instruction's use of one part of memory
 * @low: with @high, the addresses that were seen
 * @area: the start of the mapping, or 0
 * @part: the allocation site; else, among globals, a slice of the mapping; else 0
 * @recent_ns: waiting for each socket's memory since the last reading
 * @example: the access that was worth the most for naming, which may have a stack
 */
struct mw_cell {
	uint64_t low;
	uint64_t high;
	unsigned int example_worth;
	struct mw_flow flow;
	uint64_t area;
	uint64_t part;
	uint64_t nr_probes;
	uint64_t recent_ns[MW_MAX_SOCKETS];
	struct mw_accessor example;
};

/**
 * struct mw_site - one instruction of one process
 * @process: a reference
 * @blind_ns: its stalls with no address, which the @nr_probes addresses stand for
 * @small_block: a reference to the last that it used, which stands for others in @small_area
 * @tid: its last thread
 * @gait: NULL unless it is among the costly ones
 */
struct mw_site {
	struct mw_process *process;
	uint64_t ip;
	uint64_t key;
	uint64_t nr_samples;
	uint64_t waited_ns;
	uint64_t nr_blind;
	uint64_t blind_ns;
	uint64_t nr_probes;
	uint64_t low;
	uint64_t high;
	struct mw_allocation *small_block;
	uint64_t small_area;
	pid_t tid;
	MW_DECLARE_VEC(struct mw_cell *) cells;
	struct mw_steps steps;
	struct mw_gait *gait;
};

/* @process is a reference. */
struct mw_counted_process {
	struct mw_process *process;
	struct mw_stalls stalls;
};

/* The distinct threads and cores that load from DRAM within a second. */
struct mw_crowd {
	uint64_t second;
	struct mw_table threads;
	struct mw_table cores;
	unsigned int last_size;
};

/**
 * struct mw_traffic - the profile
 * @cells: with @gaits, an index of those that the sites own
 * @entry_ns: the wait that earns a new site a place; 0 while there is room for all
 * @counted: by process id
 * @memory: of recent addresses; see traffic_memory.h
 */
struct mw_traffic {
	const struct mw_topology *topology;
	struct mw_table sites;
	struct mw_table cells;
	struct mw_table gaits;
	uint64_t entry_ns;
	uint64_t nr_evicted;
	struct mw_table counted;
	struct mw_crowd crowd;
	struct traffic_memory *memory;
};

struct mw_traffic *mw_traffic_new(const struct mw_topology *topology);
void mw_traffic_free(struct mw_traffic *traffic);

/* Takes timer samples, probe hits and sampled loads. */
void mw_traffic_access(struct mw_traffic *traffic, struct mw_process *process,
		       const struct mw_access *access);
/* False if neither the block nor the node of this access is worth looking up. */
bool mw_traffic_wants_lookup(const struct mw_traffic *traffic, const struct mw_process *process,
			     const struct mw_access *access);
/* That of the instruction at @ip, or NULL. */
struct mw_gait *mw_traffic_gait(const struct mw_traffic *traffic, const struct mw_process *process,
				uint64_t ip);
/* Gives the instruction of @access a gait without its loop, or returns NULL if it does not deserve one yet. */
struct mw_gait *mw_traffic_add_gait(struct mw_traffic *traffic, const struct mw_process *process,
				    const struct mw_access *access);
void mw_traffic_stalls(struct mw_traffic *traffic, struct mw_process *process,
		       const struct mw_stalls *stalls);
/* Follows each reading that @channels takes. */
void mw_traffic_reading(struct mw_traffic *traffic, const struct mw_channels *channels);

/* Whether it is in the C library, where only a sample or hit with a stack finds the caller, and has had none. */
bool mw_site_lacks_stack(const struct mw_site *site);
/* A thread that waits for memory at such a site, or 0. */
pid_t mw_traffic_needs_stack(const struct mw_traffic *traffic);

/* An instruction that stays within this much has nothing to do with DRAM. */
#define MW_NARROW_SPAN (128 << 10)

static inline bool mw_site_is_wide(const struct mw_site *site)
{
	return mw_since(site->high, site->low) >= MW_NARROW_SPAN;
}

#endif
