/* SPDX-License-Identifier: GPL-2.0-only */
/* Reports on repairs. docs/repair.md describes their JSON. */
#ifndef MW_REPORT_REPAIR_H
#define MW_REPORT_REPAIR_H

#include "report/report.h"

/* Whether two findings or measurements, of any runs of one build, have code and data in common. */
bool mw_findings_share_an_access(struct json_object *a, struct json_object *b);

/* The result of `fix --numa`. */
void mw_moves_text(FILE *out, struct json_object *result);

#endif
