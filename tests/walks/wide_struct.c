// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads one field of each of many wide records.
 *
 * expect: strided split_fields
 */
#include "walk.h"

struct account {
	char name[96];
	uint64_t balance;
	char address[120];
};

static struct account *accounts;
static uint64_t *balances;
static size_t count;

static void prepare(size_t bytes)
{
	count = bytes / sizeof(*accounts);
	accounts = filled(count, sizeof(*accounts));
	balances = filled(count, sizeof(*balances));
}

static uint64_t pass(void)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += mix(IS_FIXED ? balances[i] : accounts[i].balance); /* waits */
	return sum;
}
