// SPDX-License-Identifier: GPL-2.0-only
/* What the code shows of heap objects. Each call to the allocator passes the descriptor of a type. */
#include <dwarf.h>

#include "base/text.h"
#include "symbols/dwarf/die.h"
#include "symbols/go/arch.h"
#include "symbols/go/parts.h"

/* The descriptor is loaded within so many instructions of the call. */
#define MAX_ARGUMENT_STEPS 12
#define MAX_REFERENCES 256
#define SPAN_SIZE 8192
#define LINE_SIZE 64

/* The sizes of the allocator's blocks, as far as they have no header. Each fills spans from their start. */
static const uint16_t size_classes[] = { 8,   16,  24,	32,  48,  64,  80,  96,	 112,
					 128, 144, 160, 176, 192, 208, 224, 240, 256,
					 288, 320, 352, 384, 416, 448, 480, 512 };

/* @alone: each object of the type that has such an object for a neighbour is a block by itself. */
struct block {
	bool alone;
	const char *allocated_at;
};

static enum mw_walk_step visit_for_types(Dwarf_Die *die, int depth, void *arg)
{
	struct mw_go *go = arg;
	Dwarf_Attribute value;
	Dwarf_Addr descriptor;

	if (!dwarf_formaddr(dwarf_attr(die, DW_AT_go_runtime_type, &value), &descriptor))
		*mw_vec_push(&go->described) = (struct mw_go_described){ *die, descriptor };
	return MW_WALK_SKIP;
}

/* Older linkers give a descriptor's address, and newer ones its offset from the first. */
static void load_types(struct mw_go *go)
{
	bool are_offsets = false;

	if (go->knows_types || !mw_pclntab_count(&go->table) || !mw_units_load(&go->dwarf.units))
		return;
	go->knows_types = true;
	mw_vec_for_each(unit, &go->dwarf.units.list)
		mw_die_walk(&(*unit)->die, visit_for_types, go);
	mw_vec_for_each(type, &go->described)
		are_offsets |= type->descriptor && type->descriptor < go->table.types;
	mw_vec_for_each(type, &go->described)
		type->descriptor += are_offsets && type->descriptor ? go->table.types : 0;
}

/* The fixed address that @call gets as its first argument, or 0. */
static uint64_t first_argument(const struct mw_function *function, const struct mw_step *call)
{
	for (const struct mw_step *step = call; step > function->steps.items &&
						!step->jumped_from &&
						call - step < MAX_ARGUMENT_STEPS;) {
		if (!((--step)->written >> mw_result_register & 1))
			continue;
		if (step->effect == MW_EFFECT_SUM && step->value.base == MW_NO_REGISTER &&
		    step->value.index == MW_NO_REGISTER)
			return step->value.displacement;
		break;
	}
	return 0;
}

bool mw_go_result_of(struct mw_dwarf *dwarf, const struct mw_function *function,
		     const struct mw_step *call, struct mw_datum *pointee)
{
	struct mw_go *go = mw_go_of(dwarf);
	const char *callee = mw_go_callee(go, call);
	bool is_slice = mw_text_equal(callee, "runtime.makeslice");
	uint64_t descriptor = first_argument(function, call);

	if (!descriptor || !(is_slice || mw_text_equal(callee, "runtime.newobject")))
		return false;
	load_types(go);
	mw_vec_for_each(type, &go->described) {
		if (type->descriptor != descriptor)
			continue;
		*pointee = (struct mw_datum){ mw_type_from(&dwarf->types, &type->die),
					      .in_array = is_slice, .index_known = true };
		return pointee->type->size;
	}
	return false;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
	return die && mw_text_equal(dwarf_diename(die), name);
}

