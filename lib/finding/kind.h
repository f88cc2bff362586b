/* SPDX-License-Identifier: GPL-2.0-only */
/* What there is to find, who looks for it, and the figures that back it. */
#ifndef MW_FINDING_KIND_H
#define MW_FINDING_KIND_H

#include <math.h>
#include <stdio.h>

#include "base/util.h"
#include "finding/kind_list.h"

enum mw_kind {
	MW_KINDS(MW_AS_ENUMERATOR, MW_AS_NOTHING) MW_NR_KINDS
};
enum mw_detector {
	MW_KINDS(MW_AS_NOTHING, MW_AS_ENUMERATOR) MW_NR_DETECTORS
};

/* What a finding is about. It decides which keys its JSON has, and how it is drawn. */
enum mw_kind_scope {
	/* A process's use of some memory. */
	MW_OF_PROCESS,
	/* One cache line, and the threads that use it. */
	MW_OF_LINE,
	MW_OF_SOCKET,
};

struct mw_finding;
struct mw_detector_ops;

/**
 * struct mw_kind_info - a kind of finding
 * @name: in JSON, netlink, metrics and --fail-on
 * @as_cause: for a socket's kind, what completes "Socket 0 had ..." in another finding's advice
 * @describe: writes what happens, in a sentence or a few, with no line breaks
 * @advise: fills in the finding's advice and fix
 */
struct mw_kind_info {
	const char *name;
	const char *title;
	const char *as_cause;
	enum mw_detector detector;
	enum mw_kind_scope scope;
	void (*describe)(FILE *out, const struct mw_finding *finding);
	void (*advise)(struct mw_finding *finding);
};

/**
 * struct mw_detector_info - what looks for some kinds
 * @name: in JSON, stats files and metrics
 * @title: in the text report's list of what was checked
 * @of_sockets: it judges the machine's memory controllers, and not a process
 * @ops: how lib/judge runs it
 */
struct mw_detector_info {
	const char *name;
	const char *title;
	bool of_sockets;
	const struct mw_detector_ops *ops;
};

MW_KINDS(MW_DECLARE_KIND, MW_DECLARE_DETECTOR)

/* Row MW_NR_KINDS is blank. It serves measurements, and kinds that only a later version knows. */
extern const struct mw_kind_info *const mw_kinds[MW_NR_KINDS + 1];
extern const struct mw_detector_info *const mw_detectors[MW_NR_DETECTORS];

enum mw_detector_state {
	MW_DETECTOR_OK,
	MW_DETECTOR_TOO_FEW_SAMPLES,
	MW_DETECTOR_UNAVAILABLE,
	/* It worked, but a problem that it has not found cannot be ruled out. */
	MW_DETECTOR_INCONCLUSIVE,
	MW_NR_DETECTOR_STATES,
};

/* What the program uses a word for. */
enum mw_role {
	MW_ROLE_UNKNOWN,
	MW_ROLE_REFERENCE_COUNT,
	/* The rest are locks. This one is of no known sort. */
	MW_ROLE_LOCK,
	MW_ROLE_SPINLOCK,
	MW_ROLE_MUTEX,
	MW_ROLE_RWLOCK,
	MW_NR_ROLES,
};

static inline bool mw_role_is_lock(enum mw_role role)
{
	return role >= MW_ROLE_LOCK;
}

static inline bool mw_role_may_sleep(enum mw_role role)
{
	return mw_role_is_lock(role) && role != MW_ROLE_SPINLOCK;
}

/* What a detector of DRAM problems thinks would help. */
enum mw_remedy {
	MW_REMEDY_NONE,
	MW_REMEDY_FIRST_TOUCH,
	MW_REMEDY_INTERLEAVE,
	MW_REMEDY_BIND,
	MW_REMEDY_PREFETCH,
	MW_REMEDY_MOVE_LESS,
	MW_REMEDY_INTERCHANGE_LOOPS,
	MW_REMEDY_BLOCK_LOOPS,
	MW_REMEDY_PAD_STRIDE,
	MW_REMEDY_SPLIT_FIELDS,
	MW_REMEDY_REORDER_DATA,
	MW_REMEDY_FEWER_STREAMS,
	MW_REMEDY_STREAMING_STORES,
	MW_REMEDY_HUGE_PAGES,
	MW_NR_REMEDIES,
};

/* What a finding other than sharing rests on, as bits. */
enum mw_evidence {
	MW_BY_STALLS = 1 << 0,
	MW_BY_LATENCY = 1 << 1,
	MW_BY_PAGE_NODES = 1 << 2,
	MW_BY_STALL_COUNTERS = 1 << 3,
	MW_BY_CONTROLLERS = 1 << 4,
};

/* docs/reports.md describes them. */
enum mw_metric {
	MW_RELATIVE_LATENCY,
	MW_RELATIVE_LATENCY_LOW,
	MW_LOCAL_RELATIVE_LATENCY,
	MW_REMOTE_RELATIVE_LATENCY,
	MW_LOCAL_LATENCY_CYCLES,
	MW_REMOTE_LATENCY_CYCLES,
	MW_ACTIVE_CORES,
	MW_IMBALANCE,
	MW_LOCAL_SHARE,
	MW_FOOTPRINT_BYTES,
	MW_STALLED_SHARE,
	MW_MEMORY_BOUND_SHARE,
	MW_LATENCY_BOUND_SHARE,
	MW_BANDWIDTH_BOUND_SHARE,
	MW_CHANNEL_SKEW,
	MW_ROW_HIT_RATIO,
	MW_ROW_EMPTY_RATIO,
	MW_ROW_CONFLICT_RATIO,
	MW_READ_BANDWIDTH,
	MW_WRITE_BANDWIDTH,
	MW_UTILISATION,
	MW_NR_METRICS,
};

/* NAN where it was not measured. */
struct mw_metrics {
	double of[MW_NR_METRICS];
};

static inline struct mw_metrics mw_no_metrics(void)
{
	struct mw_metrics metrics;

	for (size_t i = 0; i < MW_NR_METRICS; i++)
		metrics.of[i] = NAN;
	return metrics;
}

static inline const char *mw_kind_name(enum mw_kind kind)
{
	return mw_kinds[kind]->name;
}

static inline bool mw_kind_is_sharing(enum mw_kind kind)
{
	return mw_kinds[kind]->scope == MW_OF_LINE;
}

static inline bool mw_kind_is_of_socket(enum mw_kind kind)
{
	return mw_kinds[kind]->scope == MW_OF_SOCKET;
}

static inline enum mw_detector mw_detector_of(enum mw_kind kind)
{
	return mw_kinds[kind]->detector;
}

static inline const char *mw_detector_name(enum mw_detector detector)
{
	return mw_detectors[detector]->name;
}

static inline bool mw_detector_is_of_sockets(enum mw_detector detector)
{
	return mw_detectors[detector]->of_sockets;
}

/* An unknown @name gives false, and MW_NR_KINDS. */
bool mw_kind_by_name(const char *name, enum mw_kind *kind);
const char *mw_metric_name(enum mw_metric metric);

#endif
