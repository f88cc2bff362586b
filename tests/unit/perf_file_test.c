// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

#include "base/hash.h"
#include "base/vec.h"
#include "source/data_src.h"
#include "source/perf_file.h"
#include "source/perf_file_format.h"
#include "source/perf_file_order.h"
#include "unit.h"

#define PUBLIC_DATA "../shared/data"

#define PID 100
#define PERIOD 1000
#define PLAIN (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define MEMORY (PLAIN | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define L1_HIT (PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, HIT))
#define LOAD (PERF_MEM_S(OP, LOAD) | L1_HIT)
#define STORE (PERF_MEM_S(OP, STORE) | L1_HIT)
#define NO_SOURCE (PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA))
#define SAMPLE_SIZE 56

struct blob {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

/* An event's id is its index plus one. */
struct recording {
	struct perf_event_attr attrs[3];
	size_t nr_events;
	size_t attr_size;
	bool no_ids;
	bool killed;
	struct blob features[32];
	struct blob data;
	struct blob file;
	size_t data_offset;
};

struct result {
	bool opened;
	struct mw_error error;
	struct mw_perf_file_outcome outcome;
	MW_DECLARE_VEC(struct mw_record) records;
	size_t nr_samples;
	size_t nr_by_role[MW_NR_EVENT_ROLES];
	size_t nr_backwards;
	uint64_t nr_lost;
	char text[64];
	struct mw_perf_file *file;
};

enum form {
	FILE_FORM,
	PIPE_FORM,
	FILE_FORM_IN_PIPE,
	PIPE_FORM_IN_PIPE,
	NR_FORMS,
};

static struct recording recording;
static struct result result;

/* With no @data, appends zeroes. */
static void put(struct blob *blob, const void *data, size_t size)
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

static void put_u32(struct blob *blob, uint32_t value)
{
	put(blob, &value, sizeof(value));
}

static void put_u64(struct blob *blob, uint64_t value)
{
	put(blob, &value, sizeof(value));
}

static void put_string(struct blob *blob, const char *text)
{
	put_u32(blob, strlen(text) + 1);
	put(blob, text, strlen(text) + 1);
}

static void put_header(struct blob *blob, uint32_t type, uint16_t misc, size_t body_size)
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

static struct perf_event_attr *add_event(uint32_t type, uint64_t config, uint64_t sample_type)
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

static struct perf_event_attr *add_loads(void)
{
	return add_event(PERF_TYPE_RAW, 0x1cd, MEMORY);
}

/* The ip is the sample's offset in the data, so that it can be recognised. */
static void add_sample(size_t event, uint64_t time, uint64_t data_src)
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

static void add_samples(size_t count, uint64_t first_time, uint64_t step)
{
	for (size_t i = 0; i < count; i++)
		add_sample(0, first_time + i * step, LOAD);
}

static void add_record(uint32_t type, uint16_t misc, const void *body, size_t size, uint64_t time)
{
	const uint64_t ids[] = { PID, time, !!time };
	bool trailer = recording.attrs[0].sample_id_all;

	put_header(&recording.data, type, misc, size + (trailer ? sizeof(ids) : 0));
	put(&recording.data, body, size);
	if (trailer)
		put(&recording.data, ids, sizeof(ids));
}

static void add_task(uint32_t type, uint16_t misc, uint64_t time)
{
	const uint32_t body[6] = { PID, 1, PID, 1 };

	add_record(type, misc, body, sizeof(body), time);
}

static void add_comm(uint64_t time)
{
	add_record(PERF_RECORD_COMM, 0, "d\0\0\0d\0\0\0server\0", 16, time);
}

static void add_round(void)
{
	put_header(&recording.data, MW_PERF_RECORD_FINISHED_ROUND, 0, 0);
}

static void name_first_event(const char *name)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_EVENT_DESC];

	put_u32(feature, 1);
	put_u32(feature, recording.attr_size);
	put_attr(feature, 0);
	put_u32(feature, 1);
	put_string(feature, name);
	put_u64(feature, 1);
}

static void name_pmu(uint32_t type, const char *name)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_PMU_MAPPINGS];

	put_u32(feature, 1);
	put_u32(feature, type);
	put_string(feature, name);
}

