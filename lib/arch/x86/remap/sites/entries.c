// SPDX-License-Identifier: GPL-2.0-only
/* Decoding all of a large library takes too long, so this looks for the bytes first, and decodes only to confirm. */
#include "arch/x86/remap/sites/entries.h"

#define CHUNK_SIZE 256

/* @from_end is where the instruction ends. One that is not @certain may be data, or part of another. */
struct reference {
	size_t from_end;
	size_t to;
	bool takes_address;
	bool is_certain;
};

/**
 * struct search - goes through the text once
 * @is_wanted: for each chunk, whether a sweep has part of it
 * @step: the last instruction of @function that was decoded
 */
struct search {
	const struct mw_text *text;
	bool *is_wanted;
	const struct mw_range *function;
	struct x86_step step;
	MW_DECLARE_VEC(struct reference) references;
};

size_t x86_short_jump_target(const struct mw_text *text, size_t at)
{
	if (at + 2 > text->size)
		return X86_NOWHERE;
	switch (text->bytes[at]) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0xeb:
		return at + 2 + (int8_t)text->bytes[at + 1];
	default:
		return X86_NOWHERE;
	}
}

/* Whether @opcode, the two bytes before a 32-bit distance, can end that of a call, jmp, jcc or xbegin. */
static bool is_long_jump(const uint8_t *opcode)
{
	return opcode[1] == 0xe8 || opcode[1] == 0xe9 ||
	       (opcode[0] == 0x0f && (opcode[1] & 0xf0) == 0x80) ||
	       (opcode[0] == 0xc7 && opcode[1] == 0xf8);
}

static bool is_relative_lea(const uint8_t *opcode)
{
	return opcode[0] == 0x8d && (opcode[1] & 0xc7) == 0x05;
}

static void consider(struct search *search, struct reference reference)
{
	const struct mw_text *text = search->text;
	const struct mw_range *source =
		mw_text_function(text, text->start + reference.from_end - 1);
	const struct mw_range *target = mw_text_function(text, text->start + reference.to);
	struct x86_step *step = &search->step;

	if (target && target->start == text->start + reference.to)
		return;
	if (source && source != search->function) {
		search->function = source;
		*step = x86_step_at(text, source->start - text->start);
	}
	while (source && step->kind != X86_STEP_INVALID &&
	       step->at + step->length < reference.from_end)
		*step = x86_step_at(text, step->at + step->length);
	reference.is_certain = source && step->kind != X86_STEP_INVALID;
	if (reference.is_certain && (step->at + step->length != reference.from_end ||
				     (!reference.takes_address && step->target != reference.to)))
		return;
	*mw_vec_push(&search->references) = reference;
}

/* Tries each byte of the chunk as the last of an instruction. */
static void search_chunk(struct search *search, size_t chunk)
{
	const struct mw_text *text = search->text;
	const bool *is_wanted = search->is_wanted;
	bool is_near = is_wanted[chunk] || is_wanted[chunk + 1] || (chunk && is_wanted[chunk - 1]);
	size_t last = min((chunk + 1) * CHUNK_SIZE, text->size - text->data_after);

	for (size_t end = max(chunk * CHUNK_SIZE + 1, text->data_before + 2); end <= last; end++) {
		size_t to = is_near ? x86_short_jump_target(text, end - 2) : X86_NOWHERE;
		uint8_t opcode[2];
		int32_t distance;

		if (to < text->size && is_wanted[to / CHUNK_SIZE])
			consider(search, (struct reference){ end, to });
		if (end < X86_LONG_JUMP_SIZE)
			continue;
		memcpy(&distance, text->bytes + end - sizeof(distance), sizeof(distance));
		to = end + distance;
		if (to >= text->size || !is_wanted[to / CHUNK_SIZE])
			continue;
		opcode[0] =
			end > X86_LONG_JUMP_SIZE ? text->bytes[end - X86_LONG_JUMP_SIZE - 1] : 0;
		opcode[1] = text->bytes[end - X86_LONG_JUMP_SIZE];
		if (is_long_jump(opcode) || is_relative_lea(opcode))
			consider(search, (struct reference){ end, to, is_relative_lea(opcode) });
	}
}

static int compare_targets(const void *left, const void *right)
{
	const struct reference *a = left, *b = right;

	return mw_compare(a->to, b->to);
}

static size_t count_before(const struct search *search, size_t at)
{
	size_t low = 0, high = search->references.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (search->references.items[middle].to < at)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void enter(struct x86_sweep *sweep, const struct reference *reference)
{
	/* The sweep knows its own jumps. */
	if (!reference->takes_address && x86_sweep_find(sweep, reference->from_end - 1))
		return;
	if (reference->is_certain || x86_sweep_find(sweep, reference->to)->at == reference->to)
		x86_sweep_enter(sweep, reference->to);
}

void x86_find_entries(const struct mw_text *text, struct x86_sweep *const *sweeps, size_t count)
{
	size_t nr_chunks = text->size / CHUNK_SIZE + 1;
	struct search search = { text, mw_zalloc(nr_chunks + 1) };

	for (size_t i = 0; i < count; i++)
		for (size_t chunk = sweeps[i]->start / CHUNK_SIZE;
		     chunk * CHUNK_SIZE < sweeps[i]->end; chunk++)
			search.is_wanted[chunk] = true;
	for (size_t chunk = 0; count && chunk < nr_chunks; chunk++)
		search_chunk(&search, chunk);
	mw_vec_sort(&search.references, compare_targets);
	for (size_t i = 0; i < count; i++) {
		size_t end = count_before(&search, sweeps[i]->end);

		for (size_t j = count_before(&search, sweeps[i]->start); j < end; j++)
			enter(sweeps[i], &search.references.items[j]);
	}
	mw_vec_free(&search.references);
	free(search.is_wanted);
}
