// SPDX-License-Identifier: GPL-2.0-only
/* The stream enters here. Samples go on to stage 1; windows and their hits are stage 4. */
#include "detect/sharing/detector.h"

struct mw_sharing *mw_sharing_new(const struct mw_model *model, const struct mw_topology *topology,
				  unsigned int line_size)
{
	struct mw_sharing *sharing = mw_zalloc(sizeof(*sharing));

	sharing->model = model;
	sharing->topology = topology;
	sharing->line_size = line_size;
	sharing->kernel = (struct kernel_lines){ model, topology, line_size };
	tallies_init(&sharing->tallies);
	return sharing;
}

void mw_sharing_free(struct mw_sharing *sharing)
{
	if (!sharing)
		return;
	probe_drop_hits(sharing);
	mw_vec_for_each(suspect, &sharing->suspects)
		suspect_free(*suspect);
	mw_vec_free(&sharing->suspects);
	kernel_lines_uninit(&sharing->kernel);
	locks_uninit(&sharing->locks);
	tallies_uninit(&sharing->tallies);
	free(sharing);
}

static bool find_breakpoint(const struct mw_window *window, const struct mw_access *access,
			    struct hit *hit)
{
	for (hit->thread = 0; hit->thread < window->nr_threads; hit->thread++) {
		const struct mw_window_thread *thread = &window->threads[hit->thread];

		for (hit->breakpoint = 0; hit->breakpoint < thread->nr_breakpoints;
		     hit->breakpoint++)
			if (thread->tid == access->tid &&
			    thread->breakpoints[hit->breakpoint].address == access->cell)
				return true;
	}
	return false;
}

/*
 * If the line was freed and now holds another object, the old one keeps its verdict under an odd
 * position, which no line has. The next sample then starts a fresh tally for the new object.
 */
static void retire_if_reused(struct mw_sharing *sharing, const struct mw_process *process,
			     const struct mw_access *access)
{
	struct suspect *suspect = sharing->watched;

	if (!sharing->watched_evidence || !suspect->line || !suspect->line->settled ||
	    !evidence_is_outdated(suspect->line->evidence, process, access))
		return;
	suspect->tally->key.position |= 1;
	suspect->due_at = UINT64_MAX;
	sharing->watched = NULL;
	sharing->watched_evidence = NULL;
}

static void add_watch_hit(struct mw_sharing *sharing, struct mw_process *process,
			  const struct mw_access *access)
{
	struct hit hit = {
		.time = access->time,
		.task = access->task,
		.core = mw_core_of_access(sharing->topology, access),
		.unplaced_size = access->precision == MW_ADDRESS_IN_CELL ? access->size : 0,
		.write = access->write,
	};

	retire_if_reused(sharing, process, access);
	if (!sharing->watched_evidence || sharing->hits.count == MAX_HITS ||
	    !find_breakpoint(&sharing->window, access, &hit))
		return;
	/* A plain store may never stall, so only its hits tell where its thread runs. */
	if (suspect_is_contended(sharing->watched))
		rivals_note(sharing, access);
	hit.accessor =
		evidence_add_hit(sharing->watched_evidence, process, access, &sharing->window);
	sharing->hits.items[sharing->hits.count++] = hit;
}

void mw_sharing_access(struct mw_sharing *sharing, struct mw_process *process,
		       const struct mw_access *access)
{
	if (access->origin == MW_ORIGIN_SAMPLE)
		intake_timer_sample(sharing, process, access);
	else if (access->origin == MW_ORIGIN_HARDWARE)
		intake_hardware_sample(sharing, process, access);
	else if (access->origin == MW_ORIGIN_WATCH)
		add_watch_hit(sharing, process, access);
	else if (sharing->window_open && sharing->window.kind == MW_WINDOW_PROBE)
		probe_add_hit(sharing, process, access);
}

/* A recording may be damaged, or have been made with another line size. */
static bool is_usable(const struct mw_sharing *sharing, const struct mw_window *window)
{
	if (window->kind > MW_WINDOW_PROBE || window->nr_threads > MW_WINDOW_MAX_THREADS)
		return false;
	for (unsigned int i = 0; i < window->nr_threads; i++)
		if (window->threads[i].nr_breakpoints > MW_NR_BREAKPOINTS)
			return false;
	return window->kind == MW_WINDOW_PROBE || window->line_size == sharing->line_size;
}

void mw_sharing_window_begin(struct mw_sharing *sharing, const struct mw_window *window)
{
	struct tally_key sweep = { TALLY_SWEEP, window->line.backing, window->site };

	/* If the last window never ended, its hits are dropped. */
	probe_drop_hits(sharing);
	sharing->hits.count = 0;
	sharing->watched = NULL;
	sharing->watched_evidence = NULL;
	sharing->window_open = is_usable(sharing, window);
	if (!sharing->window_open)
		return;

	sharing->window = *window;
	sharing->look_began_at = window->begin;
	if (window->kind == MW_WINDOW_PROBE)
		return;

	sharing->watched = suspect_find(
		sharing, window->kind == MW_WINDOW_SWEEP ? sweep : line_key(sharing, window->line));
	if (!sharing->watched || window->refusal)
		return;
	if (window->kind == MW_WINDOW_SWEEP)
		sharing->watched_evidence = sweep_window_begin(sharing->watched->sweep, window);
	else
		sharing->watched_evidence = sharing->watched->line->evidence;
	if (sharing->watched->line)
		line_window_begin(sharing, sharing->watched);
}

static void end_look(struct mw_sharing *sharing, struct suspect *suspect, uint64_t time)
{
	struct mw_window look = sharing->window;

	look.begin = sharing->look_began_at;
	look.end = sharing->look_began_at = max(time, look.begin);
	if (suspect->line)
		line_look_end(suspect, &look, &sharing->hits);
	else
		sweep_look_end(suspect->sweep, &look, &sharing->hits);
	sharing->hits.count = 0;
}

void mw_sharing_window_refill(struct mw_sharing *sharing, uint64_t time)
{
	if (sharing->watched_evidence)
		end_look(sharing, sharing->watched, time);
}

void mw_sharing_window_end(struct mw_sharing *sharing, const struct mw_window *ended)
{
	const struct mw_window *window = &sharing->window;
	struct suspect *suspect = sharing->watched;
	enum outcome outcome;
	struct roll roll;

	if (!sharing->window_open)
		return;
	sharing->window.end = max(ended->end, window->begin);
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		sharing->window.threads[i].absent_ns = ended->threads[i].absent_ns;
		sharing->window.threads[i].waited_ns = ended->threads[i].waited_ns;
	}
	sharing->window_open = false;
	sharing->watched = NULL;
	sharing->watched_evidence = NULL;
	if (window->kind == MW_WINDOW_PROBE)
		probe_end(sharing, window);
	if (!suspect)
		return;

	suspect->refusal = window->refusal;
	if (window->refusal) {
		suspect->due_at = window->end + RETRY_REFUSED_NS;
		return;
	}
	suspect->nr_windows++;
	roll = roll_at(sharing, window->end);
	end_look(sharing, suspect, window->end);
	outcome = suspect->sweep ? sweep_window_end(suspect->sweep, &roll, window) :
				   line_window_end(sharing, suspect, window);
	if (outcome != OUTCOME_PENDING)
		suspect_reschedule(suspect, window->end, outcome == OUTCOME_CONTENDED);
}
