// SPDX-License-Identifier: GPL-2.0-only
/* Stage 3: which threads a window watches, when there are more than it has room for. */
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

bool is_idle(const struct mw_allowance *allowance, uint64_t sampled_at)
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

/**
 * struct call - who is wanted for a window
 * @evidence: of its line, or NULL if nothing is known of that yet
 * @users: of a specimen, as samples have shown them; NULL for other windows
 * @has_rivals: the threads that may contend are known
 * @words: one bit for each word of the line that will be watched
 */
struct call {
	const struct mw_sharing *sharing;
	const struct suspect *suspect;
	const struct mw_allowance *allowance;
	struct mw_place place;
	const struct evidence *evidence;
	const pid_t *users;
	struct exemption exemption;
	bool has_rivals;
	unsigned int words;
};

static bool is_known_user(const struct call *call, pid_t tid)
{
	if (call->users && (tid == call->users[0] || tid == call->users[1]))
		return true;
	for (unsigned int i = 0; !call->users && i < MAX_SAMPLED_THREADS; i++)
		if (call->suspect->threads[i].tid == tid)
			return true;
	return call->evidence && evidence_favourite(call->evidence, tid) >= 0;
}

/* The top bits of a rank are its class, and the others order the threads within that. */
static uint64_t rank_in_class(unsigned int class, uint32_t order)
{
	return (uint64_t) class << 32 | order;
}

/* Writers first, since the others cannot contend without one. */
static uint64_t rank_as_user(const struct call *call, pid_t tid)
{
	return rank_in_class(!call->evidence || !evidence_has_writer(call->evidence, tid),
			     mw_hash(call->allowance->now, tid));
}

/*
 * First those that have yet to be watched on these words, so that a writer that never stalls gets its turn.
 * Threads that were started one after the other tend to get data that lies side by side.
 */
static uint64_t rank_as_guest(const struct call *call, const struct mw_thread *thread)
{
	struct roll roll = roll_at(call->sharing, call->allowance->now);
	bool is_new = !call->evidence ||
		      census_lacks(&call->evidence->census, thread->tid, call->sharing->line_size) &
			      call->words;
	const struct mw_table *exempt = call->exemption.peers;
	pid_t near = call->users ? call->users[0] : call->suspect->threads[0].tid;
	uint64_t distance = mw_distance(thread->tid, near);

	/* The nearest of those stay in the crew, so that they are watched on all of a specimen's bytes. */
	if (exempt && mw_table_get(exempt, thread->tid))
		return rank_in_class(distance > GUESTS_A_WINDOW ? 2 : 0, distance);
	if (is_new && call->words)
		return rank_in_class(!thread_is_busy(&roll, thread), distance);
	return rank_in_class(2, mw_hash(call->allowance->now, thread->tid));
}

static bool is_member(const struct crew *crew, const struct mw_thread *thread)
{
	for (unsigned int i = 0; i < crew->count; i++)
		if (crew->members[i].thread == thread)
			return true;
	return false;
}

/* The address of the wanted place, if it lies in the mapping that @seen has used; otherwise 0. */
static uint64_t address_like(const struct call *call, const struct mw_accessor *seen)
{
	struct mw_place place = mw_process_place(seen->process, seen->line_address);
	uint64_t address = seen->line_address + (call->place.offset - place.offset);

	return mw_place_equal(mw_process_place(seen->process, address), call->place) ? address : 0;
}

/* A process may map the same memory twice, and a breakpoint sees only the address that is used. */
static uint64_t address_in_use(const struct call *call, const struct mw_process *process)
{
	const struct mw_accessor *example = &call->suspect->example;

	if (!mw_place_is_shared(call->place))
		return mw_process_address(process, call->place);
	for (size_t i = 0; call->evidence && i < call->evidence->accessors.count; i++) {
		const struct mw_accessor *seen = &call->evidence->accessors.items[i];
		uint64_t address = seen->process == process ? address_like(call, seen) : 0;

		if (address)
			return address;
	}
	return (example->process == process ? address_like(call, example) : 0) ?:
		       mw_process_address(process, call->place);
}

/* Gives 0 for a thread that cannot be watched, or is not worth it. */
static uint64_t address_for(const struct call *call, const struct mw_thread *thread)
{
	const struct mw_process *process = thread->process;
	uint64_t unsampled_ns = mw_since(call->allowance->now, thread->active_at);

	/* A main thread that only waits for the others would add its set-up to every early window. */
	if (!thread->heat.value &&
	    process->nr_samples >= (uint64_t)SLEEPER_SAMPLES * process->nr_threads &&
	    unsampled_ns > SLEEPER_SAMPLES * call->sharing->period_ns * process->nr_threads +
				   call->allowance->unsampled_ns)
		return 0;
	if (is_idle(call->allowance, thread->active_at) ||
	    thread->process->study == MW_STUDY_NOTHING)
		return 0;
	return address_in_use(call, process);
}

