/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_REPORT_PROFILE_PRIVATE_H
#define MW_REPORT_PROFILE_PRIVATE_H

#include "base/table.h"
#include "base/vec.h"
#include "report/profile/profile.h"
#include "stream/access.h"
#include "stream/data_src.h"

#define PROFILE_MAX_ROWS 100000
#define PROFILE_MAX_DEPTH 16

/*
 * Names are safe to print, and NULL where unknown. Ids depend on the recording alone.
 * @selected says that the query's filter lets it pass, and @is_own that it is memwatch's code.
 */
struct profile_function {
	int64_t id;
	bool selected;
	bool is_own;
	const char *name;
	const char *module;
	const char *file;
};

/* Id 0 stands for the samples that have no object, and has only a @label. */
struct profile_object {
	int64_t id;
	bool selected;
	bool shared;
	bool has_size;
	uint64_t size;
	uint64_t pid;
	const char *label;
	const char *storage;
	const char *type;
	const char *allocated_at;
};

/* Unlike @pid, @process_id changes with an exec. */
struct profile_thread {
	int64_t id;
	bool selected;
	int64_t process_id;
	uint64_t tid;
	uint64_t pid;
	const char *process;
};

struct profile_use {
	const struct profile_function *function;
	const struct profile_object *object;
};

struct profile_call {
	const struct profile_function *function;
	int64_t caller;
};

/* @texts owns the names. @functions is keyed by their hash, the others by the recording's ids. */
struct profile_names {
	MW_DECLARE_VEC(char *) texts;
	struct mw_table functions;
	struct mw_table objects;
	struct mw_table threads;
	struct mw_table uses;
	struct mw_table calls;
};

/* A number that the recording lacks is 0. */
struct profile_sample {
	int64_t time;
	const struct profile_thread *thread;
	const struct profile_use *use;
	const struct profile_call *call;
	unsigned int origin;
	bool write;
	uint64_t address;
	double weight;
	double period;
	double latency;
	enum mw_level level;
	enum mw_tlb tlb;
	bool hitm;
};

/* @timed is the part of @accesses that @cycles is the sum of. */
struct profile_loads {
	uint64_t nr_samples;
	double accesses;
	double timed;
	double cycles;
};

/* The doubles count each sample as many times as its period. @misses is by remote, then by write. */
struct profile_sums {
	uint64_t nr_timer;
	uint64_t nr_hardware;
	uint64_t nr_snoops;
	uint64_t nr_hits;
	double time_ns;
	struct profile_loads loads;
	double misses[2][2];
	double tlb_misses;
	double hitm;
	double snoops;
	struct profile_loads levels[MW_NR_LEVELS];
};

/* The names are those of its first sample. Only the ones that its view groups by hold for all. */
struct profile_row {
	uint64_t key;
	struct profile_use use;
	const struct profile_thread *thread;
	const struct profile_call *call;
	enum mw_level level;
	struct profile_sums sums;
};

/* What can show that a line went from one thread to another, most reliable first. */
enum profile_evidence {
	EVIDENCE_HITM,
	EVIDENCE_SNOOP,
	EVIDENCE_WATCHPOINT,
	EVIDENCE_TIMER,
	NR_EVIDENCES,
};

struct profile_touch {
	int64_t time;
	uint64_t line;
	const struct profile_thread *thread;
	uint32_t sequence;
	uint8_t evidence;
	bool write;
	bool selected;
};

/* @counts has the transfers that each evidence showed, and @count those of the best one. */
struct profile_pair {
	const struct profile_thread *from;
	const struct profile_thread *to;
	uint64_t counts[NR_EVIDENCES];
	uint64_t count;
};

/**
 * struct profile_traffic - the communication view
 * @waiting: accesses that have yet to be put in order of time
 * @seen: samples that could have shown a transfer
 * @unattributed: HITM samples for which no write was sampled
 * @evidence: the best that was seen, or NR_EVIDENCES; set at the end, like @ranked
 */
struct profile_traffic {
	MW_DECLARE_VEC(struct profile_touch) waiting;
	uint32_t sequence;
	bool disordered;
	struct profile_line *lines;
	struct mw_table pairs;
	uint64_t seen[NR_EVIDENCES];
	uint64_t unattributed[NR_EVIDENCES + 1];
	uint64_t nr_evicted;
	bool full;
	enum profile_evidence evidence;
	MW_DECLARE_VEC(struct profile_pair) ranked;
};

