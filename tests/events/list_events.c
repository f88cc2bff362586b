// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells event_tables_test.py what memwatch would do on a CPU that is not at hand. Each line that it
 * prints is a row of words with tabs between them.
 *
 *   list-events cores SYSFS CPUS SOCKETS	the sampling and stall events for that sysfs
 *   list-events controllers MODEL		the memory controllers' events
 *   list-events recorded CPUID		the role of each "TYPE CONFIG PMU NAME" on standard input
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/counters/controllers.h"
#include "machine/dram_map/probe.h"
#include "source/perf_file/role.h"

static const char *const roles[MW_NR_EVENT_ROLES] = {
	[MW_EVENT_LOADS] = "loads",
	[MW_EVENT_STORES] = "stores",
	[MW_EVENT_LOCAL_HITM] = "local HITM",
	[MW_EVENT_REMOTE_HITM] = "remote HITM",
	[MW_EVENT_IBS] = "IBS",
	[MW_EVENT_OTHER] = "other",
};

static const char *const stalls[MW_NR_STALLS] = {
	[MW_CYCLES_ACTIVE] = "cycles",
	[MW_STALL_ANY] = "any stall",
	[MW_STALL_LOAD_PENDING] = "load pending",
	[MW_STALL_STORE_BUFFER] = "store buffer",
	[MW_STALL_QUEUES_FULL] = "queues full",
};

static const char *const commands[] = {
	[MW_DRAM_READ] = "read",
	[MW_DRAM_WRITE] = "write",
	[MW_DRAM_ACTIVATE] = "activate",
	[MW_DRAM_PRECHARGE] = "precharge",
};

static void print_event(uint32_t type, const char *purpose, uint64_t config)
{
	if (config)
		printf("event\t%" PRIu32 "\t%s\t%" PRIu64 "\n", type, purpose, config);
}

static void list_cores(const char *sysfs, unsigned int nr_cpus, unsigned int nr_sockets)
{
	struct mw_stall_pmu stall_pmu;
	struct mw_error why;
	struct mw_pmu pmu;

	mw_pmu_init(&pmu, sysfs, nr_cpus, nr_sockets, &why);
	printf("flags_clean_forwards\t%d\n", pmu.flags_clean_forwards);
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++) {
		for (unsigned int i = 0; i < pmu.cpus[cpu].nr_events; i++) {
			const struct mw_pmu_event *event = &pmu.cpus[cpu].events[i];

			print_event(event->type, roles[event->role], event->config);
			print_event(event->type, "leader", event->leader_config);
			print_event(event->type, "spare stores", event->spare_config);
		}
	}
	mw_pmu_uninit(&pmu);

	mw_stall_pmu_init(&stall_pmu, sysfs);
	for (const struct mw_stall_event *event = stall_pmu.events; event && event->config; event++)
		print_event(stall_pmu.type, stalls[event->stall], event->config);
}

static void list_controllers(const char *model)
{
	const struct mw_controller_kind *kind = mw_controller_kind_of(model);

	if (!kind)
		return;
	for (const struct mw_controller_event *event = kind->events; event->terms; event++)
		printf("event\t%s\t%s%s\t%s\n", kind->pattern,
		       event->counts_half_lines ? "half " : "", commands[event->command],
		       event->terms);
	for (unsigned int rank = 0; kind->counts_banks && rank < MW_NR_RANKS; rank++)
		for (unsigned int bank = 0; bank <= MW_ALL_BANKS; bank++)
			printf("bank\t%u\t%d\t%" PRIu64 "\n", rank,
			       bank == MW_ALL_BANKS ? -1 : (int)bank, mw_bank_event(rank, bank));
}

static void list_recorded(const char *cpuid)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC,
					.precise_ip = 2 };
	char type[16], config[32], pmu[32], name[128];
	const struct mw_perf_event_facts facts = { &attr, name, pmu, cpuid };

	printf("flags_clean_forwards\t%d\n", mw_arch_flags_clean_forwards(cpuid));
	while (scanf("%15s %31s %31s %127s", type, config, pmu, name) == 4) {
		attr.type = strtoul(type, NULL, 0);
		attr.config = strtoull(config, NULL, 0);
		printf("role\t%s\n", roles[mw_arch_event_meaning(&facts).role]);
	}
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "cores"))
		list_cores(argv[2], strtoul(argv[3], NULL, 10), strtoul(argv[4], NULL, 10));
	else if (argc == 3 && !strcmp(argv[1], "controllers"))
		list_controllers(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "recorded"))
		list_recorded(argv[2]);
	else
		errx(2,
		     "usage: list-events cores SYSFS CPUS SOCKETS | controllers MODEL | recorded CPUID");
	return 0;
}
