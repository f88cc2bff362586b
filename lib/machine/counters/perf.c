// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <math.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/compat.h"
#include "base/clock.h"
#include "base/file.h"
#include "machine/counters/perf.h"

/* The highest setting at which users may sample their own processes. */
#define PARANOID_OWN_PROCESSES 2

static uint64_t nr_opened;

static int open_event(const struct perf_event_attr *attr, int target, int cpu, int group_fd,
		      unsigned long flags)
{
	long fd = syscall(SYS_perf_event_open, attr, target, cpu, group_fd,
			  flags | PERF_FLAG_FD_CLOEXEC);

	__atomic_fetch_add(&nr_opened, fd >= 0, __ATOMIC_RELAXED);
	return fd < 0 ? -errno : (int)fd;
}

int mw_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	return open_event(attr, tid, cpu, group_fd, 0);
}

int mw_perf_open_cpu(const struct perf_event_attr *attr, int cgroup_fd, int cpu, int group_fd)
{
	return open_event(attr, cgroup_fd, cpu, group_fd, cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

uint64_t mw_perf_nr_opened(void)
{
	return __atomic_load_n(&nr_opened, __ATOMIC_RELAXED);
}

void mw_perf_raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

unsigned int mw_perf_max_sample_rate(void)
{
	char text[16];

	mw_read_text(text, sizeof(text), "/proc/sys/kernel/perf_event_max_sample_rate");
	return strtoul(text, NULL, 10) ?: UINT_MAX;
}

static bool capable(cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;
	cap_t own = cap_get_proc();

	cap_get_flag(own, capability, CAP_EFFECTIVE, &value);
	cap_free(own);
	return value == CAP_SET;
}

void mw_perf_read_rights(struct mw_perf_rights *rights)
{
	char text[16];

	mw_read_text(text, sizeof(text), "/proc/sys/kernel/perf_event_paranoid");
	*rights = (struct mw_perf_rights){
		.paranoid = (int)strtol(text, NULL, 10),
		.sys_admin = capable(CAP_SYS_ADMIN),
		.perfmon = capable(CAP_PERFMON),
		.sys_ptrace = capable(CAP_SYS_PTRACE),
		.seccomp = prctl(PR_GET_SECCOMP) > 0,
	};
}

static void explain_denial(struct mw_error *why, int err, const struct mw_perf_rights *rights,
			   bool own_process)
{
	const char *name = strerror(-err);

	if (rights->paranoid > PARANOID_OWN_PROCESSES && !rights->sys_admin)
		mw_fail(why, err,
			"%s: kernel.perf_event_paranoid is %d; use sudo (CAP_SYS_ADMIN), or run: sudo sysctl kernel.perf_event_paranoid=%d",
			name, rights->paranoid, PARANOID_OWN_PROCESSES);
	else if (!own_process && !rights->sys_ptrace)
		mw_fail(why, err,
			"%s: the process is another user's or is not dumpable; use sudo, or get CAP_PERFMON and CAP_SYS_PTRACE",
			name);
	else if (rights->seccomp)
		mw_fail(why, err,
			"%s: a seccomp filter blocks perf_event_open; start the container with --cap-add PERFMON",
			name);
	else
		mw_fail(why, err,
			"%s: a security policy blocks perf_event_open; see the audit log, or get CAP_PERFMON and CAP_SYS_PTRACE",
			name);
}

void mw_perf_explain(struct mw_error *why, int err, const struct mw_perf_rights *rights,
		     bool own_process)
{
	struct rlimit files = {};

	switch (-err) {
	case EACCES:
	case EPERM:
		explain_denial(why, err, rights, own_process);
		break;
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &files);
		mw_fail(why, err,
			"%s (EMFILE): the limit is %lu, and each thread takes one per CPU; raise it with ulimit -n",
			strerror(-err), files.rlim_cur);
		break;
	case ENFILE:
		mw_fail(why, err, "%s (ENFILE); raise the fs.file-max sysctl", strerror(-err));
		break;
	case EDQUOT:
		mw_fail(why, err,
			"it has more threads than the service follows for one user; use --no-service");
		break;
	case ENOSPC:
		mw_fail(why, err,
			"the debug registers are left to the program, its debugger or a profiler, whose breakpoints would fail with ENOSPC; run it without those");
		break;
	case ENOBUFS:
		mw_fail(why, err,
			"no ring buffer can be locked in memory; raise ulimit -l or the kernel.perf_event_mlock_kb sysctl");
		break;
	case ENODATA:
		mw_fail(why, err,
			"breakpoints never fire; the hypervisor must pass on the debug registers");
		break;
	case ENOSYS:
		mw_fail(why, err,
			"this kernel or sandbox has no perf_event_open (ENOSYS); use a kernel with CONFIG_PERF_EVENTS");
		break;
	default:
		mw_fail(why, err, "%s (%s)", strerror(-err), mw_errno_name(-err));
	}
}

double mw_perf_scale(uint64_t enabled_ns, uint64_t running_ns)
{
	const uint64_t most = 20;

	return running_ns > enabled_ns / most ? (double)enabled_ns / (double)running_ns : NAN;
}

void mw_perf_add_times(int fd, struct mw_perf_times *seen, struct mw_perf_times *sum)
{
	struct {
		uint64_t value;
		struct mw_perf_times times;
	} result;

	if (read(fd, &result, sizeof(result)) == sizeof(result))
		mw_perf_times_advance(seen, result.times, sum);
}

void mw_perf_times_advance(struct mw_perf_times *seen, struct mw_perf_times now,
			   struct mw_perf_times *sum)
{
	sum->enabled_ns += mw_since(now.enabled_ns, seen->enabled_ns);
	sum->running_ns += mw_since(now.running_ns, seen->running_ns);
	*seen = now;
}

int mw_perf_fail(struct mw_error *why, int err, bool own_process)
{
	struct mw_perf_rights rights;

	mw_perf_read_rights(&rights);
	mw_perf_explain(why, err, &rights, own_process);
	return err;
}
