// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "source/perf_file/role.h"

#define UNDECIDED MW_NR_EVENT_ROLES

/* The unit mask and the event select, as they lie in config. */
#define CODE(select, umask) ((umask) << 8 | (select))
#define SELECT_BITS 0x00ff
#define CODE_BITS 0xffff

#define INTEL_FAMILY_6 "GenuineIntel,6,"
#define IVY_BRIDGE_SERVER 0x3e
#define HASWELL_SERVER 0x3f
#define BROADWELL_SERVER 0x4f
#define BROADWELL_D 0x56
#define ALDER_LAKE_N 0xbe

/* Alder and Raptor Lake, whose efficiency cores are Gracemont. */
static const unsigned int alder_lakes[] = { 0x97, 0x9a, 0xb7, 0xba, 0xbf };

#define FIRST_ICE_LAKE 0x6a
/* From that model number on, only these tell a clean line that a nearby core forwards from a modified one. */
static const unsigned int telling_models[] = {
	0x8e, 0x9e, 0xa5, 0xa6, /* Kaby and Comet Lake, which are older */
	0xbe, 0xaf, 0xb6, 0xdd, /* Alder Lake-N, Sierra Forest, Grand Ridge, Clearwater Forest */
	0xbd, 0xc5, 0xc6, 0xcc, 0xd5, 0xe5, /* Lunar, Arrow, Panther and Wildcat Lake */
};

/* In both tables, the first match counts. */
static const struct {
	const char *part;
	enum mw_event_role role;
} names[] = {
	{ "mem-loads-aux", MW_EVENT_OTHER },
	{ "mem-loads", MW_EVENT_LOADS },
	{ "mem-stores", MW_EVENT_STORES },
	{ "ibs_op", MW_EVENT_IBS },
};

static const struct {
	uint16_t bits;
	uint16_t code;
	enum mw_event_role role;
} intel_codes[] = {
	{ CODE_BITS, CODE(0x03, 0x82), MW_EVENT_OTHER }, /* mem-loads-aux */
	{ SELECT_BITS, 0x00, MW_EVENT_OTHER }, /* the fixed counters */
	{ SELECT_BITS, 0x3c, MW_EVENT_OTHER }, /* cycles */
	{ SELECT_BITS, 0xc0, MW_EVENT_OTHER }, /* instructions */
	{ CODE_BITS, CODE(0xcd, 0x01), MW_EVENT_LOADS },
	{ CODE_BITS, CODE(0xcd, 0x02), MW_EVENT_STORES },
	/* Retired memory operations: the lowest bit of the mask selects loads, the next stores. */
	{ CODE(SELECT_BITS, 0x03), CODE(0xd0, 0x01), MW_EVENT_LOADS },
	{ CODE(SELECT_BITS, 0x03), CODE(0xd0, 0x02), MW_EVENT_STORES },
	/* Retired loads, by where they hit. */
	{ SELECT_BITS, 0xd1, MW_EVENT_LOADS },
	{ SELECT_BITS, 0xd2, MW_EVENT_LOADS },
	{ SELECT_BITS, 0xd3, MW_EVENT_LOADS },
};

/* On hybrid CPUs a core's PMU has a type of its own, which only the PMU mappings explain. */
static bool may_be_core_event(const struct mw_perf_event_facts *event)
{
	if (event->attr->type == PERF_TYPE_RAW)
		return true;
	return event->attr->type >= PERF_TYPE_MAX &&
	       (!*event->pmu || mw_text_starts_with(event->pmu, "cpu"));
}

static bool may_be_pebs(const struct mw_perf_event_facts *event)
{
	return event->attr->precise_ip && may_be_core_event(event) &&
	       (!*event->cpuid || mw_text_starts_with(event->cpuid, "GenuineIntel"));
}

/* 0 for any CPU outside Intel's family 6. */
static unsigned long intel_model(const char *cpuid)
{
	return mw_text_starts_with(cpuid, INTEL_FAMILY_6) ?
		       strtoul(cpuid + strlen(INTEL_FAMILY_6), NULL, 10) :
		       0;
}

