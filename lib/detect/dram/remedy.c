// SPDX-License-Identifier: GPL-2.0-only
/* The pattern behind a memory-bound verdict, and the one change that fits it. */
#include "detect/dram/dram.h"
#include "detect/dram/thresholds.h"

static struct mw_walk walk_of(const struct mw_dram_rules *rules, const struct mw_piece *piece)
{
	return mw_gait_walk(piece->site->gait, rules->topology);
}

static bool is_columns(const struct mw_gait *gait, const struct mw_walk *walk)
{
	/* Blocks that were allocated one after another lie evenly, but for gaps that shift their offsets. */
	if (walk->pattern != MW_PATTERN_STRIDED || gait->loop.chases ||
	    (gait->loop.follows_array && walk->stride <= MAX_USUAL_RECORD))
		return false;
	return !walk->stride || !mw_gait_keeps_offset(gait, walk->stride);
}

/* A column's lines are used again by the next column, and a field's only in the next sweep. */
static bool overflows_cache(const struct mw_dram_rules *rules, const struct mw_gait *gait,
			    const struct mw_walk *walk)
{
	return walk->nr_rows *
		       (is_columns(gait, walk) ? MW_LINE_SIZE : min(walk->stride, MW_LINE_SIZE)) >
	       MW_LINE_SIZE *
		       mw_lines_that_fit(rules->topology, !is_columns(gait, walk), walk->stride);
}

uint64_t wasteful_stall_ns(const struct mw_dram_rules *rules, const struct mw_usage *object)
{
	uint64_t ns = 0;

	if (object->footprint <= mw_near_cache_bytes(rules->topology, 1))
		return 0;
	for (const struct mw_piece *piece = object->pieces; piece < object->pieces + object->count;
	     piece++) {
		struct mw_walk walk = walk_of(rules, piece);

		if (walk.stride && overflows_cache(rules, piece->site->gait, &walk) &&
		    (walk.used_bytes || is_columns(piece->site->gait, &walk)))
			ns += piece->stall_ns;
	}
	return ns;
}

/* The costliest piece of the costliest pattern, or NULL if too little of the wait has a known one. */
static const struct mw_piece *find_lead(const struct mw_dram_rules *rules,
					const struct mw_usage *usage, uint64_t *lead_ns)
{
	const struct mw_piece *leads[MW_NR_PATTERNS] = {};
	enum mw_walk_pattern best = MW_PATTERN_UNKNOWN + 1;
	uint64_t ns[MW_NR_PATTERNS] = {}, all_ns = 0;

	for (const struct mw_piece *piece = usage->pieces; piece < usage->pieces + usage->count;
	     piece++) {
		enum mw_walk_pattern pattern = walk_of(rules, piece).pattern;

		ns[pattern] += mw_piece_ns(piece);
		all_ns += mw_piece_ns(piece);
		if (!leads[pattern] || mw_piece_ns(piece) > mw_piece_ns(leads[pattern]))
			leads[pattern] = piece;
	}
	for (enum mw_walk_pattern pattern = best; pattern < MW_NR_PATTERNS; pattern++)
		best = ns[pattern] > ns[best] ? pattern : best;
	*lead_ns = ns[best];
	return ns[best] * LEADING_PATTERN_ONE_IN >= all_ns ? leads[best] : NULL;
}

static uint64_t companion_span(const struct mw_gait *gait)
{
	return mw_since(gait->companion_high, gait->companion_low);
}

/* Swapping the loops of a transposition only moves the stride to the other array. */
static bool transposes(const struct mw_gait *gait)
{
	const struct mw_companion *other = &gait->loop.companion;

	if (!other->is_written && !(other->is_read && gait->loop.is_written))
		return false;
	return !other->has_address ||
	       companion_span(gait) * TRANSPOSED_ONE_IN >= gait->site->high - gait->site->low;
}

