/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The types in which memwatch asks about a target's files, and is answered. Positions are file
 * offsets, which mean the same in every process that maps the file.
 */
#ifndef MW_SYMBOLS_SYMBOLS_H
#define MW_SYMBOLS_SYMBOLS_H

#include "symbols/type.h"

#define MW_NR_REGISTERS 16
#define MW_MAX_ACTIVATIONS 17

struct mw_binary;
struct mw_symbols;

enum mw_debug_info {
	MW_DEBUG_INFO_PRESENT,
	MW_DEBUG_INFO_ABSENT,
	MW_DEBUG_INFO_DAMAGED,
	/* A split debug file was found, but is of another build. */
	MW_DEBUG_INFO_MISMATCHED,
	/* Where a split debug file would be, we may not read. */
	MW_DEBUG_INFO_FORBIDDEN,
	MW_NR_DEBUG_INFO_STATES,
};

/**
 * struct mw_source_frame - one function on the way to an instruction
 * @function: demangled and qualified, without parameters or a Rust hash; NULL if unknown
 * @file: absolute where the debug info allows; NULL if unknown
 * @line: 0 if unknown
 * @column: from 1, or 0 if unknown
 * @fault: why the debug info has the line but no more, or NULL
 * @language: of the compilation unit
 * @system: the frame lies in a system header or a standard library, not in the program's source
 * @wrapper: the function takes a number and returns untyped memory, as one around malloc does
 */
struct mw_source_frame {
	const char *function;
	const char *file;
	unsigned int line;
	enum mw_language language;
	bool system;
	bool wrapper;
	unsigned int column;
	const char *fault;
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

/**
 * struct mw_stretch - a range of data offsets that all have the same answer
 * @last: inclusive
 * @is_static: they lie in a writable segment, or in the .bss that follows it
 * @name: of the variable that covers them, which has @size bytes from the offset @start; or NULL
 */
struct mw_stretch {
	uint64_t first;
	uint64_t last;
	bool is_static;
	const char *name;
	uint64_t size;
	uint64_t start;
};

/* @value holds the general registers by DWARF number. @known has a bit for each one that is valid. */
struct mw_frame_regs {
	uint64_t ip;
	uint64_t sp;
	uint64_t value[MW_NR_REGISTERS];
	uint32_t known;
};

/* A copy of the top of a thread's stack; @bytes[0] was at address @base. */
struct mw_stack_copy {
	uint64_t base;
	size_t size;
	const uint8_t *bytes;
};

/* One function on a stack. @offset is its current instruction, which in a caller is the call. */
struct mw_activation {
	/* Its file: @symbols inside the symbol reader, @binary outside. */
	union {
		struct mw_symbols *symbols;
		struct mw_binary *binary;
	};
	uint64_t offset;
	struct mw_frame_regs regs;
};

/* Innermost first. */
struct mw_activations {
	struct mw_activation items[MW_MAX_ACTIVATIONS];
	unsigned int count;
};

/**
 * struct mw_use - one access, with all that may help to name its data
 * @instruction: its offset, in the file of the first of @frames
 * @allocation_size: 0 unless an allocation is known to hold @address
 * @allocation_frames: the calls that led to the allocator, if any are known
 */
struct mw_use {
	uint64_t address;
	uint64_t size;
	uint64_t instruction;
	const struct mw_activations *frames;
	const struct mw_stack_copy *stack;
	uint64_t allocation_start;
	uint64_t allocation_size;
	const struct mw_activations *allocation_frames;
};

#endif
