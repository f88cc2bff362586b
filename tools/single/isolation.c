// SPDX-License-Identifier: GPL-2.0-only
#include <netdb.h>
#include <stddef.h>

#include "single/isolation.h"

void *find_nothing(void)
{
	return NULL;
}

int find_no_address(void)
{
	return EAI_FAIL;
}
