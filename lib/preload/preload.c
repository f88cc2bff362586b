// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <numaif.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/compat.h"
#include "base/text.h"
#include "preload/locate.h"
#include "preload/preload.h"
#include "process/procfs.h"
#include "preload/program.h"
#include "source/alloc/table.h"

static void put_first(const char *variable, const char *item)
{
	const char *old = getenv(variable);
	char *value = mw_format("%s%s%s", item, old && *old ? ":" : "", old ?: "");

	setenv(variable, value, true);
	free(value);
}

char *mw_preload_find(const char *name, struct mw_error *why)
{
	char *library = mw_preload_locate(name, why);

	if (!library || !strpbrk(library, " :"))
		return library;
	mw_fail(why, -ENOENT,
		"from a path with a space or colon, %s cannot be preloaded; install memwatch",
		name);
	free(library);
	return NULL;
}

/*
 * glibc's loader puts the processor's name for $PLATFORM, and in that folder a 32-bit program finds a
 * stand-in that it can load. musl's takes the path as it is, finds nothing, and goes on in silence.
 */
static char *path_by_platform(const char *library)
{
	const char *name = mw_path_name(library);
	int length = (int)(name - library);
	char *ours = mw_format("%.*splatform/x86_64/%s", length, library, name);
	bool has_folders = !access(ours, R_OK);

	free(ours);
	return mw_format("%.*s%s%s", length, library, has_folders ? "platform/$PLATFORM/" : "",
			 name);
}

void mw_preload(const char *library)
{
	char *path = path_by_platform(library);

	put_first("LD_PRELOAD", path);
	free(path);
	/* AddressSanitizer would refuse to start behind another library. */
	put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void mw_preload_tracking(const char *command)
{
	struct mw_program program;
	struct mw_error why;
	char *library = mw_preload_find(MW_ALLOC_LIBRARY, &why);

	mw_program_find(&program, command);
	if (!library)
		mw_log("%s, or use --no-allocations", why.text);
	else if (program.linkage != MW_LINKED_FOREIGN)
		mw_preload(library);
	free(library);
}

/* A seccomp filter may kill whoever makes these calls, so a child tries them, with no effect. */
static bool survives_placing_pages(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		get_mempolicy(NULL, NULL, 0, NULL, MPOL_F_MEMS_ALLOWED);
		mbind(NULL, 0, MPOL_INTERLEAVE, NULL, 0, MPOL_MF_MOVE);
		madvise(NULL, 0, MADV_HUGEPAGE);
		madvise(NULL, 0, MADV_POPULATE_WRITE);
		_exit(EXIT_SUCCESS);
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

void mw_preload_try_filters(void)
{
	long nr_filters = mw_procfs_status_number(getpid(), "Seccomp_filters:", 0);
	char *text = mw_format("%ld", nr_filters);

	if (nr_filters && survives_placing_pages())
		setenv(MW_REPAIR_FILTERS_VARIABLE, text, true);
	free(text);
}
