/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one writer and the one reader of a report's JSON, which docs/reports.md describes. Programs rely
 * on its keys: add to them, and never change them. What was not measured is null.
 */
#ifndef MW_REPORT_JSON_JSON_H
#define MW_REPORT_JSON_JSON_H

#include "base/codec.h"
#include "finding/report.h"

#define MW_JSON_SCHEMA 1
#define MW_REPORT_REMEDY "make one with: memwatchctl run --output REPORT.json -- COMMAND"

/* What was read is written back as it was, with any keys of other versions, but for later changes. */
struct json_object *mw_report_to_json(const struct mw_report *report);
struct json_object *mw_finding_to_json(const struct mw_finding *finding);

/*
 * These keep a reference to @json, which must have been defused and must not change afterwards. On
 * failure they leave nothing to free.
 */
int mw_report_from_json(struct mw_report *report, struct json_object *json, struct mw_error *why);
int mw_finding_from_json(struct mw_finding *finding, struct json_object *json,
			 struct mw_error *why);

/* A copy is what saving and reading would give, so its figures are rounded. */
void mw_report_copy(struct mw_report *copy, const struct mw_report *report);
void mw_finding_copy(struct mw_finding *copy, const struct mw_finding *finding);

/* For other documents that hold these. */
extern const char *const mw_level_names[MW_NR_LEVELS];
void mw_code_location(struct mw_codec codec, struct mw_location *location);
void mw_code_finding(struct mw_codec codec, struct mw_finding *finding);
void mw_code_measurement(struct mw_codec codec, struct mw_finding *measurement);
void mw_code_suspect(struct mw_codec codec, struct mw_finding *suspect);
void mw_code_remapping(struct mw_codec codec, struct mw_remapping *remapping);
/* The members of an account, in the object at @codec. */
void mw_code_account(struct mw_codec codec, struct mw_account *account);
void mw_code_metric(struct mw_codec codec, struct mw_metrics *metrics, enum mw_metric metric);
/* Only the metrics that memory controllers give. */
void mw_code_dram_load(struct mw_codec codec, struct mw_metrics *metrics);
/* The member "gate" of @codec. */
void mw_code_gate(struct mw_codec codec, struct mw_gate *gate);

#endif
