/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_MACHINE_TOPOLOGY_H
#define MW_MACHINE_TOPOLOGY_H

#include "base/error.h"

#define MW_CPU_OFFLINE (-1)
/* The kernel's most, for which a mask of affinity must have room. */
#define MW_MAX_AFFINITY_CPUS 8192

/* A set of nodes or of sockets is one integer, with a bit for each. */
#define MW_MAX_NODES 64
#define MW_NO_NODE MW_MAX_NODES
#define MW_MAX_SOCKETS 32
#define MW_NR_CACHE_LEVELS 3

/* @id is the kernel's number, and those can be sparse. Everywhere else a node is its index. */
struct mw_node {
	unsigned int id;
	unsigned int socket;
	bool has_cpus;
};

struct mw_cpu_place {
	uint8_t node;
	uint8_t socket;
};

/* @size is of one such cache, and 0 if there is none. */
struct mw_cache {
	uint64_t size;
	unsigned int nr_cores;
};

/**
 * struct mw_topology - what the CPUs share; a recording may leave any of it unknown
 * @core_of: by CPU number; MW_CPU_OFFLINE where there is no such CPU
 * @place_of: likewise, or NULL
 * @nr_cpu_ids: the length of both
 * @nr_cpus: online ones
 * @nr_cores: online ones
 * @sockets: one bit for each
 * @too_many_sockets: so they cannot be told apart, and all count as socket 0
 * @too_many_nodes: so none is listed, since a part of them would give a false picture of where pages are
 * @caches: for data, from the first level on
 * @model: the CPU's name
 */
struct mw_topology {
	int *core_of;
	struct mw_cpu_place *place_of;
	unsigned int nr_cpu_ids;
	unsigned int nr_cpus;
	unsigned int nr_cores;
	unsigned int sockets;
	bool too_many_sockets;
	bool too_many_nodes;
	unsigned int nr_nodes;
	struct mw_node nodes[MW_MAX_NODES];
	struct mw_cache caches[MW_NR_CACHE_LEVELS];
	char model[64];
};

int mw_topology_init(struct mw_topology *topology, struct mw_error *error);
/* Leaves @nr_cpu_ids CPUs that are all offline. */
void mw_topology_init_empty(struct mw_topology *topology, unsigned int nr_cpu_ids);
void mw_topology_uninit(struct mw_topology *topology);

/* MW_NO_NODE if there is no node with this @id. */
unsigned int mw_node_by_id(const struct mw_topology *topology, unsigned int id);
/* Why nothing can be said of local and remote memory, or NULL. */
const char *mw_nodes_lack(const struct mw_topology *topology);
/* Those with CPUs. A node of memory alone, such as CXL, has none of the socket's channels. */
unsigned int mw_nodes_of_socket(const struct mw_topology *topology, unsigned int socket);
/* The last level's. */
struct mw_cache mw_last_cache(const struct mw_topology *topology);

/* A CPU that came online later counts as a core of its own. */
static inline unsigned int mw_core_of(const struct mw_topology *topology, unsigned int cpu)
{
	if (cpu < topology->nr_cpu_ids && topology->core_of[cpu] != MW_CPU_OFFLINE)
		return topology->core_of[cpu];
	return topology->nr_cores + cpu;
}

static inline struct mw_cpu_place mw_place_of(const struct mw_topology *topology, unsigned int cpu)
{
	return topology->place_of && cpu < topology->nr_cpu_ids ?
		       topology->place_of[cpu] :
		       (struct mw_cpu_place){ MW_NO_NODE };
}

#endif
