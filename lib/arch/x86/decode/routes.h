/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways that control can take onwards from an instruction. */
#ifndef MW_ARCH_X86_DECODE_ROUTES_H
#define MW_ARCH_X86_DECODE_ROUTES_H

#include "stream/inquiry.h"

#define X86_MAX_ROUTE 192

/**
 * struct x86_route - instructions in the order in which they could run
 * @closes: the first of them comes next; otherwise the route leaves the code at hand, or is too long
 */
struct x86_route {
	uint16_t positions[X86_MAX_ROUTE];
	unsigned int count;
	bool closes;
};

typedef void x86_route_fn(void *context, const struct x86_route *route);

/* Calls @take for a bounded number of routes from @start. Those that stay in a loop tend to come first. */
void x86_find_routes(const struct mw_code *code, size_t start, x86_route_fn *take, void *context);

#endif
