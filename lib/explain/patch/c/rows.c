// SPDX-License-Identifier: GPL-2.0-only
/* Tables in which each thread has a row, or a column. The gaps that these leave are never used. */
#include <inttypes.h>

#include "explain/patch/c/array.h"

/* The tokens from @first up to @end. */
struct span {
	const struct mw_token *first;
	const struct mw_token *end;
};

static struct span inside(const struct mw_token *open)
{
	return (struct span){ open + 1, open->partner };
}

static struct span argument_at(const struct mw_token *first)
{
	return (struct span){ first, c_argument_end(first) };
}

/* In elements. */
static uint64_t gap_of(const struct mw_patch *patch)
{
	const struct pattern *pattern = patch->pattern;
	const struct mw_type *element = pattern->type;
	uint64_t size;

	while (element && element->kind == MW_TYPE_ARRAY)
		element = element->element;
	size = element && element->size ? element->size : max(pattern->a->size, 1);
	return round_up(mw_since(pattern->new_stride, pattern->stride) ?: patch->line_size, size) /
	       size;
}

static const char *lengthened(const struct c_array *array, struct span count)
{
	struct mw_patch *patch = array->program->patch;

	if (count.end == count.first + 1 && count.first->kind == MW_TOKEN_NUMBER)
		return mw_patch_format(patch, "%" PRIu64,
				       (uint64_t)strtoull(count.first->text, NULL, 0) +
					       gap_of(patch));
	return mw_patch_format(patch, "%s + %" PRIu64,
			       c_operand(array->program, count.first, count.end, C_BELOW_SUMS),
			       gap_of(patch));
}

static void put(const struct c_array *array, struct span span, const char *text)
{
	mw_patch_replace(array->program->patch, span.first, span.end - 1, "%s", text);
}

static const char *text_of(const struct c_array *array, struct span span)
{
	return mw_patch_quote(array->program->patch, span.first, span.end - 1);
}

/* The two counts in "(rows, vector<T>(columns))", with or without a type before it. False if it is not so. */
static bool nested_counts(const struct mw_token *at, struct span counts[2])
{
	const struct mw_token *open = mw_token_find(at, "( ;"), *row;

	row = mw_token_is(open, "(") ? c_argument(open, 1) : NULL;
	row = row ? mw_token_find(row, "vector") : NULL;
	row = mw_token_is(row, "vector") ? mw_token_past_angles(row + 1) : NULL;
	if (!mw_token_is(row, "(") || !c_argument(row, 0))
		return false;
	counts[0] = argument_at(open + 1);
	counts[1] = argument_at(row + 1);
	return true;
}

static bool is_zeroes(const struct mw_token *open)
{
	for (const struct mw_token *token = open; token < open->partner; token++)
		if (!mw_token_in(token, "{ } 0 0.0"))
			return false;
	return mw_token_is(open, "{");
}

static bool reshape(const struct c_array *array, const struct span counts[2], bool transposes)
{
	const char *length;

	if (!counts[1].first || counts[1].first >= counts[1].end ||
	    (transposes && counts[0].first >= counts[0].end))
		return false;
	length = lengthened(array, counts[!transposes]);
	if (transposes)
		put(array, counts[0], text_of(array, counts[1]));
	put(array, counts[1], length);
	return true;
}

static bool swap_subscripts(const struct c_array *array, const struct mw_token *open)
{
	struct span bin = inside(open), thread = inside(open->partner + 1);

	if (!c_is_pure(bin.first, bin.end) && !c_is_pure(thread.first, thread.end))
		return false;
	put(array, bin, text_of(array, thread));
	put(array, thread, text_of(array, bin));
	return true;
}

static bool change_table_subscript(const struct c_array *array, const struct c_use *use,
				   bool transposes, bool is_built_in)
{
	const struct mw_token *before = c_expression_start(use->name) - 1,
			      *next = mw_token_skip(use->at);
	/* The start of the first row often stands for the whole table. */
	bool is_first_row = mw_tokens_match(use->at, "[ 0 ]");

	/* A built-in row becomes a pointer, which knows no length. A vector would tell its new one. */
	if (!mw_token_is(next, "[") || !next->partner)
		return !transposes && !mw_token_in(before, ": &") &&
		       (is_built_in ? !is_first_row : mw_tokens_match(next, ". data"));
	if (mw_token_is(before, "&") && (transposes || is_first_row) &&
	    c_reaches_neighbours(array->program, before, next->partner + 1))
		return false;
	return !transposes || swap_subscripts(array, use->at);
}

