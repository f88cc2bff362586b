// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "preload.h"
#include "program.h"
#include "source/alloc_table.h"

/* Beside us in the build directory, or where `make install` puts it. */
static char *find_library(const char *name)
{
	static const char *const places[] = { "", "/../lib/memwatch" };
	char *self = realpath("/proc/self/exe", NULL), *library = NULL;

	for (size_t i = 0; self && !library && i < ARRAY_SIZE(places); i++) {
		char *path = mw_format("%.*s%s/%s", (int)(strrchr(self, '/') - self), self,
				       places[i], name);

		library = realpath(path, NULL);
		free(path);
	}
	free(self);
	return library;
}

static void put_first(const char *variable, const char *item)
{
	const char *old = getenv(variable);
	char *value = mw_format("%s%s%s", item, old && *old ? ":" : "", old ?: "");

	setenv(variable, value, true);
	free(value);
}

char *preload_find(const char *name, struct mw_error *why)
{
	char *library = find_library(name);

	if (library && !strpbrk(library, " :"))
		return library;
	mw_fail(why, -ENOENT, "%s %s cannot be preloaded; install memwatch",
		library ? "from a path with a space or colon," : "being missing,", name);
	free(library);
	return NULL;
}

void preload(const char *library)
{
	put_first("LD_PRELOAD", library);
	/* AddressSanitizer would refuse to start behind another library. */
	put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void preload_tracking(const char *command)
{
	struct program program;
	struct mw_error why;
	char *library = preload_find(MW_ALLOC_LIBRARY, &why);

	program_find(&program, command);
	if (!library)
		mw_log("%s, or use --no-allocations", why.text);
	else if (program.linkage != LINKED_FOREIGN)
		preload(library);
	free(library);
}
