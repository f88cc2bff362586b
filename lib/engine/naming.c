// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "base/text.h"
#include "engine/naming.h"

#define MAX_INLINED_FRAMES 32
#define MAX_CALLERS 16

static struct mw_symbols *symbols_of(const struct mw_process *process,
				     const struct mw_mapping *mapping)
{
	if (!mapping || !mapping->image)
		return NULL;
	mw_process_open_image(process, mapping);
	return mw_image_symbols(mapping->image);
}

/* One function's activation: an address and what is mapped there. */
struct activation {
	const struct mw_mapping *mapping;
	struct mw_symbols *symbols;
	uint64_t offset;
};

static struct activation activation_at(const struct mw_process *process, uint64_t address)
{
	const struct mw_mapping *mapping = mw_space_find(&process->space, address);

	if (!mapping || !mapping->image)
		return (struct activation){ .offset = address };
	return (struct activation){ mapping, symbols_of(process, mapping),
				    mw_mapping_offset(mapping, address) };
}

static uint64_t site_of(const struct activation *at)
{
	const char *build_id = at->symbols ? mw_symbols_build_id(at->symbols) : NULL;

	/* JIT code has no position that lasts. */
	if (!at->mapping)
		return 0;
	return mw_hash(mw_hash_text(0, build_id ?: mw_path_name(at->mapping->image->path)),
		       at->offset);
}

/* Returns whether the activation has a frame of the program's own, which it then describes. */
static bool describe(const struct activation *at, struct mw_location *location)
{
	struct mw_source_frame frames[MAX_INLINED_FRAMES];
	int nr_frames = 0, own = 0;

	*location = (struct mw_location){ .module_offset = at->offset };
	if (at->mapping)
		location->module = mw_text_copy(mw_path_name(at->mapping->image->path));
	if (at->symbols)
		nr_frames = mw_symbols_frames(at->symbols, at->offset, frames, ARRAY_SIZE(frames));
	if (!nr_frames)
		return !at->symbols || !mw_symbols_is_runtime(at->symbols);

	while (own < nr_frames - 1 && frames[own].system)
		own++;
	location->function = mw_text_copy(frames[own].function);
	location->file = mw_text_copy(frames[own].file);
	location->line = frames[own].line;
	location->language = frames[own].language;
	if (own)
		location->via = mw_text_copy(frames[own - 1].function);
	return !frames[own].system;
}

static bool step_to_caller(const struct mw_accessor *accessor, struct activation *at,
			   struct mw_frame_regs *regs)
{
	if (!at->symbols || !mw_symbols_unwind(at->symbols, at->offset, &accessor->stack, regs))
		return false;
	/* The call, not what follows it. */
	*at = activation_at(accessor->process, regs->ip - 1);
	return at->mapping;
}

void mw_name_code(const struct mw_accessor *accessor, struct mw_location *location)
{
	struct activation at = activation_at(accessor->process, accessor->ip);
	bool in_runtime = at.symbols && mw_symbols_is_runtime(at.symbols);
	struct mw_frame_regs regs = accessor->frame;
	bool own = describe(&at, location);
	uint64_t site = site_of(&at);
	char *callee = mw_strdup(location->function);

	at = activation_at(accessor->process, regs.ip);
	for (int depth = 0; !own && depth < MAX_CALLERS && step_to_caller(accessor, &at, &regs);
	     depth++) {
		struct mw_location caller;

		/* Every mutex is locked by the same instruction, so the site is the call. */
		if (in_runtime && at.symbols && !mw_symbols_is_runtime(at.symbols)) {
			in_runtime = false;
			site = site_of(&at);
		}
		own = describe(&at, &caller);
		if (own) {
			caller.via = caller.via ?: mw_strdup(callee);
			mw_location_uninit(location);
			*location = caller;
		} else {
			free(callee);
			callee = mw_strdup(caller.function);
			mw_location_uninit(&caller);
		}
	}
	location->site = site;
	free(callee);
}

void mw_location_uninit(struct mw_location *location)
{
	free(location->function);
	free(location->file);
	free(location->module);
	free(location->via);
}

static bool name_global(const struct mw_process *process, uint64_t address,
			struct mw_object *object, uint64_t *offset)
{
	const struct mw_mapping *file = mw_space_find_data_file(&process->space, address);
	struct mw_symbols *symbols = symbols_of(process, file);
	struct mw_variable variable;

	if (!symbols || !mw_symbols_is_static(symbols, mw_mapping_offset(file, address)))
		return false;
	object->storage = MW_STORAGE_GLOBAL;
	if (mw_symbols_variable(symbols, mw_mapping_offset(file, address), &variable)) {
		object->name = mw_text_copy(variable.name);
		object->size = variable.size;
		*offset = variable.offset;
	}
	return true;
}

void mw_name_data(const struct mw_accessor *accessor, struct mw_object *object, uint64_t *offset)
{
	const struct mw_space *space = &accessor->process->space;
	uint64_t address = accessor->line_address + accessor->offset;
	const struct mw_mapping *mapping = mw_space_find(space, address);

	*object = (struct mw_object){};
	if (!mapping || name_global(accessor->process, address, object, offset))
		return;
	if (mapping->shared)
		object->storage = MW_STORAGE_SHARED;
	else if (mapping->image)
		object->storage = MW_STORAGE_FILE;
	else if (mapping->stack || mapping == mw_space_find(space, accessor->frame.sp))
		object->storage = MW_STORAGE_STACK;
	else
		object->storage = MW_STORAGE_HEAP;
}
