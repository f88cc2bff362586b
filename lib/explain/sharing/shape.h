/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of the well-known mistakes a finding is. */
#ifndef MW_EXPLAIN_SHARING_SHAPE_H
#define MW_EXPLAIN_SHARING_SHAPE_H

#include "finding/finding.h"

/**
 * struct pattern - a shape, and what shows it
 * @a: an access that is part of it; for all but true sharing, @b is the one that it clashes with
 * @type: the record whose fields clash, or one of the slots; NULL if unknown
 * @start: where the @type that holds @a starts, relative to the cache line
 * @count: of the slots, or 0 if unknown
 * @stride: of short rows: the bytes from one thread's row to the next; @type is then a row's element
 * @new_stride: what parts the rows, wherever the array starts
 * @used_together: the same threads truly share the bytes of both @a and @b
 * @needs_copies: each of the slots is truly shared, so the fix is a copy of the array for each thread
 * @thread_index_last: the slots are one row of a table that has a row for each bin
 */
struct pattern {
	enum mw_shape shape;
	const struct mw_finding_access *a;
	const struct mw_finding_access *b;
	const struct mw_type *type;
	int64_t start;
	uint64_t count;
	uint64_t stride;
	uint64_t new_stride;
	bool used_together;
	bool needs_copies;
	bool thread_index_last;
};

/*
 * Threads that each use both of two fields or objects, as in a barrier, would have to fetch two lines in place of one.
 * Of an array's elements they use one at a time.
 */
static inline bool pattern_is_best_left(const struct pattern *pattern)
{
	return pattern->used_together && pattern->shape != MW_SHAPE_THREAD_SLOTS &&
	       pattern->shape != MW_SHAPE_MISALIGNED_ARRAY;
}

/* For accesses to different bytes of the line, and for accesses to the same bytes. */
struct pattern pattern_of_clash(const struct mw_finding *finding);
struct pattern pattern_of_shared(const struct mw_finding *finding);

/* If @finding is of a queue, its two indices. They may be of others among @findings. Otherwise it has no shape. */
struct pattern pattern_of_queue(const struct mw_finding *finding,
				const struct mw_findings *findings);

/* The member that @access uses in the record of @pattern, or NULL. */
const struct mw_member *pattern_member(const struct pattern *pattern,
				       const struct mw_finding_access *access);
/* The type of the field or element as the program declares it, or NULL. */
const struct mw_type *access_field_type(const struct mw_finding_access *access);
bool access_is_to_lock(const struct mw_finding_access *access);

#endif
