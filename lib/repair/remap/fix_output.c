// SPDX-License-Identifier: GPL-2.0-only
/* The results of `fix --sharing` and `fix --undo`, as JSON and as text. */
#include <inttypes.h>

#include "repair/remap/fix.h"
#include "report/json/json.h"
#include "report/text/printer.h"
#include "report/text/words.h"

struct json_object *mw_sharing_undo_json(const struct mw_sharing_repair *repair)
{
	static const char *const states[] = {
		[MW_REMAP_NEVER_MADE] = "none",
		[MW_REMAP_WAS_IN_PLACE] = "in_place",
		[MW_REMAP_HAD_ENDED] = "ended",
	};
	struct json_object *root = mw_live_repair_json(repair->live);
	struct mw_remapping remapping = repair->remapping;

	mw_json_put_text(root, "earlier_repair", states[repair->state]);
	mw_code_remapping(mw_codec_object_if(mw_codec_writer(root), "remap", repair->has_remapping),
			  &remapping);
	return root;
}

struct json_object *mw_sharing_repair_json(const struct mw_sharing_repair *repair)
{
	struct json_object *root = mw_sharing_undo_json(repair), *findings;

	if (repair->state == MW_REMAP_WAS_IN_PLACE) {
		mw_json_put_null(root, "findings");
		return root;
	}
	findings = mw_json_put_array(root, "findings");
	mw_vec_for_each(finding, &repair->findings)
		json_object_array_add(findings, mw_finding_to_json(*finding));
	return root;
}

static void print_finding(const struct mw_printer *printer, const struct mw_finding *finding)
{
	const struct mw_gain *gain = &finding->gain;

	mw_print_and_free(printer, "", mw_words_headline(finding));
	if (!finding->repair.live) {
		mw_print_paragraph(printer, MW_INDENT "Left: ", "%s.", finding->repair.live_reason);
		return;
	}
	if (finding->kind == MW_MIXED_SHARING)
		mw_print_paragraph(printer, MW_INDENT "Left: ", "the bytes that are truly shared.");
	if (gain->high)
		mw_print_paragraph(
			printer, MW_INDENT "Predicted: ",
			"%.2f times as fast (%.2f to %.2f), for the whole process and a fix in the source.",
			gain->expected, gain->low, gain->high);
	else if (gain->lack)
		mw_print_paragraph(printer, MW_INDENT "Predicted: ", "unavailable: %s.",
				   gain->lack);
}

static void print_sentence(const struct mw_printer *printer, const char *lead, char *text)
{
	if (text)
		mw_print_paragraph(printer, lead, "%s.", text);
	free(text);
}

static void print_figures(const struct mw_printer *printer, const char *lead,
			  const struct mw_remapping *remapping)
{
	print_sentence(printer, lead, mw_words_remapped(remapping));
	print_sentence(printer, "Measured: ", mw_words_measured_gain(remapping));
}

static void print_verdict(const struct mw_printer *printer, const struct mw_sharing_repair *repair)
{
	const struct mw_remapping *remapping = &repair->remapping;
	bool dry_run = repair->live->dry_run;

	if (!dry_run)
		print_figures(printer, remapping->kept ? "Remapped: " : "Tried:    ", remapping);
	if (remapping->kept)
		mw_print_paragraph(
			printer, "",
			"The repair helps, and is kept. To end it: memwatchctl fix %d --undo",
			repair->live->pid);
	else if (remapping->reason)
		mw_print_paragraph(printer, "", "It %s repaired: %s.",
				   dry_run ? "would not be" : "was not", remapping->reason);
	else
		mw_print_paragraph(
			printer, "",
			"Nothing that can be checked beforehand stands in the way of a repair. Nothing was changed.");
}

static void print_rollbacks(FILE *out, const struct mw_remapping *remapping)
{
	fprintf(out, "Roll-backs: %" PRIu64 " in all\n", remapping->nr_rollbacks);
}

void mw_sharing_repair_text(FILE *out, const struct mw_sharing_repair *repair)
{
	const struct mw_printer printer = { out, false };
	pid_t pid = repair->live->pid;

	if (repair->state == MW_REMAP_WAS_IN_PLACE) {
		mw_print_paragraph(
			&printer, "",
			"Process %d has a repair in place already, so it was not watched. To end that: memwatchctl fix %d --undo",
			pid, pid);
		print_rollbacks(out, &repair->remapping);
		return;
	}
	mw_vec_for_each(finding, &repair->findings)
		print_finding(&printer, *finding);
	if (repair->has_remapping)
		print_verdict(&printer, repair);
	else if (repair->is_needed)
		mw_print_paragraph(
			&printer, "",
			"The sharing in process %d is out of reach, so nothing was changed. For a fix in the source: memwatchctl attach %d",
			pid, pid);
	else
		fprintf(out, "Process %d has no %s, so nothing was changed.\n", pid,
			repair->findings.count ? "bytes that can be parted" : "costly sharing");
}

void mw_sharing_undo_text(FILE *out, const struct mw_sharing_repair *repair)
{
	const struct mw_printer printer = { out, false };
	pid_t pid = repair->live->pid;

	if (repair->state == MW_REMAP_NEVER_MADE)
		fprintf(out, "Process %d has no remapped bytes, so there is nothing to undo.\n",
			pid);
	else if (repair->state == MW_REMAP_HAD_ENDED)
		mw_print_paragraph(&printer, "", "The repair of process %d had ended already: %s.",
				   pid, repair->remapping.reason ?: "it was undone");
	else if (repair->live->dry_run)
		fprintf(out, "Process %d has a repair in place, which would be undone.\n", pid);
	else
		fprintf(out, "The repair of process %d is undone.\n", pid);
	if (repair->state == MW_REMAP_WAS_IN_PLACE)
		print_rollbacks(out, &repair->remapping);
}
