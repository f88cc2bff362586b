/* SPDX-License-Identifier: GPL-2.0-only */
/* What the service tells memwatchctl top. */
#ifndef MW_SERVICE_OVERVIEW_H
#define MW_SERVICE_OVERVIEW_H

#include "finding/report.h"
#include "service/bulletin.h"

/* It works on every machine, so its state tells whether a process has been checked at all. */
#define MW_MAIN_DETECTOR MW_DETECT_SHARING

/**
 * struct mw_watching - how a process is watched, and what has come of that
 * @watched_by: "scan", "keep", "attach" or "none"
 * @sampler: with @transport, NULL if it is not watched
 * @states: only those of the detectors of processes are used
 * @account: mw_code_watching() leaves it out, since stats and top lay it out differently
 */
struct mw_watching {
	const char *watched_by;
	const char *sampler;
	const char *transport;
	uint64_t nr_samples;
	enum mw_detector_state states[MW_NR_DETECTORS];
	uint64_t nr_findings;
	struct mw_account account;
};

/* @cpu_ns is 0 if unknown. */
struct mw_process_row {
	pid_t pid;
	char *name;
	uint64_t cpu_ns;
	struct mw_watching watching;
	struct mw_workload workload;
};

/**
 * struct mw_finding_row - one line about a finding
 * @pid: 0 for a finding of @socket
 * @place: its busiest access and its object, or its channel
 * @full: a reference to its bulletin if the client has chosen its process or socket, or else NULL
 */
struct mw_finding_row {
	uint64_t id;
	const char *kind;
	pid_t pid;
	const char *process;
	unsigned int socket;
	double time_share;
	uint64_t opened_at;
	char *place;
	struct json_object *full;
};

/* @stats is a reference to the service's public stats. Const text is borrowed. */
struct mw_overview {
	uint64_t clock_ns;
	bool all_users;
	struct json_object *stats;
	MW_DECLARE_VEC(struct mw_finding_row) findings;
	MW_DECLARE_VEC(struct mw_process_row) processes;
};

/* Having no findings counts as 0 findings only if the main detector could have found some. */
static inline bool mw_watching_can_count(const struct mw_watching *watching)
{
	return watching->nr_findings || watching->states[MW_MAIN_DETECTOR] == MW_DETECTOR_OK;
}

void mw_code_watching(struct mw_codec codec, struct mw_watching *watching);
void mw_code_overview(struct mw_codec codec, struct mw_overview *overview);
void mw_overview_uninit(struct mw_overview *overview);

#endif
