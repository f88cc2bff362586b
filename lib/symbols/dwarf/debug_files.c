// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds split debug files and dwz's common files, in the places where gdb looks. libdwfl's search
 * does not suit untrusted targets: it maps what it finds, blocks on a FIFO that a debug link names,
 * and knows nothing of containers.
 */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/paths.h"
#include "symbols/dwarf/debug_files.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define BY_BUILD_ID DEBUG_ROOT "/.build-id/%.2s/%s.debug"
#define FD_PATH_SIZE 32

/**
 * struct identity - a search for one file
 * @file: where it is to be opened
 * @build_id: proves a candidate to be the right one; without one, @crc does
 */
struct identity {
	struct mw_debug_files *debug;
	struct mw_elf_file *file;
	const char *build_id;
	uint32_t crc;
};

int (*mw_symbols_download)(const char *build_id);
bool mw_symbols_are_brief;

void mw_debug_init(struct mw_debug_files *debug, struct mw_mapped_file *file, const char *path,
		   int root)
{
	*debug = (struct mw_debug_files){ file, mw_strdup(path), fcntl(root, F_DUPFD_CLOEXEC, 0) };
}

void mw_debug_uninit(struct mw_debug_files *debug)
{
	if (debug->eh_frame)
		dwarf_cfi_end(debug->eh_frame);
	mw_elf_close(&debug->split);
	mw_elf_close(&debug->dwz_common);
	if (debug->root >= 0)
		close(debug->root);
	free(debug->path);
}

static bool has_crc(const struct mw_elf_file *file, uint32_t expected)
{
	uint8_t block[16384];
	uint32_t crc = 0;
	ssize_t length;

	for (off_t position = 0; position < file->size; position += length) {
		length = pread(file->fd, block, sizeof(block), position);
		if (length <= 0)
			return false;
		crc = crc32(crc, block, length);
	}
	return crc == expected;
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

/* A debug link may bear the name of the stripped file itself. */
static bool is_main_file(const struct mw_debug_files *debug, int fd)
{
	struct stat a, b;

	return !fstat(fd, &a) && !fstat(debug->file->main.fd, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* Takes over @fd. */
static bool try_file(const struct identity *identity, int fd)
{
	struct mw_elf_file *file = identity->file;
	enum mw_debug_info fault = MW_DEBUG_INFO_DAMAGED;

	if (fd == -EACCES && !identity->debug->fault)
		identity->debug->fault = MW_DEBUG_INFO_FORBIDDEN;
	if (fd < 0)
		return false;
	if (is_main_file(identity->debug, fd))
		fault = identity->debug->fault;
	if (mw_elf_open(file, fd) && (mw_elf_has_debug_section(file->elf, "info") ||
				      mw_elf_has_debug_section(file->elf, "str"))) {
		if (has_identity(file, identity))
			return true;
		fault = MW_DEBUG_INFO_MISMATCHED;
	}
	identity->debug->fault = fault;
	mw_elf_close(file);
	return false;
}

/* The target chose the path, so it is resolved inside the target's root and cannot leave it. */
static __printf(2, 3) bool try_path(const struct identity *identity, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length > 0 && length < PATH_MAX &&
	       try_file(identity, mw_open_in_root(identity->debug->root, path));
}

/* A container's debug files may be installed on the host instead. */
static bool try_build_id(const struct identity *identity)
{
	const char *id = identity->build_id;
	char path[PATH_MAX];

	if (!id)
		return false;
	snprintf(path, sizeof(path), BY_BUILD_ID, id, id + 2);
	return try_path(identity, "%s", path) ||
	       (identity->debug->root >= 0 && try_file(identity, mw_open_in_root(-1, path)));
}

/* Findings name a runtime's caller, so its debug info is not worth the wait. */
static bool try_server(const struct identity *identity)
{
	return identity->build_id && !identity->debug->file->symbols.is_runtime &&
	       mw_symbols_download && try_file(identity, mw_symbols_download(identity->build_id));
}

/* Includes the final slash. */
static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static bool try_debug_link(struct identity *identity)
{
	const char *link = dwelf_elf_gnu_debuglink(identity->debug->file->main.elf, &identity->crc);
	const char *path = identity->debug->path;
	int length;

	if (!path || !link || strchr(link, '/'))
		return false;
	length = directory_length(path);
	return try_path(identity, "%.*s%s", length, path, link) ||
	       try_path(identity, "%.*s.debug/%s", length, path, link) ||
	       try_path(identity, DEBUG_ROOT "/%.*s%s", length, path, link);
}

static bool find_split_debug(struct mw_debug_files *debug)
{
	struct identity identity = { debug, &debug->split, debug->file->symbols.build_id };

	if (mw_symbols_are_brief && debug->file->symbols.is_runtime)
		return false;
	return try_build_id(&identity) || try_debug_link(&identity) || try_server(&identity);
}

struct mw_elf_file *mw_debug_file(struct mw_debug_files *debug)
{
	if (!debug->tried_split && !mw_elf_has_debug_section(debug->file->main.elf, "info"))
		find_split_debug(debug);
	debug->tried_split = true;
	return debug->split.elf ? &debug->split : &debug->file->main;
}

/* A relative @link starts from where @owner really is, behind any build id symlink. */
static bool find_dwz_common(const struct identity *identity, const struct mw_elf_file *owner,
			    const char *link)
{
	char fd_path[FD_PATH_SIZE], path[PATH_MAX] = "";

	if (try_build_id(identity))
		return true;
	snprintf(fd_path, sizeof(fd_path), "/proc/self/fd/%d", owner->fd);
	if (link[0] != '/' && readlink(fd_path, path, sizeof(path) - 1) < 0)
		return false;
	return try_path(identity, "%.*s%s", directory_length(path), path, link) ||
	       try_server(identity);
}

static Dwarf *load_dwarf(struct mw_debug_files *debug)
{
	struct mw_elf_file *file = mw_debug_file(debug);
	struct mw_elf_file *common = &debug->dwz_common;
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
		find_dwz_common(&(struct identity){ debug, common, build_id }, file, link);
	free(build_id);
	if (!found || !mw_elf_load_dwarf(common) ||
	    dwelf_dwarf_gnu_debugaltlink(common->dwarf, &link, &id))
		return NULL;
	dwarf_setalt(dwarf, common->dwarf);
	return dwarf;
}

Dwarf *mw_debug_dwarf(struct mw_debug_files *debug)
{
	if (!debug->tried_dwarf)
		debug->dwarf = load_dwarf(debug);
	debug->tried_dwarf = true;

	if (mw_elf_mapping_is_cut(mw_debug_file(debug)) ||
	    mw_elf_mapping_is_cut(&debug->dwz_common))
		debug->dwarf = NULL;
	return debug->dwarf;
}

Dwarf_Frame *mw_debug_frame_rules(struct mw_debug_files *debug, uint64_t address)
{
	Dwarf_Frame *rules;

	if (!debug->tried_eh_frame)
		debug->eh_frame = mw_elf_load_eh_frame(&debug->file->main);
	debug->tried_eh_frame = true;
	if (!dwarf_cfi_addrframe(debug->eh_frame, address, &rules))
		return rules;

	if (mw_elf_has_debug_section(mw_debug_file(debug)->elf, "frame") &&
	    !dwarf_cfi_addrframe(dwarf_getcfi(mw_debug_dwarf(debug)), address, &rules))
		return rules;
	return NULL;
}
