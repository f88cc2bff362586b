// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/decode/routes.h"
#include "arch/x86/decode/view.h"
#include "decode/arch.h"

#define MAX_DEPTH 3
/* Routes share most of their instructions, and their number doubles with each jump. */
#define MAX_VISITS 8
#define MAX_CLOSED 8
#define MAX_OPEN 4
#define MAX_FORKS 64

/* Where a route goes on, with @count instructions behind it and within @depth calls. */
struct fork {
	size_t position;
	unsigned int count;
	unsigned int depth;
	size_t returns[MAX_DEPTH];
};

struct search {
	const struct mw_code *code;
	struct x86_route route;
	struct fork forks[MAX_FORKS];
	unsigned int nr_forks;
	uint8_t nr_visits[2 * MW_CODE_REACH];
};

static void try_later(struct search *search, struct fork fork, size_t position)
{
	fork.position = position;
	if (search->nr_forks < MAX_FORKS)
		search->forks[search->nr_forks++] = fork;
}

/* Unoptimised code tests a loop's condition on the way in, so a route may have to pass that twice. */
static bool goes_round(const struct x86_route *route, size_t position)
{
	unsigned int nr_passes = 0;

	for (unsigned int i = 0; i < route->count; i++)
		nr_passes += route->positions[i] == position;
	return nr_passes > 1;
}

/* Moves @at past one instruction. False if it is not known where control goes from there. */
static bool advance(struct search *search, struct fork *at, const ZydisDecodedInstruction *passed)
{
	size_t next = at->position + passed->length, target = next + passed->raw.imm[0].value.s;
	bool is_direct = passed->raw.imm[0].is_relative;

	at->position = next;
	switch (passed->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		try_later(search, *at, max(next, target));
		at->position = min(next, target);
		return true;
	case ZYDIS_CATEGORY_UNCOND_BR:
		at->position = target;
		return is_direct;
	case ZYDIS_CATEGORY_CALL:
		if (!is_direct || target >= search->code->size || at->depth == MAX_DEPTH)
			return true;
		/* The way through the function may be lost, so the call is also stepped over. */
		try_later(search, *at, next);
		at->returns[at->depth++] = next;
		at->position = target;
		return true;
	case ZYDIS_CATEGORY_RET:
		if (!at->depth)
			return false;
		at->position = at->returns[--at->depth];
		return true;
	default:
		return passed->mnemonic != ZYDIS_MNEMONIC_UD2 &&
		       passed->mnemonic != ZYDIS_MNEMONIC_INT3;
	}
}

/* False if the route only runs into what others have covered. */
static bool extend(struct search *search, struct fork at)
{
	struct x86_route *route = &search->route;
	struct zydis_view view;

	route->count = at.count;
	route->closes = false;
	while (route->count < X86_MAX_ROUTE && at.position < ARRAY_SIZE(search->nr_visits)) {
		route->closes = route->count && at.position == route->positions[0];
		if (route->closes || !x86_view(search->code, at.position, &view))
			break;
		if (search->nr_visits[at.position] == MAX_VISITS ||
		    (!at.depth && goes_round(route, at.position)))
			return false;
		search->nr_visits[at.position]++;
		route->positions[route->count++] = at.position;
		at.count = route->count;
		if (!advance(search, &at, &view.instruction))
			break;
	}
	return route->count;
}

void x86_find_routes(const struct mw_code *code, size_t start, x86_route_fn *take, void *context)
{
	struct search search = { code, .forks = { { start } }, .nr_forks = 1 };
	unsigned int nr_closed = 0, nr_open = 0;

	while (search.nr_forks && nr_closed < MAX_CLOSED) {
		if (!extend(&search, search.forks[--search.nr_forks]))
			continue;
		nr_closed += search.route.closes;
		if (search.route.closes || nr_open++ < MAX_OPEN)
			take(context, &search.route);
	}
}
