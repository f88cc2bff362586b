// SPDX-License-Identifier: GPL-2.0-only
/*
 * Code is never written where a thread could be running it. A changed copy is made elsewhere, and
 * mremap() puts that in its place in one step, so each thread sees all of a change or none.
 *
 * Patched pages of a file's code are anonymous. In a mapping of the file, the kernel would write each
 * uprobe into our jumps, and later the file's own byte.
 */
#include "agent.h"

#define MAX_AREAS 2048
#define MAX_TEXTS 256

/* They are never forgotten, since a thread may stay in one for any length of time. */
static const struct mw_agent_area *areas[MAX_AREAS];
static unsigned int nr_areas;

/* @pristine is a second mapping of the same part of the file. @latest has all of its patched pages. */
static struct text {
	uint64_t start;
	uint64_t size;
	uint64_t pristine;
	const struct mw_agent_text *latest;
} texts[MAX_TEXTS];
static unsigned int nr_texts;

/* Takes over @copy. */
static int put_in_place(uint64_t start, uint64_t size, uint64_t copy)
{
	long result = call(mprotect, copy, size, PROT_READ | PROT_EXEC) ?:
			      call(mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);

	if (result < 0)
		call(munmap, copy, size);
	return (int)min(result, 0);
}

static int place_version(const struct mw_agent_area *area, enum mw_code_version version)
{
	long copy = map_zeroes(0, area->size);

	if (copy < 0)
		return (int)copy;
	memcpy(at(copy), at(area->versions[version]), area->size);
	return put_in_place(area->start, area->size, copy);
}

int add_area(const struct mw_agent_area *area)
{
	int err = nr_areas == MAX_AREAS ? -ENOSPC : place_version(area, MW_CODE_OFF);

	if (err)
		return err;
	areas[nr_areas] = area;
	store(nr_areas, nr_areas + 1);
	return is_switched(area) ? catch_faults(area->start, area->size) : 0;
}

/* If this fails the code stays switched off, which is just as right. */
void retire_area(const struct mw_agent_area *area)
{
	place_version(area, MW_CODE_LEAVING);
	for (enum mw_code_version version = 0; version < MW_NR_CODE_VERSIONS; version++)
		drop_pages(area->versions[version], area->size);
}

static THUNK_CODE const struct mw_way_back *way_back_in(const struct mw_agent_area *area,
							uint64_t offset)
{
	const struct mw_way_back *ways = at(area->ways_back);
	uint64_t low = 0, high = area->nr_ways_back;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (ways[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low && ways[low - 1].original ? &ways[low - 1] : NULL;
}

THUNK_CODE const struct mw_way_back *find_way_back(uint64_t address)
{
	for (unsigned int i = load(nr_areas); i--;)
		if (address - areas[i]->start < areas[i]->size)
			return way_back_in(areas[i], address - areas[i]->start);
	return NULL;
}

/* The first mapping stays, and gets its pages from the file again. Gives the second, or a negative errno. */
static long map_again(uint64_t start, uint64_t size)
{
	return call(mremap, start, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP);
}

/* If something else had come to lie there, mapping it again would take its pages away. */
static int add_text(const struct mw_agent_text *text)
{
	uint64_t word = 0;
	long pristine;

	if (nr_texts == MAX_TEXTS)
		return -ENOSPC;
	if (!copy_in(&word, text->start, sizeof(word)) || word != text->first_word)
		return -ESTALE;
	pristine = map_again(text->start, text->size);
	if (pristine < 0)
		return (int)pristine;
	call(mprotect, pristine, text->size, PROT_NONE);
	texts[nr_texts] = (struct text){ text->start, text->size, pristine };
	store(nr_texts, nr_texts + 1);
	return 0;
}

int patch_text(const struct mw_agent_text *text)
{
	const struct mw_agent_area *patches = at(text->patches);
	unsigned int index = 0;
	int err;

	while (index < nr_texts && texts[index].start != text->start)
		index++;
	err = index == nr_texts ? add_text(text) : 0;
	if (!err)
		texts[index].latest = text;
	for (uint64_t i = 0; !err && i < text->nr_patches; i++) {
		err = place_version(&patches[i], MW_CODE_OFF);
		drop_pages(patches[i].versions[MW_CODE_OFF], patches[i].size);
	}
	return err;
}

bool keep_only_gates(void)
{
	bool is_complete = true;

	for (const struct text *text = texts; text < texts + nr_texts; text++) {
		const struct mw_agent_area *patches = at(text->latest->patches);

		for (uint64_t i = 0; i < text->latest->nr_patches; i++)
			if (patches[i].versions[MW_CODE_LEAVING])
				is_complete &= !place_version(&patches[i], MW_CODE_LEAVING);
	}
	return is_complete;
}

/* The loader, which came first, keeps its gates longest. The child of a fork calls this too, in any state. */
void restore_texts(void)
{
	while (nr_texts) {
		const struct text *text = &texts[nr_texts - 1];
		long copy = map_again(text->pristine, text->size);

		if (copy >= 0)
			put_in_place(text->start, text->size, copy);
		store(nr_texts, nr_texts - 1);
		call(munmap, text->pristine, text->size);
	}
}
