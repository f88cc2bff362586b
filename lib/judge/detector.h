/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the judge knows of a detector. The table of kinds leads to these operations. */
#ifndef MW_JUDGE_DETECTOR_H
#define MW_JUDGE_DETECTOR_H

#include "detect/allowance.h"
#include "explain/naming/kernel.h"
#include "judge/grounds.h"

/**
 * struct mw_trouble - a live process that may have findings
 * @digest: changes when they may have
 * @share: none of them costs more
 * @detectors: one bit for each that suspects it
 */
struct mw_trouble {
	pid_t pid;
	uint64_t digest;
	uint64_t cost_ns;
	uint64_t cpu_ns;
	double share;
	unsigned int detectors;
};

struct mw_troubles {
	MW_DECLARE_VEC(struct mw_trouble) list;
};

/**
 * struct mw_assessment - a detector's own view of how far it has got; status.c makes a state of it
 * @has_judged: it has a finding, or has had enough to clear some part
 * @lack: what keeps it from working on these samples
 * @too_few: why they are not enough for a verdict
 * @doubt: why its silence proves nothing even so
 *
 * The texts are owned, and NULL where nothing is amiss.
 */
struct mw_assessment {
	bool has_judged;
	char *lack;
	char *too_few;
	char *doubt;
};

/* The CPU time that findings explain, that suspects have left undecided, and that has been cleared. */
struct mw_claims {
	double found_ns;
	double undecided_ns;
	double cleared_ns;
};

/**
 * struct mw_conclusion - a report in the making
 * @pid: if it is not 0, only the findings of this live process are wanted
 * @whole_ns: if it is not 0, the CPU time that all costs are to be shares of
 * @kernel: names what is in the kernel
 * @assessments: by detector
 */
struct mw_conclusion {
	pid_t pid;
	const struct mw_health *health;
	struct mw_report *report;
	uint64_t whole_ns;
	struct mw_kernel_names *kernel;
	struct mw_assessment assessments[MW_NR_DETECTORS];
};

/**
 * struct mw_detector_ops - how the judge runs a detector; all but @size and @conclude may be left out
 * @size: of its state, which starts zeroed. Detectors that name the same operations share one.
 * @open: comes with the stream's set-up. @grounds lasts until @close.
 * @take_access: it may leave a reference in @access->allocation, which the judge will drop
 * @take_record: gets those that are neither samples nor changes to the processes
 * @take_wait: gets a sample or hit on an instruction that waits for earlier stores, after its accesses. It
 *	       has no address, and is a duplicate if there were any.
 * @take_delay: gets each sample in the kernel, whose @access has an address only if that is the kernel's own; and
 *		a timer sample in user mode that has no access, but is at a pause or just back from a futex call
 * @ask_window: the most useful window to open, if any
 * @ask_refill: whether the open window, if it is this detector's, is still worth its cost
 * @ask_boost: the threads that should be sampled faster, and how many they are
 * @ask_glances: likewise those of which it wants to know whether they sleep, and on what
 * @ask_timing: whether it wants a transfer to be timed, and between which CPUs
 * @review: does the costly part of @troubles, a few times a second
 * @troubles: appends one for each likely finding, without reading debug info. Its pid is 0 unless it is
 *	      of a live process.
 * @claim: adds the undecided and the cleared time of @process, or for NULL of the whole target
 * @involved: adds, by their ids, the processes whose files @conclude would read
 * @conclude: adds its findings and warnings to the report, and what they show to its assessments
 * @lack: what keeps @detector from working on this machine at all, or NULL
 * @assess: completes an assessment, of @process or for NULL of the whole target. Without it, the
 *	    detector is taken to rest on decoded samples.
 */
struct mw_detector_ops {
	size_t size;
	void (*open)(void *state, struct mw_grounds *grounds);
	void (*close)(void *state);
	void (*take_access)(void *state, struct mw_process *process, struct mw_access *access);
	void (*take_wait)(void *state, struct mw_process *process, const struct mw_access *wait);
	void (*take_delay)(void *state, struct mw_process *process, const struct mw_sample *sample,
			   const struct mw_access *access);
	void (*take_record)(void *state, const struct mw_record *record);
	bool (*ask_window)(const void *state, const struct mw_allowance *allowance,
			   struct mw_window *window);
	bool (*ask_refill)(const void *state);
	unsigned int (*ask_boost)(const void *state, const struct mw_allowance *allowance,
				  pid_t *tids, unsigned int max_tids);
	unsigned int (*ask_glances)(const void *state, pid_t *tids, unsigned int max_tids);
	bool (*ask_timing)(const void *state, uint64_t now, struct mw_rivals *rivals);
	void (*review)(void *state);
	void (*troubles)(const void *state, struct mw_troubles *troubles);
	void (*claim)(const void *state, const struct mw_process *process,
		      struct mw_claims *claims);
	void (*involved)(const void *state, pid_t pid, struct mw_table *processes);
	void (*conclude)(const void *state, struct mw_conclusion *conclusion);
	const char *(*lack)(const void *state, enum mw_detector detector);
	void (*assess)(const void *state, enum mw_detector detector,
		       const struct mw_process *process, const struct mw_health *health,
		       struct mw_assessment *assessment);
};

extern const struct mw_detector_ops mw_sharing_ops, mw_dram_ops, mw_split_lock_ops;

#endif
