// SPDX-License-Identifier: GPL-2.0-only
/* NUMA imbalance: some nodes find an object's pages at home, and others do not. */
#include "detect/dram/dram.h"
#include "detect/dram/thresholds.h"

/* @imbalance is NAN if no node has enough accesses. */
struct placement {
	double imbalance;
	double local_share;
	double nr_accesses;
	uint64_t nodes;
};

static struct placement study(const uint32_t counts[MW_MAX_NODES][MW_NR_LOCALITIES])
{
	double lowest = NAN, highest = NAN, local = 0, all = 0, busiest = 0;
	uint64_t nodes = 0;

	for (unsigned int node = 0; node < MW_MAX_NODES; node++)
		busiest = fmax(busiest, (double)counts[node][MW_LOCAL] + counts[node][MW_REMOTE]);
	for (unsigned int node = 0; node < MW_MAX_NODES; node++) {
		double total = (double)counts[node][MW_LOCAL] + counts[node][MW_REMOTE];

		local += counts[node][MW_LOCAL];
		all += total;
		if (total < MIN_ACCESSES_OF_NODE || total * MINOR_NODE_ONE_IN < busiest)
			continue;
		lowest = fmin(lowest, counts[node][MW_LOCAL] / total);
		highest = fmax(highest, counts[node][MW_LOCAL] / total);
		nodes |= UINT64_C(1) << node;
	}
	return (struct placement){ highest - lowest, nodes ? local / all : NAN, all, nodes };
}

static enum mw_remedy remedy_for(const struct placement *placement, const struct mw_flow *flow)
{
	if (__builtin_popcountll(placement->nodes) == 1)
		return MW_REMEDY_BIND;
	/* Interleaving is never far wrong, so first touch needs proof that the nodes keep apart. */
	return flow->nr_revisits >= MIN_REVISITS &&
			       flow->nr_crossings * CROSSINGS_ONE_IN < flow->nr_revisits ?
		       MW_REMEDY_FIRST_TOUCH :
		       MW_REMEDY_INTERLEAVE;
}

static bool is_worse_than_interleaved(const struct placement *placement,
				      const struct mw_topology *topology)
{
	double interleaved = 1.0 / topology->nr_nodes;
	double error = sqrt(interleaved * (1 - interleaved) / placement->nr_accesses);

	return placement->local_share < fmin(MIN_LOCAL_SHARE, MIN_OF_INTERLEAVED * interleaved) &&
	       placement->local_share < interleaved - MIN_STANDARD_ERRORS * error;
}

uint64_t numa_judge(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
		    struct mw_verdict *verdict)
{
	const struct mw_flow *flow = &verdict->usage.flow;
	struct placement placement = study(flow->placed[MW_WITNESS_HARDWARE]);
	bool by_hardware = placement.nodes;
	enum mw_remedy remedy;

	if (!by_hardware && verdict->usage.footprint * MIN_FOOTPRINT_ONE_IN >= rules->cache_bytes)
		placement = study(flow->placed[MW_WITNESS_PAGES]);
	if (!placement.nodes)
		return 0;
	verdicts->examined |= 1U << MW_DETECT_NUMA;
	verdict->evidence |= by_hardware ? MW_BY_LATENCY : MW_BY_STALLS | MW_BY_PAGE_NODES;
	verdict->metrics.of[MW_IMBALANCE] = placement.imbalance;
	verdict->metrics.of[MW_LOCAL_SHARE] = placement.local_share;
	verdict->nodes = placement.nodes;

	remedy = remedy_for(&placement, flow);
	if (placement.imbalance < (remedy == MW_REMEDY_INTERLEAVE ? MIN_IMBALANCE_TO_INTERLEAVE :
								    MIN_IMBALANCE) &&
	    !is_worse_than_interleaved(&placement, rules->topology))
		return 0;
	verdict->remedy = remedy;
	return by_hardware ? flow->dram_ns[MW_REMOTE] :
			     (uint64_t)((double)flow->stall_ns * (1 - placement.local_share));
}
