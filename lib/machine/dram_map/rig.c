// SPDX-License-Identifier: GPL-2.0-only
/* The real machine's memory and counters, behind the interface that probe.c uses. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/dram_map/pool.h"
#include "machine/dram_map/probe.h"
#include "machine/calibration/kernels.h"
#include "machine/counters/perf.h"
#include "machine/counters/pmu.h"
#include "machine/calibration/team.h"

/* A larger pool varies more of the high address bits. */
#define MAX_POOL_BYTES (UINT64_C(16) << 30)

/* A channel may have several counters, one for each sub-channel. */
struct counter {
	int fd;
	unsigned int candidate;
};

/**
 * struct node_rig - one node
 * @channels: the usable channels of its socket
 * @err: with @error and @pairs, the result of the thread that probes it
 */
struct node_rig {
	struct mw_dram_rig rig;
	const struct mw_controller_kind *kind;
	MW_DECLARE_VEC(struct mw_controller) channels;
	MW_DECLARE_VEC(struct counter) counters;
	unsigned int nr_candidates;
	struct mw_pool pool;
	int err;
	struct mw_error *error;
	struct mw_dram_pairs pairs;
};

static struct node_rig *node_of(struct mw_dram_rig *rig)
{
	return container_of(rig, struct node_rig, rig);
}

static void close_counters(struct node_rig *node)
{
	mw_vec_for_each(counter, &node->counters)
		close(counter->fd);
	mw_vec_free(&node->counters);
}

/* The event is pinned, since a multiplexed one would miss a burst of loads altogether. */
static int open_counter(struct node_rig *node, const struct mw_controller *channel, uint64_t config,
			unsigned int candidate)
{
	struct perf_event_attr attr = {
		.type = channel->type, .size = sizeof(attr), .config = config, .pinned = 1
	};
	int fd = mw_perf_open_cpu(&attr, -1, (int)channel->cpu, -1);

	if (fd < 0)
		return fd;
	*mw_vec_push(&node->counters) = (struct counter){ fd, candidate };
	return 0;
}

static int open_channel(struct node_rig *node, const struct mw_controller *channel,
			unsigned int candidate)
{
	int err = 0;

	for (size_t i = 0; !err && node->kind->events[i].terms; i++)
		if (node->kind->events[i].command == MW_DRAM_READ)
			err = open_counter(node, channel, channel->configs[i], candidate);
	return err;
}

static int open_candidate(struct node_rig *node, const struct mw_dram_candidates *candidates,
			  unsigned int candidate)
{
	unsigned int index = candidates->first + candidate;

	if (candidates->component == MW_COMPONENT_CHANNEL)
		return open_channel(node, &node->channels.items[index], candidate);
	return open_counter(node, &node->channels.items[candidates->channel],
			    candidates->component == MW_COMPONENT_RANK ?
				    mw_bank_event(index, MW_ALL_BANKS) :
				    mw_bank_event(candidates->rank, index),
			    candidate);
}

static int explain_refusal(struct mw_error *error, int err)
{
	if (err == -EACCES || err == -EPERM)
		return mw_fail(error, err, "the memory controllers' counters take root; use sudo");
	return mw_fail(error, -EIO,
		       "the memory controllers' counters cannot be opened: %s; see dmesg",
		       strerror(-err));
}

static int watch(struct mw_dram_rig *rig, const struct mw_dram_candidates *candidates,
		 struct mw_error *error)
{
	struct node_rig *node = node_of(rig);
	int err = 0;

	close_counters(node);
	node->nr_candidates = candidates->count;
	for (unsigned int i = 0; !err && i < candidates->count; i++)
		err = open_candidate(node, candidates, i);
	return err ? explain_refusal(error, err) : 0;
}

static int read_totals(struct mw_dram_rig *rig, uint64_t *totals, struct mw_error *error)
{
	struct node_rig *node = node_of(rig);

	memset(totals, 0, node->nr_candidates * sizeof(*totals));
	mw_vec_for_each(counter, &node->counters) {
		uint64_t value;

		if (read(counter->fd, &value, sizeof(value)) != sizeof(value))
			return mw_fail(
				error, -EBUSY,
				"another program holds the memory controllers' counters; stop it, and try again");
		totals[counter->candidate] += value;
	}
	return 0;
}

