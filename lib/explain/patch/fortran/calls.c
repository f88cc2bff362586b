// SPDX-License-Identifier: GPL-2.0-only
/* From actual arguments to dummy ones, and back. */
#include "explain/patch/fortran/fortran.h"

/* The brackets after these hold values, though they look like a call's. */
#define STATEMENTS \
	"if elseif while where elsewhere case selectcase write read print return stop forall"

static struct fortran_entity dummy_at(const struct fortran_scope *procedure,
				      const struct mw_token *call, const struct mw_token *start)
{
	struct fortran_entity dummy = { procedure, start - 2 };
	size_t position = 0;

	if (!procedure || !mw_token_is(procedure->name + 1, "("))
		return (struct fortran_entity){};
	if (!mw_token_is(start - 1, "=")) {
		for (const struct mw_token *at = call + 1; at < start; at = mw_token_skip(at))
			position += mw_token_is(at, ",");
		dummy.name = fortran_item_at(procedure->name + 1, position).first;
	}
	return dummy.name && fortran_dummy_position(dummy) >= 0 ? dummy : (struct fortran_entity){};
}

struct fortran_argument fortran_argument_at(struct fortran *program, const struct mw_token *name)
{
	const struct mw_token *start = fortran_designator_start(name);
	const struct mw_token *call = start->parent, *callee = call ? call - 1 : NULL;
	struct fortran_argument argument = { call };

	if (!call || callee->kind != MW_TOKEN_WORD || !mw_token_is(call, "(") ||
	    !mw_token_in(start - 1, "( , =") ||
	    !mw_token_in(fortran_designator_end(name) + 1, ", )"))
		return (struct fortran_argument){};
	if (!mw_token_is(callee - 1, "call") && mw_token_in(callee, STATEMENTS))
		return (struct fortran_argument){};
	if (fortran_is_intrinsic(program, callee) || mw_token_in(callee, "allocate") ||
	    fortran_is_declared_here(callee) ||
	    fortran_shape(program, fortran_resolve(program, callee)))
		return (struct fortran_argument){};
	if (!mw_token_is(callee - 1, "%"))
		argument.dummy = dummy_at(fortran_find_scope(program, FORTRAN_PROCEDURE, callee),
					  call, start);
	return argument;
}

struct fortran_item fortran_actual(const struct mw_token *call, struct fortran_entity dummy)
{
	int position = fortran_dummy_position(dummy);
	struct fortran_item item = {};

	for (const struct mw_token *at = call; call->partner && at + 1 < call->partner;
	     at = item.end, position--) {
		item = (struct fortran_item){ at + 1, mw_token_find(at + 1, ",") };
		if (!mw_tokens_match(item.first, "$ =")) {
			if (!position)
				return item;
		} else if (mw_tokens_equal(item.first, dummy.name)) {
			return (struct fortran_item){ item.first + 2, item.end };
		}
	}
	return (struct fortran_item){};
}

/* Whether the name of a procedure stands at @at for another reason than to run it. */
static bool is_only_named(const struct mw_token *at, const struct fortran_scope *procedure)
{
	return at == procedure->name || fortran_is_declared_here(at) ||
	       (mw_token_in(fortran_statement(at),
			    "end endsubroutine endfunction use public private external") &&
		!mw_token_is(at - 1, "=>")) ||
	       (!at->parent && mw_token_is(at + 1, "="));
}

bool fortran_find_actuals(struct fortran *program, struct fortran_entity dummy,
			  struct mw_tokens *actuals)
{
	fortran_for_each_mention(at, program, dummy.scope->name) {
		struct fortran_item actual;

		if (is_only_named(at, dummy.scope))
			continue;
		if (!mw_token_is(at + 1, "(") || mw_token_is(at - 1, "%") ||
		    fortran_scope_of(program, at) == NULL)
			return false;
		actual = fortran_actual(at + 1, dummy);
		if (!actual.first || actual.end[-1].kind != MW_TOKEN_WORD ||
		    fortran_designator_start(actual.end - 1) != actual.first)
			return false;
		*mw_vec_push(&actuals->list) = actual.end - 1;
	}
	return actuals->list.count;
}

bool fortran_same_extent(struct fortran *program, struct fortran_argument argument, size_t index,
			 struct fortran_item dimension)
{
	const struct mw_token *shape = fortran_shape(program, argument.dummy);
	struct fortran_item own = shape ? fortran_item_at(shape, index) : (struct fortran_item){};
	struct fortran_entity extent = { argument.dummy.scope, own.first };

	if (!own.first || !dimension.first)
		return false;
	/* As in "subroutine f(a, n); real a(n, *)". */
	if (own.end == own.first + 1 && fortran_dummy_position(extent) >= 0)
		return fortran_items_same(fortran_actual(argument.call, extent), dimension);
	return fortran_items_same(own, dimension) &&
	       fortran_is_same_constant(program, own, dimension.first);
}
