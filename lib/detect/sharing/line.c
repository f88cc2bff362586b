// SPDX-License-Identifier: GPL-2.0-only
/* A suspect that is one hot line: what its windows add up to. */
#include "detect/sharing/detector.h"

/*
 * Rivals are the threads other than the busiest, if they spend real time on the line. Returns the
 * share of the stall that they can explain, or 0 if there are none.
 */
static double rivalry(const struct suspect *suspect)
{
	uint64_t total = 0, busiest = 0;

	for (unsigned int i = 0; i < MAX_SAMPLED_THREADS; i++) {
		total += suspect->threads[i].nr_samples;
		busiest = max(busiest, suspect->threads[i].nr_samples);
	}
	if (total - busiest < MIN_SIGHTINGS || (total - busiest) * RIVAL_ONE_IN < total)
		return 0;
	return explained_by_rivals(total - busiest, total);
}

/* The samples of a line that probes have found come only with the next probe, so its sites stand in. */
static uint64_t count_stalls(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	uint64_t count = suspect->line->nr_direct;

	mw_vec_for_each(portion, &suspect->portions) {
		struct tally_key key = site_key(portion->site);
		const struct tally *site =
			portion->probed_ip ? tallies_find(&sharing->tallies, &key) : NULL;

		count += site ? site->stall.nr_samples : 0;
	}
	return count;
}

static uint64_t stalls_in_window(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	return mw_since(count_stalls(sharing, suspect), suspect->line->stalls_before);
}

void line_window_begin(const struct mw_sharing *sharing, struct suspect *suspect)
{
	suspect->line->recent = (struct looks){};
	suspect->line->streak = 0;
	suspect->line->was_at_it = false;
	suspect->line->window_began_at = sharing->window.begin;
	suspect->line->stalls_before = count_stalls(sharing, suspect);
}

static void count_look(struct looks *looks, const struct exchange *exchange)
{
	looks->count++;
	looks->nr_contended += exchange->contended;
	looks->nr_near_misses += !exchange->contended && exchange->nr_prompt;
	looks->hitters |= exchange->hitters;
	looks->explained_cpus += exchange->explained_cpus;
}

/* Some bytes never show contention, such as the data that only a lock's holder uses. */
static bool has_shown_enough(const struct hot_line *line)
{
	if (line->looks.nr_contended < SETTLING_WINDOWS)
		return false;
	return line->looks.nr_contended >= AMPLE_WINDOWS ||
	       coverage_is_complete(&line->evidence->coverage) ||
	       (line->looks.count >= 2 * SETTLING_WINDOWS && shows_enough_bytes(line->evidence));
}

void line_look_end(struct suspect *suspect, const struct mw_window *look, const struct hits *hits)
{
	struct hot_line *line = suspect->line;
	struct exchange exchange;

	/* With no hit at all, the threads were elsewhere, which says nothing against contention. */
	if (!hits->count && look->refill_ns) {
		line->streak = 0;
		line->nr_empty++;
		return;
	}
	line->was_at_it |=
		hits->count && hits->items[0].time < line->window_began_at + MW_SHORT_WINDOW_NS;
	exchange = exchange_study(look, hits, line->evidence);

	line->streak = exchange.contended ? line->streak + 1 : 0;
	line->sustained |= line->streak >= SUSTAINED_LOOKS;
	suspect->changes_hands |= exchange.contended;
	if (exchange.contended ||
	    (hits->count && look->quota > SURVEY_QUOTA && shows_overlap(line->evidence))) {
		count_look(&line->looks, &exchange);
		count_look(&line->recent, &exchange);
	}
	line->settled |= has_shown_enough(line);
}

static bool any_waited(const struct mw_window *window)
{
	for (unsigned int i = 0; i < window->nr_threads; i++)
		if (window->threads[i].waited_ns * STARVED_ONE_IN > window->end - window->begin)
			return true;
	return false;
}

/* Whether two of them were away for much of the window, and nearly only for want of a CPU. */
static bool users_are_crowded(const struct evidence *evidence, const struct mw_window *window)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		const struct mw_window_thread *thread = &window->threads[i];

		count += thread->waited_ns * STARVED_ONE_IN > window->end - window->begin &&
			 2 * thread->waited_ns > thread->absent_ns &&
			 evidence_favourite(evidence, thread->tid) >= 0;
	}
	return count > 1;
}

static bool has_two_hitters(const struct looks *looks)
{
	return __builtin_popcountll(looks->hitters) > 1;
}

/* A census that left out the line's only user no longer holds once there is another. */
static bool line_is_surveyed(const struct hot_line *line)
{
	return line->surveyed && (!line->surveyed_owner || evidence_owner(line->evidence));
}

