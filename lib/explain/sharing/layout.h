/* SPDX-License-Identifier: GPL-2.0-only */
/* A better layout for a record whose fields clash, in no particular language. */
#ifndef MW_EXPLAIN_SHARING_LAYOUT_H
#define MW_EXPLAIN_SHARING_LAYOUT_H

#include <stdio.h>

#include "explain/sharing/shape.h"

/**
 * struct placed_member - one member, in the proposed order
 * @runs_on: it is a flexible array, and must stay last
 * @writers: a hash of the set of threads that write it; 0 if none does
 * @alone: several threads update it atomically and it is no lock, so it needs a line to itself
 * @group: the index, in the old order, of the first member that it belongs with
 */
struct placed_member {
	const struct mw_member *member;
	bool runs_on;
	bool used;
	uint64_t writers;
	bool alone;
	size_t group;
	bool starts_line;
};

/* @moved: the order is not the old one. @size is the new one. */
struct layout {
	const struct mw_type *type;
	unsigned int line_size;
	MW_DECLARE_VEC(struct placed_member) members;
	bool moved;
	uint64_t size;
};

/* The layout that @type has now. */
void layout_init(struct layout *layout, const struct mw_type *type, unsigned int line_size);
/* Gives each group of fields with the same writers a line of its own. False if that cannot be done. */
bool layout_regroup(struct layout *layout, const struct mw_finding *finding,
		    const struct pattern *pattern, bool compiler_reorders);
void layout_uninit(struct layout *layout);

typedef void (*layout_print_fn)(FILE *out, const struct placed_member *placed,
				unsigned int line_size);
/* The lines between a declaration's braces, for the caller to free. */
char *layout_members_source(const struct layout *layout, layout_print_fn print_member);

#endif
