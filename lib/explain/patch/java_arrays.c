// SPDX-License-Identifier: GPL-2.0-only
/*
 * Java has no array of padded values, so the elements are spread by changing every index. That is right
 * only if every use of the array is changed. So it is followed through assignments and calls within its
 * file, and any use that is not understood refuses the patch.
 */
#include <string.h>

#include "base/text.h"
#include "explain/patch/java.h"

#define MAX_VARIABLES 64
/* Finding what a name stands for may take a pass over the file. */
#define MAX_NAMES 1024
#define MAX_PACKAGE_DEPTH 8
#define ATOMIC_ARRAYS "AtomicLongArray AtomicIntegerArray AtomicReferenceArray"
/* The methods of those, and of a VarHandle, that take an index. */
#define INDEXED_METHODS                                                                             \
	"get set lazySet getAndSet compareAndSet getAndIncrement getAndDecrement getAndAdd "        \
	"incrementAndGet decrementAndGet addAndGet getAndUpdate updateAndGet getAndAccumulate "     \
	"accumulateAndGet getPlain setPlain getOpaque setOpaque getAcquire setRelease getVolatile " \
	"setVolatile compareAndExchange weakCompareAndSet weakCompareAndSetPlain getAndAddRelease " \
	"getAndAddAcquire"

/* @variables are the declarations of all that may hold the array, or an array of such arrays. */
struct spread {
	struct mw_patch *patch;
	const struct mw_source *source;
	unsigned int stride;
	unsigned int margin;
	struct mw_tokens variables;
	struct mw_tokens lengths;
	unsigned int nr_allocations;
	unsigned int nr_names;
};

static bool refuse(const struct spread *spread, const struct mw_token *token)
{
	return mw_patch_refuse_at(
		spread->patch, token,
		"the array's indexes would have to change, and that cannot be followed");
}

static bool is_atomic(const struct mw_token *variable)
{
	const struct mw_token *type = java_type_start(java_type_before(variable));

	while (mw_token_is(type + 1, "."))
		type += 2;
	return mw_token_in(type, ATOMIC_ARRAYS);
}

/* How many indexes lead from @variable to the array itself; negative if it is no array. */
static int depth_of(const struct mw_token *variable)
{
	int depth = is_atomic(variable) - 1;

	for (const struct mw_token *token = java_type_before(variable); mw_token_is(token, "]");
	     token -= 2)
		depth++;
	for (const struct mw_token *token = variable + 1;
	     mw_tokens_match(token, "[ ]") && java_step(token); token += 2)
		depth++;
	return depth;
}

static bool add_variable(struct spread *spread, const struct mw_token *variable, int depth,
			 const struct mw_token *at)
{
	if (!variable || depth < 0 || depth_of(variable) != depth ||
	    spread->variables.list.count == MAX_VARIABLES)
		return refuse(spread, at);
	mw_tokens_add(&spread->variables, variable);
	return true;
}

/* Gives the tokens from @first up to @end a new value: an index's or, with a @margin of its own, a length's. */
static void scale(const struct spread *spread, const struct mw_token *first,
		  const struct mw_token *end, unsigned int margin)
{
	bool is_simple = first + 1 == end;

	if (spread->stride > 1) {
		mw_patch_before(spread->patch, first, is_simple ? "(" : "((");
		mw_patch_before(spread->patch, end, "%s + 1) * %u", is_simple ? "" : ")",
				spread->stride);
	} else {
		if (!is_simple)
			mw_patch_before(spread->patch, first, "(");
		mw_patch_before(spread->patch, end, "%s + %u", is_simple ? "" : ")", margin);
	}
}

static bool scale_index(const struct spread *spread, const struct mw_token *first)
{
	const struct mw_token *end = mw_token_find(first, ",");

	if (end == first)
		return refuse(spread, first);
	scale(spread, first, end, spread->margin);
	return true;
}

/* It comes last and replaces tokens, so that it stays inside the edits of an index that it is part of. */
static void restore_length(const struct spread *spread, const struct mw_token *length)
{
	const struct mw_token *first = java_operand_start(length);
	const struct mw_token *last = mw_tokens_match(length + 1, "( )") ? length + 2 : length;

	mw_patch_replace(spread->patch, first, first, "(%.*s", MW_TOKEN_TEXT(first));
	if (spread->stride > 1)
		mw_patch_replace(spread->patch, last, last, "%.*s / %u - 1)", MW_TOKEN_TEXT(last),
				 spread->stride);
	else
		mw_patch_replace(spread->patch, last, last, "%.*s - %u)", MW_TOKEN_TEXT(last),
				 2 * spread->margin);
}

