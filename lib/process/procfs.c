// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "process/procfs.h"

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
/* A tree that forks faster than we can read must not keep us here. */
#define MAX_TREE_SIZE 4096

int mw_procfs_require(struct mw_error *why)
{
	if (access("/proc/self/maps", F_OK))
		return mw_fail(why, -ENOENT, "/proc is not mounted; run: mount -t proc none /proc");
	return 0;
}

/* @path is that of a process's or a thread's "stat" file. */
static int read_stat(const char *path, struct mw_task_status *status)
{
	uint64_t user, kernel, children_user, children_kernel;
	const char *fields;
	unsigned int flags;
	char text[512];
	char state;
	int err = mw_read_text(text, sizeof(text), "%s", path);

	if (err)
		return err;
	/* The fields follow the name, which is in brackets and may itself contain any character. */
	fields = strrchr(text, ')');
	if (!fields || sscanf(fields,
			      ") %c %*d %*d %*d %*d %*d %u %*u %*u %*u %*u %" SCNu64 " %" SCNu64
			      " %" SCNu64 " %" SCNu64 " %*d %*d %*d %*d %" SCNu64,
			      &state, &flags, &user, &kernel, &children_user, &children_kernel,
			      &status->start_time) != 7)
		return -ESRCH;
	status->dead = state == 'Z' || state == 'X';
	status->exiting = flags & PF_EXITING;
	status->kernel_thread = flags & PF_KTHREAD;
	status->cpu_ns = (user + kernel + children_user + children_kernel) *
			 (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	return 0;
}

int mw_procfs_status(pid_t tid, struct mw_task_status *status)
{
	char text[512], path[48];
	const char *line;
	int err = mw_read_text(text, sizeof(text), "/proc/%d/status", tid);

	if (err)
		return err;
	line = strstr(text, "\nTgid:");
	if (!line || sscanf(line, " Tgid: %d", &status->pid) != 1)
		return -ESRCH;
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", status->pid, tid);
	return read_stat(path, status);
}

int mw_procfs_schedule(pid_t pid, pid_t tid, struct mw_task_schedule *schedule)
{
	char text[80];
	int err = mw_read_text(text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, tid);

	if (!err && sscanf(text, "%" SCNu64 " %" SCNu64 " %" SCNu64, &schedule->cpu_ns,
			   &schedule->waited_ns, &schedule->nr_runs) != 3)
		return -ESRCH;
	return err;
}

int mw_procfs_threads(pid_t pid, struct mw_pids *tids)
{
	const struct dirent *entry;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return -errno;
	while ((entry = readdir(tasks))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0)
			*mw_vec_push(&tids->list) = tid;
	}
	closedir(tasks);
	return 0;
}

static FILE *open_task_file(pid_t pid, pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	return fopen(path, "re");
}

int mw_procfs_children(pid_t pid, pid_t tid, struct mw_pids *children)
{
	FILE *file = open_task_file(pid, tid, "children");
	pid_t child;

	if (!file)
		return -errno;
	while (fscanf(file, "%d", &child) == 1)
		*mw_vec_push(&children->list) = child;
	fclose(file);
	return 0;
}

static int read_process(pid_t pid, struct mw_task_status *status, struct mw_pids *children)
{
	struct mw_pids tids = {};
	char path[32];
	int err;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	status->pid = pid;
	err = read_stat(path, status);
	if (!err && !status->exiting)
		mw_procfs_threads(pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		mw_procfs_children(pid, *tid, children);
	mw_vec_free(&tids.list);
	return err;
}

int mw_procfs_tree_status(pid_t pid, struct mw_task_status *status)
{
	struct mw_pids descendants = {};
	struct mw_task_status other;
	int err = read_process(pid, status, &descendants);

	for (size_t i = 0; i < min(descendants.list.count, MAX_TREE_SIZE); i++)
		if (!read_process(descendants.list.items[i], &other, &descendants))
			status->cpu_ns += other.cpu_ns;
	mw_vec_free(&descendants.list);
	return err;
}

static bool parse_mapping(char *line, struct mw_map_event *event)
{
	unsigned int device_major, device_minor;
	char permissions[5] = "";
	int path_at = 0;

	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &event->start, &event->end, permissions, &event->offset, &device_major,
		   &device_minor, &event->inode, &path_at) != 7)
		return false;
	event->device = makedev(device_major, device_minor);
	event->writable = permissions[1] == 'w';
	event->executable = permissions[2] == 'x';
	event->shared = permissions[3] == 's';
	event->path = line + path_at;
	return true;
}

int mw_procfs_mappings(pid_t pid, pid_t tid,
		       void (*take)(void *context, pid_t pid, const struct mw_map_event *event),
		       void *context)
{
	FILE *maps = open_task_file(pid, tid, "maps");
	struct mw_map_event event = {};
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return -errno;
	while (getline(&line, &size, maps) > 0)
		if (parse_mapping(line, &event))
			take(context, pid, &event);
	free(line);
	fclose(maps);
	return 0;
}

long mw_procfs_status_number(pid_t pid, const char *key, long otherwise)
{
	FILE *status = open_task_file(pid, pid, "status");
	char *line = NULL;
	size_t size = 0;

	while (status && getline(&line, &size, status) > 0)
		if (mw_text_starts_with(line, key) && strchr(line, '\t'))
			otherwise = strtol(strrchr(line, '\t'), NULL, 10);
	free(line);
	if (status)
		fclose(status);
	return otherwise;
}

/* The kernel allows reading the exe link only to those who may trace. A dead thread has none. */
bool mw_procfs_can_inspect(pid_t pid, pid_t tid)
{
	char path[48], target;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/exe", pid, tid);
	return readlink(path, &target, sizeof(target)) > 0;
}

pid_t mw_procfs_live_thread(pid_t pid)
{
	struct mw_pids tids = {};
	pid_t live = mw_procfs_can_inspect(pid, pid) ? pid : 0;

	if (!live)
		mw_procfs_threads(pid, &tids);
	mw_vec_for_each(tid, &tids.list)
		if (!live && mw_procfs_can_inspect(pid, *tid))
			live = *tid;
	mw_vec_free(&tids.list);
	return live;
}

uint64_t mw_cpu_clock_of(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : mw_clock_ns(clock);
}

/* The two lowest bits of a CPU clock's id choose what it counts: 0 is both modes, and 1 is user mode. */
struct mw_modes mw_modes_of(pid_t pid)
{
	struct mw_modes modes = {};
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock))
		return modes;
	modes.user_ns = mw_clock_ns((clock & ~3) | 1);
	modes.kernel_ns = mw_since(mw_clock_ns(clock & ~3), modes.user_ns);
	return modes;
}
