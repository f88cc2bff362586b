// SPDX-License-Identifier: GPL-2.0-only
/* The names of objects and their fields. */
#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/java.h"
#include "process/files.h"
#include "symbols/short_name.h"

static uint64_t build_of(struct mw_binary *binary)
{
	return mw_hash_text(0, (binary ? mw_binary_build_id(binary) : NULL) ?: "");
}

static bool name_global(const struct mw_call_chain *chain, uint64_t address,
			struct mw_finding_access *access)
{
	const struct mw_mapping *file = mw_space_find_data_file(&chain->process->space, address);
	struct mw_binary *binary = mw_process_binary(chain->process, file);
	uint64_t offset = binary ? mw_mapping_offset(file, address) : 0, used_at = 0;
	struct mw_object *object = &access->object;
	struct mw_variable variable;

	if (!binary || !mw_binary_is_static(binary, offset))
		return false;
	object->storage = MW_STORAGE_GLOBAL;
	object->build = build_of(binary);
	object->position = offset;
	if (!mw_binary_variable(binary, offset, &variable))
		return true;
	object->name = mw_text_copy(variable.name);
	object->size = variable.size;
	object->position -= variable.offset;
	object->bounded = true;
	access->object_offset = variable.offset;

	for (unsigned int i = 0; !used_at && i < chain->frames.count; i++)
		if (chain->mappings[i] && chain->mappings[i]->image == file->image)
			used_at = chain->frames.items[i].offset;
	mw_binary_global(binary, offset, used_at, &access->datum);
	/* The symbol of a COMMON block is not its name in the source. */
	if (access->datum.type && access->datum.type->language == MW_LANGUAGE_FORTRAN) {
		free(object->name);
		object->name = mw_text_copy(access->datum.holder);
	}
	return true;
}

static bool is_on_goroutine_stack(const struct mw_call_chain *chain, uint64_t address)
{
	const struct mw_activation *frames = chain->frames.items;

	return address / MW_GOROUTINE_STACK_UNIT >= frames[0].regs.sp / MW_GOROUTINE_STACK_UNIT &&
	       address < round_up(frames[chain->frames.count - 1].regs.sp + 1,
				  MW_GOROUTINE_STACK_UNIT);
}

static enum mw_storage storage_at(const struct mw_accessor *accessor,
				  const struct mw_call_chain *chain, enum mw_language language,
				  uint64_t address)
{
	const struct mw_space *space = &accessor->process->space;
	const struct mw_mapping *mapping = mw_space_find(space, address);

	if (!mapping)
		return MW_STORAGE_UNKNOWN;
	if (mapping->shared)
		return MW_STORAGE_SHARED;
	if (mapping->image)
		return MW_STORAGE_FILE;
	if (language == MW_LANGUAGE_GO)
		return is_on_goroutine_stack(chain, address) ? MW_STORAGE_STACK : MW_STORAGE_HEAP;
	if (mapping->stack || mapping == mw_space_find(space, accessor->view.frame.sp))
		return MW_STORAGE_STACK;
	return MW_STORAGE_HEAP;
}

static void name_allocation(const struct mw_accessor *accessor, struct mw_call_chain *chain,
			    struct mw_use *use, struct mw_finding_access *access)
{
	const struct mw_allocation *allocation = accessor->allocation;

	if (!mw_allocation_holds(allocation, use->address) || allocation->names)
		return;
	mw_chain_of_allocation(chain, accessor->process, allocation);
	if (allocation->mapped && !chain->frames.count)
		return;
	/* The kernel may have merged the block's mapping with a thread's stack. */
	if (access->object.storage == MW_STORAGE_STACK)
		access->object.storage = MW_STORAGE_HEAP;
	access->object.allocated_at = mw_name_allocation_site(chain);
	if (chain->frames.count)
		access->object.build = build_of(mw_process_binary(
			chain->process, chain->mappings[mw_allocation_depth(chain) - 1]));
	access->object.size = use->allocation_size = allocation->size;
	access->object.bounded = true;
	access->object_offset = use->address - allocation->start;
	use->allocation_start = allocation->start;
}

