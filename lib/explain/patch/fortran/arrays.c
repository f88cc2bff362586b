// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changes an array's dimensions, and then each use so that it means the same elements as before:
 * after a(n, t) has grown, sum(a) becomes sum(a(:n, :)).
 */
#include <inttypes.h>
#include <string.h>

#include "explain/sharing/fortran.h"
#include "explain/patch/fortran/arrays.h"

#define UNCHANGEABLE "pointer bind equivalence namelist data parameter codimension"
/* These name an array without touching its elements. */
#define NAMING \
	"use import public private save volatile target allocatable intent optional protected"
#define MAX_TARGETS 64

static const char *text_of(struct reshaping *job, struct fortran_item item)
{
	return mw_patch_quote(job->program->patch, item.first, item.end - 1);
}

static bool refuse(struct reshaping *job, const struct mw_token *at)
{
	return mw_patch_refuse_at(job->program->patch, at,
				  "new dimensions could change what the array's use means");
}

static bool is_item_of(const struct mw_token *name, const char *statements)
{
	const struct mw_token *start = fortran_designator_start(name);

	return start->parent && mw_token_in(start->parent - 1, statements) &&
	       mw_token_in(start - 1, "( , ::") &&
	       mw_token_in(fortran_designator_end(name) + 1, ", )") &&
	       !mw_token_is(mw_token_is(name + 1, "(") ? mw_token_skip(name + 1) : name + 1, "%");
}

/* The bracket before the dimensions that the array gets at @name, or NULL if it gets none there. */
static const struct mw_token *dimensions_at(const struct mw_token *name)
{
	if (fortran_is_declared_here(name))
		return fortran_dimensions(name);
	return is_item_of(name, "allocate") && mw_token_is(name + 1, "(") ? name + 1 : NULL;
}

/* Whether the upper bounds are left to an ALLOCATE, or to the actual argument. */
static bool is_open(const struct mw_token *dimensions)
{
	return mw_token_is(dimensions->partner - 1, ":");
}

/* What ends the padded dimension's used part. A constant reads best, but ubound() is right anywhere. */
static const char *upper_bound(struct reshaping *job, const struct mw_token *name)
{
	struct mw_patch *patch = job->program->patch;
	bool constant = job->shapes.list.count && !job->allocated_elsewhere;
	struct fortran_item first = {};

	mw_vec_for_each(shape, &job->shapes.list) {
		struct fortran_item item = fortran_item_at(*shape, job->index);

		item.first = fortran_colon(item) ? fortran_colon(item) + 1 : item.first;
		first = first.first ? first : item;
		constant = constant && fortran_items_same(item, first) &&
			   fortran_is_same_constant(job->program, item, name);
	}
	if (constant)
		return text_of(job, first);
	return mw_patch_format(patch, "ubound(%s, %zu) - %" PRIu64,
			       mw_patch_quote(patch, fortran_designator_start(name), name),
			       job->change == FORTRAN_SWAP ? 1 : job->index + 1, job->padding);
}

/* A subscript of the padded dimension, with its end written out if it was left open. */
static const char *bounded(struct reshaping *job, const struct mw_token *name,
			   struct fortran_item item)
{
	const struct mw_token *colon = fortran_colon(item);

	if (!colon || colon + 1 != item.end)
		return text_of(job, item);
	return mw_patch_format(job->program->patch, "%s%s", text_of(job, item),
			       upper_bound(job, name));
}

static const char *lengthened(struct reshaping *job, struct fortran_item item)
{
	struct mw_patch *patch = job->program->patch;

	if (item.end == item.first + 1 && item.first->length < 10 &&
	    strspn(item.first->text, "0123456789") == item.first->length)
		return mw_patch_format(patch, "%" PRIu64,
				       (uint64_t)strtoul(item.first->text, NULL, 10) +
					       job->padding);
	return mw_patch_format(patch, "%s + %" PRIu64, text_of(job, item), job->padding);
}

/* As the source spaces its commas. */
static const char *comma_of(const struct mw_token *open)
{
	const struct mw_token *comma = mw_token_find(open + 1, ",");

	return mw_token_is(comma, ",") && comma->text[1] != ' ' ? "," : ", ";
}

