// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "symbols/jvm/vm.h"

#define BLOCK_SIZE 2048
#define MAX_BLOCKS 4096
#define MAX_NAME 128
#define MAX_ENTRIES 8192
#define MAX_SEGMENTS 32
#define MAX_DYNAMIC_TAGS 128
/* JDK 8 has a very different heap and class layout. */
#define OLDEST_VERSION 11
/* From this version on, no packed number has a byte of zero. */
#define ZERO_FREE_VERSION 20
#define EXPORT_PREFIX "gHotSpotVM"

struct entry {
	uint64_t value;
	unsigned int size;
};

void vm_begin(struct hotspot *vm, bool is_outdated)
{
	void *block;

	vm->is_misread = false;
	if (!is_outdated && vm->blocks.count < MAX_BLOCKS / 2)
		return;
	mw_table_for_each(block, &vm->blocks)
		free(block);
	mw_table_free(&vm->blocks);
}

struct block {
	bool is_readable;
	uint8_t bytes[BLOCK_SIZE];
};

static const struct block *block_at(struct hotspot *vm, uint64_t start)
{
	struct block *block = mw_table_get(&vm->blocks, start);

	if (block || vm->blocks.count == MAX_BLOCKS || !start)
		return block;
	block = mw_must(malloc(sizeof(*block)));
	block->is_readable =
		pread(vm->memory, block->bytes, BLOCK_SIZE, (off_t)start) == BLOCK_SIZE;
	mw_table_set(&vm->blocks, start, block);
	return block;
}

bool vm_read(struct hotspot *vm, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		size_t within = (address + done) % BLOCK_SIZE;
		const struct block *block = block_at(vm, address + done - within);

		if (!block || !block->is_readable) {
			memset(bytes, 0, size);
			return false;
		}
		step = min(size - done, BLOCK_SIZE - within);
		memcpy((char *)bytes + done, block->bytes + within, step);
	}
	return true;
}

uint64_t vm_number(struct hotspot *vm, uint64_t address, size_t size)
{
	uint64_t number = 0;

	vm_read(vm, address, &number, min(size, sizeof(number)));
	return number;
}

static char *read_name(struct hotspot *vm, uint64_t address, char name[MAX_NAME])
{
	size_t first = min(MAX_NAME - 1, BLOCK_SIZE - address % BLOCK_SIZE);

	/* The next block may be unreadable, if the name ends in this one. */
	vm_read(vm, address, name, first);
	if (!memchr(name, '\0', first))
		vm_read(vm, address + first, name + first, MAX_NAME - 1 - first);
	name[MAX_NAME - 1] = '\0';
	return name;
}

bool vm_text_is(struct hotspot *vm, uint64_t address, const char *text)
{
	char name[MAX_NAME];

	return !strcmp(read_name(vm, address, name), text);
}

