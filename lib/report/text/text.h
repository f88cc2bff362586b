/* SPDX-License-Identifier: GPL-2.0-only */
/* The text report. */
#ifndef MW_REPORT_TEXT_TEXT_H
#define MW_REPORT_TEXT_TEXT_H

#include "report/text/printer.h"

void mw_print_report(const struct mw_printer *printer, const struct mw_report *report);
/* @number counts from 1. Advice that the @previous finding had too is not repeated; that may be NULL. */
void mw_print_finding(const struct mw_printer *printer, const struct mw_finding *finding,
		      size_t number, const struct mw_finding *previous);
/* Who uses the memory, and how. For a cache line that begins with its picture. */
void mw_print_accesses(const struct mw_printer *printer, const struct mw_finding *finding);
/* It has to be whole. A share that rounds to nothing is left out. */
void mw_print_account(const struct mw_printer *printer, const struct mw_account *account);
void mw_print_suspects(const struct mw_printer *printer, const struct mw_report *report);
void mw_print_controllers(const struct mw_printer *printer, const struct mw_report *report);

#endif