/* An atomic array can also be made from a plain one, which it copies. */
static bool may_be_array(const struct mw_token *first, const struct mw_token *end)
{
	const struct mw_token *variable =
		end[-1].kind == MW_TOKEN_WORD ? java_declaration_of(end - 1) : NULL;

	return mw_token_is(first, "new") || (variable && depth_of(variable) >= 0) ||
	       (mw_token_is(end - 1, ")") &&
		!mw_token_in(end - 3, "size length availableProcessors"));
}

static bool scale_allocation(struct spread *spread, const struct mw_token *new,
			     const struct mw_token *end, int depth)
{
	const struct mw_token *class = new + 1, *size;

	while (mw_tokens_match(class, "$ ."))
		class += 2;
	size = mw_token_past_angles(class + 1) ?: class + 1;
	for (int i = 0; i < depth && mw_token_is(size, "["); i++)
		size = mw_token_skip(size);
	/* The inner arrays are made elsewhere. */
	if (depth && (size == end || (mw_tokens_match(size, "[ ]") && size + 2 == end)))
		return true;
	if (!size->partner || size->partner + 1 != end || size->partner == size + 1 ||
	    (mw_token_is(size, "(") &&
	     (!mw_token_in(class, ATOMIC_ARRAYS) || may_be_array(size + 1, size->partner))))
		return refuse(spread, new);
	scale(spread, size + 1, size->partner, 2 * spread->margin);
	spread->nr_allocations++;
	return true;
}

/* The variable that an expression such as "a.b[i]" starts from. */
static const struct mw_token *variable_of(const struct mw_token *last, int *nr_indexes)
{
	for (*nr_indexes = 0; mw_token_is(last, "]") && last->partner; ++*nr_indexes)
		last = last->partner - 1;
	return last->kind == MW_TOKEN_WORD ? java_declaration_of(last) : NULL;
}

/* The expression from @first up to @end is put into something that holds such arrays at @depth. */
static bool follow_value(struct spread *spread, const struct mw_token *first,
			 const struct mw_token *end, int depth)
{
	const struct mw_token *variable;
	int nr_indexes;

	if (mw_token_is(first, "null") && first + 1 == end)
		return true;
	if (mw_token_is(first, "new"))
		return scale_allocation(spread, first, end, depth);
	variable = java_operand_start(end - 1) == first ? variable_of(end - 1, &nr_indexes) : NULL;
	return add_variable(spread, variable, variable ? depth + nr_indexes : 0, first);
}

static bool follow_argument(struct spread *spread, const struct mw_token *first, int depth)
{
	const struct mw_token *method = java_method_named(first->parent - 1), *end;

	if (!method || !java_item_at(method + 1, java_place_in_list(first), &end))
		return refuse(spread, first);
	return add_variable(spread, java_type_before(end - 1) ? end - 1 : NULL, depth, first);
}

/* Every caller has to pass a spread array, so each must be in sight. */
static bool follow_callers(struct spread *spread, const struct mw_token *parameter)
{
	const struct mw_token *method = parameter->parent - 1, *first, *end;
	const struct mw_token *class = java_class_of(method->parent);
	bool is_constructor = mw_tokens_equal(method, class);

	if (java_method_named(method) != method || java_has_modifier(method, "Override") ||
	    (is_constructor && !mw_token_is(class - 1, "class")))
		return refuse(spread, parameter);
	mw_for_each_token(call, spread->source) {
		if (!java_step(call))
			return false;
		if (is_constructor && mw_tokens_match(call, "super (") &&
		    !mw_token_is(call + 2, ")"))
			return refuse(spread, call);
		if (!mw_tokens_equal(call, method) || call == method)
			continue;
		if (mw_token_is(call - 1, "::") || mw_tokens_match(call + 1, ":: new"))
			return refuse(spread, call);
		if (!mw_token_is(call + 1, "("))
			continue;
		first = java_item_at(call + 1, java_place_in_list(parameter), &end);
		if (!first || !follow_value(spread, first, end, depth_of(parameter)))
			return refuse(spread, call);
	}
	return true;
}

