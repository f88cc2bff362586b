// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <string.h>

#include "symbols/binary.h"
#include "symbols/reader/types.h"

/**
 * struct mw_binary - the answers so far
 * @number: by which its reader knows it
 * @culprit: its reader failed while answering a question about it
 * @nr_counted_bytes: how many of @received's bytes have been added to the reader's total
 * @code: struct mw_code_names by offset
 * @data: the stretches known so far, sorted and disjoint
 */
struct mw_binary {
	struct mw_reader *reader;
	uint64_t number;
	bool culprit;
	bool is_elf;
	bool is_runtime;
	const char *build_id;
	bool knows_debug_info;
	enum mw_debug_info debug_info;
	struct mw_received received;
	size_t nr_counted_bytes;
	struct mw_table code;
	MW_DECLARE_VEC(struct mw_stretch) data;
};

/* The file is blamed in advance, in case the reader fails. An accepted answer clears it. */
static struct mw_packet *begin(struct mw_binary *binary, enum mw_question question)
{
	struct mw_packet *packet = mw_reader_begin(binary->reader, question);

	binary->culprit |= !binary->reader->failure;
	mw_put_number(packet, binary->number);
	return packet;
}

static void count_bytes(struct mw_binary *binary)
{
	binary->reader->nr_bytes += binary->received.nr_bytes - binary->nr_counted_bytes;
	binary->nr_counted_bytes = binary->received.nr_bytes;
}

static bool accept_answer(struct mw_binary *binary)
{
	count_bytes(binary);
	if (!mw_reader_accept(binary->reader))
		return false;
	binary->culprit = false;
	return true;
}

struct mw_binary *mw_binary_open(struct mw_reader *reader, int fd, const char *path, int root)
{
	struct mw_binary *binary = mw_zalloc(sizeof(*binary));
	const char *build_id = NULL;
	static uint64_t last_number;
	struct mw_packet *packet;
	bool is_elf, is_runtime;

	*binary = (struct mw_binary){ reader, ++last_number, .is_elf = true };
	packet = begin(binary, MW_ASK_OPEN);
	mw_put_fd(packet, fd);
	mw_put_fd(packet, root);
	mw_put_text(packet, path);
	mw_reader_ask(reader);
	is_elf = mw_take_flag(packet);
	is_runtime = is_elf && mw_take_flag(packet);
	if (is_elf)
		build_id = mw_receive_text(&binary->received, packet);
	mw_packet_expect(packet, !build_id || mw_is_build_id(build_id));
	if (accept_answer(binary)) {
		binary->is_elf = is_elf;
		binary->is_runtime = is_runtime;
		binary->build_id = build_id;
	}
	return binary;
}

void mw_binary_close(struct mw_binary *binary)
{
	struct mw_code_names *code;

	if (binary->is_elf) {
		begin(binary, MW_ASK_CLOSE);
		mw_reader_ask(binary->reader);
		accept_answer(binary);
	}
	binary->reader->nr_bytes -= binary->nr_counted_bytes;
	mw_table_for_each(code, &binary->code)
		free(code);
	mw_table_free(&binary->code);
	mw_vec_free(&binary->data);
	mw_received_uninit(&binary->received);
	free(binary);
}

bool mw_binary_suits(const struct mw_binary *binary, const struct mw_reader *reader)
{
	return binary->reader == reader ||
	       (binary->culprit && mw_rights_equal(binary->reader->rights, reader->rights));
}

bool mw_binary_is_elf(const struct mw_binary *binary)
{
	return binary->is_elf;
}

const struct mw_reader *mw_binary_reader(const struct mw_binary *binary)
{
	return binary->reader;
}

bool mw_binary_is_runtime(const struct mw_binary *binary)
{
	return binary->is_runtime;
}

const char *mw_binary_build_id(const struct mw_binary *binary)
{
	return binary->build_id;
}

enum mw_debug_info mw_binary_debug_info(struct mw_binary *binary)
{
	struct mw_packet *packet;

	if (binary->knows_debug_info)
		return binary->debug_info;
	packet = begin(binary, MW_ASK_DEBUG_INFO);
	mw_reader_ask(binary->reader);
	binary->debug_info = mw_take_at_most(packet, MW_NR_DEBUG_INFO_STATES - 1);
	binary->knows_debug_info = true;
	if (!accept_answer(binary))
		binary->debug_info = MW_DEBUG_INFO_DAMAGED;
	return binary->debug_info;
}

