// SPDX-License-Identifier: GPL-2.0-only
/*
 * The output of `perf stat -x` as a source of memory-controller readings. A first pass lists the
 * channels and looks for faults, so a bad file delivers nothing. A second turns rows into readings.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/table.h"
#include "base/text.h"
#include "machine/topology.h"
#include "source/file.h"
#include "source/perf_stat/row.h"

#define MAX_FILE_MIB 256
#define MAX_LINE 1024
#define MAX_SECONDS 1e9
#define RECORD_ONE "record with: " MW_STAT_EXAMPLE
#define PART(name) (1U << MW_STAT_##name)

/**
 * struct stat_source - the file, and what the report must say about it
 * @sockets_summed: it was made without --per-socket
 * @nr_uncounted: rows of an event that perf could not count
 * @cut: its last row is incomplete
 */
struct stat_source {
	struct mw_file_source file;
	bool sockets_summed;
	uint64_t nr_uncounted;
	bool cut;
	bool may_lack_sub_channel;
	bool may_count_half_lines;
};

/**
 * struct channel - a DRAM channel that the file mentions
 * @counts: its place in the reading, from the second pass on
 * @label: its name and socket
 * @commands: @seen has a bit for each part in the whole file, and @now for each in this interval
 */
struct channel {
	struct mw_channel_counts *counts;
	struct mw_channel_counts label;
	struct {
		unsigned int seen;
		unsigned int now;
		double counts[MW_STAT_MAX_PARTS];
	} commands[MW_NR_DRAM_COMMANDS];
};

/**
 * struct reader - the state while one file is read
 * @places: hashes of the places, such as CPU28, that stand for sockets; the index is the number
 * @seconds: when the current interval ends; the one before it ended at @last_seconds
 * @enabled_ns: the longest time for which an event of the current interval was enabled
 * @order: the times of this run's first row and of the latest, in the first pass
 */
struct reader {
	struct stat_source *stat;
	bool in_second_pass;
	struct mw_table channels;
	MW_DECLARE_VEC(uint64_t) places;
	struct mw_reading reading;
	bool timed;
	bool has_rows;
	double seconds;
	double last_seconds;
	double enabled_ns;
	struct {
		double first, latest;
	} order;
};

static unsigned int socket_of(struct reader *reader, const char *place)
{
	uint64_t key = mw_hash_text(0, place);

	if (*place == 's')
		return strtoul(place + 1, NULL, 10);
	mw_vec_for_each(known, &reader->places)
		if (*known == key)
			return known - reader->places.items;
	*mw_vec_push(&reader->places) = key;
	return reader->places.count - 1;
}

static int add_channel(struct reader *reader, const struct mw_stat_row *row, uint64_t key,
		       struct mw_error *why)
{
	const char *die = strstr(row->place, "-d");
	unsigned int socket = socket_of(reader, row->place);
	struct mw_channel_counts *counts;
	struct channel *channel;

	if (reader->channels.count == MW_MAX_CHANNELS || socket >= MW_MAX_SOCKETS)
		return mw_fail(why, -E2BIG, "there are more than %d channels or %d sockets",
			       MW_MAX_CHANNELS, MW_MAX_SOCKETS);
	channel = mw_zalloc(sizeof(*channel));
	mw_table_set(&reader->channels, key, channel);

	counts = &channel->label;
	counts->socket = socket;
	if (die && die[2] != '0')
		snprintf(counts->name, sizeof(counts->name), "%.28s.%.8s", row->pmu, die + 2);
	else
		snprintf(counts->name, sizeof(counts->name), "%s", *row->pmu ? row->pmu : "all");
	mw_text_defuse(counts->name);
	reader->stat->sockets_summed |= !*row->place;
	return 0;
}

static int by_die_and_number(const void *left, const void *right)
{
	const struct mw_channel_counts *a = &(*(const struct channel *const *)left)->label;
	const struct mw_channel_counts *b = &(*(const struct channel *const *)right)->label;

	return mw_compare(a->socket, b->socket)					    ?:
		       strverscmp(strchrnul(a->name, '.'), strchrnul(b->name, '.')) ?:
		       strverscmp(a->name, b->name);
}

