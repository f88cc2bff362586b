// SPDX-License-Identifier: GPL-2.0-only
/* The table of options, which drives both the parsing and the help. */
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "memwatchctl/options.h"
#include "report/gate.h"

#define DEFAULT_BUDGET_PERCENT 1.0
#define DEFAULT_TRACKING MW_TRACKING_LIBRARY
#define MIN_DURATION_SECONDS 0.001
#define MAX_DURATION_SECONDS 1e9
#define MIN_LATENCY_CYCLES 10
#define MAX_LATENCY_CYCLES 65535
/* getopt_long() names a long option by this plus its index in the table, which no letter can be. */
#define FIRST_LONG_ID 256
#define HELP_COLUMN 26
#define HELP_WIDTH 79

/* The command that this process was started with; NULL until its options are parsed. */
static const struct command *current;

int usage_error(const char *format, ...)
{
	char problem[512];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	mw_log("%s; see memwatchctl %s%s--help", problem, current ? current->name : "",
	       current ? " " : "");
	return EXIT_USAGE;
}

int options_parse_list(const char *list, unsigned int (*bits_of)(const char *name),
		       const char *expected, unsigned int *bits)
{
	char *copy = mw_strdup(list);
	int status = 0;

	for (char *rest = copy; rest && !status;) {
		const char *name = strsep(&rest, ",");

		*bits |= bits_of(name);
		if (!bits_of(name))
			status = usage_error("%s, not '%s'", expected, name);
	}
	free(copy);
	return status;
}

static unsigned int kinds_named(const char *name)
{
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++)
		if (!strcmp(name, mw_kind_name(kind)))
			return 1U << kind;
	return strcmp(name, "any") ? 0 : MW_FAIL_ON_ANY;
}

static int parse_fail_on(struct options *options, const char *value)
{
	return options_parse_list(value, kinds_named,
				  "--fail-on takes kinds of finding, such as false_sharing, or any",
				  &options->fail_on);
}

static int parse_latencies(struct options *options, const char *value)
{
	char *local = mw_strdup(value), *remote = strchr(local, ',');
	double *cycles = options->engine.judge.dram_latency;
	bool valid;

	if (remote)
		*remote++ = '\0';
	valid = mw_text_to_number(local, "", MIN_LATENCY_CYCLES, MAX_LATENCY_CYCLES,
				  &cycles[MW_LOCAL]) &&
		(!remote || mw_text_to_number(remote, "", MIN_LATENCY_CYCLES, MAX_LATENCY_CYCLES,
					      &cycles[MW_REMOTE]));
	free(local);
	return valid ? 0 :
		       usage_error(
			       "--dram-latency takes LOCAL or LOCAL,REMOTE in cycles, such as 250,400, not '%s'",
			       value);
}

static const char *formats_of(const struct command *command)
{
	return command->groups & ABOUT_HTML ? "text, json or html" : "text or json";
}

static enum format last_format_of(const struct command *command)
{
	return command->groups & ABOUT_HTML ? FORMAT_HTML : FORMAT_JSON;
}

static int parse_format(struct options *options, const char *value)
{
	static const char *const names[] = { "text", "json", "html" };

	for (options->format = 0; options->format <= last_format_of(current); options->format++)
		if (!strcmp(value, names[options->format]))
			return 0;
	return usage_error("--format takes %s here, not '%s'", formats_of(current), value);
}

static int parse_output(struct options *options, const char *value)
{
	options->output = strcmp(value, "-") ? value : NULL;
	return 0;
}

/* Without --format, the ending of the output's name picks one. */
static int infer_format(struct options *options)
{
	const char *ending = strrchr(options->output ?: "", '.') ?: "";

	if (options->given & ABOUT_FORMAT)
		return 0;
	if (!strcasecmp(ending, ".json"))
		options->format = FORMAT_JSON;
	else if (!strcasecmp(ending, ".html") || !strcasecmp(ending, ".htm"))
		options->format = FORMAT_HTML;
	if (options->format <= last_format_of(current))
		return 0;
	return usage_error(
		"%s writes no HTML; name a file that does not end in %s, or give --format",
		current->name, ending);
}

