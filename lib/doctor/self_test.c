// SPDX-License-Identifier: GPL-2.0-only
/* Tests each sampler, transport and counter on a workload whose right result is known. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/section.h"
#include "base/version.h"
#include "doctor/doctor.h"
#include "doctor/exercise.h"
#include "doctor/waits.h"
#include "machine/calibration/kernels.h"

#define WORK_NS (2 * NSEC_PER_SEC)
#define STREAM_NS (WORK_NS / 4)
#define BUDGET 0.1
#define MIN_HARDWARE_SAMPLES 25
/* A thread that has just moved finds its own line in its old core's cache, which is a HITM. */
#define MOST_STRAY_HITM 0.05
/* IBS now and then has no exact instruction to give. */
#define MOST_MISPLACED 0.05
#define LEAST_DRAM_CYCLES 50
#define MOST_DRAM_CYCLES 5000
#define MIN_STREAM_SIZE (UINT64_C(256) << 20)
/* Prefetchers, directories and other programs add traffic, and the caches keep some away. */
#define LEAST_COUNTED 0.7
#define MOST_COUNTED 2.2
/* Refresh closes rows too, and events that share a counter are estimates. */
#define MOST_ROW_COMMANDS 1.2
#define NO_MEMORY "there is no memory to be had"
#define NO_COUNTERS "the counters are unavailable"

/* Two threads count in neighbouring words of the first line, and each in a line of its own. */
static struct {
	uint64_t words[2];
} __attribute__((aligned(MW_MAX_LINE_SIZE))) lines[3];

/* count() is alone in this section, so the bounds tell whether a sampled ip lies in it. */
MW_SECTION_BOUNDS(counting);

/* Counts hardware samples. The findings cannot vouch for them, as the timer alone would do. */
struct tally {
	struct mw_observer observer;
	uint64_t nr_shared_loads;
	uint64_t nr_misplaced_loads;
	uint64_t nr_own_stores;
	uint64_t nr_own_hitm;
	uint64_t nr_dram_loads;
	uint64_t dram_cycles;
};

/* One run of a workload. If it could not be @watched, @why gives the reason. */
struct trial {
	struct mw_engine *engine;
	struct tally tally;
	bool watched;
	struct mw_error why;
};

typedef void judge_fn(struct mw_check *check, const struct mw_report *report,
		      const struct tally *tally);

static void tally_sample(struct mw_observer *observer, struct mw_grounds *grounds,
			 struct mw_process *process, const struct mw_sample *sample,
			 const struct mw_access *access, bool with_data)
{
	struct tally *tally = container_of(observer, struct tally, observer);
	uint64_t line = (access->address - (uintptr_t)lines) / sizeof(*lines);
	bool own = line && line < ARRAY_SIZE(lines);
	bool in_count =
		access->ip >= (uintptr_t)counting_start && access->ip < (uintptr_t)counting_end;
	enum mw_level level = access->source.level;

	if (access->origin != MW_ORIGIN_HARDWARE)
		return;
	if (access->source.op == MW_OP_STORE) {
		tally->nr_own_stores += own;
		return;
	}
	tally->nr_shared_loads += !line;
	tally->nr_misplaced_loads += !line && !in_count;
	tally->nr_own_hitm += own && access->hitm;
	if (level == MW_LEVEL_LOCAL_DRAM || level == MW_LEVEL_REMOTE_DRAM) {
		tally->nr_dram_loads++;
		tally->dram_cycles += access->latency;
	}
}

static __attribute__((section("counting"))) void count(struct mw_team *team, unsigned int member)
{
	uint64_t *shared = &lines[0].words[member], *own = lines[1 + member].words;

	for (uint64_t end = mw_now() + WORK_NS; mw_now() < end;) {
		for (int i = 0; i < 1000; i++) {
			__atomic_add_fetch(shared, 1, __ATOMIC_RELAXED);
			__atomic_add_fetch(&own[0], 1, __ATOMIC_RELAXED);
			/* Hardware need not sample a locked addition as a store. */
			__atomic_store_n(&own[1], 1, __ATOMIC_RELAXED);
		}
	}
}

