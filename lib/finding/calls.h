/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls that lead to an access. */
#ifndef MW_FINDING_CALLS_H
#define MW_FINDING_CALLS_H

#include "base/vec.h"

#define MW_MAX_CALL_PATHS 4

/* One frame. @module_offset is of the call in its file. */
struct mw_caller {
	char *function;
	char *file;
	unsigned int line;
	char *module;
	uint64_t module_offset;
};

/* @callers go outwards. @share is of the stacks that were seen at the access. */
struct mw_call_path {
	MW_DECLARE_VEC(struct mw_caller) callers;
	double share;
};

/* The commonest comes first. */
struct mw_call_paths {
	MW_DECLARE_VEC(struct mw_call_path) list;
};

/* Mixes a copy of @from into @into, which weighs @into_weight against its @from_weight. */
void mw_call_paths_mix(struct mw_call_paths *into, double into_weight,
		       const struct mw_call_paths *from, double from_weight);
/* Keeps the @count commonest. */
void mw_call_paths_trim(struct mw_call_paths *paths, size_t count);
void mw_call_paths_uninit(struct mw_call_paths *paths);

#endif