static int parse_duration(struct options *options, const char *value)
{
	double seconds;

	if (!mw_text_to_number(value, "s", MIN_DURATION_SECONDS, MAX_DURATION_SECONDS, &seconds))
		return usage_error("--duration takes seconds, such as 10 or 0.5, not '%s'", value);
	options->duration_ns = (uint64_t)(seconds * NSEC_PER_SEC);
	return 0;
}

static int parse_budget(struct options *options, const char *value)
{
	double percent;

	if (!mw_text_to_number(value, "%", 100 * MW_MIN_BUDGET, 100 * MW_MAX_BUDGET, &percent))
		return usage_error("--budget takes a percentage from %g to %g, not '%s'",
				   100 * MW_MIN_BUDGET, 100 * MW_MAX_BUDGET, value);
	options->engine.budget = percent / 100;
	return 0;
}

static int parse_sampler(struct options *options, const char *value)
{
	if (!mw_sampler_by_name(value, &options->engine.source.sampler))
		return usage_error("--sampler takes auto, timer, pebs or ibs, not '%s'", value);
	return 0;
}

static int parse_transport(struct options *options, const char *value)
{
	if (!mw_transport_by_name(value, &options->engine.source.transport))
		return usage_error("--transport takes auto, module, bpf or perf, not '%s'", value);
	return 0;
}

static int parse_line_size(struct options *options, const char *value)
{
	if (strcmp(value, "64") != 0 && strcmp(value, "128") != 0)
		return usage_error("--line-size takes 64 or 128, not '%s'", value);
	options->engine.judge.line_size = strcmp(value, "64") ? MW_MAX_LINE_SIZE : MW_LINE_SIZE;
	return 0;
}

static int forgo_breakpoints(struct options *options, const char *value)
{
	options->engine.breakpoints = false;
	return 0;
}

static int choose_tracking(struct options *options, enum mw_tracking tracking)
{
	if (options->engine.source.tracking != DEFAULT_TRACKING &&
	    options->engine.source.tracking != tracking)
		return usage_error("--allocations does not go with --no-allocations");
	options->engine.source.tracking = tracking;
	return 0;
}

static int probe_allocations(struct options *options, const char *value)
{
	return choose_tracking(options, MW_TRACKING_PROBES);
}

static int forgo_allocations(struct options *options, const char *value)
{
	return choose_tracking(options, MW_TRACKING_NONE);
}

/**
 * struct known_option - one option of the command line
 * @value: what the help calls its value; NULL if it takes none
 * @help: a newline in it starts another line
 * @parse: checks and stores the value; may be NULL
 * @field: if not 0, the offset in struct options of a string to take the value, or of a bool to set
 * @letter: of its short form, or 0
 */
struct known_option {
	const char *name;
	const char *value;
	enum option_group group;
	const char *help;
	int (*parse)(struct options *options, const char *value);
	size_t field;
	char letter;
};

#define KEPT_IN(name) .field = offsetof(struct options, name)

