// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "symbols/dwarf/dialect.h"
#include "symbols/dwarf/fortran.h"
#include "symbols/dwarf/source_paths.h"
#include "symbols/dwarf/types.h"

#define POINTER_SIZE 8
/* gfortran's, from version 8 on. */
#define DESCRIPTOR_HEAD_SIZE 40
#define DESCRIPTOR_DIMENSION_SIZE 24

/**
 * struct known_type - a type, and where it came from
 * @pointee: of a pointer that DWARF has no entry for
 * @borrowed: the members are another type's
 */
struct known_type {
	struct mw_type type;
	Dwarf_Die die;
	const struct mw_type *pointee;
	bool borrowed;
};

struct builder {
	struct mw_types *types;
	struct mw_type *type;
	int depth;
};

static const struct mw_type unknown_type = { .align = 1, .system = true };

static const struct mw_type *convert(struct mw_types *types, Dwarf_Die *die, int depth);

static const struct mw_type *convert_target(struct mw_types *types, Dwarf_Die *die, int depth)
{
	Dwarf_Die target;

	return mw_die_type(die, &target) ? convert(types, &target, depth + 1) : &unknown_type;
}

static struct mw_type *new_type(struct mw_types *types, Dwarf_Die *die)
{
	struct known_type *known = mw_zalloc(sizeof(*known));

	*known = (struct known_type){ { .align = 1, .owner = &types->file->symbols }, *die };
	*mw_vec_push(&types->all) = known;
	return &known->type;
}

void mw_types_uninit(struct mw_types *types)
{
	mw_vec_for_each(known, &types->all) {
		if (!(*known)->borrowed)
			mw_vec_free(&(*known)->type.members);
		free(*known);
	}
	mw_vec_free(&types->all);
	mw_table_free(&types->by_entry);
}

struct mw_declared mw_declared_at(struct mw_types *types, Dwarf_Die *die)
{
	Dwarf_Word line = mw_die_number(die, DW_AT_decl_line);
	Dwarf_Word column = mw_die_number(die, DW_AT_decl_column);
	const char *file = mw_die_file(die, DW_AT_decl_file);

	if (!file || !line || line > INT_MAX || column > INT_MAX)
		return (struct mw_declared){};
	file = mw_file_keep(types->file, mw_source_path(mw_die_directory(die), file));
	/* gfortran's column is not that of the name. */
	return (struct mw_declared){ file, line,
				     mw_die_language(die) == MW_LANGUAGE_FORTRAN ? 0 : column };
}

static uint64_t declared_align(Dwarf_Die *die)
{
	uint64_t align = mw_die_number(die, DW_AT_alignment);

	return align <= MW_MAX_TYPE_ALIGN && !(align & (align - 1)) ? align : 0;
}

static void make_array(struct mw_type *array, const struct mw_type *element, uint64_t count)
{
	bool sane = element->size && count <= MW_MAX_TYPE_SIZE / element->size;

	array->kind = MW_TYPE_ARRAY;
	array->element = element;
	array->size = sane ? count * element->size : 0;
	array->align = element->align;
	array->open_ended = !count;
}

static void make_pointer(struct mw_type *pointer, const struct mw_type *pointee, uint64_t size)
{
	pointer->kind = MW_TYPE_POINTER;
	pointer->size = size;
	pointer->align = POINTER_SIZE;
	container_of(pointer, struct known_type, type)->pointee = pointee;
}

/*
 * From the element outwards, it is an array for each dimension with constant bounds, one for all
 * others, and then any descriptor, which counts as a pointer since it starts with one.
 */
