/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a jump can take the place of an instruction. lib/arch/ has the functions. */
#ifndef MW_REPAIR_REMAP_SITES_H
#define MW_REPAIR_REMAP_SITES_H

#include "repair/remap/text.h"

#define MW_MAX_WAYS_IN 8
#define MW_UNKNOWN_CALL (-1)

/**
 * struct mw_site - an instruction that is to be run elsewhere
 * @ways_in: instructions from which control falls straight through to it, nearest first, and so with
 *	     @address itself at the head. None of them is a call, a branch or a landing mark for indirect
 *	     jumps, and nothing jumps into the middle of one. A jump in the place of any one will do.
 * @call: for a system call, its number or MW_UNKNOWN_CALL
 * @last_resorts: for a system call, the ways in that lie farther back than those. What follows one may
 *		  do anything but branch, and so must not be run twice.
 */
struct mw_site {
	uint64_t address;
	struct mw_way_in {
		uint64_t address;
		unsigned int length;
	} ways_in[MW_MAX_WAYS_IN];
	unsigned int nr_ways_in;
	int call;
	struct mw_way_in last_resorts[MW_MAX_WAYS_IN];
	unsigned int nr_last_resorts;
};

struct mw_sites {
	MW_DECLARE_VEC(struct mw_site) list;
};

/*
 * Fills in @site, which may get no ways in. Returns false if no instruction is known to start at
 * @address. One that @has_run is known to, even outside of the functions. A PLT's jump is its own
 * only way in, and other jumps and calls have none.
 */
bool mw_arch_site_at(const struct mw_text *text, uint64_t address, bool has_run,
		     struct mw_site *site);

/*
 * Appends, in order, each system call instruction that might make one of the calls in gated.h. All that
 * reaches such a call passes each of its ways in. The instructions from a way in up to the call can
 * be broken off anywhere and run again from the start, with the same result, and they touch no
 * memory but the stack, and work at any address. Refuses code that could make such a call unseen.
 */
bool mw_arch_find_gates(const struct mw_text *text, struct mw_sites *sites,
			struct mw_refusal *refusal);

/*
 * Whether the code has restartable sequences, which the kernel knows by their addresses, and which
 * therefore cannot be run elsewhere. @signature is the one that its threads have registered, or 0.
 */
bool mw_arch_has_restartable_code(const struct mw_text *text, uint32_t signature);

#endif
