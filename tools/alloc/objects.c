// SPDX-License-Identifier: GPL-2.0-only
/*
 * Before _dl_find_object(), glibc had only dl_iterate_phdr(), whose lock could hang a malloc(), as in
 * the child of a fork. What the program starts with is never unloaded, so a list of that stays true.
 */
#include "objects.h"

#define MAX_FIRST_OBJECTS 512

int glibc_find_object(const void *address, struct found_object *found) __asm__("_dl_find_object")
	__attribute__((weak));

static struct first_object {
	uintptr_t start;
	uintptr_t end;
	uintptr_t unwind_index;
	const struct link_map *link_map;
} first_objects[MAX_FIRST_OBJECTS];
static unsigned int nr_first_objects;

static int note_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct first_object object = { .start = UINTPTR_MAX, .link_map = _r_debug.r_map };

	while (object.link_map && object.link_map->l_name != info->dlpi_name)
		object.link_map = object.link_map->l_next;
	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_GNU_EH_FRAME)
			object.unwind_index = start;
		if (segment->p_type != PT_LOAD)
			continue;
		object.start = min(object.start, start);
		object.end = max(object.end, start + segment->p_memsz);
	}
	if (object.link_map)
		first_objects[nr_first_objects++] = object;
	return nr_first_objects == MAX_FIRST_OBJECTS;
}

void objects_init(void)
{
	if (!glibc_find_object)
		dl_iterate_phdr(note_object, NULL);
}

/* The kernel leaves gaps between the segments of the program and of the loader, and a library may lie in one. */
static const struct first_object *innermost_object(uintptr_t address)
{
	const struct first_object *best = NULL;

	for (unsigned int i = 0; i < nr_first_objects; i++) {
		const struct first_object *object = &first_objects[i];

		if (object->start <= address && address < object->end &&
		    (!best || object->start > best->start))
			best = object;
	}
	return best;
}

bool find_object(const void *address, struct found_object *found)
{
	const struct first_object *object;

	if (glibc_find_object)
		return !glibc_find_object(address, found);
	object = innermost_object((uintptr_t)address);
	if (!object)
		return false;
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	found->start = (const void *)object->start;
	found->end = (const void *)object->end;
	found->unwind_index = (const void *)object->unwind_index;
	/* NOLINTEND(performance-no-int-to-ptr) */
	found->link_map = object->link_map;
	return true;
}
