// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <ini.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/config.h"
#include "daemon/endpoints/http.h"
#include "process/cgroup.h"
#include "process/model.h"
#include "process/pod.h"

#define MAX_FILE_MIB 1
#define MAX_PATTERNS 256

enum type {
	SWITCH,
	NUMBER,
	COUNT,
	NAMES,
	CGROUPS,
	CGROUP_PATTERNS,
	ADDRESS,
	FOLDER
};

#define SETTING(name, ...)                                        \
	{                                                         \
#name, offsetof(struct config, name), __VA_ARGS__ \
	}

static const struct setting {
	const char *name;
	size_t offset;
	enum type type;
	const char *unit;
	double low, high;
} settings[] = {
	SETTING(scan, SWITCH),
	SETTING(budget, NUMBER, "%", 0.01, 100),
	SETTING(breakpoints, SWITCH),
	SETTING(memory_controllers, SWITCH),
	SETTING(include_name, NAMES),
	SETTING(exclude_name, NAMES),
	SETTING(include_cgroup, CGROUPS),
	SETTING(exclude_cgroup, CGROUP_PATTERNS),
	SETTING(open_threshold, NUMBER, "%", 1, 100),
	SETTING(resolve_threshold, NUMBER, "%", 1, 100),
	SETTING(round, NUMBER, "s", 0.5, 3600),
	SETTING(resolve_rounds, COUNT, "", 1, 1000),
	SETTING(allow_users, SWITCH),
	SETTING(history_size, COUNT, "MiB", 0, 1024),
	SETTING(listen, ADDRESS),
	SETTING(pod_log_dir, FOLDER),
};

/* @problem is about @problem_line, the first bad one; @set_on has each setting's line. */
struct parser {
	struct config *config;
	char *rest;
	int line;
	int set_on[ARRAY_SIZE(settings)];
	int problem_line;
	struct mw_error problem;
};

static bool is_list(const struct setting *setting)
{
	return setting->type == NAMES || setting->type == CGROUPS ||
	       setting->type == CGROUP_PATTERNS;
}

/* Removes the space around @text, and then its quotes. */
static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (isspace((unsigned char)*text))
		text++;
	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	if (end - text >= 2 && strchr("\"'", *text) && strchr(text + 1, *text) == end - 1) {
		end[-1] = '\0';
		text++;
	}
	return text;
}

static int parse_switch(bool *on, const struct setting *setting, const char *value,
			struct mw_error *problem)
{
	static const char *const words[] = { "off", "on", "no", "yes", "false", "true", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(value, words[i])) {
			*on = i % 2;
			return 0;
		}
	}
	return mw_fail(problem, -EINVAL, "%s takes on or off, not '%s'", setting->name, value);
}

static int parse_number(double *number, const struct setting *setting, const char *value,
			struct mw_error *problem)
{
	/* 1.000 rounds may be meant as a thousand. */
	if (strchr(value, ',') || (setting->type == COUNT && !fnmatch("*.000*", value, 0)))
		return mw_fail(
			problem, -EINVAL,
			"%s is '%s'; write a point before decimals, and nothing between thousands",
			setting->name, value);
	if (mw_text_to_number(value, setting->unit, setting->low, setting->high, number) &&
	    (setting->type != COUNT || *number == (unsigned int)*number))
		return 0;
	return mw_fail(problem, -EINVAL, "%s takes a %snumber from %g%s to %g%s, not '%s'",
		       setting->name, setting->type == COUNT ? "whole " : "", setting->low,
		       setting->unit, setting->high, setting->unit, value);
}

/* Such a pattern would silently match nothing. trim() has removed a pair of plain quotes already. */
static bool starts_with_quote(const char *pattern)
{
	ucs4_t first;

	u8_strmbtouc(&first, (const uint8_t *)pattern);
	return uc_is_property_quotation_mark(first);
}

static int parse_list(struct patterns *patterns, const struct setting *setting, char *value,
		      struct mw_error *problem)
{
	char *rest;

