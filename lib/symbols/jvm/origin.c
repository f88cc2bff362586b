// SPDX-License-Identifier: GPL-2.0-only
/*
 * Unless it runs with -XX:+DebugNonSafepoints, HotSpot records the bytecode only for calls and
 * safepoints, and the nearest of those is often on another line. But we know what the instruction
 * accesses. So the program's methods that went into the compiled code are searched for the bytecodes
 * that make such an access. Among several, the recorded places on either side of the instruction decide.
 */
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "symbols/jvm/origin.h"

#define MAX_SEARCHED_METHODS 256
#define MAX_SEARCHED_STEPS 50000
#define MAX_CANDIDATES 256
/* HotSpot inlines no larger method, by the default of -XX:FreqInlineSize. */
#define MAX_INLINED_SIZE 325
#define MAX_GUESSED_CALLS 4

/* How well a bytecode fits the access. The bonuses below are added. */
enum {
	FITS_NOT,
	/* It calls a library that may access anything. */
	FITS_LOOSELY = 8,
	FITS_BY_TYPE = 16,
	FITS_BY_NAME = 32,
};

/* Its source line also names the field that holds the object. */
#define BONUS_HOLDER 16
#define BONUS_BETWEEN_NEIGHBOURS 4
/* Among lines that all name the data, one that comes after the last known place is likelier. */
#define BONUS_AHEAD 2
/* The access is a read, and the call is one that only reads. */
#define BONUS_GETTER 1

struct candidate {
	struct java_scope scope;
	struct java_step step;
	unsigned int line;
	unsigned int fit;
};

/* @searched and @calls are sets of scopes: the methods that are done, and the calls that were not inlined. */
struct search {
	struct hotspot *vm;
	const struct mw_jvm_question *question;
	const struct java_target *target;
	struct java_scope before;
	struct java_scope after;
	struct mw_table searched;
	struct mw_table calls;
	unsigned int nr_steps;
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
	bool is_late_enough = compare_scopes(&search->before, scope) <= 0;
	bool is_early_enough = compare_scopes(scope, &search->after) <= 0;

	/* The end of a loop's body may come before its start. */
	if (compare_scopes(&search->before, &search->after) > 0)
		return is_late_enough || is_early_enough;
	return is_late_enough && is_early_enough;
}

/* The class of the accessed object, or of one of its holders, that is a @name. NULL if none is. */
static const struct java_class *involved_class(const struct search *search, const char *name)
{
	const struct java_target *target = search->target;

	for (unsigned int i = 0; i <= target->nr_holders; i++) {
		const struct java_class *class =
			(i ? &target->holders[i - 1].object : &target->object)->class;

		if (class && class_is_a(search->vm, class, name))
			return class;
	}
	return NULL;
}

static bool is_getter(const char *name)
{
	return (mw_text_starts_with(name, "get") && !mw_text_starts_with(name, "getAnd")) ||
	       !strcmp(name, "sum") || !strcmp(name, "length") || !strcmp(name, "size") ||
	       !strcmp(name, "longValue") || !strcmp(name, "intValue") || !strcmp(name, "toString");
}

/* Through these, a program reaches fields and elements that its bytecode does not name. */
static bool is_handle(const char *class)
{
	return !strcmp(class, "java/lang/invoke/VarHandle") || strstr(class, "/misc/Unsafe") ||
	       strstr(class, "FieldUpdater");
}

static bool is_of_lock(const char *class)
{
	return mw_text_starts_with(class, "java/util/concurrent/locks/");
}

/* A lock is taken by an atomic write to its state, and an exclusive one is released by a plain one. */
static bool is_release(const struct search *search)
{
	return search->question->write && !search->question->atomic && search->target->field &&
	       !strcmp(search->target->field->name, "state");
}

