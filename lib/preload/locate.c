// SPDX-License-Identifier: GPL-2.0-only
/* The libraries lie beside us in the build directory, or where `make install` puts them. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "preload/locate.h"

/* Beside a copy of memwatchctl in /tmp, anyone could have put a library. */
static bool is_a_strangers(const char *folder, const char *name)
{
	char *path = mw_format("%s/%s", folder, name);
	struct stat file, self;
	bool exists = !lstat(path, &file);

	free(path);
	return exists && file.st_uid && file.st_uid != geteuid() &&
	       (stat("/proc/self/exe", &self) || file.st_uid != self.st_uid);
}

/* In a sticky folder, others can add what is still missing when the loader looks. */
static bool is_trusted(const char *library)
{
	const char *name = mw_path_name(library);
	char *folder = mw_format("%.*s", (int)(name - library), library);
	struct stat status;
	bool trusted = !stat(folder, &status) && !(status.st_mode & S_ISVTX) &&
		       !is_a_strangers(folder, ".") && !is_a_strangers(folder, name) &&
		       !is_a_strangers(folder, "platform");

	free(folder);
	return trusted;
}

char *mw_preload_locate(const char *name, struct mw_error *why)
{
	static const char *const places[] = { "", "/../lib/memwatch" };
	char *self = realpath("/proc/self/exe", NULL), *library = NULL;

	mw_fail(why, -ENOENT, "being missing, %s cannot be preloaded; install memwatch", name);
	for (size_t i = 0; self && !library && i < ARRAY_SIZE(places); i++) {
		char *path = mw_format("%.*s%s/%s", (int)(strrchr(self, '/') - self), self,
				       places[i], name);

		library = realpath(path, NULL);
		if (library && !(is_trusted(path) && is_trusted(library))) {
			mw_fail(why, -EPERM,
				"being another user's or in a shared folder, %s cannot be preloaded; install memwatch",
				name);
			free(library);
			library = NULL;
		}
		free(path);
	}
	free(self);
	return library;
}
