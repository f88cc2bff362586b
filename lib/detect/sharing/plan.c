// SPDX-License-Identifier: GPL-2.0-only
/* Stage 3: where the next breakpoints and faster samples should go. Planning changes no state. */
#include <string.h>

#include "base/hash.h"
#include "detect/sharing/detector.h"

/* A thread that could be watched, and the address at which it reaches the line. */
struct candidate {
	const struct mw_thread *thread;
	uint64_t address;
	uint64_t rank;
};

/* The threads of one window. */
struct crew {
	struct candidate members[MW_WINDOW_MAX_THREADS];
	unsigned int count;
};

static bool is_idle(const struct mw_allowance *allowance, uint64_t sampled_at)
{
	return mw_since(allowance->now, sampled_at) > IDLE_NS + allowance->unsampled_ns;
}

/* Keeps the lowest ranks. */
static void enlist(struct crew *crew, struct candidate candidate)
{
	unsigned int at = crew->count;

	if (crew->count < MW_WINDOW_MAX_THREADS)
		crew->count++;
	for (; at && crew->members[at - 1].rank > candidate.rank; at--)
		if (at < MW_WINDOW_MAX_THREADS)
			crew->members[at] = crew->members[at - 1];
	if (at < MW_WINDOW_MAX_THREADS)
		crew->members[at] = candidate;
}

static bool is_known_user(const struct suspect *suspect, pid_t tid)
{
	for (unsigned int i = 0; i < MAX_SAMPLED_THREADS; i++)
		if (suspect->threads[i].tid == tid)
			return true;
	return suspect->line && evidence_favourite(suspect->line->evidence, tid) >= 0;
}

/*
 * The busy threads that can reach @place. If they are too many, the known users mostly come first,
 * and the other seats go round, so that a writer that never stalls gets its turn.
 */
static void choose_crew(const struct mw_sharing *sharing, const struct suspect *suspect,
			struct mw_place place, const struct mw_allowance *allowance,
			struct crew *crew)
{
	const struct mw_thread *thread;

	crew->count = 0;
	mw_table_for_each(thread, &sharing->model->threads) {
		struct candidate candidate = { thread, 0, mw_hash(allowance->now, thread->tid) };

		if (is_idle(allowance, thread->active_at) ||
		    thread->process->study == MW_STUDY_NOTHING)
			continue;
		candidate.address = mw_process_address(thread->process, place);
		if (!candidate.address)
			continue;
		if (is_known_user(suspect, thread->tid))
			candidate.rank /= sharing->model->threads.count;
		enlist(crew, candidate);
	}
}

static struct mw_window_thread *add_thread(struct mw_window *window, const struct mw_thread *thread)
{
	struct mw_window_thread *added = &window->threads[window->nr_threads++];

	*added = (struct mw_window_thread){ .pid = thread->process->pid, .tid = thread->tid };
	return added;
}

/* Contention shows only if each thread's own bytes are watched, so they get the last register. */
static void keep_favourite(const struct evidence *evidence, pid_t tid,
			   struct cell cells[MW_NR_BREAKPOINTS])
{
	int offset = evidence_favourite(evidence, tid);
	struct cell cell;

	if (offset < 0)
		return;
	cell = coverage_cell_at(&evidence->coverage, offset);
	for (unsigned int i = 0; i < MW_NR_BREAKPOINTS; i++)
		if (cells[i].offset == cell.offset)
			return;
	cells[MW_NR_BREAKPOINTS - 1] = cell;
}

static bool is_on_own_stack(const struct mw_thread *thread, uint64_t address)
{
	const struct mw_space *space = &thread->process->space;

	/* The distance tells a coroutine's stack from the rest of the heap. */
	return mw_space_find(space, address) == mw_space_find(space, thread->sp) &&
	       address - thread->sp + STACK_REACH < 2 * STACK_REACH;
}

static bool plan_watch(const struct mw_sharing *sharing, const struct suspect *suspect,
		       const struct mw_allowance *allowance, struct mw_window *window)
{
	const struct tally_key *key = &suspect->tally->key;
	struct cell common[MW_NR_BREAKPOINTS];
	struct crew crew;

	*window = (struct mw_window){
		.line = { key->backing, key->position },
		.quota = MW_WINDOW_QUOTA,
		.line_size = sharing->line_size,
		.duration_ns = MW_SHORT_WINDOW_NS,
	};
	if (suspect->line) {
		window->kind = MW_WINDOW_LINE;
		if (suspect->line->out_of_step)
			window->quota = MW_WINDOW_MAX_QUOTA;
		coverage_choose(&suspect->line->evidence->coverage, 0, common);
	} else {
		window->kind = MW_WINDOW_SWEEP;
		window->site = key->position;
		sweep_plan(suspect->sweep, allowance->now, window, common);
	}

	choose_crew(sharing, suspect, window->line, allowance, &crew);
	for (const struct candidate *member = crew.members; member < crew.members + crew.count;
	     member++) {
		struct mw_window_thread *thread = add_thread(window, member->thread);
		struct cell cells[MW_NR_BREAKPOINTS];

		thread->own_stack = is_on_own_stack(member->thread, member->address);
		memcpy(cells, common, sizeof(cells));
		if (suspect->line)
			keep_favourite(suspect->line->evidence, thread->tid, cells);
		for (unsigned int i = 0; i < MW_NR_BREAKPOINTS; i++)
			thread->breakpoints[thread->nr_breakpoints++] =
				(struct mw_breakpoint){ member->address + cells[i].offset,
							cells[i].size };
	}
	return crew.count > 1;
}

