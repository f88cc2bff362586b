/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What glibc 2.28 and the headers of Linux 4.18 lack. The numbers are Linux's ABI, so a program that is
 * built on an old system can still use a new kernel.
 */
#ifndef MW_BASE_COMPAT_H
#define MW_BASE_COMPAT_H

#include <linux/futex.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_landlock_restrict_self
#define SYS_landlock_restrict_self 446
#endif
#ifndef SYS_mseal
#define SYS_mseal 462
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_process_madvise
#define SYS_process_madvise 440
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD O_EXCL
#endif
#ifndef UFFD_USER_MODE_ONLY
#define UFFD_USER_MODE_ONLY 1
#endif
#ifndef UFFD_FEATURE_MOVE
#define UFFD_FEATURE_MOVE (1 << 16)
#endif

/* The headers have these in enums, which the preprocessor cannot test for. */
#define PERF_FORMAT_LOST (1U << 4)
#define MW_PTRACE_GET_RSEQ 0x420f
#define MW_PTRACE_GET_DISPATCH 0x4211

static inline int mw_pidfd_open(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

static inline ssize_t mw_process_madvise(int pidfd, const struct iovec *range, int advice)
{
	return syscall(SYS_process_madvise, pidfd, range, 1UL, advice, 0);
}

/* Closes the descriptors from @first to @last, on any kernel. 0, or -1 with errno set. */
int mw_close_range(unsigned int first, unsigned int last);
/* "ENOENT" for ENOENT. */
const char *mw_errno_name(int number);

#endif
