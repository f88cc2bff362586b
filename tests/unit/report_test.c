// SPDX-License-Identifier: GPL-2.0-only
/* The typed report and its JSON: nothing is lost either way, and nothing is made up. */
#include <string.h>

#include "finding/account.h"
#include "finding/identity.h"
#include "report/json/json.h"
#include "report/text/text.h"
#include "report/text/words.h"
#include "unit.h"

static struct mw_object object(void)
{
	return (struct mw_object){ MW_STORAGE_GLOBAL,
				   mw_strdup("queue"),
				   mw_strdup("struct queue"),
				   mw_strdup("queue.c:64"),
				   256,
				   .bounded = true };
}

static void add_access(struct mw_finding *finding, pid_t tid, unsigned int line)
{
	*mw_vec_push(&finding->accesses) = (struct mw_finding_access){
		.pid = 7,
		.tid = tid,
		.write = line,
		.atomic = true,
		.offset = line / 2,
		.size = line ? 8 : 1,
		.size_unknown = !line,
		.field = mw_strdup("queue.head"),
		.object = object(),
		.object_offset = 72,
		.location = { .function = mw_strdup("push"),
			      .file = mw_strdup("/src/queue.c"),
			      .line = line,
			      .excerpt = mw_strdup(line ? "head++;" : NULL),
			      .function_offset = 28,
			      .has_function_offset = !line,
			      .no_lines = mw_strdup(line ? NULL : "build with -g"),
			      .no_excerpt = mw_strdup("it has changed"),
			      .module = mw_strdup("server"),
			      .module_offset = 0x2615 + line,
			      .via = mw_strdup("memcpy") },
		.nr_samples = 215,
		.nr_hitm = 9,
		.nr_hits = 774,
		.time_share = 0.125,
	};
}

static void add_dram(struct mw_dram_facts *facts, bool of_socket)
{
	*facts = (struct mw_dram_facts){ MW_BY_STALLS | MW_BY_PAGE_NODES,
					 .remedy = MW_REMEDY_INTERLEAVE,
					 .function = mw_strdup("push"), .socket = 1,
					 .channel = mw_strdup("imc2") };
	for (enum mw_metric metric = 0; metric < MW_NR_METRICS; metric++)
		facts->metrics.of[metric] = metric == MW_UTILISATION ? NAN : (double)metric + 1;
	facts->metrics.of[MW_RELATIVE_LATENCY_LOW] = -0.5;
	*mw_vec_push(&facts->nodes) = 3;
	*mw_vec_push(&facts->ranges) = (struct mw_range){ 0x1000, UINT64_MAX };
	*mw_vec_push(&facts->causes) = (struct mw_cause){ MW_CHANNEL_IMBALANCE, 1 };
	if (!of_socket)
		return;
	*mw_vec_push(&facts->loaders.list) = (struct mw_loader){ 9,
								 mw_strdup("batch"),
								 mw_strdup("sum"),
								 mw_strdup("grid"),
								 object(),
								 NSEC_PER_SEC / 2,
								 { 4096, "channel", 1, 6, true } };
}

/* Every field that JSON has for its kind holds something other than zero. */
static struct mw_finding finding_of(enum mw_kind kind)
{
	struct mw_finding finding = {
		.id = UINT64_MAX - kind,
		.site = 5,
		.kind = kind,
		.pid = 7,
		.process_name = mw_strdup("server"),
		.time_share = 0.25,
		.object = object(),
		.advice = mw_strdup("Pad it."),
		.fix = { MW_SHAPE_THREAD_SLOTS, .extra_bytes = 96, "object",
			 .code = mw_strdup("a\nb\n") },
		.repair = { MW_REPAIR_ALIGN, MW_REPAIR_BIND, "it is static" },
	};
	struct mw_repair_site *site = mw_vec_push(&finding.repair.sites);

