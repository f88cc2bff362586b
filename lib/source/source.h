/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source is where the stream of records comes from: running processes, a file of perf's, or a
 * recording. The judge knows it only by these operations.
 */
#ifndef MW_SOURCE_SOURCE_H
#define MW_SOURCE_SOURCE_H

#include "finding/report.h"
#include "machine/calibration/calibration.h"
#include "stream/record.h"

/**
 * struct mw_health - what a source knows of its own work, and of what it has missed
 * @sampler: MW_SAMPLER_AUTO for a file with no memory samples
 * @knows_hitm: an event that can report HITM was sampled
 * @pid: of the target, or 0 for a scan or a file
 * @duration_ns: by the wall clock; watching was paused for @paused_ns of it
 * @cpu_ns: the target's CPU time while it was watched
 * @all_cpu_ns: that, and its CPU time in pauses, in brief processes and in unwatched ones
 * @paused_cpu_ns: the part of that in pauses
 * @unwatched_ns: the part of that in descendants that could not be watched; @unwatched says why
 * @budget: with @overhead, @duty, @tracking and @tracking_gap, as in the report
 * @lacks: for each detector, what keeps this source from serving it at all, or NULL; borrowed
 * @ending: why watching ended before it should have, or NULL
 * @gap: why much of the target's work is missing from the samples, or NULL
 * @no_kernel: why the samples do not tell what threads do in the kernel, and what would change that; or NULL
 * @kernel_layout: known only while the sampled kernel runs, and never recorded
 * @page_error: the errno with which the kernel last refused to tell a page's node, or 0
 * @stall_counters_busy: no counter was free for the stall events
 * @sockets_summed: the readings' one socket stands for all
 * @may_measure: nothing is being watched any more, so a measurement of this machine disturbs nothing
 * @line_costs: the result of that measurement, if a recording has it; otherwise zeroes
 */
struct mw_health {
	enum mw_transport transport;
	enum mw_sampler sampler;
	bool knows_hitm;
	pid_t pid;
	char *name;
	uint64_t duration_ns;
	uint64_t paused_ns;
	uint64_t cpu_ns;
	uint64_t all_cpu_ns;
	uint64_t paused_cpu_ns;
	uint64_t unwatched_ns;
	char *unwatched;
	double budget;
	double overhead;
	double duty;
	enum mw_tracking tracking;
	char *tracking_gap;
	const char *lacks[MW_NR_DETECTORS];
	char *ending;
	char *gap;
	char *no_kernel;
	struct mw_kernel_layout kernel_layout;
	int page_error;
	bool stall_counters_busy;
	bool sockets_summed;
	bool may_measure;
	struct mw_line_cost line_costs[MW_NR_LINE_USES];
	MW_DECLARE_VEC(char *) warnings;
};

#define mw_health_warn(health, ...) (*mw_vec_push(&(health)->warnings) = mw_format(__VA_ARGS__))

static inline void mw_health_uninit(struct mw_health *health)
{
	mw_vec_for_each(warning, &health->warnings)
		free(*warning);
	mw_vec_free(&health->warnings);
	free(health->name);
	free(health->unwatched);
	free(health->tracking_gap);
	free(health->ending);
	free(health->gap);
	free(health->no_kernel);
}

struct mw_source;

/**
 * struct mw_source_ops - what each kind of source does in its own way
 * @read: delivers a file's whole stream. A live source has none, since the engine drives it.
 * @read_code: gives 0 or a negative errno
 * @find_block: gives a new reference to the allocation that holds the access, or NULL
 * @find_node: gives the node that holds the access's page, or MW_NO_NODE. A source that knows neither
 *	       blocks nor nodes leaves both out.
 * @find_page: tells the size of the access's page, or why it cannot. It gives false if it declines, as it
 *	       mostly does to save time, and may be left out.
 * @hold_files: keeps the process's files within reach until the report. It may be left out.
 * @health: fills in what it knows. The caller has zeroed @health.
 * @close: frees a file's source, with its model
 */
struct mw_source_ops {
	int (*read)(struct mw_source *source, struct mw_error *error);
	int (*read_code)(struct mw_source *source, const struct mw_code_request *request,
			 struct mw_code *code);
	struct mw_allocation *(*find_block)(struct mw_source *source, struct mw_process *process,
					    const struct mw_access *access,
					    enum mw_block_need need);
	unsigned int (*find_node)(struct mw_source *source, const struct mw_access *access);
	bool (*find_page)(struct mw_source *source, struct mw_process *process,
			  const struct mw_access *access, struct mw_page_answer *answer);
	void (*hold_files)(struct mw_source *source, struct mw_process *process, uint64_t time);
	void (*health)(struct mw_source *source, const struct mw_counts *counts,
		       struct mw_health *health);
	void (*close)(struct mw_source *source);
};

/**
 * struct mw_source - the part that all sources have
 * @sink: the judge
 * @model: the processes, as the judge has built them from the records so far. A source only reads it,
 *	   and sends a record for each change. That is how a recording can build it again.
 */
struct mw_source {
	const struct mw_source_ops *ops;
	struct mw_record_sink sink;
	struct mw_model model;
};

static inline void mw_source_deliver(const struct mw_source *source, const struct mw_record *record)
{
	source->sink.deliver(source->sink.context, record);
}

/* Delivers a record of this @kind, with the members that follow it. */
#define mw_source_send(source, kind, ...) \
	mw_source_deliver(source, &(struct mw_record){ .type = (kind), __VA_ARGS__ })

#endif
