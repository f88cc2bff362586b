/* SPDX-License-Identifier: GPL-2.0-only */
/* The caller checks @out for write errors. docs/reports.md describes the formats. */
#ifndef MW_REPORT_REPORT_H
#define MW_REPORT_REPORT_H

#include <stdio.h>

#include "base/json.h"
#include "engine/doctor.h"
#include "engine/engine.h"

#define MW_JSON_SCHEMA 1

void mw_report_text(FILE *out, const struct mw_summary *summary, bool colour);
void mw_report_json(FILE *out, const struct mw_summary *summary);
/* One of the two, as a string to free. */
char *mw_report(const struct mw_summary *summary, bool json, bool colour);

/* Fills @json as an item of the report's findings. */
void mw_finding_json(struct json_object *json, const struct mw_finding *finding,
		     const struct mw_summary *summary);
/* Its cost, read back from that. */
double mw_finding_json_share(struct json_object *json);
/* Adds a key for each field. */
void mw_workload_json(struct json_object *json, const struct mw_workload *workload);

/* One line, for announcing a finding while the target runs. Free it. */
char *mw_finding_headline(const struct mw_finding *finding);

void mw_checkup_text(FILE *out, const struct mw_checkup *checkup);
void mw_checkup_json(FILE *out, const struct mw_checkup *checkup);

#endif
