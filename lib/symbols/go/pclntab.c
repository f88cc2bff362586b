// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <string.h>

#include "symbols/go/pclntab.h"

#define MAX_NAME_BYTES 65536
/* Of one function's runs of equal values. */
#define MAX_RUNS (1 << 20)
#define MAX_CANDIDATES 16

/* Indexes of words in the runtime's struct moduledata. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_TYPES_BEFORE_DATA 3
#define MODULE_WORDS 41

/* Indexes into a function's tables by address, and into its other data. */
#define PCDATA_INLINED_CALL 2
#define FUNCDATA_INLINED_CALLS 3

#define FLAG_OUTERMOST 1
#define FLAG_SWITCHES_STACK 2

/**
 * struct pclntab_format - what differs between versions
 * @record_size: of the fixed part of a function's record, which ends in its flags and a count
 * @function_data: the index of that address in struct moduledata
 * @call_size: of an inlined call, which has the offsets of its name and then its site at @call_name
 */
struct pclntab_format {
	uint32_t magic;
	unsigned int record_size;
	unsigned int function_data;
	unsigned int call_size;
	unsigned int call_name;
};

static const struct pclntab_format formats[] = {
	{ 0xfffffff0, 40, 38, 20, 12 },
	{ 0xfffffff1, 44, 40, 16, 4 },
};

/* The last five are offsets from the header. */
struct header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_unit;
	uint8_t pointer_size;
	uint64_t nr_functions;
	uint64_t nr_files;
	uint64_t unused;
	uint64_t names;
	uint64_t units;
	uint64_t files;
	uint64_t values;
	uint64_t functions;
};

struct index_entry {
	uint32_t entry;
	uint32_t record;
};

/* How all versions start. @frame_sizes, @files and @lines are offsets of tables of values. */
struct record {
	uint32_t entry;
	uint32_t name;
	uint32_t arguments_size;
	uint32_t defer_return;
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t nr_tables;
	uint32_t unit;
};

struct record_end {
	uint8_t id;
	uint8_t flags;
	uint8_t unused;
	uint8_t nr_data;
};

/* Only the runtime's struct moduledata, which starts with a pointer to the header, has the addresses. */
static bool try_header(struct mw_pclntab *table, uint64_t address,
		       const struct pclntab_format *format)
{
	struct mw_go_bytes bytes = mw_go_bytes_at(table->contents, address);
	uint64_t module = 0, words[MODULE_WORDS];
	struct header header;

	if (!mw_go_copy(bytes, 0, &header, sizeof(header)) || header.magic != format->magic ||
	    header.functions >= bytes.size ||
	    header.nr_functions >= (bytes.size - header.functions) / sizeof(struct index_entry))
		return false;
	for (int i = 0; i < MAX_CANDIDATES; i++) {
		module = mw_go_find_pointer(table->contents, address, module);
		if (!module)
			break;
		if (!mw_go_read_pointers(table->contents, module, words, MODULE_WORDS) ||
		    words[MODULE_NAMES] != address + header.names)
			continue;
		table->format = format;
		table->nr_functions = header.nr_functions;
		table->text = words[MODULE_TEXT];
		table->function_data = words[format->function_data];
		table->types = words[format->function_data - MODULE_TYPES_BEFORE_DATA];
		table->names = mw_go_skip(bytes, header.names);
		table->units = mw_go_skip(bytes, header.units);
		table->files = mw_go_skip(bytes, header.files);
		table->files.size = min(table->files.size, header.values - header.files);
		table->values = mw_go_skip(bytes, header.values);
		table->functions = mw_go_skip(bytes, header.functions);
		return true;
	}
	return false;
}

/* A C linker merges the table into other sections of a position-independent program. */
static bool search_segments(struct mw_pclntab *table, const struct pclntab_format *format)
{
	const struct header start = { format->magic, 0, 1, sizeof(uint64_t) };
	int patience = MAX_CANDIDATES;

	mw_vec_for_each(segment, &table->contents->file->segments) {
		struct mw_go_bytes all = mw_go_bytes_at(table->contents, segment->p_vaddr);
		const uint8_t *found;

		for (struct mw_go_bytes rest = all; rest.size && patience-- > 0;
		     rest = mw_go_skip(all, found - all.start + 1)) {
			found = memmem(rest.start, rest.size, &start,
				       offsetof(struct header, nr_functions));
			if (!found)
				break;
			if (try_header(table, segment->p_vaddr + (found - all.start), format))
				return true;
		}
	}
	return false;
}

uint64_t mw_pclntab_count(struct mw_pclntab *table)
{
	uint64_t address;
	bool has_section;

	if (table->loaded)
		return table->nr_functions;
	table->loaded = true;
	has_section = mw_go_find_section(table->contents->file, ".gopclntab", &address);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (has_section ? try_header(table, address, &formats[i]) :
				  search_segments(table, &formats[i]))
			break;
	return table->nr_functions;
}

/* NULL unless one starts exactly at @offset. */
static const char *text_at(struct mw_go_bytes texts, uint64_t offset)
{
	struct mw_go_bytes rest = mw_go_skip(texts, offset);

	if (!rest.size || !*rest.start || (offset && rest.start[-1]) ||
	    !memchr(rest.start, '\0', min(rest.size, MAX_NAME_BYTES)))
		return NULL;
	return (const char *)rest.start;
}

static struct index_entry index_entry(const struct mw_pclntab *table, uint64_t index)
{
	struct index_entry entry = {};

	mw_go_copy(table->functions, index * sizeof(entry), &entry, sizeof(entry));
	return entry;
}

static struct record record_of(const struct mw_go_function *function)
{
	struct record record = {};

