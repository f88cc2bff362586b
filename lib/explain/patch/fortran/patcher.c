// SPDX-License-Identifier: GPL-2.0-only
/* From a finding to the Fortran declaration that has to change, and to the kind of change. */
#include <string.h>

#include "base/text.h"
#include "explain/sharing/fortran.h"
#include "explain/patch/fortran/fortran.h"
#include "symbols/symboliser.h"

/* How many calls an array is followed back through. */
#define MAX_CALLS 4

/* From a dummy argument to the one variable that is passed for it. */
static struct fortran_entity actual_of(struct fortran *program, struct fortran_entity entity)
{
	for (int i = 0; fortran_dummy_position(entity) >= 0; i++) {
		struct mw_tokens actuals = {};
		bool found = i < MAX_CALLS && fortran_find_actuals(program, entity, &actuals);

		entity = found ? fortran_resolve(program, *actuals.list.items) :
				 (struct fortran_entity){};
		mw_vec_for_each(actual, &actuals.list)
			if (!mw_tokens_equal(*actual, entity.name))
				entity = (struct fortran_entity){};
		mw_vec_free(&actuals.list);
	}
	return entity;
}

static struct fortran_entity find_variable(struct fortran *program,
					   const struct mw_finding_access *access, const char *name)
{
	const struct mw_token *word = fortran_find_word(program, name), *place;
	struct mw_declared declared = access->datum.declared;
	const struct mw_source *source;

	if (!declared.file || mw_fortran_is_common(access->datum.type))
		declared = (struct mw_declared){ access->location.file, access->location.line };
	source = word ? mw_patch_read(program->patch, declared.file) : NULL;
	place = source ? mw_source_line(source, declared.line) : NULL;
	if (!place)
		return (struct fortran_entity){};
	return actual_of(program, fortran_look_up(program, fortran_scope_of(program, place), word));
}

static bool find_array(struct fortran *program, const struct mw_finding_access *access,
		       const struct mw_finding_access *other, struct fortran_array *array)
{
	struct mw_fortran_array named;
	const struct mw_token *word;
	const char *name;

	if (!mw_fortran_array_of(access, other, &named))
		return mw_patch_refuse(program->patch, "the array's name is unknown");
	name = mw_patch_format(program->patch, "%.*s", named.length, named.name);
	word = fortran_find_word(program, name);
	*array = (struct fortran_array){ .rank = named.rank, .element_size = named.element->size };
	if (named.is_component && word)
		array->entity = fortran_component(program, word);
	else if (word)
		array->entity = find_variable(program, access, name);
	if (!named.is_component && mw_fortran_is_common(access->datum.type))
		array->block = access->datum.type;
	word = fortran_shape(program, array->entity);
	if (!word)
		return mw_patch_refuse(program->patch, "the one declaration of `%s` was not found",
				       name);
	/* A dummy may have been given an array of another rank, whose layout it then relies on. */
	return fortran_count_items(word) == named.rank || fortran_is_conditional(word) ||
	       mw_patch_refuse_at(program->patch, word, "the array has another rank");
}

/* Where a procedure takes all of a thread's a(:, :, t) as one run, the gap has to come after that. */
static bool lengthen(struct fortran *program, struct fortran_array *array)
{
	if (fortran_change_array(program, array, FORTRAN_LENGTHEN))
		return true;
	if (array->rank < 3 || fortran_thread_subscripts(program, array) != 1U << (array->rank - 1))
		return false;
	mw_patch_start_over(program->patch);
	array->padded_index = array->rank - 2;
	return fortran_change_array(program, array, FORTRAN_LENGTHEN);
}

static bool part_threads(struct fortran *program)
{
	const struct pattern *pattern = program->patch->pattern;
	struct fortran_array array = {};

	if (!find_array(program, pattern->a, pattern->b, &array))
		return false;
	/* Threads that each write a stretch of one dimension are parted only by other subscripts. */
	if (array.rank == 1 && pattern->shape == MW_SHAPE_SHORT_ROWS)
		return mw_patch_refuse(program->patch, "the threads' rows lie in one dimension");
	if (array.rank == 1)
		return fortran_change_array(program, &array, FORTRAN_ADD_DIMENSION);
	if (pattern->shape == MW_SHAPE_SHORT_ROWS)
		return lengthen(program, &array);
	if (array.rank == 2 && pattern->thread_index_last) {
		if (fortran_change_array(program, &array, FORTRAN_SWAP))
			return true;
		mw_patch_start_over(program->patch);
	}
	/* This parts every element from every other, whichever subscript is the thread's. */
	return fortran_change_array(program, &array, FORTRAN_ADD_DIMENSION);
}