/**
 * struct profile_view - one table
 * @by_key: owns the rows; like @ranked, it is empty in the communication view
 * @ranked: the rows, costliest first
 * @nr_shown: how many of them the query asks for; @nr_omitted is the rest
 * @full: some row was not counted, for lack of room
 * @unavailable: why this recording cannot give the view, or NULL
 */
struct profile_view {
	struct mw_table by_key;
	MW_DECLARE_VEC(const struct profile_row *) ranked;
	size_t nr_shown;
	size_t nr_omitted;
	bool full;
	const char *unavailable;
};

/* The one sample that counts most. */
struct profile_heaviest {
	const struct profile_function *function;
	double weight;
};

/**
 * struct mw_profile - a recording, added up
 * @total: all samples; @selected has those that pass the filters, and @with_stack those with one
 * @longest: of the timer's samples; @slowest is of the loads
 * @own_ns: the time in memwatch's own code
 */
struct mw_profile {
	const struct mw_profile_query *query;
	struct profile_names names;
	struct profile_sums total;
	struct profile_sums selected;
	struct profile_sums with_stack;
	struct profile_heaviest longest;
	struct profile_heaviest slowest;
	double own_ns;
	struct profile_view views[MW_NR_VIEWS];
	struct profile_traffic traffic;
	bool knows_tlb;
	bool knows_store_levels;
	bool lacks_period;
};

/* In the order of the text's columns. From FIGURE_LOADS on, they are estimates of counts. */
enum profile_figure {
	FIGURE_SAMPLES,
	FIGURE_TIME_SHARE,
	FIGURE_LATENCY_SHARE,
	FIGURE_MEAN_LATENCY,
	FIGURE_LATENCY_FACTOR,
	FIGURE_LOADS,
	FIGURE_LOCAL_READ_MISSES,
	FIGURE_REMOTE_READ_MISSES,
	FIGURE_LOCAL_WRITE_MISSES,
	FIGURE_REMOTE_WRITE_MISSES,
	FIGURE_TLB_MISSES,
	FIGURE_TRANSFERS,
	NR_FIGURES,
};

struct profile_column {
	const char *key;
	const char *heading[2];
	const char *subject;
	enum {
		UNIT_COUNT,
		UNIT_SHARE,
		UNIT_CYCLES,
		UNIT_FACTOR
	} unit;
};

/* NAN where it was not measured. */
struct profile_figures {
	double of[NR_FIGURES];
};

/* names.c */
int profile_read_names(struct profile_names *names, sqlite3 *db,
		       const struct mw_profile_query *query, struct mw_error *error);
int profile_fail_damaged(struct mw_error *error, const char *table);
/* Fills @callers from @call outwards, and gives their number. */
size_t profile_callers(const struct profile_names *names, const struct profile_call *call,
		       const struct profile_function *callers[PROFILE_MAX_DEPTH]);
void profile_names_uninit(struct profile_names *names);
/* Frees the values too. */
void profile_free_table(struct mw_table *table);

/* sums.c */
int profile_read_samples(struct mw_profile *profile, sqlite3 *db, struct mw_error *error);

/* traffic.c */
void profile_traffic_add(struct profile_traffic *traffic, const struct profile_sample *sample);
void profile_traffic_rank(struct profile_traffic *traffic);
void profile_traffic_uninit(struct profile_traffic *traffic);

/* caveats.c */
struct mw_texts profile_caveats(const struct mw_profile *profile, const struct mw_report *report);
void profile_caveats_uninit(struct mw_texts *caveats);

/* figures.c */
extern const struct profile_column profile_columns[NR_FIGURES];
/* These give the reason why the recording cannot tell, or NULL if it can. */
const char *profile_why_no_figure(const struct mw_profile *profile, enum profile_figure figure);
const char *profile_why_no_levels(const struct mw_profile *profile);
/* Of a row of @view, or with MW_NR_VIEWS of other @sums. */
struct profile_figures profile_figures(const struct mw_profile *profile, enum mw_view view,
				       const struct profile_sums *sums);
double profile_mean_latency(const struct profile_loads *loads);

#endif
