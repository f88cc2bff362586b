// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "process/image.h"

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
	if (image->symbols)
		mw_symbols_close(image->symbols);
	if (image->fd >= 0)
		close(image->fd);
	free(image->path);
	free(image->build_id);
	free(image);
}

/*
 * overlayfs and btrfs show mappings and stat() different devices, so an equal inode has to do. But
 * the target chooses where its path leads, and must not have root open a private file for it.
 */
static bool is_the_file(const struct mw_image *image, const struct stat *status, bool by_path)
{
	return status->st_ino == image->inode &&
	       (!by_path || status->st_dev == image->device || status->st_mode & 0004 || geteuid());
}

static bool adopt(struct mw_image *image, bool by_path, int fd)
{
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && is_the_file(image, &status, by_path)) {
		image->fd = fd;
		image->open_error = 0;
		return true;
	}
	image->open_error = fd < 0 ? fd : -ESTALE;
	if (fd >= 0)
		close(fd);
	return false;
}

void mw_image_open(struct mw_image *image, pid_t pid, int root, uint64_t start, uint64_t end)
{
	/* The first way needs privileges; only the last works once the process is gone. */
	if (image->fd < 0 &&
	    !adopt(image, false,
		   mw_open_regular("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end)) &&
	    !adopt(image, false, mw_open_regular("/proc/%d/exe", pid)))
		adopt(image, true, mw_open_regular_below(root, image->path));
}

/* perf pads a short build id with zeroes. */
static bool has_recorded_build_id(struct mw_image *image)
{
	const char *found =
		mw_image_symbols(image, -1) ? mw_symbols_build_id(image->symbols) : NULL;

	return found && mw_text_starts_with(image->build_id, found);
}

void mw_image_open_recorded(struct mw_image *image)
{
	if (image->fd >= 0 || image->open_error)
		return;
	image->fd = mw_open_regular("%s", image->path);
	image->open_error = min(image->fd, 0);
	if (image->open_error || !image->build_id || has_recorded_build_id(image))
		return;

	mw_symbols_close(image->symbols);
	image->symbols = NULL;
	close(image->fd);
	image->fd = image->open_error = -ESTALE;
}

struct mw_symbols *mw_image_symbols(struct mw_image *image, int root)
{
	if (image->fd >= 0 && !image->symbols_tried) {
		image->symbols = mw_symbols_open(image->fd, image->path, root);
		image->symbols_tried = true;
	}
	return image->symbols;
}
