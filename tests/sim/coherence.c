// SPDX-License-Identifier: GPL-2.0-only
/*
 * The MESI model. A line is served to one core at a time, so waits queue. The directory changes as soon
 * as a request is made, and the line's data arrives when the requests before it have been served.
 */
#include <string.h>

#include "machine.h"

#define CROSS_SOCKET_NS 220.0
/* A line that is already shared needs no write-back, so further readers follow each other faster. */
#define SHARED_SERVICE_PART 0.25
/* A store stalls only when the store buffer has run this far ahead. */
#define STORE_BUFFER_NS 1000.0
/* A core runs ahead by only so many accesses to a line that is being taken from it. */
#define MAX_ACCESSES_AHEAD 12
#define SPIN_NS 20.0
/* A step that visits more than this misses the caches whatever other cores do. */
#define CACHE_SIZE (UINT64_C(1) << 20)
#define DRAM_NS 90.0
#define PREFETCHED_NS 4.0

/* How many accesses are played: one for so much of the time since the last play, within these limits. */
#define NS_AN_ACCESS 3000
#define MAX_ACCESSES 100000
#define MIN_ACCESSES_A_STEP 6
/* The first ones find the lines where the threads that ran before have left them. */
#define WARM_UP_ONE_IN 3

/* For a line that is in the core's own cache. */
static const double hit_ns[SIM_NR_OPS] = {
	[SIM_LOAD] = 0.1,     [SIM_CHASE] = 1, [SIM_INCREMENT] = 0.1,
	[SIM_LOCKED_ADD] = 5, [SIM_LOCK] = 5,  [SIM_UNLOCK] = 5,
};

/**
 * struct line - its entry in the directory. One copy is Modified or Exclusive, and more are Shared.
 * @supplier: the core that got it last, for the thread @fetcher
 * @play: the time of the play that @free_at and @holder belong to
 * @free_at: when the requests so far have been served
 * @holder: of the lock in it
 */
struct line {
	unsigned int nr_copies;
	unsigned int supplier;
	const struct sim_thread *fetcher;
	bool was_written;
	uint64_t play;
	double free_at;
	const struct sim_thread *holder;
	uint64_t copies[SIM_MAX_CORES / 64];
};

/**
 * struct player - a running thread, for the length of one play
 * @kept: the line that it last fetched. It can use that @nr_kept more times until @kept_until, even if
 *	  another core has asked for it, since taking it away takes as long as a transfer.
 * @stored_at: when its store buffer will be empty
 * @sums: of @nr_rounds, which count each try for a lock
 */
struct player {
	struct sim_thread *thread;
	unsigned int core;
	unsigned int step;
	const struct line *kept;
	double kept_until;
	unsigned int nr_kept;
	bool kept_for_writing;
	bool is_warm;
	double stored_at;
	struct sim_pace sums;
	unsigned int nr_rounds;
};

/* The queue of these is a binary heap that starts at index 1. */
struct move {
	double time;
	struct player *player;
};

