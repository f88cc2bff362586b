// SPDX-License-Identifier: GPL-2.0-only
#include "port/hotspot.h"
#include "symbols/dwarf/flow.h"
#include "symbols/jvm/code.h"

#define WORD sizeof(uint64_t)
#define MAX_CODE_HEAPS 8
#define MAX_SEGMENT_HOPS 4096
#define FREE_SEGMENT 0xff
#define MAX_MARKS 8192
#define OPTIMISED_LEVEL 4
#define MAX_SWEPT_BYTES 8192
#define MAX_INSTRUCTION_SIZE 16
/* Code that only gives up, and hands over to the interpreter, is no longer than this. */
#define MAX_TRAP_BYTES 256

bool code_is_generated(struct hotspot *vm, uint64_t address)
{
	return address >= vm_get(vm, 0, "CodeCache::_low_bound") &&
	       address < vm_get(vm, 0, "CodeCache::_high_bound");
}

/* A byte for each segment of the heap tells how many segments to go back towards its block's start. */
static uint64_t blob_in_heap(struct hotspot *vm, uint64_t heap, uint64_t address)
{
	uint64_t space = heap + vm_entry(vm, "CodeHeap::_memory");
	uint64_t low = vm_get(vm, space, "VirtualSpace::_low");
	uint64_t map = vm_get(vm, heap + vm_entry(vm, "CodeHeap::_segmap"), "VirtualSpace::_low");
	unsigned int shift = vm_get(vm, heap, "CodeHeap::_log2_segment_size") % 32;
	uint64_t segment = (address - low) >> shift;

	if (address < low || address >= vm_get(vm, space, "VirtualSpace::_high"))
		return 0;
	for (unsigned int i = 0; i < MAX_SEGMENT_HOPS; i++) {
		uint64_t back = vm_number(vm, map + segment, 1), block = low + (segment << shift);

		if (back == FREE_SEGMENT)
			break;
		if (!back)
			return vm_get(vm, block, "HeapBlock::Header::_used") ?
				       block + vm_entry(vm, "HeapBlock") :
				       0;
		segment -= back;
	}
	return 0;
}

static uint64_t blob_at(struct hotspot *vm, uint64_t address)
{
	uint64_t heaps = vm_get(vm, 0, "CodeCache::_heaps"), blob = 0;
	uint64_t count = vm_get(vm, heaps, "GrowableArrayBase::_len|GenericGrowableArray::_len");
	uint64_t items = vm_get(vm, heaps, "GrowableArray<int>::_data");

	for (uint64_t i = 0; !blob && i < min(count, MAX_CODE_HEAPS); i++)
		blob = blob_in_heap(vm, vm_word(vm, items + i * WORD), address);
	return blob;
}

static bool blob_is(struct hotspot *vm, uint64_t blob, const char *name)
{
	return blob && vm_text_is(vm, vm_get(vm, blob, "CodeBlob::_name"), name);
}

/* The first mark and the last lie outside the code, and have no scope. */
static void load_marks(struct hotspot *vm, struct java_compiled *compiled, uint64_t at,
		       uint64_t end)
{
	uint64_t size = vm_entry(vm, "PcDesc"), last = 0;

	for (unsigned int i = 0; i < MAX_MARKS && at < end; i++, at += size) {
		uint64_t address = compiled->code + (int32_t)vm_get(vm, at, "PcDesc::_pc_offset");
		uint64_t scope = vm_get(vm, at, "PcDesc::_scope_decode_offset");

		if (scope && address > last)
			*mw_vec_push(&compiled->marks) =
				(struct java_mark){ last = address, scope };
	}
}

/* Up to JDK 22, all of it lies in one piece. */
static void locate_in_blob(struct hotspot *vm, struct java_compiled *compiled)
{
	uint64_t blob = compiled->blob;

	compiled->scopes = vm_get(vm, blob, "CompiledMethod::_scopes_data_begin");
	compiled->metadata = blob + vm_get(vm, blob, "nmethod::_metadata_offset");
	load_marks(vm, compiled, blob + vm_get(vm, blob, "nmethod::_scopes_pcs_offset"),
		   blob + vm_get(vm, blob, "nmethod::_dependencies_offset"));
}

