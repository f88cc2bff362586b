// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "detect/sharing/transfers.h"

/* The hits of one breakpoint in one thread. @first_trap and @last_trap count that thread's traps. */
struct meter {
	unsigned int nr_hits;
	unsigned int nr_writes;
	uint64_t first_at;
	uint64_t last_at;
	unsigned int first_trap;
	unsigned int last_trap;
	double per_ns;
};

struct thread_study {
	struct meter meters[MW_NR_BREAKPOINTS];
	unsigned int nr_traps;
	uint64_t last_at;
	bool takes_part;
	__uint128_t regular_uses;
	__uint128_t regular_writes;
};

/*
 * One accessor's hits by breakpoint. A wide access sets off several, so only the @busiest counts. @nr_alike are those,
 * or the hits of all accessors that stand in for each other.
 */
struct accessor_study {
	uint8_t nr_hits[MW_NR_BREAKPOINTS];
	uint8_t thread;
	uint8_t busiest;
	unsigned int nr_alike;
};

struct study {
	const struct mw_window *window;
	struct thread_study threads[MW_WINDOW_MAX_THREADS];
	struct accessor_study accessors[MAX_ACCESSORS];
	struct exchange exchange;
	double transfers_per_ns;
	double nr_pairs;
};

static void count_hit(struct study *study, const struct hit *hit)
{
	struct thread_study *thread = &study->threads[hit->thread];
	struct meter *meter = &thread->meters[hit->breakpoint];
	struct accessor_study *accessor;

	thread->nr_traps += hit->time - thread->last_at > study->window->trap_ns / SAME_TRAP_ONE_IN;
	thread->last_at = hit->time;

	if (!meter->nr_hits++) {
		meter->first_at = hit->time;
		meter->first_trap = thread->nr_traps;
	}
	meter->nr_writes += hit->write;
	meter->last_at = hit->time;
	meter->last_trap = thread->nr_traps;

	if (hit->accessor < 0)
		return;
	accessor = &study->accessors[hit->accessor];
	accessor->thread = hit->thread;
	if (++accessor->nr_hits[hit->breakpoint] > accessor->nr_hits[accessor->busiest])
		accessor->busiest = hit->breakpoint;
	study->exchange.nr_visits =
		max(study->exchange.nr_visits, accessor->nr_hits[accessor->busiest]);
}

static bool are_by_rivals(const struct hit *a, const struct hit *b)
{
	return a->thread != b->thread && !mw_same_task(a->task, b->task);
}

/* Replays the coherence protocol: a write needs the line alone, a read needs a current copy. */
static void count_transfers(struct study *study, const struct hits *hits)
{
	const struct hit *previous = NULL;
	uint64_t copies = 0;
	bool written = false;

	for (const struct hit *hit = hits->items; hit < hits->items + hits->count; hit++) {
		uint64_t self = UINT64_C(1) << hit->thread;
		bool needs_line = hit->write ? copies & ~self : written && !(copies & self);

		/* Threads of one core share its cache. */
		if (needs_line && previous && previous->core != hit->core &&
		    are_by_rivals(previous, hit) &&
		    hit->time - previous->time <= CONTENTION_SPAN_NS) {
			study->exchange.nr_transfers++;
			study->exchange.nr_prompt += hit->time - previous->time <= NEAR_MISS_NS;
			study->threads[hit->thread].takes_part = true;
			study->threads[previous->thread].takes_part = true;
		}
		copies = hit->write ? self : copies | self;
		written |= hit->write;
		study->exchange.hitters |= self;
		previous = hit;
	}
}

/* How often the thread would use the meter's bytes if nothing trapped. */
static double untrapped_rate(const struct mw_window *window, const struct thread_study *thread,
			     const struct meter *meter)
{
	bool ran_out = meter->nr_hits >= window->quota;
	double nr_gaps = ran_out ? meter->nr_hits - 1 : meter->nr_hits;
	double nr_traps = ran_out ? meter->last_trap - meter->first_trap : thread->nr_traps;
	double span =
		(double)(ran_out ? meter->last_at - meter->first_at : window->end - window->begin);

	if (!meter->nr_hits)
		return 0;
	span -= nr_traps * TRAP_TOLERANCE * (double)window->trap_ns;
	return nr_gaps / max(span, nr_gaps * TRANSFER_NS);
}

static void measure_rates(struct study *study, struct evidence *evidence)
{
	for (unsigned int i = 0; i < study->window->nr_threads; i++) {
		struct thread_study *thread = &study->threads[i];
		pid_t tid = study->window->threads[i].tid;

		for (struct meter *meter = thread->meters;
		     meter < thread->meters + MW_NR_BREAKPOINTS; meter++) {
			meter->per_ns = untrapped_rate(study->window, thread, meter);
			if (meter->per_ns < ALWAYS_REGULAR_PER_NS)
				continue;
			evidence->has_two_eager |=
				evidence->eager_tid && evidence->eager_tid != tid;
			evidence->eager_tid = tid;
		}
	}
}