static unsigned int fit_of_call(const struct search *search, const char *class, const char *name)
{
	const struct java_target *target = search->target;
	const struct java_class *object = target->object.class;
	unsigned int bonus = is_getter(name) ? BONUS_GETTER : 0;
	bool is_wrapped = target->part == PART_FIELD ?
				  target->owner->system :
				  target->nr_holders && target->holders->field &&
					  target->holders->owner->system;

	if (!object || !name_is_system(class) || *name == '<' ||
	    !strcmp(class, "java/lang/Object") || (bonus && search->question->write) ||
	    target->part >= PART_MONITOR)
		return FITS_NOT;
	if (target->part == PART_LENGTH)
		bonus = 0;
	if (is_handle(class) && !is_wrapped)
		return (search->question->atomic ? FITS_BY_TYPE : FITS_LOOSELY) + bonus;
	if (!is_wrapped)
		return FITS_NOT;
	/* What else is done to a lock's object is counted with taking it. */
	if (is_of_lock(class) && is_of_lock(object->name))
		return FITS_BY_TYPE +
		       (is_release(search) == !strncmp(name, "unlock", strlen("unlock")));
	return involved_class(search, class) ? FITS_BY_TYPE + bonus : FITS_NOT;
}

static bool is_to_element(const struct java_target *target, const struct java_step *step)
{
	const char *element = target->object.class->name + 1;

	return step->action == ACTION_ELEMENT &&
	       step->element == (signature_is_reference(element) ? 'L' :
				 *element == 'Z'		 ? 'B' :
								   *element);
}

static bool stores_reference(struct hotspot *vm, const struct java_step *step)
{
	char signature[MAX_SYMBOL];

	return step->writes &&
	       (step->action == ACTION_ELEMENT ?
			step->element == 'L' :
			signature_is_reference(symbol_text(vm, step->signature, signature)));
}

/* @class and @name are those of the field or method that @step refers to. */
static unsigned int fit_of(const struct search *search, const struct java_step *step,
			   const char *class, const char *name)
{
	const struct java_target *target = search->target;
	bool is_alike = step->writes == search->question->write && !search->question->atomic;

	if (step->action == ACTION_CALL)
		return fit_of_call(search, class, name);
	switch (target->part) {
	case PART_FIELD:
		return step->action == ACTION_FIELD && is_alike &&
				       !strcmp(name, target->field->name) &&
				       (target->object.mirrors ||
					class_is_a(search->vm, target->object.class, class)) ?
			       FITS_BY_NAME :
			       FITS_NOT;
	case PART_ELEMENT:
		return is_alike && is_to_element(target, step) ? FITS_BY_TYPE : FITS_NOT;
	case PART_LENGTH:
		return step->action == ACTION_LENGTH || is_to_element(target, step) ? FITS_BY_TYPE :
										      FITS_NOT;
	case PART_HEADER:
	case PART_MONITOR:
		return step->action == ACTION_MONITOR ? FITS_BY_TYPE : FITS_NOT;
	case PART_CARD:
		return stores_reference(search->vm, step) ? FITS_BY_TYPE : FITS_NOT;
	case PART_CLASS_WORD:
	case PART_SUPER_CACHE:
		return step->action == ACTION_TYPE_CHECK ? FITS_BY_TYPE : FITS_NOT;
	default:
		return FITS_NOT;
	}
}

/* A field's handle is mostly named after it: HEAD or HEAD_UPDATER for head. */
static bool names_holder(const struct search *search, const struct java_step *step,
			 const char *name)
{
	const struct java_target *target = search->target;
	const struct java_field *holder =
		target->nr_holders ? target->holders[target->nr_holders - 1].field : NULL;
	char signature[MAX_SYMBOL];

	if (step->action != ACTION_FIELD || step->writes)
		return false;
	if (holder)
		return !strcmp(name, holder->name);
	symbol_text(search->vm, step->signature, signature);
	return target->field && strcasestr(name, target->field->name) &&
	       (strstr(signature, "/VarHandle;") || strstr(signature, "FieldUpdater;"));
}

static void add_candidate(struct search *search, const struct java_scope *scope,
			  const struct java_step *step, unsigned int line, unsigned int fit)
{
	if (fit >= FITS_BY_NAME && compare_scopes(&search->before, scope) <= 0)
		fit += BONUS_AHEAD;
	if (is_between_neighbours(search, scope))
		fit += BONUS_BETWEEN_NEIGHBOURS;
	if (search->candidates.count < MAX_CANDIDATES)
		*mw_vec_push(&search->candidates) = (struct candidate){ *scope, *step, line, fit };
}