static void build_fortran_array(struct builder *builder, Dwarf_Die *die)
{
	const struct mw_type *inner = convert_target(builder->types, die, builder->depth);
	struct mw_fortran_shape shape;
	unsigned int nr_arrays, nr_layers;

	mw_fortran_shape(die, &shape);
	nr_arrays = min(shape.nr_fixed + 1, shape.rank);
	nr_layers = nr_arrays + min(shape.nr_loads, 2);
	for (unsigned int i = 0; i < nr_layers; i++) {
		struct mw_type *layer =
			i + 1 < nr_layers ? new_type(builder->types, die) : builder->type;

		if (i < nr_arrays) {
			make_array(layer, inner, shape.counts[i]);
			layer->lower_bound = shape.lower[i];
			layer->open_rank = i < shape.nr_fixed ? 0 : shape.rank - i;
		} else {
			make_pointer(layer, inner,
				     i > nr_arrays ?
					     POINTER_SIZE :
					     DESCRIPTOR_HEAD_SIZE +
						     DESCRIPTOR_DIMENSION_SIZE * shape.rank);
		}
		layer->language = MW_LANGUAGE_FORTRAN;
		inner = layer;
	}
}

static void build_array(struct builder *builder, Dwarf_Die *die)
{
	const struct mw_type *element = convert_target(builder->types, die, builder->depth);
	uint64_t counts[MW_MAX_TYPE_DEPTH];

	for (unsigned int i = mw_die_dimensions(die, counts); i--;) {
		struct mw_type *array = i ? new_type(builder->types, die) : builder->type;

		make_array(array, element, counts[i]);
		array->language = builder->type->language;
		element = array;
	}
}

/* What a closure captures, or a Rust tuple holds, has a prefix from the compiler. */
static const char *member_name(const struct mw_type *record, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);

	if (!name || mw_text_starts_with(name, "_vptr") || dwarf_tag(die) != DW_TAG_member)
		return NULL;
	if (mw_text_starts_with(name, "_ref__"))
		return name + strlen("_ref__");
	if (record->language == MW_LANGUAGE_RUST ||
	    (record->language == MW_LANGUAGE_CXX && !record->tag))
		return mw_text_starts_with(name, "__") ? name + 2 : name;
	return name;
}

