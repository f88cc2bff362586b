// SPDX-License-Identifier: GPL-2.0-only
/* What calibration measures, and in which order. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/line.h"
#include "machine/calibration/kernels.h"
#include "machine/calibration/measure.h"

#define CACHE_CHASE_NS (40 * NSEC_PER_MSEC)
#define LINE_COSTS_NS (600 * NSEC_PER_MSEC)
#define CYCLES_A_TRIAL 4000000

/* The working set of a socket's threads together, as a multiple of its caches. */
#define DRAM_OVER_CACHE 8
#define MIN_DRAM_SIZE ((uint64_t)256 << 20)
#define MAX_CORE_DRAM_SIZE ((uint64_t)1 << 30)

static void announce(const struct mw_bench *bench, const char *what, double done)
{
	if (bench->progress)
		bench->progress(what, done);
}

static void time_cycles(struct mw_team *team, unsigned int member)
{
	struct mw_trials *trials = team->context;

	while (trials->count < ARRAY_SIZE(trials->values)) {
		uint64_t start = mw_now();

		mw_spend_cycles(CYCLES_A_TRIAL);
		mw_trials_add(trials, CYCLES_A_TRIAL / (double)(mw_now() - start));
	}
}

static int measure_latencies(struct mw_bench *bench, struct mw_calibration *calibration)
{
	struct mw_trials trials = {};
	struct mw_chase chase;
	int err = mw_team_run(bench->cpus.list.items, 1, time_cycles, &trials);

	calibration->cycles_per_ns = mw_bench_take(bench, &trials, 0.75);
	for (enum mw_locality locality = 0; !err && locality < MW_NR_LOCALITIES; locality++) {
		struct mw_dram_latency *latency = &calibration->dram[locality];

		if (!mw_dram_chase_init(&chase, bench, locality))
			continue;
		err = mw_measure_latency(&chase, &trials);
		/* A cpuset may keep us from the other node. */
		if (err && locality == MW_REMOTE)
			return 0;
		latency->ns = mw_bench_take(bench, &trials, 0.5);
		latency->cycles = latency->ns * calibration->cycles_per_ns;
	}
	return err;
}

static void cpus_of_socket(const struct mw_bench *bench, unsigned int socket, struct mw_cpus *cpus)
{
	*cpus = (struct mw_cpus){};
	mw_vec_for_each(cpu, &bench->cpus.list)
		if (mw_place_of(bench->topology, *cpu).socket == socket)
			*mw_vec_push(&cpus->list) = *cpu;
}

/* One core's working set for @level: half its share of that cache, but well above the level before. */
static size_t working_set(const struct mw_topology *topology, unsigned int level)
{
	const struct mw_cache *cache = &topology->caches[level];
	uint64_t size = cache->size / cache->nr_cores / 2;
	uint64_t inner = level ? topology->caches[level - 1].size : 0;

	/* The cap is for virtual machines, which get only a part of the last level. */
	return inner ? max(min(size, 4 * inner), min(3 * inner / 2, inner + size)) : size;
}

static unsigned int stated_ways(unsigned int level)
{
	static const int names[MW_NR_CACHE_LEVELS] = { _SC_LEVEL1_DCACHE_ASSOC,
						       _SC_LEVEL2_CACHE_ASSOC,
						       _SC_LEVEL3_CACHE_ASSOC };
	long ways = sysconf(names[level]);

	return max(ways, 0);
}

static int measure_cache(struct mw_bench *bench, const struct mw_cpus *socket, unsigned int index,
			 struct mw_memory_level *level)
{
	const unsigned int *cpus = socket->list.items;
	struct mw_trials trials;
	int err;

	level->size = working_set(bench->topology, index);
	err = mw_measure_latency(
		&(struct mw_chase){ *cpus, -1, level->size, false, CACHE_CHASE_NS }, &trials);
	level->latency_ns = mw_bench_take(bench, &trials, 0.5);
	level->stated_ways = stated_ways(index);
	err = err ?: mw_measure_ways(bench, index, level);
	return err									      ?:
		       mw_measure_bandwidth(bench, cpus, 1, level->size, false, &level->core) ?:
		       mw_measure_bandwidth(bench, cpus, socket->list.count, level->size, false,
					    &level->socket);
}

/* The working set that each of @nr_cores needs in order to miss the caches. */
static size_t dram_size(const struct mw_bench *bench, unsigned int nr_cores)
{
	uint64_t size =
		max(DRAM_OVER_CACHE * mw_cache_of_cores(bench->topology, nr_cores), MIN_DRAM_SIZE);
	uint64_t spare = mw_bench_spare_memory(bench);

	return min(min(size, spare) / nr_cores, MAX_CORE_DRAM_SIZE);
}