static void sift_down(struct move *heap, size_t count, size_t at)
{
	struct move moved = heap[at];

	for (size_t child; (child = 2 * at) <= count; at = child) {
		child += child < count && heap[child + 1].time < heap[child].time;
		if (heap[child].time >= moved.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static struct line *line_at(struct sim_machine *machine, uint64_t address)
{
	struct line *line = mw_table_get(&machine->lines, address / MW_LINE_SIZE);

	if (!line) {
		line = mw_zalloc(sizeof(*line));
		mw_table_set(&machine->lines, address / MW_LINE_SIZE, line);
	}
	if (line->play != machine->now) {
		line->play = machine->now;
		line->free_at = 0;
		line->holder = NULL;
	}
	return line;
}

static bool has_copy(const struct player *player, const struct line *line)
{
	return line->copies[player->core / 64] >> player->core % 64 & 1;
}

/*
 * Some misses happen only once: on a line that nobody writes, or one that has stayed behind when its thread
 * moved or lost its CPU. They count as free, since a pace would repeat them in every round.
 */
static bool is_single_miss(const struct sim_machine *machine, const struct player *player,
			   const struct line *line)
{
	const struct sim_thread *last = line->fetcher;

	return !line->was_written || machine->running[last->cpu] != last ||
	       (last == player->thread && line->nr_copies == 1);
}

/* Returns when the player has the line. */
static double fetch(const struct sim_machine *machine, struct player *player, struct line *line,
		    bool write, double now)
{
	bool is_near = line->supplier / SIM_CORES_A_SOCKET == player->core / SIM_CORES_A_SOCKET;
	double transfer_ns = is_near ? machine->program->transfer_ns : CROSS_SOCKET_NS;
	double start = max(now, line->free_at);

	if (player->kept == line && now < player->kept_until && player->nr_kept &&
	    (player->kept_for_writing || !write)) {
		player->nr_kept--;
		return now;
	}
	if (has_copy(player, line) && (!write || line->nr_copies == 1))
		return now;
	if (is_single_miss(machine, player, line))
		transfer_ns = 0;
	line->fetcher = player->thread;
	line->was_written |= write;
	line->free_at =
		start + transfer_ns * (!write && line->nr_copies > 1 ? SHARED_SERVICE_PART : 1);
	if (write) {
		memset(line->copies, 0, sizeof(line->copies));
		line->nr_copies = 0;
	}
	line->copies[player->core / 64] |= UINT64_C(1) << player->core % 64;
	line->nr_copies++;
	line->supplier = player->core;
	player->kept = line;
	player->nr_kept = MAX_ACCESSES_AHEAD;
	player->kept_for_writing = write;
	player->kept_until = start + transfer_ns + machine->program->transfer_ns;
	return start + transfer_ns;
}

static bool overflows_cache(const struct sim_step *step)
{
	return step->count * min(step->stride, MW_LINE_SIZE) > CACHE_SIZE;
}

static double uncontended_ns(const struct sim_step *step)
{
	if (!overflows_cache(step))
		return hit_ns[step->op];
	return hit_ns[step->op] + (step->at_random ? DRAM_NS : PREFETCHED_NS);
}

/* A store goes on without its line. A locked operation waits for its own, and for all stores before it. */
static double wait_for(const struct sim_machine *machine, struct player *player, struct line *line,
		       enum sim_op op, double now)
{
	/* If its load finds a copy, an increment lacks only what a store does. */
	bool only_stores = op == SIM_STORE || (op == SIM_INCREMENT && has_copy(player, line));
	double arrival = fetch(machine, player, line, op >= SIM_STORE, now), wait;

	if (op >= SIM_LOCKED_ADD)
		return max(arrival, player->stored_at) - now;
	if (!only_stores || arrival == now)
		return arrival - now;
	wait = max(player->stored_at - now - STORE_BUFFER_NS, 0);
	player->stored_at = max(player->stored_at, arrival);
	return wait;
}

/* False if the player has to try again. */
static bool pass_lock(const struct player *player, struct line *line, enum sim_op op)
{
	if (op == SIM_LOCK && line->holder)
		return false;
	if (op >= SIM_LOCK)
		line->holder = op == SIM_LOCK ? player->thread : NULL;
	return true;
}

/* Returns how long the step takes. */
static double play_step(struct sim_machine *machine, struct player *player, double now)
{
	struct sim_thread *thread = player->thread;
	unsigned int index = player->step;
	const struct sim_step *step = &thread->job->script->steps[index];
	double lost_ns = 0, access_ns, work_ns;
	bool passed = true;

	if (!overflows_cache(step)) {
		struct line *line = line_at(
			machine, sim_address(machine, thread, index, thread->played_rounds));

		lost_ns = wait_for(machine, player, line, step->op, now);
		passed = pass_lock(player, line, step->op);
	}
	access_ns = uncontended_ns(step) + lost_ns;
	/* It varies, or the threads would fall into a rhythm that real ones cannot keep. */
	work_ns = (passed ? step->work_ns : SPIN_NS) * sim_between(&machine->random, 0.8, 1.2);
	player->sums.access_ns[index] += access_ns;
	player->sums.work_ns[index] += work_ns;
	player->sums.lost_ns += lost_ns;
	player->nr_rounds += !index;
	if (passed && ++player->step == thread->job->script->nr_steps) {
		player->step = 0;
		thread->played_rounds++;
	}
	return access_ns + work_ns;
}

static void set_pace(struct sim_thread *thread, const struct sim_pace *sums, unsigned int nr_rounds)
{
	struct sim_pace *pace = &thread->pace;

	*pace = (struct sim_pace){ .lost_ns = sums->lost_ns / nr_rounds };
	for (unsigned int i = 0; i < thread->job->script->nr_steps; i++) {
		pace->access_ns[i] = sums->access_ns[i] / nr_rounds;
		pace->work_ns[i] = sums->work_ns[i] / nr_rounds;
		pace->round_ns += pace->access_ns[i] + pace->work_ns[i];
	}
}

/* It stands if the play ends before the thread's first move. */
static void set_uncontended_pace(struct sim_thread *thread)
{
	const struct sim_script *script = thread->job->script;
	struct sim_pace alone = {};

	for (unsigned int i = 0; i < script->nr_steps; i++) {
		alone.access_ns[i] = uncontended_ns(&script->steps[i]);
		alone.work_ns[i] = script->steps[i].work_ns;
	}
	set_pace(thread, &alone, 1);
}

static void play(struct sim_machine *machine, struct move *heap, size_t count, uint64_t nr_accesses)
{
	for (size_t at = count / 2; at; at--)
		sift_down(heap, count, at);
	for (uint64_t i = 0; i < nr_accesses; i++) {
		struct player *player = heap[1].player;

		if (!player->is_warm && !player->step && i >= nr_accesses / WARM_UP_ONE_IN) {
			player->is_warm = true;
			player->sums = (struct sim_pace){};
			player->nr_rounds = 0;
		}
		heap[1].time += play_step(machine, player, heap[1].time);
		sift_down(heap, count, 1);
	}
}

void sim_find_paces(struct sim_machine *machine)
{
	struct player *players = mw_zalloc(machine->nr_cpus * sizeof(*players));
	struct move *heap = mw_zalloc((machine->nr_cpus + 1) * sizeof(*heap));
	uint64_t nr_accesses = min((machine->now - machine->paced_at) / NS_AN_ACCESS, MAX_ACCESSES);
	size_t count = 0, nr_steps = 0;

	for (unsigned int cpu = 0; cpu < machine->nr_cpus; cpu++) {
		struct sim_thread *thread = machine->running[cpu];

		if (!thread || !thread->role)
			continue;
		set_uncontended_pace(thread);
		players[count] = (struct player){ thread, sim_core_of(machine, cpu) };
		heap[count + 1] =
			(struct move){ sim_between(&machine->random, 0, thread->pace.round_ns),
				       &players[count] };
		nr_steps += thread->job->script->nr_steps;
		count++;
	}
	if (count)
		play(machine, heap, count, max(nr_accesses, MIN_ACCESSES_A_STEP * nr_steps));
	for (const struct player *player = players; player < players + count; player++)
		if (player->nr_rounds)
			set_pace(player->thread, &player->sums, player->nr_rounds);
	machine->paced_at = machine->now;
	machine->needs_pacing = false;
	free(heap);
	free(players);
}

void sim_forget_lines(struct sim_machine *machine)
{
	struct line *line;

	mw_table_for_each(line, &machine->lines)
		free(line);
	mw_table_free(&machine->lines);
}
