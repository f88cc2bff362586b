/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory of a running HotSpot JVM, and the tables in which it describes its own structures to
 * outside readers. The JVM runs on meanwhile and may be hostile, so any value may be garbage.
 */
#ifndef MW_SYMBOLS_JVM_VM_H
#define MW_SYMBOLS_JVM_VM_H

#include "base/table.h"
#include "base/vec.h"

/**
 * struct hotspot - one JVM
 * @blocks: the memory that has been read lately
 * @entries: the fields, types and constants of its tables, by the hashes of their names
 * @literals: the same, by the addresses of the names that were asked for
 * @is_misread: the current question has needed an entry that this JVM lacks
 * @library: where libjvm.so starts, up to @library_end
 * @moves_concurrently: its collector moves objects while the program runs
 * @classes: struct java_class, by address
 * @root: with @source_roots and @sources, see sources.c
 */
struct hotspot {
	int memory;
	struct mw_table blocks;
	struct mw_table entries;
	struct mw_table literals;
	bool is_misread;
	uint64_t library;
	uint64_t library_end;
	unsigned int version;
	bool has_narrow_references;
	bool has_narrow_classes;
	bool has_compact_headers;
	bool moves_concurrently;
	bool has_unbounded_heap;
	bool marks_cards_conditionally;
	bool has_all_positions;
	struct mw_table classes;
	bool has_stale_classes;
	int root;
	MW_DECLARE_VEC(char *) source_roots;
	struct mw_table sources;
};

/* @memory, @library and @library_end are set. False if it is no JVM that we understand. */
bool vm_load(struct hotspot *vm);
/* Begins a question, which may read only so much. What earlier ones have read is kept, unless it @is_outdated. */
void vm_begin(struct hotspot *vm, bool is_outdated);

/* What cannot be read gives zeroes. */
bool vm_read(struct hotspot *vm, uint64_t address, void *bytes, size_t size);
uint64_t vm_number(struct hotspot *vm, uint64_t address, size_t size);

static inline uint64_t vm_word(struct hotspot *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint64_t));
}

/* Whether the C string at @address is @text, which is short. */
bool vm_text_is(struct hotspot *vm, uint64_t address, const char *text);
/* One of HotSpot's variable-length numbers. It advances @address. */
uint32_t vm_packed(struct hotspot *vm, uint64_t *address);

/* A @name is a string literal such as "Klass::_super". Where versions differ, it lists alternatives: "a|b". */
bool vm_has(struct hotspot *vm, const char *name);
/* A field's offset, a static field's address, a type's size, or a constant. */
uint64_t vm_entry(struct hotspot *vm, const char *name);
/* The value of a field in the structure at @base, which is 0 for a static field. */
uint64_t vm_get(struct hotspot *vm, uint64_t base, const char *name);

#endif