	for (char *item = strtok_r(value, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
		item = trim(item);
		if (!*item)
			continue;
		if (starts_with_quote(item))
			return mw_fail(
				problem, -EINVAL,
				"%s has a stray quotation mark in '%s'; write a pair of plain quotes, or none",
				setting->name, item);
		if (setting->type != NAMES && *item != '/' && *item != '*')
			return mw_fail(
				problem, -EINVAL,
				"%s takes paths that start with /, as in /proc/PID/cgroup, not '%s'",
				setting->name, item);
		if (setting->type == CGROUPS && strpbrk(item, "*?["))
			return mw_fail(
				problem, -EINVAL,
				"%s takes no wildcards, as in '%s'; name the cgroup above those",
				setting->name, item);
		if (patterns->list.count == MAX_PATTERNS)
			return mw_fail(problem, -E2BIG, "%s takes at most %d entries",
				       setting->name, MAX_PATTERNS);
		*mw_vec_push(&patterns->list) =
			mw_strdup(setting->type == NAMES ? item : mw_cgroup_plain_path(item));
	}
	return 0;
}

static int parse_address(char **address, const char *value, struct mw_error *problem)
{
	if (!*value || !strcasecmp(value, "off"))
		return 0;
	*address = mw_strdup(value);
	return http_check_address(value, problem);
}

static int parse_folder(char **folder, const struct setting *setting, const char *value,
			struct mw_error *problem)
{
	if (*value != '/' && strcasecmp(value, "off") != 0)
		return mw_fail(problem, -EINVAL,
			       "%s takes a path that starts with /, or off, not '%s'",
			       setting->name, value);
	free(*folder);
	*folder = *value == '/' ? mw_strdup(value) : NULL;
	return 0;
}

static int apply(struct parser *parser, const char *name, char *value)
{
	const struct setting *setting = settings;
	struct mw_error *problem = &parser->problem;
	void *field;
	int *set_on;

	while (strcasecmp(name, setting->name) != 0)
		if (++setting == settings + ARRAY_SIZE(settings))
			return mw_fail(problem, -EINVAL,
				       "unknown setting '%s'; see memwatchd.conf(5)", name);
	field = (char *)parser->config + setting->offset;
	if (is_list(setting))
		return parse_list(field, setting, value, problem);

	set_on = &parser->set_on[setting - settings];
	if (*set_on)
		return mw_fail(problem, -EINVAL, "%s is already set on line %d; keep one of them",
			       setting->name, *set_on);
	*set_on = parser->line;
	if (setting->type == SWITCH)
		return parse_switch(field, setting, value, problem);
	if (setting->type == FOLDER)
		return parse_folder(field, setting, value, problem);
	return setting->type == ADDRESS ? parse_address(field, value, problem) :
					  parse_number(field, setting, value, problem);
}

static int take_setting(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	char *copy = mw_strdup(value);

	if (apply(parser, name, trim(copy)))
		parser->problem_line = parser->line;
	free(copy);
	return true;
}

static bool starts_comment(const char *line, const char *at)
{
	return (*at == '#' || *at == ';') && (at == line || isspace((unsigned char)at[-1]));
}

/* inih would take an indented line for a continuation, and the rest of a long one for the next. */
static char *read_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	char *text = parser->problem_line ? NULL : strsep(&parser->rest, "\n");
	size_t length = 0;

	if (!text)
		return NULL;
	parser->line++;
	text += strspn(text, " \t");
	while (text[length] && !starts_comment(text, text + length))
		length++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (snprintf(buffer, size, "%.*s\n", (int)length, text) < size)
		return buffer;
	mw_fail(&parser->problem, -E2BIG,
		"a line may have %d characters; a list can take several lines, each with its name",
		size - 2);
	parser->problem_line = parser->line;
	return NULL;
}

static int parse(struct parser *parser, const char *path, struct mw_error *error)
{
	int malformed = ini_parse_stream(read_line, parser, take_setting, parser);
	const struct config *config = parser->config;

	if (malformed)
		return mw_fail(error, -EINVAL, "%s, line %d: expected 'name = value'", path,
			       malformed);
	if (parser->problem_line)
		return mw_fail(error, -EINVAL, "%s, line %d: %s", path, parser->problem_line,
			       parser->problem.text);
	if (config->resolve_threshold > config->open_threshold)
		return mw_fail(
			error, -EINVAL,
			"%s: resolve_threshold, %g%%, must not be above open_threshold, %g%%", path,
			config->resolve_threshold, config->open_threshold);
	return 0;
}

