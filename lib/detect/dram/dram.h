/* SPDX-License-Identifier: GPL-2.0-only */
/* The detectors of DRAM contention, NUMA imbalance and memory-boundedness. See docs/dram.md. */
#ifndef MW_DETECT_DRAM_DRAM_H
#define MW_DETECT_DRAM_DRAM_H

#include "detect/dram/usage.h"
#include "finding/pages.h"
#include "finding/walk.h"

/**
 * struct mw_dram_rules - the machine
 * @baseline: uncontended latency in cycles; 0 if unknown
 * @cache_bytes: what a program can keep out of DRAM
 */
struct mw_dram_rules {
	const struct mw_topology *topology;
	const struct mw_channels *channels;
	double baseline[MW_NR_LOCALITIES];
	uint64_t cache_bytes;
};

/**
 * struct mw_verdict - on a function's use of an object, on an object, or on a process
 * @kind: MW_NR_KINDS for figures alone
 * @usage: may have no pieces, if it is on a process
 * @evidence: of enum mw_evidence
 * @whole_ns: what @cost_ns is a share of
 * @lead: the piece that has the @walk, or NULL
 * @helped_ns: the wait that the @remedy would shorten
 * @change: equal for verdicts that one change fixes, of which the first has the remedy; or 0
 * @walk: with @pages, as in struct mw_dram_facts
 * @nodes: that ran the code, as bits
 */
struct mw_verdict {
	enum mw_kind kind;
	struct mw_usage usage;
	unsigned int evidence;
	uint64_t cost_ns;
	uint64_t whole_ns;
	struct mw_metrics metrics;
	enum mw_remedy remedy;
	const struct mw_piece *lead;
	uint64_t helped_ns;
	uint64_t change;
	struct mw_walk walk;
	struct mw_page_facts pages;
	uint64_t nodes;
};

/**
 * struct mw_verdicts - of all three detectors; they borrow from the pieces
 * @examined: one bit for each enum mw_detector that had enough to go on somewhere
 * @lacks_baseline: one bit for each enum mw_locality with loads that could not be judged for that
 * @nr_lonely: slow usages that too few cores were active for
 * @nr_unfit: costly usages whose DRAM loads were many, but nearly all unfit to be judged
 */
struct mw_verdicts {
	MW_DECLARE_VEC(struct mw_verdict) list;
	unsigned int examined;
	unsigned int lacks_baseline;
	unsigned int nr_lonely;
	unsigned int nr_unfit;
};

/* Sorts @pieces, which are those of @process, or with NULL of all. Free the list. */
void mw_dram_conclude(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
		      const struct mw_traffic *traffic, const struct mw_process *process,
		      struct mw_pieces *pieces);

/* For its own files. The first two add their figures to @verdict, and give the cost of a finding or 0. */
uint64_t contention_judge(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			  struct mw_verdict *verdict);
uint64_t numa_judge(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
		    struct mw_verdict *verdict);
void boundedness_by_timer(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			  const struct mw_usage *process);
/* False if the counters ran too briefly to tell. @process may have no pieces. */
bool boundedness_by_counters(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			     const struct mw_stalls *stalls, const struct mw_usage *process);
/* The stall of strided walks whose lines leave the nearest caches before all their bytes are used. */
uint64_t wasteful_stall_ns(const struct mw_dram_rules *rules, const struct mw_usage *object);
/* Leaves @verdict as it is if its pattern is unknown. */
void remedy_choose(struct mw_verdict *verdict, const struct mw_dram_rules *rules,
		   const struct mw_usage *process);
/* Ranks the verdicts from the @first on, which are of one process, and joins those that one change fixes. */
void remedies_link(struct mw_verdicts *verdicts, size_t first);

#endif
