// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "base/text.h"
#include "source/perf_file/spe.h"

#define CONVERT "perf inject --itrace=M"
#define CONVERTED "spe-samples.data"
/* A longer one would not fit into the message. */
#define MAX_QUOTED_PATH 300
#define NOTABLE_ONE_IN 20

#define NO_DATA_SOURCE                                                                            \
	"no load tells where it found a line that its own L1 cache lacked; perf knows that only " \
	"of some Arm cores, so convert the trace with the newest perf"

/*
 * perf writes an operation once for each event that it belongs to, such as l1d-access, tlb-access and
 * memory, in the order of their ids. A pipe has no names to pick one by. The address is left out,
 * since newer versions give the event `instructions` none.
 */
static bool is_repeat(const struct mw_perf_spe *spe, const struct mw_perf_event *event,
		      const struct mw_record *record)
{
	const struct mw_sample *sample = &record->sample, *last = &spe->last.sample;

	return event->first_id > spe->last_id && record->time == spe->last.time &&
	       record->tid == spe->last.tid && sample->cpu == last->cpu && sample->ip == last->ip &&
	       sample->latency == last->latency && sample->data_src == last->data_src;
}

static void count(struct mw_perf_spe *spe, const struct mw_record *record)
{
	struct mw_data_src source = mw_data_src_decode_spe(record->sample.data_src);
	union perf_mem_data_src raw = { .val = record->sample.data_src };

	spe->nr_threadless += source.hitm && record->tid < 0;
	/* If a core sends no data source at all, perf calls each of its loads a hit in L1. */
	if (source.op != MW_OP_LOAD || source.level == MW_LEVEL_L1)
		return;
	if (raw.mem_snoop & ~PERF_MEM_SNOOP_NA || raw.mem_snoopx ||
	    source.level == MW_LEVEL_REMOTE_DRAM)
		spe->nr_traced++;
	else
		spe->nr_untraced++;
}

bool mw_perf_spe_take(struct mw_perf_spe *spe, const struct mw_perf_event *event,
		      const struct mw_record *record)
{
	bool is_new = !is_repeat(spe, event, record);

	spe->last = *record;
	spe->last_id = event->first_id;
	if (is_new)
		count(spe, record);
	return is_new;
}

static char *quote_for_shell(const char *word)
{
	char *quoted = NULL;
	size_t length;
	FILE *out;

	if (!word[strspn(
		    word,
		    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_")])
		return mw_strdup(word);
	out = mw_must(open_memstream(&quoted, &length));
	fputc('\'', out);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	fputc('\'', out);
	fclose(out);
	return mw_must(quoted);
}

int mw_perf_spe_refuse_raw(const char *path, struct mw_error *error)
{
	char *quoted = path ? quote_for_shell(path) : NULL;
	bool is_named = quoted && strlen(quoted) <= MAX_QUOTED_PATH;

	mw_fail(error, -EINVAL,
		"this is the raw trace of Arm SPE, which only perf decodes; %sread the file that this makes of it: " CONVERT
		" -i %s -o " CONVERTED,
		is_named ? "" : "save it as perf.data, and ", is_named ? quoted : "perf.data");
	free(quoted);
	return -EINVAL;
}

/*
 * Most events have only the operations that reached some cache. Where there are no names, the count
 * tells: those events come in pairs, one for accesses and one for misses, and `memory` comes alone.
 */
static bool has_all_accesses(const struct mw_perf_events *events)
{
	unsigned int nr_nameless = 0;

	mw_vec_for_each(event, &events->list) {
		if (event->layout.role != MW_EVENT_SPE)
			continue;
		if (!strcmp(event->name, "memory") ||
		    event->attr.config == PERF_COUNT_HW_INSTRUCTIONS)
			return true;
		nr_nameless += !*event->name;
	}
	return nr_nameless % 2;
}

static const char *find_gap(const struct mw_perf_spe *spe, const struct mw_perf_events *events,
			    const struct mw_counts *counts)
{
	if (!has_all_accesses(events))
		return "the file has only some kinds of access; convert the trace again with " CONVERT;
	if (!spe->last.time)
		return "the samples have no times; record with timestamps, and without --per-thread";
	if (NOTABLE_ONE_IN * spe->nr_threadless > counts->nr_hitm)
		return "many samples do not tell their thread; record as root, and with -a";
	if (spe->nr_traced &&
	    NOTABLE_ONE_IN * spe->nr_untraced >= spe->nr_traced + spe->nr_untraced)
		return "many loads do not tell where they found their line, as when perf knows only some of the machine's cores; convert the trace with the newest perf";
	return NULL;
}

void mw_perf_spe_describe(const struct mw_perf_spe *spe, const struct mw_perf_events *events,
			  const struct mw_counts *counts, struct mw_health *health)
{
	const char **lacks = health->lacks;

	health->sampler = MW_SAMPLER_SPE;
	health->knows_hitm = spe->nr_traced || counts->nr_hitm;
	health->gap = mw_strdup(find_gap(spe, events, counts));
	lacks[MW_DETECT_SPLIT_LOCKS] = "Arm SPE's samples do not mark atomic operations";
	if (!counts->nr_loads)
		lacks[MW_DETECT_SHARING] =
			"the file has stores only, and they tell of no other core; record with: perf c2c record -- COMMAND";
	else if (!health->knows_hitm)
		lacks[MW_DETECT_SHARING] = lacks[MW_DETECT_CONTENTION] = lacks[MW_DETECT_NUMA] =
			NO_DATA_SOURCE;
	else if (counts->loads_by_level[MW_LEVEL_REMOTE_CACHE] &&
		 !counts->loads_by_level[MW_LEVEL_REMOTE_DRAM])
		lacks[MW_DETECT_NUMA] =
			"some loads were served by another chip, and this core does not tell its DRAM from its caches";
}
