// SPDX-License-Identifier: GPL-2.0-only
/* The checks of the kernel and of the process as a whole. fitness_memory.c has those of one mapping. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/kcmp.h>
#include <linux/membarrier.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/compat.h"
#include "base/file.h"
#include "base/text.h"
#include "repair/remap/fitness.h"
#include "repair/remap/gated.h"
#include "repair/remap/runtimes.h"
#include "repair/remap/threads.h"

#define INITIAL_USER_NAMESPACE 0xeffffffdU

/* By how the name of a descriptor or of a mapping starts. */
static const struct {
	const char *prefix;
	const char *name;
} pinning_files[] = {
	{ "anon_inode:[io_uring]", "io_uring" },
	{ "/[aio]", "asynchronous I/O" },
	{ "/dev/infiniband/", "RDMA" },
	{ "/dev/hfi1", "RDMA" },
	{ "/dev/vfio/", "VFIO" },
	{ "anon_inode:[vfio-device]", "VFIO" },
	{ "/dev/iommu", "VFIO" },
	{ "/dev/nvidia", "a GPU" },
	{ "/dev/dri/", "a GPU" },
	{ "/dev/kfd", "a GPU" },
	{ "/dev/accel/", "an accelerator" },
	{ "/dev/kvm", "KVM" },
	{ "anon_inode:kvm-", "KVM" },
	{ "/dev/vhost-", "vhost" },
	{ "/dev/xpmem", "XPMEM" },
	{ "/dev/knem", "KNEM" },
};

/* 0 or an errno. One for faults in user mode takes no privilege. */
static int probe_moving_pages(void)
{
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_MOVE };
	int err;

	if (fd < 0)
		return errno;
	err = ioctl(fd, UFFDIO_API, &api) ? errno : 0;
	close(fd);
	return err;
}

static int probe_thread_pidfd(void)
{
	int fd = (int)syscall(SYS_pidfd_open, getpid(), PIDFD_THREAD);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static int probe_code_barrier(void)
{
	long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);

	if (commands < 0)
		return errno;
	return commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE ? 0 : EINVAL;
}

bool mw_remap_suits_kernel(struct mw_refusal *refusal)
{
	static const struct {
		int (*probe)(void);
		const char *name;
		enum mw_remap_obstacle if_forbidden;
	} features[] = {
		{ probe_thread_pidfd, "pidfds of threads", MW_REMAP_NOT_PERMITTED },
		{ probe_moving_pages, "userfaultfd's UFFDIO_MOVE", MW_REMAP_NO_USERFAULTFD },
		{ probe_code_barrier, "membarrier's SYNC_CORE", MW_REMAP_NOT_PERMITTED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		int err = features[i].probe();

		if (err == ENOSYS || err == EINVAL)
			return mw_refuse(
				refusal, MW_REMAP_OLD_KERNEL,
				"that takes Linux 6.9 or later with %s, which this kernel lacks",
				features[i].name);
		if (err == EPERM || err == EACCES)
			return mw_refuse(
				refusal, features[i].if_forbidden,
				"that takes %s, which a security policy forbids here, such as a container's seccomp profile",
				features[i].name);
		if (err)
			return mw_refuse(refusal, MW_REMAP_FAILED, "%s could not be tried: %s",
					 features[i].name, strerror(err));
	}
	return true;
}

/* What the status files of its threads say, taken together. */
struct status {
	bool has_seccomp;
	bool has_shadow_stack;
	bool lacks_ptrace_capability;
	long tracer;
	long locked_kib;
	long pinned_kib;
};

static void add_status(struct status *status, pid_t pid, pid_t tid)
{
	unsigned long long capabilities;
	char path[64], *line = NULL;
	size_t size = 0;
	long number;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, tid);
	file = fopen(path, "re");
	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		if (sscanf(line, "Seccomp: %ld", &number) == 1 && number)
			status->has_seccomp = true;
		else if (sscanf(line, "TracerPid: %ld", &number) == 1 && number)
			status->tracer = number;
		else if (sscanf(line, "VmLck: %ld", &number) == 1)
			status->locked_kib = number;
		else if (sscanf(line, "VmPin: %ld", &number) == 1)
			status->pinned_kib = number;
		else if (sscanf(line, "CapEff: %llx", &capabilities) == 1)
			status->lacks_ptrace_capability |= !(capabilities >> CAP_SYS_PTRACE & 1);
		else if (mw_text_starts_with(line, "x86_Thread_features:") && strstr(line, "shstk"))
			status->has_shadow_stack = true;
	}
	free(line);
	fclose(file);
}

static bool has_no_filter(const struct status *status, struct mw_refusal *refusal)
{
	return !status->has_seccomp ||
	       mw_refuse(
		       refusal, MW_REMAP_SECCOMP,
		       "it runs under seccomp, which could kill it for a system call that the repair makes");
}

static bool suits_status(const struct status *status, struct mw_refusal *refusal)
{
	if (!has_no_filter(status, refusal))
		return false;
	if (status->tracer)
		return mw_refuse(refusal, MW_REMAP_DEBUGGER,
				 "process %ld is tracing it; detach that first", status->tracer);
	if (status->has_shadow_stack)
		return mw_refuse(refusal, MW_REMAP_RUNTIME, "it uses shadow stacks");
	if (status->pinned_kib > 0)
		return mw_refuse(
			refusal, MW_REMAP_PINNED,
			"it has pinned %ld KiB of memory, which a device may use at any time",
			status->pinned_kib);
	if (status->locked_kib > 0)
		return mw_refuse(refusal, MW_REMAP_PINNED,
				 "it has locked %ld KiB of memory, which must stay where it is",
				 status->locked_kib);
	return true;
}