/* The line moves at most twice per write, and twice per access by any thread but the busiest. */
static void bound_transfers(struct study *study)
{
	double total = 0, busiest = 0, writes = 0, nr_threads = 0;

	for (unsigned int i = 0; i < study->window->nr_threads; i++) {
		struct thread_study *thread = &study->threads[i];
		double of_thread = 0;

		for (struct meter *meter = thread->meters;
		     meter < thread->meters + MW_NR_BREAKPOINTS; meter++) {
			of_thread += meter->per_ns;
			if (thread->takes_part && meter->nr_hits)
				writes += meter->per_ns * meter->nr_writes / meter->nr_hits;
		}
		if (!thread->takes_part)
			continue;
		nr_threads++;
		total += of_thread;
		busiest = max(busiest, of_thread);
	}
	study->nr_pairs = max(nr_threads / 2, 1.0);
	/* A write takes the line from every reader. */
	study->transfers_per_ns = min(2 * (total - busiest), nr_threads * writes);
	study->exchange.explained_cpus = min(nr_threads, study->transfers_per_ns * TRANSFER_NS);
}

/* In long straight code, the quota runs out before any one instruction comes round again. */
static void count_alike(struct study *study, const struct evidence *evidence, size_t index)
{
	struct accessor_study *seen = &study->accessors[index];
	unsigned int sum = 0, most = 0;

	seen->nr_alike = seen->nr_hits[seen->busiest];
	for (size_t i = 0; seen->nr_alike == 1 && i < evidence->accessors.count; i++) {
		unsigned int nr_hits = study->accessors[i].nr_hits[seen->busiest];

		if (!accessors_are_alike(&evidence->accessors.items[i],
					 &evidence->accessors.items[index]))
			continue;
		sum += nr_hits;
		most = max(most, nr_hits);
	}
	if (most == 1)
		seen->nr_alike = sum;
}

static bool is_repeated(const struct study *study, const struct accessor_study *accessor)
{
	unsigned int nr_hits = accessor->nr_alike;

	if (study->window->kind == MW_WINDOW_SWEEP)
		return nr_hits && nr_hits * REGULAR_VISITS_ONE_IN >= study->exchange.nr_visits;
	return nr_hits > 1;
}

/* The rate that an accessor needs to keep up with the transfers of this look. */
static double regular_bar(const struct study *study)
{
	/* The more threads queue for a line, the smaller is the part of each. */
	return min(study->transfers_per_ns / study->nr_pairs / REGULAR_ONE_IN,
		   ALWAYS_REGULAR_PER_NS);
}

/* The accessor's rate if it keeps up with this look, else 0. */
static double regular_rate(const struct study *study, const struct accessor_study *accessor)
{
	const struct meter *meter = &study->threads[accessor->thread].meters[accessor->busiest];
	double per_ns;

	if (!is_repeated(study, accessor))
		return 0;
	if (study->window->kind == MW_WINDOW_SWEEP)
		return INFINITY;
	per_ns = meter->per_ns * accessor->nr_alike / meter->nr_hits;
	return per_ns >= regular_bar(study) ? per_ns : 0;
}

/*
 * A thread may sleep between any two hits on a mutex's lock word, which then looks seldom used. But the C library
 * does not reach the fields behind that word without it, so it has at least their rate.
 */
static double rate_of_fields_behind(const struct evidence *evidence,
				    const struct mw_accessor *accessor)
{
	double per_ns = 0;

	mw_vec_for_each(other, &evidence->accessors)
		if (other->tid == accessor->tid && other->unit_offset == accessor->offset &&
		    other->offset > accessor->offset)
			per_ns = max(per_ns, other->regular_per_ns);
	return per_ns;
}

/*
 * A lock's users sleep through some looks, so keeping up with one is enough. But in a look that finds a rival off
 * its CPU, even a monitor keeps up, so an accessor must also come near the bar of the line's busiest look.
 */
static void mark_regular(struct study *study, struct evidence *evidence)
{
	struct mw_accessor *accessors = evidence->accessors.items;

	evidence->highest_bar = max(evidence->highest_bar, regular_bar(study));
	for (size_t i = 0; i < evidence->accessors.count; i++) {
		count_alike(study, evidence, i);
		accessors[i].regular_per_ns =
			max(accessors[i].regular_per_ns, regular_rate(study, &study->accessors[i]));
	}
	for (size_t i = 0; i < evidence->accessors.count; i++) {
		struct mw_accessor *accessor = &accessors[i];

		if (is_repeated(study, &study->accessors[i]))
			accessor->regular_per_ns = max(accessor->regular_per_ns,
						       rate_of_fields_behind(evidence, accessor));
		accessor->regular =
			accessor->regular_per_ns > evidence->highest_bar / NEAR_BAR_ONE_IN;
	}
}

