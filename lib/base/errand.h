/* SPDX-License-Identifier: GPL-2.0-only */
/* Work that may be slow or may crash, done by a child on its copy of our memory. */
#ifndef MW_BASE_ERRAND_H
#define MW_BASE_ERRAND_H

#include <stdio.h>
#include <sys/types.h>

#include "base/vec.h"

struct mw_descriptors {
	MW_DECLARE_VEC(int) list;
};

/* All zeroes is one that is not running. @output has @size bytes, and a NUL after them. */
struct mw_errand {
	pid_t child;
	int fd;
	char *output;
	size_t size;
};

/*
 * Like fork(), but the child has only standard error and @kept, which this frees. The parent waits
 * for that: until then, closing a breakpoint would not free its register. A negative errno on failure.
 */
pid_t mw_fork_keeping(struct mw_descriptors *kept);

/* Runs @work in such a child. 0 or a negative errno. */
int mw_errand_start(struct mw_errand *errand, struct mw_descriptors *kept,
		    void (*work)(void *context, FILE *out), void *context);
/* Never blocks. True once the child has ended, with all of its output. */
bool mw_errand_is_done(struct mw_errand *errand);
/* Ends the child if need be, and frees the output. */
void mw_errand_end(struct mw_errand *errand);

#endif
