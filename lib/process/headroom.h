/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How much more memory a process can be given without coming near a limit. libmemwatch-repair.so asks
 * this from within malloc(), so nothing here allocates, and the caller does the reading.
 */
#ifndef MW_PROCESS_HEADROOM_H
#define MW_PROCESS_HEADROOM_H

#include "base/util.h"

enum mw_memory_limit {
	/* A limit may exist that cannot be read, so there is no headroom. */
	MW_LIMIT_UNKNOWN,
	MW_LIMIT_OF_CGROUP,
	MW_LIMIT_OF_MACHINE,
};

/* @bytes are what the tightest @limit leaves, less a margin. */
struct mw_headroom {
	uint64_t bytes;
	enum mw_memory_limit limit;
};

/* Reads the start of a file as a string. Returns false if it cannot. */
typedef bool mw_text_reader_fn(const char *path, char *text, size_t size);

/* @cgroup_file is the path of the process's /proc/PID/cgroup. */
struct mw_headroom mw_headroom_of(const char *cgroup_file, mw_text_reader_fn *read_text);

/* The decimal number on the line of @text that starts with @key, or @otherwise. */
uint64_t mw_number_after(const char *text, const char *key, uint64_t otherwise);

#endif