	site->allocated_at = mw_strdup("queue.c:64");
	*mw_vec_push(&site->calls) =
		(struct mw_repair_call){ mw_strdup("/bin/server"), mw_strdup("ab12"), 0x99 };
	finding.repair.live_reason = "it is a stack";
	mw_vec_push(&finding.repair.instructions)->code =
		(struct mw_repair_call){ mw_strdup("/bin/server"), mw_strdup("ab12"), 0x77 };
	*mw_vec_push(&finding.fix.field_order) =
		(struct mw_proposed_field){ mw_strdup("head"), true };
	add_access(&finding, 1, 40);
	add_access(&finding, -1, 0);
	if (!mw_kind_is_sharing(kind)) {
		add_dram(&finding.dram, mw_kind_is_of_socket(kind));
		return finding;
	}
	finding.line_address = 0x557b1f6ae480;
	finding.line_size = 128;
	finding.many_lines = finding.stalled = finding.knows_hitm = true;
	finding.gain = (struct mw_gain){ 2, 1.5, 3 };
	finding.nr_hitm = 18;
	finding.watched = mw_byte_mask(8, 100);
	finding.scope = MW_SCOPE_INTER_OBJECT;
	return finding;
}

static struct mw_finding suspect_at(uint64_t line_address)
{
	struct mw_finding suspect = {
		.kind = MW_NR_KINDS,
		.pid = 7,
		.process_name = mw_strdup("server"),
		.line_address = line_address,
		.many_lines = true,
		.time_share = line_address ? 0.04 : 0.02,
		.reason = mw_strdup("its threads never met"),
		.object = line_address ? object() : (struct mw_object){},
	};

	add_access(&suspect, 1, 40);
	return suspect;
}

static void add_controllers(struct mw_report *report)
{
	struct mw_socket_figures *socket = mw_vec_push(&report->controllers);

	*socket = (struct mw_socket_figures){ 1, 2 * NSEC_PER_SEC, NSEC_PER_SEC, mw_no_metrics() };
	socket->metrics.of[MW_READ_BANDWIDTH] = 25e9;
	*mw_vec_push(&socket->channels) =
		(struct mw_channel_figures){ mw_strdup("imc0"), socket->metrics };
	*mw_vec_push(&socket->timeline) = (struct mw_moment){ NSEC_PER_SEC, socket->metrics };
}

static struct mw_report full_report(void)
{
	struct mw_report report = {
		.sampler = MW_SAMPLER_PEBS,
		.transport = MW_TRANSPORT_MODULE,
		.knows_hitm = true,
		.pid = 7,
		.name = mw_strdup("server"),
		.duration_ns = 3 * NSEC_PER_SEC,
		.cpu_ns = 5 * NSEC_PER_SEC,
		.nr_processes = 2,
		.nr_threads = 4,
		.counts = { 1000,
			    { 1, 2, 3, 4, 5, 6, 7 },
			    8,
			    9,
			    10,
			    11,
			    12,
			    { 13, 14 },
			    15,
			    16,
			    17 },
		.budget = 0.01,
		.overhead = 0.02,
		.duty = 0.5,
		.no_breakpoints = mw_strdup("a debugger has them"),
		.tracking = MW_TRACKING_PROBES,
		.tracking_gap = mw_strdup("it began late"),
		.line_size = 128,
		.nr_undecided = 1,
		.account = { 0.4, 0.06, 0.04, 0.25, 0.25, 0.125, 1.75 },
		.nr_evicted = 3,
		.baseline = { 200 },
		.gate = { MW_GATE_FAILED, { [MW_DETECT_NUMA] = "it idled" } },
		.verification = { MW_FASTER, 5, 2, 1, 2, 1.5, 2.5, -4096, true, true },
	};

