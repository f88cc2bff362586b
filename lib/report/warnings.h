/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPORT_WARNINGS_H
#define MW_REPORT_WARNINGS_H

#include "report/page.h"

/* A paragraph for each of @parent's warnings. */
static inline void page_warnings(const struct page *page, const char *lead,
				 struct json_object *parent)
{
	struct json_object *warnings = mw_json_member(parent, "warnings", json_type_array);

	for (size_t i = 0; i < mw_json_length(parent, "warnings"); i++) {
		struct json_object *warning = json_object_array_get_idx(warnings, i);

		if (json_object_is_type(warning, json_type_string))
			page_paragraph(page, lead, "%s", json_object_get_string(warning));
	}
}

#endif
