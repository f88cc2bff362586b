// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/symboliser.h"
#include "preload/program.h"

static bool can_run(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !eaccess(path, X_OK);
}

char *mw_program_path(const char *command)
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(command, '/'))
		return mw_strdup(command);
	do {
		int length = (int)strcspn(directory, ":");
		char *path = mw_format("%.*s%s%s", length, directory, length ? "/" : "", command);

		if (can_run(path))
			return path;
		free(path);
		directory += length;
	} while (*directory++);
	return NULL;
}

static int open_command(const char *command)
{
	char *path = mw_program_path(command);
	int fd = path ? mw_open_regular("%s", path) : -1;

	free(path);
	return fd;
}

/* False if it is no ELF file. Leaves @loader empty for a static program. */
static bool read_loader(int fd, char loader[PATH_MAX])
{
	Elf *elf = fd < 0 || !elf_version(EV_CURRENT) ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	bool is_elf = elf_kind(elf) == ELF_K_ELF;
	GElf_Phdr segment;

	memset(loader, 0, PATH_MAX);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP &&
		    pread(fd, loader, min(segment.p_filesz, PATH_MAX - 1),
			  (off_t)segment.p_offset) < 0)
			break;
	elf_end(elf);
	return is_elf;
}

static enum mw_linkage linkage_of(int fd)
{
	char loader[PATH_MAX];

	if (!read_loader(fd, loader))
		return MW_LINKED_SCRIPT;
	if (!*loader)
		return MW_LINKED_STATIC;
	/* glibc's, wherever it lies. */
	return strcmp(mw_path_name(loader), LD_SO) ? MW_LINKED_FOREIGN : MW_LINKED_LIKE_US;
}

void mw_program_find(struct mw_program *program, const char *command)
{
	int fd = open_command(command);
	struct mw_symbols *symbols;
	struct stat status;

	*program = (struct mw_program){};
	if (fd < 0)
		return;
	program->linkage = linkage_of(fd);
	program->privileged = (!fstat(fd, &status) && status.st_mode & (S_ISUID | S_ISGID)) ||
			      fgetxattr(fd, "security.capability", NULL, 0) > 0;
	symbols = mw_symbols_open(fd, command, -1);
	if (symbols) {
		snprintf(program->build_id, sizeof(program->build_id), "%s",
			 symbols->build_id ?: "");
		mw_symbols_close(symbols);
	}
	close(fd);
}
