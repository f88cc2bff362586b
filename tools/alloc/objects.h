/* SPDX-License-Identifier: GPL-2.0-only */
/* Which loaded file an address lies in, without a lock. */
#ifndef MEMWATCH_ALLOC_OBJECTS_H
#define MEMWATCH_ALLOC_OBJECTS_H

#include <link.h>

#include "base/util.h"

/* The layout is that of glibc's struct dl_find_object, which headers before 2.35 lack. */
struct found_object {
	uint64_t flags;
	const void *start;
	const void *end;
	const struct link_map *link_map;
	const void *unwind_index;
	uint64_t reserved[7];
};

#pragma GCC visibility push(hidden)

/* Call it before the program can have loaded anything with dlopen(), or started a thread. */
void objects_init(void);
/* Before glibc 2.35, it finds only what was loaded as the program started. */
bool find_object(const void *address, struct found_object *found);

#pragma GCC visibility pop

#endif
