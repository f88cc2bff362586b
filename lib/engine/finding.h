/* SPDX-License-Identifier: GPL-2.0-only */
/* What a user is told. All text is owned, safe to print, and NULL where unknown. */
#ifndef MW_ENGINE_FINDING_H
#define MW_ENGINE_FINDING_H

#include "detect/sharing.h"

/**
 * struct mw_location - an instruction, as the program's author sees it
 * @module: the name of the mapped file that holds the program's own frame; NULL in JIT code
 * @module_offset: of that frame in the file, or its address
 * @via: the library function that made the access on that frame's behalf
 * @site: identifies the instruction across runs, whatever debug info there is
 */
struct mw_location {
	char *function;
	char *file;
	unsigned int line;
	enum mw_language language;
	char *module;
	uint64_t module_offset;
	char *via;
	uint64_t site;
};

/* @size is 1 if @size_unknown. */
struct mw_finding_access {
	pid_t pid;
	pid_t tid;
	bool write;
	bool atomic;
	unsigned int offset;
	unsigned int size;
	bool size_unknown;
	char *variable;
	uint64_t variable_offset;
	struct mw_location location;
	uint64_t nr_samples;
	uint64_t nr_hitm;
	uint64_t nr_hits;
};

enum mw_storage {
	MW_STORAGE_UNKNOWN,
	MW_STORAGE_GLOBAL,
	MW_STORAGE_HEAP,
	MW_STORAGE_STACK,
	MW_STORAGE_SHARED,
	MW_STORAGE_FILE,
};

enum mw_scope {
	MW_SCOPE_UNKNOWN,
	MW_SCOPE_INTRA_OBJECT,
	MW_SCOPE_INTER_OBJECT,
};

/* @size is 0 where unknown. */
struct mw_object {
	enum mw_storage storage;
	char *name;
	uint64_t size;
};

/**
 * struct mw_finding - contended lines of one object and code site
 * @line_address: the costliest of them, in process @pid; @accesses are to this line
 * @many_lines: there are others
 * @time_share: of the CPU time of the processes involved; in a perf.data, of their load latency
 * @stalled: timer samples bear it out
 * @watched: the bytes that breakpoints covered
 * @no_breakpoints: if they were refused, why
 */
struct mw_finding {
	uint64_t id;
	enum mw_kind kind;
	pid_t pid;
	char *process_name;
	uint64_t line_address;
	bool many_lines;
	double time_share;
	uint64_t nr_hitm;
	bool stalled;
	uint64_t watched;
	uint64_t truly_shared;
	char *no_breakpoints;
	enum mw_scope scope;
	struct mw_object object;
	MW_DECLARE_VEC(struct mw_finding_access) accesses;
	char *advice;
};

struct mw_findings {
	MW_DECLARE_VEC(struct mw_finding) list;
};

/* Names, merges and ranks @conflicts, which it reorders. This reads debug info, and can be slow. */
void mw_findings_init(struct mw_findings *findings, struct mw_conflicts *conflicts);
void mw_findings_uninit(struct mw_findings *findings);

/* Tells findings of one id apart, for announcing each once. */
uint64_t mw_finding_key(const struct mw_finding *finding);
/* One bit for each kind among them. */
unsigned int mw_findings_kinds(const struct mw_findings *findings);

/* The accessor that speaks for the line: the same one from run to run, as far as can be. */
const struct mw_accessor *mw_conflict_lead(const struct mw_conflict *conflict);

/* The same source line or, without debug info, the same instruction. */
bool mw_same_source(const struct mw_location *a, const struct mw_location *b);

/* As in JSON and on the command line. */
const char *mw_kind_name(enum mw_kind kind);
bool mw_kind_by_name(const char *name, enum mw_kind *kind);

/* Why breakpoints were refused with the errno @refusal; -ECANCELED stands for the user's choice. */
char *mw_explain_refusal(int refusal);

#endif
