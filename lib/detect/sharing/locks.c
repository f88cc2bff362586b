// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "detect/sharing/locks.h"
#include "detect/sharing/role.h"
#include "detect/sharing/thresholds.h"

/* What one thread has spent at a word or in a spinning loop. */
struct visitor {
	pid_t tid;
	uint64_t waiting_ns;
	uint64_t waking_ns;
	uint64_t nr_found_asleep;
};

struct visitors {
	MW_DECLARE_VEC(struct visitor) list;
	uint64_t ns;
};

/**
 * struct word - one that futex calls were on
 * @usual_value: the one that most of its @nr_waits expect, if any is; @lead is by how many it leads the others
 * @has_turns: one thread has both waited and woken others
 */
struct word {
	struct mw_place place;
	struct visitors visitors;
	uint64_t nr_waits;
	uint64_t lead;
	uint8_t usual_value;
	bool has_wakes;
	bool has_turns;
};

/* A spinning loop, with one set of pointers in the registers. @process_id is 0 in the kernel. */
struct spin {
	uint64_t process_id;
	uint64_t ip;
	struct mw_frame_regs frame;
	struct visitors visitors;
};

/* A thread that was glanced at, and how often it was found asleep. Nothing was watched for @paused_ns. */
struct sleeper {
	pid_t pid;
	pid_t tid;
	uint64_t born_at;
	uint64_t first_at;
	uint64_t last_at;
	uint64_t first_awake_ns;
	uint64_t last_awake_ns;
	uint64_t nr_found_asleep;
	uint64_t paused_ns;
	bool was_paused;
	bool was_in_futex;
};

void locks_uninit(struct locks *locks)
{
	struct sleeper *sleeper;
	struct word *word;
	struct spin *spin;

	mw_table_for_each(word, &locks->words) {
		mw_vec_free(&word->visitors.list);
		free(word);
	}
	mw_table_for_each(spin, &locks->spins) {
		mw_vec_free(&spin->visitors.list);
		free(spin);
	}
	mw_table_for_each(sleeper, &locks->sleepers)
		free(sleeper);
	mw_table_free(&locks->words);
	mw_table_free(&locks->spins);
	mw_table_free(&locks->sleepers);
}

static struct visitor *find_visitor(const struct visitors *visitors, pid_t tid)
{
	mw_vec_for_each(visitor, &visitors->list)
		if (visitor->tid == tid)
			return visitor;
	return NULL;
}

/* In a full list, the last one stands for all who come later. */
static struct visitor *visit(struct visitors *visitors, pid_t tid, uint64_t ns)
{
	struct visitor *visitor = find_visitor(visitors, tid);

	visitors->ns += ns;
	if (visitor)
		return visitor;
	if (visitors->list.count < MAX_LOCK_USERS)
		mw_vec_push(&visitors->list)->tid = tid;
	return &visitors->list.items[visitors->list.count - 1];
}

static uint64_t key_of(struct mw_place place)
{
	return mw_hash(place.backing, place.offset);
}

static struct word *word_at(struct locks *locks, struct mw_place place)
{
	struct word *word = mw_table_get(&locks->words, key_of(place)), *other;

	if (word)
		return word;
	if (locks->words.count == MAX_FUTEX_WORDS)
		mw_table_for_each(other, &locks->words)
			word = !word || other->visitors.ns < word->visitors.ns ? other : word;
	if (word) {
		mw_table_remove(&locks->words, key_of(word->place));
		mw_vec_free(&word->visitors.list);
	} else {
		word = mw_zalloc(sizeof(*word));
	}
	*word = (struct word){ place };
	mw_table_set(&locks->words, key_of(place), word);
	return word;
}

/*
 * A thread waits for a lock while its word has the one value that means "taken", and later wakes the next. One
 * that waits for work, at a condition variable, a semaphore or a barrier, expects a zero or the latest of a series.
 * Where one thread hogs a lock, the others' wakes are too rare to be sampled, and only the value itself tells.
 */
static bool is_lock(const struct word *word)
{
	bool is_taken = word->has_wakes && word->usual_value == mw_futex_hash(TAKEN_WITH_WAITERS);

	return (word->has_turns || is_taken) && word->usual_value &&
	       word->nr_waits >= MIN_LOCK_WAITS &&
	       word->lead * USUAL_VALUE_LEAD_ONE_IN >= word->nr_waits;
}

enum futex_use locks_add_call(struct locks *locks, const struct mw_process *process,
			      const struct mw_access *access, const struct mw_futex *futex)
{
	struct word *word = word_at(locks, mw_process_place(process, futex->word));
	struct visitor *visitor = visit(&word->visitors, access->tid, access->period_ns);

	if (futex->op == MW_FUTEX_WAIT) {
		visitor->waiting_ns += access->period_ns;
		word->nr_waits++;
		/* Boyer and Moore's vote for a majority. */
		word->usual_value = word->lead ? word->usual_value : futex->value;
		word->lead += futex->value == word->usual_value ? 1 : -1;
	} else {
		visitor->waking_ns += access->period_ns;
		word->has_wakes = true;
	}
	word->has_turns |= visitor->waiting_ns && visitor->waking_ns;
	if (is_lock(word))
		return FUTEX_OF_LOCK;
	return word->has_wakes && word->nr_waits ? FUTEX_OF_SIGNAL : FUTEX_DOUBTFUL;
}

