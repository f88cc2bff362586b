// SPDX-License-Identifier: GPL-2.0-only
/* Stage 5: what a line's evidence proves, from breakpoint hits, hardware samples or the timer. */
#include "detect/sharing/evidence.h"

bool has_two_threads(const struct mw_accessor *accessors, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (accessors[i].tid != accessors[0].tid)
			return true;
	return false;
}

bool could_have_met(const struct evidence *evidence, const struct mw_window *window,
		    uint64_t hitters)
{
	unsigned int nr_users = 0, nr_present = 0;

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		const struct mw_window_thread *thread = &window->threads[i];

		if (evidence_favourite(evidence, thread->tid) < 0)
			continue;
		if (thread->waited_ns * STARVED_ONE_IN > window->end - window->begin)
			return false;
		nr_users++;
		nr_present += hitters >> i & 1 || thread_was_present(window, thread);
	}
	return nr_present >= min(nr_users, 2);
}

static __uint128_t common_bytes(const struct mw_accessor *a, const struct mw_accessor *b)
{
	if (a->checks_nil || b->checks_nil)
		return 0;
	return mw_byte_mask(a->offset, a->size) & mw_byte_mask(b->offset, b->size);
}

/* Whether two threads have used the same bytes, one to write, although never at the same time. */
static bool is_handover(const struct mw_accessor *a, const struct mw_accessor *b,
			__uint128_t truly_shared)
{
	return a->regular && b->regular && mw_are_rivals(a, b) && (a->write || b->write) &&
	       common_bytes(a, b) & ~truly_shared;
}

bool shows_handovers(const struct evidence *evidence)
{
	__uint128_t truly_shared = coverage_truly_shared(&evidence->coverage);

	mw_vec_for_each(a, &evidence->accessors)
		mw_vec_for_each(b, &evidence->accessors)
			if (is_handover(a, b, truly_shared))
				return true;
	return false;
}

bool shows_enough_bytes(const struct evidence *evidence)
{
	const struct coverage *coverage = &evidence->coverage;
	uint64_t stall = 0, verified = 0;

	for (unsigned int byte = 0; byte < coverage->line_size; byte++) {
		stall += evidence->stall_at[byte];
		verified += coverage->nr_verified[byte] ? evidence->stall_at[byte] : 0;
	}
	if (stall && 100 * verified >= TRUE_SHARING_PERCENT * stall)
		return true;
	mw_vec_for_each(a, &evidence->accessors)
		mw_vec_for_each(b, &evidence->accessors)
			if (mw_are_rivals(a, b) && a->write && a->offset == b->offset &&
			    !coverage->nr_verified[a->offset])
				return false;
	return mw_count_bytes(coverage_watched(coverage)) == coverage->line_size;
}

/* The accessor that has taken over the bytes of @former, if any has. */
static const struct mw_accessor *successor_of(const struct evidence *evidence,
					      const struct mw_accessor *former)
{
	mw_vec_for_each(other, &evidence->accessors)
		if (other->contended_at > former->contended_at && is_handover(former, other, 0))
			return other;
	return NULL;
}

/*
 * Slots may pass from thread to thread, as in a pool of workers. All their owners together would look
 * like true sharing, so only the latest stay, with the samples of those before them.
 */
static void keep_latest_owners(const struct evidence *evidence, struct mw_conflict *conflict)
{
	struct mw_conflict latest = {};

	mw_vec_for_each(accessor, &conflict->accessors)
		if (!successor_of(evidence, accessor))
			*mw_vec_push(&latest.accessors) = *accessor;
	mw_vec_for_each(former, &conflict->accessors) {
		mw_vec_for_each(owner, &latest.accessors) {
			if (owner->tid != former->tid && owner->ip == former->ip &&
			    owner->offset == former->offset && successor_of(evidence, former)) {
				owner->nr_samples += former->nr_samples;
				break;
			}
		}
	}
	if (has_two_threads(latest.accessors.items, latest.accessors.count)) {
		conflict->changes_owners = latest.accessors.count < conflict->accessors.count;
		mw_vec_free(&conflict->accessors);
		conflict->accessors = latest.accessors;
	} else {
		mw_vec_free(&latest.accessors);
	}
}

bool prove_by_hits(const struct evidence *evidence, struct mw_conflict *conflict)
{
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->regular)
			*mw_vec_push(&conflict->accessors) = *accessor;
	conflict->line = evidence->line;
	conflict->watched = coverage_watched(&evidence->coverage);
	conflict->truly_shared = coverage_truly_shared(&evidence->coverage);
	settle_tasks(conflict);
	classify(conflict, evidence);
	if (conflict->kind == MW_FALSE_SHARING)
		keep_latest_owners(evidence, conflict);
	return has_two_threads(conflict->accessors.items, conflict->accessors.count);
}

