// SPDX-License-Identifier: GPL-2.0-only
/*
 * A dummy argument with explicit bounds takes its elements to lie side by side. Given one element,
 * it goes on into the padding. Given a section with gaps, it gets a copy, which is written back over
 * what other threads have stored meanwhile.
 */
#include "explain/patch/fortran/arrays.h"

static const struct target *find_target(const struct reshaping *job, struct fortran_entity entity)
{
	mw_vec_for_each(target, &job->targets)
		if (target->entity.scope == entity.scope &&
		    mw_tokens_equal(target->entity.name, entity.name))
			return target;
	return NULL;
}

void reshaping_add(struct reshaping *job, struct fortran_entity entity, bool sees_section)
{
	if (!find_target(job, entity))
		*mw_vec_push(&job->targets) = (struct target){ entity, sees_section };
}

static bool has_extent(struct reshaping *job, struct fortran_argument argument, size_t index)
{
	mw_vec_for_each(shape, &job->shapes.list)
		if (!fortran_same_extent(job->program, argument, index,
					 fortran_item_at(*shape, index)))
			return false;
	return job->shapes.list.count && !job->allocated_elsewhere;
}

/* A dummy can change with the array if it has the same shape, and is never given another one. */
static bool may_change_too(struct reshaping *job, struct fortran_argument argument, bool open)
{
	struct mw_tokens actuals = {};
	bool good = fortran_count_items(fortran_shape(job->program, argument.dummy)) == job->rank &&
		    fortran_find_actuals(job->program, argument.dummy, &actuals);

	for (size_t i = 0; !open && i < job->rank; i++)
		if (i + 1 < job->rank || job->change == FORTRAN_SWAP ||
		    (job->change == FORTRAN_LENGTHEN && !i))
			good = good && has_extent(job, argument, i);
	mw_vec_for_each(actual, &actuals.list) {
		const struct target *target =
			find_target(job, fortran_resolve(job->program, *actual));

		good = good && target && !target->sees_section;
	}
	mw_vec_free(&actuals.list);
	return good;
}

static bool are_scalar_from(struct reshaping *job, const struct mw_token *name, size_t first)
{
	for (size_t i = first; i < job->rank; i++)
		if (!fortran_is_scalar(job->program, fortran_item_at(name + 1, i), NULL))
			return false;
	return true;
}

/* Whether the subscripts after @name pick a section that has no gaps after the change, like a(:, t). */
static bool is_column(struct reshaping *job, const struct mw_token *name)
{
	size_t last = 0;

	if (job->change == FORTRAN_SWAP)
		return fortran_is_scalar(job->program, fortran_item_at(name + 1, 0), NULL) &&
		       fortran_colon(fortran_item_at(name + 1, 1));
	while (last < job->index && mw_tokens_match(fortran_item_at(name + 1, last).first, ": ,") &&
	       fortran_colon(fortran_item_at(name + 1, last + 1)))
		last++;
	return job->change == FORTRAN_LENGTHEN && fortran_colon(fortran_item_at(name + 1, last)) &&
	       are_scalar_from(job, name, last + 1);
}

/* As in "call f(a(1, t))", where f takes no more than what comes before the padding. */
static bool starts_column(struct reshaping *job, struct fortran_argument argument,
			  const struct mw_token *name)
{
	size_t rank = fortran_count_items(fortran_shape(job->program, argument.dummy));

	for (size_t i = 0; i < rank; i++)
		if (i > job->index || !mw_tokens_match(fortran_item_at(name + 1, i).first, "1 ,") ||
		    !has_extent(job, argument, i))
			return false;
	return rank && job->change == FORTRAN_LENGTHEN && !job->has_lower_bounds;
}

static bool is_only_read(struct reshaping *job, struct fortran_entity dummy)
{
	return mw_tokens_match(fortran_attribute(job->program, dummy, "intent"), "intent ( in )");
}

enum passing reshaping_pass(struct reshaping *job, const struct target *target,
			    const struct mw_token *name)
{
	struct fortran_argument argument = fortran_argument_at(job->program, name);
	const struct mw_token *shape = fortran_shape(job->program, argument.dummy);
	bool subscripted = mw_token_is(name + 1, "("), is_element, open;
	const struct mw_token *after = subscripted ? mw_token_skip(name + 1) : name + 1;
	const struct target *known = find_target(job, argument.dummy);

	is_element = subscripted && are_scalar_from(job, name, 0);
	/* A component of one element is not itself changed. */
	if (!argument.call || (is_element && mw_token_is(after, "%")))
		return PASS_SAME_ELEMENTS;
	/* A column has no gaps, whatever takes it. */
	if (subscripted && !target->sees_section && is_column(job, name))
		return PASS_SAME_ELEMENTS;
	if (!argument.dummy.scope || !(shape ? shape->partner : name))
		return PASS_UNSAFE;
	if (is_element)
		return !shape || starts_column(job, argument, name) ? PASS_SAME_ELEMENTS :
								      PASS_UNSAFE;

	open = shape && mw_token_is(shape->partner - 1, ":");
	if (!fortran_attribute(job->program, argument.dummy, "allocatable pointer") &&
	    !(known && !known->sees_section)) {
		if (is_only_read(job, argument.dummy) &&
		    (open || job->change == FORTRAN_SWAP || !shape))
			return PASS_SAME_ELEMENTS;
		if (open && (job->change != FORTRAN_SWAP || subscripted) &&
		    fortran_count_items(shape) == job->rank &&
		    !fortran_attribute(job->program, argument.dummy, "contiguous")) {
			reshaping_add(job, argument.dummy, true);
			return PASS_SAME_ELEMENTS;
		}
	}
	if (shape && after == name + 1 && !mw_token_is(after, "%") && !target->sees_section &&
	    !(known && known->sees_section) && may_change_too(job, argument, open)) {
		reshaping_add(job, argument.dummy, false);
		return PASS_RESHAPED;
	}
	return !known && is_only_read(job, argument.dummy) &&
			       !fortran_attribute(job->program, argument.dummy,
						  "allocatable pointer") ?
		       PASS_SAME_ELEMENTS :
		       PASS_UNSAFE;
}

bool reshaping_may_edit_macro(struct reshaping *job, struct fortran_entity array,
			      const struct mw_token *name)
{
	const struct mw_token *define = fortran_statement(name), *macro = define + 2;
	struct fortran *program = job->program;

	if (!mw_tokens_match(define, "# define $") || name == macro ||
	    !mw_token_is(name + 1, "(") || name->parent || mw_token_is(name - 1, "%") ||
	    !name[1].partner ||
	    !fortran_is_scalar(program, (struct fortran_item){ name + 2, name[1].partner }, NULL))
		return false;
	fortran_for_each_mention(use, program, macro) {
		if (use->in_directive && mw_tokens_match(use - 2, "# define"))
			continue;
		if (fortran_look_up(program, fortran_scope_of(program, use), name).scope !=
			    array.scope ||
		    fortran_is_declared_here(use) || fortran_argument_at(program, use).call ||
		    fortran_statement_has(use, "allocate equivalence data =>") ||
		    (mw_token_is(use + 1, "(") &&
		     !fortran_is_scalar(program, (struct fortran_item){ use + 2, use[1].partner },
					NULL)))
			return false;
	}
	return true;
}
