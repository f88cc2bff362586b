// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "detect/sharing/evidence.h"
#include "detect/sharing/role.h"

struct evidence *evidence_new(struct mw_place line, unsigned int line_size)
{
	struct evidence *evidence = mw_zalloc(sizeof(*evidence));

	evidence->line = line;
	evidence->coverage.line_size = line_size;
	return evidence;
}

static void accessor_uninit(struct mw_accessor *accessor)
{
	mw_process_put(accessor->process);
	mw_example_uninit(accessor);
}

void evidence_free(struct evidence *evidence)
{
	if (!evidence)
		return;
	mw_vec_for_each(accessor, &evidence->accessors)
		accessor_uninit(accessor);
	mw_vec_free(&evidence->accessors);
	census_uninit(&evidence->census);
	free(evidence->pairs);
	free(evidence);
}

/* The bytes of the line at @line_address that @access covers. */
static __uint128_t access_bytes(const struct evidence *evidence, const struct mw_access *access,
				uint64_t line_address)
{
	uint64_t end = min(access->address + max(access->size, 1),
			   line_address + evidence->coverage.line_size);
	uint64_t start = max(access->address, line_address);

	return start < end ? mw_byte_mask(start - line_address, end - start) : 0;
}

/* What the C library reaches through one pointer is one thing to the program: a mutex, say. */
static unsigned int unit_offset_of(const struct mw_process *process, const struct mw_access *access,
				   unsigned int offset)
{
	const struct mw_mapping *code = mw_space_find(&process->space, access->ip);

	if (code && code->image && code->image->is_c_library)
		return mw_since(offset, access->field_offset);
	return offset;
}

bool accessors_are_alike(const struct mw_accessor *a, const struct mw_accessor *b)
{
	return a->tid == b->tid && a->offset == b->offset && a->size == b->size &&
	       a->write == b->write;
}

static uint64_t weight_of(const struct mw_accessor *accessor)
{
	return accessor->nr_samples + accessor->nr_hits;
}

/* The least used of the other accessors that are like @model, or NULL if they are fewer than @min_count. */
static struct mw_accessor *least_alike(struct evidence *evidence, const struct mw_accessor *model,
				       unsigned int min_count)
{
	struct mw_accessor *least = NULL;
	unsigned int count = 0;

	mw_vec_for_each(accessor, &evidence->accessors) {
		if (accessor == model || !accessors_are_alike(accessor, model))
			continue;
		count++;
		if (!least || weight_of(accessor) < weight_of(least))
			least = accessor;
	}
	return count >= min_count ? least : NULL;
}

/* That the thread used those bytes must stay known, or a line with very many instructions would lose its verdict. */
static void inherit(struct mw_accessor *heir, const struct mw_accessor *gone)
{
	heir->regular |= gone->regular;
	heir->regular_per_ns = max(heir->regular_per_ns, gone->regular_per_ns);
	heir->nr_samples += gone->nr_samples;
	heir->nr_hitm += gone->nr_hitm;
	heir->nr_hits += gone->nr_hits;
	heir->held_ns += gone->held_ns;
	heir->contended_at = max(heir->contended_at, gone->contended_at);
	heir->first_at = min(heir->first_at, gone->first_at);
}

/*
 * Returns the slot for @newcomer, or NULL. In a full table it takes over from one of several like it. Failing that
 * the longest idle accessor goes, unless it was seen after @keep_since.
 */
static struct mw_accessor *make_room(struct evidence *evidence, struct mw_accessor *newcomer,
				     uint64_t keep_since)
{
	struct mw_accessor *slot, *heir = newcomer;

	if (evidence->accessors.count < MAX_ACCESSORS)
		return mw_vec_push(&evidence->accessors);
	slot = least_alike(evidence, newcomer, MAX_ALIKE);
	if (!slot) {
		slot = evidence->accessors.items;
		mw_vec_for_each(accessor, &evidence->accessors)
			if (accessor->last_at < slot->last_at)
				slot = accessor;
		if (slot->last_at >= keep_since)
			return NULL;
		heir = least_alike(evidence, slot, 1);
	}
	if (heir)
		inherit(heir, slot);
	accessor_uninit(slot);
	return slot;
}

static struct mw_accessor *add_accessor(struct evidence *evidence, struct mw_process *process,
					const struct mw_access *access, __uint128_t bytes,
					uint64_t keep_since)
{
	struct mw_accessor newcomer, *slot;

	mw_example_init(&newcomer, mw_process_get(process), access);
	newcomer.offset = mw_first_byte(bytes);
	newcomer.size = mw_count_bytes(bytes);
	newcomer.unit_offset = unit_offset_of(process, access, newcomer.offset);
	newcomer.update = access->update;
	newcomer.first_at = access->time;
	slot = make_room(evidence, &newcomer, keep_since);
	if (slot)
		*slot = newcomer;
	else
		accessor_uninit(&newcomer);
	return slot;
}

static struct mw_accessor *find_accessor(struct evidence *evidence,
					 const struct mw_process *process,
					 const struct mw_access *access, unsigned int offset)
{
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->tid == access->tid && accessor->ip == access->ip &&
		    accessor->offset == offset && accessor->write == access->write &&
		    accessor->process == process)
			return accessor;
	return NULL;
}

/* Blocks from one site are one object, however often they are freed and allocated. */
static bool is_other_object(const struct mw_accessor *accessor, const struct mw_access *access)
{
	return access->allocation && access->allocation->size &&
	       mw_allocation_holds(accessor->allocation, access->address) &&
	       accessor->allocation->site != access->allocation->site;
}

