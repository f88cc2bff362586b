/* SPDX-License-Identifier: GPL-2.0-only */
/* The names that a process's JVM has given. They outlive it, and come with blocks: see allocation.h. */
#ifndef MW_PROCESS_JAVA_H
#define MW_PROCESS_JAVA_H

#include "process/allocation.h"
#include "process/model.h"
#include "symbols/jvm/names.h"

/* @type is that of the object, and has no members if there is none. */
struct mw_java_view {
	struct mw_java_names names;
	struct mw_type type;
	struct mw_type *part_types;
};

/*
 * Remembers that @block has names for the instruction at @ip. What was asked @for_observer is not in the
 * stream, so it is kept apart, and no report rests on it.
 */
void mw_process_note_java(struct mw_process *process, uint64_t ip, struct mw_allocation *block,
			  bool for_observer);
/* The best such block, or NULL. */
const struct mw_allocation *mw_process_java_at(const struct mw_process *process, uint64_t ip,
					       bool for_observer);
/* NULL unless @block, which may be NULL, has names that may be shown, and there is room. It lasts as long as the process. */
const struct mw_java_view *mw_process_java_view(const struct mw_process *process,
						const struct mw_allocation *block);

/* Both are for the model. A process has this once it maps libjvm.so. */
struct mw_java *mw_java_new(void);
void mw_java_free(struct mw_java *java);
/* From now on, none of its names are shown. */
void mw_java_withhold(struct mw_java *java);

#endif