static bool pad_slots(struct fortran *program)
{
	const struct pattern *pattern = program->patch->pattern;

	if (mw_fortran_is_derived(pattern->type) && pattern->shape != MW_SHAPE_SHORT_ROWS &&
	    !pattern->thread_index_last) {
		if (fortran_pad_type(program, pattern->type, NULL, false))
			return true;
		mw_patch_start_over(program->patch);
	}
	return part_threads(program);
}

/* A gap at the end of each of the two blocks parts them, whichever comes first. */
static bool pad_block(struct fortran *program, const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;
	struct fortran_array array = {};

	if (!datum->open_rank && mw_fortran_is_derived(datum->type))
		return fortran_pad_type(program, datum->type, NULL, false);
	return find_array(program, access, access, &array) &&
	       fortran_change_array(program, &array, FORTRAN_LENGTHEN);
}

static bool isolate(struct fortran *program, const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;
	struct fortran_entity variable = {};

	if (datum->is_variable && mw_fortran_is_derived(mw_fortran_element(datum->type)))
		return fortran_pad_type(program, mw_fortran_element(datum->type), NULL, true);
	if (datum->is_variable && !mw_fortran_is_common(datum->type))
		variable = find_variable(program, access, datum->holder);
	if (!variable.scope)
		return mw_patch_refuse(program->patch, "the variable's declaration was not found");
	return fortran_isolate(program, variable, datum->type);
}

static bool is_same_name(const struct mw_finding_access *a, const struct mw_finding_access *b)
{
	struct mw_fortran_array ours, theirs;

	if (a->datum.is_variable || !mw_fortran_array_of(a, a, &ours) ||
	    !mw_fortran_array_of(b, b, &theirs))
		return mw_text_equal(a->datum.holder, b->datum.holder);
	return ours.length == theirs.length && !strncmp(ours.name, theirs.name, ours.length);
}

static bool make_edits(struct fortran *program)
{
	const struct pattern *pattern = program->patch->pattern;
	const struct layout *layout = program->patch->layout;

	if (layout && mw_fortran_is_common(layout->type))
		return fortran_pad_common(program, layout);
	if (layout)
		return mw_fortran_is_derived(layout->type) &&
		       fortran_pad_type(program, layout->type, layout, false);
	switch (pattern->shape) {
	case MW_SHAPE_SEPARATE_ALLOCATIONS:
		return pad_block(program, pattern->a) &&
		       (is_same_name(pattern->a, pattern->b) || pad_block(program, pattern->b));
	case MW_SHAPE_SEPARATE_VARIABLES:
		return isolate(program, pattern->a) &&
		       (!pattern->b->write || is_same_name(pattern->a, pattern->b) ||
			isolate(program, pattern->b));
	case MW_SHAPE_THREAD_SLOTS:
	case MW_SHAPE_MISALIGNED_ARRAY:
	case MW_SHAPE_SHORT_ROWS:
		return pad_slots(program);
	default:
		return false;
	}
}

bool mw_patch_fortran(struct mw_patch *patch)
{
	const struct mw_finding_access *a = patch->pattern->a, *b = patch->pattern->b;
	struct fortran program = { patch };
	bool good;

	if (!a || !b || !a->datum.type ||
	    (!b->datum.type && !patch->pattern->type &&
	     patch->pattern->shape != MW_SHAPE_SEPARATE_VARIABLES))
		return mw_patch_refuse(patch, "the data's name is unknown");
	good = fortran_read(&program, a->datum.declared.file ?: a->location.file) &&
	       make_edits(&program) && fortran_wrap_lines(patch);
	if (!fortran_spend(&program, 0)) {
		mw_patch_start_over(patch);
		good = mw_patch_refuse(patch, "there is too much source to look through");
	}
	fortran_uninit(&program);
	return good;
}

unsigned int mw_fortran_thread_subscripts(const struct mw_finding *finding,
					  const struct pattern *pattern)
{
	struct mw_patch patch = { finding, pattern, .language = MW_LANGUAGE_FORTRAN,
				  .process = finding->process };
	const struct mw_finding_access *a = pattern->a;
	struct fortran program = { &patch };
	struct fortran_array array = {};
	unsigned int subscripts = 0;

	if (patch.process && !mw_symbols_are_brief &&
	    fortran_read(&program, a->datum.declared.file ?: a->location.file) &&
	    find_array(&program, a, pattern->b, &array))
		subscripts = fortran_thread_subscripts(&program, &array);
	fortran_uninit(&program);
	mw_patch_uninit(&patch);
	return subscripts;
}
