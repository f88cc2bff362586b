// SPDX-License-Identifier: GPL-2.0-only
#include "machine/dram_map/probe.h"

/* RD_CAS_RANK0, which the other ranks' events follow. The unit mask is the bank, or 16 for all. */
#define RANK_0_READS 0xb0
#define UMASK_SHIFT 8

uint64_t mw_bank_event(unsigned int rank, unsigned int bank)
{
	return (RANK_0_READS + rank) | bank << UMASK_SHIFT;
}