static void describe_cores(const char *first, const char *second)
{
	struct blob *feature = &recording.features[MW_PERF_FEATURE_CPU_TOPOLOGY];

	put_u32(feature, 1);
	put_string(feature, "0-4");
	put_u32(feature, 2);
	put_string(feature, first);
	put_string(feature, second);
}

static void put_build_id(struct blob *blob, const char path[8], uint16_t misc, size_t size)
{
	uint8_t id[24] = { [20] = misc ? size : 0 };

	memset(id, 0xab, size);
	put_header(blob, MW_PERF_RECORD_BUILD_ID, misc, 4 + sizeof(id) + 8);
	put_u32(blob, -1);
	put(blob, id, sizeof(id));
	put(blob, path, 8);
}

/* Cuts one zstd stream into records of @piece bytes, wherever that falls. */
static void compress_data(uint32_t type, size_t piece)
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

static void build(enum form form)
{
	recording.file.size = 0;
	if (form == PIPE_FORM || form == PIPE_FORM_IN_PIPE)
		build_pipe_form(&recording.file);
	else
		build_file_form(&recording.file);
}

static void collect(void *context, const struct mw_record *record)
{
	if (result.records.count)
		result.nr_backwards +=
			record->time < result.records.items[result.records.count - 1].time;
	*mw_vec_push(&result.records) = *record;
	if (record->type == MW_RECORD_SAMPLE) {
		result.nr_samples++;
		result.nr_by_role[record->sample.role]++;
	} else if (record->type == MW_RECORD_LOSS) {
		result.nr_lost += record->nr_lost;
	} else if (record->type == MW_RECORD_NAME) {
		snprintf(result.text, sizeof(result.text), "%s", record->name);
	} else if (record->type == MW_RECORD_MAP) {
		snprintf(result.text, sizeof(result.text), "%s", record->map.path);
	}
}

static void forget_result(void)
{
	mw_perf_file_close(result.file);
	mw_vec_free(&result.records);
	result = (struct result){};
}

static void tear_down(void)
{
	forget_result();
	for (size_t i = 0; i < ARRAY_SIZE(recording.features); i++)
		free(recording.features[i].bytes);
	free(recording.data.bytes);
	free(recording.file.bytes);
	recording = (struct recording){};
}

static void read_fd(int fd)
{
	struct mw_input input;

	ck_assert_int_ge(fd, 0);
	forget_result();
	mw_input_init(&input, fd);
	result.file = mw_perf_file_open(&input, &result.error);
	result.opened = result.file;
	if (result.file)
		mw_perf_file_read(result.file, &(struct mw_record_sink){ collect },
				  &result.outcome);
	close(fd);
}

static void read_bytes(const void *bytes, size_t size)
{
	int fd = memfd_create("perf.data", 0);

	ck_assert_int_eq(pwrite(fd, bytes, size, 0), size);
	read_fd(fd);
}

/* In odd pieces, so that reads end inside records. */
static void read_through_pipe(const uint8_t *bytes, size_t size)
{
	int ends[2];
	pid_t writer;

	ck_assert_int_eq(pipe(ends), 0);
	writer = fork();
	if (!writer) {
		close(ends[0]);
		for (size_t at = 0; at < size; at += 61)
			if (write(ends[1], bytes + at, min(61, size - at)) < 0)
				break;
		_exit(0);
	}
	close(ends[1]);
	read_fd(ends[0]);
	waitpid(writer, NULL, 0);
}

static void read_as(enum form form)
{
	build(form);
	if (form >= FILE_FORM_IN_PIPE)
		read_through_pipe(recording.file.bytes, recording.file.size);
	else
		read_bytes(recording.file.bytes, recording.file.size);
}

static void expect_whole(size_t nr_samples)
{
	ck_assert_msg(result.opened, "%s", result.error.text);
	ck_assert_msg(!result.outcome.damaged, "%s", result.outcome.damage.text);
	ck_assert_uint_eq(result.nr_samples, nr_samples);
	ck_assert_uint_eq(result.nr_backwards, 0);
	ck_assert_uint_eq(result.outcome.nr_late, 0);
}