void locks_add_spin(struct locks *locks, const struct mw_process *process,
		    const struct mw_access *pause)
{
	uint64_t process_id = pause->in_kernel ? 0 : process->id;
	uint64_t key = mw_hash(mw_hash(process_id, pause->ip), pause->in_kernel ? 0 : pause->tid);
	struct spin *spin = mw_table_get(&locks->spins, key);

	if (!spin && locks->spins.count == MAX_SPINS)
		return;
	if (!spin) {
		spin = mw_zalloc(sizeof(*spin));
		*spin = (struct spin){ process_id, pause->ip };
		mw_table_set(&locks->spins, key, spin);
	}
	if (!pause->in_kernel)
		spin->frame = pause->frame;
	visit(&spin->visitors, pause->tid, pause->period_ns)->waiting_ns += pause->period_ns;
}

void locks_add_glance(struct locks *locks, const struct mw_thread *thread, uint64_t time,
		      const struct mw_glance *glance)
{
	struct sleeper *sleeper = mw_table_get(&locks->sleepers, thread->tid);
	struct word *word;

	if (!glance->posture || (!sleeper && locks->sleepers.count == MAX_SLEEPERS))
		return;
	if (!sleeper) {
		sleeper = mw_zalloc(sizeof(*sleeper));
		*sleeper = (struct sleeper){ thread->process->pid, thread->tid, thread->born_at,
					     time, .first_awake_ns = glance->awake_ns };
		mw_table_set(&locks->sleepers, thread->tid, sleeper);
	}
	sleeper->paused_ns += sleeper->was_paused ? mw_since(time, sleeper->last_at) : 0;
	sleeper->was_paused = false;
	sleeper->last_at = time;
	sleeper->last_awake_ns = glance->awake_ns;
	sleeper->nr_found_asleep += glance->posture == MW_POSTURE_ASLEEP;
	if (glance->futex.op != MW_FUTEX_WAIT)
		return;
	sleeper->was_in_futex = true;
	word = word_at(locks, mw_process_place(thread->process, glance->futex.word));
	visit(&word->visitors, thread->tid, 0)->nr_found_asleep++;
}

void locks_note_pause(struct locks *locks, pid_t pid)
{
	struct sleeper *sleeper;

	mw_table_for_each(sleeper, &locks->sleepers)
		sleeper->was_paused |= sleeper->pid == pid;
}

static void add_waiter(struct mw_lock_cost *cost, pid_t tid, uint64_t ns)
{
	mw_vec_for_each(waiter, &cost->waiters) {
		if (waiter->tid == tid) {
			waiter->ns += ns;
			return;
		}
	}
	if (ns)
		*mw_vec_push(&cost->waiters) = (struct mw_waiter){ tid, ns };
}

/* Marks the word's users if it is a lock's. A condition variable may lie on the same line. */
static bool is_lock_of(const struct word *word, struct mw_conflict *conflict,
		       unsigned int line_size)
{
	uint64_t offset = word->place.offset - conflict->line.offset;
	bool found = false;

	if (conflict->in_kernel || word->place.backing != conflict->line.backing ||
	    offset >= line_size)
		return false;
	mw_vec_for_each(accessor, &conflict->accessors) {
		if (offset < accessor->unit_offset || offset >= accessor->offset + accessor->size)
			continue;
		if (is_lock(word) || mw_role_is_lock(accessor->role)) {
			accessor->role = max(accessor->role, MW_ROLE_MUTEX);
			conflict->role = max(conflict->role, accessor->role);
			found = true;
		}
	}
	return found;
}

static bool uses(const struct mw_conflict *conflict, pid_t tid)
{
	mw_vec_for_each(accessor, &conflict->accessors)
		if (accessor->tid == tid)
			return true;
	return false;
}

/*
 * A glance takes a CPU from the target, which ends most short sleeps before they are seen. So the scheduler's
 * account says how long a thread has slept, and the glances say only on what. Sleep that none has met was short.
 */
static void charge_sleep(const struct sleeper *sleeper, const struct visitors *at_lock,
			 struct mw_conflict *conflict)
{
	const struct visitor *visitor = find_visitor(at_lock, sleeper->tid);
	uint64_t span_ns = mw_since(sleeper->last_at, sleeper->first_at), until = conflict->last_at;
	double asleep_ns, part;

	if (span_ns < MIN_GLANCED_NS || (!visitor && !uses(conflict, sleeper->tid)))
		return;
	if (sleeper->was_paused || mw_since(until, sleeper->last_at) > span_ns)
		until = sleeper->last_at;
	asleep_ns = (double)mw_since(span_ns,
				     mw_since(sleeper->last_awake_ns, sleeper->first_awake_ns)) /
		    (double)span_ns *
		    (double)mw_since(until, max(conflict->first_at, sleeper->born_at) +
						    sleeper->paused_ns);
	part = sleeper->nr_found_asleep ? (double)(visitor ? visitor->nr_found_asleep : 0) /
						  (double)sleeper->nr_found_asleep :
					  1;
	conflict->lock.knows_blocked = true;
	conflict->lock.asleep_ns += (uint64_t)asleep_ns;
	conflict->lock.blocked_ns += (uint64_t)(part * asleep_ns);
	add_waiter(&conflict->lock, sleeper->tid, (uint64_t)(part * asleep_ns));
}

