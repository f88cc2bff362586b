// SPDX-License-Identifier: GPL-2.0-only
/*
 * The bounds of an allocatable array are only in the program's memory. But its ALLOCATE statement
 * often has them as constants, and the size of the block gives one more.
 */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "explain/patch/fortran/fortran.h"
#include "process/files.h"
#include "symbols/symboliser.h"

#define MAX_DEPTH 8
/* Products of two such numbers cannot overflow. */
#define MAX_VALUE INT32_MAX

struct bounds {
	int64_t lower[MW_MAX_RANK];
	uint64_t extent[MW_MAX_RANK];
};

static bool evaluate(struct fortran *program, struct fortran_item item, int depth, int64_t *value);

static bool evaluate_constant(struct fortran *program, const struct mw_token *name, int depth,
			      int64_t *value)
{
	struct fortran_entity constant = fortran_resolve(program, name);
	struct fortran_item definition = {};

	if (!fortran_attribute(program, constant, "parameter"))
		return false;
	for (const struct mw_token *at = NULL;
	     (at = fortran_next_in_scope(program, constant, at));) {
		if (!mw_token_is(at + 1, "="))
			continue;
		if (definition.first)
			return false;
		definition = (struct fortran_item){ at + 2, min(mw_token_find(at, ","),
								fortran_statement_end(at)) };
	}
	return definition.first && evaluate(program, definition, depth + 1, value);
}

/* The last of @signs outside brackets, or NULL. */
static const struct mw_token *last_of(struct fortran_item item, const char *signs)
{
	const struct mw_token *last = NULL;

	for (const struct mw_token *at = item.first; at < item.end; at = mw_token_skip(at))
		last = mw_token_in(at, signs) ? at : last;
	return last;
}

/* Knows whole numbers, named constants, brackets, and sums and products of those. */
static bool evaluate(struct fortran *program, struct fortran_item item, int depth, int64_t *value)
{
	const struct mw_token *first = item.first,
			      *sign = last_of(item, "+ -") ?: last_of(item, "*");
	int64_t left = 0, right;

	if (!first || first >= item.end || depth > MAX_DEPTH ||
	    !fortran_spend(program, item.end - first))
		return false;
	if (sign) {
		if (((sign > first || *sign->text == '*') &&
		     !evaluate(program, (struct fortran_item){ first, sign }, depth + 1, &left)) ||
		    !evaluate(program, (struct fortran_item){ sign + 1, item.end }, depth + 1,
			      &right))
			return false;
		*value = *sign->text == '*' ? left * right :
					      left + (*sign->text == '-' ? -right : right);
		return llabs(*value) <= MAX_VALUE;
	}
	if (mw_token_is(first, "(") && first->partner == item.end - 1)
		return evaluate(program, (struct fortran_item){ first + 1, item.end - 1 },
				depth + 1, value);
	if (item.end != first + 1)
		return false;
	if (first->kind == MW_TOKEN_WORD)
		return evaluate_constant(program, first, depth, value);
	*value = strtoll(first->text, NULL, 10);
	return strspn(first->text, "0123456789") == first->length && *value <= MAX_VALUE;
}

/* False unless the dimensions after @open are known, and hold exactly @count elements. */
static bool find_bounds(struct fortran *program, const struct mw_token *open, size_t rank,
			uint64_t count, struct bounds *bounds)
{
	uint64_t *unknown = NULL;

	for (size_t i = 0; i < rank; i++) {
		struct fortran_item item = fortran_item_at(open, i);
		const struct mw_token *colon = fortran_colon(item);
		int64_t upper;

		bounds->lower[i] = 1;
		if (colon && !evaluate(program, (struct fortran_item){ item.first, colon }, 0,
				       &bounds->lower[i]))
			return false;
		item.first = colon ? colon + 1 : item.first;
		if (evaluate(program, item, 0, &upper)) {
			bounds->extent[i] = upper - bounds->lower[i] + 1;
			if (upper < bounds->lower[i] || count % bounds->extent[i])
				return false;
			count /= bounds->extent[i];
			continue;
		}
		if (unknown)
			return false;
		unknown = &bounds->extent[i];
	}
	if (unknown)
		*unknown = count;
	return unknown ? count : count == 1;
}

/* The only place where the ALLOCATE statement that made the block of @access has @name, or NULL. */
static const struct mw_token *find_allocation(struct fortran *program,
					      const struct mw_finding_access *access,
					      const struct mw_token *name)
{
	struct mw_patch *patch = program->patch;
	const struct mw_token *found = NULL;

	fortran_for_each_mention(at, program, name) {
		const struct mw_token *start = fortran_designator_start(at);
		const char *file = mw_path_name(at->source->path),
			   *site = access->object.allocated_at;
		unsigned long line;

		if (!start->parent || !mw_token_is(start->parent - 1, "allocate") ||
		    !mw_token_is(at + 1, "(") || !mw_text_starts_with(site, file) ||
		    site[strlen(file)] != ':')
			continue;
		line = strtoul(site + strlen(file) + 1, NULL, 10);
		if (line < fortran_statement(at)->line || line > fortran_statement_end(at)[-1].line)
			continue;
		if (found ||
		    at->source->modified_ns >
			    mw_process_module_time(patch->process, access->location.module))
			return NULL;
		found = at;
	}
	return found;
}

/* Puts numbers for the colons after the holder. */
static void fill_in(struct mw_finding_access *access, const struct bounds *bounds, size_t rank)
{
	uint64_t index = access->object_offset / access->datum.type->size;
	const char *open = access->field + strlen(access->datum.holder);
	char *name = mw_strdup(access->datum.holder), *longer;

	for (size_t i = 0; i < rank; index /= bounds->extent[i++]) {
		longer = mw_format("%s%c%" PRId64 "%s", name, i ? ',' : '(',
				   bounds->lower[i] + (int64_t)(index % bounds->extent[i]),
				   i + 1 < rank ? "" : strchrnul(open, ')'));
		free(name);
		name = longer;
	}
	free(access->field);
	access->field = name;
}

static bool has_open_subscripts(const struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;

	return datum->open_rank && datum->type->size && !datum->is_dummy && datum->holder &&
	       access->field && mw_text_starts_with(access->field, datum->holder) &&
	       access->location.file && access->object.bounded && access->object.allocated_at &&
	       access->object.size % datum->type->size == 0;
}

void mw_fortran_name_elements(struct mw_finding *finding)
{
	struct mw_patch patch = { finding, .language = MW_LANGUAGE_FORTRAN,
				  .process = finding->process };
	struct fortran program = { &patch };

	mw_vec_for_each(access, &finding->accesses) {
		const struct mw_datum *datum = &access->datum;
		const struct mw_token *name;
		struct bounds bounds;

		if (!patch.process || mw_symbols_are_brief || !has_open_subscripts(access))
			continue;
		if (!program.sources.list.count &&
		    !fortran_read(&program, datum->declared.file ?: access->location.file))
			break;
		name = fortran_find_word(&program, mw_patch_last_name(&patch, datum->holder));
		name = name ? find_allocation(&program, access, name) : NULL;
		/* A pointer may have been given other bounds since. */
		if (name &&
		    fortran_attribute(&program, fortran_resolve(&program, name), "allocatable") &&
		    fortran_count_items(name + 1) == datum->open_rank &&
		    find_bounds(&program, name + 1, datum->open_rank,
				access->object.size / datum->type->size, &bounds))
			fill_in(access, &bounds, datum->open_rank);
	}
	fortran_uninit(&program);
	mw_patch_uninit(&patch);
}