/*
 * The watcher takes a CPU for each look, and the scheduler may then put two rivals on one. Returns the share of
 * the time for which they run together otherwise, or 0 if that is unknown.
 */
static double usual_togetherness(const struct mw_sharing *sharing, const struct suspect *suspect,
				 const struct mw_window *window)
{
	/* A main thread that only waits is in the first windows too. */
	if (window->nr_threads > sharing->topology->nr_cpus + 1 || mw_place_is_shared(window->line))
		return 0;
	return mw_turns_togetherness(&suspect->process->turns);
}

/* Whether its threads keep using up their quotas one after the other, and a larger one is still to be tried. */
static bool falls_out_of_step(const struct hot_line *line)
{
	return !line->settled && !line->out_of_step && line->looks.nr_near_misses > 1 &&
	       2 * line->recent.nr_near_misses > line->recent.count;
}

/* Counts the looks of a window that has ended, as far as they speak against contention. */
static void weigh_misses(const struct mw_sharing *sharing, struct suspect *suspect,
			 const struct mw_window *window, uint64_t nr_stalls)
{
	struct hot_line *line = suspect->line;
	bool is_fair = could_have_met(line->evidence, window, line->recent.hitters);

	line->nr_fair += is_fair ? line->recent.count : line->recent.nr_contended;
	if (!is_fair)
		line->nr_excused += (line->recent.count - line->recent.nr_contended) *
				    usual_togetherness(sharing, suspect, window);
	if (falls_out_of_step(line)) {
		line->out_of_step = true;
	} else if (is_fair && !has_two_hitters(&line->recent) && !rivalry(suspect) &&
		   window->end - window->begin >= LONG_WINDOW_NS) {
		/* A visitor that never stalled on the line has not come back. */
		line->nr_clear += line->recent.count ? CLEARING_LOOKS : 0;
		line->nr_clear_stalls += nr_stalls;
	} else if (is_fair && has_two_hitters(&line->recent)) {
		/* A host may stop a virtual CPU for the whole of one window, and the guest cannot tell. */
		line->nr_clear +=
			min(line->recent.count - line->recent.nr_contended, CLEARING_LOOKS / 2);
		line->nr_clear_stalls += nr_stalls;
	}
}

/* If it is the scheduler that keeps the rivals apart, or each look waits for a burst, a few must do. */
static bool is_settled_early(const struct suspect *suspect)
{
	const struct hot_line *line = suspect->line;

	if (line->looks.nr_contended < MIN_CONTENDED_WINDOWS || !rivalry(suspect))
		return false;
	return (line->is_crowded && line->looks.nr_contended >= CONTENDED_LOOKS_A_WINDOW) ||
	       (suspect->nr_windows >= SETTLING_WINDOWS &&
		(2 * line->nr_fair <= line->looks.count || line->comes_in_bursts) &&
		shows_enough_bytes(line->evidence));
}

static bool is_settled_by_moves(const struct hot_line *line)
{
	return line->nr_contended_before &&
	       line->looks.nr_contended + line->nr_contended_before >= SETTLING_WINDOWS &&
	       shows_enough_bytes(line->evidence);
}

/* Returns true if the census has got further. */
static bool survey(const struct mw_sharing *sharing, struct suspect *suspect,
		   const struct mw_window *window, uint64_t nr_stalls)
{
	struct roll roll = roll_at(sharing, window->end);
	struct hot_line *line = suspect->line;
	bool has_advanced = false;

	/* Whoever makes a line stall may come in bursts, so a window without a stall may have missed it. */
	line->nr_quiet += !nr_stalls;
	if (nr_stalls || line->nr_quiet >= MAX_QUIET_WINDOWS || suspect->is_on_own_stack ||
	    !suspect_is_costly(suspect, window->end)) {
		has_advanced = census_record(&line->evidence->census, window);
		census_record_generation(&line->evidence->census, &roll, window);
	}
	if (!line_is_surveyed(line)) {
		line->surveyed_owner = evidence_owner(line->evidence);
		line->surveyed = census_is_complete(&line->evidence->census, &roll, window,
						    (struct exemption){ line->surveyed_owner });
	}
	return has_advanced;
}

enum outcome line_window_end(const struct mw_sharing *sharing, struct suspect *suspect,
			     const struct mw_window *window)
{
	uint64_t nr_stalls = stalls_in_window(sharing, suspect);
	struct hot_line *line = suspect->line;
	bool has_advanced;

	line->is_crowded |= users_are_crowded(line->evidence, window);
	line->comes_in_bursts = !line->was_at_it && !line->is_crowded && !any_waited(window);
	weigh_misses(sharing, suspect, window, nr_stalls);
	line->nr_contended_before = line_contended_elsewhere(sharing, suspect);
	line->settled |= is_settled_early(suspect) || is_settled_by_moves(line);
	has_advanced = survey(sharing, suspect, window, nr_stalls);

	if (line->recent.nr_contended)
		return OUTCOME_CONTENDED;
	return has_advanced && !line_is_tentative(suspect) && !line->surveyed &&
			       suspect_is_costly(suspect, window->end) ?
		       OUTCOME_PENDING :
		       OUTCOME_CLEAR;
}

