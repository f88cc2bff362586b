// SPDX-License-Identifier: GPL-2.0-only
/*
 * libdw's own lookups need .debug_aranges, which clang omits, and miss functions nested in other
 * entries, so the indexes are built here.
 */
#include <dwarf.h>

#include "symbols/dwarf/die.h"
#include "symbols/dwarf/dwo.h"
#include "symbols/dwarf/source_paths.h"
#include "symbols/dwarf/units.h"

#define MAX_BORROWING_BYTES 16

struct function_index {
	const struct mw_units *units;
	struct mw_spans *spans;
};

/* The functions that cover @address, outermost first. */
struct inline_chain {
	uint64_t address;
	int innermost_depth;
	int count;
	Dwarf_Die functions[MW_MAX_DIE_DEPTH];
};

static void add_ranges(const struct mw_units *units, struct mw_spans *spans, Dwarf_Die *die,
		       struct mw_span *span)
{
	Dwarf_Addr base;
	uint64_t offset;

	for (ptrdiff_t next = dwarf_ranges(die, 0, &base, &span->start, &span->end); next > 0;
	     next = dwarf_ranges(die, next, &base, &span->start, &span->end)) {
		/* Linkers leave discarded code at 0 or 1, from where it may overlap live code. */
		if (span->start > 1 &&
		    mw_file_code_offset(units->debug->file, span->start, &offset))
			mw_spans_add(spans, span);
	}
}

bool mw_units_load(struct mw_units *units)
{
	Dwarf *dwarf = mw_debug_dwarf(units->debug);
	Dwarf_CU *cursor = NULL;
	Dwarf_Die die;
	uint8_t type;

	if (!dwarf || units->indexed)
		return dwarf;
	while (!dwarf_get_units(dwarf, cursor, &cursor, NULL, &type, &die, NULL)) {
		struct mw_unit *unit;

		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		unit = mw_memdup(
			&(struct mw_unit){ die, die, .is_skeleton = type == DW_UT_skeleton },
			sizeof(*unit));
		*mw_vec_push(&units->list) = unit;
		/* For a skeleton without ranges, libdw would go looking for the .dwo file. */
		if (dwarf_hasattr(&die, DW_AT_high_pc) || dwarf_hasattr(&die, DW_AT_ranges))
			add_ranges(units, &units->spans, &die, &(struct mw_span){ .unit = unit });
	}
	mw_spans_sort(&units->spans);
	units->indexed = true;
	return true;
}

void mw_units_uninit(struct mw_units *units)
{
	mw_vec_for_each(unit, &units->list) {
		mw_vec_free(&(*unit)->functions.list);
		free(*unit);
	}
	mw_vec_free(&units->list);
	mw_vec_free(&units->spans.list);
}

static enum mw_walk_step visit_for_index(Dwarf_Die *die, int depth, void *arg)
{
	struct function_index *index = arg;

	if (dwarf_tag(die) == DW_TAG_subprogram)
		add_ranges(index->units, index->spans, die,
			   &(struct mw_span){ .die = dwarf_dieoffset(die) });
	return MW_WALK_ENTER;
}

Dwarf_Die *mw_unit_tree(struct mw_units *units, struct mw_unit *unit)
{
	Dwarf_Die whole;

	if (unit->is_skeleton) {
		unit->is_skeleton = false;
		unit->fault = mw_file_keep(units->debug->file,
					   mw_dwo_load(units->debug, &unit->die, &whole));
		if (!unit->fault)
			unit->tree = whole;
	}
	return &unit->tree;
}

struct mw_unit *mw_units_find(struct mw_units *units, uint64_t address)
{
	const struct mw_span *span =
		mw_units_load(units) ? mw_spans_find(&units->spans, address) : NULL;
	struct mw_unit *unit;

	if (!span)
		return NULL;
	unit = span->unit;
	if (!unit->indexed) {
		struct function_index index = { .units = units, .spans = &unit->functions };

		mw_die_walk(mw_unit_tree(units, unit), visit_for_index, &index);
		mw_spans_sort(&unit->functions);
		unit->indexed = true;
	}
	return unit;
}

