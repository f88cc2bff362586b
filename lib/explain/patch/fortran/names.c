// SPDX-License-Identifier: GPL-2.0-only
/* What a name means: by declaration, by USE, or from the host. */
#include <string.h>

#include "explain/patch/fortran/fortran.h"

#define MAX_USE_DEPTH 8

/* Their result is a scalar if their arguments are. */
#define ELEMENTAL                                                                               \
	"abs acos aimag aint amax1 amin1 anint asin atan atan2 btest ceiling char cmplx conjg " \
	"cos cosh dabs dble dexp dfloat dim dlog dmax1 dmin1 dsqrt erf exp float floor hypot "  \
	"iabs iand ibclr ibits ibset ichar ieor int ior ishft isnan log log10 max max0 merge "  \
	"min min0 mod modulo nint not popcnt real shiftl shiftr sign sin sinh sngl sqrt tan "   \
	"tanh huge tiny epsilon kind omp_get_thread_num"

/* These go by an array's values and shape, never by where its elements lie. */
#define BY_VALUE                                                                              \
	"all any count cshift dot_product eoshift findloc iall iany iparity lbound matmul "   \
	"maxloc maxval minloc minval norm2 pack product reshape shape size spread sum "       \
	"transfer transpose ubound unpack random_number cpu_time system_clock omp_init_lock " \
	"omp_destroy_lock omp_set_lock omp_unset_lock omp_test_lock omp_init_nest_lock "      \
	"omp_destroy_nest_lock omp_set_nest_lock omp_unset_nest_lock omp_test_nest_lock"

const struct mw_token *fortran_next_in_scope(struct fortran *program, struct fortran_entity entity,
					     const struct mw_token *after)
{
	if (!entity.scope)
		return NULL;
	for (const struct mw_token *at = after ? after + 1 : entity.scope->first;
	     at < entity.scope->last && fortran_spend(program, 1); at++)
		if (mw_tokens_equal(at, entity.name) && !mw_token_is(at - 1, "%") &&
		    fortran_spend(program, fortran_statement_end(at) - fortran_statement(at)) &&
		    fortran_scope_of(program, at) == entity.scope)
			return at;
	return NULL;
}

int fortran_dummy_position(struct fortran_entity entity)
{
	const struct mw_token *open;
	int position = 0;

	if (!entity.scope || entity.scope->kind != FORTRAN_PROCEDURE)
		return -1;
	open = entity.scope->name + 1;
	for (const struct mw_token *at = open; mw_token_is(open, "(") && at < open->partner; at++) {
		if (mw_tokens_equal(at, entity.name))
			return position;
		position += mw_token_is(at, ",");
	}
	return -1;
}

/* Its name is that in its first declaration. */
static struct fortran_entity declared_in(struct fortran *program, const struct fortran_scope *scope,
					 const struct mw_token *name)
{
	struct fortran_entity entity = { scope, name };
	bool implicit = fortran_dummy_position(entity) >= 0;

	for (const struct mw_token *at = NULL; (at = fortran_next_in_scope(program, entity, at));) {
		if (fortran_is_declared_here(at))
			return (struct fortran_entity){ scope, at };
		implicit |=
			mw_token_is(fortran_statement(at), "parameter") && mw_token_is(at + 1, "=");
	}
	return implicit ? entity : (struct fortran_entity){};
}

const struct mw_token *fortran_attribute(struct fortran *program, struct fortran_entity entity,
					 const char *attributes)
{
	for (const struct mw_token *at = NULL; (at = fortran_next_in_scope(program, entity, at));) {
		const struct mw_token *word = fortran_statement_has(at, attributes);

		if (word && word < at &&
		    (fortran_is_declared_here(at) ?
			     mw_token_is(word - 1, ",") || word == fortran_statement(at) :
			     word == fortran_statement(at)))
			return word;
	}
	return NULL;
}

const struct mw_token *fortran_shape(struct fortran *program, struct fortran_entity entity)
{
	for (const struct mw_token *at = NULL; (at = fortran_next_in_scope(program, entity, at));)
		if (fortran_is_declared_here(at) && fortran_dimensions(at))
			return fortran_dimensions(at);
	return NULL;
}

static bool is_private(struct fortran *program, const struct fortran_scope *module,
		       const struct mw_token *name)
{
	const struct mw_token *said = fortran_attribute(
		program, (struct fortran_entity){ module, name }, "public private");

	if (said)
		return mw_token_is(said, "private");
	for (const struct mw_token *at = module->first;
	     at < module->last && fortran_spend(program, 1); at++)
		if (mw_token_is(at, "private") && at[-1].kind == MW_TOKEN_BREAK &&
		    at[1].kind == MW_TOKEN_BREAK && fortran_scope_of(program, at) == module)
			return true;
	return false;
}

/* The module that the statement at @use may bring @name from, or NULL. */
static const struct fortran_scope *module_used(struct fortran *program, const struct mw_token *use,
					       const struct mw_token *name)
{
	const struct mw_token *module = (fortran_statement_has(use, "::") ?: use) + 1;
	const struct mw_token *end = fortran_statement_end(use);
	bool listed = !mw_tokens_match(module + 1, ", only :");

	for (const struct mw_token *at = module + 1; at < end; at++)
		listed |= mw_tokens_equal(at, name);
	return listed ? fortran_find_scope(program, FORTRAN_MODULE, module) : NULL;
}

