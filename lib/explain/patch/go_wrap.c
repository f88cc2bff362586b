// SPDX-License-Identifier: GPL-2.0-only
/*
 * Go can pad only inside a struct. Anything else is wrapped in a new one, and each use is changed to
 * reach into that. A use that is not understood means no patch.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "explain/patch/go.h"

#define MAX_RELATIVES 64

/**
 * struct wrapper - the new struct
 * @inner: the type that it wraps, in the field @field
 * @is_embedded: then the wrapper has its methods, so calls of those stay as they are
 * @relatives: the variables, parameters and fields that an array is passed between
 * @parameter: the one among them whose arguments are being converted
 */
struct wrapper {
	struct go_package *package;
	struct mw_patch *patch;
	const char *name;
	const char *inner;
	const char *field;
	bool is_embedded;
	MW_DECLARE_VEC(const struct go_name *) relatives;
	const struct go_name *parameter;
};

static bool reach_inside(void *arg, const struct mw_token *last)
{
	struct wrapper *wrapper = arg;

	if (!wrapper->is_embedded || !mw_tokens_match(last + 1, ". $ ("))
		mw_patch_after(wrapper->patch, last, ".%s", wrapper->field);
	return true;
}

/* The new type goes after the outermost declaration around @name, so it cannot use that one's own names. */
static bool declare(struct wrapper *wrapper, const struct go_name *name, const char *purpose,
		    uint64_t before, uint64_t after)
{
	struct mw_patch *patch = wrapper->patch;
	const struct mw_token *top = name->token;
	const char *dot = strchr(wrapper->inner, '.'), *end;
	struct mw_token word = *top;

	wrapper->name = mw_patch_format(patch, "padded%c%.*s", toupper((unsigned char)*top->text),
					(int)top->length - 1, top->text + 1);
	wrapper->is_embedded = dot && !strpbrk(wrapper->inner, "[*( ");
	wrapper->field = wrapper->is_embedded ? dot + 1 : "v";
	word.text = wrapper->name;
	word.length = strlen(wrapper->name);
	if (go_namesakes(wrapper->package, &word))
		return mw_patch_refuse(patch, "the name %s is taken", wrapper->name);
	while (top->parent)
		top = top->parent;
	top = go_last(top, NULL);
	end = top->text + strcspn(top->text, "\r\n");
	if (top[1].kind != MW_TOKEN_END && top[1].text < end)
		return go_refuse_use(wrapper->package, name->token);
	mw_patch_edit(patch, top->source, end, end,
		      "\n\n// %s %s.\ntype %s struct {\n%s\t%s%s\n\t_ [%" PRIu64 "]byte\n}",
		      wrapper->name, purpose, wrapper->name,
		      before ? mw_patch_format(patch, "\t_ [%" PRIu64 "]byte\n", before) : "",
		      wrapper->is_embedded ? "" : "v ", wrapper->inner, after);
	return true;
}

/* Any other name that the package does not declare is a type parameter. */
static bool is_known_everywhere(const struct mw_token *word)
{
	return mw_token_is(word - 1, ".") || mw_token_is(word + 1, ".") ||
	       mw_token_in(word,
			   "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 uintptr") ||
	       mw_token_in(word, "byte rune bool string float32 float64 complex64 complex128") ||
	       mw_token_in(word, "any error map chan");
}

/* The source of a type, if it means the same outside the function or generic type that it is in. */
static const char *quote_type(struct wrapper *wrapper, const struct mw_token *first,
			      const struct mw_token *last)
{
	for (const struct mw_token *token = first; token <= last; token++) {
		const struct go_name *meaning = go_look_up(wrapper->package, token, token);

		if (meaning ? meaning->from != NULL :
			      token->kind == MW_TOKEN_WORD && !is_known_everywhere(token))
			return NULL;
	}
	if (last->line != first->line)
		return NULL;
	return mw_patch_quote(wrapper->patch, first, last);
}

static const struct mw_token *end_of_type(const struct mw_token *type)
{
	const struct mw_token *last = go_last(type, "= , {");

	return last - (last->kind == MW_TOKEN_LITERAL);
}

/* The names in "a, b int" change together. */
static const struct go_name *sibling_of(struct wrapper *wrapper, const struct go_name *name,
					size_t index)
{
	return name->type ? go_declared_by(wrapper->package, name->first + 2 * index) : name;
}

static bool wrap_one(struct wrapper *wrapper, const struct go_name *name)
{
	const struct mw_token *value = go_value_of(name);

	if (name->assign && (!value || mw_token_in(name->first - 1, "for if switch case")))
		return go_refuse_use(wrapper->package, name->token);
	if (value) {
		mw_patch_before(wrapper->patch, value, "%s{%s: ", wrapper->name, wrapper->field);
		mw_patch_after(wrapper->patch, go_last(value, ","), "}");
	}
	return true;
}