/* Sorts the channels, since perf lists them in directory order, which is arbitrary. */
static void start_reading(struct reader *reader)
{
	struct mw_reading *reading = &reader->reading;
	MW_DECLARE_VEC(struct channel *) sorted = {};
	struct channel *channel;
	bool is_amd;

	mw_table_for_each(channel, &reader->channels)
		*mw_vec_push(&sorted) = channel;
	mw_vec_sort(&sorted, by_die_and_number);
	mw_vec_for_each(entry, &sorted)
		*mw_vec_push(&reading->channels) = (*entry)->label;
	for (size_t i = 0; i < sorted.count; i++)
		sorted.items[i]->counts = &reading->channels.items[i];
	mw_vec_free(&sorted);

	/* Intel numbers the channels anew on each socket, and AMD through the whole machine. */
	is_amd = mw_text_starts_with(reading->channels.items->name, "amd_umc");
	reading->orders =
		is_amd ? 1U << MW_ORDER_UNKNOWN : 1U << MW_ORDER_RUNS | 1U << MW_ORDER_PAIRS;
	reading->joins_sockets = is_amd && reader->stat->sockets_summed;
}

/* One bit for each part that goes into a command's count: the whole, if the file has it. */
static unsigned int parts_of(const struct channel *channel, enum mw_dram_command command)
{
	unsigned int seen = channel->commands[command].seen;

	if (seen & PART(WHOLE))
		return PART(WHOLE);
	/* Row commands are compared with all transfers, so those for reads alone are not enough. */
	if (command > MW_DRAM_WRITE)
		return seen | PART(FOR_READS) | PART(FOR_WRITES);
	if (seen & PART(SUB_CHANNEL_0))
		return seen & (PART(SUB_CHANNEL_0) | PART(SUB_CHANNEL_1));
	return seen;
}

/* Refuses a file that surely lacks a sub-channel, and notes what is in doubt about any other. */
static int check_transfers(struct reader *reader, struct mw_error *error)
{
	const unsigned int first = PART(SUB_CHANNEL_0) | PART(WHOLE_OR_SUB_CHANNEL_0);
	unsigned int all_parts = 0;
	bool has_only_one = false;
	struct channel *channel;

	mw_table_for_each(channel, &reader->channels) {
		for (enum mw_dram_command command = 0; command <= MW_DRAM_WRITE; command++) {
			unsigned int parts = parts_of(channel, command);

			all_parts |= parts;
			has_only_one |= !(parts & first) != !(parts & PART(SUB_CHANNEL_1));
		}
	}
	if (has_only_one && all_parts & (PART(SUB_CHANNEL_0) | PART(SUB_CHANNEL_1)))
		return mw_fail(
			error, -EINVAL,
			"only one of a channel's two sub-channels was counted, which is half of its traffic; give perf stat -e " MW_STAT_SUB_CHANNEL_EVENTS);
	reader->stat->may_lack_sub_channel = has_only_one;
	reader->stat->may_count_half_lines = all_parts & PART(LINES_OR_HALF_LINES);
	return 0;
}

static double total_of(const struct channel *channel, enum mw_dram_command command)
{
	unsigned int needed = parts_of(channel, command);
	double total = 0;

	if (!needed || needed & ~channel->commands[command].now)
		return NAN;
	mw_for_each_bit(part, needed)
		total += channel->commands[command].counts[part];
	return total;
}

