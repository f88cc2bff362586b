// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>

#include "base/alloc.h"
#include "explain/sharing/transfer_log.h"

#define MAX_PROCESSES 4096

struct sums {
	double count;
	double of_logarithms;
};

void mw_transfer_log_add(struct mw_transfer_log *timings, pid_t pid, double handoff_ns)
{
	struct sums *sums = mw_table_get(&timings->by_pid, pid);

	if (!isfinite(handoff_ns) || handoff_ns < 1 ||
	    (!sums && timings->by_pid.count == MAX_PROCESSES))
		return;
	if (!sums) {
		sums = mw_zalloc(sizeof(*sums));
		mw_table_set(&timings->by_pid, pid, sums);
	}
	sums->count++;
	sums->of_logarithms += log(handoff_ns);
}

double mw_transfer_log_mean(const struct mw_transfer_log *timings, pid_t pid)
{
	const struct sums *sums = mw_table_get(&timings->by_pid, pid);

	return sums ? exp(sums->of_logarithms / sums->count) : 0;
}

void mw_transfer_log_uninit(struct mw_transfer_log *timings)
{
	struct sums *sums;

	mw_table_for_each(sums, &timings->by_pid)
		free(sums);
	mw_table_free(&timings->by_pid);
}
