// SPDX-License-Identifier: GPL-2.0-only
/* A report's enumerations, as users write and read them. */
#include "base/text.h"
#include "finding/report.h"

const char *const mw_detector_state_names[MW_NR_DETECTOR_STATES] = {
	[MW_DETECTOR_OK] = "ok",
	[MW_DETECTOR_TOO_FEW_SAMPLES] = "too_few_samples",
	[MW_DETECTOR_UNAVAILABLE] = "unavailable",
	[MW_DETECTOR_INCONCLUSIVE] = "inconclusive",
};

const char *const mw_gate_result_names[MW_NR_GATE_RESULTS] = {
	[MW_GATE_PASSED] = "passed",
	[MW_GATE_FAILED] = "failed",
	[MW_GATE_INCONCLUSIVE] = "inconclusive",
};

const char *const mw_storage_names[MW_NR_STORAGES] = {
	[MW_STORAGE_GLOBAL] = "global", [MW_STORAGE_HEAP] = "heap", [MW_STORAGE_STACK] = "stack",
	[MW_STORAGE_SHARED] = "shared", [MW_STORAGE_FILE] = "file", [MW_STORAGE_KERNEL] = "kernel",
};

const char *const mw_transport_names[MW_NR_TRANSPORTS] = {
	[MW_TRANSPORT_AUTO] = "auto",	  [MW_TRANSPORT_PERF] = "perf",
	[MW_TRANSPORT_MODULE] = "module", [MW_TRANSPORT_FILE] = "file",
	[MW_TRANSPORT_BPF] = "bpf",
};

const char *const mw_repair_method_names[MW_NR_REPAIR_METHODS] = {
	[MW_REPAIR_ISOLATE] = "isolate",       [MW_REPAIR_ALIGN] = "align",
	[MW_REPAIR_INTERLEAVE] = "interleave", [MW_REPAIR_BIND] = "bind",
	[MW_REPAIR_HUGE_PAGES] = "huge_pages", [MW_REPAIR_REMAP] = "remap",
};

const char *mw_detector_state_name(enum mw_detector_state state)
{
	return mw_detector_state_names[state];
}

const char *mw_transport_name(enum mw_transport transport)
{
	return mw_transport_names[transport];
}

const char *mw_metric_name(enum mw_metric metric)
{
	static const char *const names[MW_NR_METRICS] = {
		[MW_RELATIVE_LATENCY] = "relative_latency",
		[MW_RELATIVE_LATENCY_LOW] = "relative_latency_low",
		[MW_LOCAL_RELATIVE_LATENCY] = "local_relative_latency",
		[MW_REMOTE_RELATIVE_LATENCY] = "remote_relative_latency",
		[MW_LOCAL_LATENCY_CYCLES] = "local_latency_cycles",
		[MW_REMOTE_LATENCY_CYCLES] = "remote_latency_cycles",
		[MW_ACTIVE_CORES] = "active_cores",
		[MW_IMBALANCE] = "numa_imbalance",
		[MW_LOCAL_SHARE] = "local_share",
		[MW_FOOTPRINT_BYTES] = "footprint_bytes",
		[MW_STALLED_SHARE] = "stalled",
		[MW_MEMORY_BOUND_SHARE] = "memory_bound",
		[MW_LATENCY_BOUND_SHARE] = "latency_bound",
		[MW_BANDWIDTH_BOUND_SHARE] = "bandwidth_bound",
		[MW_CHANNEL_SKEW] = "channel_skew",
		[MW_ROW_HIT_RATIO] = "row_hit_ratio",
		[MW_ROW_EMPTY_RATIO] = "row_empty_ratio",
		[MW_ROW_CONFLICT_RATIO] = "row_conflict_ratio",
		[MW_READ_BANDWIDTH] = "read_bytes_per_second",
		[MW_WRITE_BANDWIDTH] = "write_bytes_per_second",
		[MW_UTILISATION] = "utilisation",
	};

	return names[metric];
}

bool mw_sampler_by_name(const char *name, enum mw_sampler *sampler)
{
	for (*sampler = 0; *sampler < MW_NR_SAMPLERS; ++*sampler)
		if (*sampler != MW_SAMPLER_SPE && mw_text_equal(name, mw_sampler_name(*sampler)))
			return true;
	return false;
}

bool mw_transport_by_name(const char *name, enum mw_transport *transport)
{
	for (*transport = 0; *transport < MW_NR_TRANSPORTS; ++*transport)
		if (*transport != MW_TRANSPORT_FILE &&
		    mw_text_equal(name, mw_transport_name(*transport)))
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

const char *const mw_role_names[MW_NR_ROLES] = {
	[MW_ROLE_REFERENCE_COUNT] = "reference_count",
	[MW_ROLE_LOCK] = "lock",
	[MW_ROLE_SPINLOCK] = "spinlock",
	[MW_ROLE_MUTEX] = "mutex",
	[MW_ROLE_RWLOCK] = "rwlock",
};
