// SPDX-License-Identifier: GPL-2.0-only
/* The result of `fix --huge-pages`, as JSON and as text. */
#include "base/text.h"
#include "repair/huge/fix.h"
#include "report/json/json.h"
#include "report/text/printer.h"
#include "report/text/words.h"

#define NOTABLE_EDGES_ONE_IN 20

static void put_stall(struct json_object *json, const char *key, const struct mw_finding *seen)
{
	if (seen)
		mw_json_put_number(mw_json_put_object(json, key), "stall_share", seen->time_share);
	else
		mw_json_put_null(json, key);
}

static void put_change(struct json_object *json, const struct mw_huge_change *change)
{
	const struct mw_collapse_counts *counts = &change->counts;
	struct json_object *left;

	mw_json_put(json, "finding", mw_finding_to_json(change->finding));
	mw_json_put_count(json, "resident_bytes", counts->resident);
	mw_json_put_count(json, "already_huge_bytes", counts->already_huge);
	mw_json_put_count(json, "collapsed_bytes", counts->collapsed);
	mw_json_put_count(json, "extra_bytes", counts->extra);
	left = mw_json_put_object(json, "left_bytes");
	for (enum mw_huge_obstacle obstacle = 0; obstacle < MW_NR_HUGE_OBSTACLES; obstacle++)
		if (counts->left[obstacle])
			mw_json_put_count(left, mw_huge_obstacles[obstacle].name,
					  counts->left[obstacle]);
	put_stall(json, "before", change->finding);
	put_stall(json, "after", change->after);
	if (change->after || change->is_gone)
		mw_json_put_flag(json, "gone", change->is_gone);
	else
		mw_json_put_null(json, "gone");
}

static double seconds_of(const struct mw_huge_repair *repair, uint64_t ns)
{
	return repair->live->dry_run ? NAN : (double)ns / NSEC_PER_SEC;
}

struct json_object *mw_huge_repair_json(const struct mw_huge_repair *repair)
{
	struct json_object *root = mw_live_repair_json(repair->live), *changes;

	mw_json_put_text(root, "stopped_by", mw_huge_obstacles[repair->stop].name);
	mw_json_put_number(root, "seconds", seconds_of(repair, repair->busy_ns));
	mw_json_put_number(root, "longest_step_seconds",
			   seconds_of(repair, repair->longest_step_ns));
	changes = mw_json_put_array(root, "collapses");
	mw_vec_for_each(change, &repair->changes)
		put_change(mw_json_append_object(changes), change);
	return root;
}

/* Nearly every mapping has ends that stay. */
static bool is_worth_saying(const struct mw_collapse_counts *counts, enum mw_huge_obstacle obstacle)
{
	return counts->left[obstacle] >
	       (obstacle == MW_HUGE_AT_EDGE ? counts->resident / NOTABLE_EDGES_ONE_IN : 0);
}

static void print_counts(const struct mw_printer *printer, const struct mw_collapse_counts *counts,
			 bool dry_run)
{
	char amount[MW_SHORT_TEXT], resident[MW_SHORT_TEXT], extra[MW_SHORT_TEXT];

	mw_print_paragraph(printer, MW_INDENT, "%s %s into huge pages, of %s in memory.",
			   dry_run ? "Would collapse" : "Collapsed",
			   mw_text_of_bytes(amount, counts->collapsed),
			   mw_text_of_bytes(resident, counts->resident));
	if (counts->collapsed)
		fprintf(printer->out, MW_INDENT "Extra memory: %s\n",
			mw_text_of_bytes(extra, counts->extra));
	if (counts->already_huge)
		fprintf(printer->out, MW_INDENT "In huge pages already: %s\n",
			mw_text_of_bytes(amount, counts->already_huge));
	for (enum mw_huge_obstacle obstacle = 0; obstacle < MW_NR_HUGE_OBSTACLES; obstacle++)
		if (is_worth_saying(counts, obstacle))
			mw_print_paragraph(printer, MW_INDENT "Left: ", "%s, since %s.",
					   mw_text_of_bytes(amount, counts->left[obstacle]),
					   mw_huge_obstacles[obstacle].words);
}

static void print_stall(FILE *out, const char *lead, const struct mw_finding *seen)
{
	fprintf(out, MW_INDENT "%s stalled for %.0f%% of the CPU time\n", lead,
		100 * seen->time_share);
}

static void print_change(const struct mw_printer *printer, const struct mw_huge_change *change,
			 bool dry_run)
{
	const struct mw_gain *gain = &change->finding->dram.pages.gain;
	bool has_changed = change->counts.collapsed && !dry_run;

	mw_print_and_free(printer, "", mw_words_headline(change->finding));
	if (change->counts.resident)
		print_counts(printer, &change->counts, dry_run);
	else
		mw_print_paragraph(printer, MW_INDENT,
				   "Its memory is counted above, was not seen, or has been freed.");
	print_stall(printer->out,
		    has_changed || change->after ? "Before:" : "Now:", change->finding);
	if (change->after)
		print_stall(printer->out, "After: ", change->after);
	else if (change->is_gone)
		fputs(MW_INDENT "After:  it stalls too little to be a finding\n", printer->out);
	else if (has_changed)
		fputs(MW_INDENT
		      "After:  not measured, for the watch was cut short or saw too little\n",
		      printer->out);
	if (change->counts.collapsed && change->finding->repair.reason)
		mw_print_paragraph(printer, MW_INDENT "Expect little: ", "%s.",
				   change->finding->repair.reason);
	else if (change->counts.collapsed && gain->high)
		mw_print_paragraph(
			printer, MW_INDENT "Predicted: ",
			"%.2f times as fast (%.2f to %.2f), with all of it in huge pages.",
			gain->expected, gain->low, gain->high);
}

static void print_notes(const struct mw_printer *printer, const struct mw_huge_repair *repair)
{
	bool is_said = false, has_both_shares = false;

	mw_vec_for_each(change, &repair->changes) {
		is_said |= change->counts.left[repair->stop] != 0;
		has_both_shares |= change->after != NULL;
	}
	if (!repair->live->dry_run)
		mw_print_paragraph(
			printer, "Time: ",
			"the process may have waited for %.2f s in all, and for %.1f ms at a time.",
			seconds_of(repair, repair->busy_ns),
			1000 * seconds_of(repair, repair->longest_step_ns));
	if (repair->stop && !is_said)
		mw_print_paragraph(printer, "Note: ", "%s.", mw_huge_obstacles[repair->stop].words);
	if (has_both_shares)
		mw_print_paragraph(
			printer, "Note: ",
			"the stall is a share of the time, and no measure of speed. A program that does little but wait keeps its share as the waits get shorter, so judge the gain by its own throughput.");
}

void mw_huge_repair_text(FILE *out, const struct mw_huge_repair *repair)
{
	const struct mw_printer printer = { out, false };

	mw_vec_for_each(change, &repair->changes)
		print_change(&printer, change, repair->live->dry_run);
	if (repair->changes.count)
		print_notes(&printer, repair);
	else
		fprintf(out, "Process %d is not memory-bound, so nothing was changed.\n",
			repair->live->pid);
}
