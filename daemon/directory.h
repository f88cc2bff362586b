/* SPDX-License-Identifier: GPL-2.0-only */
/* A directory that the service has to itself, and files in it that are replaced atomically. */
#ifndef MEMWATCHD_DIRECTORY_H
#define MEMWATCHD_DIRECTORY_H

#include "base/error.h"
#include "user.h"

/* @path is absolute, and NULL while it is closed. @failed_at keeps the log from filling too. */
struct directory {
	char *path;
	int fd;
	int lock_fd;
	uint64_t failed_at;
};

/**
 * struct file - what to write
 * @subdirectory: is made if need be; NULL for none
 * @reader: may read it too, whatever @mode says; NULL for nobody
 * @lasting: the old one must stay if this one cannot be written
 */
struct file {
	const char *subdirectory;
	const char *name;
	const char *text;
	mode_t mode;
	const struct user *reader;
	bool lasting;
};

/* Makes and locks it. -EBUSY if another service has it. */
int directory_open(struct directory *directory, const char *path, mode_t mode,
		   struct mw_error *error);
void directory_close(struct directory *directory);

/* Logs a failure itself, and returns its negative errno. */
int directory_write(struct directory *directory, const struct file *file);
/* Removes its subdirectory too. */
void directory_remove(const struct directory *directory, const struct file *file);

#endif
