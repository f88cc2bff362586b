/* SPDX-License-Identifier: GPL-2.0-only */
/* How to put a fix into one programming language. */
#ifndef MW_EXPLAIN_ADVICE_LANGUAGE_H
#define MW_EXPLAIN_ADVICE_LANGUAGE_H

#include "explain/advice/advice.h"
#include "explain/sharing/layout.h"

/**
 * struct mw_walk_words - a language's means against waiting for memory
 * @prefetch: with @streaming_store, what to call; NULL if it has nothing for that
 * @huge_pages: how to get them, where madvise() is not the way
 */
struct mw_walk_words {
	const char *prefetch;
	const char *streaming_store;
	const char *huge_pages;
};

/*
 * The operations add sentences to the advice of @finding, after the diagnosis. Where they can spell
 * a new declaration, they put it into its fix.code. A @type is NULL if it is unknown.
 */
struct mw_language_advice {
	/* Says all of the advice, where the common diagnosis would be wrong, and may correct @pattern. Optional. */
	bool (*advise)(struct mw_finding *finding, struct pattern *pattern);
	/* Completes "give it a cache line of its own with ...". The caller frees it. */
	char *(*alignment)(unsigned int line_size);
	/* The compiler orders a record's fields, so each is padded by itself instead of regrouped. */
	bool reorders_fields;
	/* Start a cache line at some of the fields of @layout. @fields lists their names. */
	void (*pad_field)(struct mw_finding *finding, const struct layout *layout,
			  const char *fields);
	/* Make each element of an array fill whole lines. Optional. */
	void (*pad_element)(struct mw_finding *finding, const struct mw_type *type);
	/* Lengthen each thread's row to the new stride of @pattern. Optional. */
	void (*pad_rows)(struct mw_finding *finding, const struct pattern *pattern);
	/* Reorder a table's indexes so that each thread's values lie together. Optional. */
	void (*group_by_thread)(struct mw_finding *finding, const struct pattern *pattern);
	/* Follows those on the heap, where allocators may ignore a type's alignment. Optional. */
	void (*say_how_to_allocate)(struct mw_finding *finding);
	/* Give each allocated object of @size bytes whole lines. */
	void (*align_block)(struct mw_finding *finding, const struct mw_type *type, uint64_t size);
	/* Declare one thread's copy of a truly shared value. Optional. */
	void (*shard)(struct mw_finding *finding, const struct mw_type *type);
	struct mw_walk_words walks;
};

extern const struct mw_language_advice mw_c_advice, mw_cxx_advice, mw_rust_advice;
extern const struct mw_language_advice mw_go_advice;
extern const struct mw_language_advice mw_fortran_advice;
extern const struct mw_language_advice mw_java_advice;

/* That of @type or, failing that, of the code that makes the accesses of @finding. */
enum mw_language mw_language_of(const struct mw_finding *finding, const struct mw_type *type);
/* As in JSON; NULL if it has no advice of its own. */
const char *mw_language_name(enum mw_language language);
const struct mw_language_advice *mw_language_advice(const struct mw_finding *finding,
						    const struct mw_type *type);

/* go_runtime.c: if the data is the runtime's own, says what helps and returns true. */
bool mw_go_explain_runtime(struct mw_finding *finding);

/* c.c: what C++ has in common with C. */
char *mw_c_alignment(unsigned int line_size);
void mw_c_declare_fields(struct mw_finding *finding, const struct layout *layout,
			 const char *fields);
void mw_c_declare_padded(struct mw_finding *finding, const struct mw_type *type);

#endif
