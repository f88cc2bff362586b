// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static __printf(2, 0) int open_formatted(int flags, const char *format, va_list args)
{
	char path[PATH_MAX];
	int fd;

	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int mw_open_regular(const char *format, ...)
{
	int handle, fd = -EINVAL;
	struct stat status;
	char path[32];
	va_list args;

	va_start(args, format);
	handle = open_formatted(O_PATH, format, args);
	va_end(args);
	if (handle < 0)
		return handle;

	if (!fstat(handle, &status) && S_ISREG(status.st_mode)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(handle);
	return fd;
}

int mw_read_text(char *text, size_t size, const char *format, ...)
{
	ssize_t length;
	va_list args;
	int fd, err;

	va_start(args, format);
	fd = open_formatted(O_RDONLY, format, args);
	va_end(args);
	text[0] = '\0';
	if (fd < 0)
		return fd;

	length = read(fd, text, size - 1);
	err = length < 0 ? -errno : 0;
	close(fd);
	if (length > 0)
		text[length - (text[length - 1] == '\n')] = '\0';
	return err;
}