/* clang-format off */
static const struct known_option known_options[] = {
	{ "cgroup", "PATH", ABOUT_CGROUP, "all processes of a cgroup, in place of PID", KEPT_IN(cgroup) },
	{ "keep", NULL, ABOUT_KEEPING, "leave memwatchd watching, and return", KEPT_IN(keep) },
	{ "fix", "REPORT", ABOUT_REPAIR, "repair what a recording or a JSON report blames", KEPT_IN(fix) },
	{ "verify", NULL, ABOUT_REPAIR, "with --fix, time the command with and without it", KEPT_IN(verify) },
	{ "sharing", NULL, ABOUT_MOVING, "part falsely shared bytes, and measure the gain", KEPT_IN(sharing) },
	{ "undo", NULL, ABOUT_MOVING, "end the repair that --sharing has made", KEPT_IN(undo) },
	{ "numa", NULL, ABOUT_MOVING, "move the pages that are on the wrong node", KEPT_IN(numa) },
	{ "huge-pages", NULL, ABOUT_MOVING, "put the memory that it waits for in huge pages", KEPT_IN(huge_pages) },
	{ "dry-run", NULL, ABOUT_MOVING, "only say what would be done", KEPT_IN(dry_run) },
	{ "rejudge", NULL, ABOUT_REJUDGING,
	  "run today's detectors on the recording's stream\ninstead of showing its saved report", KEPT_IN(rejudge) },
	{ "self-test", NULL, ABOUT_TESTING, "test each on a workload whose result is known" },
	{ "solve", "FILE", ABOUT_SOLVING,
	  "do not probe, but solve for the CSV rows\nphysical_address,component,index", KEPT_IN(solve) },
	{ "by", "VIEW,...", ABOUT_PROFILE,
	  "function, object, use, thread, level, caller or\ncommunication (default: function,object)", KEPT_IN(by) },
	{ "function", "PATTERN", ABOUT_PROFILE, "count only the samples in such functions", KEPT_IN(function) },
	{ "object", "PATTERN", ABOUT_PROFILE, "count only the samples on such objects", KEPT_IN(object) },
	{ "thread", "TID", ABOUT_PROFILE, "count only the samples of this thread", KEPT_IN(thread) },
	{ "rows", "COUNT", ABOUT_PROFILE, "the most rows in a table (default: 20; in JSON, all)", KEPT_IN(rows) },
	{ "since", "TIME", ABOUT_PERIOD, "such as 2h, 3d or '2030-01-31 22:00' (default: 24h)", KEPT_IN(since) },
	{ "until", "TIME", ABOUT_PERIOD, "in the same forms (default: now)", KEPT_IN(until) },
	{ "job", "ID,...", ABOUT_PERIOD, "only the findings of these Slurm jobs", KEPT_IN(job) },
	{ "duration", "SECONDS", ABOUT_DURATION, "stop watching after this long", parse_duration },
	{ "format", "FORM", ABOUT_FORMAT, NULL, parse_format },
	{ "output", "FILE", ABOUT_OUTPUT,
	  "write the result to FILE, by default in the format\nthat its name ends in; - is standard output", parse_output, .letter = 'o' },
	{ "fail-on", "KIND,...", ABOUT_FINDINGS,
	  "exit with 3 on such a finding, and with 1 if its\ndetector could not tell", parse_fail_on },
	{ "record", "FILE", ABOUT_RECORDING, "save a recording, for report, profile and diff", KEPT_IN(record) },
	{ "force", NULL, ABOUT_RECORDING, "let --record replace an existing file", KEPT_IN(force) },
	{ "budget", "PERCENT", ABOUT_ENGINE, "how much of the target's time to spend (default: 1)", parse_budget },
	{ "no-breakpoints", NULL, ABOUT_ENGINE, "judge by samples alone", forgo_breakpoints },
	{ "allocations", NULL, ABOUT_PROBES,
	  "probe the allocator for allocation sites; this\ntakes root, and slows the target", probe_allocations },
	{ "no-allocations", NULL, ABOUT_ENGINE, "do without allocation sites, and preload no library", forgo_allocations },
	{ "sampler", "NAME", ABOUT_ENGINE, "timer, pebs or ibs (default: the best that works)", parse_sampler },
	{ "transport", "NAME", ABOUT_ENGINE, "module, bpf or perf (default: the best that works)", parse_transport },
	{ "no-service", NULL, ABOUT_PLACE, "do the watching here, even if memwatchd is running" },
	{ "line-size", "64|128", ABOUT_LINES,
	  "with 128, a pair of cache lines that the CPU\nprefetches together counts as one (default: 64)", parse_line_size },
	{ "machine", "FILE", ABOUT_MACHINE, "the machine profile, in place of the usual one", KEPT_IN(machine) },
	{ "dram-latency", "L[,R]", ABOUT_LATENCY, "the idle local and remote DRAM latency, in cycles", parse_latencies },
	{ "help", NULL, 0, "show this help", KEPT_IN(help), .letter = 'h' },
};
/* clang-format on */

