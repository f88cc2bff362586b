// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_top(const struct options *options)
{
	mw_log("top is not built yet");
	return EXIT_FAILURE;
}
