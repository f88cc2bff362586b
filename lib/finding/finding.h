/* SPDX-License-Identifier: GPL-2.0-only */
/* What a user is told. All text is owned, safe to print, and NULL where unknown. */
#ifndef MW_FINDING_FINDING_H
#define MW_FINDING_FINDING_H

#include "finding/calls.h"
#include "finding/kind.h"
#include "finding/pages.h"
#include "finding/repair.h"
#include "finding/walk.h"
#include "stream/access.h"
#include "symbols/type.h"

/* Well above what the detectors keep. Grouping them for the text takes quadratic time. */
#define MW_MAX_FINDING_ACCESSES 512

/* Stands in the place of a function for the copies of a program's loops that the method `remap` has it run. */
#define MW_REPAIRED_CODE "memwatch's repaired code"

struct json_object;
struct mw_process;

/**
 * struct mw_location - an instruction, as the program's author sees it
 * @column: from 1, or 0; a saved report has none
 * @excerpt: that source line or, of a long one, the part around the access
 * @no_excerpt: or why that could not be read
 * @function_offset: from its symbol, given only without a line
 * @no_lines: then why there is none, and what to install; with a line, what else the debug info lacks
 * @module: the name of the mapped file that holds the program's own frame; NULL in JIT code
 * @module_offset: of that frame in the file, or its address
 * @via: the library function that made the access on that frame's behalf
 * @site: identifies the instruction across runs, whatever debug info there is
 */
struct mw_location {
	char *function;
	char *file;
	unsigned int line;
	unsigned int column;
	char *excerpt;
	char *no_excerpt;
	uint64_t function_offset;
	bool has_function_offset;
	char *no_lines;
	enum mw_language language;
	char *module;
	uint64_t module_offset;
	char *via;
	uint64_t site;
};

enum mw_storage {
	MW_STORAGE_UNKNOWN,
	MW_STORAGE_GLOBAL,
	MW_STORAGE_HEAP,
	MW_STORAGE_STACK,
	MW_STORAGE_SHARED,
	MW_STORAGE_FILE,
	MW_STORAGE_KERNEL,
	MW_NR_STORAGES,
};

enum mw_scope {
	MW_SCOPE_UNKNOWN,
	MW_SCOPE_INTRA_OBJECT,
	MW_SCOPE_INTER_OBJECT,
};

/**
 * struct mw_object - a variable or a block
 * @name: of a variable
 * @size: 0 where unknown
 * @build: a hash of the build id of the file that defines or allocates it, or 0
 * @position: of a global in its file: where the variable starts or, without symbols, the byte in use
 * @bounded: it is known where the whole variable or block starts
 */
struct mw_object {
	enum mw_storage storage;
	char *name;
	char *type;
	char *allocated_at;
	uint64_t size;
	uint64_t build;
	uint64_t position;
	bool bounded;
};

/**
 * struct mw_finding_access - one thread's use of some bytes, from one source line
 * @thread: its name
 * @task: stands for the goroutine, if it is one alone; several may be shown on one thread
 * @line_address: where its process maps the finding's line, or 0
 * @checks_nil: as in struct mw_access
 * @size: 1 if @size_unknown
 * @object_offset: of the first byte, if @object is bounded
 * @time_share: its part of a DRAM finding's cost
 * @pattern: with @stride, as in struct mw_walk: that of its line's costliest instruction
 * @datum: borrows from the process's files, and so serves only while the finding is made
 * @entry: for an access by the kernel, the system call or the fault that it was handling
 * @origin: and the program's own code that led to that; it has no module if it is unknown
 * @overlap: with @nr_stores and @nr_unchanged, as in struct mw_accessor; they serve only while the finding is made
 * @held_ns: for how long breakpoints saw the thread hold the lock that it takes here
 */
