// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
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
static void draw_progress(struct live *live, const struct mw_counts *counts, uint64_t now)
{
	struct winsize size = {};
	char line[96];

	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	snprintf(line, sizeof(line),
		 "Watching for %.0f s: %" PRIu64 " samples, %zu found. Ctrl-C for the report.",
		 (double)(now - live->started_at) / NSEC_PER_SEC, counts->nr_samples,
		 live->announced.count);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, CLEAR_LINE "%.*s\r", size.ws_col ? size.ws_col - 1 : (int)sizeof(line),
		line);
	live->progress_shown = true;
	live->drawn_at = now;
}

static bool is_new(struct live *live, const struct mw_finding *finding)
{
	uint64_t key = mw_hash_text(finding->id, finding->object.name ?: "");

	mw_vec_for_each(known, &live->announced)
		if (*known == key)
			return false;
	*mw_vec_push(&live->announced) = key;
	return true;
}

static void announce(struct live *live, struct mw_engine *engine)
{
	struct mw_summary summary;

	mw_engine_summarise(engine, &summary);
	mw_vec_for_each(finding, &summary.findings.list) {
		if (!is_new(live, finding))
			continue;
		erase_progress(live);
		mw_report_headline(stderr, finding);
	}
	mw_summary_uninit(&summary);
}

void live_update(struct live *live, struct mw_engine *engine)
{
	uint64_t now = mw_now();

	if (now - live->checked_at >= CHECK_NS) {
		live->checked_at = now;
		if (mw_engine_has_news(engine))
			announce(live, engine);
	}
	if (live->terminal && now - max(live->drawn_at, live->started_at) >= REDRAW_NS)
		draw_progress(live, mw_engine_counts(engine), now);
}

void live_uninit(struct live *live)
{
	erase_progress(live);
	mw_vec_free(&live->announced);
}
