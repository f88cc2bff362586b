// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/compat.h"
#include "repair/remap/borrow.h"
#include "repair/remap/threads.h"
#include "repair/remap/tracee.h"

#define STOP_PATIENCE_NS (5 * NSEC_PER_SEC)
#define MIN_PAUSE_US 10
#define MAX_PAUSE_US 1000
/* If we die at such a stop, the kernel sends this to the thread. Unlike a plain SIGTRAP, it is no signal. */
#define CALL_STOP (SIGTRAP | 0x80)

/*
 * Returns the stop's status, or a negative errno. Nothing is taken from the kernel (WNOWAIT): an exit status
 * stays for the parent, and a signal is still delivered if we die before we pass it on.
 */
static int await_stop(struct mw_tracee *tracee, uint64_t deadline)
{
	useconds_t pause_us = MIN_PAUSE_US;
	siginfo_t info = {};

	for (;;) {
		if (waitid(P_PID, tracee->tid, &info,
			   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
			return -ESRCH;
		if (info.si_pid)
			break;
		/* The end of a main thread is not reported while others live. */
		if (!mw_thread_state(tracee->pid, tracee->tid))
			return -ESRCH;
		if (mw_now() > deadline)
			return -ETIMEDOUT;
		usleep(pause_us);
		pause_us = min(2 * pause_us, MAX_PAUSE_US);
	}
	if (info.si_code != CLD_TRAPPED)
		return -ESRCH;
	tracee->signal = 0;
	if (info.si_status >> 8 == PTRACE_EVENT_STOP)
		tracee->is_suspended = (info.si_status & 0xff) != SIGTRAP;
	else if (info.si_status != CALL_STOP)
		tracee->signal = info.si_status;
	return info.si_status;
}

/* These fail with EINTR after a mere stop (on a socket, if it has a timeout), and have done nothing then. */
static bool can_be_repeated(long call)
{
	static const long calls[] = {
		SYS_epoll_wait, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_rt_sigtimedwait,
		SYS_semop,	SYS_semtimedop,	 SYS_io_getevents, SYS_accept,
		SYS_accept4,	SYS_connect,	 SYS_read,	   SYS_readv,
		SYS_preadv2,	SYS_recvfrom,	 SYS_recvmsg,	   SYS_recvmmsg,
		SYS_write,	SYS_writev,	 SYS_pwritev2,	   SYS_sendto,
		SYS_sendmsg,	SYS_sendmmsg,	 SYS_sendfile,	   SYS_splice,
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i] == call)
			return true;
	return false;
}

int mw_tracee_stop(struct mw_tracee *tracee)
{
	int status;

	if (ptrace(PTRACE_SEIZE, tracee->tid, NULL, (long)PTRACE_O_TRACESYSGOOD) ||
	    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL))
		return -errno;
	status = await_stop(tracee, mw_now() + STOP_PATIENCE_NS);
	if (status < 0)
		return status;
	if (!tracee->is_suspended && can_be_repeated(mw_arch_interrupted_call(tracee->tid)))
		mw_arch_restart_call(tracee->tid);
	return 0;
}

int mw_tracee_finish_call(struct mw_tracee *tracee)
{
	uint64_t deadline = mw_now() + STOP_PATIENCE_NS;

	/* It stops on the way in, and on the way out. */
	for (int nr_stops = 0; nr_stops < 2;) {
		int status;

		if (mw_now() > deadline)
			return -ETIMEDOUT;
		if (ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (long)tracee->signal))
			return -errno;
		status = await_stop(tracee, deadline);
		if (status < 0)
			return status;
		nr_stops += status == CALL_STOP;
	}
	return 0;
}

void mw_tracee_release(const struct mw_tracee *tracee)
{
	ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal);
}
