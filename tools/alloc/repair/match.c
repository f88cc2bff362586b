// SPDX-License-Identifier: GPL-2.0-only
/* Recognises the blamed sites when they call, so that one in a library that is loaded later counts. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "../stack.h"
#include "port/unwind.h"
#include "rules.h"

#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

uint64_t wrappers[NR_WRAPPERS];

static size_t padded(size_t size, size_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static bool holds_build_id(const char *notes, const Elf64_Phdr *segment, const struct spot *spot)
{
	size_t alignment = max(segment->p_align, sizeof(Elf64_Word)), at = 0;

	while (at + sizeof(Elf64_Nhdr) <= segment->p_filesz) {
		const Elf64_Nhdr *note = (const void *)(notes + at);
		size_t contents = padded(at + sizeof(*note) + note->n_namesz, alignment);

		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz == spot->build_id_size &&
		    contents + note->n_descsz <= segment->p_filesz)
			return !memcmp(notes + contents, spot->build_id, spot->build_id_size);
		at = padded(contents + note->n_descsz, alignment);
	}
	return false;
}

/*
 * Unlike dl_iterate_phdr(), find_object() takes no lock. For a program with gaps between its
 * segments it may give only the one, so the program's headers come from the kernel.
 */
static const Elf64_Phdr *find_segments(uintptr_t address, uintptr_t *bias, size_t *count)
{
	struct found_object object;
	const Elf64_Ehdr *header;

	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	if (!find_object((void *)address, &object))
		return NULL;
	*bias = object.link_map->l_addr;
	if (!object.link_map->l_prev && !*object.link_map->l_name) {
		*count = getauxval(AT_PHNUM);
		return (const Elf64_Phdr *)getauxval(AT_PHDR);
	}
	/* NOLINTEND(performance-no-int-to-ptr) */
	header = object.start;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE_SIZE)
		return NULL;
	*count = header->e_phnum;
	return (const void *)((const char *)header + header->e_phoff);
}

static __attribute__((noinline)) bool examine(struct spot *spot, uint64_t return_address)
{
	bool same_offset = false, same_build = false;
	uintptr_t address = return_address - 1, bias = 0;
	const Elf64_Phdr *segment;
	size_t count = 0;

	for (segment = find_segments(address, &bias, &count); count--; segment++) {
		uintptr_t start = bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && address - start < segment->p_filesz)
			same_offset = address - start + segment->p_offset == spot->offset;
		else if (segment->p_type == PT_NOTE)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			same_build |= holds_build_id((const char *)start, segment, spot);
	}
	if (same_offset && same_build)
		WRITE_ONCE(spot->here, return_address);
	else
		WRITE_ONCE(spot->not_here, return_address);
	return same_offset && same_build;
}

static inline bool returns_to(struct spot *spot, uint64_t return_address)
{
	if ((return_address - 1 - spot->offset) % PAGE_SIZE)
		return false;
	return return_address == READ_ONCE(spot->here) ||
	       (return_address != READ_ONCE(spot->not_here) && examine(spot, return_address));
}

/* How many words above the hook's caller's stack pointer that of the @depth-th caller is, or 0. */
static uint32_t slot_of_caller(struct call call, unsigned int depth)
{
	uintptr_t base = (uintptr_t)call.frame, top = stack_top(base - 1);
	struct frame frame;

	frame_here(&frame);
	while (unwind_step(&frame, top) == STEP_TAKEN)
		if (frame.sp > base && !--depth)
			return (frame.sp - base) / sizeof(uint64_t);
	return 0;
}

static void note_wrapper(uint64_t return_address, uint32_t slot)
{
	for (struct rule *rule = rules; rule < rules + nr_rules; rule++)
		if (rule->nr_spots == 1 && returns_to(rule->spots, return_address))
			return;
	WRITE_ONCE(wrappers[return_address % NR_WRAPPERS], return_address << SLOT_BITS | slot);
}

/* Unwinding is safe here: it crosses only frames that matched, which the report has unwound too. */
static __attribute__((noinline)) uint32_t find_slot(struct spot *spot, struct call call,
						    unsigned int depth)
{
	uint32_t slot = slot_of_caller(call, depth);

	if (!slot || slot >> SLOT_BITS)
		return slot;
	WRITE_ONCE(spot->slot, slot);
	if (depth == 1)
		note_wrapper(call.return_address, slot);
	return slot;
}

/* A stack is unwound once. After that, its return addresses are only read where they lay. */
static inline bool matches(struct rule *rule, struct call call)
{
	if (!returns_to(rule->spots, call.return_address))
		return false;
	for (unsigned int depth = 1; depth < rule->nr_spots; depth++) {
		struct spot *spot = &rule->spots[depth];
		uint32_t slot = READ_ONCE(spot->slot) ?: find_slot(spot, call, depth);

		if (!slot || !returns_to(spot, call.frame[slot - 1]))
			return false;
	}
	return true;
}

const struct rule *rule_for(struct call call)
{
	for (struct rule *rule = rules; rule < rules + nr_rules; rule++)
		if (matches(rule, call))
			return may_treat(rule) ? rule : NULL;
	return NULL;
}
