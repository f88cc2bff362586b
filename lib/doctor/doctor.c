// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>

#include "doctor/doctor.h"
#include "engine/engine.h"
#include "machine/counters/perf.h"
#include "machine/counters/pmu.h"
#include "machine/topology.h"
#include "source/perf/costs.h"
#include "source/module/module.h"
#include "process/procfs.h"

struct mw_check *mw_checkup_add(struct mw_checkup *checkup, const char *name, const char *title)
{
	struct mw_check *check = mw_vec_push(&checkup->checks);

	check->name = name;
	check->title = title;
	return check;
}

void mw_check_conclude(struct mw_check *check, bool right, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	check->detail = mw_vformat(format, args);
	va_end(args);
	check->available = true;
	check->failed = !right;
}

void mw_check_explain(struct mw_check *check, const struct mw_error *why)
{
	const char *step = strstr(why->text, "; ");

	check->detail =
		mw_must(strndup(why->text, step ? (size_t)(step - why->text) : sizeof(why->text)));
	check->remedy = step ? mw_strdup(step + 2) : NULL;
}

static void try_event(struct mw_check *check, int (*measure)(uint64_t *cost_ns), const char *gives,
		      const struct mw_perf_rights *rights)
{
	struct mw_error why;
	uint64_t cost_ns;
	int err = measure(&cost_ns);

	check->available = !err;
	if (err) {
		mw_perf_explain(&why, err, rights, true);
		mw_check_explain(check, &why);
	} else {
		check->detail = mw_format("%s; each costs %.1f us here", gives,
					  (double)cost_ns / NSEC_PER_USEC);
	}
}

static void check_reach(struct mw_check *check, const struct mw_perf_rights *rights,
			bool can_sample)
{
	/* CAP_PERFMON gets the samples, but the maps and code are read through /proc. */
	check->available =
		can_sample && (rights->perfmon || rights->sys_admin) && rights->sys_ptrace;
	if (check->available) {
		check->detail = mw_strdup("any process can be watched");
		return;
	}
	check->detail = mw_strdup(can_sample ? "only your own processes can be watched" :
					       "no process can be watched");
	check->remedy = mw_strdup("use sudo, or get CAP_PERFMON and CAP_SYS_PTRACE");
}

static void check_cores(struct mw_check *check, const struct mw_topology *topology)
{
	struct rlimit files = {};

	getrlimit(RLIMIT_NOFILE, &files);
	check->available = topology->nr_cores > 1;
	if (check->available) {
		check->detail = mw_format(
			"%u cores with %u CPUs; the open-file limit allows attaching to about %lu threads",
			topology->nr_cores, topology->nr_cpus, files.rlim_max / topology->nr_cpus);
	} else {
		check->detail =
			mw_strdup("with one core no cache line moves, so no sharing can show");
		check->remedy = mw_strdup("use a machine with two or more physical cores");
	}
}

static void check_hardware(struct mw_check *check)
{
	struct mw_engine_options options = { .budget = 0.01, .judge.line_size = MW_LINE_SIZE };
	struct mw_engine *engine = NULL;
	struct mw_error why;
	struct mw_pmu pmu;

	mw_pmu_init(&pmu, MW_SYSFS_PMUS, 1, 1, &why);
	options.source.sampler = pmu.sampler;
	if (pmu.sampler != MW_SAMPLER_TIMER)
		engine = mw_engine_new(&options, &why);
	check->available = engine;
	if (engine)
		check->detail =
			mw_format("%s gives the exact address of sampled accesses%s",
				  pmu.sampler == MW_SAMPLER_PEBS ? "PEBS" : "IBS",
				  pmu.reports_hitm ? ", and HITM" : ", but no HITM on this CPU");
	else
		mw_check_explain(check, &why);
	mw_engine_free(engine);
	mw_pmu_uninit(&pmu);
}

static void check_module(struct mw_check *check)
{
	struct mw_error why;

	check->available = !mw_module_try(&why);
	if (check->available)
		check->detail =
			mw_strdup("it samples for each CPU, with no events for each thread");
	else
		mw_check_explain(check, &why);
}

