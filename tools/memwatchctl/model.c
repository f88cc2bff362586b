// SPDX-License-Identifier: GPL-2.0-only
#include "options.h"

int command_model(const struct options *options)
{
	mw_log("model is not built yet");
	return EXIT_FAILURE;
}
