// SPDX-License-Identifier: GPL-2.0-only
#include <zstd.h>

#include "base/alloc.h"
#include "base/line.h"
#include "perf_file_writer.h"
#include "unit.h"

struct recording recording;

void put(struct blob *blob, const void *data, size_t size)
{
	if (blob->size + size >= blob->capacity) {
		blob->capacity = 2 * (blob->size + size) + 1;
		blob->bytes = mw_must(realloc(blob->bytes, blob->capacity));
	}
	if (data)
		memcpy(blob->bytes + blob->size, data, size);
	else
		memset(blob->bytes + blob->size, 0, size);
	blob->size += size;
}

void put_u32(struct blob *blob, uint32_t value)
{
	put(blob, &value, sizeof(value));
}

void put_u64(struct blob *blob, uint64_t value)
{
	put(blob, &value, sizeof(value));
}

void put_string(struct blob *blob, const char *text)
{
	put_u32(blob, strlen(text) + 1);
	put(blob, text, strlen(text) + 1);
}

void put_header(struct blob *blob, uint32_t type, uint16_t misc, size_t body_size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + body_size };

	put(blob, &header, sizeof(header));
}

static void put_attr(struct blob *blob, size_t event)
{
	struct perf_event_attr attr = recording.attrs[event];

	attr.size = recording.attr_size;
	put(blob, &attr, min(attr.size, sizeof(attr)));
	put(blob, NULL, mw_since(attr.size, sizeof(attr)));
}

struct perf_event_attr *add_event(uint32_t type, uint64_t config, uint64_t sample_type)
{
	recording.attr_size = recording.attr_size ?: sizeof(struct perf_event_attr);
	recording.attrs[recording.nr_events] = (struct perf_event_attr){
		.type = type,
		.config = config,
		.sample_period = PERIOD,
		.sample_type = sample_type,
		.precise_ip = type == PERF_TYPE_SOFTWARE ? 0 : 2,
		.sample_id_all = true,
	};
	return &recording.attrs[recording.nr_events++];
}

struct perf_event_attr *add_loads(void)
{
	return add_event(PERF_TYPE_RAW, 0x1cd, MEMORY);
}

void add_sample(size_t event, uint64_t time, uint64_t data_src)
{
	uint64_t type = recording.attrs[event].sample_type, ip = recording.data.size;
	struct blob *data = &recording.data;

	put_header(data, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 8 * __builtin_popcountll(type));
	if (type & PERF_SAMPLE_IDENTIFIER)
		put_u64(data, event + 1);
	put_u64(data, ip);
	put_u32(data, PID);
	put_u32(data, PID);
	if (type & PERF_SAMPLE_TIME)
		put_u64(data, time);
	if (type & PERF_SAMPLE_ADDR)
		put_u64(data, 0x1000);
	if (type & PERF_SAMPLE_DATA_SRC)
		put_u64(data, data_src);
}

void add_samples(size_t count, uint64_t first_time, uint64_t step)
{
	for (size_t i = 0; i < count; i++)
		add_sample(0, first_time + i * step, LOAD);
}

void add_record(uint32_t type, uint16_t misc, const void *body, size_t size, uint64_t time)
{
	const uint64_t ids[] = { PID, time, !!time };
	bool trailer = recording.attrs[0].sample_id_all;

	put_header(&recording.data, type, misc, size + (trailer ? sizeof(ids) : 0));
	put(&recording.data, body, size);
	if (trailer)
		put(&recording.data, ids, sizeof(ids));
}

void add_task(uint32_t type, uint16_t misc, uint64_t time)
{
	const uint32_t body[6] = { PID, 1, PID, 1 };

	add_record(type, misc, body, sizeof(body), time);
}

void add_comm(uint64_t time)
{
	add_record(PERF_RECORD_COMM, 0, "d\0\0\0d\0\0\0server\0", 16, time);
}

void add_round(void)
{
	put_header(&recording.data, MW_PERF_RECORD_FINISHED_ROUND, 0, 0);
}

void name_first_event(const char *name)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_EVENT_DESC];

	put_u32(feature, 1);
	put_u32(feature, recording.attr_size);
	put_attr(feature, 0);
	put_u32(feature, 1);
	put_string(feature, name);
	put_u64(feature, 1);
}

