/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine code that a JVM has made, and what it records of the bytecode behind it. */
#ifndef MW_SYMBOLS_JVM_CODE_H
#define MW_SYMBOLS_JVM_CODE_H

#include "symbols/jvm/jvm.h"
#include "symbols/jvm/methods.h"

#define MAX_INLINED 24
#define UNKNOWN_INDEX (-1)

/* A bytecode, by its @index in a method. */
struct java_spot {
	uint64_t method;
	int index;
};

/* A bytecode, and the inlined calls that lead to it. Outermost first. */
struct java_scope {
	struct java_spot spots[MAX_INLINED];
	unsigned int count;
};

/**
 * struct java_mark - a place in compiled code whose scope the JVM knows
 * @address: that follows the instruction
 * @scope: where the scope is stored
 */
struct java_mark {
	uint64_t address;
	uint64_t scope;
};

/*
 * One compiled method, which HotSpot calls an nmethod. Its @marks are in order. If it @is_for_loop, it was
 * compiled for a thread that was in the middle of a long loop.
 */
struct java_compiled {
	uint64_t blob;
	uint64_t method;
	uint64_t code;
	uint64_t code_end;
	uint64_t scopes;
	uint64_t metadata;
	bool is_optimised;
	bool is_for_loop;
	MW_DECLARE_VEC(struct java_mark) marks;
};

bool code_is_generated(struct hotspot *vm, uint64_t address);
/* If it returns true, free the marks. */
bool compiled_at(struct hotspot *vm, uint64_t address, struct java_compiled *compiled);
/* Leaves @scope empty if it cannot be read. */
void compiled_scope(struct hotspot *vm, const struct java_compiled *compiled,
		    const struct java_mark *mark, struct java_scope *scope);
/* The first mark after @address, or NULL. */
const struct java_mark *compiled_mark_after(const struct java_compiled *compiled, uint64_t address);
/* Whether @mark follows a call of another method, which so was not inlined. */
bool compiled_calls_out(struct hotspot *vm, const struct java_compiled *compiled,
			const struct java_mark *mark);

/* The nearest scopes that are known on each side of an instruction. Either may be empty. */
struct java_neighbours {
	struct java_scope before;
	struct java_scope after;
	/* No branch lies between the instruction and @after. */
	bool runs_on;
};

void compiled_neighbours(struct hotspot *vm, const struct java_compiled *compiled, uint64_t address,
			 struct java_neighbours *neighbours);

/* One frame on a thread's stack. */
struct java_frame {
	uint64_t ip;
	uint64_t sp;
	uint64_t fp;
};

struct java_frame frame_of_question(const struct mw_jvm_question *question);
/* Where the interpreter is in @frame, which is the innermost unless it @is_caller. False for other code. */
bool frame_interpreted(struct hotspot *vm, const struct mw_jvm_question *question,
		       const struct java_frame *frame, bool is_caller, struct java_spot *spot);
/* Replaces @frame with its caller's, if @stack reaches that far. */
bool frame_unwind(struct hotspot *vm, const struct mw_stack_copy *stack, struct java_frame *frame);

#endif
