/* SPDX-License-Identifier: GPL-2.0-only */
/* A sysfs that a test writes. */
#ifndef MW_TESTS_SYSFS_H
#define MW_TESTS_SYSFS_H

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "unit.h"

static char sysfs[32];

static inline void make_sysfs(void)
{
	strcpy(sysfs, "/tmp/memwatch-XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(sysfs));
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
			       struct FTW *walk)
{
	return remove(path);
}

static inline void remove_sysfs(void)
{
	nftw(sysfs, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline void put(const char *unit, const char *name, const char *text)
{
	char *path = mw_format("%s/%s/%s", sysfs, unit, name);
	FILE *file;

	for (char *slash = path + strlen(sysfs); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = mw_must(fopen(path, "w"));
	fprintf(file, "%s\n", text);
	fclose(file);
	free(path);
}

#endif
