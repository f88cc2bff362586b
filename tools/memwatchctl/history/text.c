// SPDX-License-Identifier: GPL-2.0-only
/* The history as text: a verdict, what happened in order, and the counters. */
#include <inttypes.h>

#include "memwatchctl/history/history.h"
#include "report/text/printer.h"
#include "report/text/words.h"
#include "service/bulletin.h"
#include "service/history/tally.h"

#define CLOCK_SIZE 48
#define GIGA 1e9
#define MAX_ROUNDING_SECONDS 2

/* docs/service.md describes the fields of these. A time that is null there is 0 here. */
struct episode {
	struct mw_bulletin bulletin;
	uint64_t resolved_at;
	const char *reason;
};

struct run {
	uint64_t started_at;
	uint64_t ended_at;
	const char *state;
};

/* The bandwidths are sums over its sockets, and NAN unless each of them has one. */
struct interval {
	uint64_t time;
	double watched_seconds;
	uint64_t nr_samples;
	uint64_t nr_lost;
	uint64_t nr_findings;
	double read_bandwidth;
	double write_bandwidth;
};

struct loss {
	uint64_t until;
	const char *cause;
};

/* @seconds and @watched_seconds are sums over the intervals. */
struct history {
	uint64_t since;
	uint64_t until;
	const char *jobs;
	bool all_users;
	const char *problem;
	uint64_t nr_omitted;
	uint64_t interval_seconds;
	double seconds;
	double watched_seconds;
	bool has_sockets;
	MW_DECLARE_VEC(struct episode) episodes;
	MW_DECLARE_VEC(struct run) runs;
	MW_DECLARE_VEC(struct interval) intervals;
	MW_DECLARE_VEC(struct loss) losses;
};

static void add_number(struct mw_codec reader, const char *key, double *sum)
{
	double number = 0;

	mw_codec_number(reader, key, &number);
	*sum += number;
}

static void read_interval(struct mw_codec reader, struct history *history,
			  struct interval *interval)
{
	struct mw_codec sockets = mw_codec_list_if(reader, "sockets", 0, true);

	mw_codec_count(reader, "time", &interval->time);
	add_number(reader, "seconds", &history->seconds);
	mw_codec_number(reader, "watched_seconds", &interval->watched_seconds);
	mw_codec_count(reader, "samples", &interval->nr_samples);
	mw_codec_count(reader, "samples_lost", &interval->nr_lost);
	mw_codec_count(reader, "findings", &interval->nr_findings);
	history->watched_seconds += interval->watched_seconds;
	history->has_sockets |= sockets.count > 0;
	interval->read_bandwidth = interval->write_bandwidth = sockets.count ? 0 : NAN;
	for (struct mw_codec socket; mw_codec_enter_item(sockets, &socket); sockets.index++) {
		add_number(socket, "read_bytes_per_second", &interval->read_bandwidth);
		add_number(socket, "write_bytes_per_second", &interval->write_bandwidth);
	}
}

static void read_history(struct mw_codec reader, struct history *history)
{
	mw_codec_count(reader, "since", &history->since);
	mw_codec_count(reader, "until", &history->until);
	mw_codec_borrowed(reader, "jobs", &history->jobs);
	mw_codec_flag(reader, "all_users", &history->all_users);
	mw_codec_borrowed(reader, "problem", &history->problem);
	mw_codec_count(reader, "findings_omitted", &history->nr_omitted);
	mw_codec_count(reader, "interval_seconds", &history->interval_seconds);
	mw_codec_for_each(item, episode, reader, "findings", &history->episodes) {
		mw_bulletin_from_json(&episode->bulletin, item.json, item.why);
		mw_codec_count(item, "resolved_at", &episode->resolved_at);
		mw_codec_borrowed(item, "reason", &episode->reason);
	}
	mw_codec_for_each(item, run, reader, "runs", &history->runs) {
		mw_codec_count(item, "started_at", &run->started_at);
		mw_codec_count(item, "ended_at", &run->ended_at);
		mw_codec_borrowed(item, "state", &run->state);
	}
	mw_codec_for_each(item, interval, reader, "counters", &history->intervals)
		read_interval(item, history, interval);
	mw_codec_for_each(item, loss, reader, "losses", &history->losses) {
		mw_codec_count(item, "until", &loss->until);
		mw_codec_borrowed(item, "cause", &loss->cause);
	}
}

static const char *clock_of(char text[CLOCK_SIZE], uint64_t time)
{
	struct tm fields;

	if (!localtime_r(&(time_t){ (time_t)time }, &fields))
		return "?";
	strftime(text, CLOCK_SIZE, "%F %T", &fields);
	return text;
}