static bool wrap_siblings(struct wrapper *wrapper, const struct go_name *name)
{
	for (size_t i = 0; i < (name->type ? name->count : 1); i++)
		if (!go_visit_uses(wrapper->package, sibling_of(wrapper, name, i), reach_inside,
				   wrapper) ||
		    !wrap_one(wrapper, sibling_of(wrapper, name, i)))
			return false;
	return true;
}

bool go_wrap_variable(struct go_package *package, const struct go_name *variable,
		      const struct mw_type *type, uint64_t gap)
{
	struct wrapper wrapper = { package, package->patch };
	const struct mw_token *value = go_value_of(variable);

	/* Without a declared type, it must be one of the language's, or stand before a literal. */
	if (variable->type)
		wrapper.inner = quote_type(&wrapper, variable->type, end_of_type(variable->type));
	else if (type->name && !strchr(type->name, '.'))
		wrapper.inner = type->name;
	else if (value && go_last(value, ",")->partner == end_of_type(value) + 1 &&
		 value->kind == MW_TOKEN_WORD)
		wrapper.inner = quote_type(&wrapper, value, end_of_type(value));
	if (variable->kind != GO_VARIABLE || !wrapper.inner)
		return go_refuse_use(package, variable->token);
	if (!declare(&wrapper, sibling_of(&wrapper, variable, 0),
		     "keeps other data off its value's cache line", gap, gap))
		return false;
	if (variable->type)
		mw_patch_replace(package->patch, variable->type, end_of_type(variable->type), "%s",
				 wrapper.name);
	return wrap_siblings(&wrapper, variable);
}

/* The element's type in "[]T", "[4]T" or "*[4]T"; NULL for other types. */
static const struct mw_token *element_in(const struct mw_token *type)
{
	type += mw_token_is(type, "*");
	return mw_token_is(type, "[") ? mw_token_skip(type) : NULL;
}

/* The same in a value that is all zeroes: "make([]T, n)", "new([4]T)" or "[4]T{}". */
static const struct mw_token *element_in_value(const struct mw_token *value)
{
	const struct mw_token *element, *last;

	if (!value)
		return NULL;
	last = go_last(value, ",");
	if (mw_token_in(value, "make new") && last->partner == value + 1)
		return element_in(value + 2);
	element = element_in(value + mw_token_is(value, "&"));
	return element && mw_tokens_match(last - 1, "{ }") ? element : NULL;
}

static bool retype(struct wrapper *wrapper, const struct mw_token *element)
{
	const struct mw_token *last = element ? end_of_type(element) : NULL;

	if (!element || strcmp(mw_patch_quote(wrapper->patch, element, last), wrapper->inner) != 0)
		return false;
	mw_patch_replace(wrapper->patch, element, last, "%s", wrapper->name);
	return true;
}

static bool adopt(struct wrapper *wrapper, const struct go_name *name)
{
	if (!name || name->kind > GO_FIELD || !name->count)
		return false;
	mw_vec_for_each(known, &wrapper->relatives)
		if (*known == name)
			return true;
	*mw_vec_push(&wrapper->relatives) = name;
	return wrapper->relatives.count < MAX_RELATIVES;
}

/* Whether the brackets hold a range, as in "a[1:]", and so give an array again. */
static bool is_range(const struct mw_token *bracket)
{
	return mw_token_is(bracket, "[") && mw_token_in(mw_token_find(bracket + 1, ": ::"), ": ::");
}

/* Makes a value fit an array of wrappers. It is a new array, or another variable that holds one. */
static bool convert(struct wrapper *wrapper, const struct mw_token *value)
{
	const struct mw_token *last = value ? go_last(value, ",") : NULL;

	if (!value || mw_token_is(value, "nil"))
		return value;
	if (element_in_value(value))
		return retype(wrapper, element_in_value(value));
	if (is_range(last->partner))
		last = last->partner - 1;
	for (value += mw_token_is(value, "&"); value < last && mw_tokens_match(value, "$ .");)
		value += 2;
	return value == last && adopt(wrapper, go_meaning_of(wrapper->package, last));
}

/* The parameter that the argument at @first is for, in a call of a function or of a function literal. */
static const struct go_name *parameter_for(struct go_package *package, const struct mw_token *first)
{
	const struct mw_token *callee = first->parent - 1, *item = first->parent + 1;
	const struct go_name *function = go_meaning_of(package, callee);
	int position = 0;

	for (; item && item < first; position++)
		item = go_item(item, 1);
	go_spend(package, package->names.count + position);
	mw_vec_for_each(name, &package->names)
		if ((*name)->kind == GO_PARAMETER && (*name)->position == position &&
		    (function ? (*name)->owner == function->owner : (*name)->to == callee))
			return *name;
	return NULL;
}

/* "for i, v := range a" has a copy of each element in v. */
static bool visit_range(struct wrapper *wrapper, const struct mw_token *range)
{
	if (!mw_token_is(range - 3, ",") || mw_token_is(range - 2, "_"))
		return true;
	return mw_token_is(range - 1, ":=") && go_declared_by(wrapper->package, range - 2) &&
	       go_visit_uses(wrapper->package, go_declared_by(wrapper->package, range - 2),
			     reach_inside, wrapper);
}

