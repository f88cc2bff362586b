// SPDX-License-Identifier: GPL-2.0-only
/* The symboliser for ELF files, with or without DWARF. */
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/identify/inquiry.h"
#include "symbols/dwarf/source_paths.h"
#include "symbols/short_name.h"

bool mw_dwarf_init(struct mw_dwarf *dwarf, int fd, const char *path, int root)
{
	if (!mw_file_open(&dwarf->file, fd, path)) {
		mw_file_close(&dwarf->file);
		return false;
	}
	mw_debug_init(&dwarf->debug, &dwarf->file, path, root);
	dwarf->symtab = (struct mw_symtab){ &dwarf->debug };
	dwarf->units = (struct mw_units){ &dwarf->debug };
	dwarf->types = (struct mw_types){ &dwarf->file };
	dwarf->variables = (struct mw_variables){ &dwarf->units, &dwarf->symtab, &dwarf->types };
	dwarf->code = (struct mw_decoded_code){ &dwarf->file, &dwarf->symtab };
	return true;
}

void mw_dwarf_uninit(struct mw_dwarf *dwarf)
{
	mw_decoded_code_uninit(&dwarf->code);
	mw_variables_uninit(&dwarf->variables);
	mw_types_uninit(&dwarf->types);
	mw_units_uninit(&dwarf->units);
	mw_symtab_uninit(&dwarf->symtab);
	mw_debug_uninit(&dwarf->debug);
	mw_file_close(&dwarf->file);
}

static struct mw_symbols *open_file(int fd, const char *path, int root)
{
	struct mw_dwarf *dwarf = mw_zalloc(sizeof(*dwarf));

	if (mw_dwarf_init(dwarf, fd, path, root))
		return &dwarf->file.symbols;
	free(dwarf);
	return NULL;
}

static void close_file(struct mw_symbols *symbols)
{
	mw_dwarf_uninit(mw_dwarf_of(symbols));
	free(mw_dwarf_of(symbols));
}

static enum mw_debug_info debug_info(struct mw_symbols *symbols)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);

	if (mw_units_load(&dwarf->units))
		return dwarf->units.list.count ? MW_DEBUG_INFO_PRESENT : MW_DEBUG_INFO_DAMAGED;
	if (mw_elf_has_debug_section(mw_debug_file(&dwarf->debug)->elf, "info"))
		return MW_DEBUG_INFO_DAMAGED;
	return dwarf->debug.fault ?: MW_DEBUG_INFO_ABSENT;
}

/* Without DWARF there is one frame, from the symbol table; without a symbol, none. */
static int frames_at(struct mw_symbols *symbols, uint64_t offset, struct mw_source_frame *frames,
		     int max)
{
	struct mw_source_frame all[MW_MAX_DIE_DEPTH], symbol = {};
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	uint64_t address;
	int count, kept;

	if (!mw_file_code_address(&dwarf->file, offset, &address))
		return 0;
	count = mw_units_frames(&dwarf->units, address, all);
	/* A runtime's debug info has its internal names, and its symbols those that programs call. */
	if ((!count || !all[count - 1].function || symbols->is_runtime) &&
	    mw_symtab_frame(&dwarf->symtab, address, &symbol)) {
		if (!count)
			all[count++] = symbol;
		all[count - 1].function = symbol.function;
	}
	kept = min(count, max);
	for (int i = 0; i < kept; i++) {
		frames[i] = all[count - kept + i];
		frames[i].system = symbols->is_runtime || mw_is_system_frame(&frames[i]);
		frames[i].function = mw_file_keep(
			&dwarf->file, mw_short_name(frames[i].function, frames[i].language));
	}
	return kept;
}

static bool function_offset(struct mw_symbols *symbols, uint64_t offset, uint64_t *distance)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	const struct mw_span *function;
	uint64_t address;

	if (!mw_file_code_address(&dwarf->file, offset, &address))
		return false;
	function = mw_spans_find(mw_symtab_functions(&dwarf->symtab), address);
	*distance = function ? address - function->start : 0;
	return function;
}

static uint64_t find_function(struct mw_symbols *symbols, const char *name)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	const struct mw_spans *functions = mw_symtab_functions(&dwarf->symtab);
	uint64_t offset;

	mw_vec_for_each(span, &functions->list)
		if (!strcmp(span->name, name) && !span->indirect &&
		    mw_file_code_offset(&dwarf->file, span->start, &offset))
			return offset;
	return 0;
}

static bool unwind(struct mw_symbols *symbols, uint64_t offset, const struct mw_stack_copy *stack,
		   struct mw_frame_regs *regs)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	Dwarf_Frame *rules;
	uint64_t address;
	bool found;

	if (dwarf->file.machine != mw_elf_machine ||
	    !mw_file_code_address(&dwarf->file, offset, &address))
		return false;
	rules = mw_debug_frame_rules(&dwarf->debug, address);
	found = rules && mw_arch_unwind(rules, stack, regs);
	free(rules);
	return found;
}

/* Shrinks @stretch around @offset, so that it stops at @boundary. @position is @offset in its terms. */
static void stop_at(struct mw_stretch *stretch, uint64_t offset, uint64_t position,
		    uint64_t boundary)
{
	if (boundary <= position)
		stretch->first = offset - min(offset - stretch->first, position - boundary);
	else
		stretch->last = offset + min(stretch->last - offset, boundary - position - 1);
}

static struct mw_stretch stretch_around(struct mw_symbols *symbols, uint64_t offset)
{
	struct mw_stretch stretch = { 0, UINT64_MAX };
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	struct mw_variable variable = {};
	uint64_t address = offset;

	stretch.is_static = mw_file_data_address(&dwarf->file, offset, &address);
	mw_vec_for_each(segment, &dwarf->file.segments) {
		stop_at(&stretch, offset, offset, segment->p_offset);
		stop_at(&stretch, offset, address, segment->p_vaddr);
		stop_at(&stretch, offset, address, segment->p_vaddr + segment->p_memsz);
	}
	if (stretch.is_static) {
		const struct mw_spans *variables = mw_symtab_variables(&dwarf->symtab);

		mw_vec_for_each(span, &variables->list) {
			stop_at(&stretch, offset, address, span->start);
			stop_at(&stretch, offset, address, span->end);
		}
		mw_symtab_variable(&dwarf->symtab, address, &variable);
	}
	stretch.name = variable.name;
	stretch.size = variable.size;
	stretch.start = offset - variable.offset;
	return stretch;
}

static bool global_at(struct mw_symbols *symbols, uint64_t offset, uint64_t used_at,
		      struct mw_datum *datum)
{
	struct mw_dwarf *dwarf = mw_dwarf_of(symbols);
	uint64_t address, code = 0;

	mw_file_code_address(&dwarf->file, used_at, &code);
	return mw_file_data_address(&dwarf->file, offset, &address) &&
	       mw_global_at(&dwarf->variables, address, code, datum);
}

static void name_by_access(const struct mw_use *use, struct mw_datum *best)
{
	mw_identify_by_code(use, best);
	mw_identify_by_values(use, best);
}

const struct mw_symboliser mw_dwarf_symboliser = {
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
	.name_by_allocation_site = mw_identify_by_allocation,
};
