// SPDX-License-Identifier: GPL-2.0-only
/* Finds the stores that a fence or a locked instruction may be waiting for. Probes sort out those that run. */
#include "arch/x86/decode/backwards.h"

/* By the time that more instructions have run, a store has got its line without holding anything up. */
#define MAX_STEPS 96
#define MAX_CALLEE_STEPS 48

#define CODE_SIZE (2 * MW_CODE_REACH)

/**
 * struct walk - a search backwards through one function, breadth first
 * @queue: positions whose predecessors are still to be looked at
 * @jump_to: for each position, one more than that of something that looks like a jump to it, or 0
 * @next_jump: for such a jump, the same for the next one with its target
 */
struct walk {
	const struct mw_code *code;
	struct mw_store_search *search;
	size_t queue[MAX_STEPS];
	unsigned int nr_queued;
	bool seen[CODE_SIZE];
	uint16_t jump_to[CODE_SIZE];
	uint16_t next_jump[CODE_SIZE];
	bool loops;
};

/* Code that keeps a frame pointer has its variables below rbp. Other code uses rbp as any register. */
static bool is_in_frame(const struct x86_operand *operand)
{
	return operand->base == X86_SP || (operand->base == X86_BP && operand->displacement < 0);
}

static void note_store(struct mw_store_search *search, const struct x86_instruction *store)
{
	const struct x86_operand *operand = store->operands;

	if (store->nr_operands == 1 && operand->write && !store->atomic && !store->string &&
	    !operand->unrecoverable && !is_in_frame(operand) &&
	    search->nr_stores < ARRAY_SIZE(search->stores))
		search->stores[search->nr_stores++] = store->start;
}

/* Goes on to the instruction at @position, which has run before. */
static void step_to(struct walk *walk, size_t position, bool enter_callee)
{
	struct mw_store_search *search = walk->search;
	struct x86_decoded decoded;

	walk->loops |= position == walk->code->at;
	if (walk->seen[position] || walk->nr_queued == MAX_STEPS ||
	    !x86_decode(walk->code, position, &decoded))
		return;
	walk->seen[position] = true;
	if (decoded.drains)
		return;
	note_store(search, &decoded.memory);
	if (decoded.calls_directly && enter_callee &&
	    search->nr_callees < ARRAY_SIZE(search->callees))
		search->callees[search->nr_callees++] =
			(int64_t)decoded.memory.start + decoded.length + decoded.distance;
	walk->queue[walk->nr_queued++] = position;
}

static void find_jumps(struct walk *walk)
{
	for (size_t position = 0; position < walk->code->size; position++) {
		uint8_t condition;
		size_t target = x86_jump_target(walk->code, position, &condition);

		if (target >= walk->code->size)
			continue;
		walk->next_jump[position] = walk->jump_to[target];
		walk->jump_to[target] = position + 1;
	}
}

static void step_back(struct walk *walk, size_t position, bool enter_callee)
{
	struct x86_history history;
	struct x86_decoded before;
	bool has_way_in = false;

	if (x86_read_backwards(walk->code, position, &history) == X86_READING_CERTAIN &&
	    history.count && x86_decode(walk->code, history.starts[0], &before) && !before.leaves) {
		step_to(walk, history.starts[0], enter_callee);
		has_way_in = true;
	}
	for (size_t jump = walk->jump_to[position]; jump; jump = walk->next_jump[jump - 1]) {
		if (x86_read_backwards(walk->code, jump - 1, &history) == X86_READING_NONE)
			continue;
		step_to(walk, jump - 1, true);
		has_way_in = true;
	}
	walk->search->reaches_caller |= !has_way_in;
}

void mw_arch_search_before(const struct mw_code *code, bool is_return_address,
			   struct mw_store_search *search)
{
	struct walk walk = { code, search, .queue = { code->at }, .nr_queued = 1 };

	*search = (struct mw_store_search){};
	find_jumps(&walk);
	walk.seen[code->at] = true;
	/* The call before a return address is the one that is under way. */
	for (unsigned int i = 0; i < walk.nr_queued; i++)
		step_back(&walk, walk.queue[i], i || !is_return_address);
	search->reaches_caller &= !walk.loops;
}

void mw_arch_search_callee(const struct mw_code *code, struct mw_store_search *search)
{
	size_t position = code->at, farthest = 0;
	struct x86_decoded decoded;

	*search = (struct mw_store_search){};
	for (unsigned int i = 0; i < MAX_CALLEE_STEPS && x86_decode(code, position, &decoded);
	     i++) {
		position += decoded.length;
		if (decoded.drains)
			search->nr_stores = 0;
		note_store(search, &decoded.memory);
		if (decoded.condition != X86_ALWAYS && decoded.distance > 0)
			farthest = max(farthest, position + decoded.distance);
		if (decoded.leaves && position > farthest)
			break;
	}
}