bool line_has_rivals(const struct suspect *suspect)
{
	const struct evidence *evidence = suspect->line->evidence;

	/* A store gets the samples of a wait by guess, and may never run. */
	bool is_in_use =
		suspect->tally->stall.direct_ns || evidence->eager_tid || !suspect->line->surveyed;

	return suspect->line->looks.nr_contended ||
	       ((evidence->has_two_eager || (is_in_use && rivalry(suspect))) &&
		shows_overlap(evidence));
}

/* A short window is cheaper, and does as well for as long as it catches the rivals at it. */
bool line_needs_refills(const struct suspect *suspect)
{
	const struct hot_line *line = suspect->line;

	return !line->recent.nr_contended || line->recent.count > line->recent.nr_contended ||
	       2 * line->looks.nr_contended < line->looks.count;
}

static bool has_seen_stalls(const struct suspect *suspect, uint64_t nr_stalls)
{
	return nr_stalls >= CLEARING_STALLS || suspect->line->nr_quiet >= MAX_QUIET_WINDOWS ||
	       !suspect_is_costly(suspect, suspect->last_at);
}

bool line_needs_more_looks(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	const struct hot_line *line = suspect->line;
	unsigned int enough = CLEARING_LOOKS;

	if (line->recent.nr_contended >= CONTENDED_LOOKS_A_WINDOW || falls_out_of_step(line))
		return false;
	/* Where the scheduler has kept them apart before, it pays to keep a crew that was costly to set up. */
	if (line->nr_fair + line->recent.count < line->looks.count)
		enough *= max(sharing->window.nr_threads / 3, 1);
	return line->recent.count < enough || line->streak || !has_two_hitters(&line->recent) ||
	       !has_seen_stalls(suspect, stalls_in_window(sharing, suspect));
}

/* If windows seldom catch rivals at it, the likely reason is that they seldom get CPUs at once. */
bool line_is_contended(const struct suspect *suspect)
{
	const struct hot_line *line = suspect->line;

	return line->looks.nr_contended + line->nr_contended_before >= MIN_CONTENDED_WINDOWS &&
	       (line->looks.nr_contended * CONTENDED_WINDOWS_ONE_IN >= line->nr_fair ||
		line->sustained || rivalry(suspect));
}

bool line_is_tentative(const struct suspect *suspect)
{
	const struct evidence *evidence = suspect->line->evidence;

	return suspect->tally->nr_sightings < MIN_SIGHTINGS && !evidence->eager_tid &&
	       !(evidence->has_two_users && evidence_has_writer(evidence, 0));
}

bool line_is_cleared(const struct suspect *suspect)
{
	const struct hot_line *line = suspect->line;

	if (!line_is_surveyed(line) || line_is_contended(suspect))
		return false;
	return !line_has_rivals(suspect) ||
	       (line->nr_clear >= CLEARING_LOOKS * (1 + min(line->looks.nr_contended, 1)) &&
		has_seen_stalls(suspect, line->nr_clear_stalls));
}

double line_share_in_company(const struct suspect *suspect)
{
	return min(suspect->line->evidence->in_one_slice.stall_ns /
			   (double)stall_ns(&suspect->tally->stall),
		   1.0);
}

double line_prove(const struct suspect *suspect, struct mw_conflict *conflict)
{
	const struct hot_line *line = suspect->line;
	const struct tally *tally = suspect->tally;
	double nr_looks = line->looks.count - line->nr_excused;
	/* The users of a crowded line may all be without a CPU for most of the time. */
	double nr_moments = nr_looks + (line->is_crowded ? line->nr_empty : 0);
	double explained_ns, by_rates, by_rivals;

	if (!line->settled || !line_is_contended(suspect) ||
	    !prove_by_hits(line->evidence, conflict))
		return 0;
	explained_ns = line->looks.explained_cpus / nr_moments *
		       (double)(suspect->last_at - tally->first_at);
	by_rates = min(1.0, explained_ns / (double)stall_ns(&tally->stall));
	/* Traps that are slower than measured make the rates look low. */
	by_rivals = rivalry(suspect) * line->looks.nr_contended / nr_looks;
	/* On a crowded machine, opening a look often takes the CPU from one of the rivals. */
	return max(max(by_rates, by_rivals), line->is_crowded ? line_share_in_company(suspect) : 0);
}