uint64_t mw_binary_find_function(struct mw_binary *binary, const char *name)
{
	struct mw_packet *packet = begin(binary, MW_ASK_FUNCTION);
	uint64_t offset;

	mw_put_text(packet, name);
	mw_reader_ask(binary->reader);
	offset = mw_take_number(packet);
	return accept_answer(binary) ? offset : 0;
}

const struct mw_code_names *mw_binary_code(struct mw_binary *binary, uint64_t offset)
{
	struct mw_code_names *code = mw_table_get(&binary->code, offset);
	struct mw_packet *packet;
	int count;

	if (code)
		return code;
	packet = begin(binary, MW_ASK_CODE);
	mw_put_number(packet, offset);
	mw_reader_ask(binary->reader);
	count = (int)mw_take_at_most(packet, MW_MAX_SOURCE_FRAMES);
	code = mw_zalloc(sizeof(*code) + count * sizeof(*code->frames));
	code->nr_frames = count;
	for (struct mw_source_frame *frame = code->frames; frame < code->frames + count; frame++) {
		frame->function = mw_receive_text(&binary->received, packet);
		frame->file = mw_receive_text(&binary->received, packet);
		frame->line = mw_take_at_most(packet, UINT_MAX);
		frame->language = mw_receive_language(packet);
		frame->system = mw_take_flag(packet);
		frame->wrapper = mw_take_flag(packet);
		frame->column = mw_take_at_most(packet, UINT_MAX);
		frame->fault = mw_receive_text(&binary->received, packet);
	}
	code->has_symbol = mw_take_flag(packet);
	code->function_offset = mw_take_number(packet);
	if (!accept_answer(binary))
		*code = (struct mw_code_names){};
	mw_table_set(&binary->code, offset, code);
	return code;
}

static struct mw_stretch ask_about_data(struct mw_binary *binary, uint64_t offset)
{
	struct mw_packet *packet = begin(binary, MW_ASK_DATA);
	struct mw_stretch stretch;

	mw_put_number(packet, offset);
	mw_reader_ask(binary->reader);
	stretch.first = mw_take_at_most(packet, offset);
	stretch.last = mw_take_number(packet);
	stretch.is_static = mw_take_flag(packet);
	stretch.name = mw_receive_text(&binary->received, packet);
	stretch.size = mw_take_number(packet);
	stretch.start = mw_take_number(packet);
	mw_packet_expect(packet, offset <= stretch.last);
	mw_packet_expect(packet, !stretch.name || (stretch.first - stretch.start < stretch.size &&
						   stretch.last - stretch.start < stretch.size));
	binary->received.nr_bytes += sizeof(stretch);
	return accept_answer(binary) ? stretch : (struct mw_stretch){ 0, UINT64_MAX };
}

/* The result is valid until the next call. */
static const struct mw_stretch *stretch_at(struct mw_binary *binary, uint64_t offset)
{
	size_t low = 0, high = binary->data.count, nr_after;
	struct mw_stretch *place, stretch;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (binary->data.items[middle].last < offset)
			low = middle + 1;
		else
			high = middle;
	}
	nr_after = binary->data.count - low;
	if (nr_after && binary->data.items[low].first <= offset)
		return &binary->data.items[low];

	stretch = ask_about_data(binary, offset);
	mw_vec_push(&binary->data);
	place = &binary->data.items[low];
	memmove(place + 1, place, nr_after * sizeof(*place));
	/* Whatever the reader says, they must not overlap. */
	if (low)
		stretch.first = max(stretch.first, place[-1].last + 1);
	if (nr_after)
		stretch.last = min(stretch.last, place[1].first - 1);
	*place = stretch;
	return place;
}

bool mw_binary_is_static(struct mw_binary *binary, uint64_t offset)
{
	return stretch_at(binary, offset)->is_static;
}

bool mw_binary_variable(struct mw_binary *binary, uint64_t offset, struct mw_variable *variable)
{
	const struct mw_stretch *stretch = stretch_at(binary, offset);

	*variable = (struct mw_variable){ stretch->name, stretch->size, offset - stretch->start };
	return stretch->name;
}

