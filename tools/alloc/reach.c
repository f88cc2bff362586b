// SPDX-License-Identifier: GPL-2.0-only
/*
 * With another root or user, a process may be unable to read the library, and the loader would say so
 * on the standard error of all that it executes. So the library then takes itself out of LD_PRELOAD.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "restrictions.h"
#include "port/system_call.h"

#define SEPARATORS ": "

bool has_set_filter;

/* In place, since the program may hold the environment's strings, or be about to execute. */
static void leave_environment(const char *name)
{
	char *list = getenv("LD_PRELOAD"), *start = list ? strstr(list, name) : NULL, *rest;

	if (!start)
		return;
	rest = start + strcspn(start, SEPARATORS);
	rest += strspn(rest, SEPARATORS);
	while (start > list && !strchr(SEPARATORS, start[-1]))
		start--;
	while (*start) {
		*start++ = *rest;
		rest += *rest != '\0';
	}
}

/*
 * Gives @result, which is that of the call that may have moved the process. dladdr() would take the
 * loader's lock, which a thread may hold while it waits for this one.
 */
static long check_reach(long result)
{
	struct found_object library;
	const char *path, *name;
	long fd;

	if (result || has_set_filter || !find_object(&next, &library))
		return result;
	path = library.link_map->l_name;
	fd = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
	name = strrchr(path, '/');
	if (fd >= 0)
		system_call(SYS_close, fd);
	else if (name)
		leave_environment(name);
	return result;
}

long move_by_syscall(long number, long first, long second)
{
	return check_reach(next.syscall(number, first, second));
}

HOOK int chroot(const char *path)
{
	return HAS_NEXT(chroot) ? (int)check_reach(next.chroot(path)) : -1;
}

HOOK int setns(int fd, int type)
{
	return HAS_NEXT(setns) ? (int)check_reach(next.setns(fd, type)) : -1;
}

HOOK int setuid(uid_t user)
{
	return HAS_NEXT(setuid) ? (int)check_reach(next.setuid(user)) : -1;
}

HOOK int setreuid(uid_t real, uid_t effective)
{
	return HAS_NEXT(setreuid) ? (int)check_reach(next.setreuid(real, effective)) : -1;
}

HOOK int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	return HAS_NEXT(setresuid) ? (int)check_reach(next.setresuid(real, effective, saved)) : -1;
}