static bool change_dimensions(struct reshaping *job, const struct mw_token *name,
			      const struct mw_token *open)
{
	struct fortran_item first = fortran_item_at(open, 0),
			    item = fortran_item_at(open, job->index);
	const struct mw_token *last = item.end - 1;
	struct mw_patch *patch = job->program->patch;
	const char *text;

	if (job->change != FORTRAN_ADD_DIMENSION && is_open(open))
		return true;
	if (job->change == FORTRAN_ADD_DIMENSION)
		text = is_open(open) ? mw_patch_format(patch, ":%s%s", comma_of(open),
						       text_of(job, first)) :
				       mw_patch_format(patch, "%" PRIu64 "%s%s", job->padding,
						       comma_of(open), text_of(job, first));
	else if (mw_token_is(item.end - 1, "*"))
		return refuse(job, name);
	else if (job->change == FORTRAN_SWAP)
		text = mw_patch_format(patch, "%s%s%s", lengthened(job, item), comma_of(open),
				       text_of(job, first));
	else
		text = mw_patch_format(patch, "%.*s%s", (int)(item.first->text - first.first->text),
				       first.first->text, lengthened(job, item));
	if (first.first->line != last->line)
		return refuse(job, name);
	/* Other arrays may share a DIMENSION attribute, and an array's own dimensions go before that. */
	if (open != name + 1)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes name + 1 to be NULL. */
		mw_patch_after(patch, name, "(%s%s", text,
			       mw_patch_quote(patch, last + 1, open->partner));
	else
		mw_patch_replace(patch, first.first, last, "%s", text);
	return open == name + 1 || open->partner->line == open->line || refuse(job, name);
}

static bool change_declaration(struct reshaping *job, const struct mw_token *name,
			       const struct mw_token *open)
{
	const struct mw_token *after =
		mw_token_is(name + 1, "(") ? mw_token_skip(name + 1) : name + 1;
	const struct mw_token *end = fortran_statement_end(name);
	struct fortran_item value = {};

	if (mw_token_is(after, "="))
		value = (struct fortran_item){ after + 1, min(mw_token_find(after, ","), end) };
	for (const struct mw_token *at = name; !fortran_is_declared_here(name) && at < end; at++)
		if (mw_token_in(at, "source mold") && mw_token_is(at + 1, "="))
			value = (struct fortran_item){ at + 2, mw_token_find(at, ",") };
	if (mw_token_in(after, "[ / *") && !mw_token_is(fortran_statement(name), "common"))
		return refuse(job, name);
	if (value.first && !fortran_is_scalar(job->program, value, NULL))
		return refuse(job, name);
	return change_dimensions(job, name, open);
}

static bool has_where(const struct mw_source *source)
{
	mw_for_each_token(at, source)
		if (mw_token_is(at, "where"))
			return true;
	return false;
}

/* The right side, if @name is what an assignment sets. */
static struct fortran_item assigned_value(const struct mw_token *name)
{
	const struct mw_token *after = fortran_designator_end(name) + 1;

	if (name->parent || !mw_token_is(after, "="))
		return (struct fortran_item){};
	return (struct fortran_item){ after + 1, fortran_statement_end(name) };
}

/* Setting all of an array to one value may as well set the padding too, unless a mask has to fit. */
static bool is_filled(struct reshaping *job, const struct mw_token *name)
{
	struct fortran_item value = assigned_value(name);

	return value.first && fortran_is_scalar(job->program, value, NULL) &&
	       fortran_spend(job->program, name->source->tokens.count) && !has_where(name->source);
}

/* A section's bounds start at 1, whatever the array's did. */
static bool passes_bounds_on(const struct mw_token *name)
{
	const struct mw_token *start = fortran_designator_start(name);

	return (start->parent && mw_token_in(start->parent - 1, "lbound ubound")) ||
	       (mw_token_is(start - 1, "=") &&
		(name[1].kind == MW_TOKEN_BREAK || mw_token_in(name + 1, ", )")));
}

static bool change_whole(struct reshaping *job, const struct mw_token *name)
{
	const struct mw_token *start = fortran_designator_start(name);
	struct fortran_item value = assigned_value(name);
	struct mw_patch *patch = job->program->patch;
	const char *before = "", *after = "";

	if (is_filled(job, name))
		return true;
	/* An assignment to a whole allocatable array may give it another shape. */
	if (is_item_of(name, "allocate") || (job->has_lower_bounds && passes_bounds_on(name)) ||
	    (value.first && job->allocatable && !mw_token_is(name + 1, "%") &&
	     !fortran_is_scalar(job->program, value, name)))
		return refuse(job, name);
	for (size_t i = 0; i < job->rank; i++) {
		if (job->change == FORTRAN_ADD_DIMENSION || i > job->index)
			after = mw_patch_format(patch, "%s, :", after);
		else if (i < job->index)
			before = mw_patch_format(patch, "%s:, ", before);
	}
	if (job->change == FORTRAN_ADD_DIMENSION) {
		mw_patch_after(patch, name, "(1%s)", after);
	} else if (job->change == FORTRAN_LENGTHEN) {
		mw_patch_after(patch, name, "(%s:%s%s)", before, upper_bound(job, name), after);
	} else {
		/* transpose() gives a value, which cannot be set. */
		if (value.first || mw_token_is(name + 1, "%") ||
		    fortran_statement_has(name, "read") || is_item_of(name, "random_number"))
			return refuse(job, name);
		mw_patch_before(patch, start, "transpose(");
		mw_patch_after(patch, name, "(:%s, :))", upper_bound(job, name));
	}
	return true;
}

