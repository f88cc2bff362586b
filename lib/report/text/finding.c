// SPDX-License-Identifier: GPL-2.0-only
/* One finding as text: verdict and cost, the picture and the source, the fix. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/text/page_words.h"
#include "report/text/text.h"
#include "report/text/words.h"

/* A patch is not indented, so that it can be pasted or piped into patch and git. */
static void print_patch(const struct mw_printer *printer, const struct mw_fix *fix)
{
	fprintf(printer->out, "\n" MW_INDENT "Apply with `patch -p1` in %s:\n\n",
		fix->patch_directory ?: "the source's folder");
	fputs(fix->patch, printer->out);
	fputc('\n', printer->out);
}

static void print_code(const struct mw_printer *printer, const char *code)
{
	fputc('\n', printer->out);
	for (int length; *code; code += length + (code[length] == '\n')) {
		length = (int)strcspn(code, "\n");
		fprintf(printer->out, MW_INDENT "     %.*s\n", length, code);
	}
	fputc('\n', printer->out);
}

static void print_fix(const struct mw_printer *printer, const struct mw_finding *finding,
		      const struct mw_finding *previous)
{
	bool repeats = previous && mw_text_equal(finding->advice, previous->advice);
	const struct mw_fix *fix = &finding->fix;

	if (finding->advice)
		mw_print_paragraph(printer, MW_INDENT "Fix: ", "%s",
				   repeats ? "As above." : finding->advice);
	if (fix->patch && previous && mw_text_equal(fix->patch, previous->fix.patch))
		mw_print_paragraph(printer, MW_INDENT "Patch: ", "As above.");
	else if (fix->patch)
		print_patch(printer, fix);
	else if (fix->code)
		print_code(printer, fix->code);
	if (fix->no_patch)
		mw_print_paragraph(printer, MW_INDENT "No patch: ", "%s.", fix->no_patch);
}

static bool has_all_lines(const struct mw_finding *finding)
{
	mw_vec_for_each(access, &finding->accesses)
		if (!access->location.line || (access->origin.module && !access->origin.line))
			return false;
	return true;
}

static void print_footer(const struct mw_printer *printer, const struct mw_finding *finding)
{
	bool of_line = mw_kind_is_sharing(finding->kind) && finding->line_address;

	fputs(MW_INDENT, printer->out);
	if (of_line)
		mw_print_styled(printer, STYLE_FAINT, "Cache line at 0x%" PRIx64 " in ",
				finding->line_address);
	if (finding->pid)
		mw_print_styled(printer, STYLE_FAINT, "%spid %d; ", of_line ? "" : "In ",
				finding->pid);
	mw_print_styled(printer, STYLE_FAINT, "%s %016" PRIx64,
			finding->pid ? "finding" : "Finding", finding->id);
	fputc('\n', printer->out);
}

void mw_print_finding(const struct mw_printer *printer, const struct mw_finding *finding,
		      size_t number, const struct mw_finding *previous)
{
	bool shares_fix = finding->fix.same_as && previous &&
			  finding->fix.same_as == (previous->fix.same_as ?: previous->id);
	char *cost = mw_words_cost(finding);

	fputc('\n', printer->out);
	mw_print_styled(printer, STYLE_RED, "%zu. %s: %s", number, mw_words_title(finding), cost);
	fputc('\n', printer->out);
	free(cost);

	mw_print_and_free(printer, MW_INDENT, mw_words_story(finding));
	mw_print_and_free(printer, MW_INDENT "Cost: ", mw_words_lock_cost(finding));
	mw_print_and_free(printer,
			  MW_INDENT "Held by: ", mw_words_parties(finding, &finding->lock.holders));
	mw_print_and_free(printer,
			  MW_INDENT "Waiting: ", mw_words_parties(finding, &finding->lock.waiters));
	if (finding->accesses.count || finding->dram.loaders.list.count)
		fputc('\n', printer->out);
	mw_print_accesses(printer, finding);
	mw_vec_for_each(loader, &finding->dram.loaders.list)
		mw_print_and_free(printer, MW_INDENT "Loaded by: ", mw_words_loader(loader));
	if (mw_finding_no_lines(finding))
		mw_print_paragraph(printer,
				   has_all_lines(finding) ? MW_INDENT "Debug info: " :
							    MW_INDENT "No source lines: ",
				   "%s.", mw_finding_no_lines(finding));
	if (mw_finding_no_excerpt(finding))
		mw_print_paragraph(printer, MW_INDENT "No source text: ", "%s.",
				   mw_finding_no_excerpt(finding));
	fputc('\n', printer->out);
	if (shares_fix)
		mw_print_paragraph(printer, MW_INDENT "Fix: ",
				   "The change above fixes this too, and its gain counts both.");
	else
		print_fix(printer, finding, previous);
	mw_print_and_free(printer, MW_INDENT "Without a recompile: ", mw_words_repair(finding));
	if (!shares_fix)
		mw_print_and_free(printer, MW_INDENT "Gain: ", mw_words_gain(finding));
	mw_print_and_free(printer, MW_INDENT "Pages: ", mw_words_pages(finding));
	mw_print_and_free(printer, MW_INDENT "Evidence: ", mw_words_evidence(finding));
	print_footer(printer, finding);
}
