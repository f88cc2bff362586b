// SPDX-License-Identifier: GPL-2.0-only
/* The layout: status, channels, findings, processes and keys; or else one row in detail. */
#include <inttypes.h>
#include <string.h>

#include "memwatchctl/history/history.h"
#include "memwatchctl/top/top.h"

#define MIN_COLUMNS 40
#define MIN_LINES 10
/* The lines that two headings, the gaps above them and the list of keys take. */
#define FRAME_LINES 5
/* The channels leave this many rows to the two panes together, if the screen allows. */
#define MIN_ROWS 7
#define PID_WIDTH 7
#define NAME_WIDTH 15
#define KIND_WIDTH 20
/* From this width on, findings show their age. */
#define WIDE 100

static void draw_status(const struct view *view)
{
	const struct service_state *service = &view->service;
	int x = screen_print(0, 0, COLS, A_BOLD, "memwatchd ");
	char uptime[MW_SHORT_TEXT];

	if (view->trouble) {
		screen_print(0, x, COLS, screen_ink(INK_RED), "%s", view->trouble);
		return;
	}
	x = screen_print(0, x, COLS, A_NORMAL, "%s, up %s, ", service->version ?: "",
			 history_duration(uptime, service->uptime_seconds));
	if (service->paused)
		x = screen_print(0, x, COLS, screen_ink(INK_YELLOW) | A_BOLD,
				 "paused; run memwatchctl resume");
	else
		x = screen_print(0, x, COLS, A_NORMAL, "scan %s", service->scan ?: "unavailable");
	if (!service->sampler)
		return;
	x = screen_print(0, x, COLS, A_NORMAL, ", %s through %s", service->sampler,
			 service->transport ?: "");
	if (!isnan(view->sample_rate))
		screen_print(0, x, COLS, A_NORMAL, ", %.0f samples/s", view->sample_rate);
}

/* Draws a column of @width, and returns where the next one starts. */
static int cell(int y, int x, int width, attr_t style, const char *text)
{
	screen_print(y, x, width, style, "%s", text ?: "");
	return x + width + 1;
}

/* The same for a number, aligned to the right. NAN is drawn as a dash. */
static int number(int y, int x, int width, attr_t style, double value, const char *unit)
{
	if (isnan(value))
		screen_print(y, x, width, style, "%*s", width, "-");
	else
		screen_print(y, x, width, style, "%*.0f%s", width - (int)strlen(unit), value, unit);
	return x + width + 1;
}

static void draw_finding(int y, const struct row *row, attr_t style)
{
	const struct mw_finding_row *finding = row->finding;
	int x = number(y, 0, PID_WIDTH, style, row->pid ? (double)row->pid : NAN, "");
	char text[MW_SHORT_TEXT];
	enum mw_kind kind;

	snprintf(text, sizeof(text), "socket %u", finding->socket);
	x = cell(y, x, NAME_WIDTH, style, finding->process ?: text);
	x = number(y, x, 5, style ?: screen_ink(INK_RED), 100 * row->cost, "%");
	x = cell(y, x, KIND_WIDTH, style,
		 mw_kind_by_name(finding->kind, &kind) ? mw_kinds[kind]->title : finding->kind);
	if (COLS >= WIDE)
		x = cell(y, x, 7, style,
			 history_duration(text, mw_since(time(NULL), finding->opened_at)));
	cell(y, x, COLS, style, finding->place);
}

static const char *describe_verdict(const struct mw_watching *watching, char text[MW_SHORT_TEXT])
{
	enum mw_detector_state state = watching->states[MW_MAIN_DETECTOR];

	snprintf(text, MW_SHORT_TEXT, "%" PRIu64 " open", watching->nr_findings);
	if (mw_watching_can_count(watching))
		return watching->nr_findings ? text : "none";
	return state == MW_DETECTOR_TOO_FEW_SAMPLES ? "few samples" : mw_detector_state_name(state);
}

static void draw_process(int y, const struct row *row, attr_t style)
{
	const struct mw_process_row *process = row->process;
	int x = number(y, 0, PID_WIDTH, style, row->pid, "");
	char text[MW_SHORT_TEXT];

	x = cell(y, x, NAME_WIDTH, style, process->name);
	x = number(y, x, 5, style, 100 * row->cpu_share, "%");
	x = cell(y, x, 12, style || !row->cost ? style : screen_ink(INK_RED),
		 describe_verdict(&process->watching, text));
	x = cell(y, x, 7, style, process->watching.watched_by);
	if (process->workload.slurm_job)
		screen_print(y, x, COLS, style, "job %s", process->workload.slurm_job);
	else if (process->workload.pod_namespace && process->workload.pod_name)
		screen_print(y, x, COLS, style, "pod %s/%s", process->workload.pod_namespace,
			     process->workload.pod_name);
	else
		cell(y, x, COLS, style, process->workload.unit ?: process->workload.cgroup);
}

