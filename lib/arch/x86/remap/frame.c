// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/remap/frame.h"
#include "port/agent.h"

#define AX ZYDIS_REGISTER_RAX
#define SP ZYDIS_REGISTER_RSP
#define PAGE_SHIFT 12
#define LINE_SHIFT 6
#define JUMPS_A_VISIT 3
#define JUMP_SPACING 16
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* It always holds rax, and @scratch unless that is 0. @undo is what a way back to @original must restore now. */
struct frame {
	struct x86_assembler *as;
	uint64_t original;
	ZydisRegister scratch;
	bool has_flags;
	uint32_t undo;
};

static void set_undo(struct frame *frame, uint32_t undo)
{
	frame->undo = undo;
	x86_way_back(frame->as, frame->original, undo);
}

static void open_frame(struct frame *frame)
{
	struct x86_assembler *as = frame->as;
	uint32_t undo = X86_UNDO_FRAME | X86_UNDO_AX;

	set_undo(frame, 0);
	x86_emit(as, LEA, X86(RSP), x86_at(SP, -X86_FRAME_SIZE));
	set_undo(frame, X86_UNDO_FRAME);
	x86_emit(as, MOV, x86_at(SP, X86_FRAME_AX), X86(RAX));
	if (frame->scratch) {
		x86_emit(as, MOV, x86_at(SP, X86_FRAME_SCRATCH), x86_register(frame->scratch));
		undo |= X86_UNDO_SCRATCH | x86_number_of(frame->scratch) << X86_UNDO_REGISTER_SHIFT;
	}
	set_undo(frame, undo);
}

/* pushf and popf would take several times as long. */
static void save_flags(struct frame *frame)
{
	if (!frame->has_flags)
		return;
	x86_emit_bare(frame->as, LAHF);
	x86_emit(frame->as, SETO, X86(AL));
	x86_emit(frame->as, MOV, x86_at(SP, X86_FRAME_FLAGS), X86(RAX));
	set_undo(frame, frame->undo | X86_UNDO_FLAGS);
}

static void restore_flags_and_ax(struct frame *frame)
{
	if (frame->has_flags) {
		x86_emit(frame->as, MOV, X86(RAX), x86_at(SP, X86_FRAME_FLAGS));
		/* This overflows exactly if al is 1. */
		x86_emit(frame->as, ADD, X86(AL), x86_number(INT8_MAX));
		x86_emit_bare(frame->as, SAHF);
	}
	x86_emit(frame->as, MOV, X86(RAX), x86_at(SP, X86_FRAME_AX));
	set_undo(frame, frame->undo & ~(X86_UNDO_FLAGS | X86_UNDO_AX));
}

static void close_frame(struct frame *frame)
{
	if (frame->scratch)
		x86_emit(frame->as, MOV, x86_register(frame->scratch),
			 x86_at(SP, X86_FRAME_SCRATCH));
	x86_emit(frame->as, LEA, X86(RSP), x86_at(SP, X86_FRAME_SIZE));
	set_undo(frame, 0);
}

/* Turns the key in rax into the address of a line in a table of 2 ** @bits. */
static void hash_to_slot(struct x86_assembler *as, uint64_t table, unsigned int bits)
{
	x86_emit(as, IMUL, X86(RAX), x86_value(as, GOLDEN_RATIO));
	x86_emit(as, SHR, X86(RAX), x86_number(64 - bits));
	x86_emit(as, SHL, X86(RAX), x86_number(LINE_SHIFT));
	x86_emit(as, ADD, X86(RAX), x86_value(as, table));
}

static void load_thread(struct x86_assembler *as, ZydisRegister to)
{
	x86_emit(as, MOV, x86_register(to), X86(RSP));
	x86_emit(as, SHR, x86_register(to), x86_number(MW_THREAD_SHIFT));
}

