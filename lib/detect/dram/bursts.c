// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "detect/dram/bursts.h"
#include "detect/dram/thresholds.h"

/* The same code may have moved on to other data, or the same data may have been shuffled. */
static bool is_outdated(const struct mw_gait *gait)
{
	return gait->site->waited_ns >= max(gait->waited_ns, MIN_RENEWAL_NS) * RENEWAL_GROWTH;
}

/* Whether more hits in a row might show the end of a run or a column, or a return to an earlier place. */
static bool needs_length(const struct mw_traffic *traffic, const struct mw_gait *gait)
{
	struct mw_walk walk = mw_gait_walk(gait, traffic->topology);
	const struct mw_step_sums *sums = &gait->sums;

	switch (walk.pattern) {
	case MW_PATTERN_SEQUENTIAL:
		return sums->short_bytes < 2 * MAX_RUN_BYTES && !mw_gait_sweeps(gait);
	case MW_PATTERN_RUNS:
		return sums->nr_far < MIN_RETURNS;
	case MW_PATTERN_STRIDED:
		return sums->nr_jumps < MW_MAX_BURST_HITS && sums->nr_jumps > sums->nr_short &&
		       !gait->nr_passes && !mw_gait_sweeps(gait);
	case MW_PATTERN_RANDOM:
		return gait->loop.is_written && sums->nr_jumps < MW_MAX_BURST_HITS;
	default:
		return false;
	}
}

static bool is_major(const struct mw_site *site)
{
	return site->waited_ns * MAJOR_ONE_IN >= site->process->sampled_ns;
}

/* 0 if it wants no burst now. */
static unsigned int quota_for(const struct mw_traffic *traffic, const struct mw_gait *gait,
			      const struct mw_allowance *allowance)
{
	const struct mw_site *site = gait->site;
	struct mw_process *process = site->process;
	bool may_borrow = is_major(site) && !allowance->is_scan &&
			  gait->nr_bursts + gait->nr_misses < MAX_BURSTS;

	if (gait->loop.is_string || mw_gait_is_plain(gait) || allowance->now < gait->due_at ||
	    mw_since(allowance->now, gait->seen_at) > RECENT_NS + allowance->unsampled_ns ||
	    site->nr_samples < MIN_SAMPLES_TO_BURST ||
	    site->high - site->low < mw_near_cache_bytes(traffic->topology, 1) ||
	    site->waited_ns * BURST_ONE_IN < process->sampled_ns ||
	    (!allowance->means && !may_borrow) || !process->nr_threads ||
	    process->study == MW_STUDY_NOTHING ||
	    (allowance->covers && !allowance->covers(process)))
		return 0;
	if (!gait->nr_bursts)
		return BURST_QUOTA;
	/* A short burst must not replace what it took a long one to see. */
	if (is_outdated(gait))
		return gait->took_long_burst ? MW_MAX_BURST_HITS : BURST_QUOTA;
	if (gait->nr_bursts < MAX_BURSTS && needs_length(traffic, gait))
		return is_major(site) ? MW_MAX_BURST_HITS : 0;
	return gait->nr_bursts < MIN_BURSTS && is_major(site) ? BURST_QUOTA : 0;
}

static bool goes_before(const struct mw_gait *gait, const struct mw_gait *other)
{
	uint64_t worth = gait->site->waited_ns / (1 + gait->nr_bursts + gait->nr_misses);

	return !other ||
	       (mw_compare(worth, other->site->waited_ns / (1 + other->nr_bursts + other->nr_misses)) ?:
			mw_compare(gait->site->key, other->site->key)) > 0;
}

static bool has_breakpoint(const struct mw_window_thread *thread, uint64_t ip, unsigned int *index)
{
	for (*index = 0; *index < thread->nr_breakpoints; ++*index)
		if (thread->breakpoints[*index].address == ip)
			return true;
	return false;
}

/* The most deserving one that can join @window, which has no thread at first. */
static const struct mw_gait *choose(const struct mw_traffic *traffic,
				    const struct mw_allowance *allowance,
				    const struct mw_window *window)
{
	const struct mw_gait *gait, *best = NULL;
	unsigned int index;

	mw_table_for_each(gait, &traffic->gaits) {
		unsigned int quota;

		if (!goes_before(gait, best) ||
		    (window->nr_threads &&
		     (gait->site->process->pid != window->threads[0].pid ||
		      has_breakpoint(window->threads, gait->site->ip, &index))))
			continue;
		quota = quota_for(traffic, gait, allowance);
		if (quota && (!window->quota || quota == window->quota))
			best = gait;
	}
	return best;
}

