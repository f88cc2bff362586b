// SPDX-License-Identifier: GPL-2.0-only
/* This runs with our own rights, outside the symbol reader, so it keeps libdw away from the target's bytes. */
#include <dwarf.h>
#include <string.h>

#include "repair/remap/text_functions.h"

#define FORMAT_MASK 0x0f
#define MAX_LEB128_SIZE 10
#define MAX_AUGMENTATION 8

/* The only form of .eh_frame_hdr that linkers write. Its entries count from its start. */
struct index_header {
	uint8_t version_and_encodings[4];
	int32_t frames;
	uint32_t nr_entries;
};

struct index_entry {
	int32_t function;
	int32_t frame;
};

/* Once it has @failed, it stays so, and gives zeroes. */
struct cursor {
	const struct mw_unwind_bytes *in;
	size_t at;
	size_t end;
	bool failed;
};

static uint64_t take(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
	if (cursor->failed)
		return 0;
	memcpy(&value, cursor->in->bytes + cursor->at, size);
	cursor->at += size;
	return value;
}

static void skip_leb128(struct cursor *cursor)
{
	for (int i = 0; i < MAX_LEB128_SIZE; i++)
		if (!(take(cursor, 1) & 0x80))
			return;
	cursor->failed = true;
}

static uint64_t take_number(struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return take(cursor, 8);
	case DW_EH_PE_udata4:
		return take(cursor, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)take(cursor, 4);
	default:
		cursor->failed = true;
		return 0;
	}
}

static uint64_t take_address(struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = cursor->in->address + cursor->at;
	uint8_t base = encoding & ~FORMAT_MASK;

	cursor->failed |= base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel;
	return take_number(cursor, encoding) + (base == DW_EH_PE_pcrel ? here : 0);
}

/* Gives the contents of the CIE or FDE at @offset. */
static struct cursor open_record(const struct mw_unwind_bytes *frames, size_t offset)
{
	struct cursor cursor = { frames, offset, frames->size };
	uint64_t length = take(&cursor, 4);

	cursor.failed = cursor.failed || !length || length > cursor.end - cursor.at;
	if (!cursor.failed)
		cursor.end = cursor.at + length;
	return cursor;
}

/* How the FDEs of the CIE at @offset write addresses. */
static bool read_encoding(const struct mw_unwind_bytes *frames, size_t offset, uint8_t *encoding)
{
	struct cursor cie = open_record(frames, offset);
	uint64_t id = take(&cie, 4), version = take(&cie, 1);
	char letters[MAX_AUGMENTATION];
	size_t length = 0;

	while ((letters[length] = (char)take(&cie, 1)))
		if (++length == sizeof(letters))
			return false;
	if (id || (version != 1 && version != 3) || (length && letters[0] != 'z'))
		return false;
	/* The two alignment factors, the return address's register, and the size of what follows. */
	for (int i = 0; length && i < 4; i++)
		skip_leb128(&cie);

	*encoding = DW_EH_PE_absptr;
	for (size_t i = 1; i < length; i++) {
		switch (letters[i]) {
		case 'R':
			*encoding = take(&cie, 1);
			break;
		case 'P':
			take_number(&cie, take(&cie, 1));
			break;
		case 'L':
			take(&cie, 1);
			break;
		default:
			/* Also 'S': the FDE of a signal trampoline starts a byte before its code. */
			return false;
		}
	}
	return !cie.failed;
}

static bool read_function(const struct mw_text *text, const struct mw_unwind_bytes *frames,
			  size_t offset, struct mw_range *function)
{
	struct cursor fde = open_record(frames, offset);
	size_t here = fde.at, back = take(&fde, 4);
	uint8_t encoding;

	if (!back || back > here || !read_encoding(frames, here - back, &encoding))
		return false;
	function->start = take_address(&fde, encoding);
	function->end = function->start + take_number(&fde, encoding);
	return !fde.failed && function->start >= text->start + text->data_before &&
	       function->start < function->end &&
	       function->end <= text->start + text->size - text->data_after;
}

static bool read_index_header(const struct mw_unwind_bytes *index, struct index_header *header)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };

	if (index->size < sizeof(*header))
		return false;
	memcpy(header, index->bytes, sizeof(*header));
	return !memcmp(header->version_and_encodings, usual, sizeof(usual)) &&
	       header->nr_entries <= (index->size - sizeof(*header)) / sizeof(struct index_entry);
}

bool mw_unwind_index_frames(const struct mw_unwind_bytes *index, uint64_t *address)
{
	struct index_header header;

	if (!read_index_header(index, &header))
		return false;
	*address = index->address + offsetof(struct index_header, frames) + header.frames;
	return true;
}

static void take_indexed(struct mw_text *text, const struct mw_unwind_bytes *frames,
			 const struct mw_unwind_bytes *index)
{
	struct index_header header;

	if (!read_index_header(index, &header))
		return;
	for (size_t i = 0; i < header.nr_entries; i++) {
		struct index_entry entry;
		struct mw_range function;

		memcpy(&entry, index->bytes + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (read_function(text, frames, index->address + entry.frame - frames->address,
				  &function) &&
		    function.start == index->address + entry.function)
			*mw_vec_push(&text->functions) = function;
	}
}

static void take_all(struct mw_text *text, const struct mw_unwind_bytes *frames)
{
	for (size_t offset = 0;;) {
		struct cursor record = open_record(frames, offset);
		struct mw_range function;

		if (record.failed)
			return;
		if (read_function(text, frames, offset, &function))
			*mw_vec_push(&text->functions) = function;
		offset = record.end;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct mw_range *a = left, *b = right;

	return mw_compare(a->start, b->start) ?: mw_compare(a->end, b->end);
}

/* Of two that overlap, neither can be believed, unless they are the same. */
static void drop_overlaps(struct mw_text *text)
{
	struct mw_range *functions = text->functions.items;
	size_t count = text->functions.count, nr_kept = 0;
	uint64_t covered = 0;

	for (size_t i = 0; i < count; i++) {
		struct mw_range function = functions[i];

		while (i + 1 < count && !compare_starts(&function, &functions[i + 1]))
			i++;
		if (function.start >= covered &&
		    (i + 1 == count || function.end <= functions[i + 1].start))
			functions[nr_kept++] = function;
		covered = max(covered, function.end);
	}
	text->functions.count = nr_kept;
}

void mw_text_take_functions(struct mw_text *text, const struct mw_unwind_bytes *frames,
			    const struct mw_unwind_bytes *index)
{
	if (index)
		take_indexed(text, frames, index);
	else
		take_all(text, frames);
	mw_vec_sort(&text->functions, compare_starts);
	drop_overlaps(text);
}
