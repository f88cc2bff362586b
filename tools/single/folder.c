// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "single/folder.h"

/* In a sticky folder such as /tmp, others can add files but cannot replace ours. */
static int check(const char *path, bool is_last, struct mw_error *why)
{
	struct stat status;

	if (lstat(path, &status))
		return mw_fail(why, -errno, "%s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode))
		return mw_fail(why, -ENOTDIR, "%s is no folder", path);
	if (status.st_uid && status.st_uid != geteuid())
		return mw_fail(why, -EPERM, "%s is another user's", path);
	if (status.st_mode & WRITABLE_BY_OTHERS && (is_last || !(status.st_mode & S_ISVTX)))
		return mw_fail(why, -EPERM, "others can write to %s", path);
	return 0;
}

/* From the top down, so that nothing that has passed can change any more. */
static int check_all(char *path, bool is_last, struct mw_error *why)
{
	int err = check("/", false, why);

	for (char *slash = path; !err && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		err = check(path, false, why);
		*slash = '/';
	}
	return err ?: check(path, is_last, why);
}

/* Root makes nothing in a user's home, which sudo may have left in $HOME: each parent is checked first. */
static char *secure(const char *path, bool is_last, struct mw_error *why)
{
	const char *name = mw_path_name(path);
	char *real = realpath(path, NULL), *above, *parent;

	if (!real && name > path + 1) {
		above = mw_format("%.*s", (int)(name - path - 1), path);
		parent = secure(above, false, why);
		free(above);
		if (!parent)
			return NULL;
		real = mw_format("%s/%s", parent, name);
		free(parent);
	}
	real = real ?: mw_strdup(path);
	/* The rest of a user's cache is private. Ours is readable, for a child that changes its user. */
	if (access(real, F_OK) && mkdir(real, strcmp(name, ".cache") ? 0755 : 0700) &&
	    errno != EEXIST)
		mw_fail(why, -errno, "%s: %s", real, strerror(errno));
	else if (!check_all(real, is_last, why))
		return real;
	free(real);
	return NULL;
}

char *folder_secure(const char *path, struct mw_error *why)
{
	return secure(path, true, why);
}