static bool is_gracemont(const struct mw_perf_event_facts *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(alder_lakes); i++)
		if (intel_model(event->cpuid) == alder_lakes[i])
			return event->attr->type != PERF_TYPE_RAW;
	return intel_model(event->cpuid) == ALDER_LAKE_N;
}

/* Each of the two codes means something else on the other's models. */
static unsigned int remote_hitm_code(const char *cpuid)
{
	switch (intel_model(cpuid)) {
	case IVY_BRIDGE_SERVER:
	case HASWELL_SERVER:
	case BROADWELL_SERVER:
	case BROADWELL_D:
		return CODE(0xd3, 0x10);
	default:
		return CODE(0xd3, 0x04);
	}
}

static enum mw_event_role snoop_role(const struct mw_perf_event_facts *event)
{
	unsigned int code = event->attr->config & CODE_BITS;

	if (!may_be_pebs(event))
		return UNDECIDED;
	if (strcasestr(event->name, "remote_hitm"))
		return MW_EVENT_REMOTE_HITM;
	if (strcasestr(event->name, "xsnp_hitm") ||
	    strcasestr(event->name, "mem_load_uops_retired.hitm"))
		return MW_EVENT_LOCAL_HITM;
	if (is_gracemont(event))
		return code == CODE(0xd1, 0x20) ? MW_EVENT_LOCAL_HITM : UNDECIDED;
	/* Later E-cores have no such event that gives an address. */
	if (event->attr->type != PERF_TYPE_RAW)
		return UNDECIDED;
	if (code == CODE(0xd2, 0x04))
		return MW_EVENT_LOCAL_HITM;
	if (code == remote_hitm_code(event->cpuid) && !strcasestr(event->name, "remote_dram") &&
	    !strcasestr(event->name, "remote_pmm"))
		return MW_EVENT_REMOTE_HITM;
	return UNDECIDED;
}

static enum mw_event_role memory_role(const struct mw_perf_event_facts *event)
{
	if (event->attr->type == PERF_TYPE_HARDWARE)
		return MW_EVENT_OTHER;
	if (!strcmp(event->pmu, "ibs_op"))
		return MW_EVENT_IBS;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strstr(event->name, names[i].part))
			return names[i].role;
	if (!may_be_pebs(event))
		return UNDECIDED;
	/* An unknown PMU with no event select may be IBS. */
	if (event->attr->type != PERF_TYPE_RAW && !*event->pmu &&
	    !(event->attr->config & CODE_BITS))
		return UNDECIDED;
	for (size_t i = 0; i < ARRAY_SIZE(intel_codes); i++)
		if ((event->attr->config & intel_codes[i].bits) == intel_codes[i].code)
			return intel_codes[i].role;
	return UNDECIDED;
}

struct mw_perf_meaning mw_arch_event_meaning(const struct mw_perf_event_facts *event)
{
	const struct perf_event_attr *attr = event->attr;
	enum mw_event_role role = snoop_role(event);

	if (!(attr->sample_type & PERF_SAMPLE_ADDR))
		return (struct mw_perf_meaning){ MW_EVENT_OTHER };
	if (role != UNDECIDED)
		return (struct mw_perf_meaning){ role };
	if (!(attr->sample_type & PERF_SAMPLE_DATA_SRC))
		return (struct mw_perf_meaning){ MW_EVENT_OTHER };
	role = memory_role(event);
	if (role != UNDECIDED)
		return (struct mw_perf_meaning){ role };

	/* With no name to say otherwise, whoever asked for all this was sampling memory. */
	if (attr->type == PERF_TYPE_RAW && attr->precise_ip && !*event->name)
		return (struct mw_perf_meaning){ MW_EVENT_LOADS, .by_sample = true };
	return (struct mw_perf_meaning){ MW_EVENT_OTHER, .by_sample = true };
}

bool mw_arch_flags_clean_forwards(const char *cpuid)
{
	unsigned long model = intel_model(cpuid);

	if (!model)
		return !*cpuid || mw_text_starts_with(cpuid, "GenuineIntel");
	for (size_t i = 0; i < ARRAY_SIZE(telling_models); i++)
		if (model == telling_models[i])
			return false;
	return model >= FIRST_ICE_LAKE;
}