static bool any_bytes_in_two_threads(const struct mw_conflict *conflict)
{
	mw_vec_for_each(a, &conflict->accessors)
		mw_vec_for_each(b, &conflict->accessors)
			if (mw_are_rivals(a, b) &&
			    mw_byte_mask(a->offset, a->size) & mw_byte_mask(b->offset, b->size))
				return true;
	return false;
}

bool prove_by_pairs(const struct evidence *evidence, struct mw_conflict *conflict)
{
	/* Reads and writes are sampled at different rates, so each is compared with its like. */
	uint64_t nr_samples[2] = {};

	if (!evidence->pairs || evidence->pairs->line.count < MIN_PAIRS)
		return false;
	mw_vec_for_each(accessor, &evidence->accessors)
		nr_samples[accessor->write] += accessor->nr_samples;
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->nr_samples &&
		    accessor->nr_samples * RARE_ACCESSOR_ONE_IN >= nr_samples[accessor->write])
			*mw_vec_push(&conflict->accessors) = *accessor;

	conflict->line = evidence->line;
	conflict->truly_shared = pairs_truly_shared(evidence->pairs);
	classify(conflict, evidence);
	/* With no write sampled, bytes that two threads read may or may not be the written ones. */
	return conflict->accessors.count &&
	       (nr_samples[true] || !any_bytes_in_two_threads(conflict));
}

/* Whether two threads' uses overlap in time, and one of them writes. */
static bool may_contend(const struct mw_accessor *a, const struct mw_accessor *b)
{
	return mw_are_rivals(a, b) && (a->write || b->write) && a->first_at <= b->last_at &&
	       b->first_at <= a->last_at;
}

/*
 * Threads that run at once are sampled independently, so chance puts a known number of their
 * samples close together. Threads that take turns fall far short of it.
 */
static double expected_closeness(const struct mw_conflict *conflict, uint64_t span_ns)
{
	uint64_t first = UINT64_MAX, last = 0;
	double nr_pairs = 0;

	mw_vec_for_each(a, &conflict->accessors) {
		first = min(first, a->first_at);
		last = max(last, a->last_at);
		mw_vec_for_each(b, &conflict->accessors)
			if (a->tid != b->tid)
				nr_pairs += (double)a->nr_samples * (double)b->nr_samples;
	}
	return nr_pairs * (double)span_ns / (double)max(last - first, 1);
}

static void add_sampled_accessors(const struct evidence *evidence, struct mw_conflict *conflict)
{
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->nr_samples >= MIN_ACCESSOR_SAMPLES)
			*mw_vec_push(&conflict->accessors) = *accessor;
}

bool shows_overlap(const struct evidence *evidence)
{
	mw_vec_for_each(a, &evidence->accessors)
		mw_vec_for_each(b, &evidence->accessors)
			if (may_contend(a, b))
				return true;
	return false;
}

bool shows_only_reads(const struct evidence *evidence)
{
	const struct coverage *coverage = &evidence->coverage;
	uint64_t nr_hits = 0;

	mw_vec_for_each(accessor, &evidence->accessors) {
		if (accessor->write)
			return false;
		nr_hits += accessor->nr_hits;
	}
	return nr_hits && !(evidence->pairs && evidence->pairs->written) &&
	       mw_count_bytes(coverage_watched(coverage)) == coverage->line_size;
}

double prove_by_closeness(const struct evidence *evidence, const struct closeness *closeness,
			  uint64_t span_ns, struct mw_conflict *conflict)
{
	uint64_t total = 0, busiest = 0;
	bool contended = false;

	add_sampled_accessors(evidence, conflict);
	settle_tasks(conflict);
	mw_vec_for_each(a, &conflict->accessors) {
		uint64_t of_thread = 0;

		mw_vec_for_each(b, &conflict->accessors) {
			of_thread += a->tid == b->tid ? b->nr_samples : 0;
			if (!may_contend(a, b))
				continue;
			contended = true;
			conflict->truly_shared |= common_bytes(a, b);
		}
		total += a->nr_samples;
		busiest = max(busiest, of_thread);
	}
	if (!contended || closeness->count < MIN_CLOSE_SAMPLES ||
	    closeness->unpaused < MIN_CLOSE_OF_EXPECTED * expected_closeness(conflict, span_ns))
		return 0;

	conflict->line = evidence->line;
	classify(conflict, evidence);
	return explained_by_rivals(total - busiest, total);
}
