// SPDX-License-Identifier: GPL-2.0-only
/* One finding as text: verdict and cost, the line byte by byte, the source, the fix. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "engine/advice.h"
#include "report/page.h"

#define INDENT "   "
#define MAX_THREAD_ROWS 8
#define MAX_SOURCE_ROWS 12
#define MAX_FIELDS 6

static const struct {
	const char *title;
	const char *meaning;
} verdicts[MW_NR_KINDS] = {
	[MW_FALSE_SHARING] = { "False sharing", "Threads use different bytes of one cache line" },
	[MW_TRUE_SHARING] = { "True sharing", "Threads contend for the same bytes" },
	[MW_MIXED_SHARING] = { "Mixed sharing",
			       "Threads contend for several things on one cache line" },
};

static char *describe_object(const struct mw_object *object)
{
	static const char *const places[] = {
		[MW_STORAGE_UNKNOWN] = "memory of unknown origin",
		[MW_STORAGE_GLOBAL] = "a global variable with no symbol",
		[MW_STORAGE_HEAP] = "heap memory",
		[MW_STORAGE_STACK] = "a thread's stack",
		[MW_STORAGE_SHARED] = "shared memory",
		[MW_STORAGE_FILE] = "a mapped file",
	};

	bool sized = object->bounded && object->size;
	char *text = NULL;
	size_t length;
	FILE *out = mw_must(open_memstream(&text, &length));

	if (object->name)
		fprintf(out, "the %s `%s`",
			object->storage == MW_STORAGE_STACK ? "local" : "global", object->name);
	else if (object->type)
		fprintf(out, "`%s` in %s", object->type, places[object->storage]);
	else
		fputs(places[object->storage], out);
	if (sized && object->name && object->type)
		fprintf(out, " (%s, %" PRIu64 " bytes)", object->type, object->size);
	else if (sized)
		fprintf(out, " (%" PRIu64 " bytes%s%s)", object->size,
			object->allocated_at ? ", allocated at " : "", object->allocated_at ?: "");
	fclose(out);
	return mw_must(text);
}

static char *describe_location(const struct mw_location *location)
{
	char *place = mw_location_place(location), *text;
	const char *within = location->has_function_offset ? location->module : location->function;

	text = mw_format("%s%s%s", place, within ? " in " : "", within ?: "");
	free(place);
	return text;
}

char *mw_finding_headline(const struct mw_finding *finding)
{
	const struct mw_finding_access *busiest = finding->accesses.items;
	char *object = describe_object(&finding->object), *location, *headline;

	mw_vec_for_each(access, &finding->accesses)
		if (access->nr_samples > busiest->nr_samples)
			busiest = access;
	location = describe_location(&busiest->location);
	headline = mw_format("%s in %s, at %s: up to %.0f%% of CPU time so far",
			     verdicts[finding->kind].title, object, location,
			     100 * finding->time_share);
	free(location);
	free(object);
	return headline;
}

/* 64 columns, from the byte at @first. */
static void print_thread_row(const struct page *page, const struct mw_finding *finding, pid_t tid,
			     unsigned int first)
{
	__uint128_t reads = 0, writes = 0;

	mw_vec_for_each(access, &finding->accesses)
		if (access->tid == tid)
			*(access->write ? &writes : &reads) |=
				mw_byte_mask(access->offset, access->size);

	fprintf(page->out, INDENT "tid %-8d ", tid);
	for (unsigned int byte = first; byte < first + MW_LINE_SIZE; byte++) {
		if (writes >> byte & 1)
			page_styled(page, STYLE_RED, "W");
		else if (reads >> byte & 1)
			page_styled(page, STYLE_CYAN, "r");
		else
			page_styled(page, STYLE_FAINT, finding->watched >> byte & 1 ? "." : "?");
	}
	fputc('\n', page->out);
}

/* Accesses are sorted by thread. */
static void print_rows(const struct page *page, const struct mw_finding *finding,
		       unsigned int first)
{
	unsigned int nr_threads = 0;
	pid_t tid = 0;

	fprintf(page->out, INDENT "%-13s", "byte");
	for (unsigned int byte = 0; byte < MW_LINE_SIZE; byte += 8)
		fprintf(page->out, "%-*u", byte + 8 < MW_LINE_SIZE ? 8 : 0, first + byte);
	fputc('\n', page->out);

	mw_vec_for_each(access, &finding->accesses) {
		if (access->tid != tid && nr_threads++ < MAX_THREAD_ROWS)
			print_thread_row(page, finding, access->tid, first);
		tid = access->tid;
	}
	if (nr_threads > MAX_THREAD_ROWS)
		fprintf(page->out, INDENT "and %u more threads\n", nr_threads - MAX_THREAD_ROWS);
}

static void print_picture(const struct page *page, const struct mw_finding *finding)
{
	for (unsigned int first = 0; first < finding->line_size; first += MW_LINE_SIZE)
		print_rows(page, finding, first);
	fprintf(page->out, INDENT "%13sW written   r only read%s%s\n", "",
		finding->watched ? "   . not in use" : "",
		mw_count_bytes(finding->watched) < finding->line_size ? "   ? not seen" : "");
}

/* Everything that one source line does to the cache line. */
struct source_row {
	const struct mw_finding_access *first;
	__uint128_t reads;
	__uint128_t writes;
	uint64_t nr_samples;
};

