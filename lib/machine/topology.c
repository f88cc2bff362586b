// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <hwloc.h>
#include <string.h>

#include "base/alloc.h"
#include "machine/topology.h"

static void read_cores(struct mw_topology *topology, hwloc_topology_t machine)
{
	hwloc_obj_t cpu = NULL, previous_core = NULL;

	topology->nr_cpu_ids = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(machine)) + 1;
	topology->core_of = mw_zalloc(topology->nr_cpu_ids * sizeof(*topology->core_of));
	for (unsigned int i = 0; i < topology->nr_cpu_ids; i++)
		topology->core_of[i] = MW_CPU_OFFLINE;

	/* hwloc lists siblings next to each other. */
	while ((cpu = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, cpu))) {
		hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, cpu);

		if (!core || core != previous_core)
			topology->nr_cores++;
		previous_core = core;
		topology->core_of[cpu->os_index] = (int)topology->nr_cores - 1;
		topology->nr_cpus++;
	}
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
		read_cores(topology, machine);
	hwloc_topology_destroy(machine);
	return err;
}

void mw_topology_uninit(struct mw_topology *topology)
{
	free(topology->core_of);
	*topology = (struct mw_topology){};
}
