// SPDX-License-Identifier: GPL-2.0-only
/* The HTML report's sentences. The text report has the same source, so the two cannot disagree. */
#include <string.h>

#include "report/html/private.h"
#include "report/text/page_words.h"
#include "report/text/words.h"

/* Frees @text. A NULL @key appends to a list. */
static void put(struct json_object *json, const char *key, char *text)
{
	if (key)
		mw_json_put_text(json, key, text);
	else
		mw_json_append_text(json, text);
	free(text);
}

/* Takes over @paragraphs. A lead loses the padding and the colon that it has in a terminal. */
static void put_paragraphs(struct json_object *list, struct mw_paragraphs paragraphs)
{
	mw_vec_for_each(paragraph, &paragraphs.list) {
		const char *lead = paragraph->lead + strspn(paragraph->lead, " ");
		struct json_object *json = mw_json_append_object(list);

		put(json, "lead", mw_format("%.*s", (int)strcspn(lead, ":"), lead));
		mw_json_put_text(json, "text", paragraph->text);
	}
	mw_paragraphs_uninit(&paragraphs);
}

static void put_rows(struct json_object *list, const struct mw_finding *finding)
{
	struct mw_thread_rows rows = mw_words_thread_rows(finding);

	mw_vec_for_each(row, &rows.list) {
		struct json_object *json = mw_json_append_object(list);

		mw_json_put_count(json, "index", row->first - finding->accesses.items);
		mw_json_put_count(json, "threads", row->nr_threads);
		mw_json_put_text(json, "label", row->label);
	}
	mw_thread_rows_uninit(&rows);
}

/* The accesses at one place are drawn together, so only the first of them gets its callers. */
static void put_calls(struct json_object *json, const struct mw_finding *finding,
		      const struct mw_finding_access *access)
{
	struct json_object *list = mw_json_put_array(json, "callers");
	const struct mw_finding_access *first = finding->accesses.items;
	struct mw_texts paths = {};

	while (first < access && !mw_same_place(first, access))
		first++;
	if (first == access)
		paths = mw_words_callers(finding, access);
	mw_vec_for_each(path, &paths)
		put(list, NULL, *path);
	mw_vec_free(&paths);
	put(json, "origin", mw_words_origin(access->entry, &access->origin));
}

static void put_finding(struct json_object *json, const struct mw_finding *finding)
{
	struct json_object *places = mw_json_put_array(json, "places");
	struct json_object *calls = mw_json_put_array(json, "calls");
	struct json_object *loaders = mw_json_put_array(json, "loaders");

	mw_json_put_text(json, "title", mw_words_title(finding));
	put(json, "subject", mw_words_subject(finding));
	put(json, "cost", mw_words_cost(finding));
	put(json, "story", mw_words_story(finding));
	put(json, "evidence", mw_words_evidence(finding));
	put(json, "repair", mw_words_repair(finding));
	put(json, "pages", mw_words_pages(finding));
	put(json, "lock", mw_words_lock_cost(finding));
	put(json, "holders", mw_words_parties(finding, &finding->lock.holders));
	put(json, "waiters", mw_words_parties(finding, &finding->lock.waiters));
	put(json, "threads", mw_words_threads(finding));
	put_rows(mw_json_put_array(json, "rows"), finding);
	mw_vec_for_each(access, &finding->accesses) {
		put(places, NULL, mw_words_place(&access->location));
		put_calls(mw_json_append_object(calls), finding, access);
	}
	mw_vec_for_each(loader, &finding->dram.loaders.list)
		put(loaders, NULL, mw_words_loader(loader));
}

static void put_account(struct json_object *json, const struct mw_report *report)
{
	struct json_object *list = mw_json_put_array(json, "shares");
	struct mw_shares percents;

	if (!mw_account_is_whole(&report->account)) {
		put(json, "text", mw_words_no_account(report));
		return;
	}
	percents = mw_account_percents(&report->account);
	for (enum mw_share share = 0; share < MW_NR_SHARES; share++) {
		struct json_object *item = mw_json_append_object(list);

		mw_json_put_text(item, "key", mw_share_names[share]);
		mw_json_put_text(item, "label", mw_words_shares[share].label);
		mw_json_put_text(item, "meaning", mw_words_shares[share].meaning);
		mw_json_put_number(item, "percent", percents.of[share]);
	}
	put(json, "text", mw_words_running(&report->account));
	put_paragraphs(mw_json_put_array(json, "kernel"), mw_words_kernel_time(report));
}

static void put_suspect(struct json_object *json, const struct mw_finding *suspect)
{
	put(json, "place", mw_words_suspect_place(suspect));
	put(json, "cost", mw_words_suspect_cost(suspect));
	mw_json_put_text(json, "reason", mw_words_suspect_reason(suspect));
}

struct json_object *html_words(const struct mw_report *report)
{
	struct json_object *json = mw_json_new(), *findings = mw_json_put_array(json, "findings");
	struct json_object *suspects = mw_json_put_array(json, "suspects");

	put_account(mw_json_put_object(json, "account"), report);
	put(json, "target", mw_words_target(report));
	put_paragraphs(mw_json_put_array(json, "verdict"), mw_words_verdict(report));
	put_paragraphs(mw_json_put_array(json, "repairs"), mw_words_repairs(report));
	put_paragraphs(mw_json_put_array(json, "method"), mw_words_method(report));
	mw_vec_for_each(finding, &report->findings.list)
		put_finding(mw_json_append_object(findings), finding);
	mw_vec_for_each(suspect, &report->suspects.list)
		put_suspect(mw_json_append_object(suspects), suspect);
	return json;
}
