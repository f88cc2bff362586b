// SPDX-License-Identifier: GPL-2.0-only
/*
 * Paths are walked here one name at a time. openat2() could do that, but a seccomp filter cannot see
 * its flags, so the reader's filter and systemd's RestrictSUIDSGID= both have to refuse it.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/paths.h"

#define MAX_DEPTH 128
/* As in the kernel. */
#define MAX_LINKS 40
/* The bits of both the group and the others. */
#define ALL_MAY_ENTER 0011
#define ALL_MAY_READ 0044

/**
 * struct walk - the way from a root to a file
 * @handles: O_PATH descriptors of all on that way, so that ".." never has to be looked up
 * @depth: the index of the last of them
 * @text: holds @rest, which is what remains to be walked
 */
struct walk {
	int handles[MAX_DEPTH];
	unsigned int depth;
	char *text;
	char *rest;
	unsigned int nr_links;
	bool public_only;
};

static bool keeps_to_public;

void mw_paths_keep_to_public(void)
{
	keeps_to_public = true;
}

static void climb_to(struct walk *walk, unsigned int depth)
{
	while (walk->depth > depth)
		close(walk->handles[walk->depth--]);
}

static bool is_forbidden(const struct walk *walk, mode_t needed_by_all)
{
	struct stat status;

	return walk->public_only && (fstat(walk->handles[walk->depth], &status) ||
				     (status.st_mode & needed_by_all) != needed_by_all);
}

/* Read as text, the links in /proc lose their power to lead anywhere. */
static int follow_link(struct walk *walk, uid_t owner)
{
	char target[PATH_MAX], *text;
	ssize_t length = readlinkat(walk->handles[walk->depth], "", target, sizeof(target) - 1);

	if (length <= 0)
		return length ? -errno : -ENOENT;
	if (++walk->nr_links > MAX_LINKS)
		return -ELOOP;
	/* A user could have put it in the place of a file, to have root read a private one. */
	walk->public_only |= owner && !geteuid();
	text = mw_format("%.*s/%s", (int)length, target, walk->rest ?: "");
	free(walk->text);
	walk->text = walk->rest = text;
	climb_to(walk, *text == '/' ? 0 : walk->depth - 1);
	return 0;
}

static int enter(struct walk *walk, const char *name)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, directory = walk->handles[walk->depth];
	struct stat status;
	int handle;

	if (walk->depth + 1 == MAX_DEPTH)
		return -ENAMETOOLONG;
	if (is_forbidden(walk, ALL_MAY_ENTER))
		return -EACCES;
	/* Only O_DIRECTORY sets off an automount. */
	handle = openat(directory, name, flags | O_DIRECTORY);
	if (handle < 0 && errno == ENOTDIR)
		handle = openat(directory, name, flags);
	if (handle < 0)
		return -errno;
	walk->handles[++walk->depth] = handle;
	if (fstat(handle, &status))
		return -errno;
	return S_ISLNK(status.st_mode) ? follow_link(walk, status.st_uid) : 0;
}

/* /proc shows the files of a process in a chroot by their paths outside it. */
static const char *path_within(int root, const char *path)
{
	char link[32], prefix[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", root);
	length = readlink(link, prefix, sizeof(prefix));
	return length > 0 && !strncmp(path, prefix, length) && path[length] == '/' ? path + length :
										     path;
}

static int open_by_walking(int root, const char *path, bool public_only, bool folder)
{
	struct walk walk = { .public_only = public_only };
	const char *name;
	int result = 0;

	walk.handles[0] = root < 0 ? open("/", O_PATH | O_CLOEXEC) : root;
	if (walk.handles[0] < 0)
		return -errno;
	walk.text = walk.rest = mw_strdup(root < 0 ? path : path_within(root, path));
	while (!result && (name = strsep(&walk.rest, "/"))) {
		if (!strcmp(name, ".."))
			climb_to(&walk, max(walk.depth, 1) - 1);
		else if (*name && strcmp(name, ".") != 0)
			result = enter(&walk, name);
	}
	if (!result && is_forbidden(&walk, ALL_MAY_READ))
		result = -EACCES;
	if (!result && folder) {
		result = openat(walk.handles[walk.depth], ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		result = result < 0 ? -errno : result;
	} else if (!result) {
		result = mw_open_regular("/proc/self/fd/%d", walk.handles[walk.depth]);
	}
	climb_to(&walk, 0);
	if (root < 0)
		close(walk.handles[0]);
	free(walk.text);
	return result;
}

int mw_open_in_root(int root, const char *path)
{
	return open_by_walking(root, path, keeps_to_public, false);
}

int mw_open_folder_in_root(int root, const char *path)
{
	return open_by_walking(root, path, keeps_to_public, true);
}

int mw_open_public(int root, const char *path)
{
	return open_by_walking(root, path, true, false);
}

bool mw_path_is_roots_alone(const char *path)
{
	char *real = realpath(path, NULL), *slash;
	struct stat status;
	bool alone = false;

	for (; real && !alone && (slash = strrchr(real, '/')); *slash = '\0')
		alone = !stat(real, &status) && !status.st_uid && !(status.st_mode & 0077);
	free(real);
	return alone;
}

char *mw_path_absolute(const char *path)
{
	char directory[PATH_MAX];

	if (*path == '/' || !getcwd(directory, sizeof(directory)))
		return mw_strdup(path);
	return mw_format("%s/%s", directory, path);
}
