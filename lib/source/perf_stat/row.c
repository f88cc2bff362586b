// SPDX-License-Identifier: GPL-2.0-only
/*
 * A row is [time,][place,[CPUs,]]count,unit,event,[variance,]run time,percentage. perf quotes nothing,
 * though events and decimal commas can hold its separator, so the event is found first.
 */
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/csv.h"
#include "base/text.h"
#include "machine/counters/controllers.h"
#include "source/perf_stat/row.h"

#define DIGITS "0123456789"
#define SEPARATORS ",;\t|:"
#define PADDING " \""

static const char *const event_starts[] = { "uncore_imc", "amd_umc", "unc_m_", "umc_" };

/* clang-format off */
/* @terms are those of an Intel event that is less than the whole on some CPU. */
static const struct alias {
	const char *name;
	enum mw_dram_command command;
	unsigned int part;
	const char *terms;
	bool counts_half_lines;
} aliases[] = {
	{ "cas_count_read", MW_DRAM_READ, MW_STAT_WHOLE_OR_SUB_CHANNEL_0, "event=0x05,umask=0xcf" },
	{ "cas_count_read_sch0", MW_DRAM_READ, MW_STAT_SUB_CHANNEL_0 },
	{ "cas_count_read_sch1", MW_DRAM_READ, MW_STAT_SUB_CHANNEL_1, "event=0x06,umask=0xcf" },
	{ "data_read", MW_DRAM_READ, MW_STAT_LINES_OR_HALF_LINES, "event=0xff,umask=0x20" },
	{ "data_reads", MW_DRAM_READ },
	{ "unc_m_cas_count.rd", MW_DRAM_READ },
	{ "unc_m_cas_count_rd", MW_DRAM_READ, MW_STAT_LINES_OR_HALF_LINES, "event=0x22" },
	{ "unc_m_cas_count_sch0.rd", MW_DRAM_READ, MW_STAT_SUB_CHANNEL_0 },
	{ "unc_m_cas_count_sch1.rd", MW_DRAM_READ, MW_STAT_SUB_CHANNEL_1 },
	{ "unc_m_rd_data", MW_DRAM_READ, .counts_half_lines = true },
	{ "umc_cas_cmd.rd", MW_DRAM_READ },
	{ "cas_count_write", MW_DRAM_WRITE, MW_STAT_WHOLE_OR_SUB_CHANNEL_0, "event=0x05,umask=0xf0" },
	{ "cas_count_write_sch0", MW_DRAM_WRITE, MW_STAT_SUB_CHANNEL_0 },
	{ "cas_count_write_sch1", MW_DRAM_WRITE, MW_STAT_SUB_CHANNEL_1, "event=0x06,umask=0xf0" },
	{ "data_write", MW_DRAM_WRITE, MW_STAT_LINES_OR_HALF_LINES, "event=0xff,umask=0x30" },
	{ "data_writes", MW_DRAM_WRITE },
	{ "unc_m_cas_count.wr", MW_DRAM_WRITE },
	{ "unc_m_cas_count_wr", MW_DRAM_WRITE, MW_STAT_LINES_OR_HALF_LINES, "event=0x23" },
	{ "unc_m_cas_count_sch0.wr", MW_DRAM_WRITE, MW_STAT_SUB_CHANNEL_0 },
	{ "unc_m_cas_count_sch1.wr", MW_DRAM_WRITE, MW_STAT_SUB_CHANNEL_1 },
	{ "unc_m_wr_data", MW_DRAM_WRITE, .counts_half_lines = true },
	{ "umc_cas_cmd.wr", MW_DRAM_WRITE },
	{ "unc_m_act_count", MW_DRAM_ACTIVATE },
	{ "unc_m_act_count.all", MW_DRAM_ACTIVATE },
	{ "unc_m_act_count_total", MW_DRAM_ACTIVATE },
	{ "unc_m_act_count.rd", MW_DRAM_ACTIVATE, MW_STAT_FOR_READS },
	{ "unc_m_act_count.wr", MW_DRAM_ACTIVATE, MW_STAT_FOR_WRITES },
	{ "unc_m_act_count.byp", MW_DRAM_ACTIVATE, MW_STAT_FOR_OTHERS },
	{ "unc_m_act_count.ufill", MW_DRAM_ACTIVATE, MW_STAT_FOR_OTHERS },
	{ "umc_act_cmd.all", MW_DRAM_ACTIVATE },
	{ "unc_m_pre_count.page_miss", MW_DRAM_PRECHARGE },
	{ "unc_m_pre_count_page_miss", MW_DRAM_PRECHARGE },
	{ "unc_m_pre_count.rd", MW_DRAM_PRECHARGE, MW_STAT_FOR_READS },
	{ "unc_m_pre_count.wr", MW_DRAM_PRECHARGE, MW_STAT_FOR_WRITES },
	{ "unc_m_pre_count.ufill", MW_DRAM_PRECHARGE, MW_STAT_FOR_OTHERS },
};

