// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "preload.h"
#include "source/alloc_table.h"

/* Beside us in the build directory, or where `make install` puts it. */
static char *find_library(void)
{
	static const char *const places[] = { "", "/../lib/memwatch" };
	char *self = realpath("/proc/self/exe", NULL), *library = NULL;

	for (size_t i = 0; self && !library && i < ARRAY_SIZE(places); i++) {
		char *path = mw_format("%.*s%s/" MW_ALLOC_LIBRARY, (int)(strrchr(self, '/') - self),
				       self, places[i]);

		library = realpath(path, NULL);
		free(path);
	}
	free(self);
	return library;
}

/* As execvp() finds it. */
static int open_command(const char *command)
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";
	int fd = strchr(command, '/') ? mw_open_regular("%s", command) : -1;

	while (fd < 0 && !strchr(command, '/') && *directory) {
		int length = (int)strcspn(directory, ":");

		fd = mw_open_regular("%.*s%s%s", length, directory, length ? "/" : "", command);
		directory += length + (directory[length] == ':');
	}
	return fd;
}

/* Takes over @fd. Leaves @loader empty for a script or a static program. */
static void read_loader(int fd, char loader[PATH_MAX])
{
	Elf *elf = fd < 0 || !elf_version(EV_CURRENT) ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	GElf_Phdr segment;

	memset(loader, 0, PATH_MAX);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP &&
		    pread(fd, loader, min(segment.p_filesz, PATH_MAX - 1),
			  (off_t)segment.p_offset) < 0)
			break;
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

/* A loader from another C library, or for 32 bits, cannot take ours. */
static bool has_foreign_loader(const char *command)
{
	char ours[PATH_MAX], theirs[PATH_MAX];

	read_loader(mw_open_regular("/proc/self/exe"), ours);
	read_loader(open_command(command), theirs);
	return *theirs && strcmp(ours, theirs) != 0;
}

static void put_first(const char *variable, const char *item)
{
	const char *old = getenv(variable);
	char *value = mw_format("%s%s%s", item, old && *old ? ":" : "", old ?: "");

	setenv(variable, value, true);
	free(value);
}

void preload_for(const char *command)
{
	char *library = find_library();

	if (!library || strpbrk(library, " :")) {
		mw_log("%s " MW_ALLOC_LIBRARY
		       " cannot be preloaded; install memwatch, or use --no-allocations",
		       library ? "from a path with a space or colon," : "being missing,");
	} else if (!has_foreign_loader(command)) {
		put_first("LD_PRELOAD", library);
		/* AddressSanitizer would refuse to start behind another library. */
		put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
	}
	free(library);
}
