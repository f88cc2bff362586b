// SPDX-License-Identifier: GPL-2.0-only
/*
 * A queue between two threads has two indices. Each side writes its own and reads the other's, so padding them only
 * makes two lines move in place of one.
 */
#include "base/text.h"
#include "explain/sharing/shape.h"
#include "explain/sharing/usage.h"

/* Anything narrower is more likely a flag. */
#define MIN_INDEX_SIZE 2
/* Every finding is held against every pair of them. */
#define MAX_CANDIDATES 32

/* @is_involved: the finding in question has it, or has slots that go with it. */
struct index {
	const struct mw_finding *finding;
	const struct mw_finding_access *write;
	bool is_involved;
};

struct indices {
	MW_DECLARE_VEC(struct index) list;
};

static bool flows_one_way(const struct mw_finding *finding, const struct mw_finding_access *write)
{
	return write->write && bytes_of(write) & finding->truly_shared &&
	       writers_of(finding, bytes_of(write)).count == 1 && !access_is_to_lock(write);
}

static bool is_listed(const struct indices *indices, struct index index)
{
	mw_vec_for_each(other, &indices->list)
		if (other->finding == index.finding && other->write->offset == index.write->offset)
			return true;
	return false;
}

static struct indices list_candidates(const struct mw_findings *findings)
{
	struct indices indices = {};

	mw_vec_for_each(finding, &findings->list)
		mw_vec_for_each(write, &finding->accesses)
			if (indices.list.count < MAX_CANDIDATES && !finding->sweep &&
			    !mw_finding_is_in_kernel(finding) &&
			    !is_listed(&indices, (struct index){ finding, write }) &&
			    write->size >= MIN_INDEX_SIZE && flows_one_way(finding, write) &&
			    !stays_unchanged(finding, bytes_of(write)))
				*mw_vec_push(&indices.list) = (struct index){ finding, write };
	return indices;
}

static bool are_near(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	if (a->object.bounded && b->object.bounded)
		return a->line_address + a->offset - a->object_offset ==
		       b->line_address + b->offset - b->object_offset;
	return a->datum.type && b->datum.type && mw_type_equal(a->datum.type, b->datum.type);
}

/* Whether the thread that writes @ours reads @theirs, as part of the same work. */
static bool consults(const struct index *ours, const struct index *theirs)
{
	const struct mw_location *place = &ours->write->location;

	mw_vec_for_each(read, &theirs->finding->accesses)
		if (read->tid == ours->write->tid && bytes_of(read) & bytes_of(theirs->write) &&
		    (ours->finding == theirs->finding || are_near(ours->write, theirs->write) ||
		     (place->function && mw_text_equal(place->function, read->location.function))))
			return true;
	return false;
}

/* Threads that run the same code, each on its own word, are peers that watch each other. */
static bool are_ends(const struct index *a, const struct index *b)
{
	return a->write->tid != b->write->tid &&
	       !mw_same_source(&a->write->location, &b->write->location) && consults(a, b) &&
	       consults(b, a);
}

/* The slots go one way too, and are written by the code that moves an index. */
static bool has_slots(const struct mw_finding *finding, const struct index *index)
{
	const char *function = index->write->location.function;

	mw_vec_for_each(write, &finding->accesses)
		if (finding->kind != MW_FALSE_SHARING && write->tid == index->write->tid &&
		    (are_near(write, index->write) ||
		     (function && mw_text_equal(function, write->location.function))) &&
		    flows_one_way(finding, write))
			return true;
	return false;
}

struct pattern pattern_of_queue(const struct mw_finding *finding,
				const struct mw_findings *findings)
{
	struct indices indices = list_candidates(findings);
	struct pattern pattern = {};

	mw_vec_for_each(index, &indices.list)
		index->is_involved = index->finding == finding || has_slots(finding, index);
	mw_vec_for_each(a, &indices.list)
		for (const struct index *b = indices.list.items; !pattern.shape && b < a; b++)
			if ((a->is_involved || b->is_involved) && are_ends(a, b))
				pattern = (struct pattern){ MW_SHAPE_QUEUE_INDICES, b->write,
							    a->write };
	mw_vec_free(&indices.list);
	return pattern;
}