static const struct {
	const char *name;
	double bytes;
} units[] = {
	{ "", MW_LINE_SIZE }, { "bytes", 1 }, { "kib", 0x1p10 }, { "mib", 0x1p20 },
	{ "gib", 0x1p30 }, { "mb", 1e6 }, { "gb", 1e9 },
};
/* clang-format on */

static char *find_event(char *line)
{
	char *first = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(event_starts); i++) {
		char *found = strstr(line, event_starts[i]);

		if (found && (!first || found < first))
			first = found;
	}
	return first;
}

static unsigned long term_of(const char *terms, const char *name)
{
	const char *found = strstr(terms, name);

	return found ? strtoul(found + strlen(name), NULL, 0) : 0;
}

static bool same_terms(const char *a, const char *b)
{
	return term_of(a, "event=") == term_of(b, "event=") &&
	       term_of(a, "umask=") == term_of(b, "umask=") &&
	       term_of(a, "rdwrmask=") == term_of(b, "rdwrmask=");
}

static bool identify_by_terms(const char *terms, const char *pmu, struct alias *found)
{
	for (const struct mw_controller_kind *kind = mw_controller_kinds; kind->name; kind++) {
		for (const struct mw_controller_event *event = kind->events; event->terms;
		     event++) {
			*found = (struct alias){ .command = event->command,
						 .counts_half_lines = event->counts_half_lines };
			if (!fnmatch(kind->pattern, pmu, 0) && same_terms(terms, event->terms))
				return true;
		}
	}
	return false;
}

static bool identify(const char *name, const char *pmu, struct alias *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		*found = aliases[i];
		if (!strcmp(name, found->name) ||
		    (found->terms && mw_text_starts_with(pmu, "uncore_imc") &&
		     same_terms(name, found->terms)))
			return true;
	}
	return identify_by_terms(name, pmu, found);
}

/* Parses PMU/NAME/, NAME [PMU] or NAME. Returns the rest of the line, or NULL for another event. */
static char *take_event(char *event, char separator, struct mw_stat_row *row, struct alias *alias)
{
	size_t length = strspn(event, "abcdefghijklmnopqrstuvwxyz0123456789_.");
	char *end = event + length, *next = strchrnul(end, separator), name[96];
	const char *pmu = memchr(end, '[', next - end);

	if (*end == '/') {
		snprintf(row->pmu, sizeof(row->pmu), "%.*s", (int)length, event);
		event = end + 1;
		end = strchrnul(event, '/');
		next = strchrnul(end, separator);
	} else if (pmu) {
		snprintf(row->pmu, sizeof(row->pmu), "%.*s", (int)strcspn(pmu + 1, "]"), pmu + 1);
	}
	snprintf(name, sizeof(name), "%.*s", (int)(end - event), event);
	return identify(name, row->pmu, alias) ? next + (*next != '\0') : NULL;
}

/* Whether @mark, the last point or comma in @text, may separate thousands, as in 1,234 or 1.234.567. */
static bool may_part_thousands(const char *text, const char *mark)
{
	const char *first = strpbrk(text, ".,");

	return strspn(mark + 1, DIGITS) == 3 && !mark[4] && *first == *mark && *text != '0' &&
	       first - text <= 3;
}

static const char *last_mark(const char *text)
{
	const char *mark = NULL;

	for (; *text; text++)
		mark = strchr(".,", *text) ? text : mark;
	return mark;
}

/* 1.234 may mean 1234, or a little over 1. */
static bool is_ambiguous(const char *text)
{
	const char *mark = last_mark(text);

	return mark && mark == strpbrk(text, ".,") && may_part_thousands(text, mark);
}

static bool to_number(const char *text, bool has_thousands, double *number)
{
	const char *point = last_mark(text);
	char plain[64];
	size_t length = 0;

	if (point && has_thousands && may_part_thousands(text, point))
		point = NULL;
	for (const char *at = text; *at && length < sizeof(plain) - 1; at++)
		if (at == point)
			plain[length++] = '.';
		else if (!strchr(".,' ", *at) && isascii(*at))
			plain[length++] = *at;
	plain[length] = '\0';
	return mw_text_to_number(plain, "", 0, 1e30, number);
}

