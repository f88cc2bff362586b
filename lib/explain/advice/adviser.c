// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "explain/advice/adviser.h"

char *adviser_name_of(const struct mw_finding_access *access)
{
	char *bytes, *name;

	if (!access)
		return mw_strdup("the data");
	if (access->field)
		return mw_format("`%s`", access->field);
	bytes = mw_format_bytes(mw_byte_mask(access->offset, access->size));
	name = mw_format("the data at byte%s %s", access->size > 1 ? "s" : "", bytes);
	free(bytes);
	return name;
}

void adviser_say_cost(const struct adviser *adviser, uint64_t bytes, const char *per)
{
	/* A language that cannot align has worked out what its own padding takes. */
	bytes = adviser->finding->fix.extra_bytes ?: bytes;
	adviser->finding->fix.extra_bytes = bytes;
	adviser->finding->fix.per = per;
	if (bytes)
		say(adviser, " That costs %" PRIu64 " bytes per %s.", bytes, per);
	else
		say(adviser, " That costs no memory.");
}
