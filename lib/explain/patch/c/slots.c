// SPDX-License-Identifier: GPL-2.0-only
/* An array of scalars or of a library's type: each element moves into a struct that fills a line. */
#include <string.h>

#include "explain/patch/c/wrapper.h"

#define CONTAINERS "vector array deque unique_ptr span"

/* The first token of the elements' type, whose last is @last. NULL if it declares no plain array. */
static const struct mw_token *element_of(const struct c_declaration *declaration,
					 const struct mw_token **last)
{
	const struct mw_token *angle = mw_token_find(declaration->type, "< ;");

	*last = declaration->name - 1;
	if (declaration->nr_dimensions > 1 ||
	    (declaration->has_siblings &&
	     (declaration->nr_stars + declaration->nr_dimensions != 1 ||
	      mw_token_is(declaration->name->parent, "("))))
		return NULL;
	if (!declaration->nr_stars && !declaration->nr_dimensions) {
		if (angle > declaration->type_end || !mw_token_in(angle - 1, CONTAINERS))
			return NULL;
		*last = min(c_argument_end(angle + 1), declaration->type_end) - 1;
		*last -= mw_tokens_match(*last - 1, "[ ]") ? 2 : 0;
		return angle + 1;
	}
	if (declaration->nr_stars + declaration->nr_dimensions == 1) {
		*last = declaration->type_end;
		return declaration->type;
	}
	/* The elements are pointers, so a "const" before the type would come to mean something else. */
	while (!declaration->nr_dimensions && !mw_token_is((*last)--, "*"))
		continue;
	return c_is_declared(declaration, "const volatile") ? NULL : declaration->type;
}

/* From "long a, b[8], c;" to "long a; wrapper b[8]; long c;". */
static void split_declaration(struct wrapping *wrapping, const struct c_declaration *declaration)
{
	struct mw_patch *patch = wrapping->patch;
	const struct mw_token *start = declaration->start, *type = declaration->type;
	const struct mw_token *before = declaration->name - 1 - declaration->nr_stars;
	const struct mw_token *after = c_argument_end(declaration->name);

	if (mw_token_is(before, ","))
		mw_patch_replace(patch, before, before, "; %.*s%s", (int)(type->text - start->text),
				 start->text, wrapping->wrapper);
	else
		mw_patch_replace(patch, type, declaration->type_end, "%s", wrapping->wrapper);
	if (mw_token_is(after, ","))
		mw_patch_replace(patch, after, after, "; %s",
				 mw_patch_quote(patch, start, declaration->type_end));
}

static bool retype_declaration(struct wrapping *wrapping, const struct c_declaration *declaration)
{
	const struct mw_token *last, *first = element_of(declaration, &last);

	if (mw_token_is(declaration->type, "auto"))
		return true;
	if (!first || last < first || (size_t)(last - first + 1) != wrapping->length ||
	    !mw_tokens_same(first, wrapping->element, wrapping->length))
		return c_refuse_use(wrapping->array, declaration->name);
	wrapping->converts |= first != declaration->type;
	if (declaration->has_siblings)
		split_declaration(wrapping, declaration);
	else
		mw_patch_replace(wrapping->patch, first, last, "%s%s", wrapping->wrapper,
				 last + 1 == declaration->name && mw_token_is(last, "*") ? " " :
											   "");
	return true;
}

/* Changes the type in casts, sizeof, new and templates. Returns whether the size now follows it. */
static bool retype_expression(struct wrapping *wrapping, const struct mw_token *first,
			      const struct mw_token *end)
{
	bool is_sized = false;

	for (const struct mw_token *token = first; token < end; token++) {
		const struct mw_token *after = token + wrapping->length;

		mw_vec_for_each(use, &wrapping->array->uses)
			is_sized |= use->kind == C_SIZEOF && use->name == token;
		if (after >= end || !mw_tokens_same(token, wrapping->element, wrapping->length))
			continue;
		if (!mw_tokens_match(after, "* )") && !mw_tokens_match(after, "* >")) {
			if (!(mw_tokens_match(token - 2, "sizeof (") && mw_token_is(after, ")")) &&
			    !(mw_token_in(token - 1, "< new") && mw_token_in(after, "> , [")))
				continue;
			is_sized = true;
		}
		mw_patch_replace(wrapping->patch, token, after - 1, "%s", wrapping->wrapper);
	}
	return is_sized;
}

