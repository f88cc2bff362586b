/* SPDX-License-Identifier: GPL-2.0-only */
/* A mapped file, shared by all mappings of it. */
#ifndef MW_PROCESS_IMAGE_H
#define MW_PROCESS_IMAGE_H

#include <sys/types.h>

#include "base/table.h"
#include "symbols/symbols.h"

struct mw_reader;

/**
 * struct mw_image - a mapped file
 * @id: never reused, unlike an inode number
 * @build_id: the one that a perf.data or a recording gives for it, or NULL
 * @is_c_library: the program cannot change the layout of what this code works on
 * @is_jvm: it is HotSpot
 * @fd: negative until mw_image_open() succeeds
 * @open_error: why it last failed, or 0
 * @owner: of the file, once it is open
 * @only_root_can_run: only root can reach the file, so a recorded process that maps it was root's
 * @hidden: no names are to come from it
 * @binaries: the parsed file, once for each symbol reader that was asked about it
 */
struct mw_image {
	uint64_t id;
	uint64_t device;
	uint64_t inode;
	char *path;
	char *build_id;
	bool is_c_library;
	bool is_jvm;
	int fd;
	int open_error;
	uid_t owner;
	bool only_root_can_run;
	bool hidden;

	unsigned int refs;
	uint64_t key;
	struct mw_table *registry;
	MW_DECLARE_VEC(struct mw_binary *) binaries;
	bool magic_checked;
	bool has_magic;
};

/* Finds the file in @registry or adds it. The caller owns a reference. */
struct mw_image *mw_image_intern(struct mw_table *registry, uint64_t file_key, uint64_t inode,
				 const char *path);
/* Both of these accept NULL. */
struct mw_image *mw_image_get(struct mw_image *image);
void mw_image_put(struct mw_image *image);

/* Opens the very file that @pid maps at @start to @end, even if it is deleted or below another @root. */
void mw_image_open(struct mw_image *image, pid_t pid, int root, uint64_t start, uint64_t end);
/* Makes @fd the image's file, and takes it over. A negative errno is kept as @open_error. */
void mw_image_set_file(struct mw_image *image, int fd);

/* Whether it is open, is not hidden, and starts as an ELF file does. */
bool mw_image_may_have_names(struct mw_image *image);
/* Has @reader parse such an image, once, with debug files from @root. NULL if it is no ELF. */
struct mw_binary *mw_image_binary(struct mw_image *image, struct mw_reader *reader, int root);
/* Why the symbol reader that last parsed the image failed, or NULL. */
const char *mw_image_reader_failure(const struct mw_image *image);

#endif