	mw_add_doubt(&report, MW_DETECT_NUMA, "it idled");
	mw_report_warn(&report, "records were lost");
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++)
		*mw_vec_push(&report.findings.list) = finding_of(kind);
	*mw_vec_push(&report.measurements.list) = finding_of(MW_NR_KINDS);
	*mw_vec_push(&report.suspects.list) = suspect_at(0x1040);
	*mw_vec_push(&report.suspects.list) = suspect_at(0);
	add_controllers(&report);
	*mw_vec_push(&report.repairs) = (struct mw_repair_outcome){ 1,
								    mw_strdup("False sharing"),
								    MW_REPAIR_ISOLATE,
								    2,
								    4096,
								    512,
								    mw_strdup("late"),
								    true,
								    true };
	*mw_vec_push(&report.repairs) = (struct mw_repair_outcome){
		2,
		.method = MW_REPAIR_REMAP,
		.remapping = { false,
			       "rollbacks",
			       mw_strdup("too many"),
			       1,
			       2,
			       3,
			       4,
			       { MW_FASTER, 8, .speedup = 3, 2, 4 } },
		.nr_processes = 1,
		.after_ns = NSEC_PER_SEC,
	};
	mw_report_complete(&report);
	return report;
}

static char *text_of(const struct mw_report *report)
{
	size_t size;
	char *text;
	FILE *out = mw_must(open_memstream(&text, &size));

	mw_print_report(&(struct mw_printer){ out }, report);
	fclose(out);
	return text;
}

/* Check cannot print so much, so this shows where they part. */
static void expect_long_text(const char *text, const char *expected)
{
	size_t at = 0;

	while (text[at] && text[at] == expected[at])
		at++;
	at = mw_since(at, 60);
	ck_assert_msg(!strcmp(text, expected), "%.120s\nis not\n%.120s", text + at, expected + at);
}

START_TEST(the_types_hold_all_that_json_says)
{
	struct mw_report report = full_report(), copy;
	struct json_object *json = mw_report_to_json(&report), *again;
	char *text = text_of(&report), *text_again;
	struct mw_error why;

	ck_assert_msg(!mw_report_from_json(&copy, json, &why), "%s", why.text);
	/* Otherwise the writer would fall back on it. */
	json_object_put(copy.saved);
	copy.saved = NULL;
	again = mw_report_to_json(&copy);
	expect_long_text(mw_json_line(again), mw_json_line(json));
	text_again = text_of(&copy);
	expect_long_text(text_again, text);

	free(text);
	free(text_again);
	mw_report_uninit(&report);
	mw_report_uninit(&copy);
	json_object_put(json);
	json_object_put(again);
}
END_TEST

static int read_text(struct mw_report *report, const char *text, struct mw_error *why)
{
	struct json_object *json = mw_json_parse(text);
	int err;

	ck_assert_msg(json, "%s", text);
	err = mw_report_from_json(report, json, why);
	json_object_put(json);
	return err;
}

/* Takes over @json. */
static void expect_json(struct json_object *json, const char *expected)
{
	ck_assert_str_eq(mw_json_line(json), expected);
	json_object_put(json);
}

#define FOREIGN_FINDING(advice) \
	"{\"kind\":\"tlb_misses\",\"cost\":{\"joules\":2},\"advice\":\"" advice "\"}"
#define FOREIGN_REPORT(sharing)                                              \
	"{\"schema\":1,\"weather\":[1],\"detectors\":{\"sharing\":{" sharing \
	"},\"numa\":{\"state\":\"asleep\"}},\"findings\":[" FOREIGN_FINDING("Wait.") "]}"