struct mw_finding_access {
	pid_t pid;
	pid_t tid;
	char *thread;
	uint64_t task;
	bool write;
	bool atomic;
	bool checks_nil;
	enum mw_update update;
	enum mw_role role;
	uint64_t line_address;
	unsigned int offset;
	unsigned int size;
	bool size_unknown;
	char *field;
	struct mw_object object;
	uint64_t object_offset;
	struct mw_datum datum;
	struct mw_location location;
	struct mw_call_paths paths;
	char *entry;
	struct mw_location origin;
	uint16_t overlap;
	uint64_t nr_stores;
	uint64_t nr_unchanged;
	uint64_t held_ns;
	uint64_t nr_samples;
	uint64_t nr_hitm;
	uint64_t nr_hits;
	double time_share;
	enum mw_walk_pattern pattern;
	uint64_t stride;
};

/* Who made it: the goroutine if that is known, and else the thread. */
static inline uint64_t mw_actor_of(const struct mw_finding_access *access)
{
	return access->task ?: (uint64_t)access->tid;
}

/* docs/reports.md describes them. */
enum mw_shape {
	MW_SHAPE_UNKNOWN,
	MW_SHAPE_INDEPENDENT_FIELDS,
	MW_SHAPE_READ_MOSTLY_BESIDE_HOT,
	MW_SHAPE_LOCK_BESIDE_DATA,
	MW_SHAPE_THREAD_SLOTS,
	MW_SHAPE_INTERLEAVED_ELEMENTS,
	MW_SHAPE_MISALIGNED_ARRAY,
	MW_SHAPE_SEPARATE_ALLOCATIONS,
	MW_SHAPE_SEPARATE_VARIABLES,
	MW_SHAPE_SHORT_ROWS,
	MW_SHAPE_READERS_WRITE_LOCK,
	MW_SHAPE_QUEUE_INDICES,
	MW_SHAPE_UNCHANGED_STORE,
	MW_SHAPE_REFERENCE_COUNT,
	MW_SHAPE_HOT_COUNTER,
	MW_SHAPE_HOT_LOCK,
	MW_SHAPE_FLAGS_IN_ONE_WORD,
	MW_SHAPE_ONE_DESCRIPTOR,
	MW_SHAPE_ONE_ADDRESS_SPACE,
	MW_SHAPE_ONE_SOCKET,
	MW_SHAPE_KERNEL_OBJECT,
	MW_NR_SHAPES,
};

struct mw_proposed_field {
	char *name;
	bool starts_line;
};

/**
 * struct mw_fix - the advice, for programs and for pasting
 * @same_as: the id of a costlier finding that the same change fixes, and that has the gain of both; or 0
 * @change: tells such findings, while the report is made; 0 if nothing does
 * @keeps_true_sharing: likewise; it only parts the bytes that are not truly shared from those that are
 * @per: what @extra_bytes are for each of; NULL if they are unknown
 * @code: whole lines
 * @patch: a unified diff, with tabs and perhaps CRLF, whose paths start in @patch_directory
 * @no_patch: why a fix of the layout has none
 */
struct mw_fix {
	enum mw_shape shape;
	uint64_t same_as;
	uint64_t change;
	bool keeps_true_sharing;
	uint64_t extra_bytes;
	const char *per;
	MW_DECLARE_VEC(struct mw_proposed_field) field_order;
	char *code;
	char *patch;
	char *patch_directory;
	char *no_patch;
};

/**
 * struct mw_stride - a loader's
 * @bytes: 0 if it has none
 * @component: static; NULL unless the DRAM map shows that only @reached of their @total are used
 * @if_huge_pages: that holds only if the memory is in huge pages
 */
struct mw_stride {
	uint64_t bytes;
	const char *component;
	uint64_t reached;
	uint64_t total;
	bool if_huge_pages;
};

/* A process, and what it used, that waited for a socket's memory while that was in trouble. */
struct mw_loader {
	pid_t pid;
	char *process_name;
	char *function;
	char *field;
	struct mw_object object;
	uint64_t waited_ns;
	struct mw_stride stride;
};

struct mw_loaders {
	MW_DECLARE_VEC(struct mw_loader) list;
};

/* A socket's finding. */
struct mw_cause {
	enum mw_kind kind;
	unsigned int socket;
};

struct mw_range {
	uint64_t start;
	uint64_t end;
};

