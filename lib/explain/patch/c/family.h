/* SPDX-License-Identifier: GPL-2.0-only */
/* All that changes with a record's layout: its other names, the records that hold it, their allocations. */
#ifndef MW_EXPLAIN_PATCH_C_FAMILY_H
#define MW_EXPLAIN_PATCH_C_FAMILY_H

#include "explain/patch/c/program.h"

/**
 * struct c_family - each list has tokens that stand where the thing is declared or done
 * @carvings: casts that put an object somewhere inside a block
 * @pinned: something there depends on the size or the bytes of an object
 * @positional: an initialiser there lists values without their names
 * @placed: the program chooses an object's address there, in a way that cannot be changed
 */
struct c_family {
	struct c_program *program;
	struct mw_tokens types;
	struct mw_tokens variables;
	struct mw_tokens allocations;
	struct mw_tokens carvings;
	const struct mw_token *pinned;
	const struct mw_token *positional;
	const struct mw_token *placed;
};

/* For the record whose "{" is @body. It needs c_family_uninit() even if it refuses. */
bool c_family_init(struct c_family *family, struct c_program *program, const struct mw_token *body);
/* Makes every allocation start on a line. If one cannot, it sets @placed and gives false, but does not refuse. */
bool c_family_align(struct c_family *family);
void c_family_uninit(struct c_family *family);

#endif
