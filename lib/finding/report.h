/* SPDX-License-Identifier: GPL-2.0-only */
/* All that a report says. Text, JSON, HTML, diff, repair and the service work on these types. */
#ifndef MW_FINDING_REPORT_H
#define MW_FINDING_REPORT_H

#include <math.h>

#include "finding/finding.h"
#include "machine/calibration/calibration.h"
#include "machine/counters/pmu.h"

/* With this share of the CPU time unexamined, no detector of processes is conclusive. */
#define MW_MAX_NOT_EXAMINED 0.5

/* Recordings store these numbers, so new ones go at the end. */
enum mw_transport {
	MW_TRANSPORT_AUTO,
	MW_TRANSPORT_PERF,
	MW_TRANSPORT_MODULE,
	MW_TRANSPORT_FILE,
	MW_TRANSPORT_BPF,
	MW_NR_TRANSPORTS,
};

/* How allocations are learned of. As an option, each allows those before it. */
enum mw_tracking {
	MW_TRACKING_NONE,
	MW_TRACKING_LIBRARY,
	MW_TRACKING_PROBES,
};

/* A finding of sharing rests on so many samples at least, which bounds what a short run can show. */
#define MW_MIN_FINDING_SAMPLES 8

/**
 * struct mw_counts - what went through the engine
 * @by_decoding: every timer sample, by what became of its address
 * @nr_loads: with @nr_stores, the samples with a data access
 * @nr_hardware: those of them that hardware took; @nr_hitm to @loads_by_level are of these.
 *	JSON only tells whether there were any, so a report that was read has 0 or 1.
 * @nr_lost: records of any kind that a full ring dropped
 */
struct mw_counts {
	uint64_t nr_samples;
	uint64_t by_decoding[MW_NR_DECODINGS];
	uint64_t nr_loads;
	uint64_t nr_stores;
	uint64_t nr_hardware;
	uint64_t nr_hitm;
	uint64_t nr_locked;
	uint64_t loads_by_level[MW_NR_LEVELS];
	uint64_t nr_lost;
	uint64_t nr_windows;
	uint64_t nr_hits;
};

/**
 * struct mw_account - where the CPU time went; the five shares sum to 1, and each value is NAN if unknown
 * @findings: that a finding explains
 * @undecided: stalled at suspects that were neither confirmed nor cleared
 * @cleared: stalled at places that were examined, and found harmless
 * @not_examined: that could not be looked into
 * @other: spent on anything else
 * @in_kernel: beside the five, the share that was spent in the kernel
 * @parallelism: the mean number of threads that ran at once, while any did
 */
struct mw_account {
	double findings;
	double undecided;
	double cleared;
	double not_examined;
	double other;
	double in_kernel;
	double parallelism;
};

#define MW_NO_ACCOUNT ((struct mw_account){ NAN, NAN, NAN, NAN, NAN, NAN, NAN })

/* A system call or a fault, as @name, and the program's own code that leads to it. */
struct mw_kernel_entry {
	pid_t pid;
	char *name;
	struct mw_location origin;
	double share;
};

struct mw_kernel_function {
	char *name;
	double share;
};

/* Where the time in the kernel goes, as shares of all CPU time, the largest first. @lack is why that is unknown. */
struct mw_kernel_time {
	char *lack;
	MW_DECLARE_VEC(struct mw_kernel_entry) entries;
	MW_DECLARE_VEC(struct mw_kernel_function) functions;
};

/* @reason is for any state but MW_DETECTOR_OK. */
struct mw_status {
	enum mw_detector_state state;
	char *reason;
};

struct mw_texts {
	char **items;
	size_t count;
	size_t capacity;
};

struct mw_channel_figures {
	char *name;
	struct mw_metrics metrics;
};

/* A point of a timeline. @ns is the time since the counting began. */
struct mw_moment {
	uint64_t ns;
	struct mw_metrics metrics;
};

/* What a socket's memory controllers counted. For @loaded_ns they were busy enough to be judged. */
struct mw_socket_figures {
	unsigned int socket;
	uint64_t measured_ns;
	uint64_t loaded_ns;
	struct mw_metrics metrics;
	MW_DECLARE_VEC(struct mw_channel_figures) channels;
	MW_DECLARE_VEC(struct mw_moment) timeline;
};

