// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "process/files.h"
#include "process/procfs.h"

#define MAX_JIT_LINE 1024
#define MAX_JIT_LINES (1 << 23)

enum held {
	/* Only if it is not ours. */
	HELD_ROOT,
	/* Keeps what is mounted below that root in place. */
	HELD_MOUNTS,
	HELD_JIT_MAP,
	NR_HELD,
};

/* @jit_names has the answers so far by address, with "" for none. */
struct mw_held_files {
	int fds[NR_HELD];
	struct mw_table jit_names;
};

static int held(const struct mw_process *process, enum held which)
{
	return process->files ? process->files->fds[which] : -1;
}

static int open_in_proc(pid_t pid, const char *name, int flags)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, flags | O_CLOEXEC);
}

static bool is_same_as_ours(pid_t pid, const char *name)
{
	struct stat ours, theirs;
	char our_path[48], their_path[48];

	snprintf(our_path, sizeof(our_path), "/proc/self/%s", name);
	snprintf(their_path, sizeof(their_path), "/proc/%d/%s", pid, name);
	return !stat(our_path, &ours) && !stat(their_path, &theirs) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Negative if it sees the same files as we do. */
static int open_root(pid_t pid)
{
	if (is_same_as_ours(pid, "root") && is_same_as_ours(pid, "ns/mnt"))
		return -1;
	return open_in_proc(pid, "root", O_PATH | O_DIRECTORY);
}

void mw_process_open_image(const struct mw_process *process, const struct mw_mapping *mapping)
{
	int root;

	if (process->recorded) {
		mw_image_open_recorded(mapping->image);
	} else if (mapping->image->fd < 0) {
		root = process->files ? held(process, HELD_ROOT) : open_root(process->pid);
		mw_image_open(mapping->image, process->pid, root, mapping->start, mapping->end);
		if (!process->files && root >= 0)
			close(root);
	}
}

struct mw_symbols *mw_process_symbols(const struct mw_process *process,
				      const struct mw_mapping *mapping)
{
	if (!mapping || !mapping->image)
		return NULL;
	mw_process_open_image(process, mapping);
	return mw_image_symbols(mapping->image, held(process, HELD_ROOT));
}

int mw_process_open_path(const struct mw_process *process, const char *path)
{
	return mw_open_regular_below(held(process, HELD_ROOT), path);
}

/* Anyone can write to /tmp, so the file must be the process's user's, or a public one of root's. */
static int open_jit_map(const struct mw_process *process)
{
	struct stat map, owner = { .st_uid = geteuid() };
	char path[48];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	if (!process->recorded && stat(path, &owner))
		return -1;
	/* By its pid in its own namespace. */
	snprintf(path, sizeof(path), "/tmp/perf-%ld.map",
		 process->recorded ? process->pid :
				     mw_procfs_status_number(process->pid, "NSpid:", process->pid));
	fd = mw_process_open_path(process, path);
	if (fd < 0 || (!fstat(fd, &map) &&
		       (map.st_uid == owner.st_uid || (!map.st_uid && map.st_mode & 0004))))
		return fd;
	close(fd);
	return -1;
}

uint64_t mw_process_program_inode(const struct mw_process *process)
{
	struct stat program;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/exe", process->pid);
	return process->nr_threads && !stat(path, &program) ? program.st_ino : 0;
}

static void open_images(const struct mw_process *process, bool all)
{
	uint64_t program = mw_process_program_inode(process);

	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && !mapping->shared && (all || mapping->image->inode == program))
			mw_process_open_image(process, mapping);
}

void mw_process_hold_files(struct mw_process *process, bool all)
{
	struct mw_held_files *files = process->files;
	bool live = process->nr_threads && !process->recorded;

	if (!files) {
		files = process->files = mw_zalloc(sizeof(*files));
		files->fds[HELD_ROOT] = live ? open_root(process->pid) : -1;
		files->fds[HELD_MOUNTS] = files->fds[HELD_ROOT] < 0 ?
						  -1 :
						  open_in_proc(process->pid, "ns/mnt", O_RDONLY);
		files->fds[HELD_JIT_MAP] = -1;
	}
	if (files->fds[HELD_JIT_MAP] < 0 && (live || process->recorded))
		files->fds[HELD_JIT_MAP] = open_jit_map(process);
	if (!process->recorded)
		open_images(process, all);
}

void mw_process_drop_files(struct mw_process *process)
{
	struct mw_held_files *files = process->files;
	char *name;

	if (!files)
		return;
	for (enum held which = 0; which < NR_HELD; which++)
		if (files->fds[which] >= 0)
			close(files->fds[which]);
	mw_table_for_each(name, &files->jit_names)
		free(name);
	mw_table_free(&files->jit_names);
	free(files);
}

void mw_process_list_files(const struct mw_process *process, struct mw_descriptors *descriptors)
{
	for (enum held which = 0; which < NR_HELD; which++)
		if (held(process, which) >= 0)
			*mw_vec_push(&descriptors->list) = held(process, which);
	mw_vec_for_each(mapping, &process->space.mappings)
		if (mapping->image && mapping->image->fd >= 0)
			*mw_vec_push(&descriptors->list) = mapping->image->fd;
}

/* Lines read "START SIZE NAME". A JIT reuses its memory, so the last one counts. */
static char *search_jit_map(int map, uint64_t address)
{
	char line[MAX_JIT_LINE], found[MAX_JIT_LINE] = "";
	/* Our children share the descriptor's position with us. */
	int fd = mw_open_regular("/proc/self/fd/%d", map);
	FILE *file = fdopen(fd < 0 ? dup(map) : fd, "r");

	if (!file)
		return mw_strdup("");
	rewind(file);
	for (long count = 0; count < MAX_JIT_LINES && fgets(line, sizeof(line), file); count++) {
		char *size, *name;
		uint64_t start = strtoull(line, &size, 16);

		if (address - start >= strtoull(size, &name, 16) || size == line)
			continue;
		name += strspn(name, " \t");
		snprintf(found, sizeof(found), "%.*s", (int)strcspn(name, "\r\n"), name);
	}
	fclose(file);
	return mw_strdup(found);
}

char *mw_process_jit_function(const struct mw_process *process, uint64_t address)
{
	char *name;

	if (held(process, HELD_JIT_MAP) < 0)
		return NULL;
	name = mw_table_get(&process->files->jit_names, address);
	if (!name) {
		name = search_jit_map(held(process, HELD_JIT_MAP), address);
		mw_table_set(&process->files->jit_names, address, name);
	}
	return *name ? mw_strdup(name) : NULL;
}
