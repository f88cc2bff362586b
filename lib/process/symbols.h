/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Everything memwatch learns from a target's ELF and DWARF passes through here. The files are
 * untrusted and can be huge, so nothing on the sampling path calls these functions.
 *
 * Positions are file offsets, which mean the same in every process that maps the file. Returned
 * strings live until mw_symbols_close().
 */
#ifndef MW_PROCESS_SYMBOLS_H
#define MW_PROCESS_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mw_symbols;

enum mw_language {
	MW_LANGUAGE_UNKNOWN,
	MW_LANGUAGE_C,
	MW_LANGUAGE_CXX,
	MW_LANGUAGE_RUST,
};

/**
 * struct mw_source_frame - one function on the way to an instruction
 * @function: demangled and qualified, without parameters or a Rust hash; NULL if unknown
 * @file: absolute where the debug info allows; NULL if unknown
 * @line: 0 if unknown
 * @language: of the compilation unit
 * @system: the frame lies in a system header or a standard library, not in the program's source
 */
struct mw_source_frame {
	const char *function;
	const char *file;
	unsigned int line;
	enum mw_language language;
	bool system;
};

/**
 * struct mw_variable - a global or static variable
 * @name: demangled
 * @size: in bytes
 * @offset: of the queried byte within the variable
 */
struct mw_variable {
	const char *name;
	uint64_t size;
	uint64_t offset;
};

/* The registers that finding a caller takes. */
struct mw_frame_regs {
	uint64_t ip;
	uint64_t sp;
	uint64_t bp;
};

/* A copy of the top of a thread's stack; @bytes[0] was at address @base. */
struct mw_stack_copy {
	uint64_t base;
	size_t size;
	const uint8_t *bytes;
};

/* Duplicates @fd. @path only guides the search for split debug files. NULL if not an ELF file. */
struct mw_symbols *mw_symbols_open(int fd, const char *path);
void mw_symbols_close(struct mw_symbols *symbols);

/* Whether this is the shared library of a language or threading runtime. */
bool mw_symbols_is_runtime(const struct mw_symbols *symbols);

/* Lower-case hex, or NULL if the file has none. */
const char *mw_symbols_build_id(struct mw_symbols *symbols);

/*
 * Fills @frames for the instruction at @offset, innermost inlined frame first, and returns how many.
 * If there are more than @max, the outermost are kept. Without DWARF there is one frame, from the
 * symbol table; without a symbol, none.
 */
int mw_symbols_frames(struct mw_symbols *symbols, uint64_t offset, struct mw_source_frame *frames,
		      int max);

/*
 * Data offsets run on past the end of a writable segment's file contents, into its .bss.
 * mw_symbols_is_static() tells whether @offset lies in such a segment at all.
 */
bool mw_symbols_is_static(struct mw_symbols *symbols, uint64_t offset);
bool mw_symbols_variable(struct mw_symbols *symbols, uint64_t offset, struct mw_variable *variable);

/*
 * Replaces @regs, which stand before the instruction at @offset, with the caller's, using the call
 * frame information. Returns false, leaving @regs alone, if that takes more than @stack holds.
 */
bool mw_symbols_unwind(struct mw_symbols *symbols, uint64_t offset,
		       const struct mw_stack_copy *stack, struct mw_frame_regs *regs);

#endif
