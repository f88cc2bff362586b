// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "live.h"
#include "output.h"
#include "report/report.h"

#define REDRAW_NS (250 * NSEC_PER_MSEC)
#define CHECK_NS (20 * NSEC_PER_MSEC)
#define CLEAR_LINE "\033[K"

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
	fprintf(stderr, "%s\n", text);
	free(text);
	live->nr_found++;
}

static void announce_new(struct live *live, struct mw_engine *engine)
{
	struct mw_summary summary;

	mw_engine_summarise(engine, 0, &summary);
	mw_vec_for_each(finding, &summary.findings.list) {
		char *headline;

		if (mw_table_get(&live->announced, mw_finding_key(finding)))
			continue;
		mw_table_set(&live->announced, mw_finding_key(finding), live);
		headline = mw_finding_headline(finding);
		live_announce(live, headline);
		free(headline);
	}
	mw_summary_uninit(&summary);
}

void live_follow(struct live *live, struct mw_engine *engine)
{
	uint64_t now = mw_now();

	live->nr_samples = mw_engine_counts(engine)->nr_samples;
	if (now - live->checked_at < CHECK_NS)
		return;
	live->checked_at = now;
	if (mw_engine_has_news(engine))
		announce_new(live, engine);
}

void live_uninit(struct live *live)
{
	erase_progress(live);
	mw_table_free(&live->announced);
}