static enum mw_remedy for_strides(const struct mw_dram_rules *rules, const struct mw_gait *gait,
				  const struct mw_walk *walk)
{
	if (!is_columns(gait, walk))
		return MW_REMEDY_SPLIT_FIELDS;
	if (walk->stride && !overflows_cache(rules, gait, walk))
		return MW_REMEDY_MOVE_LESS;
	/* Padding is enough if the column then stays in the cache until the next one uses its lines. */
	if (walk->conflicts && (transposes(gait) || walk->nr_rows <= MAX_TILE_ROWS) &&
	    walk->nr_rows <= mw_lines_that_fit(rules->topology, 1, MW_LINE_SIZE))
		return MW_REMEDY_PAD_STRIDE;
	return transposes(gait) ? MW_REMEDY_BLOCK_LOOPS : MW_REMEDY_INTERCHANGE_LOOPS;
}

/* Data that fits in the cache is better left there. */
static bool fills_memory(const struct mw_dram_rules *rules, const struct mw_gait *gait)
{
	const struct mw_loop *loop = &gait->loop;
	uint64_t span = loop->is_read ? companion_span(gait) : gait->site->high - gait->site->low;

	return loop->nr_filling && !loop->bypasses &&
	       (!loop->is_read || !loop->companion.is_read) && 2 * span >= rules->cache_bytes;
}

static bool is_tight(const struct mw_gait *gait)
{
	return mw_gait_runs_ahead(gait, MAX_TIGHT_LOOKUP * max(gait->loop.nr_lookups, 1));
}

static enum mw_remedy for_lookups(const struct mw_gait *gait, const struct mw_walk *walk)
{
	/* Among tens of thousands of streams, a burst seldom sees the same one twice. */
	bool are_many =
		walk->nr_streams ?
			walk->nr_streams > MAX_CACHED_STREAMS :
			gait->loop.has_cursors &&
				gait->sums.nr_pairs > MIN_RESUMED * (uint64_t)MAX_CACHED_STREAMS;

	if (are_many && !gait->loop.is_read)
		return MW_REMEDY_FEWER_STREAMS;
	if (walk->nr_streams && !gait->loop.prefetches)
		return MW_REMEDY_PREFETCH;
	if (gait->loop.step ? gait->loop.any_follows_array : gait->loop.follows_array)
		return MW_REMEDY_REORDER_DATA;
	return is_tight(gait) || gait->loop.prefetches ? MW_REMEDY_MOVE_LESS : MW_REMEDY_PREFETCH;
}

/* Where no burst has shown the length of the chains, much code for each step speaks for a search. */
static bool is_search(const struct mw_gait *gait, const struct mw_walk *walk)
{
	if (gait->loop.is_steered)
		return true;
	if (walk->chain_length)
		return walk->chain_length <= MAX_SEARCH_LENGTH;
	return !gait->nr_bursts && gait->loop.length > 2 * MAX_OVERLAPPING_LOOP;
}

static enum mw_remedy remedy_for(const struct mw_dram_rules *rules, const struct mw_gait *gait,
				 const struct mw_walk *walk)
{
	switch (walk->pattern) {
	case MW_PATTERN_SEQUENTIAL:
		return fills_memory(rules, gait) ? MW_REMEDY_STREAMING_STORES : MW_REMEDY_MOVE_LESS;
	case MW_PATTERN_STRIDED:
		return for_strides(rules, gait, walk);
	case MW_PATTERN_CHASE:
		return is_search(gait, walk) ? MW_REMEDY_PREFETCH : MW_REMEDY_REORDER_DATA;
	case MW_PATTERN_RUNS:
		return MW_REMEDY_REORDER_DATA;
	default:
		return for_lookups(gait, walk);
	}
}

static bool is_in_loop_of(const struct mw_piece *lead, const struct mw_piece *piece)
{
	return mw_gait_covers(lead->site->gait, piece->site->ip);
}

