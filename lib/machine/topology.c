// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "machine/topology.h"

/* Before 2.5, as in RHEL 9, hwloc visits each CPU as it loads, and then restores our binding. */
#if HWLOC_API_VERSION < 0x00020500
#define HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING 0
#endif

void mw_topology_init_empty(struct mw_topology *topology, unsigned int nr_cpu_ids)
{
	*topology = (struct mw_topology){
		.core_of = mw_zalloc(nr_cpu_ids * sizeof(*topology->core_of)),
		.place_of = mw_zalloc(nr_cpu_ids * sizeof(*topology->place_of)),
		.nr_cpu_ids = nr_cpu_ids,
	};
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		topology->core_of[cpu] = MW_CPU_OFFLINE;
		topology->place_of[cpu].node = MW_NO_NODE;
	}
}

/* The kernel's numbers are the ones that users know, but they can be too sparse to serve. */
static bool has_small_socket_ids(hwloc_topology_t machine)
{
	hwloc_obj_t package = NULL;

	while ((package = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PACKAGE, package)))
		if (package->os_index >= MW_MAX_SOCKETS)
			return false;
	return true;
}

static unsigned int socket_of(const struct mw_topology *topology, hwloc_topology_t machine,
			      hwloc_obj_t cpu)
{
	hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, cpu);

	if (!package || topology->too_many_sockets)
		return 0;
	return has_small_socket_ids(machine) ? package->os_index : package->logical_index;
}

/* A node with memory alone is listed with the CPUs that are nearest, after their own. */
static unsigned int node_of(const struct mw_topology *topology, hwloc_topology_t machine,
			    hwloc_obj_t cpu)
{
	hwloc_obj_t node = NULL, nearest = NULL;

	while ((node = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, node)))
		if (hwloc_bitmap_isset(node->cpuset, cpu->os_index) &&
		    (!nearest ||
		     (mw_compare(hwloc_bitmap_weight(node->cpuset), hwloc_bitmap_weight(nearest->cpuset)) ?:
			      mw_compare(node->os_index, nearest->os_index)) < 0))
			nearest = node;
	return nearest ? mw_node_by_id(topology, nearest->os_index) : MW_NO_NODE;
}

static void read_nodes(struct mw_topology *topology, hwloc_topology_t machine)
{
	hwloc_const_nodeset_t ids = hwloc_topology_get_topology_nodeset(machine);

	topology->too_many_nodes = hwloc_bitmap_weight(ids) > MW_MAX_NODES;
	for (int id = hwloc_bitmap_first(ids); id >= 0 && !topology->too_many_nodes;
	     id = hwloc_bitmap_next(ids, id)) {
		hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(machine, id);
		hwloc_obj_t cpu = node ? hwloc_get_next_obj_inside_cpuset_by_type(
						 machine, node->cpuset, HWLOC_OBJ_PU, NULL) :
					 NULL;

		topology->nodes[topology->nr_nodes++] =
			(struct mw_node){ id, cpu ? socket_of(topology, machine, cpu) : 0 };
	}
}

static void read_cpus(struct mw_topology *topology, hwloc_topology_t machine)
{
	hwloc_obj_t cpu = NULL, previous_core = NULL;

	/* hwloc lists siblings next to each other. */
	while ((cpu = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, cpu))) {
		hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, cpu);
		struct mw_cpu_place place = { node_of(topology, machine, cpu),
					      socket_of(topology, machine, cpu) };

		if (!core || core != previous_core)
			topology->nr_cores++;
		previous_core = core;
		topology->core_of[cpu->os_index] = (int)topology->nr_cores - 1;
		topology->place_of[cpu->os_index] = place;
		topology->nr_cpus++;
		topology->sockets |= 1U << place.socket;
		if (place.node != MW_NO_NODE)
			topology->nodes[place.node].has_cpus = true;
	}
}

static void read_caches(struct mw_topology *topology, hwloc_topology_t machine)
{
	for (unsigned int level = 0; level < MW_NR_CACHE_LEVELS; level++) {
		hwloc_obj_t cache = hwloc_get_obj_by_type(machine, HWLOC_OBJ_L1CACHE + level, 0);
		int nr_cores = cache ? hwloc_get_nbobjs_inside_cpuset_by_type(
					       machine, cache->cpuset, HWLOC_OBJ_CORE) :
				       0;

		if (cache)
			topology->caches[level] =
				(struct mw_cache){ cache->attr->cache.size, max(nr_cores, 1) };
	}
}

static void read_machine(struct mw_topology *topology, hwloc_topology_t machine)
{
	hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);

	mw_topology_init_empty(topology,
			       hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(machine)) + 1);
	topology->too_many_sockets =
		hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE) > MW_MAX_SOCKETS;
	read_nodes(topology, machine);
	read_cpus(topology, machine);
	read_caches(topology, machine);
	snprintf(topology->model, sizeof(topology->model), "%s",
		 hwloc_obj_get_info_by_name(package ?: hwloc_get_root_obj(machine), "CPUModel") ?:
			 "");
}

int mw_topology_init(struct mw_topology *topology, struct mw_error *error)
{
	hwloc_topology_t machine;
	int err = 0;

	*topology = (struct mw_topology){};
	if (hwloc_topology_init(&machine))
		return mw_fail(error, -ENOMEM, "cannot start hwloc: %s", strerror(errno));

	/* The target may run on CPUs that we may not. */
	hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
						  HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
	if (hwloc_topology_load(machine))
		err = mw_fail(error, -EIO, "cannot read the CPU topology: %s; is /sys mounted?",
			      strerror(errno));
	else
		read_machine(topology, machine);
	hwloc_topology_destroy(machine);
	return err;
}

void mw_topology_uninit(struct mw_topology *topology)
{
	free(topology->core_of);
	free(topology->place_of);
	*topology = (struct mw_topology){};
}

unsigned int mw_node_by_id(const struct mw_topology *topology, unsigned int id)
{
	for (unsigned int node = 0; node < topology->nr_nodes; node++)
		if (topology->nodes[node].id == id)
			return node;
	return MW_NO_NODE;
}

const char *mw_nodes_lack(const struct mw_topology *topology)
{
	_Static_assert(MW_MAX_NODES == 64, "the text names the limit");

	if (topology->too_many_nodes)
		return "the machine has more NUMA nodes than the 64 that can be told apart";
	if (!topology->nr_nodes)
		return "the file does not tell the machine's NUMA nodes";
	return topology->nr_nodes == 1 ? "the machine shows only one NUMA node" : NULL;
}

unsigned int mw_nodes_of_socket(const struct mw_topology *topology, unsigned int socket)
{
	unsigned int count = 0;

	for (unsigned int node = 0; node < topology->nr_nodes; node++)
		count += topology->nodes[node].has_cpus && topology->nodes[node].socket == socket;
	return count;
}

struct mw_cache mw_last_cache(const struct mw_topology *topology)
{
	unsigned int level = MW_NR_CACHE_LEVELS - 1;

	while (level && !topology->caches[level].size)
		level--;
	return topology->caches[level];
}
