// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "port/system_call.h"
#include "rules.h"

bool read_text(const char *path, char *text, size_t size)
{
	long fd = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC), length;

	if (fd < 0)
		return false;
	length = system_call(SYS_read, fd, (long)text, (long)size - 1);
	system_call(SYS_close, fd);
	text[max(length, 0)] = '\0';
	return length > 0;
}