START_TEST(another_version_keeps_its_keys_and_gains_none)
{
	struct mw_finding *finding;
	struct mw_report report;
	struct mw_error why;

	ck_assert(!read_text(&report, FOREIGN_REPORT("\"state\":\"ok\",\"x\":1"), &why));
	finding = report.findings.list.items;
	ck_assert_str_eq(mw_words_title(finding), "tlb_misses");
	ck_assert(isnan(report.account.not_examined) &&
		  isnan(finding->dram.metrics.of[MW_LOCAL_SHARE]));
	for (enum mw_detector detector = 0; detector < MW_NR_DETECTORS; detector++)
		ck_assert(!mw_doubt_of(&report, detector) == (detector == MW_DETECT_SHARING));
	expect_json(mw_report_to_json(&report), FOREIGN_REPORT("\"state\":\"ok\",\"x\":1"));

	mw_add_doubt(&report, MW_DETECT_SHARING, "cut");
	expect_json(mw_report_to_json(&report),
		    FOREIGN_REPORT("\"state\":\"inconclusive\",\"x\":1,\"reason\":\"cut\""));
	free(finding->advice);
	finding->advice = mw_strdup("Act.");
	expect_json(mw_finding_to_json(finding), FOREIGN_FINDING("Act."));
	mw_report_uninit(&report);
}
END_TEST

/* The service takes out what a reader may not know, and that must not come back from the saved JSON. */
START_TEST(what_is_taken_out_of_a_copy_is_not_written)
{
	struct mw_finding finding = finding_of(MW_FALSE_SHARING), copy;
	struct json_object *json;

	mw_finding_copy(&copy, &finding);
	mw_finding_uninit(&finding);
	mw_access_uninit(&copy.accesses.items[--copy.accesses.count]);
	free(copy.advice);
	copy.advice = NULL;
	json = mw_finding_to_json(&copy);
	ck_assert_uint_eq(json_object_array_length(json_object_object_get(json, "accesses")), 1);
	ck_assert(!mw_json_has(json, "advice"));
	json_object_put(json);
	mw_finding_uninit(&copy);
}
END_TEST

#define WITH(members) "{\"schema\":1,\"findings\":[]," members "}"
#define WITH_FINDING(members) "{\"schema\":1,\"findings\":[{\"kind\":\"a\"},{" members "}]}"

static const char *const damaged[][2] = {
	{ "{\"findings\":[]}", "it is not a memwatch report" },
	{ "{\"schema\":2,\"findings\":[]}", "a newer memwatch" },
	{ "{\"schema\":1}", "no list of `findings`" },
	{ "{\"schema\":1,\"findings\":[null]}", "finding 1 is damaged" },
	{ WITH("\"target\":[]"), "`target` is []" },
	{ WITH("\"target\":{\"name\":7}"), "`name` is 7" },
	{ WITH("\"target\":{\"pid\":4294967296}"), "`pid` is 4294967296" },
	{ WITH("\"samples\":{\"lost\":-1}"), "`lost` is -1" },
	{ WITH("\"samples\":{\"lost\":1.5}"), "`lost` is 1.5" },
	{ WITH("\"warnings\":[7]"), "a list holds 7" },
	{ WITH_FINDING(""), "finding 2 is damaged: its `kind`" },
	{ WITH_FINDING("\"kind\":\"a\",\"id\":\"12g\""), "`id` is \"12g\"" },
	{ WITH_FINDING("\"kind\":\"a\",\"id\":\"10000000000000000\""), "64 bits" },
	{ WITH_FINDING("\"kind\":\"a\",\"accesses\":[{\"atomic\":1}]"), "true or false" },
};

START_TEST(damage_is_named)
{
	struct mw_report report;
	struct mw_error why;

	ck_assert_int_lt(read_text(&report, damaged[_i][0], &why), 0);
	ck_assert_msg(strstr(why.text, damaged[_i][1]), "%s", why.text);
}
END_TEST

START_TEST(each_row_of_the_table_is_whole)
{
	struct mw_finding finding = finding_of(_i);
	char *story = mw_words_story(&finding);
	enum mw_kind kind;

	ck_assert(mw_kind_by_name(mw_kind_name(_i), &kind) && (int)kind == _i);
	ck_assert(mw_kinds[kind]->title && mw_kinds[kind]->advise);
	ck_assert(mw_detectors[mw_detector_of(kind)]->title);
	ck_assert(mw_kind_is_of_socket(kind) == mw_detector_is_of_sockets(mw_detector_of(kind)));
	ck_assert_msg(story && strchr(story, '.') && !strchr(story, '\n'), "%s", story);
	free(story);
	mw_finding_uninit(&finding);
}
END_TEST