/**
 * struct mw_dram_facts - what only the kinds other than sharing have
 * @evidence: of enum mw_evidence
 * @walk: with @pages, for a memory-bound finding: that of its costliest instructions
 * @used_fields: of the record that they go through
 * @block_bytes: if the object is many blocks, the size of one
 * @function: that it is about, unless it is about all that use the object
 * @nodes: the kernel's numbers of those that ran the code
 * @ranges: the addresses in use
 * @socket: with @channel, the one that led most often, and @loaders, for a socket's finding
 * @sockets_summed: the source does not tell sockets apart, so @socket stands for all
 */
struct mw_dram_facts {
	unsigned int evidence;
	struct mw_metrics metrics;
	enum mw_remedy remedy;
	struct mw_walk walk;
	struct mw_page_facts pages;
	MW_DECLARE_VEC(char *) used_fields;
	uint64_t block_bytes;
	char *function;
	MW_DECLARE_VEC(unsigned int) nodes;
	MW_DECLARE_VEC(struct mw_range) ranges;
	MW_DECLARE_VEC(struct mw_cause) causes;
	unsigned int socket;
	bool sockets_summed;
	char *channel;
	struct mw_loaders loaders;
};

/* A thread that holds a lock or waits for it, where it takes it, and its @share among those that do. */
struct mw_party {
	pid_t pid;
	pid_t tid;
	char *thread;
	char *place;
	double share;
};

struct mw_parties {
	MW_DECLARE_VEC(struct mw_party) list;
};

/**
 * struct mw_lock_facts - what a contended lock costs, as shares of the CPU time
 * @stall_share: this, @spin_share and @kernel_share add up to the finding's time_share
 * @kernel_share: in futex calls on the lock; unless it @knows_kernel, only their way back to user mode
 * @unexamined_share: then all of the time in the kernel, which is the most that the rest of them can take
 * @blocked_share: the time for which threads slept on it, if it @knows_blocked; no CPU time, and so it can exceed 1
 * @part_of_sleep: of all sleep of those threads; this and the next serve only while the finding is made
 * @worst_wait: the part of its time for which the unluckiest thread waited
 */
struct mw_lock_facts {
	double stall_share;
	double spin_share;
	double kernel_share;
	double unexamined_share;
	double blocked_share;
	double part_of_sleep;
	double worst_wait;
	bool knows_kernel;
	bool knows_blocked;
	struct mw_parties holders;
	struct mw_parties waiters;
};

/**
 * struct mw_finding - contended lines of one object and code site, or a DRAM problem
 * @site: of a sharing finding: identifies an instruction that writes, in one build of it and of @object
 * @kind: MW_NR_KINDS for a measurement, which is no problem, for a suspect, and for an @unknown_kind
 * @pid: 0 for a socket's finding
 * @nil_checked: in Go, the object whose first byte the threads read while they write others; borrowed like a datum
 * @process: that process, while a sharing finding is made
 * @line_address: the costliest of them, in process @pid; @accesses are to this line. 0 in the kernel.
 * @changes_owners: as in struct mw_conflict
 * @many_lines: there are others
 * @sweep: so many that none is hot alone
 * @span: while the report is made: from the lowest to the highest of the lines that one thread goes over
 * @language: that its advice is for, as in JSON; or NULL
 * @uses_openmp: its process has an OpenMP runtime
 * @time_share: of the CPU time of the processes involved or, if @of_load_latency, of that
 * @whole_ns: that CPU time, while the report is made
 * @unexplained: likewise, the stall at its lines that is not in its cost, as a part of that cost
 * @reason: of a suspect: why it was neither confirmed nor cleared
 * @knows_hitm: the sampler can report HITM, so @nr_hitm is a measurement even if it is 0
 * @hitm_is_peer_snoop: they are Arm's, which do not tell whether the line was modified.
 * @stalled: timer samples bear it out
 * @watched: the bytes that breakpoints covered
 * @role: of the bytes that are truly shared
 * @no_breakpoints: if they were refused, why
 * @saved: a reference to the JSON that it was read from, or NULL; its constant text points into that
 * @unknown_kind: the name of a kind that only a later version knows
 * @no_lines: with @no_excerpt, what a saved finding says once for all of its accesses
 */