/* It ends with the flags of a test of the ballast's byte. */
static void begin_count(struct frame *frame, const struct mw_translation_job *job, size_t field,
			unsigned int amount)
{
	struct x86_assembler *as = frame->as;

	open_frame(frame);
	save_flags(frame);
	load_thread(as, AX);
	hash_to_slot(as, job->counters, MW_COUNTER_BITS);
	x86_emit(as, ADD, x86_at(AX, (int64_t)field), x86_number(amount));
	if (!job->ballast)
		return;
	x86_emit(as, MOV, X86(RAX), x86_value(as, job->ballast));
	x86_emit(as, CMP, x86_sized_at(AX, 0, 1), x86_number(0));
}

/* It takes a copy, since one frame may have several ends. */
static void end_count(struct frame frame)
{
	set_undo(&frame, frame.undo);
	restore_flags_and_ax(&frame);
	close_frame(&frame);
}

/* The jump that has led here stands for that to the count, and the others for those into and out of the translation. */
static void write_ballast(struct frame first, const struct mw_translation_job *job, size_t label)
{
	struct x86_assembler *as = first.as;
	struct frame second = first;

	end_count(first);
	for (int i = 0; i < JUMPS_A_VISIT; i++) {
		size_t next = x86_labels(as, 1);

		x86_jump(as, next);
		x86_align(as, JUMP_SPACING);
		x86_bind(as, next);
	}
	begin_count(&second, job, offsetof(struct mw_pass_counter, nr_ballasted), 1);
	end_count(second);
	x86_jump(as, label);
}

void x86_count(struct x86_assembler *as, const struct mw_translation_job *job,
	       unsigned int nr_passes, uint64_t next, bool are_flags_live, size_t label)
{
	struct frame frame = { as, next, .has_flags = are_flags_live };
	size_t ballast = x86_labels(as, 1);

	begin_count(&frame, job, offsetof(struct mw_pass_counter, count), nr_passes);
	if (job->ballast)
		x86_jump_if(as, X86_IF_NOT_EQUAL, ballast);
	end_count(frame);
	x86_jump(as, label);
	x86_bind(as, ballast);
	if (job->ballast)
		write_ballast(frame, job, label);
}

/* What the program has in the register @name, or 0 for no register. */
static ZydisEncoderOperand program_value(const struct frame *frame, ZydisRegister name)
{
	if (!name)
		return x86_value(frame->as, 0);
	if (name == AX || name == frame->scratch)
		return x86_at(SP, name == AX ? X86_FRAME_AX : X86_FRAME_SCRATCH);
	return x86_register(name);
}

static void load_mark(const struct frame *frame)
{
	load_thread(frame->as, frame->scratch);
	x86_emit(frame->as, ADD, x86_register(frame->scratch),
		 x86_value(frame->as, frame->original << MW_MARK_SHIFT));
}

static void store_field(const struct frame *frame, size_t offset, ZydisEncoderOperand value)
{
	x86_emit(frame->as, MOV, x86_register(frame->scratch), value);
	x86_emit(frame->as, MOV, x86_at(AX, (int64_t)offset), x86_register(frame->scratch));
}

void x86_record(struct x86_assembler *as, const struct x86_node *node, uint64_t sightings)
{
	const struct x86_movable *step = &node->step;
	struct frame frame = { as, step->address, step->scratch, node->live_flags };
	ZydisEncoderOperand scratch = x86_register(step->scratch);

	open_frame(&frame);
	save_flags(&frame);
	/* The registers' low byte is in the key, so that an access which moves about leaves many sightings. */
	x86_emit(as, MOV, X86(RAX), program_value(&frame, step->base));
	x86_emit(as, ADD, X86(RAX), program_value(&frame, step->index));
	x86_emit(as, MOVZX, X86(EAX), X86(AL));
	x86_emit(as, SHL, X86(RAX), x86_number(MW_MARK_SHIFT - 8));
	load_mark(&frame);
	x86_emit(as, ADD, X86(RAX), scratch);
	hash_to_slot(as, sightings, MW_SIGHTING_BITS);

	x86_emit(as, MOV, x86_at(AX, offsetof(struct mw_sighting, mark)), scratch);
	store_field(&frame, offsetof(struct mw_sighting, instruction),
		    x86_value(as, step->address));
	store_field(&frame, offsetof(struct mw_sighting, base), program_value(&frame, step->base));
	store_field(&frame, offsetof(struct mw_sighting, index),
		    program_value(&frame, step->index));
	load_mark(&frame);
	x86_emit(as, MOV, x86_at(AX, offsetof(struct mw_sighting, mark_again)), scratch);
	restore_flags_and_ax(&frame);
	close_frame(&frame);
}

