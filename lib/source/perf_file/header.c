// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "source/perf_file/header.h"

#define MAX_HEADER_SIZE 4096
/* The kernel accepts no attr that is larger than a page. */
#define MAX_ATTR_SIZE 4096
#define MAX_IDS_SIZE (64 << 20)
#define MAX_FEATURE_SIZE (16 << 20)

#define RECORD_ONE "record one with 'perf mem record' or 'perf c2c record'"

static int explain_read(struct mw_error *error, ssize_t got)
{
	if (got == -EISDIR)
		return mw_fail(
			error, -EISDIR,
			"this is a directory; name a perf.data file, or if perf wrote the directory, record again without --threads and --kcore");
	if (got == -ESPIPE)
		return mw_fail(
			error, -ESPIPE,
			"this recording cannot be read through a pipe, as its events are described too far into it; save it and name the file");
	if (got < 0)
		return mw_fail(error, (int)got, "cannot read the recording: %s; check the file",
			       strerror((int)-got));
	return mw_fail(error, -EINVAL,
		       "the file is cut short before its first record; copy or record it again");
}

static int read_exactly(struct mw_perf_input *input, uint64_t offset, void *data, size_t size,
			struct mw_error *error)
{
	ssize_t got = mw_perf_input_peek(input, offset, data, size);

	return got == (ssize_t)size ? 0 : explain_read(error, got);
}

static int bad_header(struct mw_error *error, const char *what)
{
	return mw_fail(error, -EINVAL, "the file's header is corrupt: %s; copy or record it again",
		       what);
}

static int too_many_ids(struct mw_error *error)
{
	return mw_fail(
		error, -E2BIG,
		"the file has too many event ids, one for each event, CPU and thread; record with -a");
}

static bool starts_with(const struct mw_perf_header *header, const char *magic)
{
	return !memcmp(header->magic, magic, strlen(magic));
}

static const char *why_foreign(const struct mw_perf_header *header)
{
	if (starts_with(header, "2ELIFREP"))
		return "this recording is from a big-endian machine, which memwatch does not support; read it with 'perf c2c report'";
	if (starts_with(header, "PERFFILE") || starts_with(header, "ELIFFREP"))
		return "this recording has the format of perf before Linux 3.4; record it again with a newer perf";
	if (starts_with(header, ELFMAG))
		return "this is an ELF file, not a perf.data file; to watch a program, use 'memwatchctl run'";
	if (!strncasecmp(header->magic, "<!doctyp", sizeof(header->magic)))
		return "this is a page for a browser; give a recording or a JSON report instead";
	if (starts_with(header, "\x1f\x8b") || starts_with(header, "\x28\xb5\x2f\xfd") ||
	    starts_with(header, "\xfd\x37\x7a\x58\x5a") || starts_with(header, "BZh"))
		return "this is a compressed file, not a perf.data file; unpack it first";
	return NULL;
}

bool mw_perf_file_claims(const struct mw_input *input)
{
	struct mw_perf_header header;

	memcpy(header.magic, input->head, sizeof(header.magic));
	return !input->size || starts_with(&header, MW_PERF_MAGIC) || why_foreign(&header);
}

static int read_magic(struct mw_perf_input *input, struct mw_perf_header *header,
		      struct mw_error *error)
{
	ssize_t got = mw_perf_input_peek(input, 0, header, MW_PERF_PIPE_HEADER_SIZE);

	if (got < 0)
		return explain_read(error, got);
	if (!got)
		return mw_fail(error, -EINVAL,
			       "the file is empty, not a perf.data file; " RECORD_ONE);
	if (!starts_with(header, MW_PERF_MAGIC))
		return mw_fail(error, -EINVAL, "%s",
			       why_foreign(header) ?: "this is not a perf.data file; " RECORD_ONE);
	return got == MW_PERF_PIPE_HEADER_SIZE ? 0 : explain_read(error, got);
}

static int read_ids(struct mw_perf_input *input, struct mw_perf_events *events,
		    struct mw_perf_section section, struct mw_error *error)
{
	uint8_t ids[4096];

	for (uint64_t done = 0; done < section.size; done += sizeof(ids)) {
		size_t size = min(section.size - done, sizeof(ids));
		int err = read_exactly(input, section.offset + done, ids, size, error);

		if (err)
			return err;
		if (!mw_perf_events_add_ids(events, (struct mw_perf_bytes){ ids, size }))
			return too_many_ids(error);
	}
	return 0;
}

static int read_events(struct mw_perf_input *input, const struct mw_perf_header *header,
		       struct mw_perf_events *events, struct mw_error *error)
{
	uint8_t entry[MAX_ATTR_SIZE + sizeof(struct mw_perf_section)];
	uint64_t ids_left = MAX_IDS_SIZE;
	struct mw_perf_section ids;
	uint64_t attr_size = mw_since(header->attr_size, sizeof(ids));