/* The elements in between stay zero, so a sum over all is the same. */
static bool only_sums(const struct mw_token *first, const struct mw_token *end)
{
	const struct mw_token *body = end + 1 + mw_token_is(end + 1, "{");

	if (mw_token_is(first - 1, ":"))
		return mw_tokens_match(body, "$ += $ ;") && mw_tokens_equal(body + 2, first - 2) &&
		       (body == end + 1 || mw_token_is(body + 4, "}"));
	return ((mw_tokens_match(first - 4, "Arrays . stream (") ||
		 mw_tokens_match(first - 3, ". of (")) &&
		mw_tokens_match(end, ") . sum ( )")) ||
	       (mw_tokens_match(first - 4, "Arrays . fill (") && mw_tokens_match(end, ", 0 )"));
}

static bool is_through_handle(const struct mw_token *first)
{
	const struct mw_token *handle =
		mw_tokens_match(first - 4, "$ . $ (") ? java_declaration_of(first - 4) : NULL;

	return handle && mw_token_is(java_type_before(handle), "VarHandle") &&
	       mw_token_in(first - 2, INDEXED_METHODS);
}

/* The array, or an array of them, is used as a whole from @first up to @end. */
static bool follow_whole(struct spread *spread, const struct mw_token *first,
			 const struct mw_token *end, int depth)
{
	const struct mw_token *variable;
	int nr_indexes;

	if (mw_token_is(end, "="))
		return follow_value(spread, end + 1, mw_token_find(end, "; ,"), depth);
	if (mw_token_in(end, "== !=") || (!depth && only_sums(first, end)))
		return true;
	if (!mw_token_in(end, "; , )") || !first->parent)
		return refuse(spread, first);
	if (mw_token_is(first - 1, ":") && mw_token_is(first->parent - 1, "for"))
		return add_variable(spread, java_type_before(first - 2) ? first - 2 : NULL,
				    depth - 1, first);
	if (mw_token_is(first - 1, "=")) {
		variable = variable_of(first - 2, &nr_indexes);
		return add_variable(spread, variable, depth + nr_indexes, first);
	}
	if (!depth && mw_token_is(end, ",") && is_through_handle(first))
		return scale_index(spread, end + 1);
	if (mw_token_in(first - 1, "( ,") && mw_token_is(first->parent, "("))
		return follow_argument(spread, first, depth);
	return refuse(spread, first);
}

static bool follow_use(struct spread *spread, const struct mw_token *variable,
		       const struct mw_token *use)
{
	const struct mw_token *first = java_operand_start(use), *end = use + 1;
	int depth = depth_of(variable);

	for (; depth && mw_token_is(end, "["); depth--)
		end = mw_token_skip(end);
	if (mw_token_is(end, "["))
		return scale_index(spread, end + 1);
	if (first && mw_tokens_match(end, ". length")) {
		if (!depth)
			mw_tokens_add(&spread->lengths, end + 1);
		return true;
	}
	if (!depth && mw_tokens_match(end, ". $ (") && mw_token_in(end + 1, INDEXED_METHODS))
		return scale_index(spread, end + 3);
	return first ? follow_whole(spread, first, end, depth) : refuse(spread, use);
}

static bool follow_declaration(struct spread *spread, const struct mw_token *variable)
{
	const struct mw_token *end = variable + 1, *each;
	int nr_indexes;

	while (mw_tokens_match(end, "[ ]"))
		end += 2;
	if (mw_token_is(end, "="))
		return follow_value(spread, end + 1, mw_token_find(end, "; ,"), depth_of(variable));
	if (mw_token_is(end, ":") && variable->parent && variable->parent->partner) {
		each = variable_of(variable->parent->partner - 1, &nr_indexes);
		return add_variable(spread, each, depth_of(variable) + nr_indexes + 1, variable);
	}
	return !variable->parent || !mw_token_is(variable->parent, "(") ||
	       follow_callers(spread, variable);
}

/* The top of the tree of packages that holds the file. */
static const char *source_root(const struct spread *spread)
{
	const char *folder = mw_patch_folder_of(spread->patch, spread->source->path);
	const struct mw_token *token = spread->source->first, *last = mw_token_find(token, ";") - 1;

	for (; mw_token_is(token, "package") && last > token &&
	       mw_token_is(last, mw_path_name(folder));
	     last -= 2)
		folder = mw_patch_folder_of(spread->patch, folder);
	return folder;
}

