/* SPDX-License-Identifier: GPL-2.0-only */
/* Folders whose contents only we and root can change. */
#ifndef MEMWATCH_SINGLE_FOLDER_H
#define MEMWATCH_SINGLE_FOLDER_H

#include "base/error.h"

#define WRITABLE_BY_OTHERS 0022

/*
 * Makes @path and its parents where they are missing. Gives its path without links, for the caller to
 * free, or NULL if another user could replace it or any folder above it.
 */
char *folder_secure(const char *path, struct mw_error *why);

#endif