static bool change_table_use(const struct c_array *array, const struct c_use *use, bool transposes,
			     bool is_built_in)
{
	const struct mw_token *open = use->at->parent;
	struct span counts[2];

	switch (use->kind) {
	case C_SUBSCRIPT:
		return change_table_subscript(array, use, transposes, is_built_in);
	case C_ALLOCATION:
		return is_built_in ?
			       is_zeroes(use->at) :
			       nested_counts(use->at, counts) && reshape(array, counts, transposes);
	case C_SIZEOF:
		return open && (mw_token_is(open - 1, "memset") || c_calls_allocator(open - 1));
	case C_CLEARING:
		return mw_token_is(use->at, "sizeof") &&
		       mw_tokens_equal(c_argument_end(use->at) - 1 - mw_token_is(use->at + 1, "("),
				       use->name);
	case C_METHOD:
		return !transposes && mw_token_is(use->at, "size");
	default:
		return false;
	}
}

static bool change_table(struct c_array *array, bool transposes)
{
	bool is_built_in = array->declarations.items->nr_dimensions;

	mw_vec_for_each(declaration, &array->declarations) {
		const struct mw_token *open = declaration->name + 1;

		if (declaration->nr_dimensions != (is_built_in ? 2 : 0) ||
		    (is_built_in &&
		     !reshape(array, (struct span[]){ inside(open), inside(mw_token_skip(open)) },
			      transposes)))
			return c_refuse_use(array, declaration->name);
	}
	mw_vec_for_each(use, &array->uses)
		if (!change_table_use(array, use, transposes, is_built_in))
			return c_refuse_use(array, use->name);
	return true;
}

bool c_transpose(struct c_array *array)
{
	return change_table(array, true);
}

/* The factor that starts at @first, without a cast before it. */
static struct span factor_at(const struct mw_token *first, const struct mw_token *end)
{
	const struct mw_token *next = mw_token_skip(first);

	if (mw_token_is(first, "(") && next < end && next->kind != MW_TOKEN_SIGN)
		first = next;
	return (struct span){ first, min(mw_token_find(first, "* + - , / %"), end) };
}

static const struct mw_token *last_word(struct span span)
{
	return span.end[-1].kind == MW_TOKEN_SIGN ? NULL : span.end - 1;
}

/* Lengthens the one factor of a product in @span that is @length, or a member of that name. */
static bool lengthen_factor(const struct c_array *array, struct span span, struct span length,
			    bool is_size)
{
	struct span found = {};

	if (mw_token_find(span.first, "/ % ? < > & |") < span.end)
		return false;
	for (struct span factor = factor_at(span.first, span.end); factor.first < span.end;
	     factor = factor_at(factor.end + 1, span.end)) {
		bool multiplies = mw_token_is(factor.end, "*") ||
				  mw_token_is(factor.first - 1, "*") ||
				  (is_size && mw_token_is(factor.end, ","));

		if (factor.first < factor.end && multiplies &&
		    mw_tokens_equal(last_word(factor), last_word(length))) {
			if (found.first)
				return false;
			found = factor;
		}
		if (factor.end == span.end)
			break;
	}
	if (found.first)
		put(array, found,
		    mw_patch_format(array->program->patch, "(%s)", lengthened(array, found)));
	return found.first;
}

/* The expression that says how many elements, or bytes, are allocated. */
static struct span size_of(const struct mw_token *at)
{
	const struct mw_token *end = c_argument_end(at);

	if (mw_token_is(at, "(") && at[-1].kind == MW_TOKEN_WORD)
		return argument_at(at + 1);
	for (const struct mw_token *token = at; token < end; token++) {
		if (mw_token_in(token, "posix_memalign aligned_alloc") && c_argument(token + 1, 1))
			return argument_at(c_argument(token + 1, 2) ?: c_argument(token + 1, 1));
		if (c_calls_allocator(token))
			return inside(token + 1);
		if (mw_token_is(token, "new") && mw_token_find(token, "[") < end)
			return inside(mw_token_find(token, "["));
		if (mw_token_in(token, "vector make_unique") &&
		    mw_token_is(mw_token_past_angles(token + 1), "("))
			return argument_at(mw_token_past_angles(token + 1) + 1);
	}
	return (struct span){ at, at };
}

static bool change_flat_use(const struct c_array *array, const struct c_use *use,
			    struct span length)
{
	switch (use->kind) {
	case C_SUBSCRIPT:
		return lengthen_factor(array, inside(use->at), length, false);
	case C_OFFSET:
		return lengthen_factor(array, argument_at(use->at + 1), length, false);
	case C_ALLOCATION:
		return is_zeroes(use->at) || lengthen_factor(array, size_of(use->at), length, true);
	case C_CLEARING:
		return mw_token_is(use->at, "sizeof") &&
				       mw_token_find(use->at, "*") == c_argument_end(use->at) ?
			       true :
			       lengthen_factor(array, argument_at(use->at), length, true);
	case C_SIZEOF:
		return use->at->parent && (mw_token_is(use->at->parent - 1, "memset") ||
					   c_calls_allocator(use->at->parent - 1));
	case C_METHOD:
		return mw_token_is(use->at->parent, "(") &&
		       mw_token_is(use->at->parent - 1, "fill");
	default:
		return false;
	}
}