static void search_method(struct search *search, struct java_scope scope, unsigned int nr_guesses);

/* A small method is inlined without a trace, unless it checks something or calls out. */
static void search_callee(struct search *search, struct java_scope scope,
			  const struct java_method *caller, const struct java_step *step,
			  const char *class, unsigned int nr_guesses)
{
	struct hotspot *vm = search->vm;
	struct java_method callee;

	if (name_is_system(class) || scope.count == MAX_INLINED ||
	    nr_guesses == MAX_GUESSED_CALLS ||
	    !step_callee(vm, step, involved_class(search, class) ?: step_class(vm, caller, step),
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
	enum java_part part = search->target->part;
	struct hotspot *vm = search->vm;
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
		if (!step.action ||
		    (step.action == ACTION_CALL && mw_table_get(&search->calls, key_of(&scope))))
			continue;
		step_class_name(vm, &method, &step, class);
		symbol_text(vm, step.name, name);
		if (names_holder(search, &step, name))
			holder_line = method_line(vm, &method, spot->index);
		fit = fit_of(search, &step, class, name);
		line = fit ? method_line(vm, &method, spot->index) : 0;
		if (fit)
			add_candidate(search, &scope, &step, line,
				      fit + (line && line == holder_line ? BONUS_HOLDER : 0));
		else if (step.action == ACTION_CALL)
			search_callee(search, scope, &method, &step, class, nr_guesses);
	}
}

static void search_compiled(struct search *search, const struct java_compiled *compiled)
{
	struct java_scope scope;

	mw_vec_for_each(mark, &compiled->marks) {
		if (!compiled_calls_out(search->vm, compiled, mark))
			continue;
		compiled_scope(search->vm, compiled, mark, &scope);
		mw_table_set(&search->calls, key_of(&scope), search);
	}
	search_method(search, (struct java_scope){ { { compiled->method } }, 1 }, 0);
	mw_vec_for_each(mark, &compiled->marks)
		for (compiled_scope(search->vm, compiled, mark, &scope); scope.count > 1;
		     scope.count--)
			search_method(search, scope, 0);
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

/*
 * Each line that makes such an access to this very field or array is worth naming, and so is the start of a
 * synchronized block. Of lines that merely might be the one, none is named.
 */
static bool choose(const struct search *search, struct java_origin *origin)
{
	const struct candidate *best = search->candidates.items;
	bool is_sure = true;

	mw_vec_for_each(candidate, &search->candidates)
		best = candidate->fit > best->fit ? candidate : best;
	if (!best)
		return false;
	origin->fits = true;
	origin->scope = best->scope;
	mw_vec_for_each(rival, &search->candidates) {
		if (rival->fit < best->fit || best->fit >= FITS_BY_NAME ||
		    (last_method(&rival->scope) == last_method(&best->scope) &&
		     (rival->line == best->line || best->step.action == ACTION_MONITOR)))
			continue;
		narrow(&origin->scope, &rival->scope);
		is_sure = false;
	}
	origin->via = is_sure ? name_callee(search->vm, best) : NULL;
	return is_sure;
}

void origin_find(struct hotspot *vm, const struct mw_jvm_question *question,
		 const struct java_compiled *compiled, const struct java_target *target,
		 struct java_origin *origin)
{
	struct search search = { vm, question, target };
	struct java_scope recorded = {};

	*origin = (struct java_origin){ { { { compiled->method, UNKNOWN_INDEX } }, 1 } };
	compiled_neighbours(vm, compiled, question->ip, &search.before, &search.after);
	if (vm->has_all_positions)
		compiled_scope(vm, compiled, compiled_mark_after(compiled, question->ip),
			       &recorded);
	if (recorded.count)
		search.before = search.after = recorded;
	if (target->part)
		search_compiled(&search, compiled);
	if (!choose(&search, origin) && recorded.count)
		origin->scope = recorded;
	mw_vec_free(&search.candidates);
	mw_table_free(&search.searched);
	mw_table_free(&search.calls);
}
