// SPDX-License-Identifier: GPL-2.0-only
/* How values pass between Go functions: in registers, and in closures, as to each new goroutine. */
#include "symbols/go/arch.h"
#include "symbols/go/parts.h"

/* A closure is filled in within so many instructions. */
#define MAX_FILLING_STEPS 1024
#define MAX_REFERENCES 32

const char *mw_go_callee(struct mw_go *go, const struct mw_step *step)
{
	struct mw_go_function callee;

	return step->call && mw_pclntab_find(&go->table, step->target, &callee) ? callee.name :
										  NULL;
}

void mw_go_revise_function(struct mw_dwarf *dwarf, struct mw_function *function)
{
	struct mw_go_function found;

	if (!mw_pclntab_find(&mw_go_of(dwarf)->table, function->steps.items->address, &found))
		return;
	function->argument_registers = mw_go_argument_registers;
	mw_vec_for_each(step, &function->steps)
		if (step->call)
			step->written = ~mw_go_kept_registers;
}

/* For the store at @offset into the closure whose function's address @taker takes. */
struct store_search {
	const struct mw_function *maker;
	const struct mw_step *taker;
	uint64_t offset;
	int patience;
};

/*
 * A closure starts with its function's address. The captured values are stored after that one,
 * through the same register. One way past each write barrier has no call, and so keeps the register.
 * @closure is where that address went, or NULL if it has yet to be stored.
 */
static const struct mw_step *find_store(struct store_search *search, const struct mw_step *step,
					const struct mw_sum *closure)
{
	while (step && search->patience-- > 0) {
		bool stores =
			step->effect == MW_EFFECT_STORE && step->operand.index == MW_NO_REGISTER;
		const struct mw_step *found = NULL;

		if (closure && stores && step->operand.base == closure->base &&
		    (uint64_t)(step->operand.displacement - closure->displacement) ==
			    search->offset)
			return step;
		if (!closure && stores && step->value.base == search->taker->result)
			closure = &step->operand;
		if (step->call ||
		    step->written >> (closure ? closure->base : search->taker->result) & 1)
			break;
		if (step->goes_on && step->target)
			found = find_store(
				search,
				mw_function_step(search->maker, step->address + step->length),
				closure);
		if (found)
			return found;
		step = mw_function_step(search->maker, step->target ?:
							       step->goes_on ?
							       step->address + step->length :
							       0);
	}
	return NULL;
}

size_t mw_go_find_captures(struct mw_dwarf *dwarf, const struct mw_function *function, uint8_t base,
			   uint64_t offset, struct mw_capture captures[MW_MAX_CAPTURES])
{
	struct mw_go *go = mw_go_of(dwarf);
	uint64_t site = 0;
	size_t count = 0;

	if (base != mw_go_closure_register ||
	    function->argument_registers != mw_go_argument_registers)
		return 0;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		struct store_search search;
		struct mw_capture capture;

		site = mw_go_find_reference(&go->contents, function->steps.items->address, site);
		if (!site)
			return count;
		capture.function = mw_function_at(&dwarf->code, site);
		capture.step = mw_function_step(capture.function, site);
		if (!capture.step || capture.step->address != site)
			continue;
		search = (struct store_search){ capture.function, capture.step, offset,
						MAX_FILLING_STEPS };
		capture.step = find_store(
			&search, mw_function_step(capture.function, site + capture.step->length),
			NULL);
		/* With only some of the makers, the name might be that of another goroutine's data. */
		if (!capture.step || count == MW_MAX_CAPTURES)
			break;
		captures[count++] = capture;
	}
	return 0;
}