/* Draws the rows around the cursor below the heading at @y, and adds their range to that heading. */
static void draw_rows(struct view *view, enum pane pane, int y, int height)
{
	struct list *list = &view->lists[pane];
	int count = (int)list->rows.count;
	char range[40];

	list->height = height;
	list->first = max(min(list->first, min(list->cursor, count - height)),
			  max(list->cursor - height + 1, 0));
	for (int i = list->first; i < min(count, list->first + height); i++) {
		attr_t style = view->trouble ? A_DIM : A_NORMAL;
		int line = y + 1 + i - list->first;

		if (pane == view->focus && i == list->cursor) {
			style |= A_REVERSE;
			screen_fill(line, style);
		}
		(pane == PANE_FINDINGS ? draw_finding : draw_process)(line, &list->rows.items[i],
								      style);
	}
	if (count > height)
		cell(y,
		     COLS - snprintf(range, sizeof(range), " %d-%d of %d", list->first + 1,
				     list->first + height, count),
		     COLS, screen_ink(INK_CYAN) | A_UNDERLINE, range);
}

static void draw_heading(int y, const char *text)
{
	attr_t style = screen_ink(INK_CYAN) | A_UNDERLINE;

	screen_fill(y, style);
	screen_print(y, 0, COLS, style | A_BOLD, "%s", text);
}

static void explain_no_findings(const struct view *view, int y)
{
	const char *lack = view->service.lacks[MW_MAIN_DETECTOR];

	if (lack)
		screen_print(y, 1, COLS, A_NORMAL, "Unavailable: %s.",
			     view->service.scan_reason ?: lack);
	else
		screen_print(y, 1, COLS, A_NORMAL, "No finding is open%s.",
			     view->overview.all_users ? "" : " in your processes");
}

/* From line @y up to @end. Findings may take all that the processes leave, and at least half. */
static void draw_panes(struct view *view, int y, int end)
{
	int nr_findings = (int)view->lists[PANE_FINDINGS].rows.count ?: 1;
	int nr_processes = (int)view->lists[PANE_PROCESSES].rows.count ?: 1;
	int room = end - y - 3, height = min(nr_findings, max(room / 2, room - nr_processes));

	draw_heading(y, COLS >= WIDE ?
				"    PID PROCESS          COST FINDING              AGE     WHERE" :
				"    PID PROCESS          COST FINDING              WHERE");
	draw_rows(view, PANE_FINDINGS, y, height);
	if (!view->lists[PANE_FINDINGS].rows.count)
		explain_no_findings(view, y + 1);
	y += height + 2;
	draw_heading(y, "    PID PROCESS           CPU FINDINGS     WATCH   UNIT");
	draw_rows(view, PANE_PROCESSES, y, room - height);
	if (!view->lists[PANE_PROCESSES].rows.count)
		screen_print(
			y + 1, 1, COLS, A_NORMAL,
			"No busy process%s is being watched; try memwatchctl attach PID --keep.",
			view->overview.all_users ? "" : " of yours");
}

/* Names the detectors that cannot work, or an empty list would look clean. Returns the next line. */
static int draw_unchecked(const struct service_state *service, int y)
{
	int x = 0;

	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		if (service->lacks[detector])
			x = screen_print(y, x, COLS, A_DIM, "%s%s",
					 x ? ", " : "Not checked: ", mw_detector_name(detector));
	return y + (x > 0);
}

/* @keys alternates between a key and what it does. */
static int draw_keys(const char *const *keys)
{
	int x = 0;

	for (; *keys; keys += 2) {
		x = screen_print(LINES - 1, x, COLS, A_BOLD, "%s ", keys[0]);
		x = screen_print(LINES - 1, x, COLS, A_DIM, "%s   ", keys[1]);
	}
	return x;
}

static void draw_overview(struct view *view)
{
	int y = draw_unchecked(&view->service, 1), room = LINES - y - FRAME_LINES;

	y = channels_draw(view, y, max(room - MIN_ROWS, room / 2));
	draw_panes(view, y + 1, LINES - 1);
	draw_keys((const char *const[]){ "q", "quit", "Enter", "details", "Tab",
					 view->focus == PANE_FINDINGS ? "processes" : "findings",
					 "Up/Down", "choose", NULL });
}

static void draw_detail(struct view *view)
{
	struct detail *detail = &view->detail;
	const char *text = detail->text ?: "", *remark = "";
	int count = screen_text(0, 0, 0, text), x;
	char *title;

	if (detail->gone)
		remark = view->focus == PANE_FINDINGS ? ": this finding has resolved" :
							": ended, idle or no longer watched";
	title = mw_format("%s%s", detail->title, remark);
	draw_heading(1, title);
	free(title);

	detail->height = LINES - 3;
	detail->first = max(min(detail->first, count - detail->height), 0);
	screen_text(2, detail->height, detail->first, text);
	x = draw_keys(
		(const char *const[]){ "q", "quit", "Esc", "back", "Up/Down", "scroll", NULL });
	if (count > detail->height)
		screen_print(LINES - 1, x, COLS, screen_ink(INK_CYAN), "lines %d-%d of %d",
			     detail->first + 1, detail->first + detail->height, count);
}

void view_draw(struct view *view)
{
	erase();
	if (COLS < MIN_COLUMNS || LINES < MIN_LINES) {
		screen_print(0, 0, COLS, A_NORMAL, "Enlarge to %dx%d", MIN_COLUMNS, MIN_LINES);
	} else {
		draw_status(view);
		(view->detail.title ? draw_detail : draw_overview)(view);
	}
	refresh();
}