static void expect_damage(size_t nr_samples, const char *words)
{
	ck_assert(result.outcome.damaged);
	ck_assert_msg(strstr(result.outcome.damage.text, words), "%s", result.outcome.damage.text);
	ck_assert_uint_eq(result.nr_samples, nr_samples);
}

static void expect_refusal(const char *words)
{
	ck_assert(!result.opened);
	ck_assert_msg(strstr(result.error.text, words) && strchr(result.error.text, ';'), "%s",
		      result.error.text);
}

START_TEST(events_are_told_apart_whatever_the_attr_size)
{
	const size_t sizes[] = { PERF_ATTR_SIZE_VER0, sizeof(struct perf_event_attr), 256 };
	const struct mw_record *records;

	recording.attr_size = sizes[_i / NR_FORMS];
	add_loads();
	add_event(PERF_TYPE_RAW, 0x82d0, MEMORY);
	add_event(PERF_TYPE_HARDWARE, 0, PLAIN)->freq = true;
	add_sample(2, 30, 0);
	add_sample(1, 20, STORE);
	add_sample(0, 10, LOAD);
	read_as(_i % NR_FORMS);

	expect_whole(3);
	records = result.records.items;
	ck_assert(records[0].sample.role == MW_EVENT_LOADS && records[0].sample.data_src == LOAD);
	ck_assert(records[0].pid == PID && records[0].sample.address == 0x1000);
	ck_assert(records[0].sample.period == PERIOD && records[0].sample.cpu == MW_CPU_UNKNOWN);
	ck_assert(records[1].sample.role == MW_EVENT_STORES && records[1].sample.data_src == STORE);
	ck_assert(records[2].sample.role == MW_EVENT_OTHER && !records[2].sample.period);
	ck_assert(mw_perf_file_has_event(result.file, MW_EVENT_STORES));
	ck_assert(!mw_perf_file_has_event(result.file, MW_EVENT_LOCAL_HITM));
}
END_TEST

START_TEST(without_ids_samples_speak_for_themselves)
{
	recording.no_ids = true;
	add_event(PERF_TYPE_RAW, 0x1cd, MEMORY & ~PERF_SAMPLE_IDENTIFIER);
	add_event(PERF_TYPE_RAW, 0x82d0, MEMORY & ~PERF_SAMPLE_IDENTIFIER);
	add_sample(0, 1, LOAD);
	add_sample(1, 2, STORE);
	read_as(_i);
	expect_whole(2);
	ck_assert(result.nr_by_role[MW_EVENT_LOADS] == 1 &&
		  result.nr_by_role[MW_EVENT_STORES] == 1);
}
END_TEST

#define HASWELL "GenuineIntel,6,63,2"
#define SKYLAKE "GenuineIntel,6,85,4"
#define DYNAMIC 11

