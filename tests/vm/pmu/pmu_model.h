/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPUs that emulated_pmu.ko can stand in for, and the codes of their events. */
#ifndef VM_PMU_MODEL_H
#define VM_PMU_MODEL_H

#include <linux/module.h>
#include <linux/version.h>

#include "emulation.h"

#define KERNEL_BEFORE(major, minor) \
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL < 256 * (major) + (minor))

#define EVENT_MASK 0xffff
#define LDLAT_MASK 0xffff
#define EVENT_LOADS 0x01cd
#define EVENT_LOADS_AUX 0x8203
#define EVENT_SKYLAKE_STORES 0x82d0
#define EVENT_SAPPHIRE_STORES 0x02cd
#define EVENT_ATOM_LOADS 0x05d0
#define EVENT_ATOM_STORES 0x06d0
#define EVENT_LOCAL_HITM 0x04d2
#define EVENT_REMOTE_HITM 0x04d3

#define MAX_COUNTERS 10

enum model {
	SKYLAKE,
	ICELAKE,
	SAPPHIRE_RAPIDS,
	GRANITE_RAPIDS,
	/* Its performance cores. */
	LUNAR_LAKE,
	SIERRA_FOREST,
	ZEN3,
	ZEN4
};

struct counters {
	/* Changed only by their own CPU with interrupts off, and so never during a step. */
	struct perf_event *events[MAX_COUNTERS];
	const struct step *pending;
};

static DEFINE_PER_CPU(struct counters, counters);
static enum model model;

static bool is_ibs(void)
{
	return model == ZEN3 || model == ZEN4;
}

static u64 code_of(const struct perf_event *event)
{
	return event->attr.config & EVENT_MASK;
}

static u64 loads_code(void)
{
	return model == SIERRA_FOREST ? EVENT_ATOM_LOADS : EVENT_LOADS;
}

/* The event that sysfs calls mem-stores. */
static u64 stores_code(void)
{
	if (model == SKYLAKE || model == ICELAKE)
		return EVENT_SKYLAKE_STORES;
	return model == SIERRA_FOREST ? EVENT_ATOM_STORES : EVENT_SAPPHIRE_STORES;
}

/* Later cores still have Skylake's event, beside their own. */
static bool samples_stores(const struct perf_event *event)
{
	return code_of(event) == stores_code() || code_of(event) == EVENT_SKYLAKE_STORES;
}

static bool is_load(const struct step *step)
{
	return step->kind != STEP_STORE && step->kind != STEP_ARITHMETIC;
}

static bool is_hitm(const struct step *step)
{
	return step->kind == STEP_LOAD_LOCAL_HITM || step->kind == STEP_LOAD_REMOTE_HITM ||
	       step->kind == STEP_LOAD_LOCKED_HITM || step->kind == STEP_LOAD_CLUSTER_HITM;
}

#endif