static bool gets_a_seat(const struct call *call, const struct crew *crew,
			const struct candidate *guest, unsigned int nr_before)
{
	if (guest->rank < rank_in_class(1, 0) || is_known_user(call, guest->thread->tid))
		return true;
	if (call->has_rivals)
		return nr_before < GUESTS_A_WINDOW;
	/* A census gains little from a thread that it does not need, and few of many get a CPU. */
	return guest->rank < rank_in_class(2, 0) || !call->exemption.owner ||
	       crew->count < SEATS_A_CPU * call->sharing->topology->nr_cpus;
}

/* The known users get half of the seats, and the others go round. Each thread costs its set-up. */
static void choose_crew(const struct call *call, struct crew *crew)
{
	const struct mw_table *threads = &call->sharing->model->threads;
	const struct mw_thread *thread;
	struct crew guests = {};

	crew->count = 0;
	mw_table_for_each(thread, threads) {
		uint64_t address = address_for(call, thread);

		if (address && is_known_user(call, thread->tid))
			enlist(crew, (struct candidate){ thread, address,
							 rank_as_user(call, thread->tid) });
	}
	crew->count = min(crew->count, MW_WINDOW_MAX_THREADS / 2);
	mw_table_for_each(thread, threads) {
		uint64_t address = address_for(call, thread);

		if (address && !is_member(crew, thread))
			enlist(&guests,
			       (struct candidate){ thread, address, rank_as_guest(call, thread) });
	}
	for (unsigned int i = 0; i < guests.count && crew->count < MW_WINDOW_MAX_THREADS; i++)
		if (gets_a_seat(call, crew, &guests.members[i], i))
			crew->members[crew->count++] = guests.members[i];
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

/* While a line may still be one thread's own, or only read, its census goes faster without them. */
static bool needs_favourites(const struct evidence *evidence)
{
	return evidence->has_two_users && evidence_has_writer(evidence, 0);
}

static struct cell cell_of_owner(const struct evidence *evidence, pid_t tid, struct cell otherwise)
{
	int offset = evidence ? evidence_favourite(evidence, tid) : -1;

	if (offset < 0 && evidence && evidence->coverage.used)
		offset = (int)mw_first_byte(evidence->coverage.used);
	return offset < 0 ? otherwise : coverage_cell_at(&evidence->coverage, offset);
}

void crew_for_watch(const struct mw_sharing *sharing, const struct suspect *suspect,
		    const struct mw_allowance *allowance, struct cell common[MW_NR_BREAKPOINTS],
		    struct mw_window *window)
{
	struct call call = { sharing, suspect, allowance, window->line };
	const struct sweep *sweep = suspect->sweep;
	struct roll roll = roll_at(sharing, allowance->now);
	pid_t users[2];
	struct crew crew;

	call.evidence = sweep ? sweep->specimen : suspect->line->evidence;
	if (sweep) {
		sweep_choose_users(sweep, window, users);
		call.users = users;
	}
	call.exemption = sweep ? sweep_exemption(sweep, window) :
				 (struct exemption){ evidence_owner(call.evidence) };
	if (call.evidence && (call.exemption.owner || !evidence_has_writer(call.evidence, 0)) &&
	    !window->ahead)
		census_choose(&call.evidence->census, &roll, window, call.exemption, common);
	if (call.exemption.owner && suspect->line)
		window->quota = SURVEY_QUOTA;
	for (unsigned int i = 0; i < MW_NR_BREAKPOINTS; i++)
		call.words |= 1U << common[i].offset / MW_BREAKPOINT_MAX_SIZE;
	call.has_rivals = suspect->line && line_has_rivals(suspect) &&
			  (window->refill_ns || !suspect->changes_hands);
	choose_crew(&call, &crew);

	for (const struct candidate *member = crew.members; member < crew.members + crew.count;
	     member++) {
		struct mw_window_thread *thread = add_thread(window, member->thread);
		struct cell cells[MW_NR_BREAKPOINTS];

		thread->own_stack =
			is_on_stack(member->thread->process, member->thread->sp, member->address) ||
			(member->thread->process->has_goroutines && suspect->is_on_own_stack);
		memcpy(cells, common, sizeof(cells));
		if (call.evidence && needs_favourites(call.evidence))
			keep_favourite(call.evidence, thread->tid, cells);
		/* Of a line's only user, it is enough to know that it came by. */
		if (thread->tid == call.exemption.owner)
			cells[0] = cell_of_owner(call.evidence, thread->tid, cells[0]);
		for (unsigned int i = 0;
		     i < (thread->tid == call.exemption.owner ? 1 : MW_NR_BREAKPOINTS); i++)
			thread->breakpoints[thread->nr_breakpoints++] =
				(struct mw_breakpoint){ member->address + cells[i].offset,
							cells[i].size };
	}
}

void crew_for_probe(const struct mw_sharing *sharing, const struct suspect *suspect,
		    const struct mw_allowance *allowance, struct mw_window *window)
{
	/* Only its own threads can reach a process's private memory. */
	struct call call = { sharing, suspect, allowance,
			     mw_process_place(suspect->process, suspect->ip) };
	struct crew crew;

	choose_crew(&call, &crew);
	for (unsigned int i = 0; i < crew.count; i++)
		if (crew.members[i].thread->process == suspect->process)
			add_thread(window, crew.members[i].thread);
}
