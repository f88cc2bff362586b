// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/heat.h"
#include "base/line.h"
#include "base/table.h"
#include "base/text.h"
#include "unit.h"

START_TEST(table_agrees_with_an_array)
{
	static char values[512];
	bool present[ARRAY_SIZE(values)] = {};
	struct mw_table table = {};
	size_t count = 0;
	char *value;

	for (uint64_t step = 0; step < 20000; step++) {
		uint64_t key = mw_hash(1, step) % ARRAY_SIZE(values);

		ck_assert_ptr_eq(mw_table_get(&table, key), present[key] ? &values[key] : NULL);
		if (present[key])
			ck_assert_ptr_eq(mw_table_remove(&table, key), &values[key]);
		else
			mw_table_set(&table, key, &values[key]);
		present[key] = !present[key];
	}
	mw_table_for_each(value, &table) {
		ck_assert(present[value - values]);
		count++;
	}
	ck_assert_uint_eq(count, table.count);
	mw_table_free(&table);
}

static const char *const defused[][2] = {
	{ "plain", "plain" },
	{ "caf\xc3\xa9 \xf0\x9f\x90\xa7", "caf\xc3\xa9 \xf0\x9f\x90\xa7" },
	{ "\033[2J\a\n\t\x7f", "?[2J?? ?" },
	{ "\xc2\x9b", "??" },
	{ "cut \xe2\x82", "cut ??" },
	{ "\xc0\xaf\xed\xa0\x80\xff", "??????" },
};

START_TEST(hostile_text_is_defused)
{
	char *text = mw_text_copy(defused[_i][0]);

	ck_assert_str_eq(text, defused[_i][1]);
	free(text);
}

START_TEST(byte_masks_stop_at_the_line)
{
	ck_assert_uint_eq(mw_byte_mask(8, 8), 0xff00);
	ck_assert_uint_eq(mw_first_byte(mw_byte_mask(124, 8)), 124);
	ck_assert_uint_eq(mw_count_bytes(mw_byte_mask(124, 8)), 4);
	ck_assert_uint_eq(mw_count_bytes(mw_byte_mask(0, 512)), MW_MAX_LINE_SIZE);
}

START_TEST(heat_halves_each_epoch)
{
	const uint64_t epoch = UINT64_C(1) << MW_HEAT_EPOCH_SHIFT;
	struct mw_heat heat = {};

	mw_heat_add(&heat, 100 * epoch, 800);
	ck_assert_uint_eq(mw_heat_at(&heat, 102 * epoch), 200);
	ck_assert_uint_eq(mw_heat_at(&heat, 99 * epoch), 800);
	ck_assert_uint_eq(mw_heat_at(&heat, 1000 * epoch), 0);
}

/* Finding ids are promised to last, and are made of this. */
START_TEST(hash_is_splitmix64)
{
	ck_assert_uint_eq(mw_hash(1, 0), UINT64_C(0xe220a8397b1dcdaf));
}

START_TEST(only_regular_files_are_opened)
{
	char directory[] = "/tmp/memwatch-XXXXXX";
	char *fifo = mw_format("%s/fifo", mkdtemp(directory));
	int fd = mw_open_regular("/proc/self/exe");

	ck_assert_int_ge(fd, 0);
	close(fd);
	ck_assert_int_eq(mkfifo(fifo, 0600), 0);
	ck_assert_int_eq(mw_open_regular("%s", fifo), -EINVAL);
	unlink(fifo);
	ck_assert_int_eq(mw_open_regular("%s", fifo), -ENOENT);
	rmdir(directory);
	free(fifo);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, table_agrees_with_an_array);
	tcase_add_loop_test(tests, hostile_text_is_defused, 0, ARRAY_SIZE(defused));
	tcase_add_test(tests, byte_masks_stop_at_the_line);
	tcase_add_test(tests, heat_halves_each_epoch);
	tcase_add_test(tests, hash_is_splitmix64);
	tcase_add_test(tests, only_regular_files_are_opened);
}
