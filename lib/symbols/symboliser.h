/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A symboliser names the code and data in one kind of file. The files are untrusted, so symbolisers
 * run in the confined symbol reader, and the rest of memwatch asks through binary.h.
 */
#ifndef MW_SYMBOLS_SYMBOLISER_H
#define MW_SYMBOLS_SYMBOLISER_H

#include "symbols/symbols.h"

/**
 * struct mw_symbols - an open file; each symboliser embeds this in its own state
 * @build_id: lower-case hex, or NULL if the file has none
 * @is_runtime: it is the shared library of a language or threading runtime
 */
struct mw_symbols {
	const struct mw_symboliser *symboliser;
	char *build_id;
	bool is_runtime;
};

/* Texts and types in the answers live until the file is closed. */
struct mw_symboliser {
	/* The one whose state it embeds, if any. Each of the two can follow calls into the other's files. */
	const struct mw_symboliser *base;

	/*
	 * NULL if the file is not for this symboliser. @fd and @root stay the caller's. @path guides
	 * the search for debug files, which is below the directory @root unless that is negative.
	 */
	struct mw_symbols *(*open)(int fd, const char *path, int root);
	void (*close)(struct mw_symbols *symbols);
	enum mw_debug_info (*debug_info)(struct mw_symbols *symbols);

	/* Code. Returns the number of @frames, innermost first. Of too many, it keeps the outermost. */
	int (*frames)(struct mw_symbols *symbols, uint64_t offset, struct mw_source_frame *frames,
		      int max);
	/* How far @offset lies into its function. */
	bool (*function_offset)(struct mw_symbols *symbols, uint64_t offset, uint64_t *distance);
	/* The offset of the function with this symbol, or 0. */
	uint64_t (*find_function)(struct mw_symbols *symbols, const char *name);
	/* Replaces @regs, as they are before the instruction, with the caller's, if @stack allows. */
	bool (*unwind)(struct mw_symbols *symbols, uint64_t offset,
		       const struct mw_stack_copy *stack, struct mw_frame_regs *regs);

	/* Data. Its offsets run on past a writable segment's contents in the file, into .bss. */
	struct mw_stretch (*stretch)(struct mw_symbols *symbols, uint64_t offset);
	/* A global's type. @used_at is the offset of an instruction that uses it, or 0. */
	bool (*global)(struct mw_symbols *symbols, uint64_t offset, uint64_t used_at,
		       struct mw_datum *datum);
	/*
	 * These two replace @best if they can name the accessed byte better: from the code that uses
	 * it, and from the code that allocated it. Frames in another symboliser's files have no symbols.
	 */
	void (*name_by_access)(const struct mw_use *use, struct mw_datum *best);
	void (*name_by_allocation_site)(const struct mw_use *use, struct mw_datum *best);
};

extern const struct mw_symboliser mw_dwarf_symboliser, mw_go_symboliser;

/* If set, it fetches a debug file that is not on this machine. Returns a descriptor, or below 0. */
extern int (*mw_symbols_download)(const char *build_id);
/* If set before the first reader starts, a runtime's separate debug file is left unread. */
extern bool mw_symbols_are_brief;

/* With the first symboliser that takes the file. NULL if none does. */
struct mw_symbols *mw_symbols_open(int fd, const char *path, int root);
void mw_symbols_close(struct mw_symbols *symbols);

#endif