static int measure_first_socket(struct mw_bench *bench, const struct mw_cpus *socket,
				struct mw_calibration *calibration)
{
	struct mw_memory_level *dram = &calibration->levels[MW_MEMORY_LEVEL];
	int err = 0;

	for (unsigned int level = 0; !err && level < MW_NR_CACHE_LEVELS; level++) {
		announce(bench, "caches", 0.05 + 0.02 * level);
		if (bench->topology->caches[level].size && mw_bench_has_time(bench))
			err = measure_cache(bench, socket, level, &calibration->levels[level]);
	}
	announce(bench, "one core's bandwidth", 0.1);
	dram->size = dram_size(bench, 1);
	dram->latency_ns = calibration->dram[MW_LOCAL].ns;
	return err   ?:
		       mw_measure_bandwidth(bench, socket->list.items, 1, dram->size, true,
					    &dram->core);
}

/* The bandwidth of a few cores, taken for the socket's peak, would make a calm socket look saturated. */
static bool can_load_socket(const struct mw_bench *bench, const struct mw_cpus *cpus)
{
	const struct mw_topology *topology = bench->topology;

	return 2 * cpus->list.count * __builtin_popcount(topology->sockets) > topology->nr_cores;
}

static int measure_sockets(struct mw_bench *bench, struct mw_calibration *calibration)
{
	unsigned int first = mw_place_of(bench->topology, *bench->cpus.list.items).socket;
	unsigned int nr_sockets = __builtin_popcount(bench->topology->sockets), nr_done = 0;
	struct mw_cpus cpus;
	int err;

	cpus_of_socket(bench, first, &cpus);
	err = cpus.list.items ? measure_first_socket(bench, &cpus, calibration) : -ENODEV;
	mw_vec_free(&cpus.list);
	mw_for_each_bit(socket, bench->topology->sockets) {
		calibration->nr_nodes[socket] = mw_nodes_of_socket(bench->topology, socket);
		announce(bench, "a socket's bandwidth", 0.2 + 0.1 * nr_done++ / nr_sockets);
		cpus_of_socket(bench, socket, &cpus);
		if (!err && can_load_socket(bench, &cpus))
			err = mw_measure_bandwidth(bench, cpus.list.items, cpus.list.count,
						   dram_size(bench, cpus.list.count), true,
						   &calibration->sockets[socket]);
		mw_vec_free(&cpus.list);
	}
	calibration->levels[MW_MEMORY_LEVEL].socket = calibration->sockets[first];
	return err;
}

static int measure_paging(struct mw_bench *bench, struct mw_paging *paging)
{
	announce(bench, "the TLB", 0.3);
	if (!mw_bench_has_time(bench))
		return 0;
	return mw_measure_tlb(bench, paging) ?: mw_measure_page_costs(bench, paging);
}

static int measure_coherence(struct mw_bench *bench, struct mw_calibration *calibration)
{
	announce(bench, "coherence costs", 0.4);
	if (!mw_bench_has_time(bench))
		return 0;
	return mw_measure_line_costs(bench, LINE_COSTS_NS, calibration->line_costs) ?:
		       mw_measure_core_pairs(bench, &calibration->coherence.pairs)  ?:
		       mw_measure_curves(bench, &calibration->coherence);
}

int mw_measure_machine(struct mw_bench *bench, struct mw_calibration *calibration)
{
	int err;

	if (!bench->cpus.list.count)
		return -ENODEV;
	*calibration = (struct mw_calibration){
		.nr_cpus = bench->topology->nr_cpus,
		.measured_at = mw_clock_ns(CLOCK_REALTIME) / NSEC_PER_SEC,
	};
	memcpy(calibration->model, bench->topology->model, sizeof(calibration->model));
	snprintf(calibration->instructions, sizeof(calibration->instructions), "%s",
		 mw_kernels()->name);

	announce(bench, "DRAM latency", 0);
	err = measure_latencies(bench, calibration) ?: measure_sockets(bench, calibration);
	err = err ?: measure_paging(bench, &calibration->paging);
	err = err ?: measure_coherence(bench, calibration);
	calibration->cut_short = !mw_bench_has_time(bench) || bench->cut_short;
	mw_vec_sort(&bench->spreads, mw_lowest_first);
	calibration->spread = err ? 0 : bench->spreads.items[3 * bench->spreads.count / 4];
	return err;
}
