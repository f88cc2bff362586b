// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "recording/page.h"

int mw_page_write(FILE *out, struct json_object *report, sqlite3 *db, struct mw_error *error)
{
	return mw_fail(error, -ENOSYS, "the HTML report is not built yet");
}