static bool change_subscripts(struct reshaping *job, const struct mw_token *name)
{
	struct fortran_item first = fortran_item_at(name + 1, 0);
	struct fortran_item item = fortran_item_at(name + 1, job->index);
	const struct mw_token *colon = fortran_colon(item);
	struct mw_patch *patch = job->program->patch;

	if (job->change == FORTRAN_ADD_DIMENSION) {
		mw_patch_after(patch, name + 1, "1%s", comma_of(name + 1));
		return true;
	}
	if (mw_token_is(colon, "::") || (colon && mw_token_is(colon + 1, ":")))
		return refuse(job, name);
	if (job->change == FORTRAN_LENGTHEN) {
		if (colon && colon + 1 == item.end && !is_filled(job, name))
			mw_patch_after(patch, colon, "%s", upper_bound(job, name));
		return true;
	}
	if (first.first->line != item.end->line ||
	    !(fortran_is_scalar(job->program, first, NULL) ||
	      fortran_is_scalar(job->program, item, NULL) || is_filled(job, name)))
		return refuse(job, name);
	mw_patch_replace(patch, first.first, item.end - 1, "%s%s%s", bounded(job, name, item),
			 comma_of(name + 1), text_of(job, first));
	return true;
}

static bool is_only_named(const struct target *target, const struct mw_token *name)
{
	const struct fortran_scope *scope = target->entity.scope;

	if (mw_token_is(name + 1, "("))
		return false;
	return fortran_is_declared_here(name) || is_item_of(name, "deallocate allocated present") ||
	       (!name->parent && mw_token_in(fortran_statement(name), NAMING) &&
		!fortran_statement_has(name, "=")) ||
	       (scope->kind == FORTRAN_PROCEDURE && name->parent == scope->name + 1);
}

static bool has_rank(const struct reshaping *job, const struct mw_token *open)
{
	for (size_t i = 0; i < job->rank; i++)
		if (!fortran_item_at(open, i).first)
			return false;
	return fortran_count_items(open) == job->rank;
}

static bool change_use(struct reshaping *job, const struct target *target,
		       const struct mw_token *name)
{
	const struct mw_token *open = dimensions_at(name);
	bool subscripted = mw_token_is(name + 1, "(");
	enum passing passing;

	/* With another rank, it is in a branch of the preprocessor's that this build has left out. */
	if ((open || subscripted) && !has_rank(job, open ?: name + 1))
		return fortran_is_conditional(name) || refuse(job, name);
	if (mw_token_is(fortran_designator_start(name) - 1, "=>") || mw_token_is(name + 1, "=>") ||
	    mw_token_in(fortran_statement(name), "equivalence namelist data"))
		return refuse(job, name);
	if (open)
		return target->sees_section || change_declaration(job, name, open);
	if (is_only_named(target, name))
		return true;
	passing = reshaping_pass(job, target, name);
	if (passing == PASS_UNSAFE)
		return mw_patch_refuse_at(job->program->patch, name,
					  "a procedure may rely on the array's layout");
	if (passing == PASS_RESHAPED || target->sees_section)
		return true;
	return subscripted ? change_subscripts(job, name) : change_whole(job, name);
}

/* Refuses at a mention of which it cannot be told what it means. */
static bool find_uses(struct reshaping *job, struct fortran_entity array, struct mw_tokens *uses)
{
	bool local = array.scope->kind != FORTRAN_MODULE && array.scope->kind != FORTRAN_TYPE;
	struct fortran *program = job->program;

	fortran_for_each_mention(at, program, array.name) {
		const struct fortran_scope *scope;

		if (local && at->source != array.name->source &&
		    !fortran_is_included(program, at->source))
			continue;
		/* A keyword argument, or a component where the array is a variable. */
		if ((at->parent && mw_token_is(at + 1, "=") && mw_token_in(at - 1, "( ,")) ||
		    (mw_token_is(at - 1, "%") && array.scope->kind != FORTRAN_TYPE))
			continue;
		if (at->in_directive && reshaping_may_edit_macro(job, array, at)) {
			*mw_vec_push(&uses->list) = at;
			continue;
		}
		scope = fortran_resolve(program, at).scope;
		if (!fortran_scope_of(program, at) || (!scope && mw_token_is(at - 1, "%")) ||
		    (!scope && fortran_is_included(program, at->source)))
			return mw_patch_refuse_at(program->patch, at,
						  "it is unclear what the array's name means");
		if (scope == array.scope)
			*mw_vec_push(&uses->list) = at;
	}
	mw_vec_for_each(source, &program->sources.list)
		if (fortran_directives_name(*source, array.name, true))
			return mw_patch_refuse(program->patch,
					       "a directive in %s has subscripts of the array",
					       basename((*source)->path));
	return true;
}

