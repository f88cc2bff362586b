// SPDX-License-Identifier: GPL-2.0-only
/* Runs scenarios on the simulated machine, and says for each whether memwatch was right. */
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "compare.h"
#include "watcher.h"

#define COST_TOLERANCE 1.5
/* A program that loses more is not clean, whatever its scenario says. */
#define MAX_CLEAN_COST 0.01
/* The budget starts with a full bucket, and may overdraw half as much again. */
#define FREE_BURSTS 1.5

static const char usage[] =
	"usage: sim [-c CORES]... [-s SEED] [-n SEEDS] [-d SECONDS] [-b PERCENT] [-t]... [-l] [-r FILE] [PATTERN]...\n"
	"Runs the scenarios that match a PATTERN, or all, and exits with 1 if any is judged wrongly.\n"
	"  -c  the machine's cores (2, 8, 64 and 512)\n"
	"  -s  the first seed (1)\n"
	"  -n  how many seeds (1)\n"
	"  -d  the simulated time (3)\n"
	"  -b  the budget (1)\n"
	"  -t  trace the windows; twice, their threads too; three times, their hits\n"
	"  -l  only list the scenarios\n"
	"  -r  instead, compare this recording of the corpus with a script of its program";

struct options {
	MW_DECLARE_VEC(unsigned int) cores;
	uint64_t first_seed;
	uint64_t nr_seeds;
	double seconds;
	double budget;
	int verbosity;
	bool list;
	const char *recording;
};

/* @costs are the reported ones by kind, and @cost is their sum. */
struct outcome {
	double true_cost;
	double costs[MW_NR_KINDS];
	double cost;
	double overhead;
	double allowed;
};

static struct outcome outcome_of(const struct sim_watcher *watcher, const struct mw_report *report)
{
	const struct sim_machine *machine = &watcher->machine;
	double cpu_ns = (double)machine->cpu_ns;
	struct outcome outcome = {
		.true_cost = machine->lost_ns / cpu_ns,
		.overhead = (double)(machine->disturbed_ns + watcher->own_ns) / cpu_ns,
		.allowed = watcher->budget.share +
			   FREE_BURSTS * mw_budget_burst(&watcher->budget) / cpu_ns,
	};

	mw_vec_for_each(finding, &report->findings.list) {
		if (!mw_kind_is_sharing(finding->kind))
			continue;
		outcome.costs[finding->kind] += finding->time_share;
		outcome.cost += finding->time_share;
	}
	return outcome;
}

/* NULL if there is none. */
static const char *fault_of(enum mw_kind truth, const struct outcome *outcome,
			    const struct mw_report *report)
{
	bool is_sure = report->detectors[MW_DETECT_SHARING].state == MW_DETECTOR_OK;

	if (truth == MW_NR_KINDS) {
		if (outcome->true_cost > MAX_CLEAN_COST)
			return "scenario";
		if (outcome->cost)
			return "false-alarm";
		if (!is_sure)
			return "unsure";
	} else if (!outcome->cost) {
		return is_sure ? "called-clean" : "missed";
	} else if (outcome->costs[truth] != outcome->cost) {
		return "kind";
	} else if (fabs(log(outcome->cost / outcome->true_cost)) > log(COST_TOLERANCE)) {
		return "cost";
	}
	return outcome->overhead > outcome->allowed ? "overhead" : NULL;
}

static void print_outcome(enum mw_kind truth, const struct outcome *outcome,
			  const struct sim_watcher *watcher, const struct mw_report *report)
{
	const struct mw_status *status = &report->detectors[MW_DETECT_SHARING];
	const struct mw_account *account = &report->account;
	const char *separator = "";

	printf(" true=%s:%.1f%% found=%s", truth == MW_NR_KINDS ? "clean" : mw_kind_name(truth),
	       100 * outcome->true_cost, outcome->cost ? "" : "none");
	for (enum mw_kind kind = 0; kind < MW_NR_KINDS; kind++) {
		if (!outcome->costs[kind])
			continue;
		printf("%s%s:%.1f%%", separator, mw_kind_name(kind), 100 * outcome->costs[kind]);
		separator = ",";
	}
	printf(" account=%.0f/%.0f/%.0f/%.0f/%.0f windows=%" PRIu64, 100 * account->findings,
	       100 * account->undecided, 100 * account->cleared, 100 * account->not_examined,
	       100 * account->other, report->counts.nr_windows);
	if (watcher->found_ns)
		printf(" first=%" PRIu64 "ms", watcher->found_ns / NSEC_PER_MSEC);
	printf(" overhead=%.2f%%/%.2f%% state=%s%s%s\n", 100 * outcome->overhead,
	       100 * outcome->allowed, mw_detector_state_name(status->state),
	       status->reason ? " # " : "", status->reason ?: "");
}