static void brace_items(struct wrapping *wrapping, const struct mw_token *open)
{
	if (wrapping->converts || wrapping->inherits || mw_tokens_match(open, "{ 0 }"))
		return;
	for (const struct mw_token *item = open + 1, *end; item < open->partner; item = end + 1) {
		end = c_argument_end(item);
		mw_patch_before(wrapping->patch,
				mw_token_is(item, "[") ? mw_token_skip(item) + 1 : item, "{ ");
		mw_patch_after(wrapping->patch, end - 1, " }");
	}
}

static bool change_allocation(struct wrapping *wrapping, const struct c_use *use)
{
	const struct mw_token *end = c_argument_end(use->at), *call = use->at;

	if (mw_token_is(use->at, "{")) {
		brace_items(wrapping, use->at);
		return true;
	}
	if (mw_token_is(use->at, "(") && use->at[-1].kind == MW_TOKEN_WORD)
		return !wrapping->inherits || !c_argument(use->at, 1) ||
		       c_refuse_use(wrapping->array, use->name);
	if (!retype_expression(wrapping, use->at, end))
		return c_refuse_use(wrapping->array, use->name);
	while (call < end && !c_calls_allocator(call) &&
	       !mw_token_in(call, "new make_unique vector"))
		call++;
	if (call == end ||
	    (c_calls_allocator(call) && !c_align_call(wrapping->array->program, call, true)))
		wrapping->is_padded = true;
	return true;
}

static bool change_subscript(struct wrapping *wrapping, const struct c_use *use)
{
	const struct mw_token *first = c_expression_start(use->name), *close = use->at->partner;

	if (mw_token_is(first - 1, "&") && !mw_token_in(close + 1, ". ->") &&
	    c_reaches_neighbours(wrapping->array->program, first - 1, close + 1))
		return c_refuse_use(wrapping->array, use->name);
	/* In a pragma, brackets give a section of the array. */
	if (use->name->in_directive && mw_token_is(mw_token_find(use->at + 1, ":"), ":"))
		return c_refuse_use(wrapping->array, use->name);
	/* A condition variable takes only a lock on a plain mutex. */
	if (wrapping->inherits && mw_token_is(first - 3, "unique_lock"))
		return c_refuse_use(wrapping->array, use->name);
	if (!wrapping->inherits)
		mw_patch_after(wrapping->patch, close, ".value");
	return true;
}

static bool change_offset(struct wrapping *wrapping, const struct c_use *use)
{
	const struct mw_token *first = c_expression_start(use->name),
			      *end = c_argument_end(use->at);

	if (use->at != use->name + 1 || !mw_token_in(first - 1, "= ( ,") ||
	    mw_token_find(use->at + 1, C_BELOW_SUMS) < end ||
	    c_reaches_neighbours(wrapping->array->program, first, end))
		return c_refuse_use(wrapping->array, use->name);
	mw_patch_replace(wrapping->patch, first, end - 1, "&%s[%s]%s",
			 mw_patch_quote(wrapping->patch, first, use->name),
			 mw_patch_quote(wrapping->patch, use->at + 1, end - 1),
			 wrapping->inherits ? "" : ".value");
	return true;
}

static bool change_loop(struct wrapping *wrapping, const struct c_use *use)
{
	const struct mw_token *item = mw_token_find(use->at + 1, ":") - 1;
	struct c_declaration declaration;
	struct mw_tokens mentions = {};
	bool good;

	if (wrapping->inherits)
		return true;
	good = c_declares(item, &declaration) && !declaration.nr_stars;
	if (good && wrapping->converts && !declaration.is_reference &&
	    !mw_token_is(declaration.type, "auto"))
		return true;
	good = good && c_find_mentions(wrapping->array->program, item, &mentions);
	if (good && !mw_token_is(declaration.type, "auto")) {
		good = mw_tokens_same(declaration.type, wrapping->element, wrapping->length);
		mw_patch_replace(wrapping->patch, declaration.type, declaration.type_end, "auto");
	}
	mw_vec_for_each(mention, &mentions.list) {
		good &= !(*mention)->in_directive && !mw_token_is((*mention)->parent, "[");
		if (*mention != item)
			mw_patch_after(wrapping->patch, *mention, ".value");
	}
	mw_vec_free(&mentions.list);
	return good || c_refuse_use(wrapping->array, use->name);
}

static bool is_harmless_method(const struct mw_token *method)
{
	const struct mw_token *open = method->parent;

	if (mw_token_in(method, "begin end cbegin cend"))
		return mw_token_is(open, "(") && mw_token_in(open - 1, "accumulate fill") &&
		       !c_argument(open, 3);
	return mw_token_in(method, "size empty clear reserve push_back emplace_back fill");
}