/* A change to a loop also speeds up its accesses to other objects. */
static uint64_t stall_beside(const struct mw_usage *process, const struct mw_piece *lead)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < process->count; i++)
		if (process->pieces[i].object != lead->object &&
		    is_in_loop_of(lead, &process->pieces[i]))
			ns += process->pieces[i].stall_ns;
	return ns;
}

void remedy_choose(struct mw_verdict *verdict, const struct mw_dram_rules *rules,
		   const struct mw_usage *process)
{
	const struct mw_usage *usage = &verdict->usage;
	uint64_t lead_ns, all_ns = 0;

	verdict->lead = find_lead(rules, usage, &lead_ns);
	if (!verdict->lead)
		return;
	verdict->walk = walk_of(rules, verdict->lead);
	verdict->remedy = remedy_for(rules, verdict->lead->site->gait, &verdict->walk);
	verdict->change = verdict->lead->site->key ^ verdict->lead->object;
	for (size_t i = 0; i < usage->count; i++)
		all_ns += mw_piece_ns(&usage->pieces[i]);
	verdict->helped_ns =
		(uint64_t)((double)verdict->cost_ns * (double)lead_ns / (double)max(all_ns, 1));
	if (verdict->evidence & MW_BY_STALLS)
		verdict->helped_ns +=
			min(stall_beside(process, verdict->lead), 2 * verdict->helped_ns);
}

static bool is_fixed_by(const struct mw_verdict *verdict, const struct mw_verdict *other)
{
	enum mw_remedy remedy = other->remedy;

	if (!verdict->lead || !other->lead || !is_in_loop_of(other->lead, verdict->lead))
		return false;
	return verdict->walk.pattern == MW_PATTERN_SEQUENTIAL ||
	       (verdict->remedy == remedy &&
		(remedy == MW_REMEDY_INTERCHANGE_LOOPS || remedy == MW_REMEDY_BLOCK_LOOPS ||
		 verdict->lead->site == other->lead->site));
}

/* Stores that miss do not stall themselves. They fill the store queue, and any access of their loop then waits. */
static bool holds_up(const struct mw_verdict *verdict, const struct mw_verdict *stream)
{
	return verdict->lead && stream->walk.pattern == MW_PATTERN_SEQUENTIAL &&
	       verdict->walk.pattern != MW_PATTERN_SEQUENTIAL &&
	       verdict->lead->site->gait->loop.is_written &&
	       is_in_loop_of(verdict->lead, stream->lead);
}

static bool hand_over(struct mw_verdicts *verdicts, size_t first, const struct mw_verdict *stream)
{
	for (struct mw_verdict *verdict = verdicts->list.items + first;
	     verdict < verdicts->list.items + verdicts->list.count; verdict++) {
		if (!holds_up(verdict, stream))
			continue;
		verdict->cost_ns += stream->cost_ns;
		verdict->helped_ns =
			max(verdict->helped_ns, min(stream->helped_ns, verdict->cost_ns));
		return true;
	}
	return false;
}

static int costliest_first(const void *left, const void *right)
{
	const struct mw_verdict *a = left, *b = right;

	return mw_compare(b->cost_ns, a->cost_ns) ?: mw_compare(a->usage.pieces, b->usage.pieces);
}

void remedies_link(struct mw_verdicts *verdicts, size_t first)
{
	struct mw_verdict *all = verdicts->list.items;

	for (size_t i = verdicts->list.count; i-- > first;)
		if (hand_over(verdicts, first, &all[i]))
			mw_vec_remove(&verdicts->list, i);
	if (verdicts->list.count > first)
		qsort(all + first, verdicts->list.count - first, sizeof(*all), costliest_first);
	for (size_t i = first; i < verdicts->list.count; i++) {
		size_t other = first;

		while (other < i && !is_fixed_by(&all[i], &all[other]))
			other++;
		all[i].change = all[other].change;
	}
}
