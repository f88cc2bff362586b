/* SPDX-License-Identifier: GPL-2.0-only */
/* A mapped file, shared by all mappings of it. */
#ifndef MW_PROCESS_IMAGE_H
#define MW_PROCESS_IMAGE_H

#include <sys/types.h>

#include "base/table.h"
#include "process/symbols.h"

/**
 * struct mw_image - a mapped file
 * @id: never reused, unlike an inode number
 * @build_id: that a recording gives for it, or NULL
 * @is_c_library: the program cannot change the layout of what this code works on
 * @fd: negative until mw_image_open() succeeds
 * @open_error: why it last failed, or 0
 */
struct mw_image {
	uint64_t id;
	uint64_t device;
	uint64_t inode;
	char *path;
	char *build_id;
	bool is_c_library;
	int fd;
	int open_error;

	unsigned int refs;
	uint64_t key;
	struct mw_table *registry;
	struct mw_symbols *symbols;
	bool symbols_tried;
};

/* Finds the file in @registry or adds it. The caller owns a reference. */
struct mw_image *mw_image_intern(struct mw_table *registry, uint64_t file_key, uint64_t inode,
				 const char *path);
/* These take NULL too. */
struct mw_image *mw_image_get(struct mw_image *image);
void mw_image_put(struct mw_image *image);

/* Opens the very file that @pid maps at @start to @end, even if it is deleted or below another @root. */
void mw_image_open(struct mw_image *image, pid_t pid, int root, uint64_t start, uint64_t end);
/* Opens what is at its path today, unless the build id shows that to be another file. */
void mw_image_open_recorded(struct mw_image *image);

/* NULL unless the image is open and is an ELF file. The first call's @root holds its debug files. */
struct mw_symbols *mw_image_symbols(struct mw_image *image, int root);

#endif