/* Whether objects of the type @inner could be near each other inside objects of the type @outer. */
static bool packs(Dwarf_Die *outer, Dwarf_Die *inner)
{
	Dwarf_Word kind = mw_die_number(outer, DW_AT_go_kind);
	const char *name = dwarf_diename(inner);
	Dwarf_Die field, type;
	Dwarf_Attribute link;
	int count = 0;

	if (kind == MW_GO_KIND_SLICE)
		return is_named(dwarf_formref_die(dwarf_attr(outer, DW_AT_go_elem, &link), &type),
				name);
	if (kind == MW_GO_KIND_ARRAY)
		return is_named(mw_die_type(outer, &type), name);
	if (kind != MW_GO_KIND_STRUCT)
		return false;
	for (int err = dwarf_child(outer, &field); !err; err = dwarf_siblingof(&field, &field))
		count += is_named(mw_die_type(&field, &type), name);
	return count > 1 || (count && dwarf_bytesize(outer) - LINE_SIZE < dwarf_bytesize(inner));
}

/* The call that the instruction at @site passes @descriptor to, or NULL. */
static const struct mw_step *call_after(struct mw_go *go, uint64_t site, uint64_t descriptor)
{
	const struct mw_function *function = mw_function_at(&go->dwarf.code, site);
	const struct mw_step *step = mw_function_step(function, site);

	for (int i = 0; step && !step->call && i < MAX_ARGUMENT_STEPS; i++)
		step = mw_function_step(function, step->address + step->length);
	return step && step->call && first_argument(function, step) == descriptor ? step : NULL;
}

static const char *place_of(struct mw_go *go, uint64_t address)
{
	struct mw_source_frame frames[MW_MAX_DIE_DEPTH];
	int count = mw_go_frames(go, address, frames, ARRAY_SIZE(frames));

	for (int i = 0; i < count; i++)
		if (!frames[i].system && frames[i].line)
			return mw_file_keep(
				&go->dwarf.file,
				mw_format("%s:%u", mw_path_name(frames[i].file), frames[i].line));
	return NULL;
}

static struct block study(struct mw_go *go, struct mw_go_described *type)
{
	struct block block = {};
	uint64_t site = 0;

	mw_vec_for_each(outer, &go->described)
		if (packs(&outer->die, &type->die))
			return block;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		const struct mw_step *call;
		const char *callee, *place;

		site = mw_go_find_reference(&go->contents, type->descriptor, site);
		if (!site)
			return block;
		call = call_after(go, site, type->descriptor);
		if (!call)
			continue;
		callee = mw_go_callee(go, call);
		if (mw_text_equal(callee, "runtime.makeslice"))
			break;
		if (!mw_text_equal(callee, "runtime.newobject"))
			continue;
		place = place_of(go, call->address);
		block.allocated_at = !block.alone || place == block.allocated_at ? place : NULL;
		block.alone = true;
	}
	return (struct block){};
}

/* A variable knows a struct by a typedef, which borrows the members of the struct's own entry. */
static const struct block *block_of(struct mw_go *go, const struct mw_type *type)
{
	struct block *block = mw_table_get(&go->blocks, (uintptr_t)type);

	if (block)
		return block;
	block = mw_zalloc(sizeof(*block));
	mw_table_set(&go->blocks, (uintptr_t)type, block);
	load_types(go);
	mw_vec_for_each(known, &go->described) {
		const char *name = dwarf_diename(&known->die);

		if (known->descriptor && name && strstr(name, type->tag) &&
		    mw_type_from(&go->dwarf.types, &known->die)->members.items ==
			    type->members.items) {
			*block = study(go, known);
			break;
		}
	}
	return block;
}

void mw_go_find_block(struct mw_go *go, uint64_t address, struct mw_datum *datum)
{
	const struct mw_type *type = datum->type;
	const uint16_t *size = size_classes;

	if (datum->is_variable || datum->in_array || datum->vague || datum->ambiguous ||
	    type->system || !type->tag || !type->members.count ||
	    type->size > size_classes[ARRAY_SIZE(size_classes) - 1])
		return;
	while (*size < type->size)
		size++;
	if ((address - datum->offset) % SPAN_SIZE % *size || !block_of(go, type)->alone)
		return;
	datum->is_block = true;
	datum->allocated_at = block_of(go, type)->allocated_at;
}
