// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "symbols/dwarf/dwo.h"
#include "symbols/dwarf/source_paths.h"

#define FD_PATH_SIZE 32

/* In order of how much each tells of what went wrong. */
static const char *const faults[] = {
	"is missing; keep a build's .dwo files, or build without -gsplit-dwarf",
	"may not be read by the program's user",
	"is cut short or damaged; build the program again",
	"is from another build; build the program again",
};

enum fault {
	MISSING,
	FORBIDDEN,
	DAMAGED,
	MISMATCHED
};

static uint64_t id_of(Dwarf_CU *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static bool has_unit(Dwarf *dwarf, uint64_t id)
{
	Dwarf_CU *unit = NULL;
	uint8_t type;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL))
		if (type == DW_UT_split_compile && id_of(unit) == id)
			return true;
	return false;
}

/* Opens @file if @path, below the target's root, has the unit with that @id. Else it may raise @fault. */
static bool try_path(const struct mw_debug_files *debug, const char *path, uint64_t id,
		     struct mw_elf_file *file, enum fault *fault)
{
	int fd = mw_open_in_root(debug->root, path);
	Dwarf *dwarf = mw_elf_open(file, fd) ? mw_elf_load_dwarf(file) : NULL;

	if (dwarf && has_unit(dwarf, id))
		return true;
	if (fd >= 0)
		*fault = max(*fault, dwarf ? MISMATCHED : DAMAGED);
	else if (fd == -EACCES)
		*fault = max(*fault, FORBIDDEN);
	mw_elf_close(file);
	return false;
}

/* A program that has been moved may have its .dwo files beside it. */
static bool try_beside(const struct mw_debug_files *debug, const char *name, uint64_t id,
		       struct mw_elf_file *file, enum fault *fault)
{
	char *path;
	bool found;

	if (!debug->path || *name == '/')
		return false;
	path = mw_format("%.*s%s", (int)(mw_path_name(debug->path) - debug->path), debug->path,
			 name);
	found = try_path(debug, path, id, file, fault);
	free(path);
	return found;
}

/*
 * libdw joins a skeleton only to a file that it opens itself, by the @name in the skeleton. Left
 * alone, it would look outside the target's root, and wait for ever on a FIFO. So for the one call
 * in which it looks, its table of strings is replaced with one where that name is the path of @fd.
 * It looks only once for each unit, even in vain.
 */
static bool join(Dwarf_Die *skeleton, const char *name, int fd, Dwarf_Die *unit)
{
	Elf_Data *strings =
		mw_elf_strings_with(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), name);
	Elf_Data real;
	size_t offset;

	if (!strings)
		return false;
	real = *strings;
	offset = name - (const char *)real.d_buf;
	strings->d_size = real.d_size + FD_PATH_SIZE;
	strings->d_buf = mw_zalloc(strings->d_size);
	snprintf((char *)strings->d_buf + offset, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	*unit = (Dwarf_Die){};
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL);
	free(strings->d_buf);
	*strings = real;
	return unit->addr;
}

/* The libdw of most systems cannot take a unit out of a package. */
static bool has_package(const struct mw_debug_files *debug)
{
	char *path = mw_format("%s.dwp", debug->path ?: "");
	int fd = mw_open_in_root(debug->root, path);

	free(path);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

char *mw_dwo_load(struct mw_debug_files *debug, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
	Dwarf_Attribute value;
	const char *directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &value));
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &value) ?:
					 dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &value));
	uint64_t id = id_of(skeleton->cu);
	struct mw_elf_file file = {};
	enum fault fault = MISSING;
	char *path, *why = NULL;
	bool found;

	if (!name)
		return mw_strdup("its debug info is split, but names no .dwo file");
	path = mw_source_path(directory, name);
	found = try_path(debug, path, id, &file, &fault) ||
		try_beside(debug, name, id, &file, &fault) ||
		try_beside(debug, mw_path_name(name), id, &file, &fault);
	if (!join(skeleton, name, found ? file.fd : -1, unit))
		why = mw_format(
			"fields and inlined functions have no names, since %s %s", path,
			!found && fault == MISSING && has_package(debug) ?
				"is missing, and a .dwp file is not read; keep a build's .dwo files" :
				faults[found ? DAMAGED : fault]);
	mw_elf_close(&file);
	free(path);
	return why;
}
