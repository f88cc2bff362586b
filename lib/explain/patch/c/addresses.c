// SPDX-License-Identifier: GPL-2.0-only
/* Follows the address of one element. Padding would silently break code that counts on from there. */
#include <string.h>

#include "base/text.h"
#include "explain/patch/c/array.h"

#define TAKE_RANGES \
	"memset memcpy memmove memcmp fread fwrite read write qsort sort copy fill accumulate"
#define MAX_HANDOVERS 6

static bool reaches(struct c_program *program, const struct mw_token *first,
		    const struct mw_token *end, int depth);

/* With @nr_subscripts, @pointer is an array of such pointers. */
static bool is_moved(struct c_program *program, const struct mw_token *pointer,
		     unsigned int nr_subscripts, int depth)
{
	struct mw_tokens mentions = {};
	bool moves =
		!pointer || depth == MAX_HANDOVERS || !c_find_mentions(program, pointer, &mentions);

	mw_vec_for_each(mention, &mentions.list) {
		const struct mw_token *first = c_expression_start(*mention), *after = *mention + 1;

		for (unsigned int i = 0; i < nr_subscripts && mw_token_is(after, "["); i++)
			after = mw_token_skip(after);
		if (mw_token_in(after, "++ --") || mw_token_in(first - 1, "++ --"))
			moves = true;
		else if (mw_token_is(after, "["))
			moves |= !mw_tokens_match(after, "[ 0 ]");
		else if (!moves && !mw_token_is(first - 1, "*") && !mw_token_in(after, "= ->"))
			moves = mw_token_in(after, "+= -=") ||
				reaches(program, first, after, depth + 1);
	}
	mw_vec_free(&mentions.list);
	return moves;
}

static bool callee_moves_it(struct c_program *program, const struct mw_token *argument, int depth)
{
	const struct mw_token *open = argument->parent, *callee = open - 1;
	unsigned int index = c_argument_index(argument);
	struct mw_tokens names = {};
	bool moves = mw_token_in(callee, TAKE_RANGES);

	if (mw_token_is(callee, "pthread_create") && index == 3) {
		callee = c_argument_end(c_argument(open, 2)) - 1;
		index = 0;
	}
	if (callee->kind == MW_TOKEN_WORD)
		c_find_parameters(program, callee, index, &names);
	mw_vec_for_each(name, &names.list)
		moves = moves ||
			((*name)->kind == MW_TOKEN_WORD && is_moved(program, *name, 0, depth));
	/* A library's function that takes the first element, and more, may take it for the array. */
	moves |= !names.list.count && mw_tokens_match(c_argument_end(argument) - 3, "[ 0 ]") &&
		 !memmem(callee->text, callee->length, "atomic", strlen("atomic")) &&
		 !mw_text_starts_with(callee->text, "pthread_") &&
		 !mw_text_starts_with(callee->text, "__sync");
	mw_vec_free(&names.list);
	return moves;
}

static bool reaches(struct c_program *program, const struct mw_token *first,
		    const struct mw_token *end, int depth)
{
	/* As in "(char *)&words[i] + 3", which picks a byte of that very word. */
	bool picks_byte = mw_tokens_match(first - 2, "* ) &") &&
			  mw_token_in(first - 3, "char uint8_t") &&
			  !mw_tokens_match(end - 3, "[ 0 ]");

	if (mw_tokens_match(first - 2, "* )") && first[-1].partner)
		first = first[-1].partner;
	if (mw_tokens_match(first - 3, "* > (") && first[-1].partner == end) {
		while (first->kind != MW_TOKEN_END &&
		       !mw_token_in(first, "static_cast reinterpret_cast"))
			first--;
		end++;
	}
	if (mw_token_in(end, "+ - [") ||
	    (mw_token_is(first - 1, "(") && mw_tokens_match(end, ") [")))
		return !picks_byte;
	if (mw_token_is(first - 1, "=")) {
		unsigned int nr_subscripts = 0;

		for (first -= 2; mw_token_is(first, "]") && first->partner; nr_subscripts++)
			first = first->partner - 1;
		return first->kind != MW_TOKEN_WORD ||
		       is_moved(program, c_declaration_of(program, first), nr_subscripts, depth);
	}
	return mw_token_is(first->parent, "(") && !c_is_parameter_list(first->parent) &&
	       !mw_token_in(first->parent - 1, "if while for") &&
	       callee_moves_it(program, first, depth);
}

