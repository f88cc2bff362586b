// SPDX-License-Identifier: GPL-2.0-only
/* Stage 3: where the next breakpoints and faster samples should go. Planning changes no state. */
#include "detect/sharing/detector.h"
#include "detect/sharing/role.h"

static bool plan_watch(const struct mw_sharing *sharing, const struct suspect *suspect,
		       const struct mw_allowance *allowance, struct mw_window *window)
{
	const struct tally_key *key = &suspect->tally->key;
	struct cell cells[MW_NR_BREAKPOINTS];

	*window = (struct mw_window){
		.line = { key->backing, key->position },
		.quota = MW_WINDOW_QUOTA,
		.line_size = sharing->line_size,
		.duration_ns = MW_SHORT_WINDOW_NS,
	};
	if (suspect->line) {
		window->kind = MW_WINDOW_LINE;
		length_for_line(sharing, suspect, allowance, window);
		coverage_choose(&suspect->line->evidence->coverage, 0, cells);
		length_share_quota(suspect, cells, window);
	} else {
		window->kind = MW_WINDOW_SWEEP;
		window->site = key->position;
		sweep_plan(suspect->sweep, allowance->now, window, cells);
		length_for_sweep(sharing, suspect, allowance, window);
	}
	length_for_turns(sharing, suspect, allowance, window);
	crew_for_watch(sharing, suspect, allowance, cells, window);
	return window->nr_threads > 1;
}

static bool is_active(const struct mw_sharing *sharing, const struct suspect *suspect,
		      const struct mw_allowance *allowance)
{
	uint64_t heat = suspect_heat(sharing, suspect, allowance->now);
	bool is_probed = heat > mw_heat_at(&suspect->tally->heat, allowance->now);

	return suspect->process->study != MW_STUDY_NOTHING &&
	       (!allowance->covers || allowance->covers(suspect->process)) &&
	       (is_probed || !is_idle(allowance, suspect->last_at)) && heat &&
	       heat * HOT_ONE_IN >= mw_heat_at(&suspect->process->heat, allowance->now);
}

static bool is_settled(const struct suspect *suspect)
{
	return suspect->line ? suspect->line->settled :
			       suspect->sweep && sweep_is_convicted(suspect->sweep);
}

static bool is_moving(const struct suspect *suspect)
{
	return suspect->changes_hands || (suspect->sweep && suspect->sweep->specimen_contended);
}

/* Whether samples or hits show a writer and another user, and windows have yet to speak against contention. */
static bool has_untried_rivals(const struct suspect *suspect)
{
	if (suspect->line)
		return !suspect->line->nr_clear && line_has_rivals(suspect);
	return suspect->sweep && !suspect->sweep->nr_peaceful && sweep_has_rivals(suspect->sweep);
}

static uint64_t backlog_for_probe(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	uint64_t placed_ns = stall_ns(&suspect->blind->placed);

	if (probe_has_stranded(sharing, suspect))
		return 0;
	return min(suspect->changes_hands || suspect->blind->roams ? placed_ns / BACKLOG_ONE_IN :
								     placed_ns * BACKLOG_GROWTH,
		   MAX_BACKLOG_NS);
}

/* These two tell how much a window would teach, in stall time; 0 for nothing. */
static uint64_t urge_to_probe(const struct mw_sharing *sharing, const struct suspect *suspect,
			      uint64_t now)
{
	const struct stall *backlog = &suspect->tally->stall;

	if (!suspect->process->nr_threads)
		return 0;
	if ((suspect->sweep && sweep_need(suspect->sweep) == SWEEP_NEEDS_PROBE) ||
	    (suspect->wait && wait_needs_probe(suspect)))
		return mw_heat_at(&suspect->tally->heat, now);
	if (!suspect->blind || backlog->nr_samples < MIN_BACKLOG ||
	    stall_ns(backlog) < backlog_for_probe(sharing, suspect))
		return 0;
	return stall_ns(backlog) / (suspect->blind->is_rare ? SETTLED_MALUS : 1) + 1;
}

/* On a large machine a specimen's census takes many windows, and is worth nothing until it is complete. */
static unsigned int effort_for(const struct suspect *suspect)
{
	const struct sweep *sweep = suspect->sweep;

	if (!sweep || sweep->eluded || sweep->nr_unvisited)
		return suspect->nr_windows;
	return min(suspect->nr_windows,
		   MAX_SPECIMEN_WINDOWS * (sweep->nr_specimens + sweep->nr_unfair + 1));
}

