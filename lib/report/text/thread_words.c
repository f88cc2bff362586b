// SPDX-License-Identifier: GPL-2.0-only
/* A finding's threads by name, and a lock's holders and waiters. */
#include <string.h>

#include "base/text.h"
#include "report/text/words.h"

/* Two rows show contention better than one. */
#define MIN_THREADS_IN_ROW 3
#define MAX_LISTED_TIDS 4
#define MAX_LISTED_GROUPS 4
#define DOMINANT_SHARE 0.7

/* A thread that was never named has its process's name. */
static const char *own_name(const struct mw_finding *finding, const char *thread)
{
	return mw_text_equal(thread, finding->process_name) ? NULL : thread;
}

/* The length of a name without the number that tells a pool's threads apart. */
static int stem_of(const char *name)
{
	int length = name ? (int)strlen(name) : 0;

	while (length > 1 && strchr("0123456789-_#:/. ", name[length - 1]))
		length--;
	return length;
}

static bool are_of_one_pool(const char *a, const char *b)
{
	return stem_of(a) == stem_of(b) && (!stem_of(a) || !strncmp(a, b, stem_of(a)));
}

static struct mw_thread_rows one_row_each(const struct mw_finding *finding)
{
	struct mw_thread_rows rows = {};

	mw_vec_for_each(access, &finding->accesses) {
		struct mw_thread_row *row = NULL;

		mw_vec_for_each(known, &rows.list)
			row = known->first->tid == access->tid ? known : row;
		if (!row) {
			row = mw_vec_push(&rows.list);
			*row = (struct mw_thread_row){ .first = access, .nr_threads = 1 };
		}
		/* A saved report can give any offset. */
		*(access->write ? &row->writes : &row->reads) |=
			mw_byte_mask(access->offset % MW_MAX_LINE_SIZE, access->size);
	}
	return rows;
}

static bool do_the_same(const struct mw_thread_row *a, const struct mw_thread_row *b)
{
	return a->writes == b->writes && (a->reads | a->writes) == (b->reads | b->writes) &&
	       are_of_one_pool(a->first->thread, b->first->thread);
}

static char *label_of(const struct mw_finding *finding, const struct mw_thread_row *row)
{
	const char *name = own_name(finding, row->first->thread);

	if (row->nr_threads == 1)
		return name ? mw_strdup(name) : mw_format("tid %d", row->first->tid);
	return name ? mw_format("%zu x %.*s", row->nr_threads, stem_of(name), name) :
		      mw_format("%zu threads", row->nr_threads);
}

struct mw_thread_rows mw_words_thread_rows(const struct mw_finding *finding)
{
	struct mw_thread_rows each = one_row_each(finding), rows = {};

	mw_vec_for_each(row, &each.list) {
		size_t nr_alike = 0, nr_before = 0;

		mw_vec_for_each(other, &each.list) {
			nr_alike += do_the_same(row, other);
			nr_before += other < row && do_the_same(row, other);
		}
		row->nr_threads = nr_alike >= MIN_THREADS_IN_ROW ? nr_alike : 1;
		if (row->nr_threads > 1 && nr_before)
			continue;
		row->label = label_of(finding, row);
		*mw_vec_push(&rows.list) = *row;
	}
	mw_vec_free(&each.list);
	return rows;
}

void mw_thread_rows_uninit(struct mw_thread_rows *rows)
{
	mw_vec_for_each(row, &rows->list)
		free(row->label);
	mw_vec_free(&rows->list);
}

/* One thread of a pool that holds a lock much longer than the rest must stand out. */
static bool are_alike(const struct mw_party *a, const struct mw_party *b)
{
	return are_of_one_pool(a->thread, b->thread) && mw_text_equal(a->place, b->place) &&
	       (a->share > DOMINANT_SHARE) == (b->share > DOMINANT_SHARE);
}

/* Of all parties that are like @first. Returns their share. */
static double tell_group(FILE *out, const struct mw_finding *finding,
			 const struct mw_parties *parties, const struct mw_party *first)
{
	const char *name = own_name(finding, first->thread);
	size_t count = 0, nr_told = 0;
	double share = 0;

	mw_vec_for_each(party, &parties->list) {
		count += are_alike(party, first);
		share += are_alike(party, first) ? party->share : 0;
	}
	if (name)
		fprintf(out, "%.*s (", count > 1 ? stem_of(name) : (int)strlen(name), name);
	if (count > MAX_LISTED_TIDS)
		fprintf(out, "%zu threads", count);
	mw_vec_for_each(party, &parties->list)
		if (count <= MAX_LISTED_TIDS && are_alike(party, first))
			fprintf(out, "%s%d",
				nr_told++ ? ", " :
				count > 1 ? "tids " :
					    "tid ",
				party->tid);
	fputs(name ? ")" : "", out);
	return share;
}

static bool is_first_of_group(const struct mw_parties *parties, const struct mw_party *party)
{
	for (const struct mw_party *earlier = parties->list.items; earlier < party; earlier++)
		if (are_alike(earlier, party))
			return false;
	return true;
}

char *mw_words_parties(const struct mw_finding *finding, const struct mw_parties *parties)
{
	size_t length, nr_groups = 0;
	char *text = NULL;
	FILE *out;

	if (!parties->list.count)
		return NULL;
	out = mw_must(open_memstream(&text, &length));
	mw_vec_for_each(party, &parties->list) {
		double share;

		if (!is_first_of_group(parties, party) || nr_groups++ > MAX_LISTED_GROUPS)
			continue;
		fputs(nr_groups > 1 ? "; " : "", out);
		if (nr_groups > MAX_LISTED_GROUPS) {
			fputs("and others", out);
			continue;
		}
		share = tell_group(out, finding, parties, party);
		if (party->place)
			fprintf(out, " at %s, %.0f%%", party->place, 100 * share);
	}
	fputc('.', out);
	fclose(out);
	return mw_must(text);
}

char *mw_words_threads(const struct mw_finding *finding)
{
	struct mw_thread_rows rows = one_row_each(finding);
	struct mw_parties threads = {};
	bool has_names = false;
	char *text;

	mw_vec_for_each(row, &rows.list) {
		*mw_vec_push(&threads.list) =
			(struct mw_party){ .tid = row->first->tid, .thread = row->first->thread };
		has_names |= own_name(finding, row->first->thread) != NULL;
	}
	text = has_names ? mw_words_parties(finding, &threads) : NULL;
	mw_vec_free(&threads.list);
	mw_vec_free(&rows.list);
	return text;
}
