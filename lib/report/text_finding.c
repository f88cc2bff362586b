// SPDX-License-Identifier: GPL-2.0-only
/* One finding as text: verdict and cost, the line byte by byte, the source, the fix. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/advice.h"
#include "report/page.h"

#define INDENT "   "
#define MAX_THREAD_ROWS 8
#define MAX_SOURCE_ROWS 12
#define MAX_EXCERPT 72
/* Debug info may name any file, so reading one has to end. */
#define MAX_SOURCE_BYTES (16 << 20)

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

	if (object->name)
		return mw_format("the global `%s` (%" PRIu64 " bytes)", object->name, object->size);
	return mw_strdup(places[object->storage]);
}

static char *describe_location(const struct mw_location *location)
{
	const char *in = location->function ? " in " : "", *function = location->function ?: "";

	if (location->file && location->line)
		return mw_format("%s:%u%s%s", mw_path_name(location->file), location->line, in,
				 function);
	if (location->module)
		return mw_format("%s+0x%" PRIx64 "%s%s", location->module, location->module_offset,
				 in, function);
	return mw_format("JIT code at 0x%" PRIx64, location->module_offset);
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

static void print_thread_row(const struct page *page, const struct mw_finding *finding, pid_t tid)
{
	uint64_t reads = 0, writes = 0;

	mw_vec_for_each(access, &finding->accesses)
		if (access->tid == tid)
			*(access->write ? &writes : &reads) |=
				mw_byte_mask(access->offset, access->size);

	fprintf(page->out, INDENT "tid %-8d ", tid);
	for (unsigned int byte = 0; byte < MW_LINE_SIZE; byte++) {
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
static void print_picture(const struct page *page, const struct mw_finding *finding)
{
	unsigned int nr_threads = 0;
	pid_t tid = 0;

	fprintf(page->out, INDENT "%-13s", "byte");
	for (unsigned int byte = 0; byte < MW_LINE_SIZE; byte += 8)
		fprintf(page->out, "%-*u", byte + 8 < MW_LINE_SIZE ? 8 : 0, byte);
	fputc('\n', page->out);

	mw_vec_for_each(access, &finding->accesses) {
		if (access->tid != tid && nr_threads++ < MAX_THREAD_ROWS)
			print_thread_row(page, finding, access->tid);
		tid = access->tid;
	}
	if (nr_threads > MAX_THREAD_ROWS)
		fprintf(page->out, INDENT "and %u more threads\n", nr_threads - MAX_THREAD_ROWS);
	fprintf(page->out, INDENT "%13sW written   r only read%s%s\n", "",
		finding->watched ? "   . not in use" : "",
		~finding->watched ? "   ? not seen" : "");
}

/* False if the source is not to be had. */
static bool read_excerpt(const struct mw_location *location, char excerpt[MAX_EXCERPT + 1])
{
	int fd = location->file && location->line ? mw_open_regular("%s", location->file) : -1;
	unsigned int line = 1, length = 0;
	FILE *source;
	int c;

	if (fd < 0)
		return false;
	source = mw_must(fdopen(fd, "r"));
	for (long read = 0;
	     line <= location->line && read < MAX_SOURCE_BYTES && (c = getc(source)) != EOF;
	     read++) {
		if (c == '\n')
			line++;
		else if (line == location->line && length < MAX_EXCERPT && c != '\r' &&
			 (length || (c != ' ' && c != '\t')))
			excerpt[length++] = (char)c;
	}
	fclose(source);
	excerpt[length] = '\0';
	mw_text_defuse(excerpt);
	return length;
}

/* Everything that one source line does to the cache line. */
struct source_row {
	const struct mw_finding_access *first;
	uint64_t reads;
	uint64_t writes;
	uint64_t nr_samples;
};

static void print_source_row(const struct page *page, const struct mw_finding *finding,
			     const struct source_row *row)
{
	const struct mw_location *location = &row->first->location;
	char *place = describe_location(location), *writes = mw_format_bytes(row->writes);
	char *reads = mw_format_bytes(row->reads & ~row->writes), excerpt[MAX_EXCERPT + 1];
	const char *variable =
		finding->scope == MW_SCOPE_INTER_OBJECT ? row->first->variable : NULL;

	fputs(INDENT, page->out);
	page_styled(page, STYLE_BOLD, "%s", place);
	if (location->via)
		fprintf(page->out, ", through %s", location->via);
	fputc('\n', page->out);
	if (read_excerpt(location, excerpt))
		fprintf(page->out, INDENT "  | %s\n", excerpt);
	page_paragraph(page, INDENT "  ", "%s%s%s%s%s%s%s%s", *writes ? "writes bytes " : "",
		       writes, *writes && *reads ? " and " : "", *reads ? "reads bytes " : "",
		       reads, variable ? " (" : "", variable ?: "", variable ? ")" : "");
	free(place);
	free(writes);
	free(reads);
}

static int most_sampled_first(const void *left, const void *right)
{
	const struct source_row *a = left, *b = right;

	return mw_compare(b->nr_samples, a->nr_samples) ?: mw_compare(a->first, b->first);
}

static void print_sources(const struct page *page, const struct mw_finding *finding)
{
	MW_DECLARE_VEC(struct source_row) rows = {};
	bool any_line = false, any_file = false;

	mw_vec_for_each(access, &finding->accesses) {
		struct source_row *row = NULL;

		mw_vec_for_each(known, &rows)
			if (mw_same_source(&known->first->location, &access->location) &&
			    mw_text_equal(known->first->variable, access->variable))
				row = known;
		if (!row) {
			row = mw_vec_push(&rows);
			row->first = access;
		}
		*(access->write ? &row->writes : &row->reads) |=
			mw_byte_mask(access->offset, access->size);
		row->nr_samples += access->nr_samples;
		any_line |= access->location.line > 0;
		any_file |= access->location.module != NULL;
	}

	mw_vec_sort(&rows, most_sampled_first);
	for (size_t i = 0; i < min(rows.count, MAX_SOURCE_ROWS); i++)
		print_source_row(page, finding, &rows.items[i]);
	if (rows.count > MAX_SOURCE_ROWS)
		fprintf(page->out, INDENT "and %zu more places; --format json lists them all\n",
			rows.count - MAX_SOURCE_ROWS);
	if (any_file && !any_line)
		fputs(INDENT "For source lines, build with -g or install the debug symbols.\n",
		      page->out);
	mw_vec_free(&rows);
}

void page_finding(const struct page *page, const struct mw_finding *finding, unsigned int number,
		  const char *whole)
{
	char *object = describe_object(&finding->object);

	fputc('\n', page->out);
	page_styled(page, STYLE_RED, "%u. %s: up to %.0f%% of %s", number,
		    verdicts[finding->kind].title, 100 * finding->time_share, whole);
	fputc('\n', page->out);
	page_paragraph(page, INDENT, "%s, in %s.%s", verdicts[finding->kind].meaning, object,
		       finding->many_lines ? " This is one of several such lines." : "");
	free(object);

	fputc('\n', page->out);
	print_picture(page, finding);
	fputc('\n', page->out);
	print_sources(page, finding);
	fputc('\n', page->out);
	page_paragraph(page, INDENT "Fix: ", "%s", finding->advice);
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
