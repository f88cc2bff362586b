// SPDX-License-Identifier: GPL-2.0-only
/* The profile as tables. Names come last in a row, so that none has to be cut. */
#include <inttypes.h>
#include <string.h>

#include "base/line.h"
#include "base/text.h"
#include "report/json/json.h"
#include "report/profile/private.h"

#define CELL 7
/* With more threads than fit across, the pairs are listed. */
#define MAX_MATRIX 8

#define ALL_COLUMNS ((1U << NR_FIGURES) - 1)

static void print_count(const struct mw_printer *printer, double count)
{
	const char *prefix = "kMGTPE";

	if (count < 1e5) {
		fprintf(printer->out, "%*.0f ", CELL, count);
		return;
	}
	for (count /= 1000; count >= 999.95 && prefix[1]; prefix++)
		count /= 1000;
	fprintf(printer->out, "%*.1f%c ", CELL - 1, count, *prefix);
}

static void print_cell(const struct mw_printer *printer, double value,
		       const struct profile_column *column)
{
	if (isnan(value))
		fprintf(printer->out, "%*s ", CELL, "-");
	else if (column->unit == UNIT_COUNT)
		print_count(printer, value);
	else if (column->unit == UNIT_SHARE)
		fprintf(printer->out, "%*.1f%% ", CELL - 1, 100 * value);
	else
		fprintf(printer->out, "%*.*f ", CELL, column->unit == UNIT_FACTOR ? 2 : 0, value);
}

static void print_function(const struct mw_printer *printer, const struct profile_names *names,
			   const struct profile_function *function, const struct profile_call *call)
{
	const struct profile_function *callers[PROFILE_MAX_DEPTH];
	size_t depth = profile_callers(names, call, callers);
	const char *place = function->file ?: function->module;

	fputs(function->name, printer->out);
	/* Code without a symbol is named after its module already. */
	if (place && *function->name != '[')
		mw_print_styled(printer, STYLE_FAINT, " (%s)", mw_path_name(place));
	if (function->is_own)
		mw_print_styled(printer, STYLE_FAINT, " (memwatch's own)");
	for (size_t i = 0; i < depth; i++)
		fprintf(printer->out, " < %s", callers[i]->name);
}

static void print_object(const struct mw_printer *printer, const struct profile_object *object,
			 bool with_pid)
{
	char size[MW_SHORT_TEXT];

	fputs(object->label, printer->out);
	if (object->has_size)
		mw_print_styled(printer, STYLE_FAINT, " (%s, %s)", object->storage ?: "memory",
				mw_text_of_bytes(size, object->size));
	if (with_pid && object->id)
		mw_print_styled(printer, STYLE_FAINT, " in pid %" PRIu64, object->pid);
}

static void print_name(const struct mw_printer *printer, const struct mw_profile *profile,
		       enum mw_view view, const struct profile_row *row, bool with_pids)
{
	switch (view) {
	case MW_VIEW_OBJECT:
		print_object(printer, row->use.object, with_pids);
		break;
	case MW_VIEW_USE:
		fprintf(printer->out, "%s | %s | %" PRIu64, row->use.function->name,
			row->use.object->label, row->thread->tid);
		break;
	case MW_VIEW_THREAD:
		fprintf(printer->out, "%" PRIu64, row->thread->tid);
		mw_print_styled(printer, STYLE_FAINT, " (%s, pid %" PRIu64 ")",
				row->thread->process ?: "", row->thread->pid);
		break;
	case MW_VIEW_LEVEL:
		fputs(mw_level_names[row->level], printer->out);
		break;
	default:
		print_function(printer, &profile->names, row->use.function,
			       view == MW_VIEW_CALLER ? row->call : NULL);
	}
}

static void print_table(const struct mw_printer *printer, const struct mw_profile *profile,
			enum mw_view view, bool with_pids)
{
	const struct profile_view *table = &profile->views[view];
	struct profile_figures figures;
	unsigned int shown = 0;

