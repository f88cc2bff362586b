// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_profile(const struct options *options)
{
	mw_log("profile is not built yet");
	return EXIT_FAILURE;
}
