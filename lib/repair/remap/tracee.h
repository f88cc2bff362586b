/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Holds one thread with ptrace, in such a way that the tracer may end at any moment: no signal is lost by
 * that, and no trap is left to come. The tracer should be a thread that ends soon, since nothing else
 * lets go of a tracee that has died or does not stop.
 */
#ifndef MW_REPAIR_REMAP_TRACEE_H
#define MW_REPAIR_REMAP_TRACEE_H

#include <sys/types.h>

#include "base/util.h"

/**
 * struct mw_tracee - the caller sets the first two fields, and zeroes the others
 * @signal: that it was about to take when it stopped, or 0
 * @is_suspended: job control has stopped its process
 */
struct mw_tracee {
	pid_t pid;
	pid_t tid;
	int signal;
	bool is_suspended;
};

/* These two return 0 or a negative errno: -ESRCH if the thread is gone, -ETIMEDOUT if it does not stop. */
int mw_tracee_stop(struct mw_tracee *tracee);
/* Lets it run to the end of its next system call. */
int mw_tracee_finish_call(struct mw_tracee *tracee);
/* It goes on, unless job control says otherwise. */
void mw_tracee_release(const struct mw_tracee *tracee);

#endif