	for (size_t i = 0; i < table->nr_shown; i++) {
		figures = profile_figures(profile, view, &table->ranked.items[i]->sums);
		mw_for_each_bit(column, ALL_COLUMNS)
			shown |= (unsigned int)!isnan(figures.of[column]) << column;
	}
	for (size_t line = 0; line < ARRAY_SIZE(profile_columns->heading); line++) {
		mw_for_each_bit(column, shown)
			mw_print_styled(printer, STYLE_FAINT, "%*s%s", CELL,
					profile_columns[column].heading[line],
					shown >> column > 1 ? " " : "\n");
	}
	for (size_t i = 0; i < table->nr_shown; i++) {
		figures = profile_figures(profile, view, &table->ranked.items[i]->sums);
		mw_for_each_bit(column, shown)
			print_cell(printer, figures.of[column], &profile_columns[column]);
		fputc(' ', printer->out);
		print_name(printer, profile, view, table->ranked.items[i], with_pids);
		fputc('\n', printer->out);
	}
}

/* @threads are in the order of their first pair. */
struct matrix {
	const struct profile_thread *threads[MAX_MATRIX];
	size_t size;
	double counts[MAX_MATRIX][MAX_MATRIX];
};

/* MAX_MATRIX if there is no room. */
static size_t place_in(struct matrix *matrix, const struct profile_thread *thread)
{
	size_t at = 0;

	while (at < matrix->size && matrix->threads[at] != thread)
		at++;
	if (at == matrix->size && at < MAX_MATRIX)
		matrix->threads[matrix->size++] = thread;
	return at;
}

/* False if there are too many threads. */
static bool fill_matrix(struct matrix *matrix, const struct profile_traffic *traffic)
{
	mw_vec_for_each(pair, &traffic->ranked) {
		size_t from = place_in(matrix, pair->from), to = place_in(matrix, pair->to);

		if (from == MAX_MATRIX || to == MAX_MATRIX)
			return false;
		matrix->counts[from][to] = (double)pair->count;
	}
	return true;
}

static void print_matrix(const struct mw_printer *printer, const struct matrix *matrix)
{
	mw_print_styled(printer, STYLE_FAINT, "%*s", CELL, "from\\to");
	for (size_t to = 0; to < matrix->size; to++)
		mw_print_styled(printer, STYLE_FAINT, " %*" PRIu64, CELL, matrix->threads[to]->tid);
	fputc('\n', printer->out);
	for (size_t from = 0; from < matrix->size; from++) {
		mw_print_styled(printer, STYLE_FAINT, "%*" PRIu64 " ", CELL,
				matrix->threads[from]->tid);
		for (size_t to = 0; to < matrix->size; to++)
			print_count(printer, matrix->counts[from][to]);
		fprintf(printer->out, " %s\n", matrix->threads[from]->process ?: "");
	}
}

static void print_pairs(const struct mw_printer *printer, const struct profile_pair *pairs,
			size_t count)
{
	mw_print_styled(printer, STYLE_FAINT, "%*s %*s %*s\n", CELL, "count", CELL, "from", CELL,
			"to");
	for (const struct profile_pair *pair = pairs; pair < pairs + count; pair++) {
		print_count(printer, (double)pair->count);
		fprintf(printer->out, "%*" PRIu64 " %*" PRIu64 "\n", CELL, pair->from->tid, CELL,
			pair->to->tid);
	}
}

