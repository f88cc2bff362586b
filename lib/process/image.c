// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/binary.h"
#include "process/image.h"
#include "base/paths.h"

static bool is_c_library(const char *path)
{
	static const char *const prefixes[] = { "libc.so", "libc-2.", "libpthread", "ld-musl" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (mw_text_starts_with(mw_path_name(path), prefixes[i]))
			return true;
	return false;
}

struct mw_image *mw_image_intern(struct mw_table *registry, uint64_t file_key, uint64_t inode,
				 const char *path)
{
	struct mw_image *image = mw_table_get(registry, file_key);
	static uint64_t last_id;

	if (image)
		return mw_image_get(image);

	image = mw_zalloc(sizeof(*image));
	*image = (struct mw_image){
		.id = ++last_id,
		.inode = inode,
		.path = mw_strdup(path),
		.is_c_library = is_c_library(path),
		.is_jvm = mw_text_starts_with(mw_path_name(path), "libjvm.so"),
		.fd = -1,
		.refs = 1,
		.key = file_key,
		.registry = registry,
	};
	mw_table_set(registry, file_key, image);
	return image;
}

struct mw_image *mw_image_get(struct mw_image *image)
{
	if (image)
		image->refs++;
	return image;
}

void mw_image_put(struct mw_image *image)
{
	if (!image || --image->refs)
		return;
	mw_table_remove(image->registry, image->key);
	mw_vec_for_each(binary, &image->binaries)
		mw_binary_close(*binary);
	mw_vec_free(&image->binaries);
	if (image->fd >= 0)
		close(image->fd);
	free(image->path);
	free(image->build_id);
	free(image);
}

/*
 * On overlayfs and btrfs, a mapping and stat() name different devices, so an equal inode has to do.
 * The exception is a private file that root found by path, since the target chose that path.
 */
static bool is_the_file(const struct mw_image *image, const struct stat *status, bool by_path)
{
	return status->st_ino == image->inode &&
	       (!by_path || status->st_dev == image->device || status->st_mode & 0004 || geteuid());
}

void mw_image_set_file(struct mw_image *image, int fd)
{
	struct stat status;

	if (image->fd >= 0)
		close(image->fd);
	image->fd = fd;
	image->open_error = min(fd, 0);
	image->owner = fd >= 0 && !fstat(fd, &status) ? status.st_uid : MW_NOBODY;
}

static bool adopt(struct mw_image *image, bool by_path, int fd)
{
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) || !is_the_file(image, &status, by_path))) {
		close(fd);
		fd = -ESTALE;
	}
	mw_image_set_file(image, fd);
	return fd >= 0;
}

void mw_image_open(struct mw_image *image, pid_t pid, int root, uint64_t start, uint64_t end)
{
	/* map_files needs privileges, and only the path works once the process is gone. */
	if (image->fd < 0 &&
	    !adopt(image, false,
		   mw_open_regular("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end)) &&
	    !adopt(image, false, mw_open_regular("/proc/%d/exe", pid)))
		adopt(image, true, mw_open_in_root(root, image->path));
}

bool mw_image_may_have_names(struct mw_image *image)
{
	char magic[SELFMAG];

	if (image->fd < 0 || image->hidden)
		return false;
	if (!image->magic_checked)
		image->has_magic = pread(image->fd, magic, SELFMAG, 0) == SELFMAG &&
				   !memcmp(magic, ELFMAG, SELFMAG);
	image->magic_checked = true;
	return image->has_magic;
}

struct mw_binary *mw_image_binary(struct mw_image *image, struct mw_reader *reader, int root)
{
	struct mw_binary *binary = NULL;

	mw_vec_for_each(known, &image->binaries)
		if (!binary && mw_binary_suits(*known, reader))
			binary = *known;
	if (!binary) {
		char *path = mw_path_absolute(image->path);

		binary = mw_binary_open(reader, image->fd, path, root);
		*mw_vec_push(&image->binaries) = binary;
		free(path);
	}
	return mw_binary_is_elf(binary) ? binary : NULL;
}

const char *mw_image_reader_failure(const struct mw_image *image)
{
	size_t count = image->binaries.count;

	return count ? mw_binary_reader(image->binaries.items[count - 1])->failure : NULL;
}
