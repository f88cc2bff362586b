/* SPDX-License-Identifier: GPL-2.0-only */
/* What the program's types say of one access. */
#ifndef MW_EXPLAIN_SHARING_NEST_H
#define MW_EXPLAIN_SHARING_NEST_H

#include "finding/finding.h"

/*
 * The nested parts that hold an access, outermost first. Those before @first are arrays, or hold
 * one, whose index is unknown, so where they start is unknown too.
 */
struct nest {
	struct mw_path path;
	const struct mw_part *first;
	const struct mw_part *end;
};

void nest_init(struct nest *nest, const struct mw_finding_access *access);
const struct mw_part *nest_find(const struct nest *nest, const struct mw_type *type);

/* Where @part starts, relative to the cache line. */
static inline int64_t start_of(const struct mw_finding_access *access, const struct mw_part *part)
{
	return (int64_t)(access->offset - part->offset);
}

static inline __uint128_t bytes_of(const struct mw_finding_access *access)
{
	return mw_byte_mask(access->offset, access->size);
}

static inline bool are_separate_objects(const struct mw_finding_access *a,
					const struct mw_finding_access *b)
{
	return a->object.bounded && b->object.bounded &&
	       a->offset - a->object_offset != b->offset - b->object_offset;
}

#endif
