// SPDX-License-Identifier: GPL-2.0-only
/* The names of code. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/java.h"
#include "process/files.h"

/* Returns whether to go on to the caller. The first frame may be JIT code, whose offset is its address. */
static bool push(struct mw_call_chain *chain, uint64_t address, const struct mw_frame_regs *regs)
{
	const struct mw_mapping *mapping = mw_space_find(&chain->process->space, address);
	unsigned int index = chain->frames.count;

	if (mapping && !mapping->image)
		mapping = NULL;
	if (index == MW_MAX_ACTIVATIONS || (index && !mapping))
		return false;
	chain->mappings[index] = mapping;
	chain->frames.items[chain->frames.count++] = (struct mw_activation){
		.binary = mw_process_binary(chain->process, mapping),
		.offset = mapping ? mw_mapping_offset(mapping, address) : address,
		.regs = *regs,
	};
	return mapping;
}

static void push_callers(struct mw_call_chain *chain, const struct mw_stack_copy *stack)
{
	const struct mw_activation *top;
	struct mw_frame_regs regs;

	/* A return address lies after the call, perhaps on the next source line, hence the - 1. */
	do {
		top = &chain->frames.items[chain->frames.count - 1];
		regs = top->regs;
	} while (top->binary && mw_binary_unwind(top->binary, top->offset, stack, &regs) &&
		 push(chain, regs.ip - 1, &regs));
}

void mw_chain_of_accessor(struct mw_call_chain *chain, const struct mw_accessor *accessor)
{
	chain->process = accessor->process;
	chain->frames.count = 0;
	mw_java_add_frames(chain, accessor);
	if (push(chain, accessor->view.frame.ip ?: accessor->ip, &accessor->view.frame))
		push_callers(chain, &accessor->view.stack);
}

void mw_chain_refresh(struct mw_call_chain *chain)
{
	for (unsigned int i = 0; i < chain->frames.count; i++)
		chain->frames.items[i].binary =
			mw_process_binary(chain->process, chain->mappings[i]);
}

static bool is_runtime(const struct mw_activation *frame)
{
	return frame->binary && mw_binary_is_runtime(frame->binary);
}

void mw_chain_of_allocation(struct mw_call_chain *chain, const struct mw_process *process,
			    const struct mw_allocation *allocation)
{
	const struct mw_frame_regs *regs = &allocation->regs;

	chain->process = process;
	chain->frames.count = chain->nr_java_frames = 0;
	for (unsigned int i = 0; i < allocation->nr_callers; i++)
		if (!push(chain, allocation->callers[i] - 1, regs))
			break;
	if (regs->ip && push(chain, regs->ip - 1, regs))
		push_callers(chain, &(struct mw_stack_copy){ regs->sp, allocation->stack_size,
							     allocation->stack });
	if (allocation->mapped && chain->frames.count && is_runtime(chain->frames.items))
		chain->frames.count = 0;
}

/* One frame of a chain, perhaps at a neighbouring instruction. */
struct spot {
	const struct mw_process *process;
	const struct mw_mapping *mapping;
	struct mw_binary *binary;
	uint64_t offset;
};

static struct spot spot_of(const struct mw_call_chain *chain, unsigned int index)
{
	const struct mw_activation *frame = &chain->frames.items[index];

	return (struct spot){ chain->process, chain->mappings[index], frame->binary,
			      frame->offset };
}

/* The name in the perf map, to be freed, or NULL. JIT code in a memfd has a mapping, but no binary. */
static char *jit_function_at(const struct spot *at)
{
	const struct mw_mapping *mapping = at->mapping;
	uint64_t address = mapping ? mapping->start + at->offset - mapping->offset : at->offset;

	return at->binary ? NULL : mw_process_jit_function(at->process, address);
}

/* JIT code moves whenever it is compiled again, so only its name lasts. 0 if it has none. */
static uint64_t named_jit_site(const struct spot *at)
{
	char *name = jit_function_at(at);
	uint64_t site = name ? mw_hash_text(0, name) : 0;

	free(name);
	return site;
}