static void print_communication(const struct mw_printer *printer, const struct profile_view *table,
				const struct profile_traffic *traffic)
{
	static const char *const names[NR_EVIDENCES] = { "HITM samples", "HITM samples",
							 "Breakpoint hits", "Timer samples" };
	struct matrix matrix = {};

	mw_print_paragraph(printer, "", "%s on a line that another thread had written:%s",
			   names[traffic->evidence],
			   table->nr_shown ? "" : " none with a known writer.");
	if (table->nr_shown && !table->nr_omitted && fill_matrix(&matrix, traffic))
		print_matrix(printer, &matrix);
	else if (table->nr_shown)
		print_pairs(printer, traffic->ranked.items, table->nr_shown);
	if (traffic->unattributed[traffic->evidence])
		fprintf(printer->out, "With no sampled write before them: %" PRIu64 "\n",
			traffic->unattributed[traffic->evidence]);
	if (traffic->nr_evicted)
		fprintf(printer->out, "Written lines that a full table dropped: %" PRIu64 "\n",
			traffic->nr_evicted);
}

static void print_view(const struct mw_printer *printer, const struct mw_profile *profile,
		       enum mw_view view, bool with_pids)
{
	static const char *const titles[MW_NR_VIEWS] = {
		[MW_VIEW_FUNCTION] = "By function",
		[MW_VIEW_OBJECT] = "By object",
		[MW_VIEW_USE] = "By function | object | thread",
		[MW_VIEW_THREAD] = "By thread",
		[MW_VIEW_LEVEL] = "Loads by memory level",
		[MW_VIEW_CALLER] = "By function < callers, of the samples with a stack",
		[MW_VIEW_COMMUNICATION] = "Communication between threads",
	};
	const struct profile_view *table = &profile->views[view];

	mw_print_styled(printer, STYLE_BOLD, "\n%s\n", titles[view]);
	if (table->unavailable)
		mw_print_paragraph(printer, "Unavailable: ", "%s", table->unavailable);
	else if (view == MW_VIEW_COMMUNICATION)
		print_communication(printer, table, &profile->traffic);
	else if (table->nr_shown)
		print_table(printer, profile, view, with_pids);
	else
		fputs("No such samples.\n", printer->out);
	if (table->nr_omitted)
		fprintf(printer->out, "... and %zu more; see --rows\n", table->nr_omitted);
	if (table->full)
		fprintf(printer->out,
			"Only the first %d rows to appear were counted; give a filter.\n",
			PROFILE_MAX_ROWS);
}

/* Figures that are missing for the same reason share a paragraph. */
static void print_unavailable(const struct mw_printer *printer, const struct mw_profile *profile)
{
	for (unsigned int left = ALL_COLUMNS; left;) {
		const char *reason = profile_why_no_figure(profile, __builtin_ctz(left));
		char names[256] = "";

		mw_for_each_bit(i, left) {
			if (!mw_text_equal(reason, profile_why_no_figure(profile, i)))
				continue;
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
				 *names ? ", " : "", profile_columns[i].subject);
			left &= ~(1U << i);
		}
		if (reason)
			mw_print_paragraph(printer, "Unavailable: ", "%s: %s", names, reason);
	}
}

void mw_profile_print(const struct mw_printer *printer, const struct mw_profile *profile,
		      const struct mw_report *report)
{
	const struct mw_profile_query *query = profile->query;
	struct mw_texts caveats = profile_caveats(profile, report);

	mw_print_styled(printer, STYLE_BOLD, "%s", report->name ?: "");
	fprintf(printer->out, ": %" PRIu64 " samples in %.1f s (%s)\n",
		profile->total.nr_timer + profile->total.nr_hardware,
		(double)report->duration_ns / NSEC_PER_SEC, mw_sampler_name(report->sampler));
	if (query->function || query->object || query->tid)
		fprintf(printer->out, "%" PRIu64 " pass the filters; shares are of all.\n",
			profile->selected.nr_timer + profile->selected.nr_hardware);
	for (enum mw_view view = 0; view < MW_NR_VIEWS; view++)
		if (query->views >> view & 1)
			print_view(printer, profile, view, report->nr_processes > 1);
	fputc('\n', printer->out);
	print_unavailable(printer, profile);
	mw_print_warnings(printer, "Warning:     ", &caveats);
	mw_print_warnings(printer, "Warning:     ", &report->warnings);
	profile_caveats_uninit(&caveats);
}
