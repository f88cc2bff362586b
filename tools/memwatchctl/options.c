// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "options.h"

#define DEFAULT_BUDGET_PERCENT 1.0
#define MIN_BUDGET_PERCENT 0.01
#define MAX_BUDGET_PERCENT 100.0
#define MIN_DURATION_SECONDS 0.001
#define MAX_DURATION_SECONDS 1e9

enum option_id {
	OPTION_HELP = 'h',
	OPTION_OUTPUT = 'o',
	OPTION_FORMAT = 256,
	OPTION_FAIL_ON,
	/* The rest are for commands that watch. */
	OPTION_DURATION,
	OPTION_SAMPLER,
	OPTION_TRANSPORT,
	OPTION_BUDGET,
	OPTION_NO_BREAKPOINTS,
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "output", required_argument, NULL, OPTION_OUTPUT },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "fail-on", required_argument, NULL, OPTION_FAIL_ON },
	{ "budget", required_argument, NULL, OPTION_BUDGET },
	{ "no-breakpoints", no_argument, NULL, OPTION_NO_BREAKPOINTS },
	{ "sampler", required_argument, NULL, OPTION_SAMPLER },
	{ "transport", required_argument, NULL, OPTION_TRANSPORT },
	{},
};

void options_print_help(void)
{
	puts("Options:\n"
	     "  --format text|json   the form of the report (text)\n"
	     "  -o, --output FILE    write the report to FILE, not to standard output\n"
	     "  --fail-on KIND,...   exit with 3 on such a finding: false_sharing,\n"
	     "                       true_sharing, mixed_sharing or any\n"
	     "  -h, --help           show this help\n"
	     "\n"
	     "Options for attach and run:\n"
	     "  --duration SECONDS   stop watching after this long\n"
	     "  --budget PERCENT     the share of the target's CPU time to spend (1)\n"
	     "  --no-breakpoints     judge by samples alone\n"
	     "  --sampler NAME       timer, pebs or ibs (the best that works)\n"
	     "  --transport NAME     module or perf (the best that works)\n"
	     "\n"
	     "Exit status: 0 done, 1 failure, 2 usage, 3 a --fail-on finding; otherwise run\n"
	     "returns its command's status.");
}

int usage_error(const char *format, ...)
{
	char problem[512];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	mw_log("%s; see memwatchctl --help", problem);
	return EXIT_USAGE;
}

/* @unit may follow the number. */
static bool parse_number(const char *text, const char *unit, double low, double high,
			 double *number)
{
	char *end;

	*number = strtod(text, &end);
	return end != text && (!*end || !strcmp(end, unit)) && *number >= low && *number <= high;
}

static unsigned int kinds_named(const char *name, size_t length)
{
	if (length == strlen("any") && !strncmp(name, "any", length))
		return ~0U;
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++)
		if (length == strlen(mw_kind_name(kind)) &&
		    !strncmp(name, mw_kind_name(kind), length))
			return 1U << kind;
	return 0;
}

static int parse_kinds(struct options *options, const char *list)
{
	do {
		size_t length = strcspn(list, ",");
		unsigned int kinds = kinds_named(list, length);

		if (!kinds)
			return usage_error(
				"--fail-on takes false_sharing, true_sharing, mixed_sharing or any, not '%.*s'",
				(int)length, list);
		options->fail_on |= kinds;
		list += length;
	} while (*list++);
	return 0;
}

static int parse_sampler(enum mw_sampler *sampler, const char *name)
{
	for (*sampler = 0; *sampler < MW_NR_SAMPLERS; ++*sampler)
		if (!strcmp(name, mw_sampler_name(*sampler)))
			return 0;
	return usage_error("--sampler takes auto, timer, pebs or ibs, not '%s'", name);
}

static int parse_transport(enum mw_transport *transport, const char *name)
{
	for (*transport = 0; *transport < MW_TRANSPORT_FILE; ++*transport)
		if (!strcmp(name, mw_transport_name(*transport)))
			return 0;
	return usage_error("--transport takes auto, module or perf, not '%s'", name);
}

static int apply(struct options *options, enum option_id id, const char *value)
{
	double number;

	switch (id) {
	case OPTION_HELP:
		options->help = true;
		break;
	case OPTION_OUTPUT:
		options->output = strcmp(value, "-") ? value : NULL;
		break;
	case OPTION_FORMAT:
		if (strcmp(value, "text") != 0 && strcmp(value, "json") != 0)
			return usage_error("--format takes text or json, not '%s'", value);
		options->format = strcmp(value, "json") ? FORMAT_TEXT : FORMAT_JSON;
		break;
	case OPTION_DURATION:
		if (!parse_number(value, "s", MIN_DURATION_SECONDS, MAX_DURATION_SECONDS, &number))
			return usage_error("--duration takes seconds, such as 10 or 0.5, not '%s'",
					   value);
		options->duration_ns = (uint64_t)(number * NSEC_PER_SEC);
		break;
	case OPTION_FAIL_ON:
		return parse_kinds(options, value);
	case OPTION_SAMPLER:
		return parse_sampler(&options->engine.sampler, value);
	case OPTION_TRANSPORT:
		return parse_transport(&options->engine.transport, value);
	case OPTION_BUDGET:
		if (!parse_number(value, "%", MIN_BUDGET_PERCENT, MAX_BUDGET_PERCENT, &number))
			return usage_error("--budget takes a percentage from %g to %g, not '%s'",
					   MIN_BUDGET_PERCENT, MAX_BUDGET_PERCENT, value);
		options->engine.budget = number / 100;
		break;
	case OPTION_NO_BREAKPOINTS:
		options->engine.breakpoints = false;
		break;
	}
	return 0;
}

static int reject_option(int id, const char *word)
{
	if (id == ':')
		return usage_error("%s needs a value", word);
	if (optopt && optopt < OPTION_FORMAT && optopt != OPTION_HELP)
		return usage_error("unknown option '-%c'", optopt);
	return usage_error("unknown option '%s'", word);
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	const char *short_options = command->takes_command ? "+:ho:" : ":ho:";
	int id, index = 0, status = 0;

	*options = (struct options){
		.engine = { .budget = DEFAULT_BUDGET_PERCENT / 100, .breakpoints = true },
	};
	while (!status &&
	       (id = getopt_long(argc, argv, short_options, long_options, &index)) != -1) {
		if (id == ':' || id == '?')
			status = reject_option(id, argv[optind - 1]);
		else if ((id >= OPTION_DURATION && !command->watches) ||
			 (id == OPTION_FAIL_ON && !command->finds))
			status = usage_error("%s does not take --%s", command->name,
					     long_options[index].name);
		else
			status = apply(options, id, optarg);
	}
	options->arguments = argv + optind;
	options->nr_arguments = argc - optind;
	return status;
}
