// SPDX-License-Identifier: GPL-2.0-only
/* The account of time, and the suspects that stayed undecided, as text. */
#include "report/text/text.h"
#include "report/text/words.h"

#define MAX_SUSPECTS 5

#define FIRST_LEAD "CPU time:    "
#define LATER_LEAD "             "

void mw_print_account(const struct mw_printer *printer, const struct mw_account *account)
{
	struct mw_shares percents = mw_account_percents(account);
	const char *lead = FIRST_LEAD;

	for (enum mw_share share = 0; share < MW_NR_SHARES; share++) {
		if (!percents.of[share])
			continue;
		fprintf(printer->out, "%s%3.0f%% %s: %s\n", lead, percents.of[share],
			mw_words_shares[share].label, mw_words_shares[share].meaning);
		lead = LATER_LEAD;
	}
	mw_print_and_free(printer, lead, mw_words_running(account));
}

static void print_suspect(const struct mw_printer *printer, const struct mw_finding *suspect,
			  bool with_process)
{
	char *cost = mw_words_suspect_cost(suspect), *place = mw_words_suspect_place(suspect);
	char *process = with_process ? mw_format(" (pid %d)", suspect->pid) : NULL;

	mw_print_paragraph(printer, MW_INDENT "- ", "%s, %s%s: %s.", cost, place, process ?: "",
			   mw_words_suspect_reason(suspect));
	free(process);
	free(place);
	free(cost);
}

void mw_print_suspects(const struct mw_printer *printer, const struct mw_report *report)
{
	size_t count = report->suspects.list.count;

	if (!count)
		return;
	mw_print_styled(printer, STYLE_BOLD, "\n%zu undecided suspect%s:\n", count,
			count > 1 ? "s, costliest first" : "");
	for (size_t i = 0; i < min(count, MAX_SUSPECTS); i++)
		print_suspect(printer, &report->suspects.list.items[i], report->nr_processes > 1);
	if (count > MAX_SUSPECTS)
		fprintf(printer->out, MW_INDENT "and %zu more; --format json lists them all\n",
			count - MAX_SUSPECTS);
}
