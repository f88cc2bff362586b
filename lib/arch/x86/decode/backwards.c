// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86/decode/backwards.h"

/* The code from @first to @end. @lengths caches the length of the instruction at each byte. */
struct run_up {
	const struct mw_code *code;
	size_t first;
	size_t end;
	uint8_t lengths[X86_RUN_UP];
};

#define LENGTH_INVALID UINT8_MAX

/* Decodes from @position; true if an instruction ends exactly at the end of the run-up. */
static bool follow(struct run_up *run_up, size_t position, struct x86_history *history)
{
	size_t starts[X86_RUN_UP];
	unsigned int count = 0;

	while (position < run_up->end) {
		uint8_t *length = &run_up->lengths[position - run_up->first];

		if (!*length)
			*length = x86_length(run_up->code, position) ?: LENGTH_INVALID;
		starts[count++] = position;
		position += *length;
	}
	if (position != run_up->end)
		return false;

	history->count = count;
	for (unsigned int i = 0; i < count; i++)
		history->starts[i] = starts[count - 1 - i];
	return true;
}

/*
 * Of any X86_MAX_LENGTH neighbouring bytes, one starts a true instruction. So whatever the readings
 * from all of them agree on is true.
 */
enum x86_reading x86_read_backwards(const struct mw_code *code, size_t end,
				    struct x86_history *history)
{
	struct run_up run_up = { .code = code, .first = mw_since(end, X86_RUN_UP), .end = end };
	struct x86_history other;
	bool found = false;

	history->count = 0;
	/* Code that begins within the run-up, as a JIT's first function does, needs no vote. */
	if (end < X86_RUN_UP && follow(&run_up, 0, history))
		return X86_READING_CERTAIN;

	for (size_t start = run_up.first; start < min(run_up.first + X86_MAX_LENGTH, end);
	     start++) {
		unsigned int agreed = 0;

		if (!follow(&run_up, start, found ? &other : history))
			continue;
		if (found) {
			while (agreed < min(history->count, other.count) &&
			       history->starts[agreed] == other.starts[agreed])
				agreed++;
			history->count = agreed;
		}
		found = true;
	}
	if (!found)
		return X86_READING_NONE;
	return history->count ? X86_READING_CERTAIN : X86_READING_DISPUTED;
}