	mw_go_copy(function->record, 0, &record, sizeof(record));
	return record;
}

static struct record_end record_end_of(const struct mw_pclntab *table,
				       const struct mw_go_function *function)
{
	struct record_end end = {};

	mw_go_copy(function->record, table->format->record_size - sizeof(end), &end, sizeof(end));
	return end;
}

bool mw_pclntab_function(struct mw_pclntab *table, uint64_t index, struct mw_go_function *function)
{
	if (index >= mw_pclntab_count(table))
		return false;
	function->record = mw_go_skip(table->functions, index_entry(table, index).record);
	function->entry = table->text + index_entry(table, index).entry;
	function->name = text_at(table->names, record_of(function).name);
	return function->name && record_of(function).lines;
}

/* The index has one more entry, for the end of the last function. */
bool mw_pclntab_find(struct mw_pclntab *table, uint64_t address, struct mw_go_function *function)
{
	uint64_t low = 0, high = mw_pclntab_count(table) + 1;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (table->text + index_entry(table, middle).entry <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && mw_pclntab_function(table, low - 1, function);
}

static bool take_varint(struct mw_go_bytes *bytes, uint32_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; bytes->size && shift < 32; shift += 7) {
		uint8_t byte = *bytes->start;

		*bytes = mw_go_skip(*bytes, 1);
		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* A table is a list of runs: a signed change of the value, and for how many bytes it holds. Else -1. */
static int32_t value_at(const struct mw_pclntab *table, uint32_t offset, uint64_t distance)
{
	struct mw_go_bytes runs = mw_go_skip(table->values, offset);
	uint32_t value = UINT32_MAX, change, length;

	for (int i = 0; offset && i < MAX_RUNS; i++) {
		if (!take_varint(&runs, &change) || (i && !change) || !take_varint(&runs, &length))
			break;
		value += -(change & 1) ^ change >> 1;
		if (distance < length)
			return (int32_t)value;
		distance -= length;
	}
	return -1;
}

/* After the fixed part come the offsets of the function's tables, and then those of its other data. */
static uint32_t trailing_word(const struct mw_pclntab *table, const struct mw_go_function *function,
			      uint64_t index)
{
	uint32_t word = 0;

	mw_go_copy(function->record, table->format->record_size + index * sizeof(word), &word,
		   sizeof(word));
	return word;
}

static void locate(const struct mw_pclntab *table, const struct record *record, uint64_t distance,
		   struct mw_source_frame *frame)
{
	int32_t file = value_at(table, record->files, distance);
	int32_t line = value_at(table, record->lines, distance);
	uint32_t name;

	*frame = (struct mw_source_frame){ .language = MW_LANGUAGE_GO };
	if (file >= 0 && mw_go_copy(table->units, ((uint64_t)record->unit + file) * sizeof(name),
				    &name, sizeof(name)))
		frame->file = text_at(table->files, name);
	frame->line = frame->file && line > 0 ? line : 0;
}

/* Gives the callee's name, and moves @distance to an instruction that has the call's own line. */
static const char *leave_inlined_call(struct mw_pclntab *table,
				      const struct mw_go_function *function, uint64_t index,
				      uint64_t *distance)
{
	uint64_t slot = (uint64_t)record_of(function).nr_tables + FUNCDATA_INLINED_CALLS;
	uint64_t calls = table->function_data + trailing_word(table, function, slot);
	struct {
		uint32_t name;
		uint32_t site;
	} call;

	if (record_end_of(table, function).nr_data <= FUNCDATA_INLINED_CALLS ||
	    !mw_go_copy(mw_go_bytes_at(table->contents, calls),
			index * table->format->call_size + table->format->call_name, &call,
			sizeof(call)))
		return NULL;
	*distance = call.site;
	return call.name ? text_at(table->names, call.name) : NULL;
}

int mw_pclntab_frames(struct mw_pclntab *table, const struct mw_go_function *function,
		      uint64_t address, struct mw_source_frame *frames, int max)
{
	struct record record = record_of(function);
	uint32_t calls = record.nr_tables > PCDATA_INLINED_CALL ?
				 trailing_word(table, function, PCDATA_INLINED_CALL) :
				 0;
	uint64_t distance = address - function->entry;
	int32_t inner = INT32_MAX;

	for (int count = 1; count <= max; count++) {
		struct mw_source_frame *frame = &frames[count - 1];
		int32_t call = value_at(table, calls, distance);

		locate(table, &record, distance, frame);
		if (call < 0) {
			frame->function = function->name;
			return count;
		}
		/* A caller comes before its callees. */
		if (call < inner)
			frame->function = leave_inlined_call(table, function, call, &distance);
		if (!frame->function)
			break;
		inner = call;
	}
	/* The inlined calls make no sense, as they might in a later Go. The function itself is certain. */
	frames[0] = (struct mw_source_frame){ function->name, .language = MW_LANGUAGE_GO };
	return 1;
}

bool mw_pclntab_frame_size(const struct mw_pclntab *table, const struct mw_go_function *function,
			   uint64_t address, uint64_t *size)
{
	int32_t value = value_at(table, record_of(function).frame_sizes, address - function->entry);

	*size = value;
	return value >= 0 &&
	       !(record_end_of(table, function).flags & (FLAG_OUTERMOST | FLAG_SWITCHES_STACK));
}

const char *mw_pclntab_next_file(struct mw_pclntab *table, uint64_t *cursor)
{
	const char *name = mw_pclntab_count(table) ? text_at(table->files, *cursor) : NULL;

	*cursor += name ? strlen(name) + 1 : 0;
	return name;
}