/* With -x, and a decimal comma, one number arrives as two fields, which are joined again here. */
static bool fields_to_number(char **items, size_t count, bool has_thousands, double *number)
{
	if (count == 2)
		items[0][strlen(items[0])] = ',';
	return (count == 1 || count == 2) && to_number(items[0], has_thousands, number);
}

static int read_count(char **items, size_t count, const char *unit, struct mw_stat_row *row,
		      struct mw_error *why)
{
	row->count = NAN;
	if (count == 1 && items[0][0] == '<')
		return 1;
	if (!fields_to_number(items, count, true, &row->count))
		return mw_fail(why, -EINVAL, "'%.40s' is not a count", count ? items[0] : "");
	/* A count with no unit is a whole number, so only one with a unit can be ambiguous. */
	if (*unit && is_ambiguous(items[0]))
		return mw_fail(
			why, -EINVAL,
			"'%.40s' may have decimals or thousands; save counts with two decimals",
			items[0]);
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(unit, units[i].name)) {
			row->count *= units[i].bytes / MW_LINE_SIZE;
			return 1;
		}
	}
	return mw_fail(why, -EINVAL, "'%.40s' is not a unit of bytes", unit);
}

static int read_before(struct mw_csv_row *before, char separator, struct mw_stat_row *row,
		       double *nr_cpus, struct mw_error *why)
{
	char **items = before->fields, **unit = items + before->count - 1, **place = items, **value;
	size_t nr_times;

	if (!strcmp(items[0], "summary"))
		return 0;
	while (place < unit && !isalpha((unsigned char)**place))
		place++;
	if (place + 1 < unit) {
		snprintf(row->place, sizeof(row->place), "%s", *place);
		nr_times = place - items;
		value = place + 1;
		if (!mw_text_starts_with(*place, "cpu") && value + 1 < unit)
			to_number(*value++, true, nr_cpus);
	} else {
		/* perf writes a time with a point in any locale. */
		nr_times = unit - items > 2 ||
			   (unit - items == 2 && (separator != ',' || strpbrk(items[0], ".,") ||
						  strspn(items[1], DIGITS) != 2 || items[1][2]));
		value = items + nr_times;
	}
	if (nr_times && !fields_to_number(items, nr_times, false, &row->seconds))
		return mw_fail(why, -EINVAL, "'%.40s' is not a time in seconds", items[0]);
	return read_count(value, unit - value, *unit, row, why);
}

static double read_enabled_ns(const struct mw_csv_row *after)
{
	double running_ns, percentage;
	size_t first = 0;

	for (size_t i = 0; i < min(after->count, 2); i++)
		first = strchr(after->fields[i], '%') ? i + 1 : first;
	if (first + 1 >= after->count || !to_number(after->fields[first], true, &running_ns) ||
	    !to_number(after->fields[first + 1], false, &percentage) || !percentage)
		return 0;
	return running_ns * 100 / percentage;
}

/* Explains a row that has something other than a separator before its @event. */
static int refuse(const char *event, struct mw_error *why)
{
	if (event[-1] == ' ')
		return mw_fail(why, -EINVAL, "perf stat was run without -x");
	return mw_fail(why, -EINVAL,
		       "its event follows '%c', not a tab or one of , ; | :", event[-1]);
}

int mw_stat_row_parse(char *line, struct mw_stat_row *row, struct mw_error *why)
{
	struct mw_csv_row before, after;
	char *event, *end, *rest, separator;
	struct alias alias;
	double nr_cpus = 1;
	int result;

	for (char *at = line; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	event = find_event(line);
	if (!event || line[strspn(line, PADDING)] == '#')
		return 0;
	for (end = event; end > line && strchr(PADDING, end[-1]);)
		end--;
	separator = (char)(end > line ? end[-1] : ' ');

	*row = (struct mw_stat_row){ .seconds = NAN };
	rest = take_event(event, separator, row, &alias);
	if (!rest)
		return 0;
	row->command = alias.command;
	row->part = alias.part;
	if (strstr(line, "\"counter-value\""))
		return mw_fail(why, -EINVAL, "perf stat was run with -j, not -x");
	if (!strchr(SEPARATORS, separator))
		return isdigit((unsigned char)line[strspn(line, " ")]) ? refuse(event, why) : 0;
	end[-1] = '\0';
	mw_csv_split(line, separator, &before);
	mw_csv_split(rest, separator, &after);
	if (!before.count)
		return mw_fail(why, -EINVAL, "it has no count");
	result = read_before(&before, separator, row, &nr_cpus, why);
	/* A count with a unit is in bytes already. */
	if (alias.counts_half_lines && !*before.fields[before.count - 1])
		row->count /= 2;
	row->enabled_ns = read_enabled_ns(&after) / fmax(nr_cpus, 1);
	return result;
}