static uint64_t urge_to_watch(const struct mw_sharing *sharing, const struct suspect *suspect,
			      uint64_t now)
{
	uint64_t heat = suspect_heat(sharing, suspect, now);

	if (suspect->is_on_own_stack && !suspect->changes_hands)
		heat /= OWN_STACK_MALUS;
	if (suspect->blind || suspect->wait || line_was_left(sharing, suspect) ||
	    (suspect->sweep && sweep_need(suspect->sweep) != SWEEP_NEEDS_WATCH))
		return 0;
	if (is_moving(suspect) && !is_settled(suspect))
		heat *= (uint64_t)UNFINISHED_BONUS *
			(suspect->line ? max(suspect->line->looks.nr_contended, 1) : 1);
	else if (is_settled(suspect))
		heat /= SETTLED_MALUS;
	else if (has_untried_rivals(suspect))
		heat *= RIVALS_BONUS;
	/* Where a sweep's threads seldom meet, only the refilled windows of its lines can catch them. */
	if (suspect->sweep && suspect->sweep->nr_unfair > suspect->sweep->nr_specimens)
		heat /= HOT_ONE_IN;
	return heat / (HALVING_WINDOWS + effort_for(suspect)) + 1;
}

struct choice {
	const struct suspect *suspect;
	uint64_t urge;
};

struct choices {
	struct choice items[MAX_SUSPECTS];
	unsigned int count;
};

static int most_urgent_first(const void *a, const void *b)
{
	return mw_compare(((const struct choice *)b)->urge, ((const struct choice *)a)->urge);
}

/* It was given up on while it was cheap, and has grown costly since. */
static bool is_underrated(const struct mw_sharing *sharing, const struct suspect *suspect,
			  uint64_t now)
{
	return suspect->routine && suspect->nr_misses < PATIENCE_IF_MOVING &&
	       !suspect->is_on_own_stack && (suspect->line || suspect->sweep) &&
	       !suspect_is_cleared(suspect) && !suspect_is_contended(suspect) &&
	       !(suspect->line && line_is_tentative(suspect)) &&
	       suspect_heat(sharing, suspect, now) * COSTLY_ONE_IN >=
		       mw_heat_at(&suspect->process->heat, now);
}

/* A costly suspect that has yet to get the windows which a verdict usually takes. */
static bool is_pressing(const struct suspect *suspect, uint64_t now)
{
	bool is_promising = !suspect->blind && is_moving(suspect);

	return !suspect->routine && !is_settled(suspect) && !suspect->is_on_own_stack &&
	       suspect->nr_windows < (is_promising ? FIRST_LOOKS_IF_MOVING : FIRST_LOOKS) &&
	       (suspect_is_costly(suspect, now) ||
		(suspect->line && (is_promising || has_untried_rivals(suspect)) &&
		 has_heat(suspect->tally, suspect->process, now, PROMISING_ONE_IN)));
}

static bool awaits_verdict(const struct mw_sharing *sharing, const struct suspect *suspect,
			   const struct mw_allowance *allowance)
{
	return is_pressing(suspect, allowance->now) && !suspect->refusal &&
	       is_active(sharing, suspect, allowance) &&
	       urge_to_watch(sharing, suspect, allowance->now);
}

static enum mw_means means_for(const struct suspect *suspect, uint64_t now)
{
	/* A program may move on to other data, so old probes answer only for so much new stall. */
	bool is_overdue = suspect->blind && !suspect->blind->is_rare &&
			  stall_ns(&suspect->tally->stall) >
				  MAX_BACKLOG_GROWTH / 2 * stall_ns(&suspect->blind->placed);

	if (suspect->routine)
		return is_overdue ? MW_MEANS_VERDICTS : MW_MEANS_ROUTINE;
	if (is_settled(suspect))
		return MW_MEANS_REFINING;
	return is_pressing(suspect, now) ? MW_MEANS_FIRST_LOOKS : MW_MEANS_VERDICTS;
}

static void rank_suspects(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
			  uint64_t (*urge_of)(const struct mw_sharing *, const struct suspect *,
					      uint64_t),
			  struct choices *choices)
{
	choices->count = 0;
	mw_vec_for_each(entry, &sharing->suspects) {
		const struct suspect *suspect = *entry;
		bool due = suspect->due_at <= allowance->now &&
			   allowance->means >= (is_underrated(sharing, suspect, allowance->now) ?
							MW_MEANS_VERDICTS :
							means_for(suspect, allowance->now));
		uint64_t urge = due && is_active(sharing, suspect, allowance) ?
					urge_of(sharing, suspect, allowance->now) :
					0;

		if (urge)
			choices->items[choices->count++] = (struct choice){ suspect, urge };
	}
	qsort(choices->items, choices->count, sizeof(*choices->items), most_urgent_first);
}

static bool plan_any_watch(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
			   struct mw_window *window)
{
	struct choices choices;

	rank_suspects(sharing, allowance, urge_to_watch, &choices);
	for (unsigned int i = 0; i < choices.count; i++)
		if (plan_watch(sharing, choices.items[i].suspect, allowance, window))
			return true;
	return false;
}

static void add_probe(struct mw_window_thread *thread, uint64_t ip)
{
	for (unsigned int i = 0; i < thread->nr_breakpoints; i++)
		if (thread->breakpoints[i].address == ip)
			return;
	if (thread->nr_breakpoints < MW_NR_BREAKPOINTS)
		thread->breakpoints[thread->nr_breakpoints++].address = ip;
}