static void name_data(const struct mw_call_chain *chain, const struct mw_accessor *accessor,
		      struct mw_finding_access *access)
{
	struct mw_call_chain calls = *chain, allocation_chain = {};
	struct mw_use use = {
		.address = accessor->line_address + accessor->offset,
		.size = accessor->size,
		.instruction = chain->mappings[0] ?
				       mw_mapping_offset(chain->mappings[0], accessor->ip) :
				       0,
		.frames = &calls.frames,
		.stack = &accessor->view.stack,
		.allocation_frames = &allocation_chain.frames,
	};

	if (!name_global(chain, use.address, access)) {
		access->object.storage =
			storage_at(accessor, chain, access->location.language, use.address);
		name_allocation(accessor, &allocation_chain, &use, access);
	}
	if (access->datum.type)
		return;
	mw_chain_refresh(&calls);
	mw_chain_refresh(&allocation_chain);
	mw_binary_identify(&use, &access->datum);
}

/* One thread may have a pointer to a whole struct, and another only to its field. */
/*
 * No calls are known of a thread whose own stack is watched, and so no name for a lock there. If
 * another thread has the same library function work on an array, that is close enough to hold it.
 */
static bool is_in_same_array(const struct mw_finding_access *access,
			     const struct mw_finding_access *other)
{
	const struct mw_type *array = other->datum.type;
	uint64_t distance = mw_distance(access->offset, other->offset);

	return !access->datum.type && !access->location.line && other->location.via &&
	       mw_text_equal(access->location.function, other->location.via) && array &&
	       other->datum.vague && array->kind == MW_TYPE_ARRAY && array->element->size &&
	       distance < array->size && distance % array->element->size == 0;
}

static void learn_from(struct mw_finding_access *access, const struct mw_finding_access *other)
{
	struct mw_datum datum = other->datum;

	if (is_in_same_array(access, other))
		access->datum = datum;
	if (mw_java_learn_from(access, other) || !datum.type || datum.vague || datum.ambiguous ||
	    !mw_text_equal(access->object.allocated_at, other->object.allocated_at))
		return;
	datum.offset += (int)access->offset - (int)other->offset;
	if (datum.offset < datum.type->size &&
	    mw_datum_is_better(&datum, &access->datum, access->size))
		access->datum = datum;
}

static void name_field(struct mw_finding_access *access)
{
	const struct mw_datum *datum = &access->datum;
	struct mw_object *object = &access->object;
	const struct mw_type *type = datum->type;
	struct mw_path path;

	if (!type || mw_java_name_field(access))
		return;
	access->field = mw_text_defuse(mw_datum_name(datum, access->size));
	mw_type_locate(type, datum->offset, access->size, &path);
	if (!datum->is_variable && mw_path_own_record(&path))
		type = mw_path_own_record(&path)->type;
	object->type = mw_text_defuse(mw_short_name(type->name, type->language));
	if (object->bounded)
		return;
	if (datum->is_block && object->storage == MW_STORAGE_HEAP) {
		object->allocated_at = mw_text_copy(datum->allocated_at);
		object->bounded = true;
		access->object_offset = datum->offset;
	}
	if (datum->is_variable && object->storage != MW_STORAGE_GLOBAL) {
		/* Go moves a local variable to the heap if another goroutine can reach it. */
		if (type->language != MW_LANGUAGE_GO)
			object->storage = MW_STORAGE_STACK;
		object->name = mw_text_copy(datum->holder);
		object->bounded = !datum->vague;
		access->object_offset = datum->offset;
	}
	if (datum->is_variable || (type->kind == MW_TYPE_RECORD && !type->open_ended))
		object->size = type->size;
}

