/* SPDX-License-Identifier: GPL-2.0-only */
/* The caller checks @out for write errors. docs/reports.md describes the formats. */
#ifndef MW_REPORT_REPORT_H
#define MW_REPORT_REPORT_H

#include <stdio.h>

#include "engine/doctor.h"
#include "engine/engine.h"

void mw_report_text(FILE *out, const struct mw_summary *summary, bool colour);
void mw_report_json(FILE *out, const struct mw_summary *summary);

/* One line, for announcing a finding while the target runs. */
void mw_report_headline(FILE *out, const struct mw_finding *finding);

void mw_checkup_text(FILE *out, const struct mw_checkup *checkup);
void mw_checkup_json(FILE *out, const struct mw_checkup *checkup);

#endif