/* The array as a whole is the operand from @first to @last. */
static bool visit_whole(struct wrapper *wrapper, const struct mw_token *first,
			const struct mw_token *last)
{
	struct go_package *package = wrapper->package;
	const struct mw_token *target = first - 2;

	if (mw_token_is(first - 1, "range"))
		return mw_token_is(last + 1, "{") && visit_range(wrapper, first - 1);
	if (mw_token_in(last + 1, "== !="))
		return mw_token_is(last + 2, "nil");
	if (mw_token_is(last + 1, ":") ||
	    (mw_token_is(last + 1, "=") && !mw_token_is(first - 1, ",")))
		return convert(wrapper, last + 2);
	if (go_last(first, ",") != last)
		return false;
	if (mw_token_is(first - 1, ":") ||
	    (mw_token_in(first - 1, "= :=") && !mw_token_is(last + 1, ",")))
		return adopt(wrapper,
			     go_declared_by(package, target) ?: go_meaning_of(package, target));
	if (!mw_token_is(first->parent, "(") || !mw_token_in(first - 1, "( ,"))
		return false;
	return mw_token_in(first->parent - 1, "len cap clear") ||
	       adopt(wrapper, parameter_for(package, first));
}

static bool visit_array(void *arg, const struct mw_token *use)
{
	struct wrapper *wrapper = arg;
	const struct mw_token *first = use, *last = use;

	while (is_range(last + 1) && last[1].partner)
		last = last[1].partner;
	if (mw_token_is(last + 1, "[") && last[1].partner)
		return reach_inside(wrapper, last[1].partner);
	while (mw_tokens_match(first - 2, "$ ."))
		first -= 2;
	first -= mw_token_is(first - 1, "&");
	return visit_whole(wrapper, first, last) || go_refuse_use(wrapper->package, use);
}

static bool visit_call(void *arg, const struct mw_token *callee)
{
	struct wrapper *wrapper = arg;

	return (mw_token_is(callee + 1, "(") &&
		convert(wrapper, go_item(callee + 2, wrapper->parameter->position))) ||
	       go_refuse_use(wrapper->package, callee);
}

static bool convert_arguments(struct wrapper *wrapper, const struct go_name *parameter)
{
	const struct mw_token *name = parameter->owner + 1;

	wrapper->parameter = parameter;
	if (parameter->position < 0)
		return go_refuse_use(wrapper->package, parameter->token);
	if (go_parameters(parameter->owner) == name)
		return visit_call(wrapper, parameter->to);
	if (mw_token_is(name, "("))
		name = mw_token_skip(name);
	return go_visit_uses(wrapper->package, go_declared_by(wrapper->package, name), visit_call,
			     wrapper);
}

/* A literal of the field's struct without keys would hide a value for it. */
static bool is_always_keyed(struct wrapper *wrapper, const struct go_name *field)
{
	mw_vec_for_each(source, &wrapper->package->sources.list)
		mw_for_each_token(brace, *source)
			if (go_lacks_keys(brace) &&
			    go_literal_type(wrapper->package, brace) == field->owner)
				return mw_patch_refuse_at(wrapper->patch, brace,
							  "a literal would need other values");
	return true;
}

static bool wrap_relative(struct wrapper *wrapper, const struct go_name *name)
{
	for (size_t i = 0; i < name->count; i++)
		if (!adopt(wrapper, sibling_of(wrapper, name, i)))
			return go_refuse_use(wrapper->package, name->token);
	if (name->type ? !retype(wrapper, element_in(name->type)) : !name->assign)
		return go_refuse_use(wrapper->package, name->token);
	if (name->assign && !convert(wrapper, go_value_of(name)))
		return go_refuse_use(wrapper->package, name->token);
	if (name->kind == GO_PARAMETER && !convert_arguments(wrapper, name))
		return false;
	return (name->kind != GO_FIELD || is_always_keyed(wrapper, name)) &&
	       go_visit_uses(wrapper->package, name, visit_array, wrapper);
}

bool go_wrap_elements(struct go_package *package, const struct go_name *array, uint64_t before,
		      uint64_t after)
{
	struct wrapper wrapper = { package, package->patch };
	const struct mw_token *element =
		array->type ? element_in(array->type) : element_in_value(go_value_of(array));
	bool good;

	wrapper.inner = element ? quote_type(&wrapper, element, end_of_type(element)) : NULL;
	if (!wrapper.inner)
		return mw_patch_refuse_at(package->patch, array->token,
					  "the type of the elements is not spelt out");
	good = declare(&wrapper, array, "keeps each element off the others' cache lines", before,
		       after) &&
	       adopt(&wrapper, array);
	for (size_t i = 0; good && i < wrapper.relatives.count; i++)
		good = wrap_relative(&wrapper, wrapper.relatives.items[i]);
	mw_vec_free(&wrapper.relatives);
	return good;
}
