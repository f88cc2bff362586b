/* SPDX-License-Identifier: GPL-2.0-only */
/* One line of `perf stat -x`. */
#ifndef MW_SOURCE_PERF_STAT_ROW_H
#define MW_SOURCE_PERF_STAT_ROW_H

#include "base/error.h"
#include "machine/counters/reading.h"

/* perf refuses these names on a CPU where they would count only some of the traffic. */
#define MW_STAT_EXAMPLE \
	"perf stat -a -x, -I 1000 --per-socket --no-merge -e unc_m_cas_count.rd,unc_m_cas_count.wr (dram.md has the events of other CPUs)"
#define MW_STAT_SUB_CHANNEL_EVENTS \
	"unc_m_cas_count_sch0.rd,unc_m_cas_count_sch1.rd,unc_m_cas_count_sch0.wr,unc_m_cas_count_sch1.wr"

/* Some commands are counted in parts. Part 0 is the whole. */
#define MW_STAT_MAX_PARTS 5
#define MW_STAT_WHOLE 0
/* The parts of activates and precharges. */
#define MW_STAT_FOR_READS 1
#define MW_STAT_FOR_WRITES 2
#define MW_STAT_FOR_OTHERS 3
/* The parts of reads and writes. A file does not name its CPU, so the last two are in doubt. */
#define MW_STAT_SUB_CHANNEL_0 1
#define MW_STAT_SUB_CHANNEL_1 2
#define MW_STAT_WHOLE_OR_SUB_CHANNEL_0 3
#define MW_STAT_LINES_OR_HALF_LINES 4

/**
 * struct mw_stat_row - a count of one channel's commands
 * @seconds: the time since perf started; NAN without -I
 * @place: such as "S0", "S0-D1" or "CPU28"; empty if perf added those up
 * @pmu: ends in a number unless perf added the channels up
 * @count: reads and writes are in lines; NAN if perf could not count it
 * @enabled_ns: on one CPU; 0 if it is not given
 */
struct mw_stat_row {
	double seconds;
	char place[16];
	char pmu[MW_CHANNEL_NAME_SIZE];
	enum mw_dram_command command;
	unsigned int part;
	double count;
	double enabled_ns;
};

/* Cuts up @line. 1 for a row, 0 for a line about something else, and -EINVAL with @why. */
int mw_stat_row_parse(char *line, struct mw_stat_row *row, struct mw_error *why);

#endif