int config_read(struct config *config, const char *path, bool required, struct mw_error *error)
{
	struct mw_error why;
	char *text;
	int err = mw_load_user_text(path, MAX_FILE_MIB, &text, &why);

	*config = (struct config){
		.scan = true,
		.budget = 0.25,
		.breakpoints = true,
		.memory_controllers = true,
		.open_threshold = 2,
		.resolve_threshold = 1,
		.round = 10,
		.resolve_rounds = 2,
		.allow_users = true,
		.history_size = 64,
		.pod_log_dir = mw_strdup(MW_DEFAULT_POD_LOG_DIR),
	};
	if (err == -ENOENT && !required)
		return 0;
	if (err)
		mw_fail(error, err, "cannot read %s: %s", path, why.text);
	else
		err = parse(&(struct parser){ config, text }, path, error);
	free(text);
	if (err)
		config_uninit(config);
	return err;
}

void config_uninit(struct config *config)
{
	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings);
	     setting++) {
		struct patterns *patterns = (void *)((char *)config + setting->offset);

		if (!is_list(setting))
			continue;
		mw_vec_for_each(pattern, &patterns->list)
			free(*pattern);
		mw_vec_free(&patterns->list);
	}
	free(config->listen);
	free(config->pod_log_dir);
	config->listen = config->pod_log_dir = NULL;
}

void config_print(FILE *out, const struct config *config)
{
	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings);
	     setting++) {
		const void *field = (const char *)config + setting->offset;

		if (is_list(setting))
			mw_vec_for_each(pattern, &((const struct patterns *)field)->list)
				fprintf(out, "%s = %s\n", setting->name, *pattern);
		else if (setting->type == SWITCH)
			fprintf(out, "%s = %s\n", setting->name,
				*(const bool *)field ? "on" : "off");
		else if (setting->type == ADDRESS || setting->type == FOLDER)
			fprintf(out, "%s = %s\n", setting->name, *(char *const *)field ?: "off");
		else
			fprintf(out, "%s = %g%s\n", setting->name, *(const double *)field,
				setting->unit);
	}
}

struct mw_ledger_rules config_rules(const struct config *config)
{
	return (struct mw_ledger_rules){
		.open_share = config->open_threshold / 100,
		.keep_share = config->resolve_threshold / 100,
		.round_ns = (uint64_t)(config->round * NSEC_PER_SEC),
		.nr_rounds = (unsigned int)config->resolve_rounds,
	};
}

static bool matches_name(const struct patterns *patterns, const char *name)
{
	/* The kernel cuts a process's name at 15 bytes, so such a name also matches a longer pattern. */
	bool cut = strlen(name) == MW_NAME_SIZE - 1;

	mw_vec_for_each(pattern, &patterns->list)
		if (!fnmatch(*pattern, name, 0) || (cut && mw_text_starts_with(*pattern, name)))
			return true;
	return false;
}

static bool matches_cgroup(const struct patterns *patterns, const char *path)
{
	mw_vec_for_each(pattern, &patterns->list)
		if (mw_cgroup_contains(*pattern, path) ||
		    !fnmatch(*pattern, path, FNM_LEADING_DIR | FNM_NOESCAPE))
			return true;
	return false;
}

bool config_includes(const struct config *config, pid_t pid)
{
	struct mw_workload workload;
	char name[MW_NAME_SIZE];
	bool excluded;

	if (config->include_name.list.count || config->exclude_name.list.count) {
		if (mw_read_text(name, sizeof(name), "/proc/%d/comm", pid) ||
		    matches_name(&config->exclude_name, name))
			return false;
		if (config->include_name.list.count && !matches_name(&config->include_name, name))
			return false;
	}
	if (!config->exclude_cgroup.list.count)
		return true;
	excluded = mw_workload_read(&workload, pid) ||
		   matches_cgroup(&config->exclude_cgroup, workload.cgroup ?: "/");
	mw_workload_uninit(&workload);
	return !excluded;
}