void name_pmu(uint32_t type, const char *name)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_PMU_MAPPINGS];

	put_u32(feature, 1);
	put_u32(feature, type);
	put_string(feature, name);
}

void describe_cores(const char *first, const char *second)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_CPU_TOPOLOGY];

	put_u32(feature, 1);
	put_string(feature, "0-4");
	put_u32(feature, 2);
	put_string(feature, first);
	put_string(feature, second);
}

void put_build_id(struct blob *blob, const char path[8], uint16_t misc, size_t size)
{
	uint8_t id[24] = { [20] = misc ? size : 0 };

	memset(id, 0xab, size);
	put_header(blob, MW_PERF_RECORD_BUILD_ID, misc, 4 + sizeof(id) + 8);
	put_u32(blob, -1);
	put(blob, id, sizeof(id));
	put(blob, path, 8);
}

void compress_data(uint32_t type, size_t piece)
{
	struct blob plain = recording.data;
	size_t size = ZSTD_compressBound(plain.size);
	uint8_t *packed = mw_zalloc(size);

	size = ZSTD_compress(packed, size, plain.bytes, plain.size, 1);
	ck_assert(!ZSTD_isError(size));
	recording.data = (struct blob){};
	for (size_t at = 0; at < size; at += piece) {
		size_t length = min(piece, size - at);
		size_t padding = type == MW_PERF_RECORD_COMPRESSED2 ? -length % 8 : 0;

		if (type == MW_PERF_RECORD_COMPRESSED2) {
			put_header(&recording.data, type, 0, 8 + length + padding);
			put_u64(&recording.data, length);
		} else {
			put_header(&recording.data, type, 0, length);
		}
		put(&recording.data, packed + at, length);
		put(&recording.data, NULL, padding);
	}
	free(packed);
	free(plain.bytes);
}

static void build_pipe_form(struct blob *file)
{
	put(file, MW_PERF_MAGIC, MW_PERF_MAGIC_SIZE);
	put_u64(file, MW_PERF_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < recording.nr_events; i++) {
		put_header(file, MW_PERF_RECORD_ATTR, 0,
			   recording.attr_size + 8 * !recording.no_ids);
		put_attr(file, i);
		if (!recording.no_ids)
			put_u64(file, i + 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(recording.features); i++) {
		if (!recording.features[i].size)
			continue;
		put_header(file, MW_PERF_RECORD_FEATURE, 0, 8 + recording.features[i].size);
		put_u64(file, i);
		put(file, recording.features[i].bytes, recording.features[i].size);
	}
	recording.data_offset = file->size;
	put(file, recording.data.bytes, recording.data.size);
}

static void build_file_form(struct blob *file)
{
	struct mw_perf_header header = { MW_PERF_MAGIC, sizeof(header), recording.attr_size + 16 };
	size_t offset;

	header.attrs.offset = sizeof(header) + 8 * recording.nr_events;
	header.attrs.size = header.attr_size * recording.nr_events;
	header.data.offset = header.attrs.offset + header.attrs.size;
	header.data.size = recording.killed ? 0 : recording.data.size;
	for (size_t i = 0; i < ARRAY_SIZE(recording.features); i++)
		header.features[0] |= (uint64_t) !!recording.features[i].size << i;
	put(file, &header, sizeof(header));
	for (size_t i = 0; i < recording.nr_events; i++)
		put_u64(file, i + 1);
	for (size_t i = 0; i < recording.nr_events; i++) {
		put_attr(file, i);
		put_u64(file, sizeof(header) + 8 * i);
		put_u64(file, recording.no_ids ? 0 : 8);
	}
	recording.data_offset = file->size;
	put(file, recording.data.bytes, recording.data.size);
	if (recording.killed)
		return;
	offset = file->size + 16UL * __builtin_popcountll(header.features[0]);
	mw_for_each_bit(i, header.features[0]) {
		put_u64(file, offset);
		put_u64(file, recording.features[i].size);
		offset += recording.features[i].size;
	}
	mw_for_each_bit(i, header.features[0])
		put(file, recording.features[i].bytes, recording.features[i].size);
}

void build(enum form form)
{
	recording.file.size = 0;
	if (form == PIPE_FORM || form == PIPE_FORM_IN_PIPE)
		build_pipe_form(&recording.file);
	else
		build_file_form(&recording.file);
}
