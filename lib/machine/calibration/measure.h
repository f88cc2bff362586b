/* SPDX-License-Identifier: GPL-2.0-only */
/* Calibration's measurements. Each has its own threads and memory, and gives 0 or a negative errno. */
#ifndef MW_MACHINE_CALIBRATION_MEASURE_H
#define MW_MACHINE_CALIBRATION_MEASURE_H

#include "machine/calibration/calibration.h"
#include "machine/calibration/team.h"

/**
 * struct mw_bench - the machine under test
 * @cpus: one CPU of each core
 * @spreads: how noisy each measurement so far was
 * @deadline: what is not measured by then stays unknown, and then @cut_short is set
 * @headroom_bytes: what the limits of our own cgroup leave, if the caller knows them
 * @progress: may be NULL; @done is from 0 to 1
 */
struct mw_bench {
	const struct mw_topology *topology;
	struct mw_cpus cpus;
	MW_DECLARE_VEC(double) spreads;
	uint64_t deadline;
	bool cut_short;
	uint64_t headroom_bytes;
	void (*progress)(const char *what, double done);
};

/* A chain of dependent loads on @cpu. @node is the id of the memory's node, or -1 for the CPU's own. */
struct mw_chase {
	unsigned int cpu;
	int node;
	size_t size;
	bool from_dram;
	uint64_t duration_ns;
};

/* latency.c */
int mw_measure_latency(const struct mw_chase *chase, struct mw_trials *ns);
/* Follows a chain of pointers. */
void mw_follow(const void *link, size_t steps);
/* Returns false if the machine has no memory of that @locality. */
bool mw_dram_chase_init(struct mw_chase *chase, const struct mw_bench *bench,
			enum mw_locality locality);

/* bandwidth.c: each of the @count @cpus has @size bytes of its own. */
int mw_measure_bandwidth(struct mw_bench *bench, const unsigned int *cpus, unsigned int count,
			 size_t size, bool from_dram, struct mw_bandwidth *bandwidth);

/* line_cost.c: takes about @duration_ns. With fewer than two cores, @costs stay unknown. */
int mw_measure_line_costs(struct mw_bench *bench, uint64_t duration_ns,
			  struct mw_line_cost costs[MW_NR_LINE_USES]);

/* tlb.c and page_costs.c: what takes huge pages stays unknown without them. */
int mw_measure_tlb(struct mw_bench *bench, struct mw_paging *paging);
int mw_measure_page_costs(struct mw_bench *bench, struct mw_paging *paging);

/* ways.c: the ways of @level stay unknown unless most searches agree on them. */
int mw_measure_ways(const struct mw_bench *bench, unsigned int index,
		    struct mw_memory_level *level);

/* curves.c */
int mw_measure_curves(struct mw_bench *bench, struct mw_coherence *coherence);
int mw_measure_core_pairs(struct mw_bench *bench, struct mw_core_pairs *pairs);

/* bench.c */
void mw_bench_init(struct mw_bench *bench, const struct mw_topology *topology);
void mw_bench_uninit(struct mw_bench *bench);
bool mw_bench_has_time(struct mw_bench *bench);
uint64_t mw_bench_spare_memory(const struct mw_bench *bench);
/* Records how noisy @trials were, and returns their quantile @rank. */
double mw_bench_take(struct mw_bench *bench, struct mw_trials *trials, double rank);

/* measure.c: runs all of the above. */
int mw_measure_machine(struct mw_bench *bench, struct mw_calibration *calibration);

#endif
