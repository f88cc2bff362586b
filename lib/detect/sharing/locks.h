/* SPDX-License-Identifier: GPL-2.0-only */
/* What a lock costs away from its cache line: spinning, futex calls and sleep. */
#ifndef MW_DETECT_SHARING_LOCKS_H
#define MW_DETECT_SHARING_LOCKS_H

#include "detect/sharing/sharing.h"

/* @words has those that futex calls were on, @spins the places where threads spin, and @sleepers the threads. */
struct locks {
	struct mw_table words;
	struct mw_table spins;
	struct mw_table sleepers;
};

enum futex_use {
	/* It may be some other system call. */
	FUTEX_DOUBTFUL,
	FUTEX_OF_SIGNAL,
	FUTEX_OF_LOCK,
};

void locks_uninit(struct locks *locks);
/* @access is a timer sample. Returns what the word has been seen to be so far. */
enum futex_use locks_add_call(struct locks *locks, const struct mw_process *process,
			      const struct mw_access *access, const struct mw_futex *futex);
void locks_add_spin(struct locks *locks, const struct mw_process *process,
		    const struct mw_access *pause);
void locks_add_glance(struct locks *locks, const struct mw_thread *thread, uint64_t time,
		      const struct mw_glance *glance);
/* The process's CPU time since the last glance will not count, so its sleep must not either. */
void locks_note_pause(struct locks *locks, pid_t pid);
/* Finds the roles of the conflicts, and adds to each lock's cost what threads have paid for it elsewhere. */
void locks_charge(const struct locks *locks, struct mw_conflicts *conflicts);

#endif