static void locate_outside_blob(struct hotspot *vm, struct java_compiled *compiled)
{
	uint64_t blob = compiled->blob, data = vm_get(vm, blob, "nmethod::_immutable_data");

	compiled->scopes = data + vm_get(vm, blob, "nmethod::_scopes_data_offset");
	if (vm_has(vm, "CodeBlob::_mutable_data"))
		compiled->metadata = vm_get(vm, blob, "CodeBlob::_mutable_data") +
				     vm_get(vm, blob, "CodeBlob::_relocation_size");
	else
		compiled->metadata =
			compiled->code_end + vm_get(vm, blob, "nmethod::_metadata_offset");
	load_marks(vm, compiled, data + vm_get(vm, blob, "nmethod::_scopes_pcs_offset"),
		   compiled->scopes);
}

bool compiled_at(struct hotspot *vm, uint64_t address, struct java_compiled *compiled)
{
	uint64_t blob = blob_at(vm, address);

	if (!blob_is(vm, blob, "nmethod") && !blob_is(vm, blob, "native nmethod"))
		return false;
	*compiled = (struct java_compiled){
		.blob = blob,
		.method = vm_get(vm, blob, "nmethod::_method|CompiledMethod::_method"),
		.code = vm_has(vm, "CodeBlob::_code_begin") ?
				vm_get(vm, blob, "CodeBlob::_code_begin") :
				blob + vm_get(vm, blob, "CodeBlob::_code_offset"),
		.code_end = blob + vm_get(vm, blob, "CodeBlob::_data_offset"),
		.is_optimised = vm_get(vm, blob, "nmethod::_comp_level") == OPTIMISED_LEVEL,
		.is_for_loop = (int32_t)vm_get(vm, blob, "nmethod::_entry_bci") >= 0,
	};
	if (address < compiled->code || address >= compiled->code_end)
		return false;
	(vm_has(vm, "nmethod::_immutable_data") ? locate_outside_blob : locate_in_blob)(vm,
											compiled);
	return true;
}

/* Each stored scope starts with where its caller's is, its method, and its bytecode's index plus one. */
void compiled_scope(struct hotspot *vm, const struct java_compiled *compiled,
		    const struct java_mark *mark, struct java_scope *scope)
{
	struct java_spot inner_first[MAX_INLINED];
	uint64_t next = mark ? mark->scope : 0;
	unsigned int count = 0;

	while (next && count < MAX_INLINED) {
		uint64_t at = compiled->scopes + next;
		struct java_spot *spot = &inner_first[count++];

		next = vm_packed(vm, &at);
		spot->method = vm_word(vm, compiled->metadata + (vm_packed(vm, &at) - 1) * WORD);
		/* The index -1 is a synchronized method's entry. */
		spot->index = (int)mw_since((uint16_t)vm_packed(vm, &at), 1);
	}
	scope->count =
		count && !next && inner_first[count - 1].method == compiled->method ? count : 0;
	for (unsigned int i = 0; i < scope->count; i++)
		scope->spots[i] = inner_first[count - 1 - i];
}

const struct java_mark *compiled_mark_after(const struct java_compiled *compiled, uint64_t address)
{
	mw_vec_for_each(mark, &compiled->marks)
		if (mark->address > address)
			return mark;
	return NULL;
}

static bool read_step(struct hotspot *vm, uint64_t address, struct mw_step *step)
{
	uint8_t bytes[MAX_INSTRUCTION_SIZE];

	return vm_read(vm, address, bytes, sizeof(bytes)) &&
	       mw_arch_step(bytes, sizeof(bytes), address, step);
}

/* The blob that the instruction before @mark calls, or 0. */
static uint64_t called_blob(struct hotspot *vm, const struct java_mark *mark)
{
	struct mw_step step;

	if (!read_step(vm, mark->address - MW_HOTSPOT_CALL_SIZE, &step) || !step.call ||
	    step.length != MW_HOTSPOT_CALL_SIZE)
		return 0;
	return blob_at(vm, step.target);
}

static bool is_trap(struct hotspot *vm, const struct java_mark *mark)
{
	return blob_is(vm, called_blob(vm, mark), "UncommonTrapBlob");
}

bool compiled_calls_out(struct hotspot *vm, const struct java_compiled *compiled,
			const struct java_mark *mark)
{
	return compiled->is_optimised && called_blob(vm, mark) && !is_trap(vm, mark);
}

