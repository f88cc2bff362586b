// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unless it runs with -XX:+DebugNonSafepoints, HotSpot records the bytecode only for calls and
 * safepoints, and the nearest of those is often on another line. But we know what the instruction
 * accesses. So the program's methods that went into the compiled code are searched for the bytecodes
 * that make such an access. Among several, the recorded places on either side of the instruction decide.
 */
#include "base/hash.h"
#include "symbols/jvm/fit.h"
#include "symbols/jvm/origin.h"

#define MAX_SEARCHED_METHODS 256
#define MAX_SEARCHED_STEPS 50000
#define MAX_CANDIDATES 256
#define MAX_LOOPS 256
/* HotSpot inlines no larger method, by the default of -XX:FreqInlineSize. */
#define MAX_INLINED_SIZE 325
#define MAX_GUESSED_CALLS 4

/* These are added to a bytecode's fit. For the first, its source line also names the field that holds the object. */
#define BONUS_HOLDER 64
/* What is contended runs often, unlike what sets it up or reads the result. */
#define BONUS_IN_LOOP 16
#define BONUS_BETWEEN_NEIGHBOURS 8

struct candidate {
	struct java_scope scope;
	struct java_step step;
	unsigned int line;
	unsigned int fit;
	bool is_between;
};

/* The bytecodes from @first to @last. */
struct loop {
	uint64_t method;
	int first;
	int last;
};

/* @searched and @calls are sets of scopes: the methods that are done, and the calls that were not inlined. */
struct search {
	struct java_use use;
	struct java_neighbours near;
	struct mw_table searched;
	struct mw_table calls;
	unsigned int nr_steps;
	MW_DECLARE_VEC(struct loop) loops;
	MW_DECLARE_VEC(struct candidate) candidates;
};

static uint64_t key_of(const struct java_scope *scope)
{
	uint64_t key = 0;

	for (unsigned int i = 0; i < scope->count; i++)
		key = mw_hash(mw_hash(key, scope->spots[i].method), scope->spots[i].index);
	return key;
}

/* By the order of the bytecode. A call counts as equal to everything inside it. */
static int compare_scopes(const struct java_scope *a, const struct java_scope *b)
{
	for (unsigned int i = 0;
	     i < min(a->count, b->count) && a->spots[i].method == b->spots[i].method; i++)
		if (a->spots[i].index != b->spots[i].index)
			return mw_compare(a->spots[i].index, b->spots[i].index);
	return 0;
}

static bool is_between_neighbours(const struct search *search, const struct java_scope *scope)
{
	bool is_late_enough = compare_scopes(&search->near.before, scope) <= 0;
	bool is_early_enough = compare_scopes(scope, &search->near.after) <= 0;

	/* The end of a loop's body may come before its start. */
	if (compare_scopes(&search->near.before, &search->near.after) > 0)
		return is_late_enough || is_early_enough;
	return is_late_enough && is_early_enough;
}

static void add_candidate(struct search *search, const struct java_scope *scope,
			  const struct java_step *step, unsigned int line, unsigned int fit)
{
	bool is_between = is_between_neighbours(search, scope);

	if (is_between)
		fit += BONUS_BETWEEN_NEIGHBOURS;
	if (search->candidates.count < MAX_CANDIDATES)
		*mw_vec_push(&search->candidates) =
			(struct candidate){ *scope, *step, line, fit, is_between };
}

static void search_method(struct search *search, struct java_scope scope, unsigned int nr_guesses);

/* A small method is inlined without a trace, unless it checks something or calls out. */
static void search_callee(struct search *search, struct java_scope scope,
			  const struct java_method *caller, const struct java_step *step,
			  const char *class, unsigned int nr_guesses)
{
	struct hotspot *vm = search->use.vm;
	struct java_method callee;

	if (name_is_system(class) || scope.count == MAX_INLINED ||
	    nr_guesses == MAX_GUESSED_CALLS ||
	    !step_callee(vm, step,
			 involved_class(&search->use, class) ?: step_class(vm, caller, step),
			 &callee) ||
	    callee.code_size > MAX_INLINED_SIZE)
		return;
	scope.spots[scope.count++].method = callee.address;
	search_method(search, scope, nr_guesses + 1);
}

/* Searches the last method of @scope. */
static void search_method(struct search *search, struct java_scope scope, unsigned int nr_guesses)
{
	struct java_spot *spot = &scope.spots[scope.count - 1];
	char class[MAX_SYMBOL] = "", name[MAX_SYMBOL] = "";
	enum java_part part = search->use.target->part;
	struct hotspot *vm = search->use.vm;
	unsigned int holder_line = 0;
	struct java_step step = {};
	struct java_method method;

	spot->index = 0;
	if (mw_table_get(&search->searched, key_of(&scope)) ||
	    search->searched.count == MAX_SEARCHED_METHODS ||
	    !method_at(vm, spot->method, &method) || method.class->system)
		return;
	mw_table_set(&search->searched, key_of(&scope), search);
	if ((part == PART_HEADER || part == PART_MONITOR) && method_is_synchronized(vm, &method))
		add_candidate(search, &scope, &step, method_line(vm, &method, 0), FITS_BY_TYPE);
	while (search->nr_steps++ < MAX_SEARCHED_STEPS && method_step(vm, &method, &step)) {
		unsigned int fit, line;

		spot->index = (int)step.index;
		if (step.action == ACTION_JUMP && step.target <= spot->index &&
		    search->loops.count < MAX_LOOPS)
			*mw_vec_push(&search->loops) =
				(struct loop){ spot->method, step.target, spot->index };
		if (!step.action || step.action == ACTION_JUMP ||
		    (step.action == ACTION_CALL && mw_table_get(&search->calls, key_of(&scope))))
			continue;
		step_class_name(vm, &method, &step, class);
		symbol_text(vm, step.name, name);
		if (names_holder(&search->use, &step, name))
			holder_line = method_line(vm, &method, spot->index);
		fit = fit_of(&search->use, &step, class, name);
		line = fit ? method_line(vm, &method, spot->index) : 0;
		if (fit)
			add_candidate(search, &scope, &step, line,
				      fit + (line && line == holder_line ? BONUS_HOLDER : 0));
		else if (step.action == ACTION_CALL)
			search_callee(search, scope, &method, &step, class, nr_guesses);
	}
}

