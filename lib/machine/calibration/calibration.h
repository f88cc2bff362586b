/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine profile: what this machine's memory did when it was measured. 0 is unknown. */
#ifndef MW_MACHINE_CALIBRATION_CALIBRATION_H
#define MW_MACHINE_CALIBRATION_CALIBRATION_H

#include "machine/calibration/coherence.h"
#include "machine/calibration/paging.h"
#include "machine/topology.h"

#define MW_CALIBRATION_FORMAT 1
#define MW_CALIBRATION_NAME "machine.json"

/* The caches, and then main memory. */
#define MW_MEMORY_LEVEL MW_NR_CACHE_LEVELS
#define MW_NR_MEMORY_LEVELS (MW_MEMORY_LEVEL + 1)

enum mw_locality {
	MW_LOCAL,
	MW_REMOTE,
	MW_NR_LOCALITIES,
};

enum mw_direction {
	MW_READING,
	MW_WRITING,
	/* Reads and writes together. */
	MW_MIXING,
	MW_NR_DIRECTIONS,
};

/* In bytes per second. */
struct mw_bandwidth {
	double peak[MW_NR_DIRECTIONS];
};

/**
 * struct mw_memory_level - a cache, or main memory
 * @size: each core's working set
 * @socket: measured with all cores of the first socket
 * @ways: a cache's associativity as measured, and @stated_ways as the CPU gives it
 */
struct mw_memory_level {
	uint64_t size;
	double latency_ns;
	struct mw_bandwidth core;
	struct mw_bandwidth socket;
	unsigned int ways;
	unsigned int stated_ways;
};

/* If @sampled, @cycles came from the hardware sampler; otherwise they were computed from @ns. */
struct mw_dram_latency {
	double ns;
	double cycles;
	bool sampled;
};

enum mw_line_use {
	/* Loads, while another core stores. */
	MW_USE_READ,
	/* Plain updates by two cores. */
	MW_USE_UPDATE,
	MW_USE_LOCKED,
	MW_NR_LINE_USES,
};

/* The time of one access, to a private cache line and to one that another core uses too. */
struct mw_line_cost {
	double alone_ns;
	double contended_ns;
	double spread;
};

/**
 * struct mw_calibration - a machine profile; all zeroes means that there is none
 * @model: the CPU's name; with @nr_cpus, it tells whether the profile is for this machine
 * @measured_at: Unix time
 * @spread: three quarters of the measurements were less noisy than this; see mw_trials_spread()
 * @cut_short: time ran out, so some figures are missing
 * @sockets: the DRAM bandwidth of each socket
 * @nr_nodes: how many NUMA nodes each socket has
 */
struct mw_calibration {
	char model[64];
	unsigned int nr_cpus;
	uint64_t measured_at;
	double cycles_per_ns;
	char instructions[16];
	double spread;
	bool cut_short;
	struct mw_dram_latency dram[MW_NR_LOCALITIES];
	struct mw_memory_level levels[MW_NR_MEMORY_LEVELS];
	struct mw_bandwidth sockets[MW_MAX_SOCKETS];
	unsigned int nr_nodes[MW_MAX_SOCKETS];
	struct mw_line_cost line_costs[MW_NR_LINE_USES];
	struct mw_coherence coherence;
	struct mw_paging paging;
};

/* The names that JSON uses. */
extern const char *const mw_locality_names[MW_NR_LOCALITIES];
extern const char *const mw_line_use_names[MW_NR_LINE_USES];
extern const char *const mw_direction_names[MW_NR_DIRECTIONS];
extern const char *const mw_memory_level_names[MW_NR_MEMORY_LEVELS];

double mw_bandwidth_peak(const struct mw_bandwidth *bandwidth);
bool mw_calibration_fits(const struct mw_calibration *calibration,
			 const struct mw_topology *topology);

struct json_object *mw_calibration_to_json(const struct mw_calibration *calibration);
int mw_calibration_from_json(struct mw_calibration *calibration, struct json_object *json,
			     struct mw_error *error);

/* Zeroes @calibration on failure. Returns -ENOENT if there is no such file. */
int mw_calibration_load(struct mw_calibration *calibration, const char *path,
			struct mw_error *error);

#endif
