/* SPDX-License-Identifier: GPL-2.0-only */
/* A stretch of code as a list of instructions, with the jumps between them. Places are offsets in the text. */
#ifndef MW_ARCH_X86_REMAP_SITES_SWEEP_H
#define MW_ARCH_X86_REMAP_SITES_SWEEP_H

#include "arch/x86/decode/view.h"
#include "repair/remap/sites.h"

#define X86_NOWHERE SIZE_MAX
#define X86_LONG_JUMP_SIZE 5

enum x86_step_kind {
	X86_STEP_PLAIN,
	X86_STEP_NOP,
	X86_STEP_LANDING_MARK,
	X86_STEP_BRANCH,
	X86_STEP_CALL,
	X86_STEP_SYSCALL,
	/* int 0x80 or sysenter, which have other numbers for the calls. */
	X86_STEP_OLD_SYSCALL,
	/* From here on, control does not fall through. */
	X86_STEP_JUMP,
	/* By a pointer at a fixed place, as in a PLT: to another function. */
	X86_STEP_JUMP_BY_SLOT,
	X86_STEP_JUMP_BY_RAX,
	X86_STEP_JUMP_ANYWHERE,
	X86_STEP_END,
	X86_STEP_INVALID,
};

/**
 * struct x86_step - one instruction
 * @target: of a direct jump or call, or X86_NOWHERE
 * @is_odd: programs have no use for it, so it is probably data
 * @is_join: something else than the instruction before it leads to it, or into it
 * @is_entry: that includes code which is not in the sweep
 * @is_cut: something jumps past its lock prefix
 * @is_torn: something jumps to any other place within it
 * @is_padding: a nop that nothing leads to
 * @is_reached: direct jumps and falling through lead to it from an entry
 * @never_returns: a system call that ends the thread
 */
struct x86_step {
	size_t at;
	size_t target;
	uint8_t length;
	uint8_t kind;
	bool is_odd;
	bool is_join;
	bool is_entry;
	bool is_cut;
	bool is_torn;
	bool is_padding;
	bool is_reached;
	bool never_returns;
};

/* @has_indirect_jumps: which may stay within it */
struct x86_sweep {
	const struct mw_text *text;
	size_t start;
	size_t end;
	MW_DECLARE_VEC(struct x86_step) steps;
	bool has_indirect_jumps;
};

static inline bool x86_step_falls_through(const struct x86_step *step)
{
	return step->kind < X86_STEP_JUMP;
}

static inline bool x86_step_is_straight(const struct x86_step *step)
{
	return step->kind == X86_STEP_PLAIN || step->kind == X86_STEP_NOP;
}

static inline bool x86_step_jumps_indirectly(const struct x86_step *step)
{
	return step->kind == X86_STEP_JUMP_BY_RAX || step->kind == X86_STEP_JUMP_ANYWHERE;
}

static inline struct mw_code x86_text_code(const struct mw_text *text)
{
	return (struct mw_code){ text->bytes, text->size };
}

static inline bool x86_step_view(const struct mw_text *text, const struct x86_step *step,
				 struct zydis_view *view)
{
	struct mw_code code = x86_text_code(text);

	return x86_view(&code, step->at, view);
}

/* What is no instruction gives one invalid byte. */
struct x86_step x86_step_at(const struct mw_text *text, size_t at);

/*
 * Sweeps @function, and the code that control falls into from its end. Fails, with nothing to uninit,
 * if that is not a row of whole instructions, or is huge.
 */
bool x86_sweep_function(struct x86_sweep *sweep, const struct mw_text *text,
			const struct mw_range *function);
/* Sweeps the bytes around @at, which may be data. It starts at a function's start or end if one is near. */
void x86_sweep_around(struct x86_sweep *sweep, const struct mw_text *text, size_t at);
void x86_sweep_uninit(struct x86_sweep *sweep);

/* The instruction that includes the byte at @at, or NULL. */
struct x86_step *x86_sweep_find(const struct x86_sweep *sweep, size_t at);
/* Notes that other code leads to @at. */
void x86_sweep_enter(struct x86_sweep *sweep, size_t at);
/* Works out what is reached and what is padding, once all entries are noted. */
void x86_sweep_trace(struct x86_sweep *sweep);
/* After that: what only comes after a step that never returns is made X86_STEP_END, and leads nowhere. */
void x86_sweep_drop_dead_code(struct x86_sweep *sweep);

/* Adds @step to @ways. If those are full and all shorter than a jump, a long one displaces the last. */
void x86_add_way_in(struct mw_way_in ways[MW_MAX_WAYS_IN], unsigned int *count,
		    const struct mw_text *text, const struct x86_step *step);

#endif
