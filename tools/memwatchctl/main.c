// SPDX-License-Identifier: GPL-2.0-only
/* Finds the command, and runs it or prints its help. */
#include <stdio.h>
#include <string.h>

#include "base/version.h"
#include "memwatchctl/commands.h"
#include "memwatchctl/descriptors.h"
#include "memwatchctl/overlap.h"

static const char *const operand_names[] = {
	[TAKES_NOTHING] = "",
	[TAKES_TARGET] = " PID|NAME...",
	[TAKES_PID] = " PID",
	[TAKES_OPTIONAL_PID] = " [PID]",
	[TAKES_FILE] = " FILE",
	[TAKES_TWO_FILES] = " BEFORE AFTER",
	[TAKES_COMMAND] = " -- COMMAND...",
};

static int print_overview(void)
{
	puts("memwatchctl finds memory problems in running programs.\n\n"
	     "Usage: memwatchctl COMMAND [OPTION...]\n");
	for (const struct command *command = commands; command->name; command++)
		printf("  %s%-*s %s\n", command->name, 20 - (int)strlen(command->name),
		       operand_names[command->operands], command->summary);
	puts("\n'memwatchctl COMMAND --help' shows a command's options and examples, and\n"
	     "'memwatchctl --version' the version.\n\n"
	     "Exit status: 0 done, 1 failure, 2 usage, 3 a --fail-on finding, and 1 if\n"
	     "--fail-on could not tell; otherwise run gives its command's status.");
	return EXIT_SUCCESS;
}

static int print_help(const struct command *command)
{
	printf(command->operands == TAKES_COMMAND ? "Usage: memwatchctl %s [OPTION...]%s\n" :
						    "Usage: memwatchctl %s%s [OPTION...]\n",
	       command->name, operand_names[command->operands]);
	printf("\n%s\n\n", command->description);
	options_print_help(command);
	puts("\nExamples:");
	for (size_t i = 0; i < ARRAY_SIZE(command->examples) && command->examples[i]; i++)
		printf("  memwatchctl %s\n", command->examples[i]);
	return EXIT_SUCCESS;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

/* @argv starts at the command's name. */
static int run(const struct command *command, int argc, char **argv)
{
	struct options options;

	if (options_parse(&options, command, argc, argv))
		return EXIT_USAGE;
	if (options.help)
		return print_help(command);
	return overlap_check(&options, command) ?: command->run(&options);
}

int main(int argc, char **argv)
{
	const char *name;
	bool wants_help;

	descriptors_reserve_standard();
	if (argc < 2)
		return usage_error("give a command, such as attach, run or stats");
	if (!strcmp(argv[1], "--version")) {
		puts("memwatchctl " MW_VERSION);
		return EXIT_SUCCESS;
	}
	wants_help = asks_for_help(argv[1]);
	name = wants_help ? argv[2] : argv[1];
	if (!name || asks_for_help(name))
		return print_overview();

	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(name, command->name))
			return wants_help ? print_help(command) : run(command, argc - 1, argv + 1);
	if (*name == '-')
		return usage_error("the command comes first, before '%s'", name);
	return usage_error("unknown command '%s'", name);
}
