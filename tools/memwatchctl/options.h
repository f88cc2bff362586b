/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MEMWATCHCTL_OPTIONS_H
#define MEMWATCHCTL_OPTIONS_H

#include "engine/engine.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2
#define EXIT_FINDING 3

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
};

/**
 * struct options - a parsed command line
 * @output: NULL for standard output
 * @duration_ns: 0 for no limit
 * @fail_on: one bit per enum mw_kind
 * @arguments: what is left, ending with NULL
 */
struct options {
	enum format format;
	const char *output;
	uint64_t duration_ns;
	unsigned int fail_on;
	struct mw_engine_options engine;
	bool help;
	char **arguments;
	int nr_arguments;
};

/**
 * struct command - a subcommand
 * @finds: it takes --fail-on
 * @watches: it takes the options that concern watching a program
 * @takes_command: its first argument ends the options
 */
struct command {
	const char *name;
	const char *arguments;
	const char *summary;
	bool finds;
	bool watches;
	bool takes_command;
	int (*run)(const struct options *options);
};

/* @argv starts at the subcommand's name. Returns 0, or EXIT_USAGE after saying why. */
int options_parse(struct options *options, const struct command *command, int argc, char **argv);
void options_print_help(void);

/* Says what is wrong with the command line, and returns EXIT_USAGE. */
__printf(1, 2) int usage_error(const char *format, ...);

int command_attach(const struct options *options);
int command_run(const struct options *options);
int command_report(const struct options *options);
int command_doctor(const struct options *options);

#endif