static void check_memory_controllers(struct mw_check *check, const struct mw_topology *topology)
{
	struct mw_controllers controllers = {};

	check->available = mw_controllers_open(&controllers, topology);
	if (check->available)
		check->detail =
			mw_format("%zu channels can be counted (%s)",
				  controllers.reading.channels.count, controllers.kind->name);
	else
		mw_check_explain(check, &controllers.problem);
	mw_controllers_close(&controllers);
}

static void check_stalls(struct mw_check *check)
{
	struct mw_stall_counters counters;
	struct mw_stall_pmu pmu;
	int err;

	mw_stall_pmu_init(&pmu, MW_SYSFS_PMUS);
	err = pmu.events ? mw_stall_counters_open(&counters, &pmu, 0) : -ENODEV;
	check->available = !err;
	if (!err) {
		mw_stall_counters_close(&counters, NULL);
		check->detail =
			mw_strdup("they tell waiting for latency from waiting for bandwidth");
	} else {
		check->detail = mw_format(
			"%s, so the timer stands in",
			pmu.events ? strerror(-err) :
				     "they take the PMU of an Intel core from Haswell on");
	}
}

static void check_nodes(struct mw_check *check, const struct mw_topology *topology)
{
	check->available = topology->nr_nodes > 1;
	check->detail = check->available ?
				mw_format("there are %u", topology->nr_nodes) :
				mw_strdup(topology->too_many_nodes ?
						  mw_nodes_lack(topology) :
						  "there is only one, so no page can be remote");
}

static void check_calibration(struct mw_check *check, const struct mw_calibration *calibration,
			      const struct mw_topology *topology)
{
	check->available = mw_calibration_fits(calibration, topology);
	if (check->available) {
		check->detail = mw_format("DRAM answers in %.0f ns when it is idle",
					  calibration->dram[MW_LOCAL].ns);
		return;
	}
	check->detail = mw_strdup(calibration->nr_cpus ? "the saved one is of another machine" :
							 "none is saved");
	check->remedy = mw_strdup("on an idle machine, run: memwatchctl calibrate");
}

void mw_checkup_init(struct mw_checkup *checkup, const struct mw_calibration *calibration)
{
	struct mw_topology topology;
	struct mw_error why;
	struct mw_perf_rights rights;
	struct mw_check *timer;

	*checkup = (struct mw_checkup){};
	mw_perf_read_rights(&rights);

	timer = mw_checkup_add(checkup, "timer", "Timer samples");
	timer->required = true;
	if (mw_procfs_require(&why))
		mw_check_explain(timer, &why);
	else
		try_event(timer, mw_measure_sample_cost,
			  "they find the cache lines that threads wait for", &rights);
	try_event(mw_checkup_add(checkup, "breakpoints", "Breakpoint hits"), mw_measure_trap_cost,
		  "they show who reads and writes which bytes", &rights);
	if (mw_topology_init(&topology, &why))
		mw_check_explain(mw_checkup_add(checkup, "cores", "Separate cores"), &why);
	else
		check_cores(mw_checkup_add(checkup, "cores", "Separate cores"), &topology);
	check_reach(mw_checkup_add(checkup, "other_users", "Others' processes"), &rights,
		    mw_checkup_passed(checkup));
	check_hardware(mw_checkup_add(checkup, "memory_sampling", "PEBS or IBS"));
	check_module(mw_checkup_add(checkup, "module", "Kernel module"));
	check_memory_controllers(
		mw_checkup_add(checkup, "memory_controllers", "Memory controllers"), &topology);
	check_stalls(mw_checkup_add(checkup, "stall_counters", "Stall counters"));
	check_nodes(mw_checkup_add(checkup, "numa", "NUMA nodes"), &topology);
	check_calibration(mw_checkup_add(checkup, "machine_profile", "Machine profile"),
			  calibration, &topology);
	mw_topology_uninit(&topology);
}

void mw_checkup_uninit(struct mw_checkup *checkup)
{
	mw_vec_for_each(check, &checkup->checks) {
		free(check->detail);
		free(check->remedy);
	}
	mw_vec_free(&checkup->checks);
}

bool mw_checkup_passed(const struct mw_checkup *checkup)
{
	mw_vec_for_each(check, &checkup->checks)
		if (check->required && !check->available)
			return false;
	return true;
}

unsigned int mw_checkup_failures(const struct mw_checkup *checkup)
{
	unsigned int count = 0;

	mw_vec_for_each(check, &checkup->checks)
		count += check->failed;
	return count;
}