static int share_a_line(void *bench)
{
	return mw_team_run(((struct mw_bench *)bench)->cpus.list.items, 2, count, NULL);
}

static bool is_the_shared_line(const struct mw_finding *finding)
{
	__uint128_t written = 0;

	mw_vec_for_each(access, &finding->accesses)
		written |= access->write ? mw_byte_mask(access->offset, access->size) : 0;
	return finding->kind == MW_FALSE_SHARING && finding->line_address == (uintptr_t)lines &&
	       written == mw_byte_mask(0, sizeof(lines->words));
}

/* What is wrong with the hardware samples, or NULL. @nr_hitm counts HITM on the shared line. */
static const char *sampling_fault(const struct mw_report *report, const struct tally *tally,
				  uint64_t nr_hitm)
{
	if (report->counts.nr_hardware < MIN_HARDWARE_SAMPLES)
		return "too few samples";
	if (tally->nr_shared_loads < MIN_HARDWARE_SAMPLES)
		return "too few loads with the shared line's address";
	if ((double)tally->nr_misplaced_loads > MOST_MISPLACED * (double)tally->nr_shared_loads)
		return "loads at instructions that the workload does not have";
	if (tally->nr_own_stores < MIN_HARDWARE_SAMPLES)
		return "too few stores";
	if ((double)tally->nr_own_hitm > MOST_STRAY_HITM * (double)tally->nr_shared_loads)
		return "HITM on lines that are not shared";
	if (report->knows_hitm && nr_hitm < MIN_HARDWARE_SAMPLES)
		return "too few HITM with the shared line's bytes";
	return NULL;
}

static void judge_sharing(struct mw_check *check, const struct mw_report *report,
			  const struct tally *tally)
{
	const struct mw_counts *counts = &report->counts;
	unsigned int nr_right = 0, nr_wrong = 0;
	char hitm[24] = "unavailable";
	const char *fault;
	uint64_t nr_hitm = 0;

	mw_vec_for_each(finding, &report->findings.list) {
		nr_right += is_the_shared_line(finding);
		nr_hitm += is_the_shared_line(finding) ? finding->nr_hitm : 0;
		nr_wrong += !is_the_shared_line(finding) && mw_kind_is_sharing(finding->kind);
	}
	if (report->sampler == MW_SAMPLER_TIMER) {
		mw_check_conclude(check, nr_right && !nr_wrong,
				  "false sharing %s, with %u wrong findings, from %" PRIu64
				  " samples and %" PRIu64 " breakpoint hits; %" PRIu64 " lost",
				  nr_right ? "found" : "missed", nr_wrong, counts->nr_samples,
				  counts->nr_hits, counts->nr_lost);
		return;
	}
	fault = sampling_fault(report, tally, nr_hitm);
	if (report->knows_hitm)
		snprintf(hitm, sizeof(hitm), "%" PRIu64, counts->nr_hitm);
	mw_check_conclude(check, nr_right && !nr_wrong && !fault,
			  "%s%sfalse sharing %s, with %u wrong findings; of %" PRIu64
			  " %s samples, %" PRIu64 " were loads of the shared line and %" PRIu64
			  " stores to the others; HITM %s; %" PRIu64 " lost",
			  fault ?: "", fault ? ": " : "", nr_right ? "found" : "missed", nr_wrong,
			  counts->nr_hardware, mw_sampler_name(report->sampler),
			  tally->nr_shared_loads, tally->nr_own_stores, hitm, counts->nr_lost);
}

