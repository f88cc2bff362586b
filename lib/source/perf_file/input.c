// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/alloc.h"
#include "source/perf_file/input.h"

/* Holds any record, and stays in the cache. */
#define CHUNK_SIZE (128 << 10)
/* In a pipe, everything before the records must fit. Untouched pages cost no memory. */
#define RAW_SIZE MW_SMALLER_IF_FUZZED(8 << 20)

/*
 * The guard against a zstd bomb: each compressed byte pays for this much output, and a short record
 * is charged as a long one. Real records differ in their times, so none packs that well.
 */
#define CREDIT_PER_BYTE 4096
#define MIN_RECORD_CHARGE 1024
#define STARTING_CREDIT (256 << 20)

/* The unread bytes are those from @at to @end. */
struct buffer {
	uint8_t *bytes;
	size_t at;
	size_t end;
};

/**
 * struct mw_perf_input - a position in a perf.data
 * @origin: where the perf.data starts in a regular file
 * @offset: of the first unread byte of @raw
 * @record_offset: of the last record, or of the compressed record that completed it
 * @end: of the records
 * @payload_size: bytes to pass over before the next record
 * @unpacked_to_skip: the same, for the records that come out of zstd
 * @packed: the rest of the last compressed record, which is still in @raw
 * @unpacking: zstd may have more to give without another compressed record
 * @read_errno: why reading stopped, if not for the end of the file
 */
struct mw_perf_input {
	int fd;
	uint64_t origin;
	uint64_t size;
	uint64_t offset;
	uint64_t record_offset;
	uint64_t end;
	uint64_t payload_size;
	uint64_t unpacked_to_skip;
	struct buffer raw;
	struct buffer unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool unpacking;
	uint64_t credit;
	int read_errno;
	bool damaged;
	struct mw_error damage;
	uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct mw_perf_input *mw_perf_input_open(const struct mw_input *from)
{
	struct mw_perf_input *input = mw_zalloc(sizeof(*input));
	off_t origin = lseek(from->fd, 0, SEEK_CUR) - (off_t)from->size;
	struct stat status;

	input->fd = from->fd;
	input->size = MW_PERF_UNTIL_EOF;
	input->credit = STARTING_CREDIT;
	input->raw.bytes = mw_must(malloc(RAW_SIZE));
	memcpy(input->raw.bytes, from->head, from->size);
	input->raw.end = from->size;
	if (origin >= 0 && !fstat(from->fd, &status) && S_ISREG(status.st_mode)) {
		input->origin = origin;
		input->size = mw_since(status.st_size, origin);
	}
	return input;
}

void mw_perf_input_close(struct mw_perf_input *input)
{
	ZSTD_freeDStream(input->zstd);
	free(input->unpacked.bytes);
	free(input->raw.bytes);
	free(input);
}

uint64_t mw_perf_input_size(const struct mw_perf_input *input)
{
	return input->size;
}

const struct mw_error *mw_perf_input_damage(const struct mw_perf_input *input)
{
	return input->damaged ? &input->damage : NULL;
}

static bool is_pipe(const struct mw_perf_input *input)
{
	return input->size == MW_PERF_UNTIL_EOF;
}

static size_t unread(const struct buffer *buffer)
{
	return buffer->end - buffer->at;
}

static void drop_read_bytes(struct buffer *buffer)
{
	if (!buffer->at)
		return;
	memmove(buffer->bytes, buffer->bytes + buffer->at, unread(buffer));
	buffer->end -= buffer->at;
	buffer->at = 0;
}

/* 0 at the end of the file and on failure. A pipe ignores @offset. */
static size_t read_some(struct mw_perf_input *input, uint64_t offset, void *data, size_t size)
{
	while (offset < input->size) {
		ssize_t got = is_pipe(input) ?
				      read(input->fd, data, size) :
				      pread(input->fd, data, size, (off_t)(input->origin + offset));

		if (got >= 0)
			return got;
		if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
		} else if (errno != EINTR) {
			input->read_errno = errno;
			break;
		}
	}
	return 0;
}

/* Reads until @size bytes are unread, which is at most RAW_SIZE. False if the input ends first. */
static bool fill(struct mw_perf_input *input, size_t size)
{
	struct buffer *raw = &input->raw;

	while (unread(raw) < size) {
		size_t got;

		drop_read_bytes(raw);
		got = read_some(input, input->offset + raw->end, raw->bytes + raw->end,
				min(CHUNK_SIZE, RAW_SIZE - raw->end));
		if (!got)
			return false;
		raw->end += got;
	}
	return true;
}

