// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the plan, ahead of all other constructors, since those allocate too. Neither the C library
 * nor a sanitizer that stands in for it is ready by then, so this makes do with system calls.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rules.h"

struct rule rules[MW_REPAIR_MAX_RULES];
unsigned int nr_rules;
bool beyond_suspicion[PAGE_SIZE];
bool suspect_caller[PAGE_SIZE];

static bool skip(const char **text, const char *expected)
{
	const char *at = *text;

	while (*expected)
		if (*at++ != *expected++)
			return false;
	*text = at;
	return true;
}

static const char *value_of(char *const *environment, const char *variable)
{
	for (; *environment; environment++) {
		const char *text = *environment;

		if (skip(&text, variable) && skip(&text, "="))
			return text;
	}
	return NULL;
}

static int digit_of(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static uint64_t read_number(const char **text, unsigned int max_digits)
{
	uint64_t number = 0;

	for (; max_digits && digit_of(**text) >= 0; max_digits--)
		number = number << 4 | digit_of(*(*text)++);
	return number;
}

static bool read_spot(const char **text, struct spot *spot)
{
	while (spot->build_id_size < sizeof(spot->build_id) && digit_of(**text) >= 0)
		spot->build_id[spot->build_id_size++] = read_number(text, 2);
	if (!skip(text, "+"))
		return false;
	spot->offset = read_number(text, 2 * sizeof(spot->offset));
	return spot->build_id_size;
}

static bool read_rule(const char **text, struct rule *rule)
{
	rule->alignment = read_number(text, 4);
	while (rule->nr_spots < ARRAY_SIZE(rule->spots) && skip(text, ","))
		if (!read_spot(text, &rule->spots[rule->nr_spots++]))
			return false;
	return rule->nr_spots && !(rule->alignment & (rule->alignment - 1));
}

/* How many rules there are; none if anything is amiss. */
static unsigned int read_plan(const char *text)
{
	unsigned int count = 0;

	if (!text || read_number(&text, 2) != MW_REPAIR_PLAN_VERSION)
		return 0;
	while (count < ARRAY_SIZE(rules) && skip(&text, ";"))
		if (!read_rule(&text, &rules[count++]))
			return 0;
	return *text ? 0 : count;
}

/* memwatchctl may be long gone, and the path may lead to another process's file. */
static struct mw_repair_tally *map_tally(const char *path)
{
	char target[sizeof("/memfd:" MW_REPAIR_TALLY_NAME)] = "";
	const char *name = target;
	long fd, address = -1;
	struct stat status;

	if (!path || syscall(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1) < 0 ||
	    !skip(&name, "/memfd:" MW_REPAIR_TALLY_NAME))
		return NULL;
	fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (!syscall(SYS_fstat, fd, &status) && status.st_size == sizeof(struct mw_repair_tally))
		address = syscall(SYS_mmap, NULL, status.st_size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return address == -1 ? NULL : (struct mw_repair_tally *)address;
}

static __attribute__((constructor)) void start(int argc, char **argv, char **environment)
{
	unsigned int count = read_plan(value_of(environment, MW_REPAIR_PLAN_VARIABLE));
	struct mw_repair_tally *tally = map_tally(value_of(environment, MW_REPAIR_TALLY_VARIABLE));
	static struct mw_repair_tally unheard;

	find_next();
	for (size_t i = 0; i < ARRAY_SIZE(beyond_suspicion); i++)
		beyond_suspicion[i] = true;
	for (unsigned int i = 0; i < count; i++) {
		rules[i].count = &(tally ?: &unheard)->of[i];
		beyond_suspicion[(rules[i].spots[0].offset + 1) % PAGE_SIZE] = false;
		if (rules[i].nr_spots > 1)
			suspect_caller[(rules[i].spots[1].offset + 1) % PAGE_SIZE] = true;
	}
	nr_rules = count;
}