static const struct {
	enum mw_event_role role;
	uint32_t type;
	uint64_t config;
	uint64_t data_src;
	const char *name;
	const char *pmu;
	const char *cpuid;
} roles[] = {
	{ MW_EVENT_LOADS, PERF_TYPE_RAW, 0x1cd, NO_SOURCE },
	{ MW_EVENT_STORES, PERF_TYPE_RAW, 0x2cd, NO_SOURCE },
	{ MW_EVENT_LOADS, DYNAMIC, 0x5d0, NO_SOURCE, NULL, "cpu_atom" },
	{ MW_EVENT_STORES, DYNAMIC, 0x6d0, NO_SOURCE },
	{ MW_EVENT_STORES, DYNAMIC, 0x1234, NO_SOURCE, "cpu_atom/mem-stores/P" },
	{ MW_EVENT_OTHER, PERF_TYPE_RAW, 0x8203, LOAD },
	{ MW_EVENT_OTHER, PERF_TYPE_RAW, 0x1234, LOAD, "cpu/mem-loads-aux/" },
	{ MW_EVENT_LOCAL_HITM, PERF_TYPE_RAW, 0x4d2, NO_SOURCE },
	{ MW_EVENT_LOADS, PERF_TYPE_RAW, 0x2d2, NO_SOURCE },
	{ MW_EVENT_REMOTE_HITM, PERF_TYPE_RAW, 0x4d3, NO_SOURCE, NULL, NULL, SKYLAKE },
	{ MW_EVENT_LOADS, PERF_TYPE_RAW, 0x10d3, NO_SOURCE, NULL, NULL, SKYLAKE },
	{ MW_EVENT_REMOTE_HITM, PERF_TYPE_RAW, 0x10d3, NO_SOURCE, NULL, NULL, HASWELL },
	{ MW_EVENT_LOADS, PERF_TYPE_RAW, 0x4d3, NO_SOURCE, NULL, NULL, HASWELL },
	{ MW_EVENT_REMOTE_HITM, PERF_TYPE_RAW, 0x10d3, NO_SOURCE, "MEM_LOAD.REMOTE_HITM:pp" },
	{ MW_EVENT_OTHER, PERF_TYPE_RAW, 0x4d2, NO_SOURCE, "r4d2", NULL, "AuthenticAMD,25,1,1" },
	{ MW_EVENT_IBS, DYNAMIC, 0, NO_SOURCE, NULL, "ibs_op" },
	{ MW_EVENT_IBS, DYNAMIC, 1 << 19, NO_SOURCE, "ibs_op/cnt_ctl=1/" },
	{ MW_EVENT_LOADS, DYNAMIC, 1 << 19, LOAD },
	{ MW_EVENT_OTHER, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, LOAD },
	{ MW_EVENT_OTHER, PERF_TYPE_RAW, 0x3c, LOAD },
	{ MW_EVENT_OTHER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, NO_SOURCE },
	{ MW_EVENT_OTHER, PERF_TYPE_SOFTWARE, 0, PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, NA) },
	{ MW_EVENT_STORES, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, STORE },
	{ MW_EVENT_LOADS, PERF_TYPE_RAW, 0x1234, NO_SOURCE },
	{ MW_EVENT_STORES, PERF_TYPE_RAW, 0x1234, STORE },
	{ MW_EVENT_OTHER, PERF_TYPE_RAW, 0xc4, NO_SOURCE, "br_inst_retired.all_branches:pp" },
};

START_TEST(events_get_their_role)
{
	add_event(roles[_i].type, roles[_i].config, MEMORY);
	if (roles[_i].name)
		name_first_event(roles[_i].name);
	if (roles[_i].pmu)
		name_pmu(roles[_i].type, roles[_i].pmu);
	if (roles[_i].cpuid)
		put_string(&recording.features[MW_PERF_FEATURE_CPUID], roles[_i].cpuid);
	add_sample(0, 1, roles[_i].data_src);
	for (enum form form = FILE_FORM; form <= PIPE_FORM; form++) {
		read_as(form);
		expect_whole(1);
		ck_assert_int_eq(result.records.items[0].sample.role, roles[_i].role);
		ck_assert(mw_perf_file_has_event(result.file, roles[_i].role));
	}
}
END_TEST

START_TEST(loads_without_addresses_are_of_no_use)
{
	add_event(PERF_TYPE_RAW, 0x1cd, PLAIN);
	add_sample(0, 1, 0);
	read_as(FILE_FORM);
	ck_assert_uint_eq(result.nr_by_role[MW_EVENT_OTHER], 1);
}
END_TEST

START_TEST(compressed_records_may_be_split_anywhere)
{
	add_loads();
	add_samples(5000, 2, 2);
	add_samples(5000, 1, 2);
	compress_data(_i / NR_FORMS ? MW_PERF_RECORD_COMPRESSED2 : MW_PERF_RECORD_COMPRESSED, 333);
	read_as(_i % NR_FORMS);
	expect_whole(10000);
}
END_TEST

START_TEST(a_compressed_stream_must_end_with_a_record)
{
	add_loads();
	add_samples(10, 1, 1);
	recording.data.size -= 8;
	compress_data(MW_PERF_RECORD_COMPRESSED, 1000);
	read_as(_i);
	expect_damage(9, "cut short");
}
END_TEST

START_TEST(a_zstd_bomb_is_stopped)
{
	add_loads();
	add_samples(1, 1, 1);
	for (int i = 0; i < 1000000; i++)
		add_round();
	compress_data(MW_PERF_RECORD_COMPRESSED2, 60000);
	read_as(FILE_FORM);
	expect_damage(1, "expands");
}
END_TEST

