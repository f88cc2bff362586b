// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "symbols/jvm/holders.h"
#include "symbols/jvm/layout.h"
#include "symbols/jvm/origin.h"
#include "symbols/jvm/sources.h"

#define MAX_FRAMES 24
#define MAX_RUNNING_CLASSES 8

static struct hotspot the_vm;
/* Where the JVM counts its collections. */
static uint64_t counter;

static int keep(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void mw_jvm_answer_open(struct mw_packet *asked, struct mw_packet *answer)
{
	struct hotspot *vm = &the_vm;
	const char *directory, *arguments;
	size_t size;

	vm->memory = keep(mw_take_fd(asked));
	vm->root = keep(mw_take_fd(asked));
	vm->library = mw_take_number(asked);
	vm->library_end = mw_take_number(asked);
	directory = mw_take_text(asked);
	arguments = mw_take_bytes(asked, &size);
	sources_init(vm, directory ?: "", arguments, size);
	if (vm_load(vm))
		counter = vm_get(vm, 0, "Universe::_collectedHeap") +
			  vm_entry(vm, "CollectedHeap::_total_collections");
	mw_put_number(answer, counter && !vm->is_misread);
}

void mw_jvm_answer_collections(struct mw_packet *answer)
{
	uint32_t count = 0;

	mw_put_number(answer,
		      pread(the_vm.memory, &count, sizeof(count), (off_t)counter) == sizeof(count));
	mw_put_number(answer, count);
}

/* Innermost first. */
struct calls {
	MW_DECLARE_VEC(struct java_spot) spots;
};

static void add_scope(struct calls *calls, const struct java_scope *scope)
{
	for (unsigned int i = scope->count; i--;)
		*mw_vec_push(&calls->spots) = scope->spots[i];
}

/* Returns false unless @frame's address is one that a call from Java returns to. */
static bool add_caller(struct hotspot *vm, const struct mw_jvm_question *question,
		       const struct java_frame *frame, struct calls *calls)
{
	struct java_scope scope = { .count = 1 };
	struct java_compiled compiled;
	const struct java_mark *mark;

	if (!frame_interpreted(vm, question, frame, true, scope.spots)) {
		if (!compiled_at(vm, frame->ip, &compiled))
			return false;
		mark = compiled_mark_after(&compiled, frame->ip - 1);
		compiled_scope(vm, &compiled, mark && mark->address == frame->ip ? mark : NULL,
			       &scope);
		mw_vec_free(&compiled.marks);
	}
	add_scope(calls, &scope);
	return scope.count;
}

static void find_callers(struct hotspot *vm, const struct mw_jvm_question *question,
			 struct calls *callers)
{
	struct java_frame frame = frame_of_question(question);

	while (callers->spots.count < MAX_FRAMES && frame_unwind(vm, &question->stack, &frame) &&
	       add_caller(vm, question, &frame, callers))
		;
}

static void note_running(struct hotspot *vm, uint64_t address, struct java_classes *running)
{
	struct java_method method;

	if (running->list.count == MAX_RUNNING_CLASSES || !method_at(vm, address, &method) ||
	    method.class->system)
		return;
	mw_vec_for_each(class, &running->list)
		if (*class == method.class)
			return;
	*mw_vec_push(&running->list) = method.class;
}

/* An object of the program's own class is named by that class. */
static bool needs_holder(const struct java_target *target)
{
	return target->object.start && !target->object.mirrors && target->object.class->system;
}

static void find_holders(struct hotspot *vm, const struct mw_jvm_question *question,
			 const struct java_compiled *compiled, const struct calls *callers,
			 struct java_target *target)
{
	struct java_classes running = {};
	struct java_scope scope;

	note_running(vm, compiled->method, &running);
	mw_vec_for_each(spot, &callers->spots)
		note_running(vm, spot->method, &running);
	mw_vec_for_each(mark, &compiled->marks) {
		compiled_scope(vm, compiled, mark, &scope);
		for (unsigned int i = 1; i < scope.count; i++)
			note_running(vm, scope.spots[i].method, &running);
	}
	holders_find(vm, question, &running, target);
	mw_vec_free(&running.list);
}

/* Returns false at a method that cannot be read, since the frames beyond it would seem to be its callee's callers. */
static bool name_frame(struct hotspot *vm, const struct java_spot *spot,
		       struct mw_java_names *names)
{
	struct java_method method;
	char name[MAX_SYMBOL];

	if (!method_at(vm, spot->method, &method))
		return false;
	if (!method.class->is_hidden)
		*mw_vec_push(&names->frames) = (struct mw_java_frame){
			dotted(mw_format("%s.%s", method.class->name,
					 method_name(vm, &method, name))),
			mw_strdup(source_of(vm, method.class)),
			method_line(vm, &method, spot->index),
			method.class->system,
		};
	return true;
}

static void name_frames(struct hotspot *vm, const struct java_origin *origin, bool is_compiled,
			const struct calls *callers, struct mw_java_names *names)
{
	bool goes_on = origin->scope.count;

	if (origin->via)
		*mw_vec_push(&names->frames) =
			(struct mw_java_frame){ origin->via, .system = true };
	for (unsigned int i = origin->scope.count; goes_on && i--;)
		goes_on = name_frame(vm, &origin->scope.spots[i], names);
	/* The interpreter's instructions serve every method. */
	names->nr_inlined = is_compiled ? names->frames.count : 0;
	for (size_t i = 0; goes_on && i < callers->spots.count; i++)
		goes_on = name_frame(vm, &callers->spots.items[i], names);
}

static void name_access(struct hotspot *vm, const struct mw_jvm_question *question,
			struct java_target *target, struct mw_java_names *names)
{
	struct java_frame frame = frame_of_question(question);
	struct java_compiled compiled = {};
	bool is_compiled = compiled_at(vm, question->ip, &compiled);
	struct java_origin origin = {};
	struct calls callers = {};

	/* The JVM's own code uses the heap while it collects, when objects are half moved. */
	if (question->address && code_is_generated(vm, question->ip))
		target_in_heap(vm, question, target);
	if (question->address && !target->part)
		target_in_runtime(vm, question->address, target);
	if (!is_compiled)
		origin.scope.count =
			frame_interpreted(vm, question, &frame, false, origin.scope.spots);
	if (is_compiled || origin.scope.count)
		find_callers(vm, question, &callers);
	if (needs_holder(target))
		find_holders(vm, question, &compiled, &callers, target);
	if (is_compiled)
		origin_find(vm, question, &compiled, target, &origin);
	/* No count of collections shows that the object has stayed, so the bytecode has to bear it out. */
	if (vm->moves_concurrently && target->part < PART_MONITOR && !origin.fits)
		*target = (struct java_target){};
	name_frames(vm, &origin, is_compiled, &callers, names);
	if (target->part)
		layout_describe(vm, target, question->address, names);
	mw_vec_free(&callers.spots);
	mw_vec_free(&compiled.marks);
}

void mw_jvm_answer_access(struct mw_packet *asked, struct mw_packet *answer)
{
	struct mw_jvm_question question = {};
	struct mw_java_names names = {};
	struct java_target target = {};
	struct hotspot *vm = &the_vm;
	char *text = NULL;

	vm_begin(vm, mw_take_flag(asked));
	names.ip = question.ip = mw_take_number(asked);
	names.tid = mw_take_number(asked);
	question.address = mw_take_number(asked);
	question.write = mw_take_flag(asked);
	question.atomic = mw_take_flag(asked);
	mw_take_regs(asked, &question.regs);
	question.stack.base = mw_take_number(asked);
	question.stack.bytes = mw_take_bytes(asked, &question.stack.size);
	classes_trim(vm);
	name_access(vm, &question, &target, &names);
	if (!vm->is_misread && (names.frames.count || names.type))
		text = mw_java_names_write(&names);
	mw_put_text(answer, text && strlen(text) < MW_JAVA_MAX_TEXT ? text : NULL);
	mw_put_number(answer, target.start);
	mw_put_number(answer, target.size);
	mw_put_number(answer, mw_hash_text(0, names.type ?: ""));
	/* All elements of an array have the same answer. */
	mw_put_number(answer, target.part == PART_ELEMENT ? target.object.class->size :
			      target.part == PART_CARD	  ? 0 :
							    target.size);
	mw_jvm_answer_collections(answer);
	free(text);
	mw_java_names_uninit(&names);
}
