// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "directory.h"

#define TEMPORARY ".new"
#define LOG_INTERVAL_NS (300 * NSEC_PER_SEC)

/* Otherwise they could put files of their own in place of ours. */
static bool is_ours_alone(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_uid == geteuid() && !(status.st_mode & 0022);
}

int directory_open(struct directory *directory, const char *path, mode_t mode,
		   struct mw_error *error)
{
	int fd = -1, lock_fd = -1, err;

	if (!mkdir(path, mode) || errno == EEXIST)
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && !is_ours_alone(fd)) {
		close(fd);
		return mw_fail(error, -EPERM,
			       "cannot use %s: another user owns it or may write to it; see ls -ld",
			       path);
	}
	/* Not the directory itself, which anyone who can read it could lock. */
	if (fd >= 0)
		lock_fd = openat(fd, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock_fd >= 0 && !flock(lock_fd, LOCK_EX | LOCK_NB)) {
		*directory = (struct directory){ mw_must(realpath(path, NULL)), fd, lock_fd };
		return 0;
	}

	err = errno;
	if (lock_fd >= 0)
		close(lock_fd);
	if (fd >= 0)
		close(fd);
	if (err == EWOULDBLOCK)
		return mw_fail(error, -EBUSY, "another memwatchd is already running in %s", path);
	return mw_fail(error, -err, "cannot use %s: %s", path, strerror(err));
}

void directory_close(struct directory *directory)
{
	if (!directory->path)
		return;
	close(directory->lock_fd);
	close(directory->fd);
	free(directory->path);
	*directory = (struct directory){};
}

static int open_parent(const struct directory *directory, const struct file *file)
{
	return openat(directory->fd, file->subdirectory ?: ".",
		      O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Not by chown(): an owner could write to it, and fill the file system. Without ACLs it stays ours. */
static void let_read(int fd, uid_t reader)
{
	char *text = mw_format("u::r,u:%u:r,g::-,m::r,o::-", reader);
	acl_t acl = acl_from_text(text);

	if (acl) {
		acl_set_fd(fd, acl);
		acl_free(acl);
	}
	free(text);
}

static int fill(int fd, const struct file *file)
{
	const char *text = file->text;

	for (size_t left = strlen(text); left;) {
		ssize_t written = write(fd, text, left);

		if (written < 0)
			return -errno;
		text += written;
		left -= written;
	}
	if (file->reader && file->reader->uid != geteuid())
		let_read(fd, file->reader->uid);
	return 0;
}

static int replace(int parent, const struct file *file)
{
	int fd, err;

	unlinkat(parent, TEMPORARY, 0);
	fd = openat(parent, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode);
	err = fd < 0 ? -errno : fill(fd, file);
	if (fd >= 0)
		close(fd);
	if (!err && !renameat(parent, TEMPORARY, parent, file->name))
		return 0;

	err = err ?: -errno;
	unlinkat(parent, TEMPORARY, 0);
	/* A reader would take old figures for current ones. */
	if (!file->lasting)
		unlinkat(parent, file->name, 0);
	return err;
}

int directory_write(struct directory *directory, const struct file *file)
{
	int parent = -1, err;

	if (!file->subdirectory || !mkdirat(directory->fd, file->subdirectory, 0755) ||
	    errno == EEXIST)
		parent = open_parent(directory, file);
	err = parent < 0 ? -errno : replace(parent, file);
	if (parent >= 0)
		close(parent);

	if (err && (!directory->failed_at || mw_now() - directory->failed_at > LOG_INTERVAL_NS)) {
		directory->failed_at = mw_now();
		mw_log("cannot write %s in %s: %s; carrying on without it until there is room",
		       file->name, directory->path, strerror(-err));
	}
	return err;
}

void directory_remove(const struct directory *directory, const struct file *file)
{
	int parent = open_parent(directory, file);

	if (parent < 0)
		return;
	unlinkat(parent, file->name, 0);
	unlinkat(parent, TEMPORARY, 0);
	close(parent);
	if (file->subdirectory)
		unlinkat(directory->fd, file->subdirectory, AT_REMOVEDIR);
}