static void end_interval(struct reader *reader)
{
	struct mw_reading *reading = &reader->reading;
	double ns = reader->enabled_ns;
	struct channel *channel;

	if (!reader->has_rows)
		return;
	if (reader->timed)
		ns = NSEC_PER_SEC *
		     (reader->seconds -
		      (reader->seconds > reader->last_seconds ? reader->last_seconds : 0));
	mw_table_for_each(channel, &reader->channels) {
		for (enum mw_dram_command command = 0; command < MW_NR_DRAM_COMMANDS; command++) {
			channel->counts->counts[command] = total_of(channel, command);
			channel->commands[command].now = 0;
		}
	}
	reading->duration_ns = (uint64_t)ns;
	reading->time += reading->duration_ns;
	if (reading->duration_ns)
		mw_source_send(&reader->stat->file.source, MW_RECORD_READING, .time = reading->time,
			       .reading = reading);
	reader->last_seconds = reader->seconds;
	reader->enabled_ns = 0;
	reader->has_rows = false;
}

static void gather(struct reader *reader, const struct mw_stat_row *row, struct channel *channel)
{
	/* With --summary, the totals follow the intervals. */
	if (reader->timed && isnan(row->seconds))
		return;
	if (reader->timed && row->seconds != reader->seconds)
		end_interval(reader);
	reader->seconds = row->seconds;
	reader->enabled_ns = fmax(reader->enabled_ns, row->enabled_ns);
	reader->has_rows = true;
	reader->stat->nr_uncounted += isnan(row->count) != 0;
	channel->commands[row->command].now |= 1U << row->part;
	channel->commands[row->command].counts[row->part] = row->count;
}

static bool is_merged(const struct mw_stat_row *row)
{
	return !*row->pmu || !isdigit((unsigned char)row->pmu[strlen(row->pmu) - 1]);
}

/* Time may restart for an appended run, but a return to the first time means an unsorted file. */
static bool is_in_order(struct reader *reader, double seconds)
{
	double first = reader->order.first ?: seconds, latest = reader->order.latest;

	reader->order.first = first;
	reader->order.latest = seconds;
	return seconds >= latest || (latest > first && seconds != first);
}

static int survey(struct reader *reader, const struct mw_stat_row *row, uint64_t key,
		  struct mw_error *why)
{
	int err = mw_table_get(&reader->channels, key) ? 0 : add_channel(reader, row, key, why);

	if (err)
		return err;
	if (row->seconds > MAX_SECONDS || row->enabled_ns > MAX_SECONDS * NSEC_PER_SEC)
		return mw_fail(why, -ERANGE, "its time is impossible");
	if (!isnan(row->seconds) && !is_in_order(reader, row->seconds))
		return mw_fail(why, -EINVAL,
			       "its time is before that of the row above; sort the rows by time");
	reader->timed |= !isnan(row->seconds);
	/* perf adds up the run times of merged channels too, so those give no duration. */
	if (!reader->timed && is_merged(row))
		return mw_fail(
			why, -EINVAL,
			"perf has added the channels up, and without -I the duration is unknown");
	if (!reader->timed && !row->enabled_ns && !isnan(row->count))
		return mw_fail(why, -EINVAL, "it has neither a time nor a run time");
	((struct channel *)mw_table_get(&reader->channels, key))->commands[row->command].seen |=
		1U << row->part;
	return 0;
}

static int take_line(struct reader *reader, char *line, struct mw_error *why)
{
	struct mw_stat_row row;
	uint64_t key;
	int result;

	/* With perf stat --append, this line starts each run. */
	if (strstr(line, "# started on")) {
		end_interval(reader);
		reader->last_seconds = reader->order.first = reader->order.latest = 0;
	}
	result = mw_stat_row_parse(line, &row, why);
	if (result <= 0)
		return result;
	key = mw_hash_text(mw_hash_text(0, row.place), row.pmu);
	if (!reader->in_second_pass)
		return survey(reader, &row, key, why);
	if (mw_table_get(&reader->channels, key))
		gather(reader, &row, mw_table_get(&reader->channels, key));
	return 0;
}