/* The C library's locks sleep on their own words. Others may park each thread on a word of its own. */
static bool may_park_elsewhere(const struct locks *locks, const struct mw_conflict *conflict)
{
	bool has_parked = false;

	mw_vec_for_each(accessor, &conflict->accessors) {
		const struct sleeper *sleeper = mw_table_get(&locks->sleepers, accessor->tid);
		const struct mw_mapping *code =
			mw_space_find(&accessor->process->space, accessor->ip);

		if (mw_role_is_lock(accessor->role) && code && code->image &&
		    code->image->is_c_library)
			return false;
		has_parked |= sleeper && sleeper->was_in_futex;
	}
	return has_parked;
}

static void charge_futexes(const struct locks *locks, struct mw_conflict *conflict,
			   unsigned int line_size)
{
	const struct sleeper *sleeper;
	struct visitors at_lock = {};
	const struct word *word;

	mw_table_for_each(word, &locks->words) {
		if (!is_lock_of(word, conflict, line_size))
			continue;
		conflict->lock.kernel_ns += word->visitors.ns;
		mw_vec_for_each(visitor, &word->visitors.list) {
			visit(&at_lock, visitor->tid, 0)->nr_found_asleep +=
				visitor->nr_found_asleep;
			add_waiter(&conflict->lock, visitor->tid, visitor->waiting_ns);
		}
	}
	/* The other lines that it stands for have words of their own. */
	conflict->lock.kernel_ns = max(conflict->lock.kernel_ns, conflict->futex_ns);
	if (mw_role_may_sleep(conflict->role) && !conflict->in_kernel &&
	    (at_lock.list.count || !may_park_elsewhere(locks, conflict)))
		mw_table_for_each(sleeper, &locks->sleepers)
			charge_sleep(sleeper, &at_lock, conflict);
	mw_vec_free(&at_lock.list);
}

enum link {
	LINK_NONE,
	LINK_BY_CODE,
	LINK_BY_POINTER,
};

/* Samples alone seldom show how a lock in the kernel is given back, but only its locks spin. */
static enum link link_of(const struct spin *spin, const struct mw_conflict *conflict,
			 unsigned int line_size)
{
	enum link link = LINK_NONE;

	if (!conflict->in_kernel && !mw_role_is_lock(conflict->role))
		return LINK_NONE;
	mw_vec_for_each(accessor, &conflict->accessors) {
		if (spin->process_id != (accessor->in_kernel ? 0 : accessor->process->id))
			continue;
		mw_for_each_bit(number, spin->frame.known)
			if (spin->frame.value[number] - accessor->line_address < line_size)
				return LINK_BY_POINTER;
		if (mw_distance(spin->ip, accessor->ip) <= SPIN_LOOP_REACH)
			link = LINK_BY_CODE;
	}
	return link;
}

static void charge_spin(const struct spin *spin, struct mw_conflicts *conflicts)
{
	enum link best = LINK_BY_CODE;
	unsigned int count = 0;

	mw_vec_for_each(conflict, &conflicts->list) {
		enum link link = link_of(spin, conflict, conflicts->line_size);

		count = link > best ? 1 : count + (link == best);
		best = max(best, link);
	}
	mw_vec_for_each(conflict, &conflicts->list) {
		if (!count || link_of(spin, conflict, conflicts->line_size) != best)
			continue;
		conflict->role = max(conflict->role, MW_ROLE_LOCK);
		mw_vec_for_each(visitor, &spin->visitors.list) {
			/* One loop in the kernel serves all of its locks, for every process. */
			if (!spin->process_id && !uses(conflict, visitor->tid))
				continue;
			conflict->lock.spin_ns += visitor->waiting_ns / count;
			add_waiter(&conflict->lock, visitor->tid, visitor->waiting_ns / count);
		}
	}
}

void locks_charge(const struct locks *locks, struct mw_conflicts *conflicts)
{
	const struct spin *spin;

	mw_vec_for_each(conflict, &conflicts->list) {
		role_assign(conflict);
		charge_futexes(locks, conflict, conflicts->line_size);
	}
	mw_table_for_each(spin, &locks->spins)
		charge_spin(spin, conflicts);
	mw_vec_for_each(conflict, &conflicts->list) {
		if (!mw_role_is_lock(conflict->role))
			continue;
		/* A thread that spins on the word waits for the holder, however seldom the line moves. */
		conflicts->cleared_ns = mw_since(conflicts->cleared_ns, conflict->unexplained_ns);
		conflict->cost_ns =
			mw_since(conflict->cost_ns + conflict->unexplained_ns, conflict->futex_ns) +
			conflict->lock.kernel_ns + conflict->lock.spin_ns;
	}
}
