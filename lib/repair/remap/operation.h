/* SPDX-License-Identifier: GPL-2.0-only */
/* One remapping, step by step. Each step says why in the refusal, and returns false, if it cannot go on. */
#ifndef MW_REPAIR_REMAP_OPERATION_H
#define MW_REPAIR_REMAP_OPERATION_H

#include "base/table.h"
#include "repair/remap/delivery.h"
#include "repair/remap/jumps.h"
#include "repair/remap/layout.h"
#include "repair/remap/remap.h"

/* After a roll-back, the thread that caused it gets this long for its access. */
#define MW_ROLLBACK_PAUSE_NS NSEC_PER_MSEC
/* With more, the repair would be off for a third of the time. */
#define MW_MAX_ROLLBACKS_A_SECOND 300

/**
 * struct mw_module - one of the patient's texts
 * @is_loader: it is the code that loads and unloads libraries
 * @is_patched: for each of its pages, whether a jump has ever been there
 * @is_checked: for whether its code can be translated; if not, @obstacle says why
 * @is_translated: in the plan that is installed
 */
struct mw_module {
	struct mw_text *text;
	struct mw_sites gate_sites;
	struct mw_jumps gates;
	bool is_loader;
	bool *is_patched;
	bool is_checked;
	struct mw_refusal obstacle;
	bool is_translated;
};

/**
 * struct mw_operation - it must not be moved
 * @installed: the last translation
 * @sightings: with @counters and @ballast, as in struct mw_translation_job
 * @touch_numbers: one more than each touch's index, by a hash of what makes it the same
 * @homes: the pages that are split
 * @strays: instructions that faults have shown to use them
 * @culprit: what last caused a roll-back that could not be learnt
 */
struct mw_operation {
	const struct mw_remap_request *request;
	struct mw_remap_result *result;
	struct mw_refusal *refusal;
	struct mw_patient patient;
	struct mw_agent agent;
	struct mw_texts texts;
	MW_DECLARE_VEC(struct mw_module) modules;
	struct mw_hops hops;
	struct mw_delivery installed;
	uint64_t sightings;
	uint64_t counters;
	uint64_t ballast;
	struct mw_touches touches;
	struct mw_table touch_numbers;
	struct mw_addresses homes;
	MW_DECLARE_VEC(struct mw_hot_access) strays;
	struct mw_remap_layout layout;
	struct mw_error culprit;
	bool is_kept;
};

/* operation.c */
/* Makes all checks that change nothing. Call mw_operation_end() either way. */
bool mw_operation_begin(struct mw_operation *operation, const struct mw_remap_request *request,
			struct mw_remap_result *result);
/* Undoes all, unless the repair is kept. */
void mw_operation_end(struct mw_operation *operation);

/* modules.c */
/* Reads the code, and finds its gates. */
bool mw_operation_read_code(struct mw_operation *operation);
void mw_operation_forget_code(struct mw_operation *operation);
/* Whether the instruction can be redirected; @has_run as in mw_arch_site_at(). */
bool mw_operation_can_redirect(struct mw_operation *operation, uint64_t instruction, bool has_run,
			       struct mw_refusal *why_not);
/* Those of the loader, or all others. */
bool mw_operation_install_gates(struct mw_operation *operation, bool of_loader);
/* Installs @layout, switched off. It records in, or counts in, those of the two tables that are not 0. */
bool mw_operation_install(struct mw_operation *operation, struct mw_remap_layout *layout,
			  uint64_t sightings, uint64_t counters);
/* The program's instruction that the installed code at @address stands for, or else @address. */
uint64_t mw_operation_original_of(const struct mw_operation *operation, uint64_t address);

/* settle.c */
/* Loads the agent, and returns when the gates are known to see every system call. */
bool mw_operation_open(struct mw_operation *operation);
/* The same for the calls that concern @homes. It drops those pages that cannot be split. */
bool mw_operation_guard_homes(struct mw_operation *operation);

/* survey.c */
/* Adds to the touches what the recording code that is installed sees in a few milliseconds. */
bool mw_operation_survey(struct mw_operation *operation);

/* learn.c */
/* Finds the layout, and installs it, counting and switched off. */
bool mw_operation_learn(struct mw_operation *operation);

/* measure.c */
/* Succeeds only if the repair helps. */
bool mw_operation_measure(struct mw_operation *operation);
/* Switches on for good, without the counting. */
bool mw_operation_keep(struct mw_operation *operation, uint64_t pause_ns, uint64_t max_rollbacks);

#define mw_operation_goes_on(operation) \
	mw_may_go_on((operation)->request->is_interrupted, (operation)->refusal)

#endif