static void judge_levels(struct mw_check *check, const struct mw_report *report,
			 const struct tally *tally)
{
	const uint64_t *loads = report->counts.loads_by_level;
	uint64_t from_caches = loads[MW_LEVEL_L2] + loads[MW_LEVEL_L3];
	uint64_t cycles = tally->dram_cycles / max(tally->nr_dram_loads, 1);

	mw_check_conclude(check,
			  tally->nr_dram_loads >= MIN_HARDWARE_SAMPLES &&
				  tally->nr_dram_loads > from_caches &&
				  cycles >= LEAST_DRAM_CYCLES && cycles <= MOST_DRAM_CYCLES,
			  "of loads that must miss, %" PRIu64
			  " were from DRAM, in a mean of %" PRIu64 " cycles, %" PRIu64
			  " from L2 or L3, and %" PRIu64 " from an unknown level",
			  tally->nr_dram_loads, cycles, from_caches, loads[MW_LEVEL_UNKNOWN]);
}

static void judge_stalls(struct mw_check *check, const struct mw_report *report,
			 const struct tally *tally)
{
	mw_vec_for_each(finding, &report->findings.list) {
		double latency = finding->dram.metrics.of[MW_LATENCY_BOUND_SHARE];
		double bandwidth = finding->dram.metrics.of[MW_BANDWIDTH_BOUND_SHARE];

		if (finding->dram.evidence & MW_BY_STALL_COUNTERS) {
			mw_check_conclude(
				check, latency > bandwidth,
				"a chain of pointers is %.0f%% latency-bound and %.0f%% bandwidth-bound",
				100 * latency, 100 * bandwidth);
			return;
		}
	}
	mw_check_conclude(check, false,
			  "they do not show that a chain of pointers waits for memory");
}

static void start_trial(struct trial *trial, struct mw_engine_options options)
{
	trial->tally.observer.access = tally_sample;
	options.judge.observer = &trial->tally.observer;
	trial->engine = mw_engine_new(&options, &trial->why);
}

static void judge_trial(struct mw_check *check, struct trial *trial, judge_fn *judge)
{
	struct mw_report report;

	if (!trial->watched) {
		mw_check_explain(check, &trial->why);
		return;
	}
	mw_judge_report(mw_engine_judge(trial->engine), 0, &report);
	judge(check, &report, &trial->tally);
	/* A warning may give the cause, such as that the service holds the counters. */
	if (check->failed && report.warnings.count)
		check->remedy = mw_strdup(report.warnings.items[0]);
	mw_report_uninit(&report);
}

static void test_sharing(struct mw_check *check, struct mw_bench *bench,
			 const struct mw_engine_options *options)
{
	struct trial trial = {};

	if (bench->cpus.list.count < 2)
		mw_fail(&trial.why, -1, "it takes two cores; allow memwatchctl to use more");
	else
		start_trial(&trial, *options);
	trial.watched = trial.engine && !mw_exercise(trial.engine, share_a_line, bench, &trial.why);
	judge_trial(check, &trial, judge_sharing);
	mw_engine_free(trial.engine);
}

static bool is_available(const struct mw_checkup *checkup, const char *name)
{
	mw_vec_for_each(check, &checkup->checks)
		if (!strcmp(check->name, name))
			return check->available;
	return false;
}

static void test_chase(struct mw_checkup *checkup, struct mw_bench *bench)
{
	const struct {
		bool available;
		const char *name, *title;
		judge_fn *judge;
	} tests[] = {
		{ is_available(checkup, "memory_sampling"), "test_levels", "Test: DRAM loads",
		  judge_levels },
		{ is_available(checkup, "stall_counters"), "test_stalls", "Test: stalls",
		  judge_stalls },
	};
	struct trial trial = {};
	struct mw_chase chase;

	if (!mw_dram_chase_init(&chase, bench, MW_LOCAL))
		mw_fail(&trial.why, -1, NO_MEMORY);
	else if (tests[0].available || tests[1].available)
		start_trial(&trial,
			    (struct mw_engine_options){ BUDGET, .judge.line_size = MW_LINE_SIZE });
	chase.duration_ns = WORK_NS;
	trial.watched = trial.engine && !mw_exercise_chase(trial.engine, &chase, &trial.why);

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		struct mw_check *check = mw_checkup_add(checkup, tests[i].name, tests[i].title);

		if (tests[i].available)
			judge_trial(check, &trial, tests[i].judge);
		else
			check->detail = mw_strdup(NO_COUNTERS);
	}
	mw_engine_free(trial.engine);
}