static bool run(const struct sim_scenario *scenario, unsigned int nr_cores, uint64_t seed,
		const struct options *options)
{
	struct sim_program program = { nr_cores,
				       .duration_ns = (uint64_t)(options->seconds * NSEC_PER_SEC),
				       .random = mw_hash_text(seed, scenario->name) };
	struct sim_watcher *watcher;
	struct mw_report report;
	struct outcome outcome;
	const char *fault;

	program.transfer_ns = sim_between(&program.random, 45, 220);
	scenario->write(&program);
	sim_assemble(&program);
	watcher = sim_watch(&program, options->budget, options->verbosity);
	mw_judge_report(watcher->judge, 0, &report);
	outcome = outcome_of(watcher, &report);
	fault = fault_of(scenario->kind, &outcome, &report);
	printf("%s%s %s cores=%u seed=%" PRIu64, fault ? "WRONG:" : "right", fault ?: "",
	       scenario->name, nr_cores, seed);
	print_outcome(scenario->kind, &outcome, watcher, &report);
	fflush(stdout);
	mw_report_uninit(&report);
	sim_watcher_free(watcher);
	mw_vec_free(&program.roles);
	return !fault;
}

static double argument(int option, double least, double most)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || *end || !(value >= least && value <= most))
		errx(2, "-%c takes a number from %g to %g", option, least, most);
	return value;
}

static void parse(int argc, char **argv, struct options *options)
{
	static const unsigned int usual_cores[] = { 2, 8, 64, 512 };
	int option;

	while ((option = getopt(argc, argv, "c:s:n:d:b:tlr:")) != -1) {
		if (option == 'c')
			*mw_vec_push(&options->cores) =
				(unsigned int)argument(option, 2, SIM_MAX_CORES);
		else if (option == 's')
			options->first_seed = (uint64_t)argument(option, 0, 1e15);
		else if (option == 'n')
			options->nr_seeds = (uint64_t)argument(option, 1, 1e6);
		else if (option == 'd')
			options->seconds = argument(option, 0.01, 3600);
		else if (option == 'b')
			options->budget = argument(option, 0.01, 100) / 100;
		else if (option == 't')
			options->verbosity++;
		else if (option == 'l')
			options->list = true;
		else if (option == 'r')
			options->recording = optarg;
		else
			errx(2, "%s", usage);
	}
	if (options->cores.count)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(usual_cores); i++)
		*mw_vec_push(&options->cores) = usual_cores[i];
}

static bool is_wanted(const struct sim_scenario *scenario, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++)
		if (!fnmatch(*pattern, scenario->name, 0))
			return true;
	return !*patterns;
}

int main(int argc, char **argv)
{
	struct options options = { .first_seed = 1, .nr_seeds = 1, .seconds = 3, .budget = 0.01 };
	bool matched = false, all_right = true;

	parse(argc, argv, &options);
	if (options.recording) {
		mw_vec_free(&options.cores);
		sim_compare(options.recording, options.first_seed);
		return 0;
	}
	for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++) {
		if (!is_wanted(scenario, argv + optind))
			continue;
		matched = true;
		if (options.list) {
			puts(scenario->name);
			continue;
		}
		mw_vec_for_each(nr_cores, &options.cores)
			for (uint64_t i = 0; i < options.nr_seeds; i++)
				all_right &=
					run(scenario, *nr_cores, options.first_seed + i, &options);
	}
	mw_vec_free(&options.cores);
	if (!matched)
		errx(2, "no such scenario; -l lists them");
	return !all_right;
}
