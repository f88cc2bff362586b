// SPDX-License-Identifier: GPL-2.0-only
/* Files that are cut, corrupt, or no perf.data at all. */
#include <fcntl.h>
#include <stdio.h>

#include "base/hash.h"
#include "perf_file_reader.h"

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

static void add_simpleperf_record(uint32_t type, uint32_t size)
{
	put(&recording.data, &(struct perf_event_header){ type, size >> 16, size & UINT16_MAX },
	    sizeof(struct perf_event_header));
	put(&recording.data, NULL, size - sizeof(struct perf_event_header));
}

/* Its list of the kernel's symbols comes whole, or in pieces of an odd size with an empty record after them. */
START_TEST(simpleperfs_records_are_passed_over)
{
	add_loads();
	add_simpleperf_record(32769, 5 << 16);
	add_samples(3, 1, 1);
	add_simpleperf_record(32772, UINT16_MAX);
	add_simpleperf_record(32773, 8);
	add_samples(4, 4, 1);
	add_simpleperf_record(32775, 200);
	if (_i / NR_FORMS)
		compress_data(MW_PERF_RECORD_COMPRESSED, 30);
	read_as(_i % NR_FORMS);
	expect_whole(7);
}
END_TEST

START_TEST(a_cut_in_simpleperfs_record_is_noticed)
{
	add_loads();
	add_samples(3, 1, 1);
	add_simpleperf_record(32769, 5 << 16);
	recording.data.size -= 8;
	if (_i)
		compress_data(MW_PERF_RECORD_COMPRESSED, 30);
	read_as(PIPE_FORM_IN_PIPE);
	expect_damage(3, "cut short");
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
		{ MW_PERF_RECORD_FIRST_SIMPLEPERF - 1, 0, 8 },
		{ MW_PERF_RECORD_FIRST_SIMPLEPERF, 0, 4 },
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

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, a_compressed_stream_must_end_with_a_record, 0, NR_FORMS);
	tcase_add_test(tests, a_zstd_bomb_is_stopped);
	tcase_add_loop_test(tests, simpleperfs_records_are_passed_over, 0, 2 * NR_FORMS);
	tcase_add_loop_test(tests, a_cut_in_simpleperfs_record_is_noticed, 0, 2);
	tcase_add_loop_test(tests, a_killed_writer_leaves_its_samples, 0, 2);
	tcase_add_test(tests, foreign_files_are_refused);
	tcase_add_loop_test(tests, damage_is_located, 0, 8 * NR_FORMS);
	tcase_add_loop_test(tests, a_cut_anywhere_gives_what_precedes_it, 0, 2);
	tcase_add_loop_test(tests, random_corruption_is_survived, 0, 4);
}