	if (attr_size < PERF_ATTR_SIZE_VER0 || attr_size > MAX_ATTR_SIZE || !header->attrs.size ||
	    header->attrs.size % header->attr_size)
		return bad_header(error, "its list of events has an impossible size");

	for (uint64_t done = 0; done < header->attrs.size; done += header->attr_size) {
		int err = read_exactly(input, header->attrs.offset + done, entry, header->attr_size,
				       error);

		if (err)
			return err;
		if (!mw_perf_events_add(events, entry, attr_size))
			return mw_fail(error, -E2BIG,
				       "the file has more than %d events; record fewer",
				       MW_PERF_MAX_EVENTS);
		memcpy(&ids, entry + attr_size, sizeof(ids));
		if (ids.size > ids_left)
			return too_many_ids(error);
		ids_left -= ids.size;
		err = read_ids(input, events, ids, error);
		if (err)
			return err;
	}
	return 0;
}

static bool read_feature(struct mw_perf_input *input, struct mw_perf_contents *contents,
			 unsigned int feature, struct mw_perf_section section)
{
	uint8_t *data;
	bool valid;

	if (!mw_perf_feature_is_used(feature) || !section.size)
		return true;
	if (section.size > MAX_FEATURE_SIZE)
		return false;
	data = mw_zalloc(section.size);
	valid = mw_perf_input_peek(input, section.offset, data, section.size) ==
			(ssize_t)section.size &&
		mw_perf_features_read(&contents->features, &contents->events, feature,
				      (struct mw_perf_bytes){ data, section.size });
	free(data);
	return valid;
}

static void read_features(struct mw_perf_input *input, const struct mw_perf_header *header,
			  struct mw_perf_contents *contents)
{
	uint64_t file_size = mw_perf_input_size(input);
	uint64_t at = header->data.offset + header->data.size;

	for (unsigned int feature = 0; feature < 64 * ARRAY_SIZE(header->features); feature++) {
		struct mw_perf_section section;

		if (!(header->features[feature / 64] >> feature % 64 & 1))
			continue;
		if (mw_perf_input_peek(input, at, &section, sizeof(section)) != sizeof(section) ||
		    section.size > mw_since(file_size, section.offset))
			mw_fail(&contents->flaw, -EINVAL,
				"the file is cut short at byte %" PRIu64 ", after its last record",
				file_size);
		else if (!read_feature(input, contents, feature, section))
			mw_fail(&contents->flaw, -EINVAL,
				"the file is corrupt at byte %" PRIu64 ", after its last record",
				section.offset);
		at += sizeof(section);
	}
}

static int read_file_form(struct mw_perf_input *input, struct mw_perf_header *header,
			  struct mw_perf_contents *contents, struct mw_error *error)
{
	const struct mw_perf_section *data = &header->data;
	int err;

	if (header->size < offsetof(struct mw_perf_header, features) ||
	    header->size > MAX_HEADER_SIZE)
		return bad_header(error, "it has an impossible size");
	err = read_exactly(input, 0, header, min(header->size, sizeof(*header)), error);
	if (err)
		return err;
	if (header->features[0] >> MW_PERF_FEATURE_DIR_FORMAT & 1)
		return mw_fail(
			error, -EINVAL,
			"this is one part of perf's directory form, whose samples are in other files; record again without --threads");
	if (data->offset < header->size || data->offset > INT64_MAX || data->size > INT64_MAX)
		return bad_header(error, "it puts the records in an impossible place");
	err = read_events(input, header, &contents->events, error);
	if (err)
		return err;

	/* perf fills in the size and appends the features as it exits. */
	if (!data->size) {
		mw_fail(&contents->flaw, -EINVAL,
			"the file is unfinished: perf was killed or is still writing it");
		mw_perf_input_start(input, data->offset, MW_PERF_UNTIL_EOF);
		return 0;
	}
	/* The features follow the records, so through a pipe they come too late to be of use. */
	if (mw_perf_input_size(input) != MW_PERF_UNTIL_EOF)
		read_features(input, header, contents);
	mw_perf_input_start(input, data->offset, data->offset + data->size);
	return 0;
}

int mw_perf_header_read(struct mw_perf_input *input, struct mw_perf_contents *contents,
			struct mw_error *error)
{
	struct mw_perf_header header = {};
	int err = read_magic(input, &header, error);

	if (err)
		return err;
	if (header.size != MW_PERF_PIPE_HEADER_SIZE)
		return read_file_form(input, &header, contents, error);
	mw_perf_input_start(input, header.size, MW_PERF_UNTIL_EOF);
	return 0;
}
