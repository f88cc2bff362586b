// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "explain/naming/callers.h"
#include "explain/naming/kernel.h"
#include "symbols/binary.h"
#include "symbols/kernel/pointers.h"
#include "symbols/symboliser.h"

#define MAX_KERNEL_CALLERS 8
#define SYSTEM_CALL_PREFIX "__x64_sys_"
/* Every kernel has one function of this name, which tells where vmlinux has the code. */
#define LANDMARK "schedule"

/**
 * struct mw_kernel_names - all is read on first use
 * @layout: of the samples' boot, and once the @code is loaded of this one
 * @knows_modules: those are the same boot
 * @vmlinux: NULL unless it is installed with its debug info; an address there is @file_bias past its offset
 */
struct mw_kernel_names {
	char build_id[MW_KERNEL_ID_SIZE];
	struct mw_kernel_layout layout;
	const struct mw_kernel_tally *tally;
	bool is_loaded;
	bool knows_modules;
	bool has_types;
	struct mw_kernel_code code;
	struct mw_binary *vmlinux;
	uint64_t file_bias;
};

struct mw_kernel_names *mw_kernel_names_new(const char *build_id,
					    const struct mw_kernel_layout *layout,
					    const struct mw_kernel_tally *tally)
{
	struct mw_kernel_names *names = mw_zalloc(sizeof(*names));

	snprintf(names->build_id, sizeof(names->build_id), "%s", build_id);
	names->layout = *layout;
	names->tally = tally;
	/* Reading the symbols would cost a short run more than all the sampling, and a headline can do without. */
	names->is_loaded = mw_symbols_are_brief;
	return names;
}

void mw_kernel_names_free(struct mw_kernel_names *names)
{
	if (names->vmlinux)
		mw_binary_close(names->vmlinux);
	mw_kernel_text_close(names->code.text);
	mw_btf_uninit(&names->code.btf);
	mw_kernel_functions_uninit(&names->code.functions);
	free(names);
}

static void load_functions(struct mw_kernel_names *names)
{
	char running[MW_KERNEL_ID_SIZE];
	uint64_t text;

	names->is_loaded = true;
	mw_kernel_read_build_id(running);
	/* A kernel without a build id is known only by where this boot has put it. */
	text = mw_kernel_find_text();
	if (!text ||
	    (*running ? strcmp(running, names->build_id) != 0 : text != names->layout.text))
		return;
	names->knows_modules = text == names->layout.text;
	names->layout.text = text;
	mw_kernel_functions_init(&names->code.functions);
}

static const struct mw_span *function_at(struct mw_kernel_names *names, uint64_t position)
{
	if (!names->is_loaded)
		load_functions(names);
	if (position & MW_IN_MODULE && !names->knows_modules)
		return NULL;
	return mw_spans_find(&names->code.functions.spans,
			     mw_kernel_address(&names->layout, position));
}

const char *mw_kernel_function_at(struct mw_kernel_names *names, uint64_t position)
{
	const struct mw_span *function = function_at(names, position);

	return function ? function->name : NULL;
}

/* Takes over @path. */
static void try_vmlinux(struct mw_kernel_names *names, char *path)
{
	int fd = names->vmlinux ? -1 : mw_open_regular("%s", path);
	struct mw_rights *nobody = mw_rights_new(MW_NOBODY, MW_NOBODY, 0);
	struct mw_binary *binary =
		fd < 0 ? NULL : mw_binary_open(mw_reader_for(nobody), fd, path, -1);
	uint64_t offset = 0;

	if (binary && mw_text_equal(mw_binary_build_id(binary), names->build_id))
		offset = mw_binary_find_function(binary, LANDMARK);
	mw_vec_for_each(function, &names->code.functions.spans.list) {
		if (offset && !strcmp(function->name, LANDMARK) && !mw_kernel_module_of(function)) {
			names->vmlinux = binary;
			names->file_bias = function->start - offset;
		}
	}
	if (binary && binary != names->vmlinux)
		mw_binary_close(binary);
	if (fd >= 0)
		close(fd);
	free(nobody);
	free(path);
}