/* Returns the bytes that one regular accessor writes and another uses. */
static __uint128_t find_shared_bytes(struct study *study, struct evidence *evidence)
{
	__uint128_t uses = 0, writes = 0, shared = 0;

	for (size_t i = 0; i < evidence->accessors.count; i++) {
		const struct accessor_study *seen = &study->accessors[i];
		struct thread_study *thread = &study->threads[seen->thread];
		struct mw_accessor *accessor = &evidence->accessors.items[i];
		__uint128_t bytes = mw_byte_mask(accessor->offset, accessor->size);

		if (!accessor->regular || !is_repeated(study, seen))
			continue;
		accessor->contended_at = study->window->begin;
		/* Such a check moves the line, but has no use for the bytes, and padding can part it from them. */
		thread->regular_uses |= accessor->checks_nil ? 0 : bytes;
		thread->regular_writes |= accessor->write ? bytes : 0;
	}
	for (unsigned int i = 0; i < study->window->nr_threads; i++) {
		const struct thread_study *thread = &study->threads[i];

		shared |= (thread->regular_writes & uses) | (thread->regular_uses & writes);
		uses |= thread->regular_uses;
		writes |= thread->regular_writes;
	}
	return shared;
}

/**
 * struct changes - bytes that went from one thread to another
 * @once: at least that often
 * @alternating: there and back, and there again
 */
struct changes {
	__uint128_t once;
	__uint128_t alternating;
};

/* A long window also sees threads use the same bytes of a hot line at different times, which is no sharing. */
static struct changes find_changes(const struct mw_window *window, const struct hits *hits,
				   const struct evidence *evidence, __uint128_t shared)
{
	uint64_t span_ns = window->kind == MW_WINDOW_SWEEP ?
				   UINT64_MAX :
				   max(NEAR_MISS_NS, NEAR_MISS_TRAPS * window->trap_ns);
	const struct hit *last[MW_MAX_LINE_SIZE] = {};
	uint8_t nr_changes[MW_MAX_LINE_SIZE] = {};
	struct changes changes = {};

	for (const struct hit *hit = hits->items; shared && hit < hits->items + hits->count;
	     hit++) {
		const struct mw_accessor *accessor =
			hit->accessor < 0 ? NULL : &evidence->accessors.items[hit->accessor];

		if (!accessor || !accessor->regular || accessor->checks_nil)
			continue;
		mw_for_each_bit(byte, shared & mw_byte_mask(accessor->offset, accessor->size)) {
			if (last[byte] && are_by_rivals(last[byte], hit) &&
			    hit->time - last[byte]->time <= span_ns) {
				changes.once |= mw_byte_mask(byte, 1);
				changes.alternating |=
					mw_byte_mask(byte, ++nr_changes[byte] == MIN_ALTERNATIONS);
			}
			last[byte] = hit;
		}
	}
	return changes;
}

static __uint128_t bytes_of(const struct mw_window *window, const struct mw_breakpoint *breakpoint)
{
	return mw_byte_mask(breakpoint->address % window->line_size, breakpoint->size);
}

static __uint128_t watched_in_all_threads(const struct mw_window *window)
{
	__uint128_t common = mw_byte_mask(0, window->line_size);

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		__uint128_t watched = 0;

		for (unsigned int j = 0; j < window->threads[i].nr_breakpoints; j++)
			watched |= bytes_of(window, &window->threads[i].breakpoints[j]);
		common &= watched;
	}
	return common;
}

static void narrow_cells(const struct mw_window *window, const struct hits *hits,
			 struct coverage *coverage)
{
	for (const struct hit *hit = hits->items; hit < hits->items + hits->count; hit++) {
		const struct mw_breakpoint *cell =
			&window->threads[hit->thread].breakpoints[hit->breakpoint];

		if (!hit->unplaced_size)
			continue;
		coverage->used |= bytes_of(window, cell);
		coverage_split(coverage, cell->address % window->line_size, hit->unplaced_size);
	}
}

struct exchange exchange_study(const struct mw_window *window, const struct hits *hits,
			       struct evidence *evidence)
{
	struct study study = { .window = window };
	struct exchange *exchange = &study.exchange;
	struct changes changes = {};

	for (unsigned int i = 0; i < hits->count; i++)
		count_hit(&study, &hits->items[i]);
	count_transfers(&study, hits);
	measure_rates(&study, evidence);

	/* A sweep visits each line seldom; it is costly if most visits find the line elsewhere. */
	if (window->kind == MW_WINDOW_SWEEP)
		exchange->contended =
			exchange->nr_transfers && 2 * exchange->nr_transfers >= exchange->nr_visits;
	else
		exchange->contended = exchange->nr_transfers >= MIN_TRANSFERS;

	if (exchange->contended) {
		bound_transfers(&study);
		mark_regular(&study, evidence);
		changes = find_changes(window, hits, evidence, find_shared_bytes(&study, evidence));
		evidence->walked |= find_walked_bytes(hits, exchange->hitters, evidence);
	}
	coverage_record(&evidence->coverage, watched_in_all_threads(window), exchange->contended,
			changes.once, changes.alternating);
	narrow_cells(window, hits, &evidence->coverage);
	return *exchange;
}