/* Pack200's UNSIGNED5: each byte from 192 up is followed by another, which counts 64 times as much. */
uint32_t vm_packed(struct hotspot *vm, uint64_t *address)
{
	uint32_t excluded = vm->version >= ZERO_FREE_VERSION, sum = 0;

	for (unsigned int i = 0; i < 5; i++) {
		uint32_t byte = vm_number(vm, (*address)++, 1);

		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

static const struct entry *find_entry(const struct hotspot *vm, const char *name)
{
	const struct entry *entry = NULL;

	while (!entry && *name) {
		uint64_t key = 0;

		for (; *name && *name != '|'; name++)
			key = mw_hash(key, (unsigned char)*name);
		entry = mw_table_get(&vm->entries, key);
		name += *name == '|';
	}
	return entry;
}

static void add_entry(struct hotspot *vm, const char *name, uint64_t value, unsigned int size)
{
	if (!find_entry(vm, name))
		mw_table_set(&vm->entries, mw_hash_text(0, name),
			     mw_memdup(&(struct entry){ value, size }, sizeof(struct entry)));
}

/* Hashing the names again and again would be most of the reader's work. */
static const struct entry *find_literal(struct hotspot *vm, const char *name)
{
	const struct entry *entry = mw_table_get(&vm->literals, (uintptr_t)name);

	if (entry)
		return entry;
	entry = find_entry(vm, name);
	if (entry)
		mw_table_set(&vm->literals, (uintptr_t)name, (void *)entry);
	return entry;
}

bool vm_has(struct hotspot *vm, const char *name)
{
	return find_literal(vm, name);
}

uint64_t vm_entry(struct hotspot *vm, const char *name)
{
	const struct entry *entry = find_literal(vm, name);

	vm->is_misread |= !entry;
	return entry ? entry->value : 0;
}

uint64_t vm_get(struct hotspot *vm, uint64_t base, const char *name)
{
	const struct entry *entry = find_literal(vm, name);

	vm->is_misread |= !entry || !entry->size;
	return entry ? vm_number(vm, base + entry->value, entry->size) : 0;
}

/* The value of a tag in the library's dynamic section. glibc relocates it there, and musl does not. */
static uint64_t dynamic_address(struct hotspot *vm, int64_t wanted)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment = {};
	Elf64_Dyn tag;

	vm_read(vm, vm->library, &header, sizeof(header));
	for (unsigned int i = 0;
	     i < min(header.e_phnum, MAX_SEGMENTS) && segment.p_type != PT_DYNAMIC; i++)
		vm_read(vm, vm->library + header.e_phoff + i * sizeof(segment), &segment,
			sizeof(segment));
	for (unsigned int i = 0; segment.p_type == PT_DYNAMIC && i < MAX_DYNAMIC_TAGS; i++) {
		vm_read(vm, vm->library + segment.p_vaddr + i * sizeof(tag), &tag, sizeof(tag));
		if (tag.d_tag == wanted)
			return tag.d_un.d_ptr + (tag.d_un.d_ptr < vm->library ? vm->library : 0);
		if (tag.d_tag == DT_NULL)
			break;
	}
	return 0;
}

/* From memory, since the file may be out of reach. Linkers put the names after the symbols. */
static void load_exports(struct hotspot *vm)
{
	uint64_t symbols = dynamic_address(vm, DT_SYMTAB), names = dynamic_address(vm, DT_STRTAB);
	size_t count = min(mw_since(names, symbols) / sizeof(Elf64_Sym), MAX_ENTRIES);
	char name[MAX_NAME];
	Elf64_Sym symbol;

	for (size_t i = 0; i < count; i++) {
		vm_read(vm, symbols + i * sizeof(symbol), &symbol, sizeof(symbol));
		if (symbol.st_value && symbol.st_name < vm->library_end - vm->library &&
		    mw_text_starts_with(read_name(vm, names + symbol.st_name, name), EXPORT_PREFIX))
			add_entry(vm, name, vm_word(vm, vm->library + symbol.st_value), 0);
	}
}

/* One row of the table of that @kind, such as "Struct". Further exports tell where its columns are. */
struct row {
	struct hotspot *vm;
	const char *kind;
	uint64_t address;
};

static uint64_t export_of(const struct row *row, const char *infix, const char *suffix)
{
	const struct entry *entry;
	char name[MAX_NAME];

	snprintf(name, sizeof(name), EXPORT_PREFIX "%s%s%s", row->kind, infix, suffix);
	entry = find_entry(row->vm, name);
	row->vm->is_misread |= !entry;
	return entry ? entry->value : 0;
}

static uint64_t column(const struct row *row, const char *name, size_t size)
{
	return vm_number(row->vm, row->address + export_of(row, name, "Offset"), size);
}

static char *text_column(const struct row *row, const char *name, char text[MAX_NAME])
{
	return read_name(row->vm, column(row, name, sizeof(uint64_t)), text);
}

static void take_type(const struct row *row, const char *name)
{
	add_entry(row->vm, name, column(row, "EntrySize", sizeof(uint64_t)), 0);
}

static void take_int(const struct row *row, const char *name)
{
	add_entry(row->vm, name, (int32_t)column(row, "EntryValue", sizeof(int32_t)), 0);
}

static void take_long(const struct row *row, const char *name)
{
	add_entry(row->vm, name, column(row, "EntryValue", sizeof(uint64_t)), 0);
}

/* 0 unless a field of this type can be read as a number. */
static unsigned int width_of(const struct hotspot *vm, const char *type)
{
	const struct entry *entry;

	if (!*type || strchr(type, '*'))
		return sizeof(uint64_t);
	while (mw_text_starts_with(type, "const ") || mw_text_starts_with(type, "volatile "))
		type = strchr(type, ' ') + 1;
	entry = find_entry(vm, type);
	return entry && entry->value <= sizeof(uint64_t) ? entry->value : 0;
}

static void take_field(const struct row *row, const char *owner)
{
	bool is_static = column(row, "EntryIsStatic", sizeof(int32_t));
	char text[MAX_NAME];
	char *name = mw_format("%s::%s", owner, text_column(row, "EntryFieldName", text));

	add_entry(row->vm, name,
		  column(row, is_static ? "EntryAddress" : "EntryOffset", sizeof(uint64_t)),
		  width_of(row->vm, text_column(row, "EntryTypeString", text)));
	free(name);
}

static void load_table(struct hotspot *vm, const char *kind, const char *name_column,
		       void (*take)(const struct row *row, const char *name))
{
	struct row row = { vm, kind };
	uint64_t stride = export_of(&row, "Entry", "ArrayStride");
	char name[MAX_NAME];

	row.address = export_of(&row, "s", "");
	for (size_t i = 0; i < MAX_ENTRIES && *text_column(&row, name_column, name); i++) {
		take(&row, name);
		row.address += stride;
	}
}

static void load_flags(struct hotspot *vm)
{
	const struct {
		const char *name;
		bool *value;
	} wanted[] = {
		{ "UseCompressedOops", &vm->has_narrow_references },
		{ "UseCompressedClassPointers", &vm->has_narrow_classes },
		{ "UseCompactObjectHeaders", &vm->has_compact_headers },
		{ "UseShenandoahGC", &vm->moves_concurrently },
		{ "UseZGC", &vm->moves_concurrently },
		{ "UseZGC", &vm->has_unbounded_heap },
		{ "UseCondCardMark", &vm->marks_cards_conditionally },
		{ "UseG1GC", &vm->marks_cards_conditionally },
		{ "DebugNonSafepoints", &vm->has_all_positions },
	};
	uint64_t flag = vm_get(vm, 0, "JVMFlag::flags"), count = vm_get(vm, 0, "JVMFlag::numFlags");
	char name[MAX_NAME];

	for (size_t i = 0; i < min(count, MAX_ENTRIES); i++, flag += vm_entry(vm, "JVMFlag")) {
		read_name(vm, vm_get(vm, flag, "JVMFlag::_name"), name);
		for (size_t k = 0; k < ARRAY_SIZE(wanted); k++)
			if (!strcmp(name, wanted[k].name))
				*wanted[k].value |=
					vm_number(vm, vm_get(vm, flag, "JVMFlag::_addr"), 1);
	}
}

bool vm_load(struct hotspot *vm)
{
	load_exports(vm);
	load_table(vm, "Type", "EntryTypeName", take_type);
	load_table(vm, "Struct", "EntryTypeName", take_field);
	load_table(vm, "IntConstant", "EntryName", take_int);
	load_table(vm, "LongConstant", "EntryName", take_long);
	load_flags(vm);
	vm->version = vm_get(vm, 0, "Abstract_VM_Version::_vm_major_version");
	return !vm->is_misread && vm->version >= OLDEST_VERSION;
}