static void load_types(struct mw_kernel_names *names)
{
	struct utsname system;

	if (names->has_types)
		return;
	names->has_types = true;
	names->code.text = mw_kernel_text_open();
	mw_btf_init(&names->code.btf);
	if (uname(&system))
		return;
	try_vmlinux(names, mw_format("/usr/lib/debug/boot/vmlinux-%s", system.release));
	try_vmlinux(names, mw_format("/usr/lib/debug/lib/modules/%s/vmlinux", system.release));
	try_vmlinux(names, mw_format("/lib/modules/%s/build/vmlinux", system.release));
}

static uint64_t offset_in_vmlinux(const struct mw_kernel_names *names, uint64_t position)
{
	return names->vmlinux && !(position & MW_IN_MODULE) ?
		       mw_kernel_address(&names->layout, position) - names->file_bias :
		       0;
}

static struct mw_location locate(struct mw_kernel_names *names, uint64_t position)
{
	const struct mw_span *function = function_at(names, position);
	const char *module = function ? mw_kernel_module_of(function) : NULL;
	const struct mw_code_names *code;
	struct mw_location location = {
		.module = module ? mw_text_defuse(mw_format("[%s]", module)) :
				   mw_strdup(MW_KERNEL_MODULE),
		.module_offset = position & MW_IN_MODULE ? position % getpagesize() : position,
		.language = MW_LANGUAGE_C,
	};

	location.site = mw_hash(mw_hash_text(0, location.module), location.module_offset);
	if (!function)
		return location;
	load_types(names);
	location.function = mw_text_copy(function->name);
	location.function_offset = mw_kernel_address(&names->layout, position) - function->start;
	code = offset_in_vmlinux(names, position) ?
		       mw_binary_code(names->vmlinux, offset_in_vmlinux(names, position)) :
		       NULL;
	if (code && code->nr_frames) {
		location.file = mw_text_copy(code->frames[code->nr_frames - 1].file);
		location.line = code->frames[code->nr_frames - 1].line;
	}
	location.has_function_offset = !location.line;
	return location;
}

static const char *caller_at(struct mw_kernel_names *names, const struct mw_kernel_calls *calls,
			     unsigned int index)
{
	return mw_kernel_function_at(names, calls->positions[index] - 1) ?: "";
}

/* Every system call or fault passes through these, so they tell the reader nothing. */
static bool is_gateway(const char *function)
{
	return mw_text_starts_with(function, "entry_SYSCALL") ||
	       mw_text_starts_with(function, "asm_") || !strcmp(function, "do_syscall_64") ||
	       !strcmp(function, "x64_sys_call");
}

/* The outermost call that tells, since a system call may fault in its turn. */
static const char *entry_of(struct mw_kernel_names *names, const struct mw_kernel_calls *calls,
			    bool is_system_call)
{
	for (unsigned int i = calls->count; i--;) {
		const char *function = caller_at(names, calls, i);

		if (is_system_call && mw_text_starts_with(function, SYSTEM_CALL_PREFIX))
			return function + strlen(SYSTEM_CALL_PREFIX);
		if (!is_system_call && mw_text_starts_with(function, "asm_"))
			return strstr(function, "page_fault") ? "page fault" : "interrupt";
	}
	return NULL;
}

char *mw_name_kernel_entry(struct mw_kernel_names *names, const struct mw_kernel_door *door,
			   const struct mw_kernel_calls *calls)
{
	const char *entry = entry_of(names, calls, door->is_system_call);
	const struct mw_activation *wrapper;
	const struct mw_code_names *code;
	struct mw_call_chain chain;

	mw_vec_for_each(snapshot, &door->example.snapshots)
		entry = entry ?: entry_of(names, &snapshot->kernel_calls, door->is_system_call);
	if (entry)
		return mw_text_copy(entry);
	if (!door->is_system_call)
		return mw_strdup("a fault or an interrupt");
	/* The kernel's function may have left no frame, and the C library's has much the same name. */
	mw_chain_of_accessor(&chain, &door->example);
	wrapper = chain.frames.items;
	code = wrapper->binary && mw_binary_is_runtime(wrapper->binary) ?
		       mw_binary_code(wrapper->binary, wrapper->offset) :
		       NULL;
	return mw_text_copy(
		(code && code->nr_frames ? code->frames[code->nr_frames - 1].function : NULL) ?:
			"a system call");
}