enum mw_gate_result {
	MW_NO_GATE,
	MW_GATE_PASSED,
	MW_GATE_FAILED,
	MW_GATE_INCONCLUSIVE,
	MW_NR_GATE_RESULTS,
};

/* The outcome of --fail-on. @unchecked borrows the reason of each detector that could not answer. */
struct mw_gate {
	enum mw_gate_result result;
	const char *unchecked[MW_NR_DETECTORS];
};

/**
 * struct mw_report - all that a report says; text is owned and safe to print
 * @sampler: MW_SAMPLER_AUTO for a file with no memory samples
 * @knows_hitm: an event that can report HITM was sampled
 * @pid: 0 for a file, whose path is @name
 * @overhead: the estimated share of the target's CPU time that watching took
 * @duty: the share of the time for which the slow timer ran, at the end; 0 for a file
 * @no_breakpoints: why they were last refused, or NULL
 * @tracking_gap: why some or all allocations are unknown, or NULL
 * @nr_evicted: entries that any table dropped or refused for lack of room
 * @warnings: what keeps the report from being whole
 * @suspects: the undecided ones, costliest first. Each has a reason in place of a kind, a fix and a gain.
 * @baseline: the uncontended DRAM latency that was used, in cycles; or 0
 * @measurements: of functions' use of DRAM, whether or not they are findings
 * @sockets_summed: the one socket in @controllers stands for all
 * @saved: a reference to the JSON that it was read from, or NULL
 * @lacks_account: it was saved before detectors could be inconclusive
 */
struct mw_report {
	enum mw_sampler sampler;
	enum mw_transport transport;
	bool knows_hitm;
	pid_t pid;
	char *name;
	uint64_t duration_ns;
	uint64_t cpu_ns;
	uint64_t nr_processes;
	uint64_t nr_threads;
	struct mw_counts counts;
	double budget;
	double overhead;
	double duty;
	char *no_breakpoints;
	enum mw_tracking tracking;
	char *tracking_gap;

	struct mw_status detectors[MW_NR_DETECTORS];
	unsigned int line_size;
	unsigned int nr_undecided;
	struct mw_account account;
	struct mw_kernel_time kernel;
	uint64_t nr_evicted;
	struct mw_texts warnings;
	struct mw_findings findings;
	struct mw_findings suspects;
	double baseline[MW_NR_LOCALITIES];
	struct mw_findings measurements;
	MW_DECLARE_VEC(struct mw_socket_figures) controllers;
	bool sockets_summed;

	struct mw_gate gate;
	MW_DECLARE_VEC(struct mw_repair_outcome) repairs;
	struct mw_verification verification;

	struct json_object *saved;
	bool lacks_account;
};

__printf(2, 3) void mw_report_warn(struct mw_report *report, const char *format, ...);
/* The last step in making one: ranks the findings, and gives each what it needs to stand alone. */
void mw_report_complete(struct mw_report *report);
void mw_report_uninit(struct mw_report *report);

/* Why @detector may have missed a problem; NULL if its silence means that there is none. */
const char *mw_doubt_of(const struct mw_report *report, enum mw_detector detector);
/* Turns the state `ok` into `inconclusive`, and leaves the others. */
void mw_add_doubt(struct mw_report *report, enum mw_detector detector, const char *reason);
/* Whether it was made from the output of perf stat, which tells of nothing else. */
bool mw_is_of_controllers(const struct mw_report *report);
/* The detector that a report of this sort is mainly there for. */
enum mw_detector mw_main_detector(const struct mw_report *report);

/* As in JSON and on the command line. */
extern const char *const mw_transport_names[MW_NR_TRANSPORTS];
extern const char *const mw_detector_state_names[MW_NR_DETECTOR_STATES];
extern const char *const mw_gate_result_names[MW_NR_GATE_RESULTS];
const char *mw_transport_name(enum mw_transport transport);
const char *mw_detector_state_name(enum mw_detector_state state);
/* False for an unknown or NULL @name. */
bool mw_sampler_by_name(const char *name, enum mw_sampler *sampler);
bool mw_transport_by_name(const char *name, enum mw_transport *transport);

#endif
