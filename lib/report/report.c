// SPDX-License-Identifier: GPL-2.0-only
#include "report/report.h"

char *mw_report(const struct mw_summary *summary, bool json, bool colour)
{
	size_t size;
	char *text;
	FILE *out = mw_must(open_memstream(&text, &size));

	if (json)
		mw_report_json(out, summary);
	else
		mw_report_text(out, summary, colour);
	fclose(out);
	return text;
}