static bool plan_probe(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
		       struct mw_window *window)
{
	const struct suspect *first;
	struct choices choices;

	rank_suspects(sharing, allowance, urge_to_probe, &choices);
	if (!choices.count)
		return false;
	first = choices.items[0].suspect;

	*window = (struct mw_window){
		.kind = MW_WINDOW_PROBE,
		.quota = PROBE_QUOTA,
		.duration_ns = MW_SHORT_WINDOW_NS,
	};
	length_for_probe(sharing, first, allowance, window);
	crew_for_probe(sharing, first, allowance, window);
	for (unsigned int i = 0; i < window->nr_threads; i++)
		for (unsigned int j = 0; j < choices.count; j++)
			if (choices.items[j].suspect->process == first->process)
				add_probe(&window->threads[i], choices.items[j].suspect->ip);
	return window->nr_threads;
}

/* Whether the budget is spent while a suspect that was seen to be contended still lacks its verdict. */
static bool must_finish_first(const struct mw_sharing *sharing,
			      const struct mw_allowance *allowance)
{
	mw_vec_for_each(entry, &sharing->suspects)
		if (allowance->means == MW_MEANS_FIRST_LOOKS && is_moving(*entry) &&
		    awaits_verdict(sharing, *entry, allowance))
			return true;
	return false;
}

bool mw_sharing_plan(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
		     struct mw_window *window)
{
	/* Probes and watches take turns, as neither leads anywhere without the other. */
	if (sharing->window.kind == MW_WINDOW_PROBE || must_finish_first(sharing, allowance))
		return plan_any_watch(sharing, allowance, window) ||
		       plan_probe(sharing, allowance, window);
	return plan_probe(sharing, allowance, window) || plan_any_watch(sharing, allowance, window);
}

bool mw_sharing_plan_refill(const struct mw_sharing *sharing)
{
	unsigned int nr_alive = 0;

	for (unsigned int i = 0; i < sharing->window.nr_threads; i++)
		nr_alive += mw_model_thread(sharing->model, sharing->window.threads[i].tid) != NULL;
	if (nr_alive < 2 || !sharing->watched_evidence)
		return false;
	return sharing->watched->line ? line_needs_more_looks(sharing, sharing->watched) :
					!sharing->watched->sweep->exchange.contended;
}

static bool any_awaits_verdict(const struct mw_sharing *sharing,
			       const struct mw_allowance *allowance)
{
	mw_vec_for_each(entry, &sharing->suspects)
		if (awaits_verdict(sharing, *entry, allowance))
			return true;
	return false;
}

static bool lacks_samples(const struct suspect *suspect, uint64_t enough)
{
	uint64_t nr_samples = suspect->tally->stall.nr_samples;

	if (!suspect->line)
		return false;
	if (suspect_is_contended(suspect))
		return nr_samples < enough;
	/* Without breakpoints, samples are all there is to go on, if a second thread gives any. */
	return suspect->refusal && suspect->threads[1].tid && nr_samples < AMPLE_UNWATCHED_SAMPLES;
}

unsigned int mw_sharing_plan_boost(const struct mw_sharing *sharing,
				   const struct mw_allowance *allowance, pid_t *tids,
				   unsigned int max_tids)
{
	uint64_t enough = any_awaits_verdict(sharing, allowance) ? TELLING_SAMPLES : AMPLE_SAMPLES;
	unsigned int count = 0;

	mw_vec_for_each(entry, &sharing->suspects) {
		const struct suspect *suspect = *entry;

		if (!is_active(sharing, suspect, allowance) || !lacks_samples(suspect, enough))
			continue;
		for (unsigned int i = 0; i < MAX_SAMPLED_THREADS && count < max_tids; i++) {
			pid_t tid = suspect->threads[i].tid;

			if (mw_model_thread(sharing->model, tid) && !mw_has_tid(tids, count, tid))
				tids[count++] = tid;
		}
	}
	return count ?: kernel_lines_plan_boost(&sharing->kernel, allowance, tids, max_tids);
}

static bool may_be_slept_on(const struct suspect *suspect)
{
	const struct evidence *evidence = suspect->line->evidence;

	if (suspect->tally->futex_ns)
		return true;
	mw_vec_for_each(accessor, &evidence->accessors)
		if (suspect->line->looks.nr_contended &&
		    mw_role_may_sleep(role_of(evidence->accessors.items, evidence->accessors.count,
					      accessor)))
			return true;
	return false;
}

unsigned int mw_sharing_plan_glances(const struct mw_sharing *sharing, pid_t *tids,
				     unsigned int max_tids)
{
	unsigned int count = 0;

	mw_vec_for_each(entry, &sharing->suspects) {
		if (!(*entry)->line || !may_be_slept_on(*entry))
			continue;
		mw_vec_for_each(accessor, &(*entry)->line->evidence->accessors)
			if (count < max_tids && mw_model_thread(sharing->model, accessor->tid) &&
			    !mw_has_tid(tids, count, accessor->tid))
				tids[count++] = accessor->tid;
	}
	return count;
}