START_TEST(trace_payloads_are_skipped)
{
	add_loads();
	add_samples(1, 1, 1);
	put_header(&recording.data, MW_PERF_RECORD_AUXTRACE, 0, 40);
	put_u64(&recording.data, 300000);
	put(&recording.data, NULL, 32 + 300000);
	put_header(&recording.data, MW_PERF_RECORD_TRACING_DATA, 0, 4);
	put_u32(&recording.data, 24);
	put(&recording.data, NULL, 24);
	add_samples(1, 2, 1);
	read_as(_i);
	expect_whole(2);
}
END_TEST

START_TEST(a_killed_writer_leaves_its_samples)
{
	recording.killed = true;
	add_loads();
	name_first_event("never written");
	add_samples(10, 1, 1);
	read_as(_i ? FILE_FORM_IN_PIPE : FILE_FORM);
	expect_damage(10, "killed");
	ck_assert_uint_eq(result.nr_by_role[MW_EVENT_LOADS], 10);
}
END_TEST

START_TEST(a_round_may_reach_into_the_one_before)
{
	add_loads();
	for (uint64_t round = 0; round < 20; round++) {
		add_samples(50, 1000 + round * 100, 2);
		add_samples(50, 911 + round * 100, 2);
		add_round();
	}
	read_as(FILE_FORM);
	expect_whole(2000);

	add_samples(3, 1, 1);
	read_as(FILE_FORM);
	ck_assert(result.nr_samples == 2003 && result.outcome.nr_late == 3);
}
END_TEST

START_TEST(without_rounds_a_window_is_sorted)
{
	const size_t count = MW_PERF_MAX_WAITING + 50000;

	add_loads();
	for (size_t i = 0; i < count; i++)
		add_sample(0, 10 + i + mw_hash(0, i) % 50000, LOAD);
	read_as(FILE_FORM);
	expect_whole(count);

	add_samples(2, 1, 1);
	read_as(FILE_FORM);
	ck_assert(result.nr_samples == count + 2 && result.outcome.nr_late == 2);
}
END_TEST

START_TEST(a_flood_of_names_is_not_all_held_back)
{
	add_loads();
	for (uint64_t time = 2; time < 100000; time++)
		add_comm(time);
	add_comm(1);
	read_as(FILE_FORM);
	ck_assert(result.records.count == 99999 && result.outcome.nr_late == 1);
}
END_TEST

START_TEST(equal_times_keep_their_order)
{
	add_loads();
	for (int run = 0; run < 7; run++)
		add_samples(3, 1, 1);
	read_as(FILE_FORM);
	expect_whole(21);
	for (size_t i = 0; i < 21; i++)
		ck_assert_uint_eq(result.records.items[i].sample.ip,
				  (i % 7 * 3 + i / 7) * SAMPLE_SIZE);
}
END_TEST

START_TEST(untimed_records_surround_the_samples)
{
	add_loads()->sample_id_all = false;
	add_samples(1, 20, 1);
	add_task(PERF_RECORD_EXIT, 0, 0);
	add_comm(0);
	add_samples(1, 10, 1);
	read_as(FILE_FORM);
	expect_whole(2);
	ck_assert_int_eq(result.records.items[0].type, MW_RECORD_NAME);
	ck_assert_str_eq(result.text, "server");
	ck_assert_int_eq(result.records.items[3].type, MW_RECORD_THREAD_END);
}
END_TEST

START_TEST(made_up_forks_have_no_parent)
{
	add_loads();
	add_task(PERF_RECORD_FORK, 0, 5);
	add_task(PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, 0);
	add_task(PERF_RECORD_FORK, 0, 0);
	read_as(FILE_FORM);
	ck_assert_uint_eq(result.records.count, 3);
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(result.records.items[i].parent_pid, i == 2);
}
END_TEST

static void add_lost_samples(uint16_t misc, uint64_t count, uint64_t time)
{
	add_record(PERF_RECORD_LOST_SAMPLES, misc, &count, sizeof(count), time);
}

