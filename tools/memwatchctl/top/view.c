// SPDX-License-Identifier: GPL-2.0-only
/* What the view holds, and how answers and keys change it. */
#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "finding/account.h"
#include "memwatchctl/top/top.h"
#include "report/json/json.h"
#include "report/text/text.h"

#define ESCAPE 0x1b
#define CONTROL_L 0x0c
#define FAR (INT_MAX / 2)

static const struct row *find_row(const struct list *list, pid_t pid, uint64_t id)
{
	mw_vec_for_each(row, &list->rows)
		if (row->pid == pid && row->id == id)
			return row;
	return NULL;
}

static int costliest_first(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	/* CPU use counts in steps of 10%, so that rows do not trade places each second. */
	return mw_compare(b->cost, a->cost) ?:
		       mw_compare(round(10 * fmax(b->cpu_share, 0)), round(10 * fmax(a->cpu_share, 0))) ?:
		       mw_compare(a->pid, b->pid) ?:
						    mw_compare(a->id, b->id);
}

/* Takes over the rows of @fresh. */
static void replace_rows(struct list *list, struct list *fresh)
{
	const struct row *chosen =
		list->moved && list->rows.count ? &list->rows.items[list->cursor] : NULL;

	mw_vec_sort(&fresh->rows, costliest_first);
	chosen = chosen ? find_row(fresh, chosen->pid, chosen->id) : NULL;
	if (chosen)
		list->cursor = (int)(chosen - fresh->rows.items);
	list->cursor = max(min(list->cursor, (int)fresh->rows.count - 1), 0);
	mw_vec_free(&list->rows);
	list->rows = fresh->rows;
}

/* Returns how fast a count has grown, per second, or NAN if it has gone back. */
static double rate_of(uint64_t now, uint64_t before, double seconds)
{
	return now >= before && seconds > 0 ? (double)(now - before) / seconds : NAN;
}

static void update_lists(struct view *view, const struct mw_overview *overview, double seconds)
{
	struct list findings = {}, processes = {};

	mw_vec_for_each(finding, &overview->findings)
		*mw_vec_push(&findings.rows) = (struct row){ finding, NULL, finding->pid,
							     finding->id, finding->time_share };
	mw_vec_for_each(process, &overview->processes) {
		const struct row *old = find_row(&view->lists[PANE_PROCESSES], process->pid, 0);
		struct row *row = mw_vec_push(&processes.rows);

		*row = (struct row){ NULL, process, process->pid, .cpu_share = NAN };
		if (old && old->process->cpu_ns)
			row->cpu_share = rate_of(process->cpu_ns, old->process->cpu_ns, seconds) /
					 NSEC_PER_SEC;
		mw_vec_for_each(finding, &findings.rows)
			if (finding->pid == process->pid)
				row->cost = fmax(row->cost, finding->cost);
	}
	replace_rows(&view->lists[PANE_FINDINGS], &findings);
	replace_rows(&view->lists[PANE_PROCESSES], &processes);
}

static void print_process(FILE *out, const struct mw_process_row *process)
{
	const struct mw_watching *watching = &process->watching;
	const char *const facts[][2] = {
		{ "Cgroup:", process->workload.cgroup },
		{ "Unit:", process->workload.unit },
		{ "Slurm job:", process->workload.slurm_job },
		{ "Namespace:", process->workload.pod_namespace },
		{ "Pod:", process->workload.pod_name },
		{ "Pod uid:", process->workload.pod_uid },
		{ "Container:", process->workload.container_id },
		{ "Watched by:", watching->watched_by },
		{ "Sampler:", watching->sampler },
	};

	fputc('\n', out);
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (facts[i][1])
			fprintf(out, "%-12s %s\n", facts[i][0], facts[i][1]);
	if (watching->sampler)
		fprintf(out, "Samples:     %" PRIu64 "\n", watching->nr_samples);
	fprintf(out, "Sharing:     %s\n",
		mw_detector_state_name(watching->states[MW_MAIN_DETECTOR]));
	if (mw_watching_can_count(watching))
		fprintf(out, "Findings:    %" PRIu64 "\n", watching->nr_findings);
	if (mw_account_is_whole(&watching->account))
		mw_print_account(&(struct mw_printer){ out, true }, &watching->account);
	else
		fputs("CPU time:    unknown\n", out);
}

/* Prints the finding of the row @chosen, or if that is a process, all of its findings. */
static void print_findings(FILE *out, const struct list *list, const struct row *chosen)
{
	struct mw_finding finding, previous = {};
	struct mw_error why;
	size_t number = 0;

	mw_vec_for_each(row, &list->rows) {
		if ((chosen->process ? row->pid != chosen->pid : row != chosen) ||
		    !row->finding->full || mw_finding_from_json(&finding, row->finding->full, &why))
			continue;
		number++;
		mw_print_finding(&(struct mw_printer){ out, true }, &finding, number,
				 number > 1 ? &previous : NULL);
		mw_finding_uninit(&previous);
		previous = finding;
	}
	mw_finding_uninit(&previous);
}

