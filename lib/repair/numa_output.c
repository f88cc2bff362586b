// SPDX-License-Identifier: GPL-2.0-only
/* The result of `fix --numa`, as JSON and as text. */
#include "base/text.h"
#include "repair/numa.h"
#include "report/json/json.h"
#include "report/text/printer.h"
#include "report/text/words.h"

static void put_placement(struct json_object *json, const char *key, const struct mw_finding *seen)
{
	if (!seen) {
		mw_json_put_null(json, key);
		return;
	}
	json = mw_json_put_object(json, key);
	mw_json_put_number(json, mw_metric_name(MW_IMBALANCE), seen->dram.metrics.of[MW_IMBALANCE]);
	mw_json_put_number(json, mw_metric_name(MW_LOCAL_SHARE),
			   seen->dram.metrics.of[MW_LOCAL_SHARE]);
}

struct json_object *mw_numa_repair_json(const struct mw_numa_repair *repair)
{
	struct json_object *root = mw_live_repair_json(repair->live), *moves;

	mw_json_put_flag(root, "kernel_balances", repair->kernel_balances);
	moves = mw_json_put_array(root, "moves");
	mw_vec_for_each(move, &repair->moves) {
		struct json_object *json = mw_json_append_object(moves);

		mw_json_put(json, "finding", mw_finding_to_json(move->finding));
		mw_json_put_count(json, "resident_bytes", move->resident_bytes);
		mw_json_put_count(json, "misplaced_bytes", move->misplaced_bytes);
		mw_json_put_count(json, "moved_bytes", move->moved_bytes);
		mw_json_put_text(json, "not_moved", move->not_moved);
		put_placement(json, "before", move->finding);
		put_placement(json, "after", move->after);
	}
	return root;
}

static void print_placement(FILE *out, const char *lead, const struct mw_finding *seen)
{
	if (seen && !isnan(seen->dram.metrics.of[MW_IMBALANCE]))
		fprintf(out, MW_INDENT "%s imbalance %.2f; %.0f%% of accesses local\n", lead,
			seen->dram.metrics.of[MW_IMBALANCE],
			100 * seen->dram.metrics.of[MW_LOCAL_SHARE]);
	else
		fprintf(out, MW_INDENT "%s not measured, for too few of its accesses were seen\n",
			lead);
}

static void print_move(const struct mw_printer *printer, const struct mw_numa_move *move,
		       bool dry_run)
{
	const struct mw_dram_facts *facts = &move->finding->dram;
	char amount[MW_SHORT_TEXT], resident[MW_SHORT_TEXT];

	mw_print_and_free(printer, "", mw_words_headline(move->finding));
	fprintf(printer->out, MW_INDENT "%s %s of %s, to %s", dry_run ? "Would move" : "Moved",
		mw_text_of_bytes(amount, dry_run ? move->misplaced_bytes : move->moved_bytes),
		mw_text_of_bytes(resident, move->resident_bytes),
		facts->nodes.count > 1 ? "interleave it over nodes" : "node");
	for (size_t i = 0; i < facts->nodes.count; i++)
		fprintf(printer->out, "%s %u", i ? "," : "", facts->nodes.items[i]);
	fputs(".\n", printer->out);
	if (move->not_moved)
		mw_print_paragraph(printer, MW_INDENT "Some pages stay: ", "%s.", move->not_moved);
	print_placement(printer->out, dry_run ? "Now:" : "Before:", move->finding);
	if (!dry_run)
		print_placement(printer->out, "After: ", move->after);
}

void mw_numa_repair_text(FILE *out, const struct mw_numa_repair *repair)
{
	const struct mw_printer printer = { out, false };

	mw_vec_for_each(move, &repair->moves)
		print_move(&printer, move, repair->live->dry_run);
	if (!repair->moves.count)
		fprintf(out, "Process %d has no NUMA imbalance, so nothing was moved.\n",
			repair->live->pid);
	else if (repair->kernel_balances)
		mw_print_paragraph(
			&printer, "Note: ",
			"kernel.numa_balancing is on, so the kernel may move the pages again.");
}
