// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "options.h"

#define DEFAULT_BUDGET_PERCENT 1.0
#define MIN_DURATION_SECONDS 0.001
#define MAX_DURATION_SECONDS 1e9

enum option_id {
	OPTION_HELP = 'h',
	OPTION_OUTPUT = 'o',
	OPTION_FORMAT = 256,
	OPTION_FAIL_ON,
	OPTION_DURATION,
	OPTION_SAMPLER,
	OPTION_TRANSPORT,
	OPTION_BUDGET,
	OPTION_NO_BREAKPOINTS,
	OPTION_NO_ALLOCATIONS,
	OPTION_LINE_SIZE,
	OPTION_NO_SERVICE,
	OPTION_CGROUP,
	OPTION_KEEP,
};

static const struct option long_options[] = {
	{ "help", no_argument, NULL, OPTION_HELP },
	{ "output", required_argument, NULL, OPTION_OUTPUT },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "fail-on", required_argument, NULL, OPTION_FAIL_ON },
	{ "budget", required_argument, NULL, OPTION_BUDGET },
	{ "no-breakpoints", no_argument, NULL, OPTION_NO_BREAKPOINTS },
	{ "no-allocations", no_argument, NULL, OPTION_NO_ALLOCATIONS },
	{ "line-size", required_argument, NULL, OPTION_LINE_SIZE },
	{ "sampler", required_argument, NULL, OPTION_SAMPLER },
	{ "transport", required_argument, NULL, OPTION_TRANSPORT },
	{ "no-service", no_argument, NULL, OPTION_NO_SERVICE },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "keep", no_argument, NULL, OPTION_KEEP },
	{},
};

static enum option_group group_of(enum option_id id)
{
	switch (id) {
	case OPTION_HELP:
		return 0;
	case OPTION_FORMAT:
		return ABOUT_FORMAT;
	case OPTION_OUTPUT:
		return ABOUT_OUTPUT;
	case OPTION_FAIL_ON:
		return ABOUT_FINDINGS;
	case OPTION_DURATION:
		return ABOUT_DURATION;
	case OPTION_NO_SERVICE:
		return ABOUT_PLACE;
	case OPTION_CGROUP:
		return ABOUT_CGROUP;
	case OPTION_KEEP:
		return ABOUT_KEEPING;
	case OPTION_LINE_SIZE:
		return ABOUT_LINES;
	default:
		return ABOUT_ENGINE;
	}
}

void options_print_help(void)
{
	puts("Options:\n"
	     "  --format text|json   the form of the report (text)\n"
	     "  -o, --output FILE    write the report to FILE, not to standard output\n"
	     "  --fail-on KIND,...   exit with 3 on such a finding: false_sharing,\n"
	     "                       true_sharing, mixed_sharing or any\n"
	     "  --line-size 64|128   128 takes the pairs that a CPU prefetches as one line (64)\n"
	     "  -h, --help           show this help\n"
	     "\n"
	     "Options for attach and run:\n"
	     "  --duration SECONDS   stop watching after this long\n"
	     "  --budget PERCENT     the share of the target's CPU time to spend (1)\n"
	     "  --no-breakpoints     judge by samples alone\n"
	     "  --no-allocations     neither preload a library nor probe the allocator\n"
	     "  --sampler NAME       timer, pebs or ibs (the best that works)\n"
	     "  --transport NAME     module or perf (the best that works)\n"
	     "  --no-service         do the watching here, even if memwatchd is running\n"
	     "  --keep               leave memwatchd watching, and return (attach)\n"
	     "  --cgroup PATH        all processes of a cgroup, in place of PID (also detach)\n"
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
		if (!mw_text_to_number(value, "s", MIN_DURATION_SECONDS, MAX_DURATION_SECONDS,
				       &number))
			return usage_error("--duration takes seconds, such as 10 or 0.5, not '%s'",
					   value);
		options->duration_ns = (uint64_t)(number * NSEC_PER_SEC);
		break;
	case OPTION_FAIL_ON:
		return parse_kinds(options, value);
	case OPTION_SAMPLER:
		if (!mw_sampler_by_name(value, &options->engine.sampler))
			return usage_error("--sampler takes auto, timer, pebs or ibs, not '%s'",
					   value);
		break;
	case OPTION_TRANSPORT:
		if (!mw_transport_by_name(value, &options->engine.transport))
			return usage_error("--transport takes auto, module or perf, not '%s'",
					   value);
		break;
	case OPTION_BUDGET:
		if (!mw_text_to_number(value, "%", 100 * MW_MIN_BUDGET, 100 * MW_MAX_BUDGET,
				       &number))
			return usage_error("--budget takes a percentage from %g to %g, not '%s'",
					   100 * MW_MIN_BUDGET, 100 * MW_MAX_BUDGET, value);
		options->engine.budget = number / 100;
		break;
	case OPTION_NO_BREAKPOINTS:
		options->engine.breakpoints = false;
		break;
	case OPTION_NO_ALLOCATIONS:
		options->engine.tracking = MW_TRACKING_NONE;
		break;
	case OPTION_LINE_SIZE:
		if (strcmp(value, "64") != 0 && strcmp(value, "128") != 0)
			return usage_error("--line-size takes 64 or 128, not '%s'", value);
		options->engine.line_size = strcmp(value, "64") ? MW_MAX_LINE_SIZE : MW_LINE_SIZE;
		break;
	case OPTION_NO_SERVICE:
		options->no_service = true;
		break;
	case OPTION_CGROUP:
		if (!*value)
			return usage_error("--cgroup needs a value");
		options->cgroup = value;
		break;
	case OPTION_KEEP:
		options->keep = true;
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

static int parse_pid(pid_t *pid, const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0 || number > INT_MAX)
		return usage_error("'%s' is not a process id", text);
	*pid = (pid_t)number;
	return 0;
}

static int parse_operands(struct options *options, const struct command *command, int count)
{
	switch (command->operands) {
	case TAKES_NOTHING:
		return count ? usage_error("%s takes no arguments", command->name) : 0;
	case TAKES_FILE:
		return count == 1 ? 0 : usage_error("%s takes one file", command->name);
	case TAKES_COMMAND:
		return count ? 0 :
			       usage_error(
				       "run takes a command, as in: memwatchctl run -- ./program");
	case TAKES_TARGET:
		if (count != !options->cgroup)
			return usage_error("%s takes one process id, or else --cgroup",
					   command->name);
		break;
	case TAKES_OPTIONAL_PID:
		if (count > 1)
			return usage_error("%s takes at most one process id", command->name);
		break;
	}
	return count ? parse_pid(&options->pid, options->arguments[0]) : 0;
}

int options_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	const char *short_options = command->operands == TAKES_COMMAND ? "+:ho:" : ":ho:";
	int id, index = 0, status = 0;

	*options = (struct options){
		.format = command->format,
		.engine = { .budget = DEFAULT_BUDGET_PERCENT / 100,
			    .breakpoints = true,
			    .line_size = MW_LINE_SIZE,
			    .tracking = MW_TRACKING_PROBES },
	};
	while (!status &&
	       (id = getopt_long(argc, argv, short_options, long_options, &index)) != -1) {
		if (id == ':' || id == '?')
			return reject_option(id, argv[optind - 1]);
		if (group_of(id) & ~command->groups)
			return usage_error("%s does not take --%s", command->name,
					   id == OPTION_OUTPUT ? "output" :
								 long_options[index].name);
		options->given |= group_of(id);
		status = apply(options, id, optarg);
	}
	options->arguments = argv + optind;
	return status || options->help ? status : parse_operands(options, command, argc - optind);
}