static void name_by_dwarf(const struct mw_kernel_names *names, const struct mw_accessor *accessor,
			  struct mw_datum *datum)
{
	const struct mw_kernel_calls *calls = &accessor->view.kernel_calls;
	struct mw_activations frames = {}, none = {};
	struct mw_use use = { .size = accessor->size,
			      .instruction = offset_in_vmlinux(names, accessor->ip),
			      .frames = &frames,
			      .stack = &(struct mw_stack_copy){},
			      .allocation_frames = &none };

	for (uint64_t offset = use.instruction; offset && frames.count < MW_MAX_ACTIVATIONS;) {
		frames.items[frames.count++] =
			(struct mw_activation){ .binary = names->vmlinux, .offset = offset };
		offset = frames.count <= calls->count ?
				 offset_in_vmlinux(names, calls->positions[frames.count - 1] - 1) :
				 0;
	}
	if (frames.count)
		mw_binary_identify(&use, datum);
}

static void name_data(struct mw_kernel_names *names, const struct mw_accessor *accessor,
		      struct mw_datum *datum)
{
	const struct mw_kernel_calls *calls = &accessor->view.kernel_calls;
	uint64_t addresses[1 + MW_MAX_KERNEL_CALLS] = { mw_kernel_address(&names->layout,
									  accessor->ip) };
	struct mw_datum by_dwarf = {};

	for (unsigned int i = 0; i < calls->count; i++)
		addresses[1 + i] = mw_kernel_address(&names->layout, calls->positions[i]);
	mw_kernel_identify(&names->code, addresses, 1 + calls->count, datum);
	name_by_dwarf(names, accessor, &by_dwarf);
	if (mw_datum_is_better(&by_dwarf, datum, accessor->size))
		*datum = by_dwarf;
}

static void add_kernel_callers(struct mw_kernel_names *names, const struct mw_accessor *accessor,
			       struct mw_call_path *path)
{
	const struct mw_kernel_calls *calls = &accessor->view.kernel_calls;

	for (unsigned int i = 0; i < calls->count && path->callers.count < MAX_KERNEL_CALLERS;
	     i++) {
		struct mw_location call;

		if (is_gateway(caller_at(names, calls, i)))
			continue;
		call = locate(names, calls->positions[i] - 1);
		*mw_vec_push(&path->callers) =
			(struct mw_caller){ call.function, call.file, call.line, call.module,
					    call.module_offset };
	}
}

void mw_name_kernel_access(struct mw_kernel_names *names, const struct mw_accessor *accessor,
			   struct mw_finding_access *access)
{
	const struct mw_kernel_door *door = mw_kernel_door_of(names->tally, accessor);
	struct mw_call_chain chain;
	struct mw_call_path *path;

	*access = mw_access_of(accessor);
	access->object.storage = MW_STORAGE_KERNEL;
	access->location = locate(names, accessor->ip);
	if (access->location.function)
		name_data(names, accessor, &access->datum);
	else
		access->location.no_lines = mw_strdup(
			"the kernel's names are known only to root, and only while the kernel that was sampled runs");
	if (!accessor->view.frame.ip)
		return;
	access->entry =
		door ? mw_name_kernel_entry(names, door, &accessor->view.kernel_calls) : NULL;
	/* Without a stack of its own, it goes by that of another sample that came in at the same place. */
	mw_chain_of_accessor(&chain,
			     door && !accessor->view.stack.size ? &door->example : accessor);
	mw_name_code(&chain, accessor->view.frame.ip, &access->origin);
	if (!accessor->view.stack.size)
		return;
	path = mw_vec_push(&access->paths.list);
	path->share = 1;
	add_kernel_callers(names, accessor, path);
	mw_add_callers(path, &chain, true);
}
