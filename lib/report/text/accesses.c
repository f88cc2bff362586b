// SPDX-License-Identifier: GPL-2.0-only
/* A finding's accesses: a contended line byte by byte, and what each source line does. */
#include <string.h>
#include <uniwidth.h>

#include "base/text.h"
#include "explain/advice/advice.h"
#include "report/text/text.h"
#include "report/text/walk_words.h"
#include "report/text/words.h"

#define MAX_THREAD_ROWS 8
#define MAX_SOURCE_ROWS 12
#define MAX_FIELDS 6
#define LABEL_WIDTH 13

/* Everything that one source line does to the cache line. */
struct row {
	const struct mw_finding_access *first;
	size_t index;
	__uint128_t reads;
	__uint128_t writes;
	uint64_t nr_samples;
};

struct rows {
	MW_DECLARE_VEC(struct row) list;
};

static void rows_init(struct rows *rows, const struct mw_finding *finding)
{
	*rows = (struct rows){};
	mw_vec_for_each(access, &finding->accesses) {
		struct row *row = NULL;

		mw_vec_for_each(known, &rows->list)
			if (mw_same_place(known->first, access))
				row = known;
		if (!row) {
			row = mw_vec_push(&rows->list);
			*row = (struct row){ access, rows->list.count };
		}
		/* A saved report can give any offset. */
		*(access->write ? &row->writes : &row->reads) |=
			mw_byte_mask(access->offset % MW_MAX_LINE_SIZE, access->size);
		row->nr_samples += access->nr_samples;
	}
}

/* One that is too long for its column gets a line of its own. */
static void print_label(const struct mw_printer *printer, const char *label)
{
	int width = u8_strwidth((const uint8_t *)label, "UTF-8");

	fprintf(printer->out, MW_INDENT "%s%s%*s", label, width < LABEL_WIDTH ? "" : "\n" MW_INDENT,
		LABEL_WIDTH - (width < LABEL_WIDTH ? width : 0), "");
}

/* 64 columns, from the byte at @first. */
static void print_threads(const struct mw_printer *printer, const struct mw_thread_rows *threads,
			  __uint128_t watched, unsigned int first)
{
	size_t nr_left = 0;

	print_label(printer, "byte");
	for (unsigned int byte = 0; byte < MW_LINE_SIZE; byte += 8)
		fprintf(printer->out, "%-*u", byte + 8 < MW_LINE_SIZE ? 8 : 0, first + byte);
	fputc('\n', printer->out);

	for (size_t i = 0; i < min(threads->list.count, MAX_THREAD_ROWS); i++) {
		const struct mw_thread_row *row = &threads->list.items[i];

		print_label(printer, row->label);
		for (unsigned int byte = first; byte < first + MW_LINE_SIZE; byte++) {
			if (row->writes >> byte & 1)
				mw_print_styled(printer, STYLE_RED, "W");
			else if (row->reads >> byte & 1)
				mw_print_styled(printer, STYLE_CYAN, "r");
			else
				mw_print_styled(printer, STYLE_FAINT,
						watched >> byte & 1 ? "." : "?");
		}
		fputc('\n', printer->out);
	}
	for (size_t i = MAX_THREAD_ROWS; i < threads->list.count; i++)
		nr_left += threads->list.items[i].nr_threads;
	if (nr_left)
		fprintf(printer->out, MW_INDENT "and %zu more threads\n", nr_left);
}

static void print_picture(const struct mw_printer *printer, const struct mw_finding *finding)
{
	unsigned int line_size =
		finding->line_size > MW_LINE_SIZE ? MW_MAX_LINE_SIZE : MW_LINE_SIZE;
	__uint128_t watched = finding->watched;
	struct mw_thread_rows threads = mw_words_thread_rows(finding);

	for (unsigned int first = 0; first < line_size; first += MW_LINE_SIZE)
		print_threads(printer, &threads, watched, first);
	fprintf(printer->out, MW_INDENT "%13sW written   r only read%s%s\n", "",
		watched ? "   . not in use" : "",
		mw_count_bytes(watched) < line_size ? "   ? not seen" : "");
	mw_thread_rows_uninit(&threads);
	mw_print_and_free(printer, MW_INDENT "Threads: ", mw_words_threads(finding));
}

