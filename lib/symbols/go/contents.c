// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/go/arch.h"
#include "symbols/go/contents.h"

#define MAX_SEGMENT_BYTES (UINT64_C(1) << 30)
/* A linker writes about five. More could all cover the same bytes, and so multiply the work. */
#define MAX_SEGMENTS 16

static size_t count_segments(const struct mw_go_contents *contents)
{
	return min(contents->file->segments.count, MAX_SEGMENTS);
}

void mw_go_contents_uninit(struct mw_go_contents *contents)
{
	for (size_t i = 0; contents->copies && i < count_segments(contents); i++)
		free(contents->copies[i]);
	free(contents->copies);
	mw_vec_free(&contents->references);
}

bool mw_go_copy(struct mw_go_bytes bytes, uint64_t offset, void *to, size_t size)
{
	bytes = mw_go_skip(bytes, offset);
	if (!bytes.start || bytes.size < size)
		return false;
	memcpy(to, bytes.start, size);
	return true;
}

/* If the file has been cut short meanwhile, the rest reads as zeroes. */
static struct mw_go_bytes load(struct mw_go_contents *contents, size_t index)
{
	const GElf_Phdr *segment = &contents->file->segments.items[index];
	const struct mw_elf_file *file = &contents->file->main;
	size_t size = min(segment->p_filesz, mw_since(file->size, segment->p_offset));

	if (!size || size > MAX_SEGMENT_BYTES)
		return (struct mw_go_bytes){};
	if (!contents->copies)
		contents->copies = mw_zalloc(MAX_SEGMENTS * sizeof(*contents->copies));
	if (!contents->copies[index]) {
		contents->copies[index] = mw_zalloc(size);
		if (pread(file->fd, contents->copies[index], size, (off_t)segment->p_offset) < 0)
			return (struct mw_go_bytes){};
	}
	return (struct mw_go_bytes){ contents->copies[index], size };
}

struct mw_go_bytes mw_go_bytes_at(struct mw_go_contents *contents, uint64_t address)
{
	for (size_t i = 0; i < count_segments(contents); i++) {
		const GElf_Phdr *segment = &contents->file->segments.items[i];

		if (address - segment->p_vaddr < segment->p_filesz)
			return mw_go_skip(load(contents, i), address - segment->p_vaddr);
	}
	return (struct mw_go_bytes){};
}

/* Where a walk over the file's relocations has got to. All zeroes is the start. */
struct relocations {
	Elf_Scn *section;
	Elf_Data *data;
	int next;
	GElf_Rela current;
};

/* Some linkers leave a pointer's value to its relocation alone. */
static bool next_relocation(const struct mw_go_contents *contents, struct relocations *walk)
{
	GElf_Shdr header;

	for (;;) {
		while (walk->next < INT_MAX &&
		       gelf_getrela(walk->data, walk->next++, &walk->current))
			if (GELF_R_TYPE(walk->current.r_info) == mw_relative_relocation)
				return true;
		walk->section = elf_nextscn(contents->file->main.elf, walk->section);
		if (!gelf_getshdr(walk->section, &header))
			return false;
		walk->data = header.sh_type == SHT_RELA ? elf_getdata(walk->section, NULL) : NULL;
		walk->next = 0;
	}
}

bool mw_go_read_pointers(struct mw_go_contents *contents, uint64_t address, uint64_t *pointers,
			 size_t count)
{
	if (!mw_go_copy(mw_go_bytes_at(contents, address), 0, pointers, count * sizeof(*pointers)))
		return false;
	for (struct relocations walk = {}; next_relocation(contents, &walk);) {
		uint64_t index = (walk.current.r_offset - address) / sizeof(*pointers);

		if (index < count)
			pointers[index] = walk.current.r_addend;
	}
	return true;
}

uint64_t mw_go_find_pointer(struct mw_go_contents *contents, uint64_t target, uint64_t after)
{
	uint64_t first = UINT64_MAX;

	for (struct relocations walk = {}; next_relocation(contents, &walk);)
		if ((uint64_t)walk.current.r_addend == target && walk.current.r_offset > after)
			first = min(first, walk.current.r_offset);
	for (size_t i = 0; i < count_segments(contents); i++) {
		const GElf_Phdr *segment = &contents->file->segments.items[i];
		const uint8_t *found = NULL;
		struct mw_go_bytes all, rest;

		if (!(segment->p_flags & PF_W))
			continue;
		all = load(contents, i);
		rest = mw_go_skip(all, mw_since(after + 1, segment->p_vaddr));
		if (rest.size)
			found = memmem(rest.start, rest.size, &target, sizeof(target));
		if (found)
			first = min(first, segment->p_vaddr + (found - all.start));
	}
	return first == UINT64_MAX ? 0 : first;
}

static void collect_references(struct mw_go_contents *contents)
{
	for (size_t i = 0; i < count_segments(contents); i++) {
		const GElf_Phdr *segment = &contents->file->segments.items[i];
		struct mw_go_reference reference = { segment->p_vaddr };

		if (!(segment->p_flags & PF_X))
			continue;
		for (struct mw_go_bytes code = load(contents, i); code.size;
		     code = mw_go_skip(code, 1), reference.site++)
			if (mw_arch_takes_address(code.start, code.size, reference.site,
						  &reference.taken))
				*mw_vec_push(&contents->references) = reference;
	}
	contents->knows_references = true;
}

uint64_t mw_go_find_reference(struct mw_go_contents *contents, uint64_t target, uint64_t after)
{
	if (!contents->knows_references)
		collect_references(contents);
	mw_vec_for_each(reference, &contents->references)
		if (reference->taken == target && reference->site > after)
			return reference->site;
	return 0;
}

bool mw_go_find_section(const struct mw_mapped_file *file, const char *name, uint64_t *address)
{
	Elf *elf = file->main.elf;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		*address = header.sh_addr;
		if (mw_text_equal(elf_strptr(elf, names, header.sh_name), name))
			return true;
	}
	return false;
}