static uint64_t site_of(const struct spot *at)
{
	const char *build_id = at->binary ? mw_binary_build_id(at->binary) : NULL;
	uint64_t jit_site = named_jit_site(at);

	if (jit_site)
		return jit_site;
	if (!at->mapping)
		return mw_hash(0, at->offset);
	return mw_hash(mw_hash_text(0, build_id ?: mw_path_name(at->mapping->image->path)),
		       at->offset);
}

static char *explain_missing_lines(const struct spot *at)
{
	const struct mw_image *image = at->mapping->image;
	enum mw_debug_info debug_info = at->binary ? mw_binary_debug_info(at->binary) : 0;
	const char *failure =
		at->binary ? mw_binary_reader(at->binary)->failure : mw_image_reader_failure(image);
	const char *path = image->path, *build_id;
	char *file, *denial;

	if (failure)
		return mw_format("the process that reads the debug info of %s %s", path, failure);
	if (!at->binary && image->open_error == -EACCES)
		return mw_process_explain_denial(at->process, path);
	if (!at->binary)
		return mw_format("%s cannot be read; for names, put the same build there", path);
	build_id = mw_binary_build_id(at->binary) ?: "none";
	switch (debug_info) {
	case MW_DEBUG_INFO_FORBIDDEN:
		file = mw_format("the debug file of %s", path);
		denial = mw_process_explain_denial(at->process, file);
		free(file);
		return denial;
	case MW_DEBUG_INFO_PRESENT:
		return mw_format("this part of %s has no debug info; build it with -g", path);
	case MW_DEBUG_INFO_DAMAGED:
		return mw_format(
			"the debug info of %s is cut short or damaged; rebuild it, or install its debug symbols again (build id %s)",
			path, build_id);
	case MW_DEBUG_INFO_MISMATCHED:
		return mw_format(
			"the debug file of %s is from another build; install the debug symbols of build id %s",
			path, build_id);
	default:
		return mw_format(
			"%s has no debug info; build with -g, or install its -dbgsym or -debuginfo package (build id %s)",
			path, build_id);
	}
}

/* Returns whether the spot has a frame of the program's own, which it then describes. */
static bool describe(const struct spot *at, bool past_wrappers, struct mw_location *location)
{
	const struct mw_code_names *code =
		at->binary ? mw_binary_code(at->binary, at->offset) : NULL;
	const struct mw_source_frame *frames = code ? code->frames : NULL;
	int nr_frames = code ? code->nr_frames : 0, own = 0;

	*location = (struct mw_location){ .module_offset = at->offset };
	if (at->mapping)
		location->module = mw_text_copy(mw_path_name(at->mapping->image->path));
	location->function = mw_text_defuse(jit_function_at(at));
	if (location->function)
		location->language = MW_LANGUAGE_JIT;
	else if (!at->mapping && at->process->has_repair_thread)
		location->function = mw_strdup(MW_REPAIRED_CODE);
	if (at->mapping && !location->function && (!nr_frames || !frames[nr_frames - 1].line))
		location->no_lines = mw_text_defuse(explain_missing_lines(at));
	if (!nr_frames)
		return !at->binary || !mw_binary_is_runtime(at->binary);

	while (own < nr_frames - 1 &&
	       (frames[own].system || (past_wrappers && frames[own].wrapper)))
		own++;
	location->function = mw_text_copy(frames[own].function);
	location->file = mw_text_copy(frames[own].file);
	location->line = frames[own].line;
	/* gfortran's column is that of the statement's end. */
	location->column = frames[own].language == MW_LANGUAGE_FORTRAN ? 0 : frames[own].column;
	location->language = frames[own].language;
	location->no_lines = location->no_lines ?: mw_text_copy(frames[own].fault);
	/* The offset is from the symbol, which an inlined function does not have. */
	location->has_function_offset = !location->line && code->has_symbol && own == nr_frames - 1;
	location->function_offset = location->has_function_offset ? code->function_offset : 0;
	if (own)
		location->via = mw_text_copy(frames[own - 1].function);
	return !frames[own].system && !(past_wrappers && frames[own].wrapper);
}

