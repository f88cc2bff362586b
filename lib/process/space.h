/* SPDX-License-Identifier: GPL-2.0-only */
/* An address space: mappings in order, without overlaps. */
#ifndef MW_PROCESS_SPACE_H
#define MW_PROCESS_SPACE_H

#include "base/vec.h"
#include "process/image.h"

/**
 * struct mw_mapping - one range of addresses
 * @offset: in the file, of @start
 * @image: NULL for private anonymous memory; shared anonymous memory is a file to the kernel
 * @shared: writes reach every process that maps the file
 * @stack: the main thread's stack
 */
struct mw_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct mw_image *image;
	bool writable;
	bool shared;
	bool stack;
	bool executable;
};

/* No file has this for a build id, so no names come from an image that is given it. */
#define MW_NO_SUCH_BUILD_ID "-"

/**
 * struct mw_map_event - a new mapping, as the kernel reports it
 * @build_id: of the file, if a perf.data or a recording gives it
 * @image_id: in a recording, the id that the file's image had; otherwise 0
 */
struct mw_map_event {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	bool writable;
	bool shared;
	const char *path;
	const char *build_id;
	uint64_t image_id;
	bool executable;
};

/* Caps the mappings of all spaces together, since each fork copies a whole space. */
struct mw_space_pool {
	size_t nr_mappings;
	size_t limit;
};

struct mw_space {
	MW_DECLARE_VEC(struct mw_mapping) mappings;
	struct mw_space_pool *pool;
};

/*
 * Replaces whatever @mapping overlaps: the kernel reports no unmapping, so old ranges linger until
 * they are reused. Takes its own reference to the image. Both return false at a cap.
 */
bool mw_space_map(struct mw_space *space, const struct mw_mapping *mapping);
bool mw_space_copy(struct mw_space *copy, const struct mw_space *space);
void mw_space_clear(struct mw_space *space);

/* The results hold until the space next changes. */
const struct mw_mapping *mw_space_find(const struct mw_space *space, uint64_t address);
const struct mw_mapping *mw_space_find_shared(const struct mw_space *space, uint64_t image_id,
					      uint64_t offset);

bool mw_space_has_shared_data(const struct mw_space *space);

/*
 * The privately mapped file whose data @mapping may hold, or NULL. Anonymous memory right after a
 * file may be its .bss. @mapping may be NULL.
 */
const struct mw_mapping *mw_space_data_file_of(const struct mw_space *space,
					       const struct mw_mapping *mapping);

static inline const struct mw_mapping *mw_space_find_data_file(const struct mw_space *space,
							       uint64_t address)
{
	return mw_space_data_file_of(space, mw_space_find(space, address));
}

static inline uint64_t mw_mapping_offset(const struct mw_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->offset;
}

#endif