static bool suits_file(const char *name, struct mw_refusal *refusal)
{
	if (!strcmp(name, "anon_inode:[userfaultfd]"))
		return mw_refuse(refusal, MW_REMAP_RUNTIME,
				 "it handles page faults itself, with a userfaultfd");
	for (size_t i = 0; i < ARRAY_SIZE(pinning_files); i++)
		if (mw_text_starts_with(name, pinning_files[i].prefix))
			return mw_refuse(refusal, MW_REMAP_PINNED,
					 "it uses %s, which can reach its memory behind its back",
					 pinning_files[i].name);
	return true;
}

static bool is_direct(pid_t pid, pid_t tid, const char *fd)
{
	unsigned int flags;
	char text[128];

	return !mw_read_text(text, sizeof(text), "/proc/%d/task/%d/fdinfo/%s", pid, tid, fd) &&
	       sscanf(text, "pos: %*d flags: %o", &flags) == 1 && flags & O_DIRECT;
}

static bool suits_descriptors(pid_t pid, pid_t tid, struct mw_refusal *refusal)
{
	const struct dirent *entry;
	char path[PATH_MAX];
	bool suits = true;
	DIR *descriptors;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/fd", pid, tid);
	descriptors = opendir(path);
	if (!descriptors) {
		int err = errno;

		return !mw_thread_state(pid, tid) ||
		       mw_refuse(refusal, err == EACCES ? MW_REMAP_NOT_PERMITTED : MW_REMAP_FAILED,
				 "its descriptors cannot be listed: %s", strerror(err));
	}
	while (suits && (entry = readdir(descriptors))) {
		ssize_t length =
			readlinkat(dirfd(descriptors), entry->d_name, path, sizeof(path) - 1);

		if (length <= 0)
			continue;
		path[length] = '\0';
		suits = suits_file(path, refusal);
		/* On a pipe, the flag means something else. */
		if (suits && path[0] == '/' && is_direct(pid, tid, entry->d_name))
			suits = mw_refuse(
				refusal, MW_REMAP_PINNED,
				"it has opened %s with O_DIRECT, so a device may use its memory at any time",
				mw_text_defuse(path));
	}
	closedir(descriptors);
	return suits;
}

static bool suits_files(const struct mw_patient *patient, const struct mw_pids *tids,
			struct mw_refusal *refusal)
{
	pid_t first = tids->list.items[0];

	mw_vec_for_each(vma, &patient->vmas)
		if (!suits_file(vma->path, refusal))
			return false;
	/* As a rule, all threads share one table. */
	mw_vec_for_each(tid, &tids->list)
		if ((*tid == first || syscall(SYS_kcmp, first, *tid, KCMP_FILES, 0, 0)) &&
		    !suits_descriptors(patient->pid, *tid, refusal))
			return false;
	return true;
}

/* A kernel without user namespaces has no such file. */
static bool is_in_initial_user_namespace(pid_t tid)
{
	struct stat namespace;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", tid);
	return stat(path, &namespace) ? errno == ENOENT :
					namespace.st_ino == INITIAL_USER_NAMESPACE;
}

/* One that also makes the kernel's own accesses wait. */
static bool can_get_userfaultfd(const struct status *status, pid_t tid, struct mw_refusal *refusal)
{
	char text[8];
	int device;

	if (!mw_read_text(text, sizeof(text), "/proc/sys/vm/unprivileged_userfaultfd") &&
	    !strcmp(text, "1"))
		return true;
	if (!status->lacks_ptrace_capability && is_in_initial_user_namespace(tid))
		return true;
	device = open("/dev/userfaultfd", O_RDWR | O_CLOEXEC);
	if (device < 0)
		return mw_refuse(
			refusal, MW_REMAP_NO_USERFAULTFD,
			"that takes a userfaultfd; use sudo, get access to /dev/userfaultfd, or set vm.unprivileged_userfaultfd=1");
	close(device);
	return true;
}

bool mw_remap_suits_our_children(struct mw_refusal *refusal)
{
	struct status status = {};

	add_status(&status, getpid(), getpid());
	return has_no_filter(&status, refusal) && can_get_userfaultfd(&status, getpid(), refusal);
}

static bool has_no_real_time_thread(const struct mw_pids *tids, struct mw_refusal *refusal)
{
	mw_vec_for_each(tid, &tids->list)
		if (mw_policy_is_real_time(sched_getscheduler(*tid)))
			return mw_refuse(
				refusal, MW_REMAP_RUNTIME,
				"it has real-time threads, which must not wait for an ordinary one");
	return true;
}

bool mw_remap_suits_process(const struct mw_patient *patient, pid_t agent,
			    struct mw_refusal *refusal)
{
	struct mw_pids all = {}, tids = {};
	struct status status = {};
	bool suits;

	mw_procfs_threads(patient->pid, &all);
	mw_vec_for_each(tid, &all.list) {
		if (*tid == agent || !mw_thread_state(patient->pid, *tid))
			continue;
		*mw_vec_push(&tids.list) = *tid;
		add_status(&status, patient->pid, *tid);
	}
	/* What sudo would cure comes last, so that nobody is sent for it in vain. */
	if (tids.list.count)
		suits = mw_remap_suits_runtime(patient, refusal) &&
			has_no_real_time_thread(&tids, refusal) && suits_status(&status, refusal) &&
			suits_files(patient, &tids, refusal) &&
			can_get_userfaultfd(&status, tids.list.items[0], refusal);
	else
		suits = mw_refuse(refusal, MW_REMAP_ENDED, "it has ended");
	mw_vec_free(&all.list);
	mw_vec_free(&tids.list);
	return suits;
}