/* Another file can use a @member only if it names that, or for a constructor its class. */
static bool is_kept_to_file(const struct spread *spread, const struct mw_token *member)
{
	const struct mw_token *outermost = member->parent;
	struct mw_patch *patch = spread->patch;
	struct mw_sources others = {};
	const char *class;
	bool is_kept;

	if (java_has_modifier(member, "private"))
		return true;
	while (outermost->parent)
		outermost = outermost->parent;
	if (!java_class_of(outermost))
		return refuse(spread, member);
	class = mw_patch_quote(patch, java_class_of(outermost), java_class_of(outermost));
	is_kept = mw_patch_list_sources(
		patch, source_root(spread),
		mw_token_is(spread->source->first, "package") ? MAX_PACKAGE_DEPTH : 0, ".java",
		&others);
	mw_vec_for_each(other, &others.list) {
		const char *name = mw_patch_quote(patch, member, member);
		bool names_class = strstr((*other)->text, class);

		if (!is_kept || *other == spread->source || !strstr((*other)->text, name) ||
		    (!names_class && !mw_token_is(spread->source->first, "package")))
			continue;
		is_kept = mw_patch_read(patch, (*other)->path);
		for (const struct mw_token *token = (*other)->first;
		     is_kept && token->kind != MW_TOKEN_END; token++)
			if (mw_token_is(token, name) &&
			    (mw_token_is(token - 1, ".") || names_class))
				is_kept = refuse(spread, token);
	}
	mw_vec_free(&others.list);
	return is_kept;
}

static bool follow_variable(struct spread *spread, const struct mw_token *variable)
{
	if (!follow_declaration(spread, variable))
		return false;
	if (java_is_field(variable) && !is_kept_to_file(spread, variable))
		return false;
	if (mw_token_is(variable->parent, "(") && java_declares_method(variable->parent - 1) &&
	    !is_kept_to_file(spread, variable->parent - 1))
		return false;
	mw_for_each_token(use, spread->source) {
		const struct mw_token *meant;

		if (!java_step(use))
			return false;
		if (use == variable || !mw_tokens_equal(use, variable) ||
		    mw_token_is(use + 1, "(") || mw_token_is(use - 1, "::"))
			continue;
		if (spread->nr_names++ == MAX_NAMES)
			return refuse(spread, use);
		meant = java_declaration_of(use);
		if (!meant && java_is_field(variable))
			return refuse(spread, use);
		if (meant == variable && !follow_use(spread, variable, use))
			return false;
	}
	return true;
}

/* Without a holder: the one array of that type on the line of the access. */
static const struct mw_token *variable_on_line(struct mw_patch *patch,
					       const struct mw_finding_access *access)
{
	const char *path = access->location.file,
		   *element = java_member_of(access)->type->element->name;
	const struct mw_source *source = path && *path == '/' ? mw_patch_read(patch, path) : NULL;
	bool is_wrapped =
		mw_text_starts_with(access->location.via ?: "", "java.util.concurrent.atomic.");
	const struct mw_token *found = NULL,
			      *use = source ? mw_source_line(source, access->location.line) : NULL;

	for (; use && use->kind != MW_TOKEN_END && use->line == access->location.line &&
	       java_step(use);
	     use++) {
		const struct mw_token *variable =
			use->kind == MW_TOKEN_WORD ? java_declaration_of(use) : NULL;

		if (!variable || variable == use || variable == found || depth_of(variable) < 0 ||
		    (is_wrapped ?
			     !is_atomic(variable) :
			     !mw_token_is(java_type_start(java_type_before(variable)), element)))
			continue;
		if (found)
			return NULL;
		found = variable;
	}
	return found;
}

bool java_spread_array(struct mw_patch *patch, const struct mw_finding_access *access,
		       const struct mw_token *holder, unsigned int stride, unsigned int margin)
{
	const struct mw_token *start = holder ?: variable_on_line(patch, access);
	struct spread spread = { patch, start ? start->source : NULL, stride, margin };
	bool is_good;

	if (!start)
		return java_searches_ended(patch) &&
		       mw_patch_refuse(patch, "the array's declaration was not found");
	is_good = add_variable(&spread, start, depth_of(start), start);
	for (size_t i = 0; is_good && i < spread.variables.list.count; i++)
		is_good = follow_variable(&spread, spread.variables.list.items[i]);
	mw_vec_for_each(length, &spread.lengths.list)
		restore_length(&spread, *length);
	mw_vec_free(&spread.lengths.list);
	mw_vec_free(&spread.variables.list);
	return java_searches_ended(patch) && is_good &&
	       (spread.nr_allocations || refuse(&spread, start));
}
