/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting the memory controllers' commands. lib/arch/ supplies the part that depends on the CPU. */
#ifndef MW_MACHINE_COUNTERS_CONTROLLERS_H
#define MW_MACHINE_COUNTERS_CONTROLLERS_H

#include "base/error.h"
#include "machine/counters/reading.h"
#include "machine/topology.h"

#define MW_POLL_INTERVAL_NS (500 * NSEC_PER_MSEC)
#define MW_MAX_CONTROLLER_EVENTS 6
#define MW_CPU_MODEL_SIZE 32

/* @terms are in perf's syntax. Events with the same @command are added up. */
struct mw_controller_event {
	enum mw_dram_command command;
	const char *terms;
	bool counts_half_lines;
};

/**
 * struct mw_controller_kind - one generation of memory controllers
 * @cpus: an extended glob for its CPUs' models, as mw_own_cpu_model() gives them
 * @pattern: a glob for the names of its PMUs
 * @events: reads and writes first; they end with one that has no terms
 * @counts_banks: it can count the reads of one rank or bank
 */
struct mw_controller_kind {
	const char *name;
	const char *cpus;
	const char *pattern;
	struct mw_controller_event events[MW_MAX_CONTROLLER_EVENTS + 1];
	enum mw_channel_order order;
	bool counts_banks;
};

/* The last entry has no name. */
extern const struct mw_controller_kind mw_controller_kinds[];

/* Vendor, family and model as in perf's tables, such as "GenuineIntel-6-8F". */
void mw_own_cpu_model(char model[MW_CPU_MODEL_SIZE]);
/* NULL if the model is not known. */
const struct mw_controller_kind *mw_controller_kind_of(const char *cpu_model);

/* A channel on one socket: PMU @type, counted on @cpu, with a config for each event of its kind. */
struct mw_controller {
	char name[MW_CHANNEL_NAME_SIZE];
	uint32_t type;
	unsigned int cpu;
	uint64_t configs[MW_MAX_CONTROLLER_EVENTS];
};

struct mw_controller_list {
	const struct mw_controller_kind *kind;
	MW_DECLARE_VEC(struct mw_controller) list;
};

/* Reads @sysfs, normally MW_SYSFS_PMUS, and opens nothing. Free the list; it is empty on failure. */
int mw_controllers_find(struct mw_controller_list *found, const char *sysfs, const char *cpu_model,
			struct mw_error *why);
int mw_controllers_find_own(struct mw_controller_list *found, struct mw_error *why);

/**
 * struct mw_controllers - the open counters of all channels; all zeroes means closed
 * @problem: why it is closed
 * @reading: the last of @nr_readings
 */
struct mw_controllers {
	const struct mw_controller_kind *kind;
	MW_DECLARE_VEC(struct controller_group) groups;
	struct mw_error problem;
	uint64_t due_at;
	uint64_t nr_readings;
	struct mw_reading reading;
};

/* One perf event group on one channel's PMU, whose events are read together. */
struct controller_group {
	size_t channel;
	const struct mw_controller_event *events;
	unsigned int nr_events;
	int fds[MW_MAX_CONTROLLER_EVENTS];
	struct {
		uint64_t nr_values;
		uint64_t enabled_ns;
		uint64_t running_ns;
		uint64_t values[MW_MAX_CONTROLLER_EVENTS];
	} last;
};

bool mw_controllers_open(struct mw_controllers *controllers, const struct mw_topology *topology);
/* Leaves @nr_readings as it is. */
void mw_controllers_close(struct mw_controllers *controllers);

static inline bool mw_controllers_are_open(const struct mw_controllers *controllers)
{
	return controllers->groups.count;
}

/* Takes a reading if one is due, and returns whether it did. */
bool mw_controllers_poll(struct mw_controllers *controllers);
/* Takes a reading now, unless the interval since the last is too short to mean anything. */
void mw_controllers_flush(struct mw_controllers *controllers);

#endif
