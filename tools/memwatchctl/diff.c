// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_diff(const struct options *options)
{
	mw_log("diff is not built yet");
	return EXIT_FAILURE;
}
