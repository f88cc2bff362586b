// SPDX-License-Identifier: GPL-2.0-only
#include "memwatchctl/targets.h"

int command_detach(const struct options *options)
{
	return targets_order("detach", options, NULL);
}