static void print_verdict(const struct mw_printer *printer, const struct history *history)
{
	char since[CLOCK_SIZE], until[CLOCK_SIZE], ran[MW_SHORT_TEXT], watched[MW_SHORT_TEXT];
	uint64_t count = history->episodes.count + history->nr_omitted;

	mw_print_styled(printer, STYLE_BOLD, "From %s to %s", clock_of(since, history->since),
			clock_of(until, history->until));
	if (history->jobs)
		mw_print_styled(printer, STYLE_BOLD, ", job %s", history->jobs);
	fputc('\n', printer->out);
	history_duration(ran, llround(history->seconds));
	history_duration(watched, llround(history->watched_seconds));
	if (!count && !history->intervals.count)
		fputs("Nothing was recorded in this period.\n", printer->out);
	else if (history->jobs)
		mw_print_paragraph(printer, "", "%" PRIu64 " finding%s%s.", count,
				   count == 1 ? "" : "s",
				   history->all_users ? "" : " that you may see");
	else if (!count && !history->watched_seconds)
		mw_print_paragraph(printer, "", "The service ran for %s, but watched no process.",
				   ran);
	else
		mw_print_paragraph(
			printer, "",
			"%" PRIu64
			" finding%s%s. The service ran for %s, and watched processes for %s.",
			count, count == 1 ? "" : "s", history->all_users ? "" : " that you may see",
			ran, watched);
}

