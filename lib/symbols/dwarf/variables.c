// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "base/hash.h"
#include "symbols/dwarf/dialect.h"
#include "symbols/dwarf/flow.h"
#include "symbols/dwarf/fortran.h"
#include "symbols/dwarf/source_paths.h"
#include "symbols/dwarf/variables.h"

#define MAX_LOCALS 512
#define MAX_OUTER_SCOPES 8

struct block_search {
	uint64_t start;
	Dwarf_Die block;
};

/* A search of one @unit includes its functions' static variables. With NULL, it is of all units. */
struct global_search {
	struct mw_table *globals;
	const struct mw_unit *unit;
};

/**
 * struct scope_search - collects the locals at one instruction
 * @base: the function's frame base, as the place of a variable at offset 0 from it
 */
struct scope_search {
	struct mw_variables *variables;
	uint64_t address;
	struct mw_local base;
	bool has_base;
	struct mw_locals *locals;
};

static uint64_t global_key(const struct mw_unit *unit, uint64_t address)
{
	return mw_hash((uintptr_t)unit, address);
}

/* A COMMON block starts with its first variable. */
static bool find_start(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Die first;

	if (dwarf_tag(die) == DW_TAG_common_block)
		return !dwarf_child(die, &first) && mw_die_static_address(&first, address);
	return dwarf_tag(die) == DW_TAG_variable && mw_die_static_address(die, address);
}

static enum mw_walk_step visit_for_globals(Dwarf_Die *die, int depth, void *arg)
{
	const struct global_search *search = arg;
	uint64_t address;

	if (find_start(die, &address) && address) {
		uint64_t key = global_key(search->unit, address);

		if (!mw_table_get(search->globals, key))
			mw_table_set(search->globals, key, mw_memdup(die, sizeof(*die)));
	}
	return search->unit || dwarf_tag(die) == DW_TAG_namespace ||
			       dwarf_tag(die) == DW_TAG_module ?
		       MW_WALK_ENTER :
		       MW_WALK_SKIP;
}

/*
 * Walking every unit of a large program takes long, so the one that uses the variable goes first.
 * Each search has keys of its own, so that an answer never depends on earlier questions.
 */
static Dwarf_Die *find_global(struct mw_variables *variables, uint64_t start, uint64_t used_at)
{
	struct mw_unit *user = mw_units_find(variables->units, used_at);
	struct mw_table *globals = &variables->globals;
	Dwarf_Die *die;

	if (!mw_units_load(variables->units))
		return NULL;
	if (user && !mw_table_get(&variables->searched, (uintptr_t)user)) {
		mw_table_set(&variables->searched, (uintptr_t)user, user);
		mw_die_walk(&user->tree, visit_for_globals,
			    &(struct global_search){ globals, user });
	}
	die = mw_table_get(globals, global_key(user, start));
	if (!die && !variables->searched_all) {
		variables->searched_all = true;
		mw_vec_for_each(unit, &variables->units->list)
			mw_die_walk(mw_unit_tree(variables->units, *unit), visit_for_globals,
				    &(struct global_search){ globals });
	}
	return die ?: mw_table_get(globals, global_key(NULL, start));
}

static enum mw_walk_step visit_for_block(Dwarf_Die *die, int depth, void *arg)
{
	struct block_search *search = arg;
	uint64_t address;

	if (dwarf_tag(die) == DW_TAG_common_block && find_start(die, &address) &&
	    address == search->start)
		search->block = *die;
	return dwarf_tag(die) == DW_TAG_lexical_block ? MW_WALK_ENTER : MW_WALK_SKIP;
}

/* Each procedure may divide a COMMON block into other variables, so the one that uses it decides. */
static struct mw_datum common_block_at(struct mw_variables *variables, Dwarf_Die *any,
				       uint64_t start, uint64_t used_at)
{
	struct block_search search = { start };
	bool in_scope;
	struct mw_datum datum = { .is_variable = true };
	Dwarf_Die scope;

	in_scope = mw_units_function(variables->units, used_at, &scope);
	for (int i = 0; in_scope && !search.block.addr && i < MAX_OUTER_SCOPES; i++) {
		mw_die_walk(&scope, visit_for_block, &search);
		in_scope = mw_die_parent_scope(&scope, &scope);
	}
	datum.type = mw_type_from(variables->types, search.block.addr ? &search.block : any);
	datum.holder = datum.type->name ? strchr(datum.type->name, '/') : "//";
	datum.declared = datum.type->declared;
	return datum;
}

