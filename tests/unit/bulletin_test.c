// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "memwatch_netlink.h"
#include "service/bulletin.h"
#include "unit.h"

static char huge[2 * MEMWATCH_MAX_JSON];
static struct mw_finding_access accesses[200];
static struct mw_bulletin sent, received;

static void begin(void)
{
	memset(huge, 'x', sizeof(huge) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(accesses); i++)
		accesses[i] = (struct mw_finding_access){ .pid = 7, .size = 8 };
	sent = (struct mw_bulletin){
		.finding = { .id = 0xabc,
			     .kind = MW_FALSE_SHARING,
			     .pid = 7,
			     .line_size = 64,
			     .time_share = 0.25,
			     .advice = "Pad it.",
			     .accesses = { accesses, 2 } },
		.opened_at = 1000,
		.start_time = 5,
		.workload.unit = "shop.service",
	};
}

static void end(void)
{
	mw_bulletin_uninit(&received);
}

/* Whatever is left out, the finding must still be known by its id, process and cost. */
static void send_and_receive(void)
{
	char *text = mw_bulletin_pack(&sent);
	struct json_object *json = mw_json_parse(text);
	struct mw_error why;

	ck_assert_uint_le(strlen(text), MEMWATCH_MAX_JSON);
	ck_assert_msg(!mw_bulletin_from_json(&received, json, &why), "%s", why.text);
	ck_assert_uint_eq(received.finding.id, 0xabc);
	ck_assert_int_eq(received.finding.kind, sent.finding.kind);
	ck_assert_int_eq(received.finding.pid, 7);
	ck_assert_double_eq(received.finding.time_share, 0.25);
	ck_assert_uint_eq(received.opened_at, 1000);
	ck_assert_uint_eq(received.start_time, 5);
	json_object_put(json);
	free(text);
}

START_TEST(a_finding_of_any_kind_arrives_whole)
{
	sent.finding.kind = _i;
	send_and_receive();
	ck_assert_uint_eq(received.finding.accesses.count, 2);
	ck_assert_uint_eq(received.nr_omitted, 0);
	ck_assert_str_eq(received.workload.unit, "shop.service");
}

START_TEST(accesses_go_first_and_are_counted)
{
	sent.finding.accesses.count = ARRAY_SIZE(accesses);
	send_and_receive();
	ck_assert(received.nr_omitted && received.finding.accesses.count);
	ck_assert_uint_eq(received.nr_omitted + received.finding.accesses.count,
			  ARRAY_SIZE(accesses));
	ck_assert_str_eq(received.finding.advice, "Pad it.");
}

START_TEST(no_text_is_too_long)
{
	char **const places[] = { &sent.finding.fix.code,    &sent.finding.advice,
				  &sent.finding.object.type, &sent.finding.no_breakpoints,
				  &sent.workload.cgroup,     &sent.finding.fix.patch,
				  &sent.finding.fix.no_patch };

	*places[_i] = huge;
	send_and_receive();
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, begin, end);
	tcase_add_loop_test(tests, a_finding_of_any_kind_arrives_whole, 0, MW_NR_KINDS);
	tcase_add_test(tests, accesses_go_first_and_are_counted);
	tcase_add_loop_test(tests, no_text_is_too_long, 0, 7);
}
