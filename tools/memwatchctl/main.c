// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "options.h"

#define VERSION "0.1.0"

static const struct command commands[] = {
	{
		.name = "attach",
		.arguments = "PID",
		.summary = "watch a running process until it ends, or Ctrl-C",
		.finds = true,
		.watches = true,
		.run = command_attach,
	},
	{
		.name = "run",
		.arguments = "-- COMMAND...",
		.summary = "start a command and watch it",
		.finds = true,
		.watches = true,
		.takes_command = true,
		.run = command_run,
	},
	{
		.name = "report",
		.arguments = "FILE",
		.summary = "read a perf.data from perf c2c or perf mem; - for a pipe",
		.finds = true,
		.run = command_report,
	},
	{
		.name = "doctor",
		.arguments = "",
		.summary = "show what this machine can measure",
		.run = command_doctor,
	},
};

static int print_help(void)
{
	puts("memwatchctl finds false and true sharing in running programs.\n\n"
	     "Usage: memwatchctl COMMAND [OPTION...]\n");
	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++)
		printf("  %s %-*s %s\n", command->name, 19 - (int)strlen(command->name),
		       command->arguments, command->summary);
	putchar('\n');
	options_print_help();
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct options options;

	if (argc < 2)
		return usage_error("give a command: attach, run, report or doctor");
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return print_help();
	if (!strcmp(argv[1], "--version")) {
		puts("memwatchctl " VERSION);
		return EXIT_SUCCESS;
	}

	for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
	     command++) {
		if (strcmp(argv[1], command->name) != 0)
			continue;
		if (options_parse(&options, command, argc - 1, argv + 1))
			return EXIT_USAGE;
		return options.help ? print_help() : command->run(&options);
	}
	if (argv[1][0] == '-')
		return usage_error("the command comes first, before '%s'", argv[1]);
	return usage_error("unknown command '%s'", argv[1]);
}