/* If all of the access lies in one group of @page, turns the scratch register's address into the shadow's. */
static void look_up(const struct frame *frame, const struct mw_split_page *page, unsigned int size,
		    size_t found)
{
	ZydisEncoderOperand scratch = x86_register(frame->scratch);
	struct x86_assembler *as = frame->as;
	size_t elsewhere = x86_labels(as, 1);

	x86_emit(as, MOV, X86(RAX), scratch);
	x86_emit(as, SUB, X86(RAX), x86_value(as, page->home));
	x86_emit(as, CMP, X86(RAX), x86_number(MW_SMALL_PAGE_SIZE));
	x86_jump_if(as, X86_IF_NOT_BELOW, elsewhere);
	x86_emit(as, ADD, X86(RAX), x86_value(as, page->map_address));
	x86_emit(as, CMP, x86_sized_at(AX, offsetof(struct mw_page_map, room), 1),
		 x86_number(size));
	x86_jump_if(as, X86_IF_BELOW, elsewhere);
	x86_emit(as, MOVZX, X86(EAX), x86_sized_at(AX, offsetof(struct mw_page_map, group), 1));
	x86_emit(as, SHL, X86(EAX), x86_number(PAGE_SHIFT));
	x86_emit(as, ADD, scratch, X86(RAX));
	x86_emit(as, ADD, scratch, x86_value(as, page->shadows - page->home));
	x86_jump(as, found);
	x86_bind(as, elsewhere);
}

void x86_look_up_and_access(struct x86_assembler *as, const struct x86_node *node,
			    const struct mw_remap_layout *layout)
{
	const struct x86_movable *step = &node->step;
	struct frame frame = { as, step->address, step->scratch, node->live_flags }, missed;
	size_t found = x86_labels(as, 3), at_home = found + 1, done = found + 2;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

	open_frame(&frame);
	if (step->is_relative)
		x86_emit(as, MOV, x86_register(step->scratch),
			 x86_value(as, step->form.displacement));
	else
		x86_emit(as, LEA, x86_register(step->scratch), x86_operand_of(step));
	save_flags(&frame);
	for (size_t i = 0; i < layout->pages.count; i++)
		if (node->hot->pages >> i & 1)
			look_up(&frame, &layout->pages.items[i], step->form.size, found);

	missed = frame;
	restore_flags_and_ax(&missed);
	x86_bind(as, at_home);
	close_frame(&missed);
	x86_move(as, step->bytes, step->length, step->address, 0);
	x86_way_back(as, x86_end_of(step), 0);
	x86_jump(as, done);

	x86_bind(as, found);
	set_undo(&frame, frame.undo);
	restore_flags_and_ax(&frame);
	/* A thread that has the shadow's address when the repair is switched off must not use it. */
	x86_switch(as, MW_CODE_OFF, at_home);
	x86_switch(as, MW_CODE_LEAVING, at_home);
	x86_move(as, bytes, x86_readdress(step, x86_at(step->scratch, 0), bytes), 0, X86_JUMP_SIZE);
	frame.original = x86_end_of(step);
	set_undo(&frame, frame.undo);
	close_frame(&frame);
	x86_bind(as, done);
}