static struct fortran_entity look_inside(struct fortran *program, const struct fortran_scope *scope,
					 const struct mw_token *name, unsigned int depth)
{
	struct fortran_entity entity = declared_in(program, scope, name);

	/* A submodule sees all of its parent, whose name comes first in the brackets. */
	if (!entity.scope && depth < MAX_USE_DEPTH &&
	    mw_tokens_match(scope->first, "submodule (")) {
		const struct fortran_scope *parent =
			fortran_find_scope(program, FORTRAN_MODULE, scope->first + 2);

		if (parent)
			entity = look_inside(program, parent, name, depth + 1);
	}
	for (const struct mw_token *at = fortran_statement_end(scope->first) + 1;
	     !entity.scope && depth < MAX_USE_DEPTH && at < scope->last &&
	     !mw_token_in(at, "implicit contains") && fortran_spend(program, 1);
	     at = fortran_statement_end(at) + 1) {
		const struct fortran_scope *module =
			mw_token_is(at, "use") && fortran_scope_of(program, at) == scope ?
				module_used(program, at, name) :
				NULL;

		if (module && !is_private(program, module, name))
			entity = look_inside(program, module, name, depth + 1);
	}
	return entity;
}

struct fortran_entity fortran_look_up(struct fortran *program, const struct fortran_scope *scope,
				      const struct mw_token *name)
{
	struct fortran_entity entity = {};

	for (; scope && !entity.scope; scope = scope->parent)
		if (scope->kind != FORTRAN_TYPE)
			entity = look_inside(program, scope, name, 0);
	return entity;
}

struct fortran_entity fortran_component(struct fortran *program, const struct mw_token *name)
{
	struct fortran_entity found = {};

	mw_vec_for_each(scope, &program->scopes) {
		struct fortran_entity entity = {};

		if (fortran_spend(program, 1) && (*scope)->kind == FORTRAN_TYPE)
			entity = declared_in(program, *scope, name);
		if (entity.scope && found.scope)
			return (struct fortran_entity){};
		found = entity.scope ? entity : found;
	}
	return found;
}

struct fortran_entity fortran_resolve(struct fortran *program, const struct mw_token *name)
{
	const struct fortran_scope *scope = fortran_scope_of(program, name);

	if (mw_token_is(name - 1, "%"))
		return fortran_component(program, name);
	if (scope && scope->kind == FORTRAN_TYPE && fortran_is_declared_here(name))
		return declared_in(program, scope, name);
	return fortran_look_up(program, scope, name);
}

/* The number that a named constant is set to, or NULL if that is an expression. */
static const struct mw_token *literal_of(struct fortran *program, struct fortran_entity constant)
{
	const struct mw_token *value = NULL;

	for (const struct mw_token *at = NULL;
	     (at = fortran_next_in_scope(program, constant, at));) {
		if (!mw_token_is(at + 1, "="))
			continue;
		if (value || at[2].kind != MW_TOKEN_NUMBER ||
		    !(at[3].kind == MW_TOKEN_BREAK || mw_token_in(at + 3, ", )")))
			return NULL;
		value = at + 2;
	}
	return value;
}

bool fortran_is_same_constant(struct fortran *program, struct fortran_item item,
			      const struct mw_token *elsewhere)
{
	for (const struct mw_token *at = item.first; at < item.end; at++) {
		struct fortran_entity here, there;

		if (at->kind != MW_TOKEN_WORD)
			continue;
		here = fortran_resolve(program, at);
		there = fortran_look_up(program, fortran_scope_of(program, elsewhere), at);
		if (!fortran_attribute(program, here, "parameter") ||
		    !fortran_attribute(program, there, "parameter"))
			return false;
		if (here.scope != there.scope &&
		    !mw_tokens_equal(literal_of(program, here), literal_of(program, there)))
			return false;
	}
	return !mw_token_is(item.end - 1, "*");
}

bool fortran_is_intrinsic(struct fortran *program, const struct mw_token *name)
{
	return (mw_token_in(name, ELEMENTAL) || mw_token_in(name, BY_VALUE)) &&
	       !mw_token_is(name - 1, "%") && !fortran_find_scope(program, FORTRAN_PROCEDURE, name);
}

bool fortran_is_scalar(struct fortran *program, struct fortran_item item,
		       const struct mw_token *but)
{
	for (const struct mw_token *at = item.first; at < item.end; at++) {
		struct fortran_entity entity;
		bool bracket = mw_token_is(at + 1, "(");

		if (mw_token_in(at, ": :: [") || mw_tokens_match(at, "( /"))
			return false;
		if (at->kind != MW_TOKEN_WORD || (!bracket && mw_tokens_equal(at, but)))
			continue;
		entity = fortran_resolve(program, at);
		if (!entity.scope && mw_token_is(at - 1, "%"))
			return false;
		if (fortran_shape(program, entity) ? !bracket :
						     bracket && !mw_token_in(at, ELEMENTAL))
			return false;
	}
	return true;
}
