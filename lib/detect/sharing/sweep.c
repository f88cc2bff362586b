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
	mw_table_free(&sweep->runners);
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

void sweep_add_sighting(struct sweep *sweep, const struct mw_access *access,
			const struct sighting *sighting)
{
	uint64_t offset = sighting->offset;

	sweep->lowest = sweep->nr_sightings ? min(sweep->lowest, offset) : offset;
	sweep->highest = max(sweep->highest, offset);
	sweep->latest = offset;
	sweep->lines_seen |= UINT64_C(1) << mw_hash(0, mw_line_of(offset, MW_LINE_SIZE)) % 64;
	sweep->nr_sightings++;
	sweep->nr_repeats += sighting->is_repeat;
	sweep->nr_crossings += sighting->other_tid != 0;
	sweep->users[0] = access->tid;
	sweep->users[1] = sighting->other_tid;
	sweep->writes |= access->write;
	if (sweep->runners.count < MAX_RUNNERS)
		mw_table_set(&sweep->runners, access->tid, sweep);
	extend_track(&sweep->track, access->tid, (struct track_point){ access->time, offset });
}

/* By their span, or by the birthday bound if that is less. */
uint64_t sweep_nr_lines(const struct sweep *sweep)
{
	uint64_t span = (sweep->highest - sweep->lowest) / MW_LINE_SIZE + 1;
	uint64_t seen = sweep->nr_sightings, repeats = sweep->nr_repeats;

	if (repeats < MIN_REPEATS)
		return span;
	span = min(span, 2 * repeats >= seen ? seen - repeats : seen / 2 * (seen / repeats));
	/* All of them are repeats if the lines were known before the sweep was. */
	return max(span, __builtin_popcountll(sweep->lines_seen));
}

bool sweep_is_narrow(const struct sweep *sweep)
{
	return __builtin_popcountll(sweep->lines_seen) < MIN_SWEEP_LINES;
}

/* If so, its lines would miss a core's own caches with or without sharing, unless it jumps among few. */
static bool may_be_vast(const struct sweep *sweep)
{
	return sweep->stride != STRIDE_STEADY && !sweep->revisits &&
	       sweep_nr_lines(sweep) > PRIVATE_CACHE_LINES;
}

enum sweep_need sweep_need(const struct sweep *sweep)
{
	if (sweep_is_narrow(sweep))
		return SWEEP_NEEDS_NOTHING;
	if (!may_be_vast(sweep) ||
	    (sweep->stride == STRIDE_SCATTERED && sweep->nr_trials < SCATTERED_TRIALS))
		return SWEEP_NEEDS_WATCH;
	return SWEEP_NEEDS_PROBE;
}