static void leave_untested(struct mw_check *check, const struct mw_error *why)
{
	struct mw_error untested;

	mw_fail(&untested, -1, "not tested: %s", why->text);
	mw_check_explain(check, &untested);
}

/*
 * A timer interrupt waits for the oldest instruction, and does not see what runs behind it meanwhile.
 * So for the timer, only work that outlasts the load can shorten the wait. The counters see all work.
 */
static void test_overlap(struct mw_checkup *checkup, unsigned int cpu)
{
	struct mw_check *check = mw_checkup_add(checkup, "test_overlap_timer", "Test: overlap");
	struct mw_stall_pmu pmu;
	struct mw_waits waits;
	struct mw_error why;

	if (mw_waits_by_timer(&waits, cpu, &why))
		leave_untested(check, &why);
	else
		mw_check_overlap(check, &waits, MW_WORK_LONG);

	check = mw_checkup_add(checkup, "test_overlap_counters", "Test: overlap, PMU");
	mw_stall_pmu_init(&pmu, MW_SYSFS_PMUS);
	if (!is_available(checkup, "stall_counters"))
		check->detail = mw_strdup("not tested: " NO_COUNTERS);
	else if (mw_waits_by_counters(&waits, cpu, &pmu, &why))
		leave_untested(check, &why);
	else
		mw_check_overlap(check, &waits, MW_WORK_SHORT);
}

/* Adds what the controllers count meanwhile to @commands, and returns the lines that @kernel moved. */
static double stream(struct mw_controllers *controllers, char *buffer, size_t size,
		     enum mw_kernel kernel, double commands[MW_NR_DRAM_COMMANDS])
{
	uint64_t end = mw_now() + STREAM_NS, moved = 0;

	for (; mw_now() < end; moved += size)
		mw_kernels()->run[kernel](buffer, size);
	mw_controllers_flush(controllers);
	mw_vec_for_each(channel, &controllers->reading.channels)
		for (enum mw_dram_command command = 0; command < MW_NR_DRAM_COMMANDS; command++)
			commands[command] += channel->counts[command];
	return (double)moved / MW_LINE_SIZE;
}

static bool is_plausible(double share)
{
	return share >= LEAST_COUNTED && share <= MOST_COUNTED;
}

/* A row is opened only for a read or a write, and only an open one can conflict. */
static bool rows_are_plausible(double activates, double precharges)
{
	return isnan(activates) || (activates > 0 && activates <= MOST_ROW_COMMANDS &&
				    !(precharges > MOST_ROW_COMMANDS * activates));
}

static void judge_controllers(struct mw_check *check, struct mw_controllers *controllers,
			      char *buffer, size_t size)
{
	double loading[MW_NR_DRAM_COMMANDS] = {}, storing[MW_NR_DRAM_COMMANDS] = {};
	double loaded = stream(controllers, buffer, size, MW_KERNEL_LOAD, loading);
	double stored = stream(controllers, buffer, size, MW_KERNEL_STORE_STREAMING, storing);
	double read = loading[MW_DRAM_READ] / loaded, written = storing[MW_DRAM_WRITE] / stored;
	double transfers = loading[MW_DRAM_READ] + loading[MW_DRAM_WRITE];
	double activates = loading[MW_DRAM_ACTIVATE] / transfers;
	double precharges = loading[MW_DRAM_PRECHARGE] / transfers;
	char opened[48] = "", conflicted[48] = "";

	if (!isnan(activates))
		snprintf(opened, sizeof(opened), "; %.1f%% of reads opened a row", 100 * activates);
	if (!isnan(precharges))
		snprintf(conflicted, sizeof(conflicted), ", and %.1f%% met a conflict",
			 100 * precharges);
	mw_check_conclude(check,
			  is_plausible(read) && is_plausible(written) &&
				  rows_are_plausible(activates, precharges),
			  "they counted %.0f%% of the bytes read, and %.0f%% of those written%s%s",
			  100 * read, 100 * written, opened, conflicted);
}

