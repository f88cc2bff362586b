// SPDX-License-Identifier: GPL-2.0-only
/* What a reader gives up before it sees any file of a target's. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/futex.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/paths.h"
#include "symbols/reader/protocol.h"

#define MAX_MEMORY_FRACTION 2

static const int harmless_calls[] = {
	/* Files that are open, and links. */
	SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(close), SCMP_SYS(fstat), SCMP_SYS(newfstatat),
	SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(getdents64),
	/* Memory. */
	SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise),
	/* What the C library and the sanitizers ask on their own. */
	SCMP_SYS(getpid), SCMP_SYS(geteuid), SCMP_SYS(getrandom), SCMP_SYS(sysinfo),
	SCMP_SYS(clock_gettime), SCMP_SYS(sigaltstack), SCMP_SYS(restart_syscall),
	SCMP_SYS(exit_group)
};

/* Each is allowed if the bits @mask of one argument are @value. */
static const struct {
	int call;
	unsigned int argument;
	uint64_t mask;
	uint64_t value;
} limited_calls[] = {
	{ SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD },
	{ SCMP_SYS(mmap), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(mprotect), 2, PROT_EXEC, 0 },
	/* pthread_once() in any library wakes its waiters, and glibc aborts if it may not. */
	{ SCMP_SYS(futex), 1, UINT32_MAX, FUTEX_WAKE_PRIVATE },
	{ SCMP_SYS(recvmsg), 0, UINT32_MAX, MW_READER_SOCKET },
	{ SCMP_SYS(sendmsg), 0, UINT32_MAX, MW_READER_SOCKET },
};

static int filter_calls(void)
{
	scmp_filter_ctx filter = mw_must(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
	int err = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);

	for (size_t i = 0; !err && i < ARRAY_SIZE(harmless_calls); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
	for (size_t i = 0; !err && i < ARRAY_SIZE(limited_calls); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, limited_calls[i].call, 1,
				       SCMP_CMP(limited_calls[i].argument, SCMP_CMP_MASKED_EQ,
						limited_calls[i].mask, limited_calls[i].value));
	err = err ?: seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

static bool lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return false;
	limit.rlim_cur = limit.rlim_max = min(most, limit.rlim_cur);
	return !setrlimit(resource, &limit);
}

static bool limit_memory(void)
{
	rlim_t memory = (rlim_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / MAX_MEMORY_FRACTION;
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	/* If memory runs out all the same, the kernel is to end us, and not the target. */
	if (score) {
		fputs("1000", score);
		fclose(score);
	}
	/* The sanitizers reserve terabytes. */
#ifdef __SANITIZE_ADDRESS__
	memory = RLIM_INFINITY;
#endif
	return lower_limit(RLIMIT_DATA, memory) && lower_limit(RLIMIT_CORE, 0);
}

/* Only root can become another user. Anyone else must not lend that user their own files. */
static void take_rights(const struct mw_rights *rights)
{
	bool changed = !getuid() && !setgroups(rights->nr_groups, rights->groups) &&
		       !setresgid(rights->gid, rights->gid, rights->gid) &&
		       !setresuid(rights->uid, rights->uid, rights->uid);

	if (!changed && geteuid() != rights->uid)
		mw_paths_keep_to_public();
}

static int drop_capabilities(void)
{
	cap_t none = mw_must(cap_init());
	int result = cap_set_proc(none);

	cap_free(none);
	return result;
}

int mw_reader_confine(const struct mw_rights *rights)
{
	/* The working directory may lie behind one that the user cannot enter. */
	if (chdir("/") || !limit_memory())
		return -errno;
	take_rights(rights);
	/* Not dumpable, so that the user cannot trace it. A change of user would reset both prctls. */
	if (drop_capabilities() || prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		return -errno;
	return filter_calls();
}
