/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be done about a finding without changing the program. docs/repair.md has the rules. */
#ifndef MW_FINDING_REPAIR_H
#define MW_FINDING_REPAIR_H

#include "base/vec.h"

/* Of one finding. A repair learns the others as it goes. */
#define MW_REMAP_MAX_INSTRUCTIONS 32
#define MW_REMAP_MAX_PAGES 16

enum mw_repair_method {
	MW_REPAIR_NONE,
	MW_REPAIR_ISOLATE,
	MW_REPAIR_ALIGN,
	MW_REPAIR_INTERLEAVE,
	MW_REPAIR_BIND,
	MW_REPAIR_HUGE_PAGES,
	MW_REPAIR_REMAP,
	MW_NR_REPAIR_METHODS,
};

/* @offset lies within the call instruction, in the file at @path. */
struct mw_repair_call {
	char *path;
	char *build_id;
	uint64_t offset;
};

/**
 * struct mw_repair_site - where some of a finding's blocks came from
 * @calls: from the allocator's caller out to @allocated_at
 * @obstacle: why the library could not recognise them, or NULL
 * @mapped: they are from mmap
 */
struct mw_repair_site {
	char *allocated_at;
	MW_DECLARE_VEC(struct mw_repair_call) calls;
	const char *obstacle;
	bool mapped;
};

/**
 * struct mw_repair_instruction - one that uses a finding's lines
 * @code: its offset is that of the first byte; it may lack a build id
 * @address: in the finding's process; a saved report has neither this nor @writes
 */
struct mw_repair_instruction {
	struct mw_repair_call code;
	uint64_t address;
	bool writes;
};

/**
 * struct mw_repair - the verdict
 * @method: for `run --fix`, which treats @sites; huge pages can do without any
 * @live: for `fix PID`
 * @reason: why there is no @method
 * @instructions: for MW_REPAIR_REMAP, those that write first
 * @live_reason: why sharing has no @live repair
 * @is_foreign: a saved report names a method that this version does not know
 * @is_missing: a saved report has no verdict for the finding
 */
struct mw_repair {
	enum mw_repair_method method;
	enum mw_repair_method live;
	const char *reason;
	MW_DECLARE_VEC(struct mw_repair_site) sites;
	MW_DECLARE_VEC(struct mw_repair_instruction) instructions;
	const char *live_reason;
	bool is_foreign;
	bool is_missing;
};

enum mw_speed_change {
	MW_NO_DIFFERENCE,
	MW_FASTER,
	MW_SLOWER,
};

/**
 * struct mw_verification - the timing of a command without and with its repair
 * @nr_pairs: of runs; 0 if it was not timed
 * @speedup_low: with @speedup_high, the 95% interval
 * @extra_bytes: of memory, at the peak
 * @output_is_steady: it is the same in all runs without the repair, so @same_output has a meaning
 */
struct mw_verification {
	enum mw_speed_change verdict;
	unsigned int nr_pairs;
	double seconds_without;
	double seconds_with;
	double speedup;
	double speedup_low;
	double speedup_high;
	int64_t extra_bytes;
	bool output_is_steady;
	bool same_output;
};

/**
 * struct mw_remapping - what came of remapping bytes in one process
 * @kept: the repair is in place
 * @refusal: otherwise a word for why not, as in docs/remap.md, and then @reason, which is owned, has a sentence
 * @nr_groups: of bytes that got a place of their own, in @nr_pages
 * @gain: in the rate of passes through the repaired code; it has no pairs if it was not measured
 */
struct mw_remapping {
	bool kept;
	const char *refusal;
	char *reason;
	unsigned int nr_pages;
	unsigned int nr_groups;
	unsigned int nr_instructions;
	uint64_t nr_rollbacks;
	struct mw_verification gain;
};

/**
 * struct mw_repair_outcome - what `run --fix` made of one finding
 * @id: with @headline, of that finding in the earlier report
 * @nr_blocks: that were treated
 * @collapsed_bytes: that memwatchctl put in huge pages, if the library had no sites; with @extra_bytes
 * @problem: why some or all were not, or NULL
 * @remapping: for MW_REPAIR_REMAP, in the last process that kept it, or else in the last that was tried
 * @nr_processes: that kept such a repair
 * @after_ns: from the command's start until the first of them did
 * @is_known: this run showed enough to tell whether the finding has @gone
 */
struct mw_repair_outcome {
	uint64_t id;
	char *headline;
	enum mw_repair_method method;
	uint64_t nr_blocks;
	uint64_t collapsed_bytes;
	uint64_t extra_bytes;
	char *problem;
	bool is_known;
	bool gone;
	struct mw_remapping remapping;
	unsigned int nr_processes;
	uint64_t after_ns;
};

void mw_repair_call_uninit(struct mw_repair_call *call);
void mw_repair_site_uninit(struct mw_repair_site *site);
void mw_repair_drop_sites(struct mw_repair *repair);
void mw_repair_drop_instructions(struct mw_repair *repair);
void mw_repair_uninit(struct mw_repair *repair);

/* As in JSON; NULL for MW_REPAIR_NONE. */
extern const char *const mw_repair_method_names[MW_NR_REPAIR_METHODS];

#endif