static void test_controllers(struct mw_check *check, const struct mw_topology *topology,
			     bool available)
{
	size_t wanted = max(8 * topology->caches[MW_NR_CACHE_LEVELS - 1].size, MIN_STREAM_SIZE);
	size_t size = min(wanted, mw_spare_memory()) & -(size_t)MW_KERNEL_BLOCK;
	char *buffer = available && size ? mw_buffer_new(size) : NULL;
	struct mw_controllers controllers = {};

	if (!buffer) {
		check->detail = mw_strdup(available ? NO_MEMORY : NO_COUNTERS);
		return;
	}
	mw_kernels()->run[MW_KERNEL_STORE](buffer, size);
	if (mw_controllers_open(&controllers, topology))
		judge_controllers(check, &controllers, buffer, size);
	else
		mw_check_explain(check, &controllers.problem);
	mw_controllers_close(&controllers);
	mw_buffer_free(buffer, size);
}

static void test_samplers(struct mw_checkup *checkup, struct mw_bench *bench)
{
	struct mw_engine_options options = { BUDGET, true, { MW_SAMPLER_TIMER }, { MW_LINE_SIZE } };
	struct mw_error why;
	struct mw_pmu pmu;

	options.source.transport = MW_TRANSPORT_PERF;
	test_sharing(mw_checkup_add(checkup, "test_timer_perf", "Test: timer, perf"), bench,
		     &options);
	options.source.transport = MW_TRANSPORT_BPF;
	test_sharing(mw_checkup_add(checkup, "test_timer_bpf", "Test: timer, BPF"), bench,
		     &options);
	options.source.transport = MW_TRANSPORT_MODULE;
	test_sharing(mw_checkup_add(checkup, "test_timer_module", "Test: timer, module"), bench,
		     &options);

	/* A CPU that reports HITM must find the sharing without the help of breakpoints. */
	mw_pmu_init(&pmu, MW_SYSFS_PMUS, 1, 1, &why);
	options.source.sampler = pmu.sampler == MW_SAMPLER_IBS ? MW_SAMPLER_IBS : MW_SAMPLER_PEBS;
	options.breakpoints = !pmu.reports_hitm;
	mw_pmu_uninit(&pmu);
	options.source.transport = MW_TRANSPORT_PERF;
	test_sharing(mw_checkup_add(checkup, "test_hardware_perf", "Test: PMU, perf"), bench,
		     &options);
	options.source.transport = MW_TRANSPORT_BPF;
	test_sharing(mw_checkup_add(checkup, "test_hardware_bpf", "Test: PMU, BPF"), bench,
		     &options);
	options.source.transport = MW_TRANSPORT_MODULE;
	test_sharing(mw_checkup_add(checkup, "test_hardware_module", "Test: PMU, module"), bench,
		     &options);
}

void mw_checkup_self_test(struct mw_checkup *checkup)
{
	bool has_controllers = is_available(checkup, "memory_controllers");
	struct mw_check *machine = mw_checkup_add(checkup, "test_machine", "Tested on");
	struct mw_topology topology;
	struct utsname kernel = {};
	struct mw_bench bench;
	struct mw_error why;

	if (mw_topology_init(&topology, &why)) {
		mw_check_explain(machine, &why);
		return;
	}
	uname(&kernel);
	mw_check_conclude(machine, true, "%s%s, Linux %s, memwatch " MW_VERSION, topology.model,
			  mw_machine_is_virtual() ? " (virtual)" : "", kernel.release);
	mw_bench_init(&bench, &topology);
	test_samplers(checkup, &bench);
	test_chase(checkup, &bench);
	test_overlap(checkup, *bench.cpus.list.items);
	test_controllers(mw_checkup_add(checkup, "test_controllers", "Test: controllers"),
			 &topology, has_controllers);
	mw_bench_uninit(&bench);
	mw_topology_uninit(&topology);
}
