// SPDX-License-Identifier: GPL-2.0-only
/*
 * The single file carries the preloaded libraries, and unpacks them into a cache. They stay there, since
 * a descendant that outlives us loads them by their path at each exec. For the same reason /tmp is not
 * among the places: once it has been cleaned, anyone can put a library at that path.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "finding/repair_plan.h"
#include "preload/locate.h"
#include "single/folder.h"
#include "source/alloc/table.h"

#define STAND_IN "libmemwatch-32.so"

MW_EMBED_BYTES(carried_alloc, MW_ALLOC_LIBRARY);
MW_EMBED_BYTES(carried_repair, MW_REPAIR_LIBRARY);
MW_EMBED_BYTES(carried_stand_in, STAND_IN);

static const struct library {
	const char *name;
	const uint8_t *start;
	const uint8_t *end;
} libraries[] = {
	{ STAND_IN, carried_stand_in, carried_stand_in_end },
	{ MW_ALLOC_LIBRARY, carried_alloc, carried_alloc_end },
	{ MW_REPAIR_LIBRARY, carried_repair, carried_repair_end },
};

/* The folders of links that `make install` makes too. The first is for a $PLATFORM that a shell has emptied. */
static const struct platform {
	const char *folder;
	const char *up;
	bool is_32_bit;
} platforms[] = {
	{ "platform", ".." },
	{ "platform/x86_64", "../.." },
	{ "platform/haswell", "../.." },
	{ "platform/xeon_phi", "../.." },
	{ "platform/i586", "../..", true },
	{ "platform/i686", "../..", true },
};

static size_t size_of(const struct library *library)
{
	return (uintptr_t)library->end - (uintptr_t)library->start;
}

/* Each build has a folder of its own, so that it never changes a library under another's command. */
static unsigned long checksum(void)
{
	unsigned long sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		sum = crc32_z(sum, libraries[i].start, size_of(&libraries[i]));
	return sum;
}

/* It maps the file as the loader will, which fails on a file system that is mounted noexec. */
static int verify(const char *path, const struct library *library)
{
	int fd = mw_open_regular("%s", path), err = -ESTALE;
	size_t size = size_of(library);
	struct stat status;
	void *bytes;

	if (fd < 0)
		return fd;
	if (!fstat(fd, &status) && (size_t)status.st_size == size &&
	    !(status.st_mode & WRITABLE_BY_OTHERS)) {
		bytes = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
		if (bytes == MAP_FAILED) {
			err = -ENOEXEC;
		} else {
			err = memcmp(bytes, library->start, size) ? -ESTALE : 0;
			munmap(bytes, size);
		}
	}
	close(fd);
	return err;
}

/* Over NFS, replacing a file that another node has just mapped would give its program SIGBUS. */
static int publish(const char *draft, const char *path, bool replaces)
{
	if (replaces)
		return rename(draft, path);
	return link(draft, path) && errno != EEXIST ? -1 : 0;
}

/* By way of a draft, so that another memwatchctl never sees half of it. */
static int write_out(const char *path, const struct library *library, bool replaces)
{
	char *draft = mw_format("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC), err = 0;
	FILE *out = fd < 0 ? NULL : mw_must(fdopen(fd, "w"));

	if (!out || !fwrite(library->start, size_of(library), 1, out) || fflush(out) ||
	    fchmod(fd, 0644) || publish(draft, path, replaces))
		err = -errno;
	if (out && (err || !replaces))
		unlink(draft);
	if (out)
		fclose(out);
	free(draft);
	return err;
}

static int unpack_library(const char *folder, const struct library *library, struct mw_error *why)
{
	char *path = mw_format("%s/%s", folder, library->name);
	int err = verify(path, library);

	if (err && err != -ENOEXEC)
		err = write_out(path, library, err != -ENOENT) ?: verify(path, library);
	if (err)
		mw_fail(why, err, "%s: %s", folder,
			err == -ENOEXEC ? "nothing there may be executed" : strerror(-err));
	free(path);
	return err;
}

static int link_platform(const char *folder, const struct platform *platform, struct mw_error *why)
{
	char *wanted = mw_format("%s/%s", folder, platform->folder);
	char *links = folder_secure(wanted, why);
	int err = links ? 0 : -EPERM;

	for (size_t i = 1; !err && i < ARRAY_SIZE(libraries); i++) {
		char *link = mw_format("%s/%s", links, libraries[i].name);
		char *target = mw_format("%s/%s", platform->up,
					 platform->is_32_bit ? STAND_IN : libraries[i].name);

		if (symlink(target, link) && errno != EEXIST)
			err = mw_fail(why, -errno, "%s: %s", links, strerror(errno));
		free(target);
		free(link);
	}
	free(links);
	free(wanted);
	return err;
}

static char *unpack_into(const char *base, const char *below, struct mw_error *why)
{
	char *wanted = mw_format("%s%s/%08lx", base, below, checksum());
	char *folder = folder_secure(wanted, why);
	int err = folder ? 0 : -EPERM;

	if (folder && strpbrk(folder, " :$"))
		err = mw_fail(why, -EINVAL, "LD_PRELOAD cannot hold the path %s", folder);
	for (size_t i = 0; !err && i < ARRAY_SIZE(libraries); i++)
		err = unpack_library(folder, &libraries[i], why);
	for (size_t i = 0; !err && i < ARRAY_SIZE(platforms); i++)
		err = link_platform(folder, &platforms[i], why);
	free(wanted);
	if (!err)
		return folder;
	free(folder);
	return NULL;
}

char *mw_preload_locate(const char *name, struct mw_error *why)
{
	/* Root's come first, since every user can read them. */
	const struct {
		const char *base;
		const char *below;
	} places[] = {
		{ geteuid() ? NULL : "/var/cache", "/memwatch" },
		{ geteuid() ? NULL : "/run", "/memwatch-libraries" },
		{ getenv("XDG_CACHE_HOME"), "/memwatch/libraries" },
		{ getenv("HOME"), "/.cache/memwatch/libraries" },
		{ getenv("XDG_RUNTIME_DIR"), "/memwatch-libraries" },
	};
	struct mw_error first = { "$HOME is not set" }, later;
	char *folder = NULL, *library = NULL;
	struct mw_error *reason = &first;
	mode_t mask = umask(022);

	for (size_t i = 0; !folder && i < ARRAY_SIZE(places); i++) {
		if (!places[i].base || *places[i].base != '/')
			continue;
		folder = unpack_into(places[i].base, places[i].below, reason);
		reason = &later;
	}
	umask(mask);
	if (folder)
		library = mw_format("%s/%s", folder, name);
	else
		mw_fail(why, -EACCES,
			"%s cannot be unpacked (%s); set XDG_CACHE_HOME to a folder of your own",
			name, first.text);
	free(folder);
	return library;
}
