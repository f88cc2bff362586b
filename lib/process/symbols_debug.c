// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds split debug files and dwz's common files, in the places where gdb looks. libdwfl's search
 * does not suit untrusted targets: it maps what it finds, blocks on a FIFO that a debug link names,
 * and may turn to a debuginfod server.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/symbols_private.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define FD_PATH_SIZE 32
#define CRC32_POLYNOMIAL 0xedb88320

/* What proves a candidate to be the right file: the build id, or without one the checksum. */
struct identity {
	const char *build_id;
	uint32_t crc;
};

/* Merely opening a device can have effects, so the type is checked first. */
static int open_regular_file(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC);
	char fd_path[FD_PATH_SIZE];
	struct stat status;
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(fd_path, sizeof(fd_path), "/proc/self/fd/%d", handle);
	if (!fstat(handle, &status) && S_ISREG(status.st_mode))
		fd = open(fd_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(handle);
	return fd;
}

static bool has_crc(const struct mw_elf_file *file, uint32_t expected)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t block[16384];
	ssize_t length;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = (table[i] >> 1) ^ (table[i] & 1 ? CRC32_POLYNOMIAL : 0);
	}
	for (off_t position = 0; position < file->size; position += length) {
		length = pread(file->fd, block, sizeof(block), position);
		if (length <= 0)
			return false;
		for (ssize_t i = 0; i < length; i++)
			crc = (crc >> 8) ^ table[(crc ^ block[i]) & 0xff];
	}
	return ~crc == expected;
}

static bool has_identity(const struct mw_elf_file *file, const struct identity *identity)
{
	char *build_id;
	bool same;

	if (!identity->build_id)
		return has_crc(file, identity->crc);
	build_id = mw_elf_build_id(file->elf);
	same = build_id && !strcmp(build_id, identity->build_id);
	free(build_id);
	return same;
}

__attribute__((format(printf, 3, 4))) static bool try_path(struct mw_elf_file *file,
							   const struct identity *identity,
							   const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX || !mw_elf_open(file, open_regular_file(path)))
		return false;

	/* A debug link may bear the name of the stripped file itself. */
	if ((mw_elf_has_debug_section(file->elf, "info") ||
	     mw_elf_has_debug_section(file->elf, "str")) &&
	    has_identity(file, identity))
		return true;
	mw_elf_close(file);
	return false;
}

static bool try_build_id(struct mw_elf_file *file, const struct identity *identity)
{
	const char *id = identity->build_id;

	return id && try_path(file, identity, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
}

/* Includes the final slash. */
static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static bool find_split_debug(struct mw_symbols *symbols)
{
	struct identity identity = { .build_id = symbols->build_id };
	struct mw_elf_file *file = &symbols->split_debug;
	const char *path = symbols->path;
	const char *link;
	int length;

	if (try_build_id(file, &identity))
		return true;
	link = dwelf_elf_gnu_debuglink(symbols->main.elf, &identity.crc);
	if (!path || !link || strchr(link, '/'))
		return false;
	length = directory_length(path);
	return try_path(file, &identity, "%.*s%s", length, path, link) ||
	       try_path(file, &identity, "%.*s.debug/%s", length, path, link) ||
	       try_path(file, &identity, DEBUG_ROOT "/%.*s%s", length, path, link);
}

struct mw_elf_file *mw_symbols_debug_file(struct mw_symbols *symbols)
{
	if (!symbols->tried_split_debug && !mw_elf_has_debug_section(symbols->main.elf, "info"))
		find_split_debug(symbols);
	symbols->tried_split_debug = true;
	return symbols->split_debug.elf ? &symbols->split_debug : &symbols->main;
}

/* A relative @link starts from where @owner really is, behind any build id symlink. */
static bool find_dwz_common(struct mw_elf_file *file, const struct identity *identity,
			    const struct mw_elf_file *owner, const char *link)
{
	char fd_path[FD_PATH_SIZE], path[PATH_MAX] = "";

	if (try_build_id(file, identity))
		return true;
	snprintf(fd_path, sizeof(fd_path), "/proc/self/fd/%d", owner->fd);
	if (link[0] != '/' && readlink(fd_path, path, sizeof(path) - 1) < 0)
		return false;
	return try_path(file, identity, "%.*s%s", directory_length(path), path, link);
}

static Dwarf *load_dwarf(struct mw_symbols *symbols)
{
	struct mw_elf_file *file = mw_symbols_debug_file(symbols);
	struct mw_elf_file *common = &symbols->dwz_common;
	Dwarf *dwarf = mw_elf_load_dwarf(file);
	const char *link = NULL;
	const void *id = NULL;
	ssize_t id_length;
	char *build_id;
	bool found;

	if (!dwarf)
		return NULL;
	id_length = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);
	if (!id_length)
		return dwarf;

	/* Left without the common file, libdw would follow the link itself, unchecked. */
	build_id = mw_hex_build_id(id, id_length);
	found = build_id &&
		find_dwz_common(common, &(struct identity){ .build_id = build_id }, file, link);
	free(build_id);
	if (!found || !mw_elf_load_dwarf(common) ||
	    dwelf_dwarf_gnu_debugaltlink(common->dwarf, &link, &id))
		return NULL;
	dwarf_setalt(dwarf, common->dwarf);
	return dwarf;
}

Dwarf *mw_symbols_dwarf(struct mw_symbols *symbols)
{
	if (!symbols->tried_dwarf)
		symbols->dwarf = load_dwarf(symbols);
	symbols->tried_dwarf = true;

	if (mw_elf_mapping_is_cut(mw_symbols_debug_file(symbols)) ||
	    mw_elf_mapping_is_cut(&symbols->dwz_common))
		symbols->dwarf = NULL;
	return symbols->dwarf;
}
