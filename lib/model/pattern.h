/* SPDX-License-Identifier: GPL-2.0-only */
/* An access pattern as it was written. docs/model.md has the grammar. */
#ifndef MW_MODEL_PATTERN_H
#define MW_MODEL_PATTERN_H

#include "base/vec.h"
#include "model/token.h"

#define MW_MAX_SWEEPS 4
/* The most names that can be in scope at once. The first is always "cores". */
#define MW_MAX_NAMES 64

enum mw_phrase_kind {
	/* @value */
	MW_PHRASE_NUMBER,
	/* The name in @slot. */
	MW_PHRASE_NAME,
	/* @left and @right, with the sign @value between them. */
	MW_PHRASE_SUM,
	/* In a list: @left, or from there to @right. */
	MW_PHRASE_RANGE,
	/* These define @slot, with the number @left; for a sweep, the list @left. */
	MW_PHRASE_LET,
	MW_PHRASE_ARRAY,
	MW_PHRASE_SWEEP,
	/* These do @body with @slot set to each of the list @left. */
	MW_PHRASE_FOR,
	MW_PHRASE_THREAD,
	/* These have only @body. */
	MW_PHRASE_STEP,
	MW_PHRASE_TIMED,
	/* The enum mw_move_op @value on the array in @slot: all, part @left of @right, @left bytes at @right. */
	MW_PHRASE_WHOLE,
	MW_PHRASE_PART,
	MW_PHRASE_BYTES,
};

/* @next is the one after it in a list or a body. An access may have a @stride, and then a @skip. */
struct mw_phrase {
	enum mw_phrase_kind kind;
	struct mw_position at;
	unsigned int slot;
	int64_t value;
	struct mw_phrase *left, *right, *body, *next;
	struct mw_phrase *stride, *skip;
};

struct mw_pattern {
	struct mw_phrase *body;
	unsigned int nr_sweeps;
	char sweep_names[MW_MAX_SWEEPS][MW_MAX_NAME + 1];
	MW_DECLARE_VEC(struct mw_phrase *) phrases;
};

/* Free @pattern whether or not it fails. @error starts with the line and column. */
int mw_pattern_parse(struct mw_pattern *pattern, const char *text, struct mw_error *error);
void mw_pattern_free(struct mw_pattern *pattern);

#endif
