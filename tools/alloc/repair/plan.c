// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the plan, ahead of all other constructors, since those allocate too. Neither the C library
 * nor a sanitizer that stands in for it is ready by then, so this makes do with system calls.
 * It makes only those that the loader has made, which a seccomp filter must therefore allow.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "../restrictions.h"
#include "../stack.h"
#include "port/system_call.h"
#include "rules.h"

struct rule rules[MW_REPAIR_MAX_RULES];
unsigned int nr_rules;
bool beyond_suspicion[PAGE_SIZE];
bool suspect_caller[PAGE_SIZE];
bool is_filtered;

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
	rule->wants_huge_pages = skip(text, MW_REPAIR_HUGE_TREATMENT);
	rule->alignment = rule->wants_huge_pages ? 0 : read_number(text, 4);
	while (rule->nr_spots < ARRAY_SIZE(rule->spots) && skip(text, ","))
		if (!read_spot(text, &rule->spots[rule->nr_spots++]))
			return false;
	return rule->nr_spots && !(rule->alignment & (rule->alignment - 1));
}

/* Returns the number of rules, or 0 if anything in the plan is malformed. */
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
static struct mw_repair_tally *map_tally(const char *text)
{
	uint64_t inode = text ? read_number(&text, 2 * sizeof(inode)) : 0;
	struct stat status = {};
	long fd, address;

	if (!inode || !skip(&text, ",") ||
	    system_call(SYS_newfstatat, AT_FDCWD, (long)text, (long)&status) ||
	    status.st_ino != inode || status.st_nlink ||
	    status.st_size != sizeof(struct mw_repair_tally))
		return NULL;
	fd = system_call(SYS_openat, AT_FDCWD, (long)text, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	address = system_call(SYS_mmap, 0, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	system_call(SYS_close, fd);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return address < 0 ? NULL : (struct mw_repair_tally *)address;
}

/* Whether it has a seccomp filter, other than the @tried ones. If that cannot be read, it may have. */
static bool has_untried_filter(const char *tried)
{
	static char status[2 * PAGE_SIZE];
	bool filtered;

	if (!read_text("/proc/self/status", status, sizeof(status)))
		return true;
	/* A kernel without seccomp has no such lines, but nor has a text that was cut short. */
	filtered = status[sizeof(status) - 2];
	for (const char *line = status; *line; line++) {
		const char *text = line;

		if (skip(&text, "\nSeccomp:\t"))
			filtered = *text != '0';
		else if (tried && skip(&text, "\nSeccomp_filters:\t") && skip(&text, tried) &&
			 skip(&text, "\n"))
			return false;
	}
	return filtered;
}

/* The library has next to no memory of its own, so only a filter matters. */
void before_restriction(enum restriction restriction)
{
	if (restriction == RESTRICT_SYSTEM_CALLS)
		__atomic_store_n(&is_filtered, true, __ATOMIC_SEQ_CST);
}

static __attribute__((constructor)) void start(int argc, char **argv, char **environment)
{
	const char *plan = value_of(environment, MW_REPAIR_PLAN_VARIABLE);
	unsigned int count = read_plan(plan);
	struct mw_repair_tally *tally = map_tally(value_of(environment, MW_REPAIR_TALLY_VARIABLE));
	static struct mw_repair_tally unheard;
	bool places_pages = false;

	find_next();
	stack_init();
	for (size_t i = 0; i < ARRAY_SIZE(beyond_suspicion); i++)
		beyond_suspicion[i] = true;
	for (unsigned int i = 0; i < count; i++) {
		places_pages |= !rules[i].alignment;
		rules[i].count = &(tally ?: &unheard)->of[i];
		beyond_suspicion[(rules[i].spots[0].offset + 1) % PAGE_SIZE] = false;
		if (rules[i].nr_spots > 1)
			suspect_caller[(rules[i].spots[1].offset + 1) % PAGE_SIZE] = true;
	}
	is_filtered = places_pages &&
		      has_untried_filter(value_of(environment, MW_REPAIR_FILTERS_VARIABLE));
	nr_rules = count;
}
