// SPDX-License-Identifier: GPL-2.0-only
/* From the readings of controllers to an answer, which no test of the service can reach. */
#include "service/history/history.h"
#include "unit.h"

#define NOON 1580731200
#define LINES_IN_A_GIGABYTE (1e9 / MW_LINE_SIZE)

static struct mw_history_batch batch;
static struct json_object *answer;
static sqlite3 *db;

static void begin(void)
{
	struct mw_error error;

	batch = (struct mw_history_batch){ .run = 1, .time = NOON };
	answer = mw_json_new();
	ck_assert_int_eq(mw_history_open(&db, ":memory:", &error), 0);
}

static void end(void)
{
	mw_vec_for_each(sighting, &batch.sightings)
		free(sighting->json);
	mw_vec_free(&batch.sightings);
	mw_vec_free(&batch.tallies);
	json_object_put(answer);
	sqlite3_close(db);
}

static bool is_of_user(void *context, pid_t pid, uint64_t start_time, uid_t uid, gid_t gid)
{
	return uid == 1000;
}

static void save_twice_and_read(void)
{
	const struct mw_history_query query = { NOON, NOON + 60, batch.run, is_of_user };
	struct mw_error error;

	for (int i = 0; i < 2; i++)
		ck_assert_int_eq(mw_history_save(db, &batch, 1 << 20, &error), 0);
	ck_assert_int_eq(mw_history_read(db, &query, answer, &error), 0);
}

/* Two channels of socket 1 each read @gigabytes in a second, and count nothing else. */
static void read_for_a_second(struct mw_channels *channels, double gigabytes)
{
	struct mw_reading reading = { .duration_ns = NSEC_PER_SEC };

	for (int i = 0; i < 2; i++)
		*mw_vec_push(&reading.channels) = (struct mw_channel_counts){
			{ (char)('a' + i) }, 1, { gigabytes * LINES_IN_A_GIGABYTE, NAN, NAN, NAN }
		};
	mw_channels_take(channels, &reading, NULL);
	mw_vec_free(&reading.channels);
}

START_TEST(bandwidth_is_the_mean_of_its_minute_across_rounds)
{
	struct mw_tally *tally = mw_vec_push(&batch.tallies);
	struct mw_odometer from = {}, to = {};
	struct json_object *interval, *socket;
	struct mw_channels channels = {};

	read_for_a_second(&channels, 9);
	mw_odometer_read_channels(&from, &channels);
	read_for_a_second(&channels, 1);
	mw_channels_begin_round(&channels);
	read_for_a_second(&channels, 2);
	mw_odometer_read_channels(&to, &channels);
	mw_channels_uninit(&channels);
	mw_tally_between(tally, &from, &to);
	tally->time = NOON;
	save_twice_and_read();

	interval = mw_json_item(answer, "counters", 0);
	socket = mw_json_item(interval, "sockets", 0);
	ck_assert_uint_eq(json_object_array_length(json_object_object_get(interval, "sockets")), 1);
	ck_assert_uint_eq(mw_json_count(socket, "socket"), 1);
	ck_assert_double_eq(mw_json_number(socket, "seconds"), 2);
	ck_assert_uint_eq(mw_json_count(socket, "read_bytes_per_second"), 3000000000);
	ck_assert(!mw_json_has(socket, "write_bytes_per_second"));
	ck_assert(!mw_json_has(socket, "utilisation"));
	ck_assert(!mw_json_has(socket, "row_conflict_ratio"));
}

static void see(double share, uid_t uid, const char *reason)
{
	*mw_vec_push(&batch.sightings) = (struct mw_sighting){
		.json = mw_format("{\"cost\": {\"time_share\": %f}}", share),
		.id = 1,
		.opened_at = NOON,
		.time_share = share,
		.time = NOON + 9,
		.reason = reason,
		.uid = uid,
	};
}

START_TEST(a_finding_stays_as_it_was_at_its_worst_while_its_user_could_see_it)
{
	struct json_object *finding;

	see(0.25, 1000, NULL);
	see(0.5, 1000, NULL);
	see(0.125, 1000, NULL);
	see(0.75, 0, "exited");
	save_twice_and_read();

	finding = mw_json_item(answer, "findings", 0);
	ck_assert_uint_eq(json_object_array_length(json_object_object_get(answer, "findings")), 1);
	ck_assert_double_eq(mw_json_number(mw_json_object(finding, "cost"), "time_share"), 0.5);
	ck_assert_uint_eq(mw_json_count(finding, "resolved_at"), NOON + 9);
	ck_assert_str_eq(mw_json_text(finding, "reason"), "exited");
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, begin, end);
	tcase_add_test(tests, bandwidth_is_the_mean_of_its_minute_across_rounds);
	tcase_add_test(tests, a_finding_stays_as_it_was_at_its_worst_while_its_user_could_see_it);
}
