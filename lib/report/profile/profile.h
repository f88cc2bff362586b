/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording's samples, added up by function, object, thread and so on. */
#ifndef MW_REPORT_PROFILE_PROFILE_H
#define MW_REPORT_PROFILE_PROFILE_H

#include <sys/types.h>

#include "recording/database.h"
#include "report/text/printer.h"

enum mw_view {
	MW_VIEW_FUNCTION,
	MW_VIEW_OBJECT,
	MW_VIEW_USE,
	MW_VIEW_THREAD,
	MW_VIEW_LEVEL,
	MW_VIEW_CALLER,
	MW_VIEW_COMMUNICATION,
	MW_NR_VIEWS,
};

/**
 * struct mw_profile_query - what to add up; all zeroes but @views takes everything
 * @views: one bit per enum mw_view
 * @function: with @object, a shell pattern
 * @max_rows: for each view
 * @report: of the same recording, which tells what its sampler could not see; may be NULL
 */
struct mw_profile_query {
	unsigned int views;
	const char *function;
	const char *object;
	pid_t tid;
	size_t max_rows;
	const struct mw_report *report;
};

struct mw_profile;

const char *mw_view_name(enum mw_view view);

/* Gives NULL on failure. @query must outlive the profile. */
struct mw_profile *mw_profile_read(sqlite3 *db, const struct mw_profile_query *query,
				   struct mw_error *error);
void mw_profile_free(struct mw_profile *profile);

/*
 * docs/profiles.md describes the keys. The @brief form is for the HTML report: it stays within about
 * 1.5 MB, and its rows have only the keys that are shown there.
 */
struct json_object *mw_profile_json(const struct mw_profile *profile,
				    const struct mw_report *report, bool brief);
/* @report, of the same recording, supplies the heading and the warnings. */
void mw_profile_print(const struct mw_printer *printer, const struct mw_profile *profile,
		      const struct mw_report *report);

#endif
