// SPDX-License-Identifier: GPL-2.0-only
/* A libFuzzer target for each parser, and for what is done with its result. $PARSER chooses one. */
#include <err.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "daemon/config.h"
#include "repair/plan.h"
#include "base/text.h"
#include "fuzz.h"
#include "source/file.h"
#include "model/plan.h"
#include "report/diff/diff.h"
#include "report/json/json.h"
#include "report/text/calibration.h"
#include "report/text/text.h"
#include "report/text/dram_map.h"

#define NR_CORES 4
#define HANG_CPU_SECONDS 20

/* The input is in this file too. */
static int fd;
static char *path;
static FILE *nowhere;
static struct mw_error error;

const struct mw_judge_options fuzz_options = { .line_size = MW_LINE_SIZE,
					       .dram_latency = { 200, 300 } };

void fuzz_report(struct mw_source *source, struct mw_judge *judge, bool was_read)
{
	struct mw_report report;

	if (was_read) {
		mw_judge_report(judge, 0, &report);
		mw_print_report(&(struct mw_printer){ nowhere }, &report);
		json_object_put(mw_report_to_json(&report));
		mw_report_uninit(&report);
	}
	mw_judge_free(judge);
	source->ops->close(source);
}

static void read_recorded(const uint8_t *data, size_t size)
{
	struct mw_source *source;
	struct mw_judge *judge;
	struct mw_input input;

	mw_input_init(&input, fd);
	source = mw_file_source_open(&input, "input");
	judge = mw_judge_new(source, &fuzz_options);
	fuzz_report(source, judge, !source->ops->read(source, &error));
}

static int load_report(struct mw_report *report)
{
	struct json_object *json;
	int err = mw_json_load(path, &json, &error) ?: mw_report_from_json(report, json, &error);

	json_object_put(json);
	return err;
}

static void read_report(const uint8_t *data, size_t size)
{
	const struct mw_printer printer = { nowhere };
	struct mw_report report;
	struct mw_diff_side side = { "input", &report };
	struct mw_diff diff;

	if (load_report(&report))
		return;
	mw_print_report(&printer, &report);
	if (report.findings.list.count <= MW_DIFF_MAX_FINDINGS) {
		mw_diff_init(&diff, side, side, ~0U);
		mw_print_diff(&printer, &diff);
		json_object_put(mw_diff_to_json(&diff));
		mw_diff_uninit(&diff);
	}
	mw_report_uninit(&report);
}

static void read_fix(const uint8_t *data, size_t size)
{
	struct mw_repair_plan plan;
	struct mw_report report;

	if (load_report(&report))
		return;
	mw_repair_plan_init(&plan, &report, path, (char *const[]){ "true", NULL });
	mw_repair_plan_uninit(&plan);
}

static void read_config(const uint8_t *data, size_t size)
{
	struct config config;

	if (config_read(&config, path, true, &error))
		return;
	config_print(nowhere, &config);
	config_uninit(&config);
}

static void read_model(const uint8_t *data, size_t size)
{
	char *text = mw_must(strndup((const char *)data, size));
	struct mw_sweeps sweeps = {};
	struct mw_pattern pattern;
	struct mw_plan plan;

	if (!mw_pattern_parse(&pattern, text, &error)) {
		mw_plan_init(&plan, &pattern, NR_CORES, &sweeps, &error);
		mw_plan_free(&plan);
	}
	mw_pattern_free(&pattern);
	free(text);
}

static void read_pairs(const uint8_t *data, size_t size)
{
	struct mw_dram_pairs pairs = {};
	struct mw_dram_map map = {};

	if (!mw_dram_pairs_load(&pairs, path, &error)) {
		mw_dram_map_solve(&map, &pairs, 0);
		mw_dram_map_text(nowhere, &map);
	}
	mw_dram_map_uninit(&map);
	mw_vec_free(&pairs.list);
}

static void read_machine(const uint8_t *data, size_t size)
{
	struct mw_calibration calibration;
	struct mw_dram_map map;

	if (!mw_calibration_load(&calibration, path, &error))
		mw_calibration_text(nowhere, &calibration);
	if (!mw_dram_map_load(&map, path, NULL, &error))
		mw_dram_map_text(nowhere, &map);
	mw_dram_map_uninit(&map);
}

static const struct parser {
	const char *name;
	void (*read)(const uint8_t *data, size_t size);
} parsers[] = {
	{ "perf_data", read_recorded }, { "perf_stat", read_recorded },
	{ "report", read_report },	{ "fix", read_fix },
	{ "config", read_config },	{ "model", read_model },
	{ "pairs", read_pairs },	{ "machine", read_machine },
	{ "netlink", fuzz_netlink },	{ "control", fuzz_control },
	{ "device", fuzz_device },	{ "stream", fuzz_stream },
};

/* By CPU time, unlike libFuzzer's -timeout, so that a busy or suspended machine is no hang. */
static void on_hang(int number)
{
	abort();
}

static const struct parser *start(void)
{
	signal(SIGPROF, on_hang);
	fd = memfd_create("input", MFD_CLOEXEC);
	path = mw_format("/proc/self/fd/%d", fd);
	nowhere = mw_must(fopen("/dev/null", "we"));
	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++)
		if (mw_text_equal(getenv("PARSER"), parsers[i].name))
			return &parsers[i];
	errx(EXIT_FAILURE, "$PARSER names no parser; use tests/fuzz/run");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct parser *parser;

	parser = parser ?: start();
	if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size ||
	    lseek(fd, 0, SEEK_SET))
		err(EXIT_FAILURE, "cannot store the input");
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = HANG_CPU_SECONDS }, NULL);
	parser->read(data, size);
	return 0;
}