static const char *name_of(const struct mw_finding *finding, const struct mw_finding_access *access)
{
	return access->field				       ?:
		       finding->scope == MW_SCOPE_INTER_OBJECT ? access->object.name :
								 NULL;
}

/* Such as "writes queue.head (bytes 0-7)". */
static void print_use(const struct page *page, const struct mw_finding *finding,
		      const struct source_row *row, const char *verb, __uint128_t bytes)
{
	char *names = mw_strdup(""), *range = mw_format_bytes(bytes), *longer;
	const char *last = NULL;
	unsigned int nr_names = 0;

	mw_for_each_bit(byte, bytes) {
		const char *name = NULL;

		mw_vec_for_each(access, &finding->accesses)
			if (access->offset == byte &&
			    mw_same_source(&access->location, &row->first->location))
				name = name ?: name_of(finding, access);
		if (!name || mw_text_equal(name, last) || nr_names++ > MAX_FIELDS)
			continue;
		longer = mw_format("%s%s%s", names, last ? ", " : "",
				   nr_names > MAX_FIELDS ? "..." : name);
		free(names);
		names = longer;
		last = name;
	}
	if (bytes)
		page_paragraph(page, INDENT "  ", "%s %s%sbytes %s%s", verb, names,
			       last ? " (" : "", range, last ? ")" : "");
	free(range);
	free(names);
}

static void print_source_row(const struct page *page, const struct mw_finding *finding,
			     const struct source_row *row)
{
	const struct mw_location *location = &row->first->location;
	char *place = describe_location(location);

	fputs(INDENT, page->out);
	page_styled(page, STYLE_BOLD, "%s", place);
	if (location->via)
		fprintf(page->out, ", through %s", location->via);
	fputc('\n', page->out);
	if (location->excerpt)
		fprintf(page->out, INDENT "  | %s\n", location->excerpt);
	print_use(page, finding, row, "writes", row->writes);
	print_use(page, finding, row, "reads", row->reads & ~row->writes);
	free(place);
}

static int most_sampled_first(const void *left, const void *right)
{
	const struct source_row *a = left, *b = right;

	return mw_compare(b->nr_samples, a->nr_samples) ?: mw_compare(a->first, b->first);
}

static void print_sources(const struct page *page, const struct mw_finding *finding)
{
	MW_DECLARE_VEC(struct source_row) rows = {};

	mw_vec_for_each(access, &finding->accesses) {
		struct source_row *row = NULL;

		mw_vec_for_each(known, &rows)
			if (mw_same_source(&known->first->location, &access->location))
				row = known;
		if (!row) {
			row = mw_vec_push(&rows);
			row->first = access;
		}
		*(access->write ? &row->writes : &row->reads) |=
			mw_byte_mask(access->offset, access->size);
		row->nr_samples += access->nr_samples;
	}

	mw_vec_sort(&rows, most_sampled_first);
	for (size_t i = 0; i < min(rows.count, MAX_SOURCE_ROWS); i++)
		print_source_row(page, finding, &rows.items[i]);
	if (rows.count > MAX_SOURCE_ROWS)
		fprintf(page->out, INDENT "and %zu more places; --format json lists them all\n",
			rows.count - MAX_SOURCE_ROWS);
	if (mw_finding_no_lines(finding))
		page_paragraph(page, INDENT "No source lines: ", "%s.",
			       mw_finding_no_lines(finding));
	mw_vec_free(&rows);
}

static void print_fix(const struct page *page, const struct mw_finding *finding)
{
	const char *code = finding->fix.code;

	page_paragraph(page, INDENT "Fix: ", "%s", finding->advice);
	if (!code)
		return;
	fputc('\n', page->out);
	for (int length; *code; code += length + 1) {
		length = (int)strcspn(code, "\n");
		fprintf(page->out, INDENT "     %.*s\n", length, code);
	}
	fputc('\n', page->out);
}

void page_finding(const struct page *page, const struct mw_finding *finding, unsigned int number,
		  const char *whole)
{
	char *object = describe_object(&finding->object);

	fputc('\n', page->out);
	page_styled(page, STYLE_RED, "%u. %s: up to %.0f%% of %s", number,
		    verdicts[finding->kind].title, 100 * finding->time_share, whole);
	fputc('\n', page->out);
	page_paragraph(
		page, INDENT, "%s, in %s.%s%s", verdicts[finding->kind].meaning, object,
		finding->many_lines ? " This is one of several such lines." : "",
		finding->line_size > MW_LINE_SIZE ?
			" A pair of lines counts as one, so the cost is real only where the CPU prefetches pairs." :
			"");
	free(object);

	fputc('\n', page->out);
	print_picture(page, finding);
	fputc('\n', page->out);
	print_sources(page, finding);
	fputc('\n', page->out);
	print_fix(page, finding);
	if (finding->nr_hitm)
		page_paragraph(page, INDENT "Evidence: ",
			       "%" PRIu64
			       " sampled loads found the line modified by another core (HITM).",
			       finding->nr_hitm);
	else if (finding->no_breakpoints)
		page_paragraph(
			page, INDENT "Evidence: ",
			"stalls alone, so a thread that never stalls may be missing. Breakpoints: %s.",
			finding->no_breakpoints);
	page_styled(page, STYLE_FAINT,
		    INDENT "Cache line at 0x%" PRIx64 " in pid %d; finding %016" PRIx64,
		    finding->line_address, finding->pid, finding->id);
	fputc('\n', page->out);
}