bool mw_units_function(struct mw_units *units, uint64_t address, Dwarf_Die *function)
{
	const struct mw_unit *unit = mw_units_find(units, address);
	const struct mw_span *span = unit ? mw_spans_find(&unit->functions, address) : NULL;

	return span && dwarf_offdie(dwarf_cu_getdwarf(unit->tree.cu), span->die, function);
}

/* Each function added is deeper than the last, so the depth limit bounds the chain. */
static enum mw_walk_step visit_for_chain(Dwarf_Die *die, int depth, void *arg)
{
	struct inline_chain *chain = arg;

	if (depth <= chain->innermost_depth)
		return MW_WALK_STOP;

	switch (dwarf_tag(die)) {
	case DW_TAG_inlined_subroutine:
		if (dwarf_haspc(die, chain->address) <= 0)
			return MW_WALK_SKIP;
		chain->functions[chain->count++] = *die;
		chain->innermost_depth = depth;
		return MW_WALK_ENTER;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return MW_WALK_ENTER;
	default:
		return MW_WALK_SKIP;
	}
}

static const char *keep_path(struct mw_units *units, struct mw_unit *unit, const char *file)
{
	Dwarf_Attribute value;
	const char *directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &value));

	return file ? mw_file_keep(units->debug->file, mw_source_path(directory, file)) : NULL;
}

static void locate_by_line_table(struct mw_units *units, struct mw_unit *unit, uint64_t address,
				 struct mw_source_frame *frame)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line, column;

	if (!row || dwarf_lineno(row, &line))
		return;
	frame->file = keep_path(units, unit, dwarf_linesrc(row, NULL, NULL));
	frame->line = line > 0 ? line : 0;
	frame->column = !dwarf_linecol(row, &column) && column > 0 ? column : 0;
}

static int frames_at(struct mw_units *units, uint64_t address, struct mw_source_frame *frames,
		     Dwarf_Die *innermost)
{
	struct mw_unit *unit = mw_units_find(units, address);
	struct inline_chain chain = { .address = address, .count = 1 };

	if (!unit)
		return 0;
	frames[0] = (struct mw_source_frame){ .language = mw_die_language(&unit->tree),
					      .fault = unit->fault };
	locate_by_line_table(units, unit, address, &frames[0]);

	/* Assembly, and units whose .dwo file is missing, have lines but no functions. */
	if (!mw_units_function(units, address, &chain.functions[0]))
		return frames[0].file ? 1 : 0;

	mw_die_walk(&chain.functions[0], visit_for_chain, &chain);
	*innermost = chain.functions[chain.count - 1];
	for (int i = 0; i < chain.count; i++) {
		Dwarf_Die *die = &chain.functions[chain.count - 1 - i];

		frames[i].function = mw_file_keep(units->debug->file, mw_die_function_name(die));
		frames[i].language = mw_die_language(die);
		frames[i].wrapper = mw_die_is_wrapper(die);
		if (i + 1 < chain.count)
			frames[i + 1] = (struct mw_source_frame){
				.file = keep_path(units, unit, mw_die_file(die, DW_AT_call_file)),
				.line = mw_die_number(die, DW_AT_call_line),
				.column = mw_die_number(die, DW_AT_call_column),
			};
	}
	return chain.count;
}

int mw_units_frames(struct mw_units *units, uint64_t address, struct mw_source_frame *frames)
{
	struct mw_source_frame later[MW_MAX_DIE_DEPTH];
	Dwarf_Die function = {}, other;
	int count = frames_at(units, address, frames, &function);

	/* LLVM gives line 0 to an instruction that it merged from several. The code after it uses its result. */
	for (uint64_t next = address + 1;
	     function.addr && frames->file && !frames->line &&
	     next < address + MAX_BORROWING_BYTES && dwarf_haspc(&function, next) > 0;
	     next++) {
		int nr_inlined = frames_at(units, next, later, &other) - count;

		if (nr_inlined >= 0 && later[nr_inlined].line) {
			frames->file = later[nr_inlined].file;
			frames->line = later[nr_inlined].line;
		}
	}
	return count;
}