static void print_option(const struct known_option *option, const char *help)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("  ");

	column += printf("--%s %s", option->name, option->value ?: "");
	for (; *help; column = 0) {
		int length = (int)strcspn(help, "\n");

		printf("%*s%.*s\n", HELP_COLUMN - column, "", length, help);
		help += length + (help[length] == '\n');
	}
}

static void print_kinds(void)
{
	int column;

	puts("\nKinds of finding:");
	column = printf("  any");
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++) {
		if (column + strlen(mw_kind_name(kind)) >= HELP_WIDTH)
			column = printf("\n ") - 1;
		column += printf(" %s", mw_kind_name(kind));
	}
	putchar('\n');
}

void options_print_help(const struct command *command)
{
	puts("Options:");
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++) {
		const struct known_option *option = &known_options[i];

		if (!(option->group & ~command->groups))
			print_option(option, option->group == ABOUT_FORMAT ? formats_of(command) :
									     option->help);
	}
	if (command->groups & ABOUT_FINDINGS)
		print_kinds();
}

/* @id is what getopt_long() returned, and @word the argument that it read last. */
static int take_option(struct options *options, int id, const char *word)
{
	const struct known_option *option = known_options;
	void *field;

	if (id == ':')
		return usage_error("%s needs a value", word);
	if (id == '?')
		return optopt && optopt < FIRST_LONG_ID ?
			       usage_error("unknown option '-%c'", optopt) :
			       usage_error("unknown option '%s'", word);
	while (option->letter != id && option - known_options != id - FIRST_LONG_ID)
		option++;
	if (option->group & ~current->groups)
		return usage_error("%s does not take --%s", current->name, option->name);
	if (option->value && !*optarg)
		return usage_error("--%s needs a value", option->name);

	options->given |= option->group;
	field = (char *)options + option->field;
	if (option->field && option->value)
		*(const char **)field = optarg;
	else if (option->field)
		*(bool *)field = true;
	return option->parse ? option->parse(options, optarg) : 0;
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
	case TAKES_TWO_FILES:
		return count == 2 ? 0 : usage_error("%s takes two files", command->name);
	case TAKES_COMMAND:
		return count ? 0 :
			       usage_error(
				       "run takes a command, as in: memwatchctl run -- ./program");
	case TAKES_TARGET:
		return !count == !options->cgroup ?
			       usage_error("%s takes process ids or names, or else --cgroup",
					   command->name) :
			       0;
	case TAKES_PID:
		if (count != 1)
			return usage_error("%s takes one process id", command->name);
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
	struct option long_options[ARRAY_SIZE(known_options) + 1] = {};
	int id, status = 0;

	*options = (struct options){
		.format = command->format,
		/* Standard output belongs to the command that is started. */
		.output = command->operands == TAKES_COMMAND ? STANDARD_ERROR : NULL,
		.engine = { .budget = DEFAULT_BUDGET_PERCENT / 100,
			    .breakpoints = true,
			    .judge.line_size = MW_LINE_SIZE,
			    .source.tracking = DEFAULT_TRACKING },
	};
	current = command;
	for (size_t i = 0; i < ARRAY_SIZE(known_options); i++)
		long_options[i] =
			(struct option){ known_options[i].name, known_options[i].value != NULL,
					 NULL, FIRST_LONG_ID + (int)i };
	while (!status && (id = getopt_long(argc, argv, short_options, long_options, NULL)) != -1)
		status = take_option(options, id, argv[optind - 1]);
	options->arguments = argv + optind;
	if (status || options->help)
		return status;
	if (options->force && !options->record)
		return usage_error("--force goes with --record");
	return infer_format(options) ?: parse_operands(options, command, argc - optind);
}
