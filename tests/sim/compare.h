/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SIM_COMPARE_H
#define SIM_COMPARE_H

#include "base/util.h"

/*
 * Prints, as two lines of JSON, the figures of a real recording and of the same program when simulated.
 * The recording's file must have its name in the corpus. Exits if it cannot be compared.
 */
void sim_compare(const char *path, uint64_t seed);

#endif
