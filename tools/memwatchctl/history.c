// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_history(const struct options *options)
{
	mw_log("history is not built yet");
	return EXIT_FAILURE;
}