/* A JVM cannot always tell the object, its holder, or the callers. */
static bool says_less(const struct mw_allocation *fresh, const struct mw_allocation *old)
{
	if (!old || !old->size || !old->names || !fresh->names || fresh == old)
		return false;
	return !fresh->size || (fresh->start == old->start && fresh->site == old->site &&
				strlen(fresh->names) < strlen(old->names));
}

static void renew_allocation(struct mw_accessor *accessor, const struct mw_access *access)
{
	struct mw_allocation *old = accessor->allocation;

	if (says_less(access->allocation, old))
		return;
	if (is_other_object(accessor, access)) {
		mw_example_forget_calls(accessor);
		accessor->view.frame = access->frame;
	}
	accessor->allocation = mw_allocation_get(access->allocation);
	mw_allocation_put(old);
}

bool evidence_is_outdated(const struct evidence *evidence, const struct mw_process *process,
			  const struct mw_access *access)
{
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->regular && accessor->process == process &&
		    is_other_object(accessor, access))
			return true;
	return false;
}

static struct mw_accessor *note_access(struct evidence *evidence, struct mw_process *process,
				       const struct mw_access *access, uint64_t line_address,
				       uint64_t keep_since)
{
	__uint128_t bytes = access_bytes(evidence, access, line_address);
	struct mw_accessor *accessor;

	if (!bytes)
		return NULL;
	evidence->coverage.used |= bytes;

	accessor = find_accessor(evidence, process, access, mw_first_byte(bytes));
	if (!accessor) {
		accessor = add_accessor(evidence, process, access, bytes, keep_since);
		if (!accessor)
			return NULL;
		accessor->line_address = line_address;
	} else {
		if (access->allocation)
			renew_allocation(accessor, access);
		mw_example_add(accessor, access);
	}
	accessor->last_at = max(accessor->last_at, access->time);
	return accessor;
}

static void add_if_close(struct closeness *closeness, const struct mw_access *access,
			 uint64_t other_at, uint64_t span_ns)
{
	double period_ns = (double)access->period_ns, thinning = max(access->thinning, 1);

	if (mw_distance(access->time, other_at) >= span_ns)
		return;
	closeness->count++;
	closeness->unpaused += 1 / thinning;
	closeness->stall_ns += period_ns * max(period_ns / thinning / (double)span_ns, 2.0);
}

void evidence_add_sample(struct evidence *evidence, struct mw_process *process,
			 const struct mw_access *access, const struct stall *stall,
			 unsigned int core)
{
	uint64_t line_address = mw_line_of(access->address, evidence->coverage.line_size);
	struct mw_accessor *accessor = note_access(evidence, process, access, line_address,
						   mw_since(access->time, LONGER_THAN_WINDOWS_NS));

	evidence_note_user(evidence, access->tid);
	if (accessor) {
		accessor->nr_samples += stall->nr_samples;
		accessor->nr_hitm += stall->nr_hitm;
	}
	evidence->stall_at[access->address - line_address] += stall_ns(stall);

	if (access->origin == MW_ORIGIN_HARDWARE) {
		if (!evidence->pairs)
			evidence->pairs = mw_zalloc(sizeof(*evidence->pairs));
		pairs_add(evidence->pairs, access, access_bytes(evidence, access, line_address),
			  core);
		return;
	}
	/* A probe's hits all come at once, whenever the stall was that they place. */
	if (access->origin != MW_ORIGIN_SAMPLE)
		return;
	if (core != evidence->last_sample_core) {
		add_if_close(&evidence->close, access, evidence->last_sample_at, CLOSE_SAMPLES_NS);
		add_if_close(&evidence->in_one_slice, access, evidence->last_sample_at,
			     ONE_SLICE_NS);
	}
	evidence->last_sample_at = access->time;
	evidence->last_sample_core = core;
}

/* What stands for a value that is not known. Zero means that there has been no write. */
#define UNKNOWN_VALUE 2

static void note_store(struct evidence *evidence, struct mw_accessor *accessor, uint64_t stored,
		       uint64_t since)
{
	uint32_t *last = &evidence->stored[accessor->offset];
	uint32_t value = stored ? (uint32_t)stored | 1 : UNKNOWN_VALUE;

	if (evidence->stored_since != since)
		memset(evidence->stored, 0, sizeof(evidence->stored));
	evidence->stored_since = since;
	accessor->nr_stores += !!*last;
	accessor->nr_unchanged += stored && *last == value;
	*last = value;
}

int evidence_add_hit(struct evidence *evidence, struct mw_process *process,
		     const struct mw_access *access, const struct mw_window *window)
{
	struct mw_accessor *accessor;

	evidence_note_user(evidence, access->tid);
	if (access->precision != MW_ADDRESS_EXACT)
		return -1;
	accessor =
		note_access(evidence, process, access,
			    mw_line_of(access->cell, evidence->coverage.line_size), window->begin);
	if (!accessor)
		return -1;
	accessor->nr_hits++;
	accessor->overlap = access->overlap;
	if (access->write)
		note_store(evidence, accessor, access->stored, window->begin);
	role_note_hit(evidence->accessors.items, evidence->accessors.count, accessor, window);
	return (int)(accessor - evidence->accessors.items);
}

/* Samples come first: under a lock, the data has as many hits as the lock word, but only the word shows a rival. */
int evidence_favourite(const struct evidence *evidence, pid_t tid)
{
	const struct mw_accessor *best = NULL;

	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->tid == tid &&
		    (!best || (mw_compare(accessor->nr_samples, best->nr_samples) ?:
				       mw_compare(accessor->nr_hits, best->nr_hits)) > 0))
			best = accessor;
	return best ? best->offset : -1;
}

bool evidence_has_writer(const struct evidence *evidence, pid_t tid)
{
	mw_vec_for_each(accessor, &evidence->accessors)
		if (accessor->write && (!tid || accessor->tid == tid))
			return true;
	return false;
}