static void place_bit_field(struct mw_member *member, Dwarf_Die *die, uint64_t nr_bits)
{
	uint64_t first = mw_die_number(die, DW_AT_data_bit_offset);

	/* Before DWARF 5, bits count from the top of the word. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		first = 8 * (member->offset + mw_die_number(die, DW_AT_byte_size)) -
			mw_die_number(die, DW_AT_bit_offset) - nr_bits;
	member->bit_field = true;
	member->offset = first / 8;
	member->size = (first % 8 + nr_bits + 7) / 8;
}

static char *spell_member(Dwarf_Die *die, const char *name, uint64_t nr_bits)
{
	char *plain, *with_bits;
	Dwarf_Die type;

	plain = name && mw_die_type(die, &type) ? mw_die_spell(&type, name) : NULL;
	if (!plain || !nr_bits)
		return plain;
	with_bits = mw_format("%s : %" PRIu64, plain, nr_bits);
	free(plain);
	return with_bits;
}

/* The first component of an extended type is its parent, whose components are used as its own. */
static const char *fortran_member_name(const struct builder *builder, Dwarf_Die *die,
				       const struct mw_type *type)
{
	const char *name = mw_file_keep(builder->types->file, mw_fortran_own_name(die));

	return !builder->type->members.count && mw_text_equal(name, type->tag) ? NULL : name;
}

static void add_member(struct builder *builder, Dwarf_Die *die)
{
	uint64_t nr_bits = mw_die_number(die, DW_AT_bit_size);
	struct mw_type *record = builder->type;
	struct mw_member member = {
		.name = member_name(record, die),
		.type = convert_target(builder->types, die, builder->depth),
		.offset = mw_die_number(die, DW_AT_data_member_location),
	};

	if (record->language == MW_LANGUAGE_FORTRAN)
		member.name = fortran_member_name(builder, die, member.type);
	member.size = member.type->size;
	if (nr_bits)
		place_bit_field(&member, die, nr_bits);
	if (member.offset > record->size || member.size > MW_MAX_TYPE_SIZE)
		return;
	if (declared_align(die) > member.type->align)
		member.declared_align = declared_align(die);
	if (!record->system) {
		member.declaration =
			mw_file_keep(builder->types->file, spell_member(die, member.name, nr_bits));
		/* gfortran puts every component of a derived type on the last line of its module. */
		if (record->language != MW_LANGUAGE_FORTRAN || !record->tag)
			member.declared = mw_declared_at(builder->types, die);
	}
	record->align = max(record->align, member.declared_align ?: member.type->align);
	record->open_ended = member.type->open_ended;
	*mw_vec_push(&record->members) = member;
}

static enum mw_walk_step visit_member(Dwarf_Die *die, int depth, void *arg)
{
	struct builder *builder = arg;
	struct mw_type *record = builder->type;

	switch (dwarf_tag(die)) {
	case DW_TAG_variant_part:
	case DW_TAG_variant:
		return MW_WALK_ENTER;
	case DW_TAG_template_type_parameter:
		if (record->system && record->tag && mw_text_starts_with(record->tag, "RawVec<") &&
		    !record->element)
			record->element = convert_target(builder->types, die, builder->depth);
		break;
	case DW_TAG_member:
	case DW_TAG_inheritance:
		/* Static members lie elsewhere, and a virtual base has no fixed place. */
		if (!dwarf_hasattr(die, DW_AT_declaration) && !mw_die_number(die, DW_AT_virtuality))
			add_member(builder, die);
		break;
	}
	return MW_WALK_SKIP;
}

/* clang only declares a class that another unit defines; it reaches up to the next member. */
static void size_opaque_members(struct mw_type *record)
{
	mw_vec_for_each(member, &record->members) {
		bool last = member + 1 == record->members.items + record->members.count;

		if (member->type->kind == MW_TYPE_RECORD && !member->size && member->name &&
		    record->language == MW_LANGUAGE_CXX)
			member->size =
				mw_since(last ? record->size : member[1].offset, member->offset);
	}
}

/* Rust gives its types no file. Slices and trait objects are the language's own. */
static bool is_system_record(Dwarf_Die *die, const char *name)
{
	const char *file = mw_die_file(die, DW_AT_decl_file);

	if (mw_die_language(die) == MW_LANGUAGE_FORTRAN && mw_fortran_is_class(die))
		return true;
	if (mw_die_language(die) != MW_LANGUAGE_RUST)
		return file ? mw_is_system_path(file) : mw_die_is_in_namespace(die, "std");
	return (name && strchr("&*", *name)) || mw_die_is_in_namespace(die, "core") ||
	       mw_die_is_in_namespace(die, "alloc") || mw_die_is_in_namespace(die, "std");
}

static void build_record(struct builder *builder, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	struct mw_type *record = builder->type;

	record->kind = MW_TYPE_RECORD;
	record->is_union = dwarf_tag(die) == DW_TAG_union_type;
	record->tag = name && !strchr("<{.", *name) ? name : NULL;
	if (name && mw_text_starts_with(name, "FRAME."))
		record->tag = NULL;
	record->system = builder->types->file->symbols.is_runtime || is_system_record(die, name);
	if (!record->system)
		record->declared = mw_declared_at(builder->types, die);
	mw_die_walk(die, visit_member, builder);
	size_opaque_members(record);
}

/* Its variables lie side by side like a record's members, and DWARF gives each its address. */
static void build_common_block(struct builder *builder, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	struct mw_type *block = builder->type;
	uint64_t start = 0, address;
	Dwarf_Die variable;

	block->kind = MW_TYPE_RECORD;
	/* The blank block's name is in capitals, unlike those from the source. */
	block->name = mw_file_keep(builder->types->file,
				   mw_format("common /%s/", name && *name != '_' ? name : ""));
	block->declared = mw_declared_at(builder->types, die);
	for (int err = dwarf_child(die, &variable); !err;
	     err = dwarf_siblingof(&variable, &variable)) {
		size_t index = block->members.count;
		struct mw_member *member;

		if (!mw_die_static_address(&variable, &address))
			continue;
		start = start ?: address;
		if (address - start > MW_MAX_TYPE_SIZE / 2)
			continue;
		add_member(builder, &variable);
		if (index == block->members.count)
			continue;
		member = &block->members.items[index];
		member->offset = address - start;
		block->size =
			min(max(block->size, member->offset + member->size), MW_MAX_TYPE_SIZE);
	}
}

/* A typedef is the better name for a scalar, and the only one of an unnamed record. */
static void build_alias(struct builder *builder, Dwarf_Die *die)
{
	const struct mw_type *target = convert_target(builder->types, die, builder->depth);
	struct mw_type *alias = builder->type;
	const char *name = alias->name;

	*alias = *target;
	alias->owner = &builder->types->file->symbols;
	container_of(alias, struct known_type, type)->borrowed = true;
	if (target->kind == MW_TYPE_POINTER)
		container_of(alias, struct known_type, type)->die =
			container_of(target, struct known_type, type)->die;
	if (target->kind == MW_TYPE_RECORD && target->tag && !target->system)
		return;
	alias->name = name;
	if (target->kind == MW_TYPE_RECORD)
		alias->tag = dwarf_diename(die);
}

static const struct mw_type *build(struct mw_types *types, Dwarf_Die *die, int depth)
{
	struct builder builder = { types, new_type(types, die), depth };
	uint64_t size = mw_die_number(die, DW_AT_byte_size);
	struct mw_type *type = builder.type;

	type->name = mw_file_keep(types->file, mw_die_spell(die, NULL));
	type->size = size <= MW_MAX_TYPE_SIZE ? size : 0;
	type->language = mw_die_language(die);

	switch (dwarf_tag(die)) {
	case DW_TAG_typedef:
		build_alias(&builder, die);
		break;
	case DW_TAG_array_type:
		(type->language == MW_LANGUAGE_FORTRAN ? build_fortran_array :
							 build_array)(&builder, die);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		build_record(&builder, die);
		break;
	case DW_TAG_common_block:
		build_common_block(&builder, die);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->kind = MW_TYPE_POINTER;
		type->size = type->align = POINTER_SIZE;
		break;
	default:
		type->align = min(type->size & -type->size, 16) ?: 1;
	}
	type->align = max(type->align, declared_align(die));
	type->lock |= type->kind != MW_TYPE_POINTER && dwarf_diename(die) &&
		      mw_name_means_lock(dwarf_diename(die));
	if (types->file->dialect && types->file->dialect->language == mw_die_language(die))
		types->file->dialect->revise_type(mw_dwarf_of_file(types->file), die, type);
	return type;
}

static const struct mw_type *convert(struct mw_types *types, Dwarf_Die *die, int depth)
{
	const struct mw_type *type = mw_table_get(&types->by_entry, (uintptr_t)die->addr);

	if (type)
		return type;
	if (depth > MW_MAX_DIE_DEPTH / 4)
		return &unknown_type;
	/* Only in a damaged file does a type hold itself. */
	mw_table_set(&types->by_entry, (uintptr_t)die->addr, (void *)&unknown_type);

	switch (dwarf_tag(die)) {
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		type = convert_target(types, die, depth);
		break;
	default:
		type = build(types, die, depth);
	}
	mw_table_set(&types->by_entry, (uintptr_t)die->addr, (void *)type);
	return type;
}

const struct mw_type *mw_type_of(struct mw_types *types, Dwarf_Die *die)
{
	return convert_target(types, die, 0);
}

const struct mw_type *mw_type_from(struct mw_types *types, Dwarf_Die *type)
{
	return convert(types, type, 0);
}

const struct mw_type *mw_pointer_to(struct mw_types *types, const struct mw_type *pointee)
{
	struct mw_type *pointer = mw_table_get(&types->by_entry, (uintptr_t)pointee);

	if (pointer)
		return pointer;
	pointer = new_type(types, &(Dwarf_Die){});
	make_pointer(pointer, pointee, POINTER_SIZE);
	pointer->language = pointee->language;
	mw_table_set(&types->by_entry, (uintptr_t)pointee, pointer);
	return pointer;
}

const struct mw_type *mw_pointee_of(struct mw_types *types, const struct mw_path *path)
{
	const struct mw_part *end = mw_path_end(path);
	struct known_type *pointer;

	if (end->type->kind != MW_TYPE_POINTER || end->offset)
		return NULL;
	for (const struct mw_part *part = end; part-- > path->parts;)
		if (part->type->kind == MW_TYPE_RECORD && part->type->element)
			return part->type->element;
	pointer = container_of(end->type, struct known_type, type);
	return pointer->pointee ?: mw_type_of(types, &pointer->die);
}
