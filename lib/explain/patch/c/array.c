// SPDX-License-Identifier: GPL-2.0-only
#include "explain/patch/c/array.h"

#define MAX_VARIABLES 32
#define STARTS_THREAD "thread jthread async emplace_back"
#define PASSES_ON "ref cref move"

bool c_refuse_use(const struct c_array *array, const struct mw_token *token)
{
	struct mw_patch *patch = array->program->patch;

	return mw_patch_refuse_at(patch, token,
				  "the array's layout may matter to how it is used or made");
}

static bool note(struct c_array *array, enum c_use_kind kind, const struct mw_token *name,
		 const struct mw_token *at)
{
	*mw_vec_push(&array->uses) = (struct c_use){ kind, name, at };
	return true;
}

static bool join(struct c_array *array, const struct mw_token *mention)
{
	const struct mw_token *name =
		mention->kind == MW_TOKEN_WORD ? c_declaration_of(array->program, mention) : NULL;

	if (!name || array->variables.list.count == MAX_VARIABLES)
		return c_refuse_use(array, mention);
	mw_tokens_add(&array->variables, name);
	return true;
}

/* The last name in "a->b", "v.data()" or "std::ref(v)", if that is all of the expression; or NULL. */
static const struct mw_token *plain_variable(const struct mw_token *first)
{
	const struct mw_token *last = c_argument_end(first) - 1;

	if (mw_tokens_match(first, "std :: $ (") && mw_token_in(first + 2, PASSES_ON) &&
	    first[3].partner == last) {
		first += 4;
		last--;
	}
	if (mw_tokens_match(last - 3, ". $ ( )") && mw_token_in(last - 2, "data get"))
		last -= 4;
	return last->kind == MW_TOKEN_WORD && c_expression_start(last) == first ? last : NULL;
}

static bool is_null(const struct mw_token *first)
{
	return mw_token_in(first, "NULL nullptr 0") && c_argument_end(first) == first + 1;
}

static bool take_value(struct c_array *array, const struct mw_token *name,
		       const struct mw_token *first)
{
	if (is_null(first))
		return true;
	return plain_variable(first) ? join(array, plain_variable(first)) :
				       note(array, C_ALLOCATION, name, first);
}

/* "name(...)" or "name{...}": a pointer or reference gets a value, and a container gets its size. */
static bool take_arguments(struct c_array *array, const struct mw_token *name,
			   const struct mw_token *open)
{
	const struct mw_token *declared = c_declaration_of(array->program, name);
	struct c_declaration declaration;

	if (open->partner == open + 1)
		return true;
	if (!declared || !c_declares(declared, &declaration))
		return c_refuse_use(array, name);
	if (!declaration.nr_dimensions &&
	    (declaration.nr_stars || declaration.is_reference ||
	     mw_token_find(declaration.type, "unique_ptr span") < declaration.name ||
	     mw_tokens_match(open + 1, "std :: move")))
		return take_value(array, name, open + 1);
	return note(array, C_ALLOCATION, name, open);
}

bool c_find_parameters(struct c_program *program, const struct mw_token *callee, unsigned int index,
		       struct mw_tokens *names)
{
	struct mw_tokens mentions = {};
	struct c_declaration declaration;
	bool good = c_find_function(program, callee, &mentions);

	mw_vec_for_each(mention, &mentions.list) {
		const struct mw_token *name, *end;

		name = c_is_parameter_list(*mention + 1) ? c_argument(*mention + 1, index) : NULL;
		if (!name)
			continue;
		for (end = c_argument_end(name); name < end && !c_declares(name, &declaration);)
			name++;
		good &= name < end;
		*mw_vec_push(&names->list) = name;
	}
	mw_vec_free(&mentions.list);
	return good;
}

bool c_starts_thread(const struct mw_token *open)
{
	return mw_token_in(open, "( {") && mw_tokens_match(open + 1, "$ ,") &&
	       (mw_token_in(open - 1, STARTS_THREAD) || mw_token_in(open - 2, STARTS_THREAD));
}

