// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stage 4: what execute breakpoints tell: the addresses of an instruction whose samples had none, and
 * whether an instruction walks through memory or jumps about.
 */
#include "detect/sharing/detector.h"

#define MAX_PROBE_HITS (MW_WINDOW_MAX_THREADS * MW_NR_BREAKPOINTS * PROBE_QUOTA)

/* One instruction's hits, in time order. */
struct trail {
	MW_DECLARE_VEC(const struct probe_hit *) hits;
};

void probe_add_hit(struct mw_sharing *sharing, struct mw_process *process,
		   const struct mw_access *access)
{
	struct probe_hit *hit;

	if (sharing->probe_hits.count == (size_t)MAX_PROBE_HITS)
		return;
	hit = mw_vec_push(&sharing->probe_hits);
	*hit = (struct probe_hit){ mw_process_get(process), *access };
	hit->access.stack = (struct mw_stack_copy){};
	hit->access.allocation = NULL;
	hit->access.thread = NULL;
}

void probe_drop_hits(struct mw_sharing *sharing)
{
	mw_vec_for_each(hit, &sharing->probe_hits)
		mw_process_put(hit->process);
	mw_vec_free(&sharing->probe_hits);
}

static bool same_line_and_thread(const struct mw_sharing *sharing, const struct probe_hit *a,
				 const struct probe_hit *b)
{
	return a->access.tid == b->access.tid &&
	       (a->access.address ^ b->access.address) < sharing->line_size;
}

/* Part @first up to @last of @count equal parts. The parts add up exactly. */
static uint64_t part_of(uint64_t whole, size_t first, size_t last, size_t count)
{
	return whole * last / count - whole * first / count;
}

/*
 * Hits in a row on one line are not independent, so each thread and line is one sighting.
 * Returns true if any of the lines is contended.
 */
static bool spread_backlog(struct mw_sharing *sharing, struct charge whole,
			   const struct trail *trail)
{
	const struct stall backlog = whole.stall;
	const struct probe_hit *const *hits = trail->hits.items;
	size_t count = trail->hits.count, done = 0;
	bool contended = false;

	for (size_t i = 0; i < count; i++) {
		size_t before = done;
		unsigned int nr_same = 0;
		struct charge part = whole;
		bool seen = false;

		for (size_t j = 0; j < count && !seen; j++) {
			if (!same_line_and_thread(sharing, hits[i], hits[j]))
				continue;
			seen = j < i;
			done += !seen;
			nr_same += hits[j]->access.address == hits[i]->access.address;
		}
		if (seen)
			continue;
		part.is_steady = nr_same >= MIN_SIGHTINGS;
		part.stall.direct_ns = part_of(backlog.direct_ns, before, done, count);
		part.stall.queued_ns = part_of(backlog.queued_ns, before, done, count);
		part.stall.nr_samples = part_of(backlog.nr_samples, before, done, count);
		contended |= intake_stall(sharing, hits[i]->process, &hits[i]->access, &part);
	}
	return contended;
}

/* If most hits are on lines that have yet to be weighed, returns the address of one; otherwise 0. */
static uint64_t stranding_address(const struct mw_sharing *sharing, const struct trail *trail)
{
	size_t nr_stranded = 0;
	uint64_t address = 0;

	mw_vec_for_each(hit, &trail->hits) {
		const struct mw_access *access = &(*hit)->access;

		if (intake_has_weighed(sharing, (*hit)->process, access->ip, access->address))
			continue;
		nr_stranded++;
		address = access->address;
	}
	return 2 * nr_stranded > trail->hits.count ? address : 0;
}

static enum stride stride_of(const struct trail *trail)
{
	unsigned int nr_steps = 0, nr_steady = 0;
	uint64_t previous_step = 0;

	for (size_t i = 0; i < trail->hits.count; i++) {
		const struct mw_access *from = &trail->hits.items[i]->access;
		size_t next = i + 1;
		uint64_t step;

		while (next < trail->hits.count && trail->hits.items[next]->access.tid != from->tid)
			next++;
		if (next == trail->hits.count)
			continue;
		step = trail->hits.items[next]->access.address - from->address;
		nr_steady += step == previous_step || step + NEARBY_STRIDE <= 2 * NEARBY_STRIDE;
		nr_steps++;
		previous_step = step;
	}
	if (nr_steps < 2)
		return STRIDE_UNKNOWN;
	return 2 * nr_steady > nr_steps ? STRIDE_STEADY : STRIDE_SCATTERED;
}

/* Whether some thread ran the instruction twice in quick succession, not counting the traps. */
static bool runs_often(const struct mw_sharing *sharing, const struct mw_window *window,
		       const struct trail *trail)
{
	const struct probe_hit *end = sharing->probe_hits.items + sharing->probe_hits.count;

	mw_vec_for_each(entry, &trail->hits) {
		const struct mw_access *from = &(*entry)->access;
		uint64_t allowed_ns = RARE_GAP_NS;

		for (const struct probe_hit *hit = *entry + 1; hit < end; hit++) {
			if (hit->access.tid != from->tid)
				continue;
			allowed_ns += PROBE_TRAP_TOLERANCE * window->trap_ns;
			if (hit->access.ip == from->ip &&
			    hit->access.time - from->time <= allowed_ns)
				return true;
		}
	}
	return false;
}

/* Where most of the stall that a probe is about to place has been. */
static uint64_t main_site(const struct suspect *suspect)
{
	const struct portion *largest = suspect->portions.items;

	mw_vec_for_each(portion, &suspect->portions)
		if (portion->ns > largest->ns)
			largest = portion;
	return largest ? largest->site : 0;
}