/* Every way to deal out 17 parts among the five shares: 17ths never round evenly. */
START_TEST(rounded_shares_keep_their_sum_and_stay_close)
{
	for (unsigned int deal = 0; deal < 18 * 18 * 18 * 18; deal++) {
		unsigned int parts[MW_NR_SHARES] = { deal % 18, deal / 18 % 18, deal / 324 % 18,
						     deal / 5832 };
		unsigned int dealt = parts[0] + parts[1] + parts[2] + parts[3];
		struct mw_shares exact, saved, percents;
		double sum = 0, sum_of_percents = 0, worst = 0;
		struct mw_account account;

		if (dealt > 17)
			continue;
		parts[MW_SHARE_OTHER] = 17 - dealt;
		for (enum mw_share share = 0; share < MW_NR_SHARES; share++)
			exact.of[share] = parts[share] / 17.0;
		mw_account_set_shares(&account, exact);
		saved = mw_account_shares(&account);
		percents = mw_account_percents(&account);
		for (enum mw_share share = 0; share < MW_NR_SHARES; share++) {
			sum += round(1e4 * saved.of[share]);
			sum_of_percents += percents.of[share];
			worst = fmax(worst, 1e4 * fabs(saved.of[share] - exact.of[share]));
			worst = fmax(worst, fabs(percents.of[share] - 100 * exact.of[share]));
		}
		ck_assert_msg(sum == 1e4 && sum_of_percents == 100 && worst < 1, "deal %u", deal);
	}
}
END_TEST

static void expect_same(const struct mw_finding *a, const struct mw_finding *b, bool in_run,
			bool in_build, bool in_any)
{
	ck_assert_int_eq(mw_findings_same(a, b, MW_ONE_RUN), in_run);
	ck_assert_int_eq(mw_findings_same(a, b, MW_ONE_BUILD), in_build);
	ck_assert_int_eq(mw_findings_same(a, b, MW_ANY_BUILD), in_any);
}

START_TEST(each_span_goes_by_what_holds_for_that_long)
{
	struct mw_finding a = finding_of(MW_FALSE_SHARING), b = finding_of(MW_MIXED_SHARING);
	struct mw_finding numa = finding_of(MW_NUMA_IMBALANCE), measured = finding_of(MW_NR_KINDS);

	b.site++;
	b.line_address += 128;
	expect_same(&a, &b, true, true, true);
	mw_vec_for_each(access, &b.accesses) {
		access->location.line += 100;
		access->location.module_offset += 100;
	}
	expect_same(&a, &b, false, false, true);
	b.line_address = a.line_address;
	*b.object.name = 'Q';
	mw_vec_for_each(access, &b.accesses)
		*access->object.name = 'Q';
	expect_same(&a, &b, true, false, false);
	expect_same(&a, &numa, false, false, false);
	expect_same(&numa, &measured, false, true, false);

	mw_finding_uninit(&a);
	mw_finding_uninit(&b);
	mw_finding_uninit(&numa);
	mw_finding_uninit(&measured);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_types_hold_all_that_json_says);
	tcase_add_test(tests, another_version_keeps_its_keys_and_gains_none);
	tcase_add_test(tests, what_is_taken_out_of_a_copy_is_not_written);
	tcase_add_loop_test(tests, damage_is_named, 0, ARRAY_SIZE(damaged));
	tcase_add_loop_test(tests, each_row_of_the_table_is_whole, 0, MW_NR_KINDS);
	tcase_add_test(tests, rounded_shares_keep_their_sum_and_stay_close);
	tcase_add_test(tests, each_span_goes_by_what_holds_for_that_long);
}