/* The bracket before the arguments that a mention of a function passes, and how many come before them. */
static const struct mw_token *arguments_of(const struct mw_token *mention, unsigned int *nr_before)
{
	*nr_before = c_starts_thread(mention - 1);
	if (*nr_before)
		return mention - 1;
	/* A constructor is called as "Worker worker(...)". */
	mention += mention[1].kind == MW_TOKEN_WORD;
	return mw_token_in(mention + 1, "( {") && !c_record_keyword(mention + 1) ? mention + 1 :
										   NULL;
}

/* If one caller passes the array, then all do, and every declaration of the function takes it. */
static bool join_parameter(struct c_array *array, const struct mw_token *function,
			   unsigned int index)
{
	struct mw_tokens names = {}, mentions = {};
	bool good = function->kind == MW_TOKEN_WORD &&
		    c_find_parameters(array->program, function, index, &names) &&
		    names.list.count && c_find_function(array->program, function, &mentions);
	bool is_class = false;
	unsigned int nr_before;

	mw_vec_for_each(name, &names.list)
		good = good && join(array, *name);
	mw_vec_for_each(mention, &mentions.list)
		is_class |= mw_token_in(*mention - 1, "class struct");
	mw_vec_for_each(mention, &mentions.list) {
		const struct mw_token *open = arguments_of(*mention, &nr_before);
		const struct mw_token *value = open ? c_argument(open, index + nr_before) : NULL;

		if (!good || c_is_parameter_list(*mention + 1) ||
		    (is_class && !open && !mw_tokens_match(*mention + 1, "> (")))
			continue;
		good = value && plain_variable(value) ? join(array, plain_variable(value)) :
							c_refuse_use(array, *mention);
	}
	mw_vec_free(&mentions.list);
	mw_vec_free(&names.list);
	return good || c_refuse_use(array, function);
}

static bool take_declaration(struct c_array *array, const struct c_declaration *declaration)
{
	const struct mw_token *name = declaration->name, *end = declaration->end;

	mw_vec_for_each(known, &array->declarations)
		if (known->name == name)
			return true;
	*mw_vec_push(&array->declarations) = *declaration;
	if (c_is_parameter_list(name->parent))
		return join_parameter(array, name->parent - 1, c_argument_index(name));
	if (mw_token_is(end, "="))
		return take_value(array, name, end + 1);
	if (mw_token_in(end, "( {"))
		return take_arguments(array, name, end);
	return !mw_token_is(end, ":") || c_refuse_use(array, name);
}

static bool take_argument(struct c_array *array, const struct mw_token *name,
			  const struct mw_token *first)
{
	const struct mw_token *open = first->parent, *callee = open - 1;
	unsigned int index = c_argument_index(first);

	if (mw_token_in(callee, "free assert if shared firstprivate ARRAY_SIZE"))
		return !mw_token_is(callee, "ARRAY_SIZE") || note(array, C_SIZEOF, name, callee);
	if (mw_token_is(callee, "memset") && !index && mw_token_is(c_argument(open, 1), "0") &&
	    c_argument(open, 2))
		return note(array, C_CLEARING, name, c_argument(open, 2));
	if (c_is_member_initialiser(callee))
		return join(array, callee);
	if (c_starts_thread(open) && index)
		return join_parameter(array, open + 1, index - 1);
	if (callee[-1].kind == MW_TOKEN_WORD && !mw_token_in(callee - 1, "return else new do"))
		callee--;
	return join_parameter(array, callee, index);
}

static bool is_captured(const struct mw_token *name)
{
	const struct mw_token *open = name->parent;

	return mw_token_is(open, "[") && open->partner && mw_token_in(open->partner + 1, "( {") &&
	       mw_token_in(open - 1, "( , = {") && mw_token_in(name + 1, ", ]");
}

