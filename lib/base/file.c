// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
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

/* Takes over @handle, which may be an error. */
static int reopen_regular(int handle)
{
	struct stat status;
	int fd = -EINVAL;
	char path[32];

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

int mw_open_regular(const char *format, ...)
{
	va_list args;
	int handle;

	va_start(args, format);
	handle = open_formatted(O_PATH, format, args);
	va_end(args);
	return reopen_regular(handle);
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

int mw_open_regular_below(int root, const char *path)
{
	struct open_how how = { O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int handle;

	if (root < 0)
		return mw_open_regular("%s", path);
	handle = (int)syscall(SYS_openat2, root, path_within(root, path), &how, sizeof(how));
	return reopen_regular(handle < 0 ? -errno : handle);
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

/* Takes over @bytes. */
static char *from_utf16(char *bytes, size_t *size)
{
	size_t room = 2 * *size, left = *size;
	char *text = mw_zalloc(room + 1), *in = bytes, *out = text;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter != -1) {
		iconv(converter, &in, &left, &out, &room);
		iconv_close(converter);
	}
	/* What is left over must not go missing silently. */
	*size = out - text + left;
	free(bytes);
	return text;
}

int mw_read_user_text(int fd, const void *head, size_t head_size, size_t max_size, char **text)
{
	size_t size, total = head_size;
	FILE *all = mw_must(open_memstream(text, &size));
	char chunk[1 << 16];
	ssize_t got = 0;
	int err;

	if (head_size)
		fwrite(head, 1, head_size, all);
	while (total <= max_size && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		total += fwrite(chunk, 1, got, all);
	err = got < 0 ? -errno : total > max_size ? -EFBIG : 0;
	fclose(all);

	if (!strncmp(*text, "\xff\xfe", 2) || !strncmp(*text, "\xfe\xff", 2))
		*text = from_utf16(*text, &size);
	if (!err && strlen(*text) != size)
		err = -EILSEQ;
	if (err) {
		free(*text);
		*text = NULL;
	} else if (!strncmp(*text, "\xef\xbb\xbf", 3)) {
		memmove(*text, *text + 3, size - 2);
	}
	return err;
}

int mw_replace_file(const char *path, const char *text)
{
	char *draft = mw_format("%s.XXXXXX", path);
	int fd, err = 0;

	for (char *slash = strchr(draft + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(draft, 0755);
		*slash = '/';
	}
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0 || fchmod(fd, 0644) || dprintf(fd, "%s\n", text) < 0 || fsync(fd) ||
	    rename(draft, path))
		err = -errno;
	if (fd >= 0 && err)
		unlink(draft);
	if (fd >= 0)
		close(fd);
	free(draft);
	return err;
}
