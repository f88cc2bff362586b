// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_fix(const struct options *options)
{
	mw_log("fix is not built yet");
	return EXIT_FAILURE;
}
