// SPDX-License-Identifier: GPL-2.0-only
/* A perf.data as a source. It has hardware samples and mappings, but no timer or breakpoints. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "source/disguise.h"
#include "source/file.h"
#include "source/perf_file/machine.h"
#include "source/perf_file/perf_file.h"
#include "source/perf_file/role.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct perf_source {
	struct mw_file_source file;
	struct mw_perf_file *reader;
	struct mw_perf_file_outcome outcome;
	struct mw_disguise disguise;
	bool has_samples;
};

/* A file tells of its events and its machine only by the time of its first sample. */
static void send_setup(struct perf_source *perf, uint64_t time)
{
	const struct mw_perf_contents *contents = &perf->reader->contents;
	struct mw_setup setup = {
		.topology = &contents->features.topology,
		.roles = contents->events.roles,
		.flags_clean_forwards = mw_arch_flags_clean_forwards(contents->events.cpuid),
		.sees_kernel = true,
	};

	snprintf(setup.kernel_id, sizeof(setup.kernel_id), "%s",
		 mw_perf_features_build_id(&contents->features, KERNEL_NAME) ?: "");
	perf->has_samples = true;
	perf->file.first_at = time;
	mw_source_send(&perf->file.source, MW_RECORD_SETUP, .time = time, .setup = setup);
}

/* What lies here at a path of another architecture's machine is hardly ever the same file. */
static const char *build_id_for(const struct mw_perf_contents *contents, const char *path)
{
	return mw_perf_features_build_id(&contents->features, path) ?:
		       mw_perf_machine_is_foreign(contents)	    ? MW_NO_SUCH_BUILD_ID :
								      NULL;
}

static void take_other(struct perf_source *perf, struct mw_record record)
{
	const struct mw_source *source = &perf->file.source;

	/* In place of an offset, this one has the address where the kernel's code starts. */
	if (record.type == MW_RECORD_MAP && mw_text_starts_with(record.map.path, KERNEL_NAME))
		perf->disguise.layout.text = record.map.offset;
	if (record.type == MW_RECORD_MAP || record.type == MW_RECORD_NAME) {
		/* These are the kernel's own mappings. */
		if (record.pid <= 0)
			return;
		/* A process that was there before perf started has no birth in the file. */
		if (!mw_model_process(&source->model, record.pid))
			mw_source_send(source, MW_RECORD_THREAD_START, .time = record.time,
				       .pid = record.pid, .tid = record.pid);
	}
	if (record.type == MW_RECORD_MAP && record.map.inode && !record.map.build_id)
		record.map.build_id = build_id_for(&perf->reader->contents, record.map.path);
	mw_source_deliver(source, &record);
}

static void take(void *context, const struct mw_record *record)
{
	struct perf_source *perf = context;

	if (record->type != MW_RECORD_SAMPLE) {
		take_other(perf, *record);
		return;
	}
	if (!perf->has_samples)
		send_setup(perf, record->time);
	perf->file.last_at = max(perf->file.last_at, record->time);
	if (record->sample.kernel) {
		struct mw_record disguised = *record;

		mw_disguise_sample(&perf->disguise, &disguised.sample);
		mw_source_deliver(&perf->file.source, &disguised);
	} else {
		mw_source_deliver(&perf->file.source, record);
	}
}

static int read_all(struct mw_source *source, struct mw_error *error)
{
	struct perf_source *perf = container_of(source, struct perf_source, file.source);

	perf->disguise.shows_data = !geteuid();
	perf->reader = mw_perf_file_open(perf->file.input, error);
	if (!perf->reader)
		return -EINVAL;
	mw_perf_file_read(perf->reader, &(struct mw_record_sink){ take, perf }, &perf->outcome);
	if (perf->reader->spe.is_raw)
		return mw_perf_spe_refuse_raw(
			mw_input_has_path(perf->file.input) ? perf->file.name : NULL, error);
	if (!perf->has_samples)
		mw_file_source_send_bare_setup(&perf->file);
	return 0;
}

static int read_code(struct mw_source *source, const struct mw_code_request *request,
		     struct mw_code *code)
{
	int err = mw_code_read(&container_of(source, struct mw_file_source, source)->code, request,
			       code);

	/* A recorded process has no memory to read, so the code has come from the mapped file. */
	return !err && mw_perf_code_is_foreign(request->mapping->image->fd) ? -ENOEXEC : err;
}

static void describe_sampler(const struct perf_source *perf, const struct mw_counts *counts,
			     struct mw_health *health)
{
	bool is_ibs = perf->reader->contents.events.roles & 1U << MW_EVENT_IBS;

	health->sampler = is_ibs ? MW_SAMPLER_IBS : MW_SAMPLER_PEBS;
	health->knows_hitm = counts->nr_hitm || (!is_ibs && counts->nr_loads);
	if (!health->knows_hitm)
		health->lacks[MW_DETECT_SHARING] =
			is_ibs ?
				"no IBS sample reports HITM, which on Zen 3 none can; there, use memwatchctl run or attach" :
				"the file has stores only, and they never report HITM; record with: perf c2c record -- COMMAND";
}

static void describe(struct mw_source *source, const struct mw_counts *counts,
		     struct mw_health *health)
{
	const struct perf_source *perf = container_of(source, struct perf_source, file.source);
	const struct mw_perf_contents *contents = &perf->reader->contents;
	const char **lacks = health->lacks;

	mw_file_source_health(&perf->file, counts, health);
	health->kernel_layout = perf->disguise.layout;
	if (!counts->nr_hardware)
		lacks[MW_DETECT_SHARING] = lacks[MW_DETECT_CONTENTION] = lacks[MW_DETECT_NUMA] =
			lacks[MW_DETECT_SPLIT_LOCKS] = mw_perf_explain_no_samples(contents);
	else if (contents->events.roles & 1U << MW_EVENT_SPE)
		mw_perf_spe_describe(&perf->reader->spe, &contents->events, counts, health);
	else
		describe_sampler(perf, counts, health);
	if (mw_perf_machine_is_foreign(contents))
		lacks[MW_DETECT_MEMORY_BOUND] = "the file has no stalls";
	lacks[MW_DETECT_CHANNELS] = lacks[MW_DETECT_ROW_BUFFERS] =
		"a perf.data has no memory-controller counts; report the output of perf stat";
	if (perf->outcome.damaged) {
		free(health->gap);
		health->gap = mw_strdup("the file is cut or damaged, so its end is missing");
		mw_health_warn(health, "%s", perf->outcome.damage.text);
	} else if (!health->gap && counts->nr_lost >= max(counts->nr_samples, 1)) {
		health->gap = mw_strdup(
			"perf lost half of the samples or more; record with a longer period, or a larger --mmap-pages");
	}
	if (counts->nr_lost)
		mw_health_warn(health,
			       "%" PRIu64 " records were lost because perf could not keep up",
			       counts->nr_lost);
	if (perf->outcome.nr_late)
		mw_health_warn(health,
			       "%" PRIu64 " records were too far out of time order to be sorted",
			       perf->outcome.nr_late);
}

static void close_file(struct mw_source *source)
{
	struct perf_source *perf = container_of(source, struct perf_source, file.source);

	mw_perf_file_close(perf->reader);
	mw_disguise_uninit(&perf->disguise);
	mw_file_source_close(source);
}

const struct mw_file_format mw_perf_file_format = {
	.claims = mw_perf_file_claims,
	.size = sizeof(struct perf_source),
	.ops = { .read = read_all,
		 .read_code = read_code,
		 .health = describe,
		 .close = close_file },
};