static int take_lines(struct reader *reader, const char *text, struct mw_error *error)
{
	for (unsigned long number = 1; *text; number++) {
		size_t length = strcspn(text, "\n");
		struct mw_error why;
		char line[MAX_LINE];
		int err;

		snprintf(line, sizeof(line), "%.*s", (int)min(length, sizeof(line)), text);
		text += length;
		err = take_line(reader, line, &why);
		/* perf may have been killed in mid-row. */
		if (err && !*text && reader->channels.count > 1)
			reader->stat->cut = true;
		else if (err)
			return mw_fail(error, err, "line %lu: %s; " RECORD_ONE, number,
				       mw_text_defuse(why.text));
		text += *text == '\n';
	}
	return 0;
}

/* Any text file in no known format ends up here, so the message names the other formats too. */
static int refuse(const char *text, struct mw_error *error)
{
	text += strspn(text, " \t\n");
	if (strstr(text, "\"schema\": ") && *text != '{')
		return mw_fail(
			error, -EINVAL,
			"other text ('%.*s') comes before the JSON report; remove it, or write the report with --output",
			(int)min(strcspn(text, "\n"), 40), text);
	return mw_fail(
		error, -EINVAL,
		"this is not a perf.data file, nor perf stat output with memory-controller events; record one with 'perf c2c record', or with: " MW_STAT_EXAMPLE);
}

static int read_text(const struct mw_input *input, char **text, struct mw_error *error)
{
	struct mw_error why;
	int err;

	/* A binary file is not worth reading to its end. */
	if (strlen(input->head) < input->size)
		err = mw_fail(&why, -EILSEQ,
			      "it is not text in UTF-8 either; save perf stat's output as UTF-8");
	else
		err = mw_read_user_text(input->fd, input->head, input->size, MAX_FILE_MIB, text,
					&why);
	return err ? mw_fail(error, err, "this is not a perf.data file, and %s", why.text) : 0;
}

static int read_all(struct mw_source *source, struct mw_error *error)
{
	struct stat_source *stat = container_of(source, struct stat_source, file.source);
	struct reader reader = { stat };
	struct channel *channel;
	char *text = NULL;
	int err;

	mw_file_source_send_bare_setup(&stat->file);
	err = read_text(stat->file.input, &text, error);
	if (!text)
		return err;
	err = take_lines(&reader, text, error);
	if (!err && !reader.channels.count)
		err = refuse(text, error);
	err = err ?: check_transfers(&reader, error);
	if (!err) {
		reader.in_second_pass = true;
		start_reading(&reader);
		take_lines(&reader, text, error);
		end_interval(&reader);
		stat->file.last_at = reader.reading.time;
	}

	mw_table_for_each(channel, &reader.channels)
		free(channel);
	mw_table_free(&reader.channels);
	mw_vec_free(&reader.places);
	mw_vec_free(&reader.reading.channels);
	free(text);
	return err;
}

static void describe(struct mw_source *source, const struct mw_counts *counts,
		     struct mw_health *health)
{
	const struct stat_source *stat = container_of(source, struct stat_source, file.source);

	mw_file_source_health(&stat->file, counts, health);
	health->sockets_summed = stat->sockets_summed;
	if (stat->cut)
		mw_health_warn(health, "the last row is cut short, and was left out");
	if (stat->nr_uncounted)
		mw_health_warn(health,
			       "perf could not count the events of %" PRIu64
			       " rows, which were left out",
			       stat->nr_uncounted);
	if (stat->sockets_summed)
		mw_health_warn(
			health,
			"the file does not tell sockets apart, which can hide an imbalance; give perf stat --per-socket");
	if (stat->may_lack_sub_channel)
		mw_health_warn(
			health,
			"if the file is from Granite Rapids, Sierra Forest or later, its events count only half of the traffic; there, give perf stat -e " MW_STAT_SUB_CHANNEL_EVENTS);
	if (stat->may_count_half_lines)
		mw_health_warn(
			health,
			"if the file is from Meteor Lake or later, its events can overstate the traffic up to twice; there, give perf stat -e unc_m_rd_data,unc_m_wr_data");
}

const struct mw_file_format mw_perf_stat_format = {
	.size = sizeof(struct stat_source),
	.ops = { .read = read_all, .health = describe, .close = mw_file_source_close },
};
