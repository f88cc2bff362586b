// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perf_file_reader.h"

struct result result;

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

void tear_down(void)
{
	forget_result();
	for (size_t i = 0; i < ARRAY_SIZE(recording.features); i++)
		free(recording.features[i].bytes);
	free(recording.data.bytes);
	free(recording.file.bytes);
	recording = (struct recording){};
}

void read_fd(int fd)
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

void read_bytes(const void *bytes, size_t size)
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

void read_as(enum form form)
{
	build(form);
	if (form >= FILE_FORM_IN_PIPE)
		read_through_pipe(recording.file.bytes, recording.file.size);
	else
		read_bytes(recording.file.bytes, recording.file.size);
}

void expect_whole(size_t nr_samples)
{
	ck_assert_msg(result.opened, "%s", result.error.text);
	ck_assert_msg(!result.outcome.damaged, "%s", result.outcome.damage.text);
	ck_assert_uint_eq(result.nr_samples, nr_samples);
	ck_assert_uint_eq(result.nr_backwards, 0);
	ck_assert_uint_eq(result.outcome.nr_late, 0);
}

void expect_damage(size_t nr_samples, const char *words)
{
	ck_assert(result.outcome.damaged);
	ck_assert_msg(strstr(result.outcome.damage.text, words), "%s", result.outcome.damage.text);
	ck_assert_uint_eq(result.nr_samples, nr_samples);
}

void expect_refusal(const char *words)
{
	ck_assert(!result.opened);
	ck_assert_msg(strstr(result.error.text, words) && strchr(result.error.text, ';'), "%s",
		      result.error.text);
}
