// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/hash.h"
#include "detect/sharing/sweep.h"

void sweep_free(struct sweep *sweep)
{
	if (!sweep)
		return;
	evidence_free(sweep->specimen);
	for (unsigned int kind = 0; kind < MW_NR_KINDS; kind++)
		evidence_free(sweep->examples[kind]);
	free(sweep);
}

static void extend_track(struct track *track, pid_t tid, struct track_point point)
{
	bool rising = track->last.offset > track->first.offset;

	if (tid != track->tid && point.time - track->last.time < LONG_PASS_NS)
		return;
	if (tid != track->tid ||
	    (track->nr_points > 1 && rising != (point.offset > track->last.offset)))
		*track = (struct track){ .tid = tid, .first = point };
	track->last = point;
	track->nr_points++;
}

void sweep_add_sighting(struct sweep *sweep, const struct mw_access *access, uint64_t offset,
			bool repeat)
{
	sweep->lowest = sweep->nr_sightings ? min(sweep->lowest, offset) : offset;
	sweep->highest = max(sweep->highest, offset);
	sweep->latest = offset;
	sweep->lines_seen |= UINT64_C(1) << mw_hash(0, mw_line_of(offset, MW_LINE_SIZE)) % 64;
	sweep->nr_sightings++;
	sweep->nr_repeats += repeat;
	extend_track(&sweep->track, access->tid, (struct track_point){ access->time, offset });
}

/* How many lines the instruction uses: by their span, or by the birthday bound if that is less. */
static uint64_t estimate_lines(const struct sweep *sweep)
{
	uint64_t span = (sweep->highest - sweep->lowest) / MW_LINE_SIZE + 1;
	uint64_t seen = sweep->nr_sightings, repeats = sweep->nr_repeats;

	if (repeats < MIN_REPEATS)
		return span;
	return min(span, 2 * repeats >= seen ? seen - repeats : seen / 2 * (seen / repeats));
}

enum sweep_need sweep_need(const struct sweep *sweep)
{
	if (__builtin_popcountll(sweep->lines_seen) < MIN_SWEEP_LINES)
		return SWEEP_NEEDS_NOTHING;
	if (sweep->stride == STRIDE_STEADY || estimate_lines(sweep) <= PRIVATE_CACHE_LINES)
		return SWEEP_NEEDS_WATCH;
	return SWEEP_NEEDS_PROBE;
}

static bool predict(const struct track *track, uint64_t now, unsigned int line_size,
		    uint64_t *offset)
{
	uint64_t span = track->last.time - track->first.time;
	double speed, distance;

	if (track->nr_points < MIN_TRACK_POINTS || span < LONG_PASS_NS ||
	    mw_since(now, track->last.time) > LONG_PASS_NS)
		return false;
	speed = (double)(int64_t)(track->last.offset - track->first.offset) / (double)span;
	distance = speed * (double)(mw_since(now, track->last.time) + LEAD_NS);
	/* Whole lines, so that the same element of the line is in focus. */
	*offset = track->last.offset + (int64_t)(distance / line_size) * line_size;
	return true;
}

static void prepare_coverage(const struct sweep *sweep, const struct mw_window *window,
			     struct coverage *coverage)
{
	/* There is one chance to see a line ahead, so its cells must be narrow from the start. */
	if (window->ahead)
		memset(coverage->splits, sweep->splits, sizeof(coverage->splits));
}

void sweep_plan(const struct sweep *sweep, uint64_t now, struct mw_window *window,
		struct cell cells[MW_NR_BREAKPOINTS])
{
	uint64_t offset = sweep->latest;
	struct coverage fresh = { .line_size = window->line_size };

	window->duration_ns = sweep->duration_ns ?: FIRST_SWEEP_WINDOW_NS;
	if (sweep->specimen) {
		window->line.offset = sweep->specimen->line.offset;
		coverage_choose(&sweep->specimen->coverage, 0, cells);
		return;
	}

	window->ahead = predict(&sweep->track, now, window->line_size, &offset);
	if (window->ahead)
		window->duration_ns = AHEAD_WINDOW_NS;
	window->line.offset = mw_line_of(offset, window->line_size);
	prepare_coverage(sweep, window, &fresh);
	coverage_choose(&fresh, offset % window->line_size, cells);
}

static void drop_specimen(struct sweep *sweep)
{
	evidence_free(sweep->specimen);
	sweep->specimen = NULL;
	sweep->specimen_windows = 0;
	sweep->specimen_contended = false;
}

struct evidence *sweep_window_begin(struct sweep *sweep, const struct mw_window *window)
{
	if (!sweep->specimen || !mw_place_equal(sweep->specimen->line, window->line)) {
		drop_specimen(sweep);
		sweep->specimen = evidence_new(window->line, window->line_size);
		prepare_coverage(sweep, window, &sweep->specimen->coverage);
	}
	return sweep->specimen;
}

