/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file's segments hold, by link-time address. Go's tables need no sections and no symbols. */
#ifndef MW_SYMBOLS_GO_CONTENTS_H
#define MW_SYMBOLS_GO_CONTENTS_H

#include "symbols/dwarf/mapped_file.h"

/* Empty for an address that is in no segment. */
struct mw_go_bytes {
	const uint8_t *start;
	size_t size;
};

/* The instruction at @site puts the address @taken into a register. */
struct mw_go_reference {
	uint64_t site;
	uint64_t taken;
};

/* @copies has one item for each segment, which is read when it is first needed. */
struct mw_go_contents {
	const struct mw_mapped_file *file;
	uint8_t **copies;
	bool knows_references;
	MW_DECLARE_VEC(struct mw_go_reference) references;
};

void mw_go_contents_uninit(struct mw_go_contents *contents);
/* From @address to the end of its segment. */
struct mw_go_bytes mw_go_bytes_at(struct mw_go_contents *contents, uint64_t address);
/* Reads @count pointers as they would be if the file were loaded at its link-time address. */
bool mw_go_read_pointers(struct mw_go_contents *contents, uint64_t address, uint64_t *pointers,
			 size_t count);
/* The address of the first pointer to @target in writable data after @after, or 0. */
uint64_t mw_go_find_pointer(struct mw_go_contents *contents, uint64_t target, uint64_t after);
/* The next instruction after @after that takes the address @target, or 0. It may be a chance match. */
uint64_t mw_go_find_reference(struct mw_go_contents *contents, uint64_t target, uint64_t after);
/* False if the file has no such section. */
bool mw_go_find_section(const struct mw_mapped_file *file, const char *name, uint64_t *address);

static inline struct mw_go_bytes mw_go_skip(struct mw_go_bytes bytes, uint64_t count)
{
	if (count >= bytes.size)
		return (struct mw_go_bytes){};
	return (struct mw_go_bytes){ bytes.start + count, bytes.size - count };
}

bool mw_go_copy(struct mw_go_bytes bytes, uint64_t offset, void *to, size_t size);

#endif
