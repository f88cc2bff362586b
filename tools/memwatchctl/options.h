/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MEMWATCHCTL_OPTIONS_H
#define MEMWATCHCTL_OPTIONS_H

#include "engine/engine.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2
#define EXIT_FINDING 3

#define STANDARD_ERROR "/dev/stderr"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_HTML,
};

/* Options come in groups, and a command takes some of them. */
enum option_group {
	ABOUT_FORMAT = 1 << 0,
	ABOUT_OUTPUT = 1 << 1,
	ABOUT_FINDINGS = 1 << 2,
	ABOUT_DURATION = 1 << 3,
	ABOUT_PLACE = 1 << 4,
	ABOUT_ENGINE = 1 << 5,
	ABOUT_CGROUP = 1 << 6,
	ABOUT_KEEPING = 1 << 7,
	ABOUT_LINES = 1 << 8,
	ABOUT_MACHINE = 1 << 9,
	ABOUT_LATENCY = 1 << 10,
	ABOUT_RECORDING = 1 << 11,
	ABOUT_PROFILE = 1 << 12,
	ABOUT_PERIOD = 1 << 13,
	/* It has no option of its own, but lets --format be html. */
	ABOUT_HTML = 1 << 14,
	ABOUT_SOLVING = 1 << 15,
	ABOUT_REPAIR = 1 << 16,
	ABOUT_MOVING = 1 << 17,
	ABOUT_TESTING = 1 << 18,
	ABOUT_PROBES = 1 << 19,
	ABOUT_REJUDGING = 1 << 20,

	ABOUT_REPORT = ABOUT_FORMAT | ABOUT_OUTPUT,
	ABOUT_SESSION = ABOUT_DURATION | ABOUT_PLACE,
};

/**
 * struct options - a parsed command line
 * @given: the groups of the options that were given
 * @output: NULL for standard output
 * @duration_ns: 0 for no limit
 * @fail_on: one bit per enum mw_kind
 * @machine: the machine profile's path; NULL for the usual places
 * @record: the recording to write, over an existing file only with @force
 * @by: this and the fields down to @fix hold the option of the same name as it was typed, or NULL
 * @rejudge: run the detectors on a recording's stream instead of showing its saved report
 * @pid: 0 if there is none
 * @arguments: the words after the options, ending with NULL
 */
struct options {
	unsigned int given;
	enum format format;
	const char *output;
	uint64_t duration_ns;
	unsigned int fail_on;
	struct mw_engine_options engine;
	const char *machine;
	const char *record;
	bool force;
	const char *by;
	const char *function;
	const char *object;
	const char *thread;
	const char *rows;
	const char *since;
	const char *until;
	const char *job;
	const char *solve;
	const char *fix;
	bool rejudge;
	bool verify;
	bool sharing;
	bool undo;
	bool numa;
	bool huge_pages;
	bool dry_run;
	bool keep;
	bool help;
	pid_t pid;
	const char *cgroup;
	char **arguments;
};

enum operands {
	TAKES_NOTHING,
	/* Pids and names of processes, or else --cgroup. */
	TAKES_TARGET,
	TAKES_PID,
	TAKES_OPTIONAL_PID,
	TAKES_FILE,
	TAKES_TWO_FILES,
	/* Its first word ends the options. */
	TAKES_COMMAND,
};

/**
 * struct command - one of memwatchctl's commands
 * @groups: of the options that it takes
 * @summary: its line in the list of commands
 * @description: the paragraph in its own help, in lines of under 80 characters
 * @examples: command lines without the program's name; unused ones are NULL
 * @format: the default of --format
 */
struct command {
	const char *name;
	int (*run)(const struct options *options);
	enum operands operands;
	unsigned int groups;
	const char *summary;
	const char *description;
	const char *examples[3];
	enum format format;
};

/* @argv starts at the command's name. Returns 0, or EXIT_USAGE after saying why. */
int options_parse(struct options *options, const struct command *command, int argc, char **argv);
/*
 * Adds to @bits the bits_of() each name in a comma-separated @list. A name that has none is a usage
 * error, whose message starts with @expected.
 */
int options_parse_list(const char *list, unsigned int (*bits_of)(const char *name),
		       const char *expected, unsigned int *bits);
void options_print_help(const struct command *command);

/* Says what is wrong with the command line, points to the help, and returns EXIT_USAGE. */
__printf(1, 2) int usage_error(const char *format, ...);

int command_attach(const struct options *options);
int command_run(const struct options *options);
int command_report(const struct options *options);
int command_detach(const struct options *options);
int command_stats(const struct options *options);
int command_watch(const struct options *options);
int command_pause(const struct options *options);
int command_resume(const struct options *options);
int command_profile(const struct options *options);
int command_diff(const struct options *options);
int command_history(const struct options *options);
int command_top(const struct options *options);
int command_model(const struct options *options);
int command_dram_map(const struct options *options);
int command_fix(const struct options *options);
int command_doctor(const struct options *options);
int command_calibrate(const struct options *options);

#endif
