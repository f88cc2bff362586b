// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <unistd.h>

#include "symbols/dwarf/dialect.h"

#define MAX_FUNCTION_BYTES (256 << 10)
#define STUB_BYTES 16

/* The only form of .eh_frame_hdr that linkers write. Addresses count from its start. */
struct frame_index {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t frames;
	uint32_t count;
};

struct frame_entry {
	int32_t start;
	int32_t frame;
};

static bool read_exactly(const struct mw_mapped_file *file, void *to, size_t size, uint64_t offset)
{
	return pread(file->main.fd, to, size, (off_t)offset) == (ssize_t)size;
}

/* A stripped library still lists its hidden functions, for unwinding. */
static bool bounds_by_frame_index(const struct mw_mapped_file *file, uint64_t address,
				  uint64_t *start, uint64_t *end)
{
	const GElf_Phdr *segment = &file->frame_index;
	struct frame_entry entry;
	struct frame_index index;

	*start = *end = 0;
	if (!segment->p_filesz || !read_exactly(file, &index, sizeof(index), segment->p_offset) ||
	    index.count_encoding != DW_EH_PE_udata4 ||
	    index.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (uint64_t low = 0, high = index.count; low < high;) {
		uint64_t middle = (low + high) / 2, found;

		if (!read_exactly(file, &entry, sizeof(entry),
				  segment->p_offset + sizeof(index) + middle * sizeof(entry)))
			return false;
		found = segment->p_vaddr + entry.start;
		if (found <= address) {
			*start = found;
			low = middle + 1;
		} else {
			*end = found;
			high = middle;
		}
	}
	return *start && *end;
}

static void decode(const struct mw_mapped_file *file, uint64_t start, uint64_t size,
		   struct mw_function *function)
{
	uint8_t *code = mw_zalloc(size);
	struct mw_step step;
	uint64_t offset;

	if (file->machine == mw_elf_machine && mw_file_code_offset(file, start, &offset) &&
	    read_exactly(file, code, size, offset))
		for (size_t at = 0; mw_arch_step(code + at, size - at, start + at, &step);
		     at += step.length)
			*mw_vec_push(&function->steps) = step;
	free(code);
}

static void link_jumps(struct mw_function *function)
{
	for (size_t i = function->steps.count; i--;) {
		struct mw_step *jump = &function->steps.items[i];
		struct mw_step *to = mw_function_step(function, jump->target);

		if (to && jump->target && !jump->call && to->address == jump->target) {
			jump->next_jump = to->jumped_from;
			to->jumped_from = jump;
		}
	}
}

const struct mw_function *mw_function_at(struct mw_decoded_code *code, uint64_t address)
{
	const struct mw_span *symbol = mw_spans_find(mw_symtab_functions(code->symtab), address);
	uint64_t start = symbol ? symbol->start : 0, end = symbol ? symbol->end : 0;
	struct mw_function *function;

	if ((!symbol && !bounds_by_frame_index(code->file, address, &start, &end)) ||
	    end - start > MAX_FUNCTION_BYTES)
		return NULL;
	function = mw_table_get(&code->functions, start);
	if (function)
		return function;

	function = mw_zalloc(sizeof(*function));
	mw_table_set(&code->functions, start, function);
	decode(code->file, start, end - start, function);
	link_jumps(function);
	function->argument_registers = mw_argument_registers;
	if (code->file->dialect && function->steps.count)
		code->file->dialect->revise_function(mw_dwarf_of_file(code->file), function);
	return function;
}

static int holds_address(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct mw_step *step = item;

	return address < step->address ? -1 : address >= step->address + step->length;
}

struct mw_step *mw_function_step(const struct mw_function *function, uint64_t address)
{
	if (!function || !function->steps.count)
		return NULL;
	return bsearch(&address, function->steps.items, function->steps.count,
		       sizeof(struct mw_step), holds_address);
}

bool mw_is_stub(const struct mw_mapped_file *file, uint64_t address)
{
	struct mw_function stub = {};
	bool found = false;

	decode(file, address, STUB_BYTES, &stub);
	mw_vec_for_each(step, &stub.steps) {
		found = step->through_table;
		if (!step->goes_on || step->written)
			break;
	}
	mw_vec_free(&stub.steps);
	return found;
}

void mw_decoded_code_uninit(struct mw_decoded_code *code)
{
	struct mw_function *function;

	mw_table_for_each(function, &code->functions) {
		mw_vec_free(&function->steps);
		free(function);
	}
	mw_table_free(&code->functions);
}
