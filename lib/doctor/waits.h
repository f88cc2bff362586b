/* SPDX-License-Identifier: GPL-2.0-only */
/* How long the timer, or the stall counters, say that each load of a chase through DRAM waits. */
#ifndef MW_DOCTOR_WAITS_H
#define MW_DOCTOR_WAITS_H

#include "doctor/doctor.h"
#include "machine/chases.h"
#include "machine/counters/stalls.h"

/**
 * struct mw_wait - one step of a chase: a load, and the work after it
 * @work_ns: how long the step takes if the load hits the cache
 * @step_ns: and if it goes to DRAM
 * @share: of @step_ns, what counted as waiting for memory
 * @doubt_ns: the standard error of that wait
 */
struct mw_wait {
	double work_ns;
	double step_ns;
	double share;
	double doubt_ns;
};

struct mw_waits {
	struct mw_wait with[MW_NR_CHASE_WORKS];
};

/* waits.c. They run on @cpu, and give 0, or -errno if there is nothing to judge. */
int mw_waits_by_timer(struct mw_waits *waits, unsigned int cpu, struct mw_error *why);
int mw_waits_by_counters(struct mw_waits *waits, unsigned int cpu, const struct mw_stall_pmu *pmu,
			 struct mw_error *why);

/* overlap.c. @independent is the work that has to shorten the wait. */
void mw_check_overlap(struct mw_check *check, const struct mw_waits *waits,
		      enum mw_chase_work independent);

#endif