/* Whether one of its threads has been far from where a probe first caught it. */
static bool has_moved_far(struct blind *blind, const struct trail *trail)
{
	mw_vec_for_each(hit, &trail->hits) {
		const struct mw_access *access = &(*hit)->access;

		if (!blind->first_tid) {
			blind->first_tid = access->tid;
			blind->first_address = access->address;
		}
		if (access->tid == blind->first_tid &&
		    mw_distance(access->address, blind->first_address) > ROAMING_BYTES)
			return true;
	}
	return blind->roams;
}

bool probe_has_stranded(const struct mw_sharing *sharing, const struct suspect *suspect)
{
	const struct blind *blind = suspect->blind;

	return blind->stranded_ns && suspect->may_be_shared &&
	       is_costly(blind->stranded_ns + stall_ns(&suspect->tally->stall), suspect->process) &&
	       !intake_has_weighed(sharing, suspect->process, suspect->ip, blind->stranded_at);
}

static bool any_was_present(const struct mw_window *window)
{
	for (unsigned int i = 0; i < window->nr_threads; i++)
		if (thread_was_present(window, &window->threads[i]))
			return true;
	return false;
}

static void conclude_blind(struct mw_sharing *sharing, const struct mw_window *window,
			   struct suspect *suspect, const struct trail *trail)
{
	struct charge backlog = { suspect->tally->stall, main_site(suspect), suspect->ip };
	struct blind *blind = suspect->blind;
	unsigned int nr_trials;

	suspect->refusal = window->refusal;
	suspect->nr_windows += !window->refusal;
	if (!trail->hits.count) {
		/* Other hits show that the threads were at work. Without any, it gets a longer try. */
		if (sharing->probe_hits.count || window->refusal || any_was_present(window))
			blind->is_rare = !backlog.stall.direct_ns && !stall_ns(&blind->placed) &&
					 !window->refusal &&
					 (sharing->probe_hits.count || suspect->nr_misses);
		suspect_reschedule(suspect, window->end + (window->refusal ? RETRY_PROBE_NS : 0),
				   false);
		suspect->routine |= blind->is_rare;
		return;
	}
	suspect->nr_misses = 0;
	stall_add(&blind->placed, &backlog.stall);
	suspect->tally->stall = (struct stall){};
	/* A store that seldom runs, or is to the stack frame, was blamed only for being near a wait. */
	blind->is_rare = !backlog.stall.direct_ns && (!runs_often(sharing, window, trail) ||
						      trail->hits.items[0]->access.stack_relative);
	if (blind->is_rare || !runs_often(sharing, window, trail)) {
		backlog.stall.queued_ns = 0;
		backlog.stall.nr_samples = backlog.stall.direct_ns ? backlog.stall.nr_samples : 0;
	}
	blind->roams = has_moved_far(blind, trail) && blind->placed.direct_ns * ROAMING_ONE_IN >=
							      mw_process_cpu_ns(suspect->process);
	/* The lines that become suspects now must not evict this one. */
	sharing->tracing = suspect;
	if (backlog.stall.nr_samples && spread_backlog(sharing, backlog, trail))
		suspect->changes_hands = true;
	sharing->tracing = NULL;
	blind->stranded_at = backlog.stall.nr_samples ? stranding_address(sharing, trail) : 0;
	blind->stranded_ns = blind->stranded_at ? blind->stranded_ns + stall_ns(&backlog.stall) : 0;
	nr_trials = blind->roams || probe_has_stranded(sharing, suspect) ? ROAMING_PROBES :
									   TRIAL_PROBES;
	suspect->routine = !suspect->changes_hands && (suspect->nr_windows >= nr_trials ||
						       (blind->is_rare && suspect->nr_windows > 1));
}

static void conclude_sweeps(struct mw_sharing *sharing, const struct mw_window *window,
			    const struct mw_process *process, uint64_t ip,
			    const struct trail *trail)
{
	enum stride stride = stride_of(trail);

	mw_vec_for_each(entry, &sharing->suspects) {
		struct suspect *suspect = *entry;

		if (!suspect->sweep || suspect->sweep->stride == STRIDE_STEADY ||
		    suspect->tally->key.position != sweep_key(process, ip, 0).position)
			continue;
		suspect->sweep->stride = stride;
		if (sweep_need(suspect->sweep) != SWEEP_NEEDS_PROBE)
			continue;
		suspect->refusal = window->refusal;
		suspect->due_at = window->end +
				  (stride == STRIDE_UNKNOWN ? RETRY_PROBE_NS : RETRY_SCATTERED_NS);
	}
}

/* All threads of a probe are of one process, and have the same breakpoints. */
void probe_end(struct mw_sharing *sharing, const struct mw_window *window)
{
	const struct mw_window_thread *thread = &window->threads[0];
	const struct mw_process *process = mw_model_process(sharing->model, thread->pid);

	for (unsigned int i = 0; process && i < thread->nr_breakpoints; i++) {
		uint64_t ip = thread->breakpoints[i].address;
		struct suspect *blind = suspect_find(sharing, blind_key(process, ip));
		struct trail trail = {};

		mw_vec_for_each(hit, &sharing->probe_hits)
			if (hit->access.ip == ip && hit->process == process)
				*mw_vec_push(&trail.hits) = hit;
		if (blind)
			conclude_blind(sharing, window, blind, &trail);
		conclude_sweeps(sharing, window, process, ip, &trail);
		wait_probe_end(sharing, window, process, ip);
		mw_vec_free(&trail.hits);
	}
	probe_drop_hits(sharing);
}