static void note_shapes(struct reshaping *job, const struct target *target,
			const struct mw_tokens *uses)
{
	job->shapes.list.count = 0;
	job->allocatable = fortran_attribute(job->program, target->entity, "allocatable");
	job->allocated_elsewhere = job->allocatable && fortran_dummy_position(target->entity) >= 0;
	mw_vec_for_each(use, &uses->list) {
		const struct mw_token *open = dimensions_at(*use);

		if (!open && job->allocatable && !mw_token_is(*use + 1, "("))
			job->allocated_elsewhere |= !!fortran_attribute(
				job->program, fortran_argument_at(job->program, *use).dummy,
				"allocatable");
		if (!open || !has_rank(job, open))
			continue;
		for (size_t i = 0; i < job->rank; i++) {
			struct fortran_item item = fortran_item_at(open, i);

			job->has_lower_bounds |=
				fortran_colon(item) && fortran_colon(item) != item.first;
		}
		if (!is_open(open))
			*mw_vec_push(&job->shapes.list) = open;
	}
	/* The bounds may then have been set in another procedure. */
	job->has_lower_bounds |= job->allocated_elsewhere;
}

static bool change_target(struct reshaping *job, struct target target)
{
	const struct mw_token *obstacle =
		fortran_attribute(job->program, target.entity, UNCHANGEABLE);
	struct mw_tokens uses = {};
	bool good = obstacle ? refuse(job, obstacle) : find_uses(job, target.entity, &uses);

	note_shapes(job, &target, &uses);
	mw_vec_for_each(use, &uses.list)
		good = good && change_use(job, &target, *use);
	mw_vec_free(&uses.list);
	return good;
}

/* Each procedure declares its own variables in a COMMON block, and all must change alike. */
static bool add_common_targets(struct reshaping *job, const struct fortran_array *array)
{
	const struct mw_token *shape = fortran_shape(job->program, array->entity);
	struct mw_tokens lists = {};
	bool good = shape && fortran_find_common(job->program, array->block, &lists);

	mw_vec_for_each(list, &lists.list) {
		struct fortran_entity twin = fortran_look_up(
			job->program, fortran_scope_of(job->program, *list), array->entity.name);
		const struct mw_token *own = fortran_shape(job->program, twin);
		struct fortran_item all = { shape, shape->partner };

		if (good &&
		    (!own || !fortran_items_same(all, (struct fortran_item){ own, own->partner }) ||
		     !fortran_is_same_constant(job->program, all, own)))
			good = refuse(job, *list);
		reshaping_add(job, twin, false);
	}
	mw_vec_free(&lists.list);
	return good;
}

bool fortran_change_array(struct fortran *program, const struct fortran_array *array,
			  enum fortran_change change)
{
	struct reshaping job = { program, change, array->rank,
				 (change == FORTRAN_ADD_DIMENSION ? mw_fortran_leading_extent :
								    mw_fortran_gap)(
					 array->element_size, program->patch->line_size) };
	const struct fortran_scope *scope = array->entity.scope;
	bool good = true;

	job.index = change == FORTRAN_LENGTHEN ? array->padded_index : change == FORTRAN_SWAP;
	reshaping_add(&job, array->entity, false);
	if (scope->kind == FORTRAN_TYPE)
		good = fortran_type_may_grow(program, scope, false, NULL);
	else if (array->block)
		good = add_common_targets(&job, array);
	else if (fortran_attribute(program, array->entity, "common") ||
		 mw_tokens_equal(scope->name, array->entity.name))
		good = refuse(&job, array->entity.name);
	for (size_t i = 0; good && i < job.targets.count; i++)
		good = i < MAX_TARGETS && change_target(&job, job.targets.items[i]);
	mw_vec_free(&job.targets);
	mw_vec_free(&job.shapes.list);
	return good;
}