/* The array as a whole is the expression from @first up to @end. */
static bool take_whole(struct c_array *array, const struct mw_token *name,
		       const struct mw_token *first, const struct mw_token *end)
{
	if (mw_tokens_match(first - 4, "std :: $ (") && mw_token_in(first - 2, PASSES_ON)) {
		first -= 4;
		end++;
	}
	if (mw_tokens_match(first - 5, "( void * )") || mw_tokens_match(first - 4, "( void * )"))
		first -= mw_token_in(first - 6, "free memset") ? 4 : 0;
	if (mw_token_is(first - 1, "!") || mw_tokens_match(first - 3, "delete [ ]") ||
	    (mw_token_in(end, "== !=") && mw_token_in(end + 1, "NULL nullptr 0 MAP_FAILED")) ||
	    (mw_token_in(end, "&& || )") && mw_token_in(first - 1, "&& ||")) || is_captured(name) ||
	    (mw_token_in(end, "&& ||") && mw_token_is(first - 1, "(")))
		return true;
	if (mw_token_is(first - 1, "&") && first->parent &&
	    mw_token_is(first->parent - 1, "posix_memalign"))
		return note(array, C_ALLOCATION, name, first->parent - 1);
	if (mw_token_is(first - 1, "*"))
		return c_refuse_use(array, name);
	if (mw_token_is(end, "+"))
		return note(array, C_OFFSET, name, end);
	if (mw_token_is(first - 1, ":") && mw_token_is(end, ")") && end->partner &&
	    mw_token_is(end->partner - 1, "for"))
		return note(array, C_LOOP, name, end->partner);
	if (mw_token_is(first - 1, "=") && mw_token_in(end, ", ; }"))
		return join(array, first - 2);
	if (mw_token_is(first->parent, "(") && mw_token_in(first - 1, "( ,") &&
	    mw_token_in(end, ", )"))
		return take_argument(array, name, first);
	return c_refuse_use(array, name);
}

static bool take_use(struct c_array *array, const struct mw_token *name)
{
	const struct mw_token *after = name + 1;

	if (c_sizeof_around(name))
		return note(array, C_SIZEOF, name, c_sizeof_around(name));
	if (mw_token_is(after, "[") && after->partner)
		return note(array, C_SUBSCRIPT, name, after);
	if (c_is_member_initialiser(name))
		return take_arguments(array, name, after);
	if (mw_token_is(after, "="))
		return take_value(array, name, after + 1);
	if (!mw_tokens_match(after, ". $ (") || !after[2].partner)
		return take_whole(array, name, c_expression_start(name), after);
	if (mw_token_in(after + 1, "data get"))
		return take_whole(array, name, c_expression_start(name), after[2].partner + 1);
	if (mw_token_is(after + 1, "at"))
		return note(array, C_SUBSCRIPT, name, after + 2);
	if (mw_token_is(after + 1, "reset"))
		return take_arguments(array, name, after + 2);
	if (mw_token_in(after + 1, "resize assign"))
		return note(array, C_ALLOCATION, name, after + 2);
	return note(array, C_METHOD, name, after + 1);
}

bool c_array_init(struct c_array *array, struct c_program *program, const struct mw_token *name)
{
	struct mw_tokens mentions = {}, seen = {};
	struct c_declaration declaration;
	bool good;

	*array = (struct c_array){ program };
	good = join(array, name);
	for (size_t i = 0; good && i < array->variables.list.count; i++) {
		mentions.list.count = 0;
		good = c_find_mentions(program, array->variables.list.items[i], &mentions);
		mw_vec_for_each(mention, &mentions.list)
			if (good && mw_tokens_add(&seen, *mention))
				good = c_declares(*mention, &declaration) ?
					       take_declaration(array, &declaration) :
					       take_use(array, *mention);
	}
	mw_vec_free(&mentions.list);
	mw_vec_free(&seen.list);
	return good && array->declarations.count;
}

void c_array_uninit(struct c_array *array)
{
	mw_vec_free(&array->variables.list);
	mw_vec_free(&array->declarations);
	mw_vec_free(&array->uses);
}
