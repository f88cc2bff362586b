// SPDX-License-Identifier: GPL-2.0-only
/* What there is to say of the account of time, and of the suspects that stayed undecided. */
#include "report/text/words.h"

const struct mw_share_words mw_words_shares[MW_NR_SHARES] = {
	[MW_SHARE_FINDINGS] = { "findings", "explained by the problems that were found" },
	[MW_SHARE_UNDECIDED] = { "undecided", "waits for memory that may be a problem" },
	[MW_SHARE_CLEARED] = { "cleared", "waits for memory that are not due to sharing" },
	[MW_SHARE_NOT_EXAMINED] = { "not examined", "the kernel, unknown addresses, pauses" },
	[MW_SHARE_OTHER] = { "other", "computing, and waits too thinly spread to matter" },
};

char *mw_words_no_account(const struct mw_report *report)
{
	if (mw_account_is_whole(&report->account) || mw_is_of_controllers(report))
		return NULL;
	return mw_format(
		"Where the CPU time went is unknown%s.",
		report->transport == MW_TRANSPORT_FILE ? ", since perf's files do not tell" : "");
}

static char *tell_kernel(double share)
{
	if (isnan(share))
		return mw_strdup("The kernel's share is unknown.");
	return mw_format("%.0f%% of the time was in the kernel.", 100 * share);
}

static char *tell_parallelism(double nr_threads)
{
	if (isnan(nr_threads))
		return mw_strdup("How many threads ran at once is unknown.");
	if (nr_threads < 1.05)
		return mw_strdup("One thread ran at a time.");
	return mw_format("%.1f threads ran at once, on average.", nr_threads);
}

char *mw_words_running(const struct mw_account *account)
{
	char *kernel = tell_kernel(account->in_kernel);
	char *threads = tell_parallelism(account->parallelism);
	char *text = mw_format("%s %s", kernel, threads);

	free(threads);
	free(kernel);
	return text;
}

char *mw_words_suspect_place(const struct mw_finding *suspect)
{
	const struct mw_finding_access *busiest = mw_busiest_access(suspect);
	char *place, *text;

	if (!busiest || suspect->object.storage || suspect->object.name)
		return mw_words_subject(suspect);
	place = mw_words_place(&busiest->location);
	text = mw_format("at %s", place);
	free(place);
	return text;
}

char *mw_words_suspect_cost(const struct mw_finding *suspect)
{
	return mw_format("%.*f%% of %s", suspect->time_share < 0.01, 100 * suspect->time_share,
			 suspect->of_load_latency ? "load latency" : "CPU time");
}

const char *mw_words_suspect_reason(const struct mw_finding *suspect)
{
	return suspect->reason ?: "the report gives no reason";
}
