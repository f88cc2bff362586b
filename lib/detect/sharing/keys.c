// SPDX-License-Identifier: GPL-2.0-only
/* What each kind of tally is known by. */
#include "base/hash.h"
#include "detect/sharing/detector.h"

struct tally_key line_key(const struct mw_sharing *sharing, struct mw_place place)
{
	return (struct tally_key){ TALLY_LINE, place.backing,
				   mw_line_of(place.offset, sharing->line_size) };
}

/* The same instruction has the same key in every process, wherever its file is loaded. */
struct tally_key sweep_key(const struct mw_process *process, uint64_t ip, uint64_t backing)
{
	const struct mw_mapping *code = mw_space_find(&process->space, ip);

	if (code && code->image)
		ip = mw_hash(code->image->id, mw_mapping_offset(code, ip));
	return (struct tally_key){ TALLY_SWEEP, backing, ip };
}

struct tally_key blind_key(const struct mw_process *process, uint64_t ip)
{
	return (struct tally_key){ TALLY_BLIND, process->id, ip };
}

struct tally_key site_key(uint64_t site)
{
	return (struct tally_key){ TALLY_SITE, 0, site };
}

uint64_t site_of(const struct mw_process *process, const struct mw_access *access)
{
	return sweep_key(process, access->frame.ip ?: access->ip, 0).position;
}

struct suspect *suspect_find(const struct mw_sharing *sharing, struct tally_key key)
{
	const struct tally *tally = tallies_find(&sharing->tallies, &key);

	return tally ? tally->suspect : NULL;
}