static unsigned int nr_watched_bytes(const struct evidence *evidence)
{
	return evidence ? mw_count_bytes(coverage_watched(&evidence->coverage)) : 0;
}

static bool has_two_threads(const struct mw_accessor *accessors, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (accessors[i].tid != accessors[0].tid)
			return true;
	return false;
}

/* False if too little of the specimen is known for a verdict. */
static bool vote(struct sweep *sweep)
{
	struct mw_conflict conflict = {};
	bool two_threads;

	prove_by_hits(sweep->specimen, &conflict);
	two_threads = has_two_threads(conflict.accessors.items, conflict.accessors.count);
	mw_vec_free(&conflict.accessors);
	if (!two_threads)
		return false;

	sweep->votes[conflict.kind]++;
	if (nr_watched_bytes(sweep->specimen) > nr_watched_bytes(sweep->examples[conflict.kind])) {
		evidence_free(sweep->examples[conflict.kind]);
		sweep->examples[conflict.kind] = sweep->specimen;
		sweep->specimen = NULL;
	}
	return true;
}

static enum outcome conclude_specimen(struct sweep *sweep)
{
	bool contended = sweep->specimen_contended;

	for (unsigned int word = 0; word < MAX_WORDS; word++)
		sweep->splits = max(sweep->splits, sweep->specimen->coverage.splits[word]);
	if (!contended || vote(sweep))
		sweep->nr_specimens++;
	drop_specimen(sweep);
	return contended ? OUTCOME_CONTENDED : OUTCOME_CLEAR;
}

/* Two threads may have been seen in different windows, so one more watches their bytes together. */
static unsigned int windows_to_clear(const struct evidence *specimen)
{
	return specimen->coverage.line_size / (MW_BREAKPOINT_MAX_SIZE * MW_NR_BREAKPOINTS) +
	       has_two_threads(specimen->accessors.items, specimen->accessors.count);
}

enum outcome sweep_window_end(struct sweep *sweep, const struct mw_window *window,
			      const struct hits *hits)
{
	bool ahead = window->ahead;
	struct exchange exchange;

	/* The first window covers bytes that the instruction used, so nobody came by. */
	if (!hits->count && !sweep->specimen_windows) {
		drop_specimen(sweep);
		sweep->eluded |= ahead;
		if (ahead || window->duration_ns >= MAX_SWEEP_WINDOW_NS)
			return OUTCOME_CLEAR;
		sweep->duration_ns =
			min(SWEEP_WINDOW_GROWTH * window->duration_ns, MAX_SWEEP_WINDOW_NS);
		return OUTCOME_PENDING;
	}

	exchange = exchange_study(window, hits, sweep->specimen);
	if (!ahead && exchange.nr_visits >= window->quota / 2)
		sweep->duration_ns = max(window->duration_ns / 2, MW_SHORT_WINDOW_NS);
	sweep->specimen_contended |= exchange.contended;
	sweep->specimen_windows++;

	if (ahead || sweep->specimen_windows >= MAX_SPECIMEN_WINDOWS ||
	    coverage_is_complete(&sweep->specimen->coverage) ||
	    (!sweep->specimen_contended &&
	     sweep->specimen_windows >= windows_to_clear(sweep->specimen)))
		return conclude_specimen(sweep);
	return OUTCOME_PENDING;
}

unsigned int sweep_nr_contended(const struct sweep *sweep)
{
	unsigned int nr_contended = 0;

	for (unsigned int kind = 0; kind < MW_NR_KINDS; kind++)
		nr_contended += sweep->votes[kind];
	return nr_contended;
}

bool sweep_is_in_doubt(const struct sweep *sweep, bool two_threads)
{
	return 2 * sweep_nr_contended(sweep) > sweep->nr_specimens ||
	       (two_threads && sweep->eluded && sweep->nr_specimens < MIN_CONTENDED_SPECIMENS);
}

double sweep_prove(const struct sweep *sweep, struct mw_conflict *conflict)
{
	unsigned int nr_contended = sweep_nr_contended(sweep), winner = 0;

	for (unsigned int kind = 1; kind < MW_NR_KINDS; kind++)
		if (sweep->votes[kind] >= sweep->votes[winner])
			winner = kind;
	if (sweep->votes[winner] < MIN_CONTENDED_SPECIMENS ||
	    nr_contended * CONTENDED_SPECIMENS_ONE_IN < sweep->nr_specimens)
		return 0;
	prove_by_hits(sweep->examples[winner], conflict);
	return (double)nr_contended / sweep->nr_specimens;
}