static bool is_active(const struct suspect *suspect, const struct mw_allowance *allowance)
{
	return suspect->process->study != MW_STUDY_NOTHING &&
	       (!allowance->covers || allowance->covers(suspect->process)) &&
	       !is_idle(allowance, suspect->last_at) &&
	       has_heat(suspect->tally, suspect->process, allowance->now, HOT_ONE_IN);
}

static bool is_settled(const struct suspect *suspect)
{
	return suspect->line && suspect->line->settled;
}

/* These two tell how much a window would teach, in stall time; 0 for nothing. */
static uint64_t urge_to_probe(const struct suspect *suspect, uint64_t now)
{
	const struct stall *backlog = &suspect->tally->stall;

	if (!suspect->process->nr_threads)
		return 0;
	if (suspect->sweep && sweep_need(suspect->sweep) == SWEEP_NEEDS_PROBE)
		return mw_heat_at(&suspect->tally->heat, now);
	if (!suspect->blind || backlog->nr_samples < MIN_BACKLOG ||
	    stall_ns(backlog) <
		    min(stall_ns(&suspect->blind->placed) / BACKLOG_ONE_IN, MAX_BACKLOG_NS))
		return 0;
	return stall_ns(backlog);
}

static uint64_t urge_to_watch(const struct suspect *suspect, uint64_t now)
{
	uint64_t heat = mw_heat_at(&suspect->tally->heat, now);

	if (suspect->blind || (suspect->sweep && sweep_need(suspect->sweep) != SWEEP_NEEDS_WATCH))
		return 0;
	if (suspect->changes_hands && !is_settled(suspect))
		heat *= UNFINISHED_BONUS;
	return heat / (HALVING_WINDOWS + suspect->nr_windows) + 1;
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

static enum mw_means means_for(const struct suspect *suspect)
{
	if (suspect->routine)
		return MW_MEANS_ROUTINE;
	return is_settled(suspect) ? MW_MEANS_REFINING : MW_MEANS_VERDICTS;
}

static void rank_suspects(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
			  uint64_t (*urge_of)(const struct suspect *, uint64_t),
			  struct choices *choices)
{
	choices->count = 0;
	mw_vec_for_each(entry, &sharing->suspects) {
		const struct suspect *suspect = *entry;
		bool due =
			suspect->due_at <= allowance->now && allowance->means >= means_for(suspect);
		uint64_t urge =
			due && is_active(suspect, allowance) ? urge_of(suspect, allowance->now) : 0;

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
	struct crew crew;

	rank_suspects(sharing, allowance, urge_to_probe, &choices);
	if (!choices.count)
		return false;
	first = choices.items[0].suspect;

	*window = (struct mw_window){
		.kind = MW_WINDOW_PROBE,
		.quota = PROBE_QUOTA,
		.duration_ns = MW_SHORT_WINDOW_NS,
	};
	/* Only its own threads can reach a process's private memory. */
	choose_crew(sharing, first, mw_process_place(first->process, first->ip), allowance, &crew);
	for (unsigned int i = 0; i < crew.count; i++) {
		struct mw_window_thread *thread;

		if (crew.members[i].thread->process != first->process)
			continue;
		thread = add_thread(window, crew.members[i].thread);
		for (unsigned int j = 0; j < choices.count; j++)
			if (choices.items[j].suspect->process == first->process)
				add_probe(thread, choices.items[j].suspect->ip);
	}
	return window->nr_threads;
}

bool mw_sharing_plan(const struct mw_sharing *sharing, const struct mw_allowance *allowance,
		     struct mw_window *window)
{
	/* Probes and watches take turns, as neither leads anywhere without the other. */
	if (sharing->window.kind == MW_WINDOW_PROBE)
		return plan_any_watch(sharing, allowance, window) ||
		       plan_probe(sharing, allowance, window);
	return plan_probe(sharing, allowance, window) || plan_any_watch(sharing, allowance, window);
}

static bool lacks_samples(const struct suspect *suspect)
{
	uint64_t nr_samples = suspect->tally->stall.nr_samples;

	if (!suspect->line)
		return false;
	if (suspect_is_contended(suspect))
		return nr_samples < AMPLE_SAMPLES;
	/* Without breakpoints, samples are all there is to go on, if a second thread gives any. */
	return suspect->refusal && suspect->threads[1].tid && nr_samples < AMPLE_UNWATCHED_SAMPLES;
}

static bool has_tid(const pid_t *tids, unsigned int count, pid_t tid)
{
	for (unsigned int i = 0; i < count; i++)
		if (tids[i] == tid)
			return true;
	return false;
}

unsigned int mw_sharing_plan_boost(const struct mw_sharing *sharing,
				   const struct mw_allowance *allowance, pid_t *tids,
				   unsigned int max_tids)
{
	unsigned int count = 0;

	mw_vec_for_each(entry, &sharing->suspects) {
		const struct suspect *suspect = *entry;

		if (!is_active(suspect, allowance) || !lacks_samples(suspect))
			continue;
		for (unsigned int i = 0; i < MAX_SAMPLED_THREADS && count < max_tids; i++) {
			pid_t tid = suspect->threads[i].tid;

			if (mw_model_thread(sharing->model, tid) && !has_tid(tids, count, tid))
				tids[count++] = tid;
		}
	}
	return count;
}
