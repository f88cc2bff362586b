// SPDX-License-Identifier: GPL-2.0-only
/* Each path from a counter to a verdict, against a workload whose result is known. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/version.h"
#include "engine/doctor.h"
#include "engine/exercise.h"
#include "machine/kernels.h"

#define WORK_NS (2 * NSEC_PER_SEC)
#define BUDGET 0.1
#define MIN_HARDWARE_SAMPLES 25
#define MIN_STREAM_SIZE (UINT64_C(256) << 20)
/* Prefetchers, directories and other programs add traffic, and the caches keep some away. */
#define LEAST_COUNTED 0.7
#define MOST_COUNTED 2.2
#define NO_COUNTERS "the counters are unavailable"

/* Two threads count in neighbouring words of the first line, and each in a line of its own. */
static struct {
	uint64_t words[2];
} __attribute__((aligned(MW_MAX_LINE_SIZE))) lines[3];

typedef void judge_fn(struct mw_check *check, const struct mw_summary *summary);

static __printf(3, 4) void conclude(struct mw_check *check, bool right, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	check->available = true;
	check->failed = !right;
	check->detail = mw_strdup(text);
}

static void count(struct mw_team *team, unsigned int member)
{
	for (uint64_t end = mw_now() + WORK_NS; mw_now() < end;) {
		for (int i = 0; i < 1000; i++) {
			__atomic_add_fetch(&lines[0].words[member], 1, __ATOMIC_RELAXED);
			__atomic_add_fetch(&lines[1 + member].words[0], 1, __ATOMIC_RELAXED);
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

static void judge_sharing(struct mw_check *check, const struct mw_summary *summary)
{
	const struct mw_counts *counts = &summary->counts;
	unsigned int nr_right = 0, nr_wrong = 0;
	bool sampled = summary->sampler == MW_SAMPLER_TIMER ||
		       (summary->knows_hitm ? counts->nr_hitm : counts->nr_hardware) >=
			       MIN_HARDWARE_SAMPLES;

	mw_vec_for_each(finding, &summary->findings.list) {
		nr_right += is_the_shared_line(finding);
		nr_wrong += !is_the_shared_line(finding) && mw_kind_is_sharing(finding->kind);
	}
	conclude(check, nr_right && !nr_wrong && sampled,
		 "false sharing %s, with %u wrong findings, from %" PRIu64 " timer and %" PRIu64
		 " hardware samples, %" PRIu64 " HITM and %" PRIu64 " breakpoint hits; %" PRIu64
		 " lost",
		 nr_right ? "found" : "missed", nr_wrong, counts->nr_samples, counts->nr_hardware,
		 counts->nr_hitm, counts->nr_hits, counts->nr_lost);
}

/* Frees @engine. Unless it has @watched the workload, @why says what kept it from that. */
static void finish(struct mw_check *check, struct mw_engine *engine, bool watched,
		   const struct mw_error *why, judge_fn *judge)
{
	struct mw_summary summary;

	if (watched) {
		mw_engine_summarise(engine, 0, &summary);
		judge(check, &summary);
		mw_summary_uninit(&summary);
	} else {
		mw_check_explain(check, why);
	}
	mw_engine_free(engine);
}

static void test_sharing(struct mw_check *check, struct mw_bench *bench,
			 const struct mw_engine_options *options)
{
	struct mw_engine *engine = NULL;
	struct mw_error why;

	if (bench->cpus.list.count < 2)
		mw_fail(&why, -1, "it takes two cores; allow memwatchctl to use more");
	else
		engine = mw_engine_new(options, &why);
	finish(check, engine, engine && !mw_exercise(engine, share_a_line, bench, &why), &why,
	       judge_sharing);
}

static void judge_levels(struct mw_check *check, const struct mw_summary *summary)
{
	const uint64_t *loads = summary->counts.loads_by_level;
	uint64_t from_dram = loads[MW_LEVEL_LOCAL_DRAM] + loads[MW_LEVEL_REMOTE_DRAM];
	uint64_t from_caches = loads[MW_LEVEL_L2] + loads[MW_LEVEL_L3];

	conclude(check, from_dram >= MIN_HARDWARE_SAMPLES && from_dram > from_caches,
		 "of loads that must miss, %" PRIu64 " were from DRAM, %" PRIu64
		 " from L2 or L3, and %" PRIu64 " from an unknown level",
		 from_dram, from_caches, loads[MW_LEVEL_UNKNOWN]);
}

static void judge_stalls(struct mw_check *check, const struct mw_summary *summary)
{
	mw_vec_for_each(finding, &summary->findings.list) {
		double latency = finding->dram.metrics.of[MW_LATENCY_BOUND_SHARE];
		double bandwidth = finding->dram.metrics.of[MW_BANDWIDTH_BOUND_SHARE];

		if (finding->dram.evidence & MW_BY_STALL_COUNTERS) {
			conclude(
				check, latency > bandwidth,
				"a chain of pointers is %.0f%% latency-bound and %.0f%% bandwidth-bound",
				100 * latency, 100 * bandwidth);
			return;
		}
	}
	conclude(check, false, "they do not show that a chain of pointers waits for memory");
}

static bool is_available(const struct mw_checkup *checkup, const char *name)
{
	mw_vec_for_each(check, &checkup->checks)
		if (!strcmp(check->name, name))
			return check->available;
	return false;
}

/* @judge is NULL if the machine lacks what it would judge. */
static void test_chase(struct mw_check *check, struct mw_bench *bench, judge_fn *judge)
{
	const struct mw_engine_options options = { BUDGET, .line_size = MW_LINE_SIZE };
	struct mw_engine *engine = NULL;
	struct mw_chase chase;
	struct mw_error why;

	if (!judge)
		mw_fail(&why, -1, NO_COUNTERS);
	else if (!mw_dram_chase_init(&chase, bench, MW_LOCAL))
		mw_fail(&why, -1, "there is no local memory to be had");
	else
		engine = mw_engine_new(&options, &why);
	chase.duration_ns = WORK_NS;
	finish(check, engine, engine && !mw_exercise_chase(engine, &chase, &why), &why, judge);
}

/* The bytes that the controllers counted since their last reading, over those that @kernel moved. */
static double counted_share(struct mw_controllers *controllers, char *buffer, size_t size,
			    enum mw_kernel kernel, enum mw_dram_command command)
{
	uint64_t end = mw_now() + WORK_NS / 2, moved = 0;
	double counted = 0;

	for (; mw_now() < end; moved += size)
		mw_kernels()->run[kernel](buffer, size);
	mw_controllers_flush(controllers);
	mw_vec_for_each(channel, &controllers->reading.channels)
		counted += channel->counts[command] * MW_LINE_SIZE;
	return counted / (double)moved;
}

static bool is_plausible(double share)
{
	return share >= LEAST_COUNTED && share <= MOST_COUNTED;
}

static void test_controllers(struct mw_check *check, const struct mw_topology *topology,
			     bool available)
{
	size_t wanted = max(8 * topology->caches[MW_NR_CACHE_LEVELS - 1].size, MIN_STREAM_SIZE);
	size_t size = min(wanted, mw_spare_memory()) & -(size_t)MW_KERNEL_BLOCK;
	char *buffer = available && size ? mw_buffer_new(size) : NULL;
	struct mw_controllers controllers = {};
	double read, written;

	if (!buffer) {
		check->detail = mw_strdup(available ? "there is no memory to be had" : NO_COUNTERS);
		return;
	}
	mw_kernels()->run[MW_KERNEL_STORE](buffer, size);
	if (mw_controllers_open(&controllers, topology)) {
		read = counted_share(&controllers, buffer, size, MW_KERNEL_LOAD, MW_DRAM_READ);
		written = counted_share(&controllers, buffer, size, MW_KERNEL_STORE_STREAMING,
					MW_DRAM_WRITE);
		conclude(check, is_plausible(read) && is_plausible(written),
			 "they counted %.0f%% of the bytes read, and %.0f%% of those written",
			 100 * read, 100 * written);
	} else {
		mw_check_explain(check, &controllers.problem);
	}
	mw_controllers_close(&controllers);
	mw_buffer_free(buffer, size);
}

static void test_samplers(struct mw_checkup *checkup, struct mw_bench *bench)
{
	struct mw_engine_options options = { BUDGET, true, MW_LINE_SIZE, MW_SAMPLER_TIMER };
	struct mw_error why;
	struct mw_pmu pmu;

	options.transport = MW_TRANSPORT_PERF;
	test_sharing(mw_checkup_add(checkup, "test_timer_perf", "Test: timer, perf"), bench,
		     &options);
	options.transport = MW_TRANSPORT_MODULE;
	test_sharing(mw_checkup_add(checkup, "test_timer_module", "Test: timer, module"), bench,
		     &options);

	/* Where HITM is reported, it must do without breakpoints. */
	mw_pmu_init(&pmu, MW_SYSFS_PMUS, 1, &why);
	options.sampler = pmu.sampler == MW_SAMPLER_IBS ? MW_SAMPLER_IBS : MW_SAMPLER_PEBS;
	options.breakpoints = !pmu.reports_hitm;
	mw_pmu_uninit(&pmu);
	options.transport = MW_TRANSPORT_PERF;
	test_sharing(mw_checkup_add(checkup, "test_hardware_perf", "Test: PMU, perf"), bench,
		     &options);
	options.transport = MW_TRANSPORT_MODULE;
	test_sharing(mw_checkup_add(checkup, "test_hardware_module", "Test: PMU, module"), bench,
		     &options);
}

void mw_checkup_self_test(struct mw_checkup *checkup)
{
	bool has_sampler = is_available(checkup, "memory_sampling");
	bool has_stalls = is_available(checkup, "stall_counters");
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
	conclude(machine, true, "%s%s, Linux %s, memwatch " MW_VERSION, topology.model,
		 mw_machine_is_virtual() ? " (virtual)" : "", kernel.release);
	mw_bench_init(&bench, &topology);
	test_samplers(checkup, &bench);
	test_chase(mw_checkup_add(checkup, "test_levels", "Test: DRAM loads"), &bench,
		   has_sampler ? judge_levels : NULL);
	test_chase(mw_checkup_add(checkup, "test_stalls", "Test: stalls"), &bench,
		   has_stalls ? judge_stalls : NULL);
	test_controllers(mw_checkup_add(checkup, "test_controllers", "Test: controllers"),
			 &topology, has_controllers);
	mw_bench_uninit(&bench);
	mw_topology_uninit(&topology);
}