static bool predict(const struct track *track, uint64_t now, unsigned int line_size,
		    uint64_t *offset)
{
	uint64_t span = track->last.time - track->first.time;
	double speed, distance;

	if (track->nr_points < MIN_TRACK_POINTS || span < LONG_PASS_NS ||
	    mw_since(now, track->last.time) > LONG_PASS_NS ||
	    mw_distance(track->first.offset, track->last.offset) <
		    (uint64_t)MIN_SWEEP_LINES * line_size)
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
	if (may_be_vast(sweep))
		window->duration_ns = max(window->duration_ns, TRIAL_WINDOW_NS);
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

void sweep_choose_users(const struct sweep *sweep, const struct mw_window *window, pid_t users[2])
{
	memmove(users, sweep->specimen ? sweep->specimen_users : sweep->users,
		sizeof(sweep->users));
	if (window->ahead)
		users[0] = sweep->track.tid;
}

static bool has_two_users(const struct evidence *specimen)
{
	return specimen->has_two_users;
}

static bool has_writer_and_other(const struct evidence *specimen)
{
	return has_two_users(specimen) && evidence_has_writer(specimen, 0);
}

static void drop_specimen(struct sweep *sweep)
{
	evidence_free(sweep->specimen);
	sweep->specimen = NULL;
	sweep->specimen_windows = sweep->nr_joint_windows = 0;
	sweep->specimen_contended = false;
}

struct evidence *sweep_window_begin(struct sweep *sweep, const struct mw_window *window)
{
	if (!sweep->specimen || !mw_place_equal(sweep->specimen->line, window->line)) {
		drop_specimen(sweep);
		sweep_choose_users(sweep, window, sweep->specimen_users);
		sweep->specimen = evidence_new(window->line, window->line_size);
		prepare_coverage(sweep, window, &sweep->specimen->coverage);
	}
	sweep->nr_joint_windows += has_writer_and_other(sweep->specimen);
	sweep->nr_hits = 0;
	sweep->exchange = (struct exchange){};
	return sweep->specimen;
}

void sweep_look_end(struct sweep *sweep, const struct mw_window *look, const struct hits *hits)
{
	struct exchange exchange;

	if (!hits->count && look->refill_ns)
		return;
	exchange = exchange_study(look, hits, sweep->specimen);
	sweep->nr_hits += hits->count;
	sweep->exchange.contended |= exchange.contended;
	sweep->exchange.hitters |= exchange.hitters;
	sweep->exchange.nr_visits = max(sweep->exchange.nr_visits, exchange.nr_visits);
}

static unsigned int nr_watched_bytes(const struct evidence *evidence)
{
	return evidence ? mw_count_bytes(coverage_watched(&evidence->coverage)) : 0;
}

/* False if too little of the specimen is known for a verdict. */
static bool vote(struct sweep *sweep)
{
	struct mw_conflict conflict = {};
	bool two_threads = prove_by_hits(sweep->specimen, &conflict);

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

static enum mw_kind commonest_kind(const struct sweep *sweep)
{
	enum mw_kind winner = 0;

	for (enum mw_kind kind = 1; kind < MW_NR_KINDS; kind++)
		if (sweep->votes[kind] >= sweep->votes[winner])
			winner = kind;
	return winner;
}

/* Once a specimen has been watched on all its bytes, the next need only be seen to be like it. */
static bool is_like_the_others(const struct sweep *sweep)
{
	enum mw_kind usual = commonest_kind(sweep);
	struct mw_conflict conflict = {};
	bool is_alike = sweep->votes[usual] && prove_by_hits(sweep->specimen, &conflict) &&
			conflict.kind == usual;

	mw_vec_free(&conflict.accessors);
	return is_alike;
}

/* A specimen that was not contended counts only if it was @examined. */
static enum outcome conclude_specimen(struct sweep *sweep, bool examined)
{
	bool contended = sweep->specimen_contended;

	for (unsigned int word = 0; word < MAX_WORDS; word++)
		sweep->splits = max(sweep->splits, sweep->specimen->coverage.splits[word]);
	sweep->nr_specimens += contended ? vote(sweep) : examined;
	sweep->nr_peaceful += !contended && examined && has_writer_and_other(sweep->specimen);
	sweep->nr_unfair += !contended && !examined;
	drop_specimen(sweep);
	return contended ? OUTCOME_CONTENDED : OUTCOME_CLEAR;
}

/* A writer and another user may have been seen in different windows, so one more watches their bytes together. */
static bool has_had_its_windows(const struct sweep *sweep)
{
	const struct evidence *specimen = sweep->specimen;

	return sweep->specimen_windows >= specimen->coverage.line_size /
						  (MW_BREAKPOINT_MAX_SIZE * MW_NR_BREAKPOINTS) &&
	       (sweep->nr_joint_windows || !has_writer_and_other(specimen));
}

static bool all_were_present(const struct roll *roll, const struct mw_window *window)
{
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		const struct mw_thread *thread =
			mw_model_thread(roll->model, window->threads[i].tid);

		if (thread && thread_is_busy(roll, thread) &&
		    !thread_was_present(window, &window->threads[i]))
			return false;
	}
	return true;
}

static bool none_was_absent(const struct mw_window *window)
{
	for (unsigned int i = 0; i < window->nr_threads; i++)
		if (window->threads[i].absent_ns * STARVED_ONE_IN > window->end - window->begin)
			return false;
	return true;
}

static void lengthen(struct sweep *sweep, const struct mw_window *window)
{
	sweep->duration_ns = min(SWEEP_WINDOW_GROWTH * window->duration_ns, MAX_SWEEP_WINDOW_NS);
}

/* The first window covers bytes that the instruction used, so nobody came by. */
static enum outcome end_unvisited(struct sweep *sweep, const struct mw_window *window)
{
	drop_specimen(sweep);
	sweep->eluded |= window->ahead;
	if (window->ahead)
		return OUTCOME_CLEAR;
	if (window->duration_ns >= MAX_SWEEP_WINDOW_NS) {
		sweep->nr_unvisited++;
		return OUTCOME_CLEAR;
	}
	lengthen(sweep, window);
	return OUTCOME_PENDING;
}

struct exemption sweep_exemption(const struct sweep *sweep, const struct mw_window *window)
{
	const struct evidence *specimen = sweep->specimen;
	bool is_alone = !window->ahead && !sweep->nr_crossings && !sweep_nr_contended(sweep);

	/* Any of a line's many readers may also be the one that stores to it. */
	if (specimen && has_two_users(specimen) && !evidence_has_writer(specimen, 0))
		return (struct exemption){};
	return (struct exemption){ !is_alone ? 0 :
				   specimen  ? evidence_owner(specimen) :
					       sweep->users[0],
				   &sweep->runners };
}

enum outcome sweep_window_end(struct sweep *sweep, const struct roll *roll,
			      const struct mw_window *window)
{
	struct evidence *specimen = sweep->specimen;
	bool all_present = all_were_present(roll, window), has_advanced, is_fair;
	struct exchange exchange = sweep->exchange;

	if (may_be_vast(sweep) && !window->ahead && sweep->nr_hits < MIN_REVISITS) {
		sweep->nr_trials++;
		drop_specimen(sweep);
		return OUTCOME_CLEAR;
	}
	sweep->revisits |= may_be_vast(sweep) && !window->ahead;
	if (!sweep->nr_hits && !sweep->specimen_windows)
		return end_unvisited(sweep, window);

	has_advanced = census_record(&specimen->census, window);
	if (!window->ahead && !all_present && !exchange.contended)
		sweep->duration_ns =
			max(window->duration_ns, min(2 * window->duration_ns, LONG_WINDOW_NS));
	else if (!window->ahead && (exchange.contended || none_was_absent(window)) &&
		 exchange.nr_visits >= window->quota / 2)
		sweep->duration_ns = max(window->duration_ns / 2, MW_SHORT_WINDOW_NS);
	sweep->specimen_contended |= exchange.contended;
	sweep->specimen_windows++;
	is_fair = !has_writer_and_other(specimen) ||
		  could_have_met(specimen, window, exchange.hitters);
	if (sweep->nr_hits)
		sweep->is_crowded = !is_fair && exchange.nr_visits >= window->quota / 2;

	if (window->ahead)
		return conclude_specimen(sweep, all_present && is_fair);
	if (sweep->specimen_contended ?
		    coverage_is_complete(&specimen->coverage) || is_like_the_others(sweep) ||
			    (!is_fair && shows_enough_bytes(specimen)) :
		    has_had_its_windows(sweep) && is_fair &&
			    census_is_complete(&specimen->census, roll, window,
					       sweep_exemption(sweep, window)))
		return conclude_specimen(sweep, true);
	if (!sweep->specimen_contended && !is_fair && !window->refill_ns &&
	    sweep->nr_joint_windows > 2)
		return conclude_specimen(sweep, false);
	if (sweep->specimen_windows >= MAX_SPECIMEN_WINDOWS &&
	    (sweep->specimen_contended || !has_advanced))
		return conclude_specimen(sweep, false);
	return OUTCOME_PENDING;
}

unsigned int sweep_nr_contended(const struct sweep *sweep)
{
	unsigned int nr_contended = 0;

	for (unsigned int kind = 0; kind < MW_NR_KINDS; kind++)
		nr_contended += sweep->votes[kind];
	return nr_contended;
}

bool sweep_has_rivals(const struct sweep *sweep)
{
	return sweep->writes && sweep->nr_crossings >= MIN_CROSSINGS;
}

bool sweep_is_cleared(const struct sweep *sweep)
{
	unsigned int nr_contended = sweep_nr_contended(sweep);

	if (nr_contended)
		return nr_contended * CONTENDED_SPECIMENS_ONE_IN < sweep->nr_specimens;
	/* The lines that are hard to judge are the ones that matter. */
	if (sweep->nr_unfair > sweep->nr_peaceful + sweep->nr_specimens / 4)
		return false;
	if (may_be_vast(sweep) && sweep->nr_trials >= SCATTERED_TRIALS)
		return true;
	return sweep->nr_specimens +
		       (sweep->eluded ? 0 : CLEARING_SPECIMENS * sweep->nr_unvisited) >=
	       CLEARING_SPECIMENS + (unsigned int)sweep_has_rivals(sweep) -
		       (!sweep->nr_crossings &&
			(sweep->nr_repeats >= MIN_CROSSINGS || sweep->stride == STRIDE_STEADY));
}

bool sweep_is_convicted(const struct sweep *sweep)
{
	return sweep->votes[commonest_kind(sweep)] >= MIN_CONTENDED_SPECIMENS &&
	       sweep_nr_contended(sweep) * CONTENDED_SPECIMENS_ONE_IN >= sweep->nr_specimens;
}

double sweep_prove(const struct sweep *sweep, struct mw_conflict *conflict)
{
	if (!sweep_is_convicted(sweep))
		return 0;
	prove_by_hits(sweep->examples[commonest_kind(sweep)], conflict);
	return (double)sweep_nr_contended(sweep) / sweep->nr_specimens;
}