static const char *name_at(const struct mw_finding *finding, const struct row *row,
			   unsigned int byte)
{
	bool several = finding->scope == MW_SCOPE_INTER_OBJECT;
	const char *name = NULL;

	mw_vec_for_each(access, &finding->accesses)
		if (!name && access->offset == byte && mw_same_place(access, row->first))
			name = access->field ?: several ? access->object.name : NULL;
	return name;
}

/* Its place, with @remark behind it, and its source line. */
static void print_source(const struct mw_printer *printer, const struct mw_finding_access *access,
			 const char *remark)
{
	const struct mw_location *location = &access->location;
	const char *excerpt = access->origin.excerpt ?: location->excerpt;
	char *place = mw_words_place(location);

	fputs(MW_INDENT, printer->out);
	mw_print_styled(printer, STYLE_BOLD, "%s", place);
	if (location->via)
		fprintf(printer->out, ", through %s", location->via);
	fprintf(printer->out, "%s\n", remark);
	mw_print_and_free(printer, MW_INDENT "  ", mw_words_origin(access->entry, &access->origin));
	if (excerpt)
		fprintf(printer->out, MW_INDENT "  | %s\n", excerpt);
	free(place);
}

static void print_callers(const struct mw_printer *printer, const struct mw_finding *finding,
			  const struct mw_finding_access *access)
{
	struct mw_texts paths = mw_words_callers(finding, access);

	mw_vec_for_each(path, &paths)
		mw_print_and_free(printer, MW_INDENT "  ", *path);
	mw_vec_free(&paths);
}

/* Such as "writes queue.head (bytes 0-7)". */
static void print_use(const struct mw_printer *printer, const struct mw_finding *finding,
		      const struct row *row, const char *verb, __uint128_t bytes)
{
	char *names = mw_strdup(""), *range = mw_format_bytes(bytes), *longer;
	const char *last = NULL;
	unsigned int nr_names = 0;

	mw_for_each_bit(byte, bytes) {
		const char *name = name_at(finding, row, byte);

		if (!name || mw_text_equal(name, last) || nr_names++ > MAX_FIELDS)
			continue;
		longer = mw_format("%s%s%s", names, last ? ", " : "",
				   nr_names > MAX_FIELDS ? "..." : name);
		free(names);
		names = longer;
		last = name;
	}
	if (bytes)
		mw_print_paragraph(printer, MW_INDENT "  ", "%s %s%sbytes %s%s", verb, names,
				   last ? " (" : "", range, last ? ")" : "");
	free(range);
	free(names);
}

static int most_sampled_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return mw_compare(b->nr_samples, a->nr_samples) ?: mw_compare(a->index, b->index);
}

static void print_sources(const struct mw_printer *printer, const struct mw_finding *finding)
{
	struct rows rows;

	rows_init(&rows, finding);
	mw_vec_sort(&rows.list, most_sampled_first);
	for (size_t i = 0; i < min(rows.list.count, MAX_SOURCE_ROWS); i++) {
		const struct row *row = &rows.list.items[i];

		print_source(printer, row->first, "");
		print_use(printer, finding, row, "writes", row->writes);
		print_use(printer, finding, row, "reads", row->reads & ~row->writes);
		print_callers(printer, finding, row->first);
	}
	if (rows.list.count > MAX_SOURCE_ROWS)
		fprintf(printer->out,
			MW_INDENT "and %zu more places; --format json lists them all\n",
			rows.list.count - MAX_SOURCE_ROWS);
	mw_vec_free(&rows.list);
}

void mw_print_accesses(const struct mw_printer *printer, const struct mw_finding *finding)
{
	if (mw_kind_is_sharing(finding->kind)) {
		print_picture(printer, finding);
		fputc('\n', printer->out);
		print_sources(printer, finding);
		return;
	}
	mw_vec_for_each(access, &finding->accesses) {
		const struct mw_finding_access *first = finding->accesses.items;
		char *pattern = mw_words_pattern(access);
		char *remark = mw_format(": %.0f%%%s%s", 100 * access->time_share,
					 pattern ? ", " : "", pattern ?: "");

		print_source(printer, access, remark);
		free(remark);
		free(pattern);
		if (access->field)
			mw_print_paragraph(printer, MW_INDENT "  ", "%s %s",
					   access->write ? "writes" : "reads", access->field);
		while (first < access && !mw_same_place(first, access))
			first++;
		if (first == access)
			print_callers(printer, finding, access);
	}
}