static void update_detail(struct view *view)
{
	struct detail *detail = &view->detail;
	const struct row *row = find_row(&view->lists[view->focus], detail->pid, detail->id);
	size_t size;
	FILE *out;

	detail->gone = !row;
	if (!row)
		return;
	free(detail->text);
	out = mw_must(open_memstream(&detail->text, &size));
	if (row->process)
		print_process(out, row->process);
	print_findings(out, &view->lists[PANE_FINDINGS], row);
	fclose(out);
}

static void read_service_state(struct mw_codec stats, struct service_state *service)
{
	const char *state = NULL;

	mw_codec_borrowed(stats, "version", &service->version);
	mw_codec_count(stats, "pid", &service->pid);
	mw_codec_count(stats, "uptime_seconds", &service->uptime_seconds);
	mw_codec_borrowed(stats, "state", &state);
	service->paused = mw_text_equal(state, "paused");
	mw_codec_borrowed(stats, "scan", &service->scan);
	mw_codec_borrowed(stats, "scan_reason", &service->scan_reason);
	mw_codec_borrowed(stats, "sampler", &service->sampler);
	mw_codec_borrowed(stats, "transport", &service->transport);
	mw_codec_count(stats, "samples", &service->nr_samples);
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++) {
		char *key = mw_format("%s_reason", mw_detector_name(detector));

		mw_codec_borrowed(stats, key, &service->lacks[detector]);
		free(key);
	}
}

void view_set_trouble(struct view *view, char *text)
{
	free(view->trouble);
	view->trouble = mw_text_defuse(text);
}

void view_update(struct view *view, struct json_object *answer)
{
	struct service_state service = {};
	struct mw_overview overview = {};
	struct mw_error why;
	struct mw_codec reader = mw_codec_reader(answer, &why);
	double seconds;

	mw_json_defuse(answer);
	mw_code_overview(reader, &overview);
	read_service_state(mw_codec_object(reader, "stats"), &service);
	view_set_trouble(view, mw_codec_failed(reader) ? mw_format("makes no sense: %s", why.text) :
							 NULL);

	seconds = (double)mw_since(overview.clock_ns, view->overview.clock_ns) / NSEC_PER_SEC;
	view->sample_rate = service.pid == view->service.pid ?
				    rate_of(service.nr_samples, view->service.nr_samples, seconds) :
				    NAN;
	update_lists(view, &overview, seconds);
	mw_overview_uninit(&view->overview);
	json_object_put(view->answer);
	view->answer = answer;
	view->overview = overview;
	view->service = service;
	if (view->detail.title)
		update_detail(view);
}

static void open_detail(struct view *view, const struct row *row)
{
	const char *name = row->process ? row->process->name : row->finding->process;

	view->detail = (struct detail){ .pid = row->pid, .id = row->id };
	view->detail.title = row->process || row->pid ?
				     mw_format("%s (pid %d)", name ?: "", row->pid) :
				     mw_format("Socket %u", row->finding->socket);
	update_detail(view);
}

static void close_detail(struct detail *detail)
{
	free(detail->title);
	free(detail->text);
	*detail = (struct detail){};
}

/* Returns how many lines @key moves down, or 0 if it is not a key for moving. */
static int movement_of(int key, int height)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
	case 'b':
		return -max(height, 1);
	case KEY_NPAGE:
	case ' ':
		return max(height, 1);
	case KEY_HOME:
	case 'g':
		return -FAR;
	case KEY_END:
	case 'G':
		return FAR;
	default:
		return 0;
	}
}

static void take_key_in_detail(struct detail *detail, int key)
{
	/* Where the text ends depends on the width of the screen, so drawing applies that limit. */
	int first = detail->first + movement_of(key, detail->height);

	detail->first = max(min(first, FAR), 0);
	if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == 'h')
		close_detail(detail);
}

static void take_key_in_list(struct view *view, int key)
{
	struct list *list = &view->lists[view->focus];
	int movement = movement_of(key, list->height);

	if (key == '\t' || key == KEY_BTAB)
		view->focus = (view->focus + 1) % NR_PANES;
	if (!list->rows.count)
		return;
	list->cursor = max(min(list->cursor + movement, (int)list->rows.count - 1), 0);
	list->moved |= movement != 0;
	if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT || key == 'l') {
		list->moved = true;
		open_detail(view, &list->rows.items[list->cursor]);
	}
}

bool view_take_key(struct view *view, int key)
{
	if (key == CONTROL_L)
		clearok(curscr, true);
	else if (view->detail.title)
		take_key_in_detail(&view->detail, key);
	else
		take_key_in_list(view, key);
	return key != 'q';
}

void view_uninit(struct view *view)
{
	close_detail(&view->detail);
	for (size_t i = 0; i < NR_PANES; i++)
		mw_vec_free(&view->lists[i].rows);
	mw_overview_uninit(&view->overview);
	json_object_put(view->answer);
	free(view->trouble);
}
