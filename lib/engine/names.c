// SPDX-License-Identifier: GPL-2.0-only
/* The engine's enumerations, as users write and read them. */
#include "base/text.h"
#include "engine/engine.h"

const char *mw_detector_state_name(enum mw_detector_state state)
{
	static const char *const names[] = {
		[MW_DETECTOR_OK] = "ok",
		[MW_DETECTOR_TOO_FEW_SAMPLES] = "too_few_samples",
		[MW_DETECTOR_UNAVAILABLE] = "unavailable",
	};

	return names[state];
}

const char *mw_transport_name(enum mw_transport transport)
{
	static const char *const names[] = {
		[MW_TRANSPORT_AUTO] = "auto",
		[MW_TRANSPORT_PERF] = "perf",
		[MW_TRANSPORT_MODULE] = "module",
		[MW_TRANSPORT_FILE] = "file",
	};

	return names[transport];
}

bool mw_sampler_by_name(const char *name, enum mw_sampler *sampler)
{
	for (*sampler = 0; *sampler < MW_NR_SAMPLERS; ++*sampler)
		if (mw_text_equal(name, mw_sampler_name(*sampler)))
			return true;
	return false;
}

bool mw_transport_by_name(const char *name, enum mw_transport *transport)
{
	for (*transport = 0; *transport < MW_TRANSPORT_FILE; ++*transport)
		if (mw_text_equal(name, mw_transport_name(*transport)))
			return true;
	return false;
}

bool mw_kind_by_name(const char *name, enum mw_kind *kind)
{
	for (*kind = 0; *kind < MW_NR_KINDS; ++*kind)
		if (mw_text_equal(name, mw_kind_name(*kind)))
			return true;
	return false;
}
