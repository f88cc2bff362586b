// SPDX-License-Identifier: GPL-2.0-only
/* Memory-boundedness: by Molka's stall counters, or else by the timer's stalls on large objects. */
#include "detect/dram/dram.h"
#include "detect/dram/thresholds.h"

static bool ranges_widely(const struct mw_usage *object, const struct mw_dram_rules *rules,
			  unsigned int far_one_in)
{
	return object->footprint * MIN_OBJECT_ONE_IN >= rules->cache_bytes &&
	       far_one_in * object->flow.nr_far >= object->flow.nr_addresses;
}

static bool keeps_pace_with(const struct mw_piece *lead, const struct mw_piece *piece)
{
	return piece->site->gait && piece->site->gait->loop.step == lead->site->gait->loop.step &&
	       mw_gait_covers(lead->site->gait, piece->site->ip);
}

/*
 * The arrays of one loop move on together. One that has few of the loop's samples seems to jump, only because those
 * lie far apart in time, so the samples of all are counted.
 */
static bool loop_moves_on(const struct mw_usage *process, const struct mw_usage *object)
{
	const struct mw_piece *lead = object->pieces;
	uint64_t nr_far = 0, nr_addresses = 0;

	for (size_t i = 0; i < object->count; i++)
		lead = object->pieces[i].stall_ns > lead->stall_ns ? &object->pieces[i] : lead;
	if (!lead->site->gait || !lead->site->gait->loop.step)
		return true;
	for (const struct mw_piece *piece = process->pieces;
	     piece < process->pieces + process->count; piece++) {
		if (piece->object != lead->object && !keeps_pace_with(lead, piece))
			continue;
		nr_far += piece->cell->flow.nr_far;
		nr_addresses += piece->cell->flow.nr_addresses;
	}
	return MISSING_ONE_IN * nr_far >= nr_addresses;
}

static bool is_missing(const struct mw_dram_rules *rules, const struct mw_usage *process,
		       const struct mw_usage *object)
{
	return ranges_widely(object, rules, MISSING_ONE_IN) && loop_moves_on(process, object);
}

/* The objects whose samples look like misses of the last cache, all together. */
static uint64_t missing_ns(const struct mw_dram_rules *rules, const struct mw_usage *process,
			   uint64_t whole_ns)
{
	uint64_t stall_ns = 0, nr_stalls = 0, footprint = 0;

	for (struct mw_usage object = {}; mw_usage_next(process, MW_BY_OBJECT, &object);) {
		if (ranges_widely(&object, rules, CROWDING_ONE_IN))
			footprint += object.footprint;
		if (!is_missing(rules, process, &object))
			continue;
		stall_ns += object.flow.stall_ns;
		nr_stalls += object.flow.nr_stalls;
	}
	/* Objects that each fit in the cache may yet not fit together. */
	if (nr_stalls < MIN_STALLS || (double)stall_ns < MIN_MISSING_SHARE * (double)whole_ns ||
	    footprint <= rules->cache_bytes)
		return 0;
	return stall_ns;
}

static bool is_wasted(const struct mw_dram_rules *rules, const struct mw_usage *object,
		      uint64_t whole_ns)
{
	return object->flow.nr_stalls >= MIN_STALLS &&
	       (double)wasteful_stall_ns(rules, object) >= MIN_MISSING_SHARE * (double)whole_ns;
}

void boundedness_by_timer(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			  const struct mw_usage *process)
{
	uint64_t whole_ns = max(mw_process_cpu_ns(process->process), process->flow.stall_ns);
	uint64_t stall_ns = missing_ns(rules, process, whole_ns);
	size_t first = verdicts->list.count;
	bool any_misses = stall_ns;

	for (struct mw_usage object = {}; mw_usage_next(process, MW_BY_OBJECT, &object);) {
		bool misses = any_misses && is_missing(rules, process, &object);

		if ((double)object.flow.stall_ns < MIN_OBJECT_SHARE * (double)whole_ns ||
		    (!misses && !is_wasted(rules, &object, whole_ns)))
			continue;
		stall_ns += misses ? 0 : object.flow.stall_ns;
		*mw_vec_push(&verdicts->list) = (struct mw_verdict){
			.kind = MW_MEMORY_BOUND,
			.usage = object,
			.evidence = MW_BY_STALLS,
			.cost_ns = object.flow.stall_ns,
			.whole_ns = whole_ns,
			.metrics = mw_no_metrics(),
		};
	}
	for (size_t i = first; i < verdicts->list.count; i++) {
		struct mw_verdict *verdict = &verdicts->list.items[i];

		verdict->metrics.of[MW_FOOTPRINT_BYTES] = (double)verdict->usage.footprint;
		verdict->metrics.of[MW_MEMORY_BOUND_SHARE] = (double)stall_ns / (double)whole_ns;
		remedy_choose(verdict, rules, process);
	}
	remedies_link(verdicts, first);
}

bool boundedness_by_counters(struct mw_verdicts *verdicts, const struct mw_dram_rules *rules,
			     const struct mw_stalls *stalls, const struct mw_usage *process)
{
	const double *cycles = stalls->cycles, active = cycles[MW_CYCLES_ACTIVE];
	uint64_t whole_ns = mw_process_cpu_ns(process->process);
	double memory, bandwidth, *metrics;
	struct mw_verdict *verdict;

	if (active < MIN_CYCLES)
		return false;
	/* The events take turns, and the queues can be full at once. */
	memory = fmin(fmax(cycles[MW_STALL_LOAD_PENDING], cycles[MW_STALL_STORE_BUFFER]) / active,
		      1);
	bandwidth = fmin(fmax(cycles[MW_STALL_QUEUES_FULL], cycles[MW_STALL_STORE_BUFFER]) / active,
			 memory);

	verdict = mw_vec_push(&verdicts->list);
	*verdict = (struct mw_verdict){
		.kind = MW_NR_KINDS,
		.usage = { process->process },
		.evidence = MW_BY_STALL_COUNTERS,
		.cost_ns = (uint64_t)(memory * (double)whole_ns),
		.whole_ns = whole_ns,
		.metrics = mw_no_metrics(),
	};
	metrics = verdict->metrics.of;
	metrics[MW_STALLED_SHARE] = fmin(cycles[MW_STALL_ANY] / active, 1);
	metrics[MW_MEMORY_BOUND_SHARE] = memory;
	metrics[MW_BANDWIDTH_BOUND_SHARE] = bandwidth;
	metrics[MW_LATENCY_BOUND_SHARE] = memory - bandwidth;
	verdicts->examined |= 1U << MW_DETECT_MEMORY_BOUND;
	if (memory >= MIN_BOUND_SHARE) {
		verdict->kind = MW_MEMORY_BOUND;
		verdict->usage = *process;
		verdict->remedy =
			2 * bandwidth >= memory ? MW_REMEDY_MOVE_LESS : MW_REMEDY_PREFETCH;
		remedy_choose(verdict, rules, process);
	}
	return true;
}