bool mw_global_at(struct mw_variables *variables, uint64_t address, uint64_t used_at,
		  struct mw_datum *datum)
{
	const struct mw_mapped_file *file = variables->types->file;
	struct mw_variable variable;
	Dwarf_Die *die;

	if (!mw_symtab_variable(variables->symtab, address, &variable))
		return false;
	die = find_global(variables, address - variable.offset, used_at);
	if (!die || !dwarf_diename(die))
		return false;
	if (dwarf_tag(die) == DW_TAG_common_block) {
		*datum = common_block_at(variables, die, address - variable.offset, used_at);
		datum->offset = variable.offset;
		return true;
	}
	*datum = (struct mw_datum){
		.type = mw_type_of(variables->types, die),
		.offset = variable.offset,
		.holder = dwarf_diename(die),
		.is_variable = true,
		.declared = mw_declared_at(variables->types, die),
	};
	if (file->dialect && file->dialect->language == mw_die_language(die))
		file->dialect->name_global(mw_dwarf_of_file(file), datum);
	return true;
}

static bool place_at_register(struct mw_local *local, uint64_t number, uint64_t displacement,
			      bool in_memory)
{
	local->base = number;
	local->displacement = (int64_t)displacement;
	local->in_memory = in_memory;
	return number < MW_NR_REGISTERS;
}

static bool place_by_op(const struct scope_search *search, const Dwarf_Op *op,
			struct mw_local *local)
{
	switch (op->atom) {
	case DW_OP_reg0 ... DW_OP_reg31:
		return place_at_register(local, op->atom - DW_OP_reg0, 0, false);
	case DW_OP_breg0 ... DW_OP_breg31:
		return place_at_register(local, op->atom - DW_OP_breg0, op->number, true);
	case DW_OP_bregx:
		return place_at_register(local, op->number, op->number2, true);
	case DW_OP_fbreg:
		return search->has_base &&
		       place_at_register(local, search->base.base,
					 search->base.displacement + op->number, true);
	default:
		return false;
	}
}

/* Anything more than a register and an offset says too little to be of use. */
static bool place(const struct scope_search *search, const Dwarf_Op *ops, size_t count,
		  struct mw_local *local)
{
	if (!count || !place_by_op(search, ops, local))
		return false;
	local->on_stack = ops->atom == DW_OP_fbreg || local->base == mw_stack_register;
	if (count == 2 && ops[1].atom == DW_OP_stack_value)
		local->in_memory = false;
	return count == 1 || (count == 2 && !local->in_memory);
}

static void find_frame_base(struct scope_search *search, Dwarf_Die *function)
{
	Dwarf_Frame *rules = NULL;
	Dwarf_Attribute base;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_getlocation_addr(mw_die_location(function, DW_AT_frame_base, &base),
				   search->address, &ops, &count, 1) <= 0)
		return;
	if (count == 1 && ops->atom == DW_OP_call_frame_cfa) {
		rules = mw_debug_frame_rules(search->variables->units->debug, search->address);
		if (!rules || dwarf_frame_cfa(rules, &ops, &count))
			count = 0;
	}
	search->has_base = count == 1 && place_by_op(search, ops, &search->base);
	free(rules);
}

/* The names of a library's variables, and of those that the compiler made, mean nothing to a user. */
static const char *own_name(Dwarf_Die *die)
{
	const char *name = dwarf_diename(die), *file = mw_die_file(die, DW_AT_decl_file);

	if (!name || !file || mw_is_system_path(file) || mw_die_number(die, DW_AT_artificial))
		return NULL;
	return name;
}

/*
 * Fortran passes arguments by reference, and so does OpenMP the variables that a region shares.
 * DWARF places those where the reference leads, and here they become that pointer instead.
 * Returns false for a place of another kind.
 */
