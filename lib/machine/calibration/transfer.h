/* SPDX-License-Identifier: GPL-2.0-only */
/* Times a transfer between two cores in a fraction of a millisecond, while another program uses them. */
#ifndef MW_MACHINE_CALIBRATION_TRANSFER_H
#define MW_MACHINE_CALIBRATION_TRANSFER_H

#include "base/util.h"

struct mw_timing;

/* Starts a thread on each CPU, and does not wait for them. NULL if we may not run there. */
struct mw_timing *mw_timing_start(const unsigned int cpus[2]);
/*
 * Once the threads have ended, it gives the CPU time that they took, and the time from one core's store until the other
 * has loaded it. That is 0 if they could not meet.
 */
bool mw_timing_is_over(const struct mw_timing *timing, double *handoff_ns, uint64_t *cpu_ns);
/* It need not be over. */
void mw_timing_free(struct mw_timing *timing);

#endif