bool c_reaches_neighbours(struct c_program *program, const struct mw_token *first,
			  const struct mw_token *end)
{
	return reaches(program, first, end, 0);
}

/* @array: the declaration of the one array that has been met; @is_unclear if there were several. */
struct origin {
	struct c_program *program;
	const struct mw_token *array;
	bool is_unclear;
};

static void trace_pointer(struct origin *origin, const struct mw_token *name, int depth);

/* Takes "&array[i]", "array + i" or another pointer, with or without a cast. */
static void trace_value(struct origin *origin, const struct mw_token *first, int depth)
{
	const struct mw_token *last, *name;
	bool is_element;

	if (!first)
		return;
	if (mw_token_is(first, "(") && first->partner && mw_token_is(first->partner - 1, "*"))
		first = first->partner + 1;
	if (mw_token_is(first, "static_cast") && mw_token_past_angles(first + 1))
		first = mw_token_past_angles(first + 1) + 1;
	last = mw_token_find(first, "+ , ;") - 1;
	is_element = mw_token_is(last + 1, "+");
	if (mw_token_is(first, "&") && mw_token_is(last, "]") && last->partner) {
		first++;
		last = last->partner - 1;
		is_element = true;
	}
	name = last->kind == MW_TOKEN_WORD && c_expression_start(last) == first ?
		       c_declaration_of(origin->program, last) :
		       NULL;
	if (name && is_element) {
		origin->is_unclear |= origin->array && origin->array != name;
		origin->array = name;
	} else if (name) {
		trace_pointer(origin, name, depth + 1);
	}
}

static void trace_callers(struct origin *origin, const struct mw_token *parameter, int depth)
{
	struct mw_tokens mentions = {};

	if (parameter->parent[-1].kind == MW_TOKEN_WORD)
		c_find_function(origin->program, parameter->parent - 1, &mentions);
	mw_vec_for_each(mention, &mentions.list) {
		const struct mw_token *open = *mention + 1, *outer = (*mention)->parent;

		if (mw_token_is(open, "(") && !c_is_parameter_list(open))
			trace_value(origin, c_argument(open, c_argument_index(parameter)), depth);
		else if (outer && mw_token_is(outer - 1, "pthread_create"))
			trace_value(origin, c_argument(outer, 3), depth);
		else if (c_starts_thread(*mention - 1))
			trace_value(origin, c_argument(outer, c_argument_index(parameter) + 1),
				    depth);
	}
	mw_vec_free(&mentions.list);
}

static void trace_pointer(struct origin *origin, const struct mw_token *name, int depth)
{
	struct mw_tokens mentions = {};

	if (depth == MAX_HANDOVERS)
		return;
	if (c_is_parameter_list(name->parent))
		trace_callers(origin, name, depth);
	c_find_mentions(origin->program, name, &mentions);
	mw_vec_for_each(mention, &mentions.list)
		if (mw_token_is(*mention + 1, "=") &&
		    (*mention == name || !mw_token_is(c_expression_start(*mention) - 1, "*")))
			trace_value(origin, *mention + 2, depth);
	mw_vec_free(&mentions.list);
}

const struct mw_token *c_array_behind(struct c_program *program, const struct mw_token *name)
{
	struct origin origin = { program };

	if (name)
		trace_pointer(&origin, name, 0);
	return origin.array && !origin.is_unclear ? origin.array : name;
}