static void consume(struct mw_perf_input *input, size_t size)
{
	input->raw.at += size;
	input->offset += size;
}

static bool skip(struct mw_perf_input *input, uint64_t size)
{
	while (size > unread(&input->raw)) {
		size -= unread(&input->raw);
		consume(input, unread(&input->raw));
		if (!is_pipe(input)) {
			if (size > mw_since(input->size, input->offset))
				return false;
			input->offset += size;
			return true;
		}
		if (!fill(input, 1))
			return false;
	}
	consume(input, size);
	return true;
}

ssize_t mw_perf_input_peek(struct mw_perf_input *input, uint64_t offset, void *data, size_t size)
{
	size_t done = 0, got = 1;

	if (is_pipe(input) && (offset > RAW_SIZE || size > RAW_SIZE - offset))
		return -ESPIPE;
	if (!is_pipe(input)) {
		for (; got && done < size; done += got)
			got = read_some(input, offset + done, (uint8_t *)data + done, size - done);
	} else {
		fill(input, offset + size);
		done = min(size, mw_since(input->raw.end, offset));
		memcpy(data, input->raw.bytes + offset, done);
	}
	return input->read_errno ? -input->read_errno : (ssize_t)done;
}

void mw_perf_input_start(struct mw_perf_input *input, uint64_t start, uint64_t end)
{
	input->record_offset = start;
	input->payload_size = start;
	input->end = end;
	input->read_errno = 0;
}

void mw_perf_input_reject(struct mw_perf_input *input, const char *what)
{
	input->damaged = true;
	mw_fail(&input->damage, -EINVAL, "the file is corrupt at byte %" PRIu64 ": %s",
		input->record_offset, what);
}

static void note_cut(struct mw_perf_input *input)
{
	input->damaged = true;
	if (input->read_errno)
		mw_fail(&input->damage, -EIO, "the file cannot be read after byte %" PRIu64 ": %s",
			input->record_offset, strerror(input->read_errno));
	else
		mw_fail(&input->damage, -EINVAL,
			"the file is cut short in the record at byte %" PRIu64,
			input->record_offset);
}

static struct perf_event_header header_of(const struct buffer *buffer)
{
	struct perf_event_header header;

	memcpy(&header, buffer->bytes + buffer->at, sizeof(header));
	return header;
}

/* These records hold symbols and call chains, which are of no use here. One may fit into no buffer. */
static bool is_simpleperfs(struct perf_event_header header)
{
	return header.type >= MW_PERF_RECORD_FIRST_SIMPLEPERF &&
	       header.type <= MW_PERF_RECORD_LAST_SIMPLEPERF;
}

/* The size of the record at the start of @buffer. If there is none, rejects it and gives 0. */
static size_t record_size(struct mw_perf_input *input, const struct buffer *buffer)
{
	struct perf_event_header header = header_of(buffer);
	/* simpleperf keeps the upper half of the size in the place of the flags. */
	size_t size =
		is_simpleperfs(header) ? (size_t)header.misc << 16 | header.size : header.size;

	if (size >= sizeof(header) && header.type &&
	    (header.type <= MW_PERF_RECORD_LAST || is_simpleperfs(header)))
		return size;
	mw_perf_input_reject(input, "no record starts there");
	return 0;
}

static const struct perf_event_header *align(struct mw_perf_input *input,
					     const struct buffer *buffer, size_t size)
{
	const void *record = buffer->bytes + buffer->at;

	return buffer->at % sizeof(uint64_t) ? memcpy(input->aligned, record, size) : record;
}

/* Moves on to the next record, and gives its size, or 0 if there is none. */
static size_t find_raw(struct mw_perf_input *input)
{
	size_t size;

	if (input->payload_size && !skip(input, input->payload_size)) {
		note_cut(input);
		return 0;
	}
	input->payload_size = 0;
	input->record_offset = input->offset;

	if (input->offset >= input->end || !fill(input, sizeof(struct perf_event_header))) {
		bool at_end = input->offset >= input->end ||
			      (input->end == MW_PERF_UNTIL_EOF && !unread(&input->raw));

		if (!at_end || input->read_errno || unread(&input->unpacked) ||
		    input->unpacked_to_skip)
			note_cut(input);
		return 0;
	}
	size = record_size(input, &input->raw);
	if (size <= input->end - input->offset)
		return size;
	mw_perf_input_reject(input, "a record reaches past the end of the data");
	return 0;
}

