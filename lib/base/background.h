/* SPDX-License-Identifier: GPL-2.0-only */
/* Slow system calls that nobody waits for, in threads that are safe beside fork(). */
#ifndef MW_BASE_BACKGROUND_H
#define MW_BASE_BACKGROUND_H

/*
 * Makes @call in a thread of its own, or at once if none can be had. A fork() does not wait for @call,
 * which therefore must not allocate, free or take any other lock: the child would find it taken for good.
 */
void mw_call_in_background(int (*call)(int fd), int fd);

#endif
