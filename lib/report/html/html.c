// SPDX-License-Identifier: GPL-2.0-only
/* The HTML report: the files of assets/, with the report and the recording's digest as one JSON value. */
#include <errno.h>
#include <inttypes.h>
#include <json-c/json_visit.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/embed.h"
#include "report/html/html.h"
#include "report/html/private.h"
#include "report/json/json.h"
#include "report/profile/profile.h"

#define MAX_TABLE_ROWS 3000

MW_EMBED(mw_html_body, "lib/report/html/assets/body.html");
MW_EMBED(mw_html_style, "lib/report/html/assets/style.css");
MW_EMBED(mw_html_dom, "lib/report/html/assets/dom.js");
MW_EMBED(mw_html_chart, "lib/report/html/assets/chart.js");
MW_EMBED(mw_html_table, "lib/report/html/assets/table.js");
MW_EMBED(mw_html_line, "lib/report/html/assets/line.js");
MW_EMBED(mw_html_findings, "lib/report/html/assets/findings.js");
MW_EMBED(mw_html_account, "lib/report/html/assets/account.js");
MW_EMBED(mw_html_filter, "lib/report/html/assets/filter.js");
MW_EMBED(mw_html_bands, "lib/report/html/assets/bands.js");
MW_EMBED(mw_html_plot, "lib/report/html/assets/plot.js");
MW_EMBED(mw_html_diagram, "lib/report/html/assets/diagram.js");
MW_EMBED(mw_html_profile, "lib/report/html/assets/profile.js");
MW_EMBED(mw_html_communication, "lib/report/html/assets/communication.js");
MW_EMBED(mw_html_controllers, "lib/report/html/assets/controllers.js");
MW_EMBED(mw_html_machine, "lib/report/html/assets/machine.js");
MW_EMBED(mw_html_main, "lib/report/html/assets/main.js");

static const char *const scripts[] = {
	mw_html_dom,	     mw_html_chart,   mw_html_table,   mw_html_line,
	mw_html_findings,    mw_html_account, mw_html_filter,  mw_html_bands,
	mw_html_plot,	     mw_html_diagram, mw_html_profile, mw_html_communication,
	mw_html_controllers, mw_html_machine, mw_html_main,
};

static int add_recording(struct json_object *data, const struct mw_report *report, sqlite3 *db,
			 struct mw_error *error)
{
	const struct mw_profile_query query = {
		.views = 1U << MW_VIEW_FUNCTION | 1U << MW_VIEW_OBJECT | 1U << MW_VIEW_USE |
			 1U << MW_VIEW_COMMUNICATION,
		.max_rows = MAX_TABLE_ROWS,
		.report = report,
	};
	struct mw_profile *profile = mw_profile_read(db, &query, error);

	if (!profile)
		return -EIO;
	mw_json_put(data, "profile", mw_profile_json(profile, report, true));
	mw_profile_free(profile);
	return html_points(data, db, error)    ?:
		       html_channels(data, db) ? 0 :
						 mw_recording_fail(db, error);
}

/* json-c writes a number as a saved report spelt it, and accepts some that browsers refuse, such as NaN. */
static int print_number(struct json_object *json, struct printbuf *to, int level, int flags)
{
	double number = json_object_get_double(json);

	return isfinite(number) ? sprintbuf(to, "%.15g", number) : sprintbuf(to, "null");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): json-c gives the type. */
static int respell(struct json_object *json, int flags, struct json_object *parent, const char *key,
		   size_t *index, void *unused)
{
	if (json_object_is_type(json, json_type_double))
		json_object_set_serializer(json, print_number, NULL, NULL);
	return JSON_C_VISIT_RETURN_CONTINUE;
}

/* Every '<' is escaped, so that no name can end the element. In JSON it occurs only within strings. */
static void print_data(FILE *out, struct json_object *data)
{
	json_c_visit(data, 0, respell, NULL);
	fputs("<script id=\"data\" type=\"application/json\">", out);
	for (const char *text = mw_json_line(data); *text; text++)
		if (*text == '<')
			fputs("\\u003c", out);
		else
			fputc(*text, out);
	fputs("</script>\n", out);
}

/* Only scripts that carry the random @nonce may run, and no name from the target can have guessed it. */
static void print_head(FILE *out, const char *nonce)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n", out);
	fputs("<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; ", out);
	fputs("base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; ", out);
	fprintf(out, "style-src 'nonce-%s'; script-src 'nonce-%s'\">\n", nonce, nonce);
	fputs("<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n", out);
	fprintf(out, "<title>memwatch</title>\n<style nonce=\"%s\">\n%s</style>\n", nonce,
		mw_html_style);
}

static int print_html(FILE *out, struct json_object *data, struct mw_error *error)
{
	uint64_t secret[2];
	char nonce[2 * sizeof(secret) + 1];

	if (getentropy(secret, sizeof(secret)))
		return mw_fail(error, -errno,
			       "the HTML report needs a random number: %s; allow getrandom",
			       strerror(errno));
	snprintf(nonce, sizeof(nonce), "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
	print_head(out, nonce);
	fputs(mw_html_body, out);
	print_data(out, data);
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		fprintf(out, "<script nonce=\"%s\">\n%s</script>\n", nonce, scripts[i]);
	fputs("</html>\n", out);
	return 0;
}

int mw_html_write(FILE *out, const struct mw_report *report, sqlite3 *db, struct mw_error *error)
{
	struct json_object *data = mw_json_new();
	int err = db ? add_recording(data, report, db, error) : 0;

	/* The run may not be repeatable, so its findings are written even without the samples. */
	if (err) {
		json_object_put(data);
		data = mw_json_new();
		mw_json_put_defused(data, "damage", error->text);
	}
	mw_json_put(data, "report", mw_report_to_json(report));
	mw_json_put(data, "words", html_words(report));
	err = print_html(out, data, error) ?: err;
	json_object_put(data);
	return err;
}

int mw_html_write_machine(FILE *out, const struct mw_calibration *calibration,
			  struct mw_error *error)
{
	struct json_object *data = mw_json_new();
	int err;

	mw_json_put(data, "machine", mw_calibration_to_json(calibration));
	err = print_html(out, data, error);
	json_object_put(data);
	return err;
}