struct mw_finding {
	uint64_t id;
	uint64_t site;
	enum mw_kind kind;
	pid_t pid;
	const struct mw_process *process;
	const struct mw_type *nil_checked;
	char *process_name;
	uint64_t line_address;
	unsigned int line_size;
	bool many_lines;
	bool changes_owners;
	bool sweep;
	uint64_t span;
	const char *language;
	bool uses_openmp;
	double time_share;
	bool of_load_latency;
	uint64_t whole_ns;
	double unexplained;
	char *reason;
	struct mw_gain gain;
	bool knows_hitm;
	bool hitm_is_peer_snoop;
	uint64_t nr_hitm;
	bool stalled;
	__uint128_t watched;
	__uint128_t truly_shared;
	enum mw_role role;
	struct mw_lock_facts lock;
	char *no_breakpoints;
	enum mw_scope scope;
	struct mw_object object;
	MW_DECLARE_VEC(struct mw_finding_access) accesses;
	char *advice;
	struct mw_fix fix;
	struct mw_repair repair;
	struct mw_dram_facts dram;

	struct json_object *saved;
	const char *unknown_kind;
	const char *no_lines;
	const char *no_excerpt;
};

struct mw_findings {
	MW_DECLARE_VEC(struct mw_finding) list;
};

/* The finding that has the fix and the gain for @finding, which is mostly itself. */
const struct mw_finding *mw_finding_lead(const struct mw_findings *findings,
					 const struct mw_finding *finding);
void mw_findings_rank(struct mw_findings *findings);
void mw_finding_scale_cost(struct mw_finding *finding, double factor);
/* Makes the costs shares of @whole_ns, where that is more than they were shares of. */
void mw_findings_set_whole(struct mw_findings *findings, uint64_t whole_ns);
void mw_findings_uninit(struct mw_findings *findings);
void mw_finding_uninit(struct mw_finding *finding);
void mw_access_uninit(struct mw_finding_access *access);
void mw_location_uninit(struct mw_location *location);
void mw_object_uninit(struct mw_object *object);
void mw_fix_uninit(struct mw_fix *fix);
void mw_parties_uninit(struct mw_parties *parties);
void mw_loaders_uninit(struct mw_loaders *loaders);

uint64_t mw_cause_id(struct mw_cause cause);
/* Keeps the few that waited longest. */
void mw_loaders_rank(struct mw_loaders *loaders);

/* The one with the most samples, or NULL. */
const struct mw_finding_access *mw_busiest_access(const struct mw_finding *finding);
bool mw_location_is_in_repair(const struct mw_location *location);
/* The same source line or, without debug info, the same instruction. */
bool mw_same_source(const struct mw_location *a, const struct mw_location *b);
/* The same and, in the kernel, on behalf of the same source. */
bool mw_same_place(const struct mw_finding_access *a, const struct mw_finding_access *b);
/* For code that has no name, the nearest caller that has; otherwise NULL. */
const char *mw_named_caller(const struct mw_finding_access *access);
/* How much is known of it, for mixing its call paths with another's. */
double mw_access_weight(const struct mw_finding_access *access);

static inline bool mw_finding_is_in_kernel(const struct mw_finding *finding)
{
	return finding->object.storage == MW_STORAGE_KERNEL;
}

/* Such as "queue.c:31" or "push+0x1c", for the caller to free. */
char *mw_location_place(const struct mw_location *location);
/* Why some access has no source line, and what to install; else NULL. */
const char *mw_finding_no_lines(const struct mw_finding *finding);
/* Why some access has a line but not its text; else NULL. */
const char *mw_finding_no_excerpt(const struct mw_finding *finding);

/* As in JSON, whether or not this version knows the kind; NULL for a measurement. */
const char *mw_finding_kind_name(const struct mw_finding *finding);

/* As in JSON; NULL where it is unknown. */
extern const char *const mw_storage_names[MW_NR_STORAGES];
extern const char *const mw_role_names[MW_NR_ROLES];

#endif