static bool add_fortran_local(struct scope_search *search, Dwarf_Die *die, const Dwarf_Op *ops,
			      size_t count)
{
	struct mw_types *types = search->variables->types;
	struct mw_local local = { .type = mw_type_of(types, die) };
	size_t used = 1;
	bool loaded;

	if (!count || !place(search, ops, 1, &local) || !local.in_memory)
		return false;
	if (used < count && ops[used].atom == DW_OP_plus_uconst)
		local.displacement = (int64_t)(local.displacement + ops[used++].number);
	loaded = used < count && ops[used].atom == DW_OP_deref;
	if (used + loaded != count)
		return false;

	local.name = mw_file_keep(types->file, mw_fortran_own_name(die));
	local.declared = mw_declared_at(types, die);
	local.is_dummy = local.name && mw_fortran_is_dummy(die);
	if (loaded || (!local.on_stack && local.type->kind != MW_TYPE_POINTER &&
		       (count > 1 || local.is_dummy || local.type->kind != MW_TYPE_SCALAR))) {
		if (local.name && !local.is_dummy && count > 1 && !local.on_stack &&
		    local.type->size)
			local.name = mw_file_keep(types->file, mw_format("&%s", local.name));
		local.type = mw_pointer_to(types, local.type);
		local.in_memory = loaded;
		local.on_stack = false;
	}
	local.size = local.type->size;
	if (search->locals->list.count < MAX_LOCALS)
		*mw_vec_push(&search->locals->list) = local;
	return true;
}

static void add_local(struct scope_search *search, Dwarf_Die *die, int depth)
{
	const struct mw_mapped_file *file = search->variables->types->file;
	bool in_runtime = file->symbols.is_runtime;
	struct mw_local local = {};
	Dwarf_Attribute location;
	size_t count, first = 0;
	Dwarf_Op *ops;

	if (dwarf_getlocation_addr(mw_die_location(die, DW_AT_location, &location), search->address,
				   &ops, &count, 1) <= 0)
		return;
	if (mw_die_language(die) == MW_LANGUAGE_FORTRAN && !in_runtime &&
	    add_fortran_local(search, die, ops, count))
		return;
	/* The parts of a small struct can each be in a place of their own. */
	for (size_t end = 0; end <= count && search->locals->list.count < MAX_LOCALS; end++) {
		if (end < count && ops[end].atom != DW_OP_piece)
			continue;
		if (place(search, ops + first, end - first, &local)) {
			local.name = in_runtime ? NULL : own_name(die);
			if (local.name)
				local.declared = mw_declared_at(search->variables->types, die);
			if (file->dialect && file->dialect->language == mw_die_language(die))
				file->dialect->name_local(mw_dwarf_of_file(file), die, depth,
							  &local);
			local.type = mw_type_of(search->variables->types, die);
			local.size = end < count ? ops[end].number : local.type->size;
			*mw_vec_push(&search->locals->list) = local;
		}
		local.offset += end < count ? ops[end].number : 0;
		first = end + 1;
	}
}

static enum mw_walk_step visit_for_locals(Dwarf_Die *die, int depth, void *arg)
{
	struct scope_search *search = arg;

	switch (dwarf_tag(die)) {
	case DW_TAG_variable:
	case DW_TAG_formal_parameter:
		add_local(search, die, depth);
		return MW_WALK_SKIP;
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
		/* A block without code of its own has no range. */
		return dwarf_haspc(die, search->address) > 0 ||
				       (!dwarf_hasattr(die, DW_AT_low_pc) &&
					!dwarf_hasattr(die, DW_AT_ranges)) ?
			       MW_WALK_ENTER :
			       MW_WALK_SKIP;
	default:
		return MW_WALK_SKIP;
	}
}

const struct mw_locals *mw_locals_at(struct mw_variables *variables, uint64_t address)
{
	struct scope_search search = { variables, address };
	Dwarf_Die function;

	search.locals = mw_table_get(&variables->scopes, address);
	if (search.locals)
		return search.locals;
	search.locals = mw_zalloc(sizeof(*search.locals));
	mw_table_set(&variables->scopes, address, search.locals);
	if (mw_units_function(variables->units, address, &function)) {
		find_frame_base(&search, &function);
		mw_die_walk(&function, visit_for_locals, &search);
	}
	return search.locals;
}

void mw_variables_uninit(struct mw_variables *variables)
{
	struct mw_locals *locals;
	Dwarf_Die *die;

	mw_table_for_each(die, &variables->globals)
		free(die);
	mw_table_free(&variables->globals);
	mw_table_free(&variables->searched);
	mw_table_for_each(locals, &variables->scopes) {
		mw_vec_free(&locals->list);
		free(locals);
	}
	mw_table_free(&variables->scopes);
}
