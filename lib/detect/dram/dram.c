// SPDX-License-Identifier: GPL-2.0-only
#include "detect/dram/dram.h"
#include "detect/dram/thresholds.h"

static void add_finding(struct mw_verdicts *verdicts, const struct mw_verdict *figures,
			enum mw_kind kind, uint64_t cost_ns)
{
	struct mw_verdict *finding;

	if (!cost_ns || cost_ns * MIN_COST_ONE_IN < figures->whole_ns)
		return;
	finding = mw_vec_push(&verdicts->list);
	*finding = *figures;
	finding->kind = kind;
	finding->cost_ns = cost_ns;
}

static void judge_usage(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			const struct mw_usage *usage, uint64_t whole_ns)
{
	const struct mw_flow *flow = &usage->flow;
	struct mw_verdict figures = { MW_NR_KINDS, *usage, .whole_ns = whole_ns,
				      .metrics = mw_no_metrics() };
	uint64_t contention_ns = contention_judge(verdicts, rules, &figures);
	uint64_t numa_ns = numa_judge(verdicts, rules, &figures);

	add_finding(verdicts, &figures, MW_DRAM_CONTENTION, contention_ns);
	add_finding(verdicts, &figures, MW_NUMA_IMBALANCE, numa_ns);
	figures.remedy = MW_REMEDY_NONE;
	if (figures.evidence)
		add_finding(verdicts, &figures, MW_NR_KINDS,
			    figures.evidence & MW_BY_LATENCY ?
				    flow->dram_ns[MW_LOCAL] + flow->dram_ns[MW_REMOTE] :
				    flow->stall_ns);
}

static void judge_process(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			  const struct mw_usage *process)
{
	/* Loads overlap, so their latencies can add up to more than there was time. */
	uint64_t whole_ns = max(mw_process_cpu_ns(process->process),
				max(process->flow.load_ns, process->flow.stall_ns));

	for (struct mw_usage usage = {}; mw_usage_next(process, MW_BY_FUNCTION, &usage);)
		judge_usage(verdicts, rules, &usage, whole_ns);
}

void mw_dram_conclude(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
		      const struct mw_traffic *traffic, const struct mw_process *process,
		      struct mw_pieces *pieces)
{
	const struct mw_usage all = { .pieces = pieces->list.items, .count = pieces->list.count };
	struct mw_counted_process *counted;
	struct mw_table done = {};

	*verdicts = (struct mw_verdicts){};
	mw_pieces_sort(pieces);
	for (struct mw_usage usage = {}; mw_usage_next(&all, MW_BY_PROCESS, &usage);) {
		judge_process(verdicts, rules, &usage);
		counted = mw_table_get(&traffic->counted, usage.process->id);
		if (!counted || !boundedness_by_counters(verdicts, rules, &counted->stalls, &usage))
			boundedness_by_timer(verdicts, rules, &usage);
		mw_table_set(&done, usage.process->id, usage.process);
	}
	mw_table_for_each(counted, &traffic->counted)
		if ((!process || counted->process == process) &&
		    counted->process->study != MW_STUDY_NOTHING &&
		    !mw_table_get(&done, counted->process->id))
			boundedness_by_counters(verdicts, rules, &counted->stalls,
						&(struct mw_usage){ counted->process });
	mw_table_free(&done);
}