static bool change_flat(struct c_array *array, struct span length)
{
	mw_patch_start_over(array->program->patch);
	mw_vec_for_each(declaration, &array->declarations)
		if (declaration->nr_dimensions && !mw_tokens_match(declaration->name + 1, "[ ]") &&
		    !lengthen_factor(array, inside(declaration->name + 1), length, true))
			return c_refuse_use(array, declaration->name);
	mw_vec_for_each(use, &array->uses)
		if (!change_flat_use(array, use, length))
			return c_refuse_use(array, use->name);
	return true;
}

/* In "a[thread * length + i]", the length is the factor that the size and all other uses have too. */
static bool lengthen_flat_rows(struct c_array *array)
{
	bool is_sized = false;

	mw_vec_for_each(declaration, &array->declarations)
		is_sized |= declaration->nr_dimensions &&
			    !c_is_parameter_list(declaration->name->parent);
	mw_vec_for_each(use, &array->uses)
		is_sized |= use->kind == C_ALLOCATION && !is_zeroes(use->at);
	mw_vec_for_each(use, &array->uses) {
		struct span span;

		if (!is_sized || (use->kind != C_SUBSCRIPT && use->kind != C_OFFSET))
			continue;
		span = use->kind == C_OFFSET ? argument_at(use->at + 1) : inside(use->at);
		for (struct span factor = factor_at(span.first, span.end);
		     factor.first < factor.end; factor = factor_at(factor.end + 1, span.end))
			if (change_flat(array, factor))
				return true;
		break;
	}
	return c_refuse_use(array, array->declarations.items->name);
}

static bool is_table(const struct c_array *array)
{
	struct span counts[2];

	mw_vec_for_each(use, &array->uses)
		if (use->kind == C_ALLOCATION && nested_counts(use->at, counts))
			return true;
	return array->declarations.items->nr_dimensions > 1;
}

bool c_lengthen_rows(struct c_array *array)
{
	return is_table(array) ? change_table(array, false) : lengthen_flat_rows(array);
}

bool c_lengthen_block(struct c_array *array)
{
	if (is_table(array))
		return change_table(array, false);
	mw_vec_for_each(use, &array->uses) {
		struct span count = size_of(use->at);

		if (use->kind == C_ALLOCATION && count.first < count.end &&
		    !mw_token_is(use->at, "{"))
			put(array, count, lengthened(array, count));
		else if (use->kind != C_SUBSCRIPT && use->kind != C_OFFSET)
			return c_refuse_use(array, use->name);
	}
	return true;
}

static void multiply(const struct c_array *array, struct span span)
{
	struct mw_patch *patch = array->program->patch;

	put(array, span,
	    mw_patch_format(patch, "%s * %" PRIu64,
			    c_operand(array->program, span.first, span.end, C_BELOW_PRODUCTS),
			    gap_of(patch)));
}

static bool spread_use(const struct c_array *array, const struct c_use *use, bool *has_grown)
{
	const struct mw_token *before = c_expression_start(use->name) - 1,
			      *next = mw_token_skip(use->at);
	struct span size;

	if (use->kind != C_SUBSCRIPT)
		return use->kind == C_SIZEOF ||
		       (use->kind == C_ALLOCATION && !mw_token_is(use->at, "{"));
	if (mw_token_is(next, "[") && next->partner) {
		multiply(array, inside(next));
		return !mw_token_is(before, "&") ||
		       !c_reaches_neighbours(array->program, before, next->partner + 1);
	}
	if (!mw_token_is(next, "="))
		return mw_token_in(before, "! ]") || mw_token_is(before - 1, "free") ||
		       mw_token_in(next, "== !=");
	size = size_of(next + 1);
	if (size.first < size.end)
		multiply(array, argument_at(size.first));
	*has_grown = true;
	return size.first < size.end &&
	       (mw_token_in(size.first - 2, "malloc calloc") || mw_token_is(size.first - 1, "["));
}

bool c_spread_columns(struct c_array *array)
{
	const struct mw_type *type = array->program->patch->pattern->type;
	bool has_grown = false;

	mw_vec_for_each(declaration, &array->declarations)
		if (!declaration->nr_stars ||
		    declaration->nr_stars + declaration->nr_dimensions != 2)
			return c_refuse_use(array, declaration->name);
	mw_vec_for_each(use, &array->uses)
		if (!spread_use(array, use, &has_grown))
			return c_refuse_use(array, use->name);
	return has_grown && type && type->kind == MW_TYPE_SCALAR;
}
