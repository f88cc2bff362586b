// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_dram_map(const struct options *options)
{
	mw_log("dram_map is not built yet");
	return EXIT_FAILURE;
}
