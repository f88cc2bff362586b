// SPDX-License-Identifier: GPL-2.0-only
/* The files by which perf and memwatch know each model. */
#include "pmu_model.h"

#define MAX_PRECISE 3
#define FROM_GOLDEN_COVE (BIT(SAPPHIRE_RAPIDS) | BIT(GRANITE_RAPIDS) | BIT(LUNAR_LAKE))
#define BIG_CORES (BIT(SKYLAKE) | BIT(ICELAKE) | FROM_GOLDEN_COVE)
#define INTEL (BIG_CORES | BIT(SIERRA_FOREST))

static struct text_file files[] = {
	TEXT_FILE(INTEL, "format", "event", "config:0-7"),
	TEXT_FILE(INTEL, "format", "umask", "config:8-15"),
	TEXT_FILE(INTEL, "format", "ldlat", "config1:0-15"),
	TEXT_FILE(BIG_CORES, "events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
	TEXT_FILE(INTEL, "caps", "max_precise", __stringify(MAX_PRECISE)),
	TEXT_FILE(BIT(SKYLAKE) | BIT(ICELAKE), "events", "mem-stores", "event=0xd0,umask=0x82"),
	TEXT_FILE(BIT(SKYLAKE), "caps", "pmu_name", "skylake"),
	TEXT_FILE(BIT(ICELAKE), "caps", "pmu_name", "icelake"),
	TEXT_FILE(FROM_GOLDEN_COVE, "events", "mem-stores", "event=0xcd,umask=0x2"),
	TEXT_FILE(BIT(SAPPHIRE_RAPIDS), "events", "mem-loads-aux", "event=0x03,umask=0x82"),
	TEXT_FILE(BIT(SAPPHIRE_RAPIDS), "caps", "pmu_name", "sapphire_rapids"),
	TEXT_FILE(BIT(GRANITE_RAPIDS), "caps", "pmu_name", "granite_rapids"),
	TEXT_FILE(BIT(LUNAR_LAKE), "caps", "pmu_name", "lunarlake_hybrid"),
	TEXT_FILE(BIT(SIERRA_FOREST), "events", "mem-loads", "event=0xd0,umask=0x5,ldlat=3"),
	TEXT_FILE(BIT(SIERRA_FOREST), "events", "mem-stores", "event=0xd0,umask=0x6"),
	TEXT_FILE(BIT(SIERRA_FOREST), "caps", "pmu_name", "crestmont"),
	TEXT_FILE(BIT(ZEN3) | BIT(ZEN4), "format", "cnt_ctl", "config:19"),
	TEXT_FILE(BIT(ZEN4), "format", "l3missonly", "config:16"),
	TEXT_FILE(BIT(ZEN4), "caps", "zen4_ibs_extensions", "1"),
};

static struct attribute_group directories[] = {
	{ .name = "format" },
	{ .name = "events" },
	{ .name = "caps" },
};

static const struct attribute_group **model_directories(void)
{
	static struct attribute *contents[ARRAY_SIZE(directories)][ARRAY_SIZE(files) + 1];
	static const struct attribute_group *present[ARRAY_SIZE(directories) + 1];
	int nr_present = 0;

	for (int d = 0; d < ARRAY_SIZE(directories); d++) {
		int count = 0;

		for (int f = 0; f < ARRAY_SIZE(files); f++) {
			if ((files[f].models & BIT(model)) &&
			    !strcmp(files[f].directory, directories[d].name))
				contents[d][count++] = &files[f].attribute.attr;
		}
		directories[d].attrs = contents[d];
		if (count)
			present[nr_present++] = &directories[d];
	}
	return present;
}