/* Returns false, having described @at, if no frame is the program's own. */
static bool find_own_frame(const struct mw_call_chain *chain, struct spot at, bool past_wrappers,
			   struct mw_location *location)
{
	bool in_runtime = is_runtime(chain->frames.items);
	bool own = describe(&at, past_wrappers, location);
	char *callee = mw_strdup(location->function);
	uint64_t site = site_of(&at);

	for (unsigned int i = 1; !own && i < chain->frames.count; i++) {
		struct mw_location caller;

		at = spot_of(chain, i);
		/* Every mutex is locked by the same instruction, so the site is the call. */
		if (in_runtime && at.binary && !mw_binary_is_runtime(at.binary)) {
			in_runtime = false;
			site = site_of(&at);
		}
		own = describe(&at, past_wrappers, &caller);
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
	return own;
}

/* Cuts a name such as "queue.slots[3]" down to its last identifier. */
static const char *last_word(char *name)
{
	char *word = NULL, *end = NULL;

	for (char *at = name; at && *at && *at != ' '; at++) {
		if (!isalpha((unsigned char)*at) && *at != '_' &&
		    (at != end || !isdigit((unsigned char)*at)))
			continue;
		word = at == end ? word : at;
		end = at + 1;
	}
	if (end)
		*end = '\0';
	return word;
}

void mw_name_excerpt(const struct mw_process *process, const struct mw_finding_access *access,
		     struct mw_location *location)
{
	char *name;

	if (!location->file || !location->line)
		return;
	name = mw_strdup(access->field) ?: mw_datum_name(&access->datum, access->size);
	location->excerpt = mw_text_defuse(
		mw_process_source_line(process, location->file, location->line, location->column,
				       last_word(name), &location->no_excerpt));
	mw_text_defuse(location->no_excerpt);
	free(name);
}

void mw_name_code(const struct mw_call_chain *chain, uint64_t ip, struct mw_location *location)
{
	struct spot at = spot_of(chain, 0);

	if (mw_java_name_code(chain, ip, location))
		return;
	at.offset = at.mapping ? mw_mapping_offset(at.mapping, ip) : ip;
	find_own_frame(chain, at, false, location);
	mw_java_note_nameless(chain->process, location);
}

uint64_t mw_function_site(const struct mw_call_chain *chain)
{
	unsigned int frame = 0;
	const struct mw_code_names *code;
	uint64_t jit_site;
	struct spot at;

	while (frame + 1 < chain->frames.count && is_runtime(&chain->frames.items[frame]))
		frame++;
	at = spot_of(chain, frame);
	jit_site = mw_java_function_site(chain) ?: named_jit_site(&at);
	if (jit_site)
		return jit_site;
	code = at.binary ? mw_binary_code(at.binary, at.offset) : NULL;
	at.offset -= code && code->has_symbol ? code->function_offset :
						at.offset % MW_NAMELESS_FUNCTION_SIZE;
	return site_of(&at);
}

uint64_t mw_chain_site(const struct mw_call_chain *chain)
{
	uint64_t site = 0;

	for (unsigned int i = 0; i < chain->frames.count; i++) {
		struct spot at = spot_of(chain, i);

		if (!is_runtime(&chain->frames.items[i]))
			site = mw_hash(site, site_of(&at));
	}
	return site;
}

char *mw_name_allocation_site(const struct mw_call_chain *chain)
{
	struct mw_location location;
	char *place;

	if (!chain->frames.count)
		return NULL;
	if (!find_own_frame(chain, spot_of(chain, 0), true, &location)) {
		mw_location_uninit(&location);
		find_own_frame(chain, spot_of(chain, 0), false, &location);
	}
	place = mw_location_place(&location);
	mw_location_uninit(&location);
	return place;
}

unsigned int mw_allocation_depth(const struct mw_call_chain *chain)
{
	unsigned int depth = 0;

	for (bool own = false; !own && depth < chain->frames.count; depth++) {
		struct spot at = spot_of(chain, depth);
		struct mw_location location;

		own = describe(&at, true, &location);
		mw_location_uninit(&location);
	}
	return depth;
}
