// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/compat.h"

/* Linux has the call since 5.9, and the seccomp filters of older container runtimes refuse it. */
int mw_close_range(unsigned int first, unsigned int last)
{
	const struct dirent *entry;
	DIR *descriptors;

	if (!syscall(SYS_close_range, first, last, 0))
		return 0;
	/* This leaves room for the directory's own descriptor. */
	close((int)first);
	descriptors = opendir("/proc/self/fd");
	if (!descriptors)
		return -1;
	while ((entry = readdir(descriptors))) {
		unsigned long fd = strtoul(entry->d_name, NULL, 10);

		if (fd > first && fd <= last && (int)fd != dirfd(descriptors))
			close((int)fd);
	}
	return closedir(descriptors);
}

#if !__GLIBC_PREREQ(2, 32)
/* libiberty's. Its header clashes with the C library's. */
const char *strerrno(int number);
#define strerrorname_np strerrno
#endif

const char *mw_errno_name(int number)
{
	return strerrorname_np(number) ?: "unknown";
}