/* @candidates are the files that its type can be from, and the first is the one asked about. */
static void ask_for_datum(struct mw_binary *const *candidates, size_t count, struct mw_datum *datum)
{
	struct mw_reader *reader = candidates[0]->reader;
	struct mw_binary *owner = NULL;
	uint64_t number;

	*datum = (struct mw_datum){};
	mw_reader_ask(reader);
	number = mw_take_number(&reader->packet);
	for (size_t i = 0; i < count; i++)
		if (candidates[i]->number == number)
			owner = candidates[i];
	mw_packet_expect(&reader->packet, owner || !number);
	if (owner) {
		mw_receive_datum(&owner->received, &reader->packet, datum);
		count_bytes(owner);
	}
	if (!accept_answer(candidates[0]))
		*datum = (struct mw_datum){};
}

void mw_binary_global(struct mw_binary *binary, uint64_t offset, uint64_t used_at,
		      struct mw_datum *datum)
{
	struct mw_packet *packet = begin(binary, MW_ASK_GLOBAL);

	mw_put_number(packet, offset);
	mw_put_number(packet, used_at);
	ask_for_datum(&binary, 1, datum);
}

static void put_stack(struct mw_packet *packet, const struct mw_stack_copy *stack)
{
	mw_put_number(packet, stack->base);
	mw_put_bytes(packet, stack->bytes, stack->size);
}

/* The files on the stacks of one access that are open in the same reader. */
struct party {
	struct mw_binary *members[2 * MW_MAX_ACTIVATIONS];
	size_t count;
};

static void gather(struct party *party, const struct mw_activations *calls, bool runtimes)
{
	for (unsigned int i = 0; i < calls->count; i++) {
		struct mw_binary *binary = calls->items[i].binary;

		if (binary && binary->is_runtime == runtimes && !binary->reader->failure &&
		    (!party->count || binary->reader == party->members[0]->reader))
			party->members[party->count++] = binary;
	}
}

static void put_calls(struct mw_reader *reader, const struct mw_activations *calls)
{
	mw_put_number(&reader->packet, calls->count);
	for (unsigned int i = 0; i < calls->count; i++) {
		const struct mw_binary *binary = calls->items[i].binary;

		mw_put_number(&reader->packet,
			      binary && binary->reader == reader ? binary->number : 0);
		mw_put_number(&reader->packet, calls->items[i].offset);
		mw_put_regs(&reader->packet, &calls->items[i].regs);
	}
}

void mw_binary_identify(const struct mw_use *use, struct mw_datum *datum)
{
	struct mw_packet *packet;
	struct party party = {};

	/* The first file is blamed if the reader fails, and the program's own are likelier at fault. */
	for (int runtimes = false; runtimes <= true; runtimes++) {
		gather(&party, use->frames, runtimes);
		gather(&party, use->allocation_frames, runtimes);
	}
	*datum = (struct mw_datum){};
	if (!party.count)
		return;
	packet = begin(party.members[0], MW_ASK_IDENTIFY);
	mw_put_number(packet, use->address);
	mw_put_number(packet, use->size);
	mw_put_number(packet, use->instruction);
	mw_put_number(packet, use->allocation_start);
	mw_put_number(packet, use->allocation_size);
	put_stack(packet, use->stack);
	put_calls(party.members[0]->reader, use->frames);
	put_calls(party.members[0]->reader, use->allocation_frames);
	ask_for_datum(party.members, party.count, datum);
}

bool mw_binary_unwind(struct mw_binary *binary, uint64_t offset, const struct mw_stack_copy *stack,
		      struct mw_frame_regs *regs)
{
	struct mw_packet *packet;
	struct mw_frame_regs caller;
	bool found;

	/* The return address has to come from there. */
	if (!stack->size)
		return false;
	packet = begin(binary, MW_ASK_UNWIND);
	mw_put_number(packet, offset);
	put_stack(packet, stack);
	mw_put_regs(packet, regs);
	mw_reader_ask(binary->reader);
	found = mw_take_flag(packet);
	mw_take_regs(packet, &caller);
	if (!accept_answer(binary) || !found)
		return false;
	*regs = caller;
	return true;
}