START_TEST(losses_are_counted_once)
{
	const uint64_t id_and_count[] = { 1, 100 };

	add_loads()->read_format = PERF_FORMAT_LOST;
	add_record(PERF_RECORD_LOST, 0, id_and_count, sizeof(id_and_count), 5);
	add_lost_samples(0, 7, 6);
	add_lost_samples(0, 100, 0);
	add_lost_samples(MW_PERF_MISC_LOST_TO_FILTER, 9, 0);
	read_as(FILE_FORM);
	ck_assert_uint_eq(result.nr_lost, 107);

	add_lost_samples(0, 20, 0);
	read_as(FILE_FORM);
	ck_assert_uint_eq(result.nr_lost, 127);
}
END_TEST

START_TEST(siblings_share_a_core)
{
	const struct mw_topology *topology;

	add_loads();
	describe_cores("0,4", "1-2");
	add_samples(1, 1, 1);
	read_as(_i);
	expect_whole(1);
	topology = mw_perf_file_topology(result.file);
	ck_assert(topology->nr_cpus == 4 && topology->nr_cores == 2 && topology->nr_cpu_ids == 5);
	ck_assert(mw_core_of(topology, 4) == 0 && mw_core_of(topology, 2) == 1);
	ck_assert_int_eq(topology->core_of[3], MW_CPU_OFFLINE);
}
END_TEST

START_TEST(an_impossible_topology_is_ignored)
{
	const char *const lists[] = { "1-4000000000", "0", "3-2", "1,", "x", "" };

	add_loads();
	describe_cores("0", lists[_i]);
	add_samples(1, 1, 1);
	read_as(FILE_FORM);
	expect_damage(1, "corrupt at byte");
	ck_assert_uint_eq(mw_perf_file_topology(result.file)->nr_cpus, 0);
}
END_TEST

START_TEST(build_ids_come_from_features_and_records)
{
	uint8_t mapping[72] = { [32] = 2, [36] = 0x12, 0x34, [64] = '/', 'm' };

	add_loads();
	put_build_id(&recording.features[MW_PERF_FEATURE_BUILD_ID], "/padded", 0, 8);
	put_build_id(&recording.data, "/sized\0", MW_PERF_MISC_BUILD_ID_SIZE, 3);
	add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, mapping, sizeof(mapping), 1);
	read_as(_i);
	expect_whole(0);
	ck_assert_str_eq(result.text, "/m");
	ck_assert_pstr_eq(mw_perf_file_build_id(result.file, "/padded"), "abababababababab");
	ck_assert_pstr_eq(mw_perf_file_build_id(result.file, "/sized"), "ababab");
	ck_assert_pstr_eq(mw_perf_file_build_id(result.file, "/m"), "1234");
	ck_assert_ptr_null(mw_perf_file_build_id(result.file, "/other"));
}
END_TEST

START_TEST(foreign_files_are_refused)
{
	read_bytes("", 0);
	expect_refusal("empty");
	read_bytes("hello\n", 6);
	expect_refusal("not a perf.data file");
	read_bytes("2ELIFREP\0\0\0\0\0\0\0h", 16);
	expect_refusal("big-endian");
	read_bytes("\x1f\x8b\x08", 3);
	expect_refusal("unpack");
	read_fd(open("/proc/self/exe", O_RDONLY));
	expect_refusal("ELF");
	read_fd(open("/", O_RDONLY));
	expect_refusal("directory");
	add_loads();
	put_u64(&recording.features[MW_PERF_FEATURE_DIR_FORMAT], 1);
	read_as(FILE_FORM);
	expect_refusal("--threads");
}
END_TEST

START_TEST(damage_is_located)
{
	const struct perf_event_header bad[] = {
		{ PERF_RECORD_SAMPLE, 0, 0 },
		{ PERF_RECORD_SAMPLE, 0, 16 },
		{ 1 << 20, 0, 8 },
		{ MW_PERF_RECORD_COMPRESSED, 0, 24 },
		{ MW_PERF_RECORD_COMPRESSED2, 0, 16 },
		{ MW_PERF_RECORD_ATTR, 0, 16 },
	};
	char where[64];

	add_loads();
	add_samples(5, 1, 1);
	put(&recording.data, &bad[_i / NR_FORMS], sizeof(*bad));
	add_samples(5, 6, 1);
	read_as(_i % NR_FORMS);
	snprintf(where, sizeof(where),
		 "corrupt at byte %zu:", recording.data_offset + 5 * SAMPLE_SIZE);
	expect_damage(5, where);
}
END_TEST

