// SPDX-License-Identifier: GPL-2.0-only
/* The symboliser for Go: code from the runtime's own table, and data from DWARF if it is there. */
#include <fcntl.h>

#include "base/text.h"
#include "symbols/dwarf/identify/inquiry.h"
#include "symbols/go/arch.h"
#include "symbols/go/names.h"
#include "symbols/go/parts.h"

static const struct mw_symboliser *const base = &mw_dwarf_symboliser;

static const struct mw_dialect dialect = {
	.language = MW_LANGUAGE_GO,
	.revise_type = mw_go_revise_type,
	.name_local = mw_go_name_local,
	.name_global = mw_go_name_global,
	.revise_function = mw_go_revise_function,
	.result_of = mw_go_result_of,
	.find_captures = mw_go_find_captures,
};

static struct mw_go *go_of(struct mw_symbols *symbols)
{
	return mw_go_of(mw_dwarf_of(symbols));
}

static void close_file(struct mw_symbols *symbols)
{
	struct mw_go *go = go_of(symbols);
	void *known;

	mw_table_for_each(known, &go->blocks)
		free(known);
	mw_table_free(&go->blocks);
	mw_table_for_each(known, &go->packages)
		free(known);
	mw_table_free(&go->packages);
	mw_vec_free(&go->described);
	mw_go_contents_uninit(&go->contents);
	mw_dwarf_uninit(&go->dwarf);
	free(go);
}

static bool has_go_code(int fd)
{
	struct mw_mapped_file file = {};
	uint64_t address;
	bool found = mw_elf_open(&file.main, fcntl(fd, F_DUPFD_CLOEXEC, 0)) &&
		     (mw_go_find_section(&file, ".go.buildinfo", &address) ||
		      mw_go_find_section(&file, ".gopclntab", &address));

	mw_elf_close(&file.main);
	return found;
}

static struct mw_symbols *open_file(int fd, const char *path, int root)
{
	struct mw_go *go = mw_zalloc(sizeof(*go));

	if (!has_go_code(fd) || !mw_dwarf_init(&go->dwarf, fd, path, root)) {
		free(go);
		return NULL;
	}
	go->dwarf.file.dialect = &dialect;
	go->contents.file = &go->dwarf.file;
	go->table.contents = &go->contents;
	return &go->dwarf.file.symbols;
}

static enum mw_debug_info debug_info(struct mw_symbols *symbols)
{
	return base->debug_info(symbols);
}

static int frames_at(struct mw_symbols *symbols, uint64_t offset, struct mw_source_frame *frames,
		     int max)
{
	struct mw_go *go = go_of(symbols);
	uint64_t address;

	if (!mw_file_code_address(&go->dwarf.file, offset, &address))
		return 0;
	return mw_go_frames(go, address, frames, max) ?: base->frames(symbols, offset, frames, max);
}

static bool find_go_function(struct mw_go *go, uint64_t offset, uint64_t *address,
			     struct mw_go_function *function)
{
	return mw_file_code_address(&go->dwarf.file, offset, address) &&
	       mw_pclntab_find(&go->table, *address, function);
}

static bool function_offset(struct mw_symbols *symbols, uint64_t offset, uint64_t *distance)
{
	struct mw_go_function function;
	uint64_t address;

	if (!find_go_function(go_of(symbols), offset, &address, &function))
		return base->function_offset(symbols, offset, distance);
	*distance = address - function.entry;
	return true;
}

static uint64_t find_function(struct mw_symbols *symbols, const char *name)
{
	return base->find_function(symbols, name);
}

static bool unwind(struct mw_symbols *symbols, uint64_t offset, const struct mw_stack_copy *stack,
		   struct mw_frame_regs *regs)
{
	struct mw_go *go = go_of(symbols);
	struct mw_go_function function;
	uint64_t address, size;

	if (!find_go_function(go, offset, &address, &function))
		return base->unwind(symbols, offset, stack, regs);
	return go->dwarf.file.machine == mw_elf_machine &&
	       mw_pclntab_frame_size(&go->table, &function, address, &size) &&
	       mw_arch_leave_go_frame(size, stack, regs);
}

/* The symbol of the package variable at @offset, or NULL. Those of C have no package. */
static const char *variable_at(struct mw_go *go, uint64_t offset)
{
	const struct mw_span *span = NULL;
	uint64_t address;

	if (mw_file_data_address(&go->dwarf.file, offset, &address))
		span = mw_spans_find(mw_symtab_variables(&go->dwarf.symtab), address);
	return span && mw_go_package_length(span->name) ? span->name : NULL;
}

static struct mw_stretch stretch_around(struct mw_symbols *symbols, uint64_t offset)
{
	struct mw_stretch stretch = base->stretch(symbols, offset);
	const char *name = stretch.name ? variable_at(go_of(symbols), offset) : NULL;

	if (name)
		stretch.name = mw_go_variable_name(go_of(symbols), name);
	return stretch;
}

static bool global_at(struct mw_symbols *symbols, uint64_t offset, uint64_t used_at,
		      struct mw_datum *datum)
{
	return base->global(symbols, offset, used_at, datum);
}

/* The code shows which slice an element is of, and the slice's own value which element it is. */
static void find_index(const struct mw_use *use, const struct mw_activation *frame,
		       struct mw_datum *element)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(frame->symbols);
	uint64_t address, start = use->address - element->offset, first;

	if (!dwarf || !mw_file_code_address(&dwarf->file, frame->offset, &address))
		return;
	mw_vec_for_each(local, &mw_locals_at(&dwarf->variables, address)->list) {
		if (local->offset || !(frame->regs.known >> local->base & 1) ||
		    !mw_type_is_slice(local->type) || !mw_text_equal(local->name, element->holder))
			continue;
		first = frame->regs.value[local->base] + local->displacement;
		if ((local->in_memory && !mw_stack_read(use->stack, first, &first)) ||
		    start - first > UINT32_MAX || (start - first) % element->type->size)
			continue;
		element->index = (start - first) / element->type->size;
		element->index_known = true;
	}
}

static void name_by_access(const struct mw_use *use, struct mw_datum *best)
{
	const struct mw_activations *frames = use->frames;

	base->name_by_access(use, best);
	if (!best->type || !best->type->size || best->type->language != MW_LANGUAGE_GO ||
	    !best->type->owner || best->type->owner->symboliser != &mw_go_symboliser)
		return;
	for (unsigned int i = 0; i < frames->count; i++)
		if (best->in_array && best->holder && !best->index_known && !best->vague)
			find_index(use, &frames->items[i], best);
	mw_go_find_block(go_of((struct mw_symbols *)best->type->owner), use->address, best);
}

static void name_by_allocation_site(const struct mw_use *use, struct mw_datum *best)
{
	base->name_by_allocation_site(use, best);
}

const struct mw_symboliser mw_go_symboliser = {
	.base = &mw_dwarf_symboliser,
	.open = open_file,
	.close = close_file,
	.debug_info = debug_info,
	.frames = frames_at,
	.function_offset = function_offset,
	.find_function = find_function,
	.unwind = unwind,
	.stretch = stretch_around,
	.global = global_at,
	.name_by_access = name_by_access,
	.name_by_allocation_site = name_by_allocation_site,
};
