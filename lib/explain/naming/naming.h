/* SPDX-License-Identifier: GPL-2.0-only */
/* From addresses to the names in the program's source. */
#ifndef MW_EXPLAIN_NAMING_NAMING_H
#define MW_EXPLAIN_NAMING_NAMING_H

#include "detect/accessor.h"
#include "finding/finding.h"

/*
 * A thread's calls. @mappings[i] holds the code of frame i, and is NULL if that is in no file. Where
 * a JVM has named the code, its @java_frames take the place of the others.
 */
struct mw_call_chain {
	const struct mw_process *process;
	struct mw_activations frames;
	const struct mw_mapping *mappings[MW_MAX_ACTIVATIONS];
	const struct mw_java_frame *java_frames;
	size_t nr_java_frames;
};

/* Without symbols, each aligned block of this many bytes of code counts as one function. */
#define MW_NAMELESS_FUNCTION_SIZE 256

/**
 * struct mw_label - the names of an access that stands for many
 * @function_site: identifies its function across runs
 * @object_site: identifies its object across runs; 0 if nothing does
 */
struct mw_label {
	struct mw_finding_access access;
	uint64_t function_site;
	uint64_t object_site;
};

void mw_chain_of_accessor(struct mw_call_chain *chain, const struct mw_accessor *accessor);
/* Leaves it empty for a mapping that an allocator made for itself. */
void mw_chain_of_allocation(struct mw_call_chain *chain, const struct mw_process *process,
			    const struct mw_allocation *allocation);
/* Looks up the frames' files again, since a failed symbol reader may have been replaced. */
void mw_chain_refresh(struct mw_call_chain *chain);

/* The innermost frame in the program's own source; failing that, the innermost of all. */
void mw_name_code(const struct mw_call_chain *chain, uint64_t ip, struct mw_location *location);
/* The same, but past the program's own wrappers, as "queue.c:31". NULL for an empty chain. */
char *mw_name_allocation_site(const struct mw_call_chain *chain);
/* How many frames lead out to that site; all, if none is the program's own. */
unsigned int mw_allocation_depth(const struct mw_call_chain *chain);
/* Reads the source line at @location, which belongs to @access, or notes why it cannot. */
void mw_name_excerpt(const struct mw_process *process, const struct mw_finding_access *access,
		     struct mw_location *location);
/* Hashes that last across runs: of the innermost function outside runtimes, and of all such calls. */
uint64_t mw_function_site(const struct mw_call_chain *chain);
uint64_t mw_chain_site(const struct mw_call_chain *chain);

/* Who made it and how, but neither where nor to what. */
struct mw_finding_access mw_access_of(const struct mw_accessor *accessor);
/* Fills in who made the access, where in the code, and to what object. Leaves its calls in @chain. */
void mw_name_access(const struct mw_accessor *accessor, struct mw_call_chain *chain,
		    struct mw_finding_access *access);
/* Release its access with mw_access_uninit(). */
void mw_label_init(struct mw_label *label, const struct mw_accessor *example);
/* Lets the accesses learn from each other, and then names their fields and the finding's object. */
void mw_name_fields(struct mw_finding *finding, size_t lead);
struct mw_object mw_object_copy(const struct mw_object *object);

#endif
