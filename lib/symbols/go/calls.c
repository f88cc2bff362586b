// SPDX-License-Identifier: GPL-2.0-only
/* How values pass between Go functions: in registers, and in closures, as to each new goroutine. */
#include "symbols/go/arch.h"
#include "symbols/go/parts.h"
#include "base/text.h"

/* A closure is filled in within so many instructions. */
#define MAX_FILLING_STEPS 256
#define MAX_REFERENCES 32

const char *mw_go_callee(struct mw_go *go, const struct mw_step *step)
{
	struct mw_go_function callee;

	return step->call && mw_pclntab_find(&go->table, step->target, &callee) ? callee.name : NULL;
}

static bool is_write_barrier(struct mw_go *go, const struct mw_step *step)
{
	const char *callee = mw_go_callee(go, step);

	return callee && (mw_text_starts_with(callee, "gcWriteBarrier") ||
			  mw_text_starts_with(callee, "runtime.gcWriteBarrier") ||
			  mw_text_starts_with(callee, "runtime.wbMove"));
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

/*
 * A closure starts with its function's address, which @taker takes. The captured values are stored
 * after that one, through the same register. A write barrier in between leaves that register alone.
 */
static const struct mw_step *find_store(struct mw_go *go, const struct mw_function *maker,
					const struct mw_step *taker, uint64_t offset)
{
	const struct mw_step *end = maker->steps.items + maker->steps.count;
	const struct mw_sum *closure = NULL;

	for (const struct mw_step *step = taker + 1; step < end && step - taker < MAX_FILLING_STEPS;
	     step++) {
		bool stores = step->effect == MW_EFFECT_STORE && step->operand.index == MW_NO_REGISTER;

		if (!closure && stores && step->value.base == taker->result)
			closure = &step->operand;
		else if (closure && stores && step->operand.base == closure->base &&
			 (uint64_t)(step->operand.displacement - closure->displacement) == offset)
			return step;
		else if (step->written >> (closure ? closure->base : taker->result) & 1 &&
			 !is_write_barrier(go, step))
			break;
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
		struct mw_capture capture;

		site = mw_go_find_reference(&go->contents, function->steps.items->address, site);
		if (!site)
			return count;
		capture.function = mw_function_at(&dwarf->code, site);
		capture.step = mw_function_step(capture.function, site);
		if (!capture.step || capture.step->address != site)
			continue;
		capture.step = find_store(go, capture.function, capture.step, offset);
		/* With only some of the makers, the name might be that of another goroutine's data. */
		if (!capture.step || count == MW_MAX_CAPTURES)
			break;
		captures[count++] = capture;
	}
	return 0;
}