static bool is_in_loop(const struct search *search, const struct java_scope *scope)
{
	mw_vec_for_each(loop, &search->loops)
		for (const struct java_spot *spot = scope->spots;
		     spot < scope->spots + scope->count; spot++)
			if (spot->method == loop->method && spot->index >= loop->first &&
			    spot->index <= loop->last)
				return true;
	return false;
}

static void search_compiled(struct search *search, const struct java_compiled *compiled)
{
	struct java_scope scope;

	mw_vec_for_each(mark, &compiled->marks) {
		if (!compiled_calls_out(search->use.vm, compiled, mark))
			continue;
		compiled_scope(search->use.vm, compiled, mark, &scope);
		mw_table_set(&search->calls, key_of(&scope), search);
	}
	search_method(search, (struct java_scope){ { { compiled->method } }, 1 }, 0);
	mw_vec_for_each(mark, &compiled->marks)
		for (compiled_scope(search->use.vm, compiled, mark, &scope); scope.count > 1;
		     scope.count--)
			search_method(search, scope, 0);
	mw_vec_for_each(candidate, &search->candidates)
		if (is_in_loop(search, &candidate->scope) &&
		    (compiled->is_for_loop || candidate->is_between))
			candidate->fit += BONUS_IN_LOOP;
}

static uint64_t last_method(const struct java_scope *scope)
{
	return scope->spots[scope->count - 1].method;
}

/* Keeps of @scope what @other has too. */
static void narrow(struct java_scope *scope, const struct java_scope *other)
{
	unsigned int same = 0;

	while (same + 1 < min(scope->count, other->count) &&
	       scope->spots[same].index == other->spots[same].index &&
	       scope->spots[same + 1].method == other->spots[same + 1].method)
		same++;
	if (scope->spots[same].index != other->spots[same].index)
		scope->spots[same].index = UNKNOWN_INDEX;
	scope->count = same + 1;
}

static char *name_callee(struct hotspot *vm, const struct candidate *call)
{
	char class[MAX_SYMBOL], name[MAX_SYMBOL];
	struct java_method method;

	if (call->step.action != ACTION_CALL || !method_at(vm, last_method(&call->scope), &method))
		return NULL;
	return mw_format("%s.%s", dotted(step_class_name(vm, &method, &call->step, class)),
			 symbol_text(vm, call->step.name, name));
}

/* Where the code runs straight on to a known place, the last such access before that place is the one. */
static bool leads_on(const struct search *search, const struct candidate *candidate)
{
	return search->near.runs_on && candidate->fit >= FITS_BY_NAME &&
	       compare_scopes(&candidate->scope, &search->near.after) <= 0;
}

static const struct candidate *best_of(const struct search *search)
{
	const struct candidate *best = search->candidates.items;

	mw_vec_for_each(each, &search->candidates)
		if (each->fit > best->fit ||
		    (each->fit == best->fit && leads_on(search, each) &&
		     (!leads_on(search, best) || compare_scopes(&each->scope, &best->scope) > 0)))
			best = each;
	return best;
}

/*
 * Within one method, each line that makes such an access to this very field or array is worth naming, and
 * so is the start of a synchronized block. Of other lines that merely might be the one, none is named.
 */
static bool is_as_good(const struct candidate *best, const struct candidate *rival)
{
	return last_method(&rival->scope) == last_method(&best->scope) &&
	       (rival->line == best->line || best->fit >= FITS_BY_NAME ||
		best->step.action == ACTION_MONITOR);
}

static bool choose(const struct search *search, struct java_origin *origin)
{
	const struct candidate *best = best_of(search);
	bool is_sure = true;

	if (!best)
		return false;
	origin->fits = true;
	origin->scope = best->scope;
	mw_vec_for_each(rival, &search->candidates) {
		if (rival->fit < best->fit || leads_on(search, best) || is_as_good(best, rival))
			continue;
		narrow(&origin->scope, &rival->scope);
		is_sure = false;
	}
	origin->via = is_sure ? name_callee(search->use.vm, best) : NULL;
	return is_sure;
}

void origin_find(struct hotspot *vm, const struct mw_jvm_question *question,
		 const struct java_compiled *compiled, const struct java_target *target,
		 struct java_origin *origin)
{
	struct search search = { { vm, question, target } };
	struct java_scope recorded = {};

	*origin = (struct java_origin){ { { { compiled->method, UNKNOWN_INDEX } }, 1 } };
	compiled_neighbours(vm, compiled, question->ip, &search.near);
	if (vm->has_all_positions)
		compiled_scope(vm, compiled, compiled_mark_after(compiled, question->ip),
			       &recorded);
	if (recorded.count)
		search.near = (struct java_neighbours){ recorded, recorded };
	if (target->part)
		search_compiled(&search, compiled);
	if (!choose(&search, origin) && recorded.count)
		origin->scope = recorded;
	mw_vec_free(&search.candidates);
	mw_vec_free(&search.loops);
	mw_table_free(&search.searched);
	mw_table_free(&search.calls);
}