/* If the code at @address runs straight into a trap, that trap's mark. */
static const struct java_mark *trap_at(struct hotspot *vm, const struct java_compiled *compiled,
				       uint64_t address)
{
	const struct java_mark *mark = compiled_mark_after(compiled, address);
	struct mw_step step;

	if (!mark || mark->address - address > MAX_TRAP_BYTES || !is_trap(vm, mark))
		return NULL;
	for (; address < mark->address; address += step.length)
		if (!read_step(vm, address, &step) ||
		    (!step.call && (step.target || !step.goes_on)))
			return NULL;
	return mark;
}

/*
 * Hot code has few marks of its own. But each of its checks, as of an array's bounds, jumps to a trap
 * far away, whose mark tells which bytecode the check was for.
 */
void compiled_neighbours(struct hotspot *vm, const struct java_compiled *compiled, uint64_t address,
			 struct java_neighbours *neighbours)
{
	const struct java_mark *next = compiled_mark_after(compiled, address), *last = NULL;
	uint64_t at, end = next ? next->address : compiled->code_end;
	struct mw_step step;

	mw_vec_for_each(mark, &compiled->marks)
		if (mark->address <= address)
			last = mark;
	at = last ? last->address : compiled->code;
	end = min(end, at + MAX_SWEPT_BYTES);
	last = last && is_trap(vm, last) ? NULL : last;
	next = next && is_trap(vm, next) ? NULL : next;
	neighbours->runs_on = true;
	for (; at < end && read_step(vm, at, &step); at += step.length) {
		const struct java_mark *trap =
			step.target && !step.call ? trap_at(vm, compiled, step.target) : NULL;

		if (trap && at > address) {
			next = trap;
			break;
		}
		last = trap ?: last;
		neighbours->runs_on &= at < address || step.call || (step.goes_on && !step.target);
	}
	compiled_scope(vm, compiled, at > address ? last : NULL, &neighbours->before);
	compiled_scope(vm, compiled, next, &neighbours->after);
	neighbours->runs_on &= neighbours->after.count && at > address;
}

struct java_frame frame_of_question(const struct mw_jvm_question *question)
{
	return (struct java_frame){ question->ip, question->regs.sp,
				    question->regs.value[MW_HOTSPOT_FRAME_REGISTER] };
}

static bool is_in_interpreter(struct hotspot *vm, uint64_t address)
{
	uint64_t queue = vm_get(vm, 0, "AbstractInterpreter::_code");

	return address - vm_get(vm, queue, "StubQueue::_stub_buffer") <
	       vm_get(vm, queue, "StubQueue::_buffer_limit");
}

bool frame_interpreted(struct hotspot *vm, const struct mw_jvm_question *question,
		       const struct java_frame *frame, bool is_caller, struct java_spot *spot)
{
	uint64_t position = question->regs.value[MW_HOTSPOT_BYTECODE_REGISTER];
	const struct mw_stack_copy *stack = &question->stack;
	struct java_method method;

	if (!is_in_interpreter(vm, frame->ip) ||
	    !mw_stack_read(stack, frame->fp - MW_HOTSPOT_METHOD_SLOT * WORD, &spot->method) ||
	    (is_caller &&
	     !mw_stack_read(stack, frame->fp - MW_HOTSPOT_BYTECODE_SLOT * WORD, &position)) ||
	    !method_at(vm, spot->method, &method) || position - method.code >= method.code_size)
		return false;
	spot->index = (int)(position - method.code);
	return true;
}

/* Each frame ends in the caller's frame pointer and the return address. */
bool frame_unwind(struct hotspot *vm, const struct mw_stack_copy *stack, struct java_frame *frame)
{
	uint64_t end, sp;

	if (is_in_interpreter(vm, frame->ip)) {
		end = frame->fp + 2 * WORD;
		if (!mw_stack_read(stack, frame->fp - MW_HOTSPOT_CALLER_SP_SLOT * WORD, &sp))
			return false;
	} else {
		end = sp = frame->sp +
			   vm_get(vm, blob_at(vm, frame->ip), "CodeBlob::_frame_size") * WORD;
	}
	if (sp <= frame->sp)
		return false;
	frame->sp = sp;
	return mw_stack_read(stack, end - WORD, &frame->ip) &&
	       mw_stack_read(stack, end - 2 * WORD, &frame->fp);
}