static const char *explain_end(const char *reason)
{
	static const char *const ends[][2] = {
		{ "cleared", "until it cleared" },
		{ "exited", "until the process ended" },
		{ "exec", "until the process replaced its program" },
		{ "unwatched", "until it was no longer watched" },
		{ "stopped", "until the service stopped" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (mw_text_equal(reason, ends[i][0]))
			return ends[i][1];
	return "or longer: its end was not recorded";
}

/* Returns what follows the pid, for the caller to free. */
static char *describe_workload(const struct mw_workload *workload)
{
	if (workload->slurm_job)
		return mw_format(", job %s", workload->slurm_job);
	if (workload->pod_namespace && workload->pod_name)
		return mw_format(", pod %s/%s", workload->pod_namespace, workload->pod_name);
	return workload->unit ? mw_format(", %s", workload->unit) : mw_strdup("");
}

static void print_owner(const struct mw_printer *printer, const struct mw_bulletin *bulletin)
{
	const struct mw_finding *finding = &bulletin->finding;
	char *label = describe_workload(&bulletin->workload);

	if (finding->pid)
		mw_print_styled(printer, STYLE_RED, "%s (pid %d%s)", finding->process_name ?: "",
				finding->pid, label);
	else
		mw_print_styled(printer, STYLE_RED, "Socket %u", finding->dram.socket);
	fputc('\n', printer->out);
	free(label);
}

static bool was_advised(const struct history *history, const struct episode *episode)
{
	const struct mw_finding *finding = &episode->bulletin.finding;

	for (const struct episode *earlier = history->episodes.items; earlier < episode; earlier++)
		if (earlier->bulletin.finding.id == finding->id &&
		    mw_text_equal(earlier->bulletin.finding.advice, finding->advice))
			return true;
	return false;
}

static void print_episode(const struct mw_printer *printer, const struct history *history,
			  const struct episode *episode)
{
	const struct mw_finding *finding = &episode->bulletin.finding;
	char clock[CLOCK_SIZE], duration[MW_SHORT_TEXT], *headline = mw_words_headline(finding);

	fprintf(printer->out, "%s  ", clock_of(clock, episode->bulletin.opened_at));
	print_owner(printer, &episode->bulletin);
	mw_print_paragraph(printer, MW_INDENT, "%s.", headline);
	history_duration(duration, mw_since(episode->resolved_at, episode->bulletin.opened_at));
	if (episode->resolved_at)
		mw_print_paragraph(printer, MW_INDENT, "It lasted %s, %s.", duration,
				   explain_end(episode->reason));
	else
		mw_print_paragraph(printer, MW_INDENT, "It is still open.");
	mw_vec_for_each(loader, &finding->dram.loaders.list)
		mw_print_paragraph(printer, MW_INDENT "Loaded by: ", "%s (pid %d)",
				   loader->process_name ?: "", loader->pid);
	if (finding->advice && !was_advised(history, episode))
		mw_print_paragraph(printer, MW_INDENT "Fix: ", "%s", finding->advice);
	free(headline);
}

/* Prints the episodes from index @next on that opened before @time, and advances @next. */
static void print_episodes(const struct mw_printer *printer, const struct history *history,
			   size_t *next, uint64_t time)
{
	while (*next < history->episodes.count &&
	       history->episodes.items[*next].bulletin.opened_at < time)
		print_episode(printer, history, &history->episodes.items[(*next)++]);
}

static void print_milestone(FILE *out, const struct history *history, uint64_t time,
			    const char *what)
{
	char clock[CLOCK_SIZE];

	if (time >= history->since && time <= history->until)
		fprintf(out, "%s  %s\n", clock_of(clock, time), what);
}

static void print_events(const struct mw_printer *printer, const struct history *history)
{
	size_t next = 0;

	if (history->runs.count || history->episodes.count)
		fputc('\n', printer->out);
	mw_vec_for_each(run, &history->runs) {
		print_episodes(printer, history, &next, run->started_at);
		print_milestone(printer->out, history, run->started_at, "The service started.");
		if (!run->ended_at)
			continue;
		print_episodes(printer, history, &next, run->ended_at + 1);
		print_milestone(printer->out, history, run->ended_at,
				mw_text_equal(run->state, "stopped") ?
					"The service stopped." :
					"Its last record: it was killed, or could not save.");
	}
	print_episodes(printer, history, &next, UINT64_MAX);
}

static void print_bandwidth(FILE *out, double bandwidth)
{
	if (isnan(bandwidth))
		fprintf(out, " %11s", "-");
	else
		fprintf(out, " %11.2f", bandwidth / GIGA);
}

static void print_counters(const struct mw_printer *printer, const struct history *history)
{
	char clock[CLOCK_SIZE], duration[MW_SHORT_TEXT];
	FILE *out = printer->out;

	if (!history->intervals.count)
		return;
	fputc('\n', out);
	mw_print_styled(printer, STYLE_BOLD, "Each %-11s %8s %11s %8s %9s%s",
			history_duration(duration, history->interval_seconds), "Watched", "Samples",
			"Lost", "Findings", history->has_sockets ? "   Read GB/s  Write GB/s" : "");
	fputc('\n', out);
	mw_vec_for_each(interval, &history->intervals) {
		fprintf(out, "%.16s %8s %11" PRIu64 " %8" PRIu64 " %9" PRIu64,
			clock_of(clock, interval->time),
			history_duration(duration, llround(interval->watched_seconds)),
			interval->nr_samples, interval->nr_lost, interval->nr_findings);
		if (history->has_sockets) {
			print_bandwidth(out, interval->read_bandwidth);
			print_bandwidth(out, interval->write_bandwidth);
		}
		fputc('\n', out);
	}
	if (!history->has_sockets)
		fputs("Memory bandwidth: unavailable, since no controller was read.\n", out);
}

static const char *explain_loss(const char *cause)
{
	if (mw_text_equal(cause, "size"))
		return "were dropped to keep within history_size; see memwatchd.conf";
	if (mw_text_equal(cause, "damage"))
		return "are missing: the file was damaged, and was set aside as history.db.bad";
	return "may be missing: they came faster than they could be saved";
}

static void print_warnings(const struct mw_printer *printer, const struct history *history)
{
	char clock[CLOCK_SIZE];

	if (history->problem)
		mw_print_paragraph(printer, "Warning: ", "the latest entries are missing: %s.",
				   history->problem);
	mw_vec_for_each(loss, &history->losses)
		mw_print_paragraph(printer, "Warning: ", "entries up to %s %s.",
				   clock_of(clock, loss->until), explain_loss(loss->cause));
	if (history->nr_omitted)
		mw_print_paragraph(
			printer, "Warning: ",
			"the %" PRIu64
			" least costly findings are left out; narrow the period to see them.",
			history->nr_omitted);
}

/* Whoever asks about a job takes silence for a verdict, which the history cannot give. */
static void print_job_warnings(const struct mw_printer *printer, const struct history *history)
{
	/* The counters are by the minute, so they can cover more than the period. */
	uint64_t start = history->since - history->since % MW_TALLY_SECONDS;
	double period = fmax(history->seconds, (double)mw_since(history->until, start));
	double gap = period - history->watched_seconds;
	char duration[MW_SHORT_TEXT];

	if (gap > MAX_ROUNDING_SECONDS)
		mw_print_paragraph(
			printer, "Warning: ",
			"nothing was watched for %s of this period, or of the minute in which it began.",
			history_duration(duration, llround(gap)));
	if (!history->episodes.count)
		mw_print_paragraph(
			printer, "Warning: ",
			"having no findings does not show that a job is free of problems. The history does not say whether its processes could be judged; memwatchctl run does.");
}

bool history_print(FILE *out, struct json_object *json, bool colour)
{
	const struct mw_printer printer = { out, colour };
	struct history history = {};
	struct mw_error why;
	struct mw_codec reader = mw_codec_reader(json, &why);

	read_history(reader, &history);
	if (mw_codec_failed(reader)) {
		mw_log("the history has an entry that makes no sense: %s; see it with --format json",
		       why.text);
	} else {
		print_verdict(&printer, &history);
		print_warnings(&printer, &history);
		if (history.jobs)
			print_job_warnings(&printer, &history);
		print_events(&printer, &history);
		/* They are the whole machine's, and would be taken for the job's. */
		if (!history.jobs)
			print_counters(&printer, &history);
	}
	mw_vec_for_each(episode, &history.episodes)
		mw_bulletin_uninit(&episode->bulletin);
	mw_vec_free(&history.episodes);
	mw_vec_free(&history.runs);
	mw_vec_free(&history.intervals);
	mw_vec_free(&history.losses);
	return !mw_codec_failed(reader);
}