static uint64_t object_site_of(const struct mw_accessor *example,
			       const struct mw_finding_access *access)
{
	const struct mw_type *type = access->datum.type;
	const char *name = access->object.name;
	struct mw_call_chain chain = {};

	if (example->allocation)
		mw_chain_of_allocation(&chain, example->process, example->allocation);
	if (chain.frames.count)
		return mw_chain_site(&chain);
	if (!name && type)
		name = type->kind == MW_TYPE_RECORD && !type->system ? type->name :
								       access->datum.holder;
	return name ? mw_hash_text(0, name) : 0;
}

struct mw_finding_access mw_access_of(const struct mw_accessor *accessor)
{
	if (!accessor->process->files)
		mw_process_hold_files(accessor->process, false);
	return (struct mw_finding_access){
		.pid = accessor->process->pid,
		.tid = accessor->tid,
		.thread = *accessor->thread ? mw_text_copy(accessor->thread) : NULL,
		.task = accessor->task,
		.write = accessor->write,
		.atomic = accessor->atomic,
		.checks_nil = accessor->checks_nil,
		.size = accessor->size,
		.size_unknown = accessor->size_unknown,
	};
}

void mw_name_access(const struct mw_accessor *accessor, struct mw_call_chain *chain,
		    struct mw_finding_access *access)
{
	*access = mw_access_of(accessor);
	mw_chain_of_accessor(chain, accessor);
	mw_name_code(chain, accessor->ip, &access->location);
	if (!mw_java_name_data(accessor, access))
		name_data(chain, accessor, access);
}

void mw_label_init(struct mw_label *label, const struct mw_accessor *example)
{
	struct mw_finding_access *access = &label->access;
	struct mw_call_chain chain;

	mw_name_access(example, &chain, access);
	/* The label stands for all elements of an array, whichever the example happened to use. */
	access->datum.vague = true;
	access->datum.index_known = false;
	name_field(access);
	label->function_site = mw_function_site(&chain);
	label->object_site = object_site_of(example, access);
}

/* Where the access's object starts, relative to the line. False if that is unknown. */
static bool find_start(const struct mw_finding_access *access, uint64_t *start)
{
	const struct mw_datum *datum = &access->datum;

	*start = access->offset - (access->object.bounded ? access->object_offset : datum->offset);
	return access->object.bounded || (datum->type && !datum->vague && !datum->ambiguous);
}

/* Two structs that are known by their type alone may yet be elements of one array. */
static enum mw_scope scope_of(const struct mw_finding *finding,
			      const struct mw_finding_access *lead)
{
	enum mw_scope scope = MW_SCOPE_INTRA_OBJECT;
	uint64_t start, lead_start;

	if (!find_start(lead, &lead_start))
		return MW_SCOPE_UNKNOWN;
	mw_vec_for_each(access, &finding->accesses) {
		if (find_start(access, &start) && start == lead_start)
			continue;
		if (access->object.bounded && lead->object.bounded)
			return MW_SCOPE_INTER_OBJECT;
		scope = MW_SCOPE_UNKNOWN;
	}
	return scope;
}

void mw_name_fields(struct mw_finding *finding, size_t lead)
{
	const struct mw_finding_access *best_named = &finding->accesses.items[lead];
	struct mw_object *object = &finding->object;

	mw_vec_for_each(access, &finding->accesses)
		mw_vec_for_each(other, &finding->accesses)
			learn_from(access, other);
	mw_vec_for_each(access, &finding->accesses)
		name_field(access);
	mw_vec_for_each(access, &finding->accesses)
		if (!best_named->object.type && !best_named->object.bounded && access->object.type)
			best_named = access;

	*object = mw_object_copy(&best_named->object);
	/* A thread's stack looks like heap to the other threads, so one that knows better decides. */
	mw_vec_for_each(access, &finding->accesses)
		if (access->object.storage == MW_STORAGE_STACK && !object->allocated_at)
			object->storage = MW_STORAGE_STACK;
	finding->scope = scope_of(finding, best_named);
}

struct mw_object mw_object_copy(const struct mw_object *object)
{
	struct mw_object copy = *object;

	copy.name = mw_strdup(object->name);
	copy.type = mw_strdup(object->type);
	copy.allocated_at = mw_strdup(object->allocated_at);
	return copy;
}
