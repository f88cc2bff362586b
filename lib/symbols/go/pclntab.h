/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table from which Go's runtime prints tracebacks, so that stripping leaves it in. These are the
 * formats of Go 1.18 and of Go 1.20 onwards; the runtime's symtab.go defines them.
 */
#ifndef MW_SYMBOLS_GO_PCLNTAB_H
#define MW_SYMBOLS_GO_PCLNTAB_H

#include "symbols/go/contents.h"

/**
 * struct mw_pclntab - the table's parts, each from its start to the end of the segment
 * @format: NULL if no table was found
 * @text: the address that functions' entries count from
 * @types: that of the first descriptor of a type
 * @function_data: the address that their other tables count from, such as that of inlined calls
 */
struct mw_pclntab {
	struct mw_go_contents *contents;
	bool loaded;
	const struct pclntab_format *format;
	uint64_t nr_functions;
	uint64_t text;
	uint64_t function_data;
	uint64_t types;
	struct mw_go_bytes names;
	struct mw_go_bytes units;
	struct mw_go_bytes files;
	struct mw_go_bytes values;
	struct mw_go_bytes functions;
};

/* @name has its package's whole import path. @record is its entry in the table. */
struct mw_go_function {
	const char *name;
	uint64_t entry;
	struct mw_go_bytes record;
};

/* Both are false for a function that is not Go's, as in a program that also has C. */
bool mw_pclntab_function(struct mw_pclntab *table, uint64_t index, struct mw_go_function *function);
bool mw_pclntab_find(struct mw_pclntab *table, uint64_t address, struct mw_go_function *function);
uint64_t mw_pclntab_count(struct mw_pclntab *table);

/* Fills in the function, file and line of up to @max @frames, innermost first, as the table has them. */
int mw_pclntab_frames(struct mw_pclntab *table, const struct mw_go_function *function,
		      uint64_t address, struct mw_source_frame *frames, int max);
/* How far the stack has grown since the entry. False if the caller's frame is not right above it. */
bool mw_pclntab_frame_size(const struct mw_pclntab *table, const struct mw_go_function *function,
			   uint64_t address, uint64_t *size);
/* Goes through the names of all source files that have code. @cursor starts at 0. NULL at the end. */
const char *mw_pclntab_next_file(struct mw_pclntab *table, uint64_t *cursor);

#endif
