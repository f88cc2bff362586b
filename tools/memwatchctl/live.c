// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/usage.h"
#include "memwatchctl/live.h"
#include "memwatchctl/output.h"
#include "process/files.h"
#include "report/text/words.h"
#include "symbols/symboliser.h"

#define REDRAW_NS (250 * NSEC_PER_MSEC)
#define CHECK_NS (20 * NSEC_PER_MSEC)
/* Starts the line on which a child tells its CPU time. */
#define COST "cost "

void live_init(struct live *live)
{
	*live = (struct live){ .started_at = mw_now(), .terminal = is_capable_terminal(stderr) };
}

static void erase_progress(struct live *live)
{
	if (live->progress_shown)
		fputs(CLEAR_LINE, stderr);
	live->progress_shown = false;
}

/* The cursor stays at the start of the line, so the target's own output takes its place. */
void live_draw(struct live *live)
{
	struct winsize size = {};
	uint64_t now = mw_now();
	char line[96];

	if (!live->terminal || now - max(live->drawn_at, live->started_at) < REDRAW_NS ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	snprintf(line, sizeof(line),
		 "Watching for %.0f s: %" PRIu64 " samples, %zu found. Ctrl-C for the report.",
		 (double)(now - live->started_at) / NSEC_PER_SEC, live->nr_samples, live->nr_found);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, CLEAR_LINE "%.*s\r", size.ws_col ? size.ws_col - 1 : (int)sizeof(line),
		line);
	live->progress_shown = true;
	live->drawn_at = now;
}

void live_announce(struct live *live, const char *headline)
{
	char *text = mw_text_copy(headline);

	erase_progress(live);
	fprintf(stderr, "%s so far\n", text);
	free(text);
	live->nr_found++;
}

/* One line for each finding: its key, and its headline. */
static void write_headlines(void *engine, FILE *out)
{
	struct mw_report summary;

	mw_judge_report(mw_engine_judge(engine), 0, &summary);
	mw_vec_for_each(finding, &summary.findings.list) {
		char *headline = mw_words_headline(finding);

		fprintf(out, "%" PRIx64 " %s\n", finding->id, headline);
		free(headline);
	}
	mw_report_uninit(&summary);
}

static void write_in_child(void *engine, FILE *out)
{
	/* Unpacking the C library's debug info would cost a short run more than all the sampling. */
	mw_symbols_are_brief = true;
	write_headlines(engine, out);
	mw_readers_stop();
	fprintf(out, COST "%" PRIu64 "\n", mw_used_with_children_ns());
}

static void start_naming(struct live *live, struct mw_engine *engine)
{
	struct mw_descriptors kept = {};
	struct mw_table processes = {};
	struct mw_process *process;

	/* Here and not in the child, so that the report has them too. */
	mw_judge_involved(mw_engine_judge(engine), 0, &processes);
	mw_table_for_each(process, &processes) {
		mw_process_hold_files(process, true);
		mw_process_list_files(process, &kept);
	}
	mw_table_free(&processes);
	mw_errand_start(&live->naming, &kept, write_in_child, engine);
}

/* @cost_ns is what naming them took here; a child tells its own. */
static void announce_all(struct live *live, struct mw_engine *engine, char *headlines,
			 uint64_t cost_ns)
{
	struct mw_budget *budget = mw_engine_source(engine)->feed.budget;
	char *rest, *headline;

	for (char *line = strtok_r(headlines, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		uint64_t key = strtoull(line, &headline, 16);

		if (mw_text_starts_with(line, COST)) {
			cost_ns += strtoull(line + strlen(COST), NULL, 10);
		} else if (*headline && !mw_table_get(&live->announced, key)) {
			mw_table_set(&live->announced, key, live);
			live_announce(live, headline + 1);
		}
	}
	mw_budget_note(budget, cost_ns);
	/* Once there is a headline, looking for more takes at most the budget's share of one CPU. */
	if (live->nr_found)
		live->rests_until = mw_now() + (uint64_t)((double)cost_ns / budget->share);
}

static void name_here(struct live *live, struct mw_engine *engine)
{
	uint64_t start_ns = mw_used_ns(RUSAGE_SELF);
	char *headlines;
	size_t size;
	FILE *out = mw_must(open_memstream(&headlines, &size));

	write_headlines(engine, out);
	fclose(out);
	announce_all(live, engine, headlines, mw_used_ns(RUSAGE_SELF) - start_ns);
	free(headlines);
}

void live_follow(struct live *live, struct mw_engine *engine, bool has_debug_info)
{
	uint64_t now = mw_now();

	live->nr_samples = mw_judge_counts(mw_engine_judge(engine))->nr_samples;
	if (live->naming.child && mw_errand_is_done(&live->naming)) {
		announce_all(live, engine, live->naming.output, 0);
		mw_errand_end(&live->naming);
	}
	if (live->naming.child || now < live->rests_until)
		return;
	live->rests_until = now + CHECK_NS;
	if (mw_engine_can_wait(engine) && mw_judge_has_news(mw_engine_judge(engine)))
		(has_debug_info ? name_here : start_naming)(live, engine);
}

void live_uninit(struct live *live)
{
	erase_progress(live);
	mw_errand_end(&live->naming);
	mw_table_free(&live->announced);
}
