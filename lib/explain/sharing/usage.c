// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "explain/sharing/usage.h"

#define MIN_STORES 24
#define MIN_UNCHANGED_SHARE 0.9

static struct crowd crowd_of(const struct mw_finding *finding, __uint128_t bytes, bool only_writers)
{
	struct crowd crowd = {};
	pid_t last = 0;

	/* The accesses are in the order of their threads. */
	mw_vec_for_each(access, &finding->accesses) {
		if (!(bytes_of(access) & bytes) || (only_writers && !access->write) ||
		    (crowd.count && access->tid == last))
			continue;
		last = access->tid;
		crowd.count++;
		crowd.hash += mw_hash(1, last);
	}
	return crowd;
}

struct crowd users_of(const struct mw_finding *finding, __uint128_t bytes)
{
	return crowd_of(finding, bytes, false);
}

struct crowd writers_of(const struct mw_finding *finding, __uint128_t bytes)
{
	return crowd_of(finding, bytes, true);
}

bool stays_unchanged(const struct mw_finding *finding, __uint128_t bytes)
{
	uint64_t nr_stores = 0, nr_unchanged = 0;

	mw_vec_for_each(access, &finding->accesses) {
		nr_stores += bytes_of(access) & bytes ? access->nr_stores : 0;
		nr_unchanged += bytes_of(access) & bytes ? access->nr_unchanged : 0;
	}
	return nr_stores >= MIN_STORES &&
	       (double)nr_unchanged >= MIN_UNCHANGED_SHARE * (double)nr_stores;
}
