/* SPDX-License-Identifier: GPL-2.0-only */
/* Opening a path that a target chose, so that it leads only where it would for the target. */
#ifndef MW_BASE_PATHS_H
#define MW_BASE_PATHS_H

#include "base/util.h"

/*
 * Opens a regular file for reading, as if the directory @root were / and also the working
 * directory. A negative @root stands for our own. Returns a descriptor, or a negative errno.
 */
int mw_open_in_root(int root, const char *path);
/* The same, but it gives -EACCES unless every user could have opened the file by that path. */
int mw_open_public(int root, const char *path);
/* As mw_open_in_root(), but for a directory. */
int mw_open_folder_in_root(int root, const char *path);
/* From now on, mw_open_in_root() is mw_open_public() in this process. */
void mw_paths_keep_to_public(void);

/* Whether the file, or a directory on its @path, is root's and closed to all others. */
bool mw_path_is_roots_alone(const char *path);

/* @path from /, if it starts from our working directory. The caller frees it. */
char *mw_path_absolute(const char *path);

#endif
