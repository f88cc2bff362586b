/* SPDX-License-Identifier: GPL-2.0-only */
/* The call paths that lead to an access. */
#ifndef MW_EXPLAIN_NAMING_CALLERS_H
#define MW_EXPLAIN_NAMING_CALLERS_H

#include "explain/naming/naming.h"

/* An accessor as seen through one call path, with its @share of the counts. It borrows from the whole one. */
struct mw_variant {
	struct mw_accessor accessor;
	uint64_t path;
	double share;
};

/* The commonest comes first, and there is at least one. */
struct mw_variants {
	MW_DECLARE_VEC(struct mw_variant) list;
};

/* Unwinds up to @most of its stacks. The caller frees the list. */
struct mw_variants mw_variants_of(const struct mw_accessor *accessor, size_t most);
/* Appends the frames of the program's own code, from the innermost on or from the one that calls that. */
void mw_add_callers(struct mw_call_path *path, const struct mw_call_chain *chain,
		    bool with_innermost);
/* Gives @access, which was named from @chain, that one path. Without a stack it gets none. */
void mw_name_callers(struct mw_finding_access *access, const struct mw_accessor *accessor,
		     const struct mw_call_chain *chain);
/* Mixes in the paths of all of the example's stacks that lead through the source line of @access. */
void mw_mix_callers(struct mw_finding_access *access, double weight,
		    const struct mw_accessor *example, double example_weight);

#endif