static void describe_everything(void)
{
	add_loads();
	add_event(PERF_TYPE_HARDWARE, 0, PLAIN);
	name_first_event("cpu/mem-loads/P");
	name_pmu(PERF_TYPE_RAW, "cpu");
	describe_cores("0,4", "1-2");
	put_string(&recording.features[MW_PERF_FEATURE_CPUID], SKYLAKE);
	put_build_id(&recording.features[MW_PERF_FEATURE_BUILD_ID], "/padded", 0, 20);
}

START_TEST(a_cut_anywhere_gives_what_precedes_it)
{
	describe_everything();
	add_samples(8, 1, 1);
	build(_i);
	for (size_t size = 0; size < recording.file.size; size++) {
		size_t data_size = mw_since(size, recording.data_offset);

		read_bytes(recording.file.bytes, size);
		ck_assert_uint_eq(result.nr_samples, min(data_size / SAMPLE_SIZE, 8));
		if (!result.opened)
			ck_assert(size < recording.data_offset && *result.error.text);
		else if (_i == FILE_FORM || data_size % SAMPLE_SIZE)
			expect_damage(result.nr_samples, "cut short");
	}
}
END_TEST

START_TEST(random_corruption_is_survived)
{
	const uint8_t mapping[72] = {};
	size_t nr_noticed = 0;

	describe_everything();
	add_comm(0);
	add_task(PERF_RECORD_FORK, 0, 1);
	add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID, mapping, sizeof(mapping), 1);
	add_samples(4, 2, 1);
	add_round();
	add_sample(1, 3, 0);
	if (_i / 2)
		compress_data(MW_PERF_RECORD_COMPRESSED2, 50);
	for (uint64_t trial = 0; trial < 400; trial++) {
		build(_i % 2);
		for (uint64_t i = 0; i <= trial % 6; i++) {
			uint64_t random = mw_hash(trial, i);

			recording.file.bytes[random % recording.file.size] = random >> 56;
		}
		read_bytes(recording.file.bytes, recording.file.size);
		nr_noticed += !result.opened || result.outcome.damaged;
		ck_assert(result.opened || *result.error.text);
		ck_assert_uint_eq(result.nr_by_role[MW_EVENT_TIMER], 0);
	}
	ck_assert_uint_gt(nr_noticed, 40);
}
END_TEST

static bool read_public(const char *name)
{
	char path[128];

	if (access(PUBLIC_DATA, F_OK)) {
		printf("SKIP %s: the public recordings in " PUBLIC_DATA " are absent\n", name);
		fflush(stdout);
		return false;
	}
	snprintf(path, sizeof(path), PUBLIC_DATA "/%s.data", name);
	read_fd(open(path, O_RDONLY));
	return true;
}

/* perf 6.1 cannot count the last three, so theirs only guard against change. */
static const struct {
	const char *name;
	size_t nr_other, nr_loads, nr_stores;
} public_files[] = {
	{ "perf-memory/i9-9980hk-loads-stores", 0, 204, 494 },
	{ "perf-memory/skx-weight-struct", 0, 14 },
	{ "perf-formats/group_desc-4.14", 13 },
	{ "perf-formats/hybrid_topology", 7 },
	{ "perf-formats/i686-3.4", 703 },
	{ "perf-formats/intel_pt-4.14", 15 },
	{ "perf-formats/lost_samples-4.4", 191 },
	{ "perf-formats/numatopology-3.2", 175 },
	{ "perf-formats/piped.header_features_aligned-6.12", 9 },
	{ "perf-formats/piped.no_attr_ids-4.14", 7 },
	{ "perf-formats/raw_callgraph_branch-3.4", 513 },
	{ "perf-formats/fibo.compressed2.pipe", 547 },
	{ "perf-formats/sleep.compressed", 8 },
	{ "perf-formats/sleep.compressed2", 7 },
};

