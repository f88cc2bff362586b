// SPDX-License-Identifier: GPL-2.0-only
#include "report/text/text.h"
#include "report/text/words.h"

/* Takes over @paragraphs. */
static void print_paragraphs(const struct mw_printer *printer, struct mw_paragraphs paragraphs)
{
	mw_vec_for_each(paragraph, &paragraphs.list)
		mw_print_paragraph(printer, paragraph->lead, "%s", paragraph->text);
	mw_paragraphs_uninit(&paragraphs);
}

/* Those that one change fixes follow the costliest of them, and keep the numbers of their ranks. */
static void print_findings(const struct mw_printer *printer, const struct mw_findings *findings)
{
	const struct mw_finding *first = findings->list.items, *previous = NULL;

	mw_vec_for_each(lead, &findings->list) {
		mw_vec_for_each(finding, &findings->list) {
			if (mw_finding_lead(findings, finding) != lead)
				continue;
			mw_print_finding(printer, finding, finding - first + 1, previous);
			previous = finding;
		}
	}
}

void mw_print_report(const struct mw_printer *printer, const struct mw_report *report)
{
	size_t count = report->findings.list.count;
	char *target = mw_words_target(report);

	mw_print_styled(printer, STYLE_BOLD, "%s", report->name ?: "");
	if (report->pid)
		fprintf(printer->out, " (pid %d)", report->pid);
	fprintf(printer->out, ": %s\n", target);
	free(target);
	print_paragraphs(printer, mw_words_verdict(report));
	if (mw_account_is_whole(&report->account)) {
		fputc('\n', printer->out);
		mw_print_account(printer, &report->account);
		print_paragraphs(printer, mw_words_kernel_time(report));
		fputs(count ? "\n" : "", printer->out);
	}
	mw_print_and_free(printer, "", mw_words_no_account(report));
	if (count)
		fprintf(printer->out, "%zu finding%s:\n", count,
			count > 1 ? "s, costliest first" : "");
	print_findings(printer, &report->findings);
	mw_print_suspects(printer, report);
	mw_print_controllers(printer, report);
	if (report->repairs.count)
		fputc('\n', printer->out);
	print_paragraphs(printer, mw_words_repairs(report));
	fputc('\n', printer->out);
	print_paragraphs(printer, mw_words_method(report));
	if (report->gate.result)
		mw_print_styled(printer, STYLE_BOLD, "Gate:        %s\n",
				mw_gate_result_names[report->gate.result]);
}
