/* SPDX-License-Identifier: GPL-2.0-only */
/* Linear equations over GF(2), in up to 64 unknowns and with several right-hand sides at once. */
#ifndef MW_MACHINE_DRAM_MAP_GF2_H
#define MW_MACHINE_DRAM_MAP_GF2_H

#include "base/util.h"

/* In echelon form: an equation stands at the place of its highest term. All zeroes is empty. */
struct mw_gf2 {
	uint64_t terms[64];
	unsigned int sides[64];
	unsigned int rank;
};

/* Leaves out an equation whose terms are a sum of earlier ones. */
void mw_gf2_add(struct mw_gf2 *system, uint64_t terms, unsigned int sides);
/* The unknowns that have the same value in every solution. */
uint64_t mw_gf2_determined(const struct mw_gf2 *system);
/* For the right-hand side in bit @side, with the free unknowns as 0. */
uint64_t mw_gf2_solution(const struct mw_gf2 *system, unsigned int side);

#endif