START_TEST(public_recordings_have_their_counts)
{
	if (!read_public(public_files[_i].name))
		return;
	expect_whole(public_files[_i].nr_other + public_files[_i].nr_loads +
		     public_files[_i].nr_stores);
	ck_assert_uint_eq(result.nr_by_role[MW_EVENT_LOADS], public_files[_i].nr_loads);
	ck_assert_uint_eq(result.nr_by_role[MW_EVENT_STORES], public_files[_i].nr_stores);
	ck_assert_uint_eq(result.nr_by_role[MW_EVENT_OTHER], public_files[_i].nr_other);
}
END_TEST

START_TEST(public_loads_have_their_levels)
{
	size_t levels[MW_NR_LEVELS] = {}, nr_locked = 0;

	if (!read_public("perf-memory/i9-9980hk-loads-stores"))
		return;
	mw_vec_for_each(record, &result.records) {
		struct mw_data_src source;

		if (record->type != MW_RECORD_SAMPLE)
			continue;
		source = mw_data_src_decode(record->sample.data_src);
		ck_assert(!source.hitm && record->sample.cpu == MW_CPU_UNKNOWN);
		levels[source.level] += source.op == MW_OP_LOAD;
		nr_locked += source.locked;
	}
	ck_assert(levels[MW_LEVEL_L1] == 185 && levels[MW_LEVEL_FILL_BUFFER] == 12);
	ck_assert(levels[MW_LEVEL_L3] == 6 && levels[MW_LEVEL_LOCAL_DRAM] == 1);
	ck_assert_uint_eq(nr_locked, 5);
}
END_TEST

START_TEST(public_weight_structs_give_the_cache_latency)
{
	size_t nr_kernel = 0;

	if (!read_public("perf-memory/skx-weight-struct"))
		return;
	mw_vec_for_each(record, &result.records) {
		if (record->type != MW_RECORD_SAMPLE)
			continue;
		/* It was recorded with ldlat=64. */
		ck_assert(record->sample.latency >= 64 && record->sample.latency < 10000);
		ck_assert_uint_eq(record->sample.period, 10009);
		nr_kernel += record->sample.kernel;
	}
	ck_assert_uint_gt(nr_kernel, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, events_are_told_apart_whatever_the_attr_size, 0, 3 * NR_FORMS);
	tcase_add_loop_test(tests, without_ids_samples_speak_for_themselves, 0, NR_FORMS);
	tcase_add_loop_test(tests, events_get_their_role, 0, ARRAY_SIZE(roles));
	tcase_add_test(tests, loads_without_addresses_are_of_no_use);
	tcase_add_loop_test(tests, compressed_records_may_be_split_anywhere, 0, 2 * NR_FORMS);
	tcase_add_loop_test(tests, a_compressed_stream_must_end_with_a_record, 0, NR_FORMS);
	tcase_add_test(tests, a_zstd_bomb_is_stopped);
	tcase_add_loop_test(tests, trace_payloads_are_skipped, 0, NR_FORMS);
	tcase_add_loop_test(tests, a_killed_writer_leaves_its_samples, 0, 2);
	tcase_add_test(tests, a_round_may_reach_into_the_one_before);
	tcase_add_test(tests, without_rounds_a_window_is_sorted);
	tcase_add_test(tests, a_flood_of_names_is_not_all_held_back);
	tcase_add_test(tests, equal_times_keep_their_order);
	tcase_add_test(tests, untimed_records_surround_the_samples);
	tcase_add_test(tests, made_up_forks_have_no_parent);
	tcase_add_test(tests, losses_are_counted_once);
	tcase_add_loop_test(tests, siblings_share_a_core, 0, 2);
	tcase_add_loop_test(tests, an_impossible_topology_is_ignored, 0, 6);
	tcase_add_loop_test(tests, build_ids_come_from_features_and_records, 0, 2);
	tcase_add_test(tests, foreign_files_are_refused);
	tcase_add_loop_test(tests, damage_is_located, 0, 6 * NR_FORMS);
	tcase_add_loop_test(tests, a_cut_anywhere_gives_what_precedes_it, 0, 2);
	tcase_add_loop_test(tests, random_corruption_is_survived, 0, 4);
	tcase_add_loop_test(tests, public_recordings_have_their_counts, 0,
			    ARRAY_SIZE(public_files));
	tcase_add_test(tests, public_loads_have_their_levels);
	tcase_add_test(tests, public_weight_structs_give_the_cache_latency);
}
