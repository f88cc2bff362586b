/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the HTML report's data. The scripts in assets/ draw them. */
#ifndef MW_REPORT_HTML_PRIVATE_H
#define MW_REPORT_HTML_PRIVATE_H

#include "finding/report.h"
#include "recording/database.h"

struct json_object *html_words(const struct mw_report *report);

/* These fill @json from the recording. */
int html_points(struct json_object *json, sqlite3 *db, struct mw_error *error);
/* False if a statement failed. */
bool html_channels(struct json_object *json, sqlite3 *db);

/* Finalizes @query, and is false if it could not be prepared or a step failed. */
static inline bool html_finish(sqlite3_stmt *query)
{
	return query && sqlite3_finalize(query) == SQLITE_OK;
}

#endif