static const struct perf_event_header *next_raw(struct mw_perf_input *input)
{
	const struct perf_event_header *header;
	size_t size;

	while ((size = find_raw(input)) && is_simpleperfs(header_of(&input->raw)))
		input->payload_size = size;
	if (!size)
		return NULL;
	if (!fill(input, size)) {
		note_cut(input);
		return NULL;
	}
	header = align(input, &input->raw, size);
	consume(input, size);
	return header;
}

/* All compressed records are one zstd stream, and a record may start in one and end in the next. */
static void start_unpacking(struct mw_perf_input *input, const struct perf_event_header *header)
{
	struct mw_perf_bytes body = mw_perf_body(header);
	uint64_t size =
		header->type == MW_PERF_RECORD_COMPRESSED2 ? mw_perf_take_u64(&body) : body.left;
	/* Point into @raw, since @header may be the aligned copy, which is about to be reused. */
	const uint8_t *packed = input->raw.bytes + input->raw.at - body.left;

	if (body.overrun || size > body.left) {
		mw_perf_input_reject(input, "compressed data is longer than its record");
		return;
	}
	if (!input->zstd) {
		input->zstd = mw_must(ZSTD_createDStream());
		input->unpacked.bytes = mw_must(malloc(CHUNK_SIZE));
	}
	input->packed = (ZSTD_inBuffer){ packed, size };
	input->unpacking = true;
	input->credit += size * CREDIT_PER_BYTE;
}

static void unpack_more(struct mw_perf_input *input)
{
	ZSTD_outBuffer out;

	drop_read_bytes(&input->unpacked);
	out = (ZSTD_outBuffer){ input->unpacked.bytes, CHUNK_SIZE, input->unpacked.end };
	if (ZSTD_isError(ZSTD_decompressStream(input->zstd, &out, &input->packed)))
		mw_perf_input_reject(input, "zstd cannot decompress the record there");
	input->unpacked.end = out.pos;
	input->unpacking = input->packed.pos < input->packed.size || out.pos == out.size;
}

static bool pay_for_unpacked(struct mw_perf_input *input, size_t size)
{
	if (input->credit < max(size, MIN_RECORD_CHARGE)) {
		mw_perf_input_reject(input, "compressed data expands more than a recording can");
		return false;
	}
	input->credit -= max(size, MIN_RECORD_CHARGE);
	return true;
}

/* The size of the next unpacked record, or SIZE_MAX if its header has yet to come. */
static size_t find_unpacked(struct mw_perf_input *input)
{
	struct buffer *unpacked = &input->unpacked;

	for (;;) {
		size_t size = min(input->unpacked_to_skip, unread(unpacked));

		unpacked->at += size;
		input->unpacked_to_skip -= size;
		if (unread(unpacked) < sizeof(struct perf_event_header))
			return SIZE_MAX;
		size = record_size(input, unpacked);
		if (!size || !is_simpleperfs(header_of(unpacked)) || !pay_for_unpacked(input, size))
			return size;
		input->unpacked_to_skip = size;
	}
}

static const struct perf_event_header *next_unpacked(struct mw_perf_input *input)
{
	struct buffer *unpacked = &input->unpacked;
	const struct perf_event_header *header;
	size_t size;

	for (;;) {
		size = find_unpacked(input);
		if (input->damaged)
			return NULL;
		if (size <= unread(unpacked))
			break;
		if (!input->unpacking)
			return NULL;
		unpack_more(input);
	}
	if (!pay_for_unpacked(input, size))
		return NULL;
	header = align(input, unpacked, size);
	unpacked->at += size;
	return header;
}

/* Trace data follows its record, and is not counted in that record's size. */
static void note_payload(struct mw_perf_input *input, const struct perf_event_header *header)
{
	struct mw_perf_bytes body = mw_perf_body(header);

	input->payload_size = header->type == MW_PERF_RECORD_AUXTRACE ? mw_perf_take_u64(&body) :
									mw_perf_take_u32(&body);
	if (body.overrun || input->payload_size > input->end - input->offset)
		mw_perf_input_reject(input, "trace data reaches past the end of the data");
}

const struct perf_event_header *mw_perf_input_next(struct mw_perf_input *input)
{
	while (!input->damaged) {
		const struct perf_event_header *header = input->zstd ? next_unpacked(input) : NULL;

		if (header || input->damaged)
			return header;
		header = next_raw(input);
		if (!header)
			break;
		switch (header->type) {
		case MW_PERF_RECORD_COMPRESSED:
		case MW_PERF_RECORD_COMPRESSED2:
			start_unpacking(input, header);
			break;
		case MW_PERF_RECORD_AUXTRACE:
		case MW_PERF_RECORD_TRACING_DATA:
			note_payload(input, header);
			break;
		default:
			return header;
		}
	}
	return NULL;
}