static uint64_t locate(struct mw_dram_rig *rig, size_t page)
{
	return mw_pool_locate(&node_of(rig)->pool, page);
}

static uint64_t load(struct mw_dram_rig *rig, size_t page, size_t offset, unsigned int count)
{
	const char *line = mw_pool_page(&node_of(rig)->pool, page) + offset;
	uint64_t start = mw_now();

	while (count--) {
		mw_flush(line, 1);
		(void)__atomic_load_n(line, __ATOMIC_RELAXED);
	}
	return mw_now() - start;
}

/* It spins, since a sleep would last far longer than @ns. */
static void rest(struct mw_dram_rig *rig, uint64_t ns)
{
	for (uint64_t end = mw_now() + ns; mw_now() < end;)
		mw_relax();
}

/* Keeps the channels whose counters open. One with no memory installed may refuse. */
static int find_channels(struct node_rig *node, const struct mw_controller_list *found,
			 const struct mw_topology *topology, unsigned int socket)
{
	int refusal = 0;

	mw_vec_for_each(channel, &found->list) {
		int err;

		if (mw_place_of(topology, channel->cpu).socket != socket)
			continue;
		err = open_channel(node, channel, 0);
		close_counters(node);
		if (!err)
			*mw_vec_push(&node->channels) = *channel;
		refusal = err ?: refusal;
	}
	node->rig.nr_channels = node->channels.count;
	if (!node->channels.count && refusal)
		return explain_refusal(node->error, refusal);
	if (node->channels.count < (node->rig.has_banks ? 1 : 2))
		return mw_fail(node->error, -ENODEV,
			       "the counters of socket %u do not tell its channels apart", socket);
	return 0;
}

static void probe_node(struct mw_team *team, unsigned int member)
{
	struct node_rig *node = team->context;

	node->err = mw_pool_init(&node->pool, node->rig.nr_pages, node->error);
	if (node->err)
		return;
	node->err = mw_dram_probe(&node->rig, &node->pairs, node->error);
	close_counters(node);
	mw_pool_uninit(&node->pool);
}

static int measure_node(struct mw_dram_map *map, const struct mw_controller_list *found,
			const struct mw_topology *topology, unsigned int cpu,
			struct mw_error *error)
{
	uint64_t size = min(mw_spare_memory() / max(topology->nr_nodes, 1), MAX_POOL_BYTES);
	unsigned int socket = mw_place_of(topology, cpu).socket;
	struct node_rig node = {
		.rig = { .nr_pages = size / MW_HUGE_PAGE_SIZE,
			 .has_banks = found->kind->counts_banks,
			 .locate = locate,
			 .watch = watch,
			 .read = read_totals,
			 .load = load,
			 .rest = rest },
		.kind = found->kind,
		.error = error,
	};
	int err = find_channels(&node, found, topology, socket);

	if (!err) {
		err = mw_team_run(&cpu, 1, probe_node, &node);
		if (err)
			mw_fail(error, err, "no thread starts on CPU %u: %s", cpu, strerror(-err));
	}
	err = err ?: node.err;
	if (!err)
		mw_dram_map_solve(map, &node.pairs, socket);
	mw_vec_free(&node.pairs.list);
	mw_vec_free(&node.channels);
	return err;
}

int mw_dram_map_measure(struct mw_dram_map *map, const struct mw_topology *topology,
			struct mw_error *error)
{
	bool done[MW_NO_NODE + 1] = {};
	struct mw_controller_list found;
	struct mw_cpus cpus;
	int err = mw_controllers_find_own(&found, error);

	if (err)
		return err;
	if (topology->too_many_sockets || topology->too_many_nodes) {
		mw_vec_free(&found.list);
		return mw_fail(error, -E2BIG,
			       "only up to %d sockets and %d NUMA nodes can be mapped",
			       MW_MAX_SOCKETS, MW_MAX_NODES);
	}
	mw_cpus_init(&cpus, topology);
	mw_vec_for_each(cpu, &cpus.list) {
		unsigned int node = mw_place_of(topology, *cpu).node;

		if (!err && !done[node])
			err = measure_node(map, &found, topology, *cpu, error);
		done[node] = true;
	}
	mw_vec_free(&cpus.list);
	mw_vec_free(&found.list);
	return err;
}