bool mw_bursts_plan(const struct mw_traffic *traffic, const struct mw_allowance *allowance,
		    struct mw_window *window)
{
	struct mw_window_thread *thread = window->threads;
	const struct mw_gait *gait;

	*window = (struct mw_window){ MW_WINDOW_BURST };
	gait = choose(traffic, allowance, window);
	if (!gait)
		return false;
	window->quota = quota_for(traffic, gait, allowance);
	/* Code that takes turns with other code has to be waited for. */
	window->duration_ns = min(BURST_WINDOW_NS << min(gait->nr_misses, MAX_BURST_DOUBLINGS),
				  allowance->longest_ns ?: UINT64_MAX);
	window->nr_threads = 1;
	*thread = (struct mw_window_thread){ gait->site->process->pid, gait->site->tid,
					     .own_stack = true };
	do {
		thread->breakpoints[thread->nr_breakpoints++].address = gait->site->ip;
		/* A long burst's stacks would not fit in the ring. */
		thread->own_stack &=
			window->quota > BURST_QUOTA || !mw_site_lacks_stack(gait->site);
	} while (thread->nr_breakpoints < MW_NR_BREAKPOINTS && window->quota < MW_MAX_BURST_HITS &&
		 (gait = choose(traffic, allowance, window)));
	return true;
}

void mw_bursts_begin(struct mw_bursts *bursts, const struct mw_window *window)
{
	memset(bursts->nr_hits, 0, sizeof(bursts->nr_hits));
	bursts->is_own = window->kind == MW_WINDOW_BURST;
	bursts->thread = window->threads[0];
	/* A thread runs on unseen between refills. */
	if (!mw_window_is_on_code(window) || window->refill_ns)
		bursts->thread.nr_breakpoints = 0;
}

size_t mw_bursts_add(struct mw_bursts *bursts, const struct mw_access *access, uint64_t chain)
{
	unsigned int index;

	if (!has_breakpoint(&bursts->thread, access->ip, &index) ||
	    bursts->nr_hits[index] == MW_MAX_BURST_HITS ||
	    (bursts->nr_hits[index] && bursts->tids[index] != access->tid))
		return SIZE_MAX;
	bursts->tids[index] = access->tid;
	bursts->hits[index][bursts->nr_hits[index]] =
		(struct mw_burst_hit){ access->address, chain };
	return bursts->nr_hits[index]++;
}

static void add_burst(struct mw_gait *gait, const struct mw_burst_hit *hits, size_t count)
{
	if (!gait->nr_bursts || is_outdated(gait)) {
		gait->sums = (struct mw_step_sums){};
		gait->nr_bursts = 0;
		gait->waited_ns = gait->site->waited_ns;
	}
	mw_step_sums_add(&gait->sums, hits, count, gait->size, &gait->loop);
	mw_gait_visit(gait, hits->address);
	gait->nr_bursts++;
	gait->took_long_burst |= count > 2 * (size_t)BURST_QUOTA;
	gait->nr_misses = 0;
}

void mw_bursts_end(struct mw_bursts *bursts, struct mw_traffic *traffic,
		   const struct mw_process *process, uint64_t time)
{
	for (unsigned int i = 0; process && i < bursts->thread.nr_breakpoints; i++) {
		struct mw_gait *gait =
			mw_traffic_gait(traffic, process, bursts->thread.breakpoints[i].address);

		if (gait && !bursts->is_own && !gait->nr_bursts)
			mw_step_sums_add(&gait->sums, bursts->hits[i], bursts->nr_hits[i],
					 gait->size, &gait->loop);
		if (!gait || !bursts->is_own)
			continue;
		if (bursts->nr_hits[i] > MIN_BURST_STEPS)
			add_burst(gait, bursts->hits[i], bursts->nr_hits[i]);
		else
			gait->nr_misses++;
		gait->due_at = time + (BURST_PAUSE_NS << min(gait->nr_misses, MAX_PAUSE_DOUBLINGS));
	}
	bursts->thread.nr_breakpoints = 0;
	bursts->is_own = false;
}
