// SPDX-License-Identifier: GPL-2.0-only
/* Other machines, as hwloc makes them up or reads them from dumps of /sys. */
#include <unistd.h>

#include "machine/topology.h"
#include "sysfs.h"

#define DUMPS "../shared/data/topology/"

static const struct {
	const char *name;
	const char *expected;
} dumps[] = {
	/* clang-format off */
	{ "128arm-2pa2n8cluster4co",
	  "128 CPUs, 128 cores, sockets 3, 0:0:32 1:0:32 2:1:32 3:1:32" },
	{ "20em64t-hybrid-1p6c2t+2ca4co1t",
	  "20 CPUs, 14 cores, sockets 1, 0:0:20" },
	{ "32intel64-2p8co2t+8ve",
	  "32 CPUs, 16 cores, sockets 3, 0:0:16 1:1:16" },
	{ "48amd64-4pa2n6c-sparse",
	  "48 CPUs, 48 cores, sockets f, 0:0:6 1:0:6 2:1:6 33:1:6 34:2:6 45:2:6 72:3:6 73:3:6" },
	{ "memorysidecaches",
	  "80 CPUs, 40 cores, sockets 3, 0:0:20 1:1:20 2:0:20 3:1:20" },
	{ "offline-cpu0-node0",
	  "17 CPUs, 17 cores, sockets 3, 1:1:8" },
	/* clang-format on */
};

/* Each node is "ID:SOCKET:CPUS". */
static void assert_topology(const char *expected)
{
	struct mw_topology topology;
	struct mw_error error;
	char text[512];

	ck_assert_int_eq(mw_topology_init(&topology, &error), 0);
	sprintf(text, "%u CPUs, %u cores, sockets %x,", topology.nr_cpus, topology.nr_cores,
		topology.sockets);
	for (unsigned int node = 0; node < topology.nr_nodes; node++) {
		unsigned int count = 0;

		for (unsigned int cpu = 0; cpu < topology.nr_cpu_ids; cpu++)
			count += mw_place_of(&topology, cpu).node == node;
		sprintf(text + strlen(text), " %u:%u:%u", topology.nodes[node].id,
			topology.nodes[node].socket, count);
	}
	mw_topology_uninit(&topology);
	ck_assert_str_eq(text, expected);
}

START_TEST(sparse_nodes_and_one_with_memory_alone)
{
	setenv("HWLOC_SYNTHETIC", "package:2 [numa] [numa(indexes=0,8,2,9)] core:3 pu:2", true);
	assert_topology("12 CPUs, 6 cores, sockets 3, 0:0:6 2:1:6 8:0:0 9:1:0");
}

START_TEST(sparse_sockets_stay_apart)
{
	setenv("HWLOC_SYNTHETIC", "package:2(indexes=1,40) [numa] core:1 pu:1", true);
	assert_topology("2 CPUs, 2 cores, sockets 3, 0:0:1 1:1:1");
}

START_TEST(the_most_sockets_and_nodes)
{
	struct mw_topology topology;
	struct mw_error error;

	setenv("HWLOC_SYNTHETIC", "package:32 group:2 [numa] core:8 pu:1", true);
	ck_assert_int_eq(mw_topology_init(&topology, &error), 0);
	ck_assert_uint_eq(topology.sockets, UINT32_MAX);
	ck_assert_ptr_null(mw_nodes_lack(&topology));
	for (unsigned int cpu = 0; cpu < 512; cpu++) {
		ck_assert_uint_eq(mw_place_of(&topology, cpu).socket, cpu / 16);
		ck_assert_uint_eq(mw_place_of(&topology, cpu).node, cpu / 8);
	}
	mw_topology_uninit(&topology);
}

START_TEST(more_than_that_are_owned_up_to)
{
	struct mw_topology topology;
	struct mw_error error;

	setenv("HWLOC_SYNTHETIC", "package:33 group:2 [numa] core:1 pu:1", true);
	assert_topology("66 CPUs, 66 cores, sockets 1,");
	ck_assert_int_eq(mw_topology_init(&topology, &error), 0);
	ck_assert(topology.too_many_sockets);
	ck_assert_ptr_nonnull(strstr(mw_nodes_lack(&topology), "more NUMA nodes than the 64"));
	mw_topology_uninit(&topology);
}

START_TEST(real_machines)
{
	char *command;

	if (access(DUMPS, R_OK)) {
		remove_sysfs();
		unit_skip(DUMPS " is absent");
	}
	command = mw_format("tar -C %s --strip-components 1 -xf '" DUMPS "%s.tar.bz2'", sysfs,
			    dumps[_i].name);
	ck_assert_int_eq(system(command), 0);
	free(command);
	setenv("HWLOC_FSROOT", sysfs, true);
	setenv("HWLOC_COMPONENTS", "linux,stop", true);
	assert_topology(dumps[_i].expected);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_sysfs, remove_sysfs);
	tcase_add_test(tests, sparse_nodes_and_one_with_memory_alone);
	tcase_add_test(tests, sparse_sockets_stay_apart);
	tcase_add_test(tests, the_most_sockets_and_nodes);
	tcase_add_test(tests, more_than_that_are_owned_up_to);
	tcase_add_loop_test(tests, real_machines, 0, ARRAY_SIZE(dumps));
}
