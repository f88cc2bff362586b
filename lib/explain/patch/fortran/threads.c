// SPDX-License-Identifier: GPL-2.0-only
/* Which subscript of an array picks a thread's part. A wrong guess costs speed, but changes no result. */
#include <string.h>

#include "explain/patch/fortran/fortran.h"

#define MAX_NAMES 32

/* The one word in something like "me + 1", or NULL. */
static const struct mw_token *sole_word(struct fortran_item item)
{
	const struct mw_token *word = NULL;

	for (const struct mw_token *at = item.first; at < item.end; at++) {
		if (at->kind == MW_TOKEN_WORD && !word)
			word = at;
		else if (at->kind != MW_TOKEN_NUMBER && !mw_token_in(at, "+ - ( )"))
			return NULL;
	}
	return word;
}

/* Adds the variables that are set from those in @names, and the dummies that they are passed as. */
static void follow_copies(struct fortran *program, struct mw_tokens *names)
{
	for (size_t i = 0; i < names->list.count && i < MAX_NAMES; i++) {
		const struct mw_token *name = names->list.items[i];

		fortran_for_each_mention(at, program, name) {
			const struct mw_token *first = fortran_statement(at);
			struct fortran_item value = { first + 2, fortran_statement_end(at) };
			struct fortran_entity dummy = fortran_argument_at(program, at).dummy;

			if (mw_tokens_match(first, "$ =") && sole_word(value) == at)
				fortran_add_name(names, first);
			if (dummy.scope)
				fortran_add_name(names, dummy.name);
		}
	}
}

/* The counter of the nearest loop before @use that has an OpenMP directive above it, or NULL. */
static const struct mw_token *parallel_counter(struct fortran *program, const struct mw_token *use)
{
	const struct fortran_scope *scope = fortran_scope_of(program, use);

	for (const struct mw_token *at = use;
	     scope && at > scope->first && fortran_spend(program, 1); at--) {
		const struct mw_token *counter = at + 1 + (at[1].kind == MW_TOKEN_NUMBER);

		if (at[-1].kind != MW_TOKEN_BREAK || !mw_token_is(at, "do") ||
		    !mw_tokens_match(counter, "$ ="))
			continue;
		for (const char *text = at[-1].text; text + 4 < at->text; text++)
			if (!strncasecmp(text, "$omp", 4))
				return counter;
	}
	return NULL;
}

static bool is_on_hot_line(const struct mw_finding *finding, const struct mw_token *token)
{
	mw_vec_for_each(access, &finding->accesses)
		if (access->write && access->location.line == token->line)
			return true;
	return false;
}

unsigned int fortran_thread_subscripts(struct fortran *program, const struct fortran_array *array)
{
	const struct mw_token *function = fortran_find_word(program, "omp_get_thread_num");
	unsigned int by_number = 0, by_loop = 0;
	struct mw_tokens numbers = {};

	if (function)
		fortran_add_name(&numbers, function);
	follow_copies(program, &numbers);
	fortran_for_each_mention(at, program, array->entity.name) {
		const struct mw_token *counter;

		if (!mw_token_is(at + 1, "(") || fortran_is_declared_here(at) ||
		    fortran_count_items(at + 1) != array->rank)
			continue;
		counter = is_on_hot_line(program->patch->finding, at) ?
				  parallel_counter(program, at) :
				  NULL;
		for (size_t i = 0; i < array->rank; i++) {
			const struct mw_token *word = sole_word(fortran_item_at(at + 1, i));

			by_number |= (unsigned int)fortran_has_name(&numbers, word) << i;
			by_loop |= (unsigned int)mw_tokens_equal(word, counter) << i;
		}
	}
	mw_vec_free(&numbers.list);
	/* A loop may have many more rounds than there are threads, and then only its schedule is at fault. */
	return by_number ?: program->patch->pattern->shape == MW_SHAPE_THREAD_SLOTS ? by_loop : 0;
}
