// SPDX-License-Identifier: GPL-2.0-only
/* How a remapping parts the bytes of a page. */
#include "repair/remap/layout.h"
#include "unit.h"

#define HOME 0x10000
#define WRITE(thread, offset)                                     \
	{                                                         \
		thread, { 1 }, HOME + (offset), 8, true, true, 10 \
	}
#define READ(thread, offset, size, count)                                \
	{                                                                \
		thread, { 2 }, HOME + (offset), size, false, true, count \
	}

/* @groups has one for each word from the start of the page, and is NULL if nothing can be parted. */
static const struct example {
	const char *name;
	const char *groups;
	struct mw_touch touches[5];
} examples[] = {
	{ "slots", "1230", { WRITE(1, 0), WRITE(2, 8), WRITE(3, 16) } },
	{ "reader beside writer", "010", { READ(1, 0, 8, 10), WRITE(2, 8) } },
	{ "same bytes", NULL, { WRITE(1, 0), WRITE(2, 0) } },
	{ "frequent spanning read", NULL, { WRITE(1, 0), WRITE(2, 8), READ(3, 0, 16, 10) } },
	{ "rare spanning read", "120", { WRITE(1, 0), WRITE(2, 8), READ(3, 0, 16, 1) } },
	{ "rows with gaps", "11102220", { WRITE(1, 0), WRITE(1, 16), WRITE(2, 32), WRITE(2, 48) } },
};

static void check_map(const struct example *example, const struct mw_page_map *map)
{
	for (size_t at = 0; at < 8 * strlen(example->groups); at++) {
		size_t room = 1;

		while (room < UINT8_MAX && map->group[at + room] == map->group[at])
			room++;
		ck_assert_msg(map->group[at] == example->groups[at / 8] - '0' &&
				      map->room[at] == room,
			      "%s: byte %zu", example->name, at);
	}
}

START_TEST(bytes_are_grouped_by_their_writers)
{
	const struct example *example = &examples[_i];
	struct mw_remap_layout layout;
	struct mw_touches touches = {};
	struct mw_addresses pages = {};

	for (const struct mw_touch *touch = example->touches; touch->thread; touch++)
		*mw_vec_push(&touches.list) = *touch;
	ck_assert(mw_layout_find_pages(&touches, &pages));
	ck_assert_uint_eq(pages.list.count, !!example->groups);
	mw_layout_init(&layout, &touches, &pages);
	if (example->groups) {
		ck_assert_uint_eq(layout.pages.items->home, HOME);
		check_map(example, &layout.pages.items->map);
		ck_assert(mw_layout_access(&layout, 1)->is_pass);
	}
	mw_layout_uninit(&layout);
	mw_vec_free(&touches.list);
	mw_vec_free(&pages.list);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, bytes_are_grouped_by_their_writers, 0, ARRAY_SIZE(examples));
}