/* sizeof may count the elements, or give the bytes to clear or allocate, but not those to copy. */
static bool is_harmless_sizeof(const struct c_array *array, const struct c_use *use)
{
	const struct mw_token *open = use->at->parent;

	mw_vec_for_each(other, &array->uses)
		if (other->kind == C_SIZEOF && other != use && other->at->line == use->at->line)
			return true;
	return !mw_token_is(use->at, "sizeof") ||
	       (open && (mw_token_is(open - 1, "memset") || c_calls_allocator(open - 1)));
}

static bool change_use(struct wrapping *wrapping, const struct c_use *use)
{
	bool good = false;

	switch (use->kind) {
	case C_SUBSCRIPT:
		return change_subscript(wrapping, use);
	case C_OFFSET:
		return change_offset(wrapping, use);
	case C_ALLOCATION:
		return change_allocation(wrapping, use);
	case C_LOOP:
		return change_loop(wrapping, use);
	case C_SIZEOF:
		good = is_harmless_sizeof(wrapping->array, use);
		break;
	case C_CLEARING:
		good = !wrapping->converts &&
		       retype_expression(wrapping, use->at, c_argument_end(use->at));
		break;
	case C_METHOD:
		/* A derived class cannot be made from a value of its base. */
		good = wrapping->inherits ? mw_token_in(use->at, "size empty clear reserve") :
					    is_harmless_method(use->at);
		break;
	}
	return good || c_refuse_use(wrapping->array, use->name);
}

/* In an array of pointers or of vectors, the slots may be those that each element leads to. */
static bool may_be(const struct mw_type *slot, const struct mw_token *last)
{
	if (mw_token_is(last, "*"))
		return slot && slot->kind == MW_TYPE_POINTER;
	return !mw_token_is(last, ">") || (slot && slot->kind == MW_TYPE_RECORD) ||
	       mw_token_in(last - 3, "atomic");
}

/* C's types, such as pthread_mutex_t, have no tag or are unions. */
static bool is_class(const struct mw_type *type)
{
	return type && type->kind == MW_TYPE_RECORD && type->tag && !type->is_union;
}

/* Where all is declared "auto", the type is in "new T[n]", "make_unique<T[]>(n)" or "vector<T>(n)". */
static void find_element_in_value(struct wrapping *wrapping, const struct mw_token *value,
				  const struct mw_token **last)
{
	const struct mw_token *token = mw_token_find(value, "new make_unique vector ;");
	const struct mw_token *end = mw_token_is(token, "new") ? mw_token_find(token, "[ ;") + 1 :
								 mw_token_past_angles(token + 1);

	if (!end || !mw_token_in(token, "new make_unique vector"))
		return;
	wrapping->element = token + 1 + !mw_token_is(token, "new");
	wrapping->converts = mw_token_is(token, "vector");
	*last = end - 2 - (mw_tokens_match(end - 3, "[ ]") ? 2 : 0);
}

bool c_wrap_elements(struct c_array *array)
{
	struct wrapping wrapping = { array, array->program->patch };
	const struct mw_token *name = array->declarations.items->name, *last = NULL;
	bool is_cxx = c_is_cxx(array->program), good = true;

	mw_vec_for_each(declaration, &array->declarations)
		wrapping.element = wrapping.element ?: element_of(declaration, &last);
	mw_vec_for_each(use, &array->uses)
		if (!wrapping.element && use->kind == C_ALLOCATION)
			find_element_in_value(&wrapping, use->at, &last);
	if (!wrapping.element || last < wrapping.element ||
	    mw_token_in(wrapping.element, "void bool auto") || mw_token_is(last, "}") ||
	    !may_be(wrapping.patch->pattern->type, last))
		return c_refuse_use(array, name);
	wrapping.length = last - wrapping.element + 1;
	wrapping.inherits = is_cxx && !c_is_local_type(&wrapping, c_outermost(wrapping.element)) &&
			    !mw_token_is(last, "*") &&
			    (mw_token_is(last, ">") || is_class(wrapping.patch->pattern->type));
	wrapping.wrapper = mw_patch_format(
		wrapping.patch, "%s%s", is_cxx ? "" : "struct ",
		mw_patch_new_name(
			wrapping.patch,
			mw_patch_format(wrapping.patch, "padded_%.*s",
					(int)name->length - (name->text[name->length - 1] == '_'),
					name->text)));
	mw_vec_for_each(declaration, &array->declarations)
		good = good && retype_declaration(&wrapping, declaration);
	mw_vec_for_each(use, &array->uses)
		good = good && change_use(&wrapping, use);
	return good && c_define_wrapper(&wrapping);
}
