/* SPDX-License-Identifier: GPL-2.0-only */
/* What the judge knows besides the detectors' own evidence, and its way to ask the source for more. */
#ifndef MW_JUDGE_GROUNDS_H
#define MW_JUDGE_GROUNDS_H

#include "decode/decoder.h"
#include "detect/dram/traffic.h"
#include "detect/kernel_time.h"
#include "detect/sharing/sharing.h"
#include "machine/dram_map/map.h"
#include "source/source.h"

struct mw_grounds;

/**
 * struct mw_observer - for a caller that wants the whole stream
 * @record: gets each record after the judge has taken it, and each answer of the source; may be NULL
 * @access: gets every sample and hit that is studied; @access has a size or an address only @with_data
 * @candidate: after a timer sample, gets each earlier access that it may have waited for; may be NULL
 */
struct mw_observer {
	void (*record)(struct mw_observer *observer, struct mw_grounds *grounds,
		       const struct mw_record *record);
	void (*access)(struct mw_observer *observer, struct mw_grounds *grounds,
		       struct mw_process *process, const struct mw_sample *sample,
		       const struct mw_access *access, bool with_data);
	void (*candidate)(struct mw_observer *observer, struct mw_grounds *grounds,
			  struct mw_process *process, const struct mw_access *access);
};

/**
 * struct mw_judge_options - how to judge
 * @line_size: 64, or 128 to take the pairs of an adjacent-line prefetcher as one line
 * @calibration: may be NULL; it serves if it fits the machine, or @calibration_is_chosen
 * @dram_map: may be NULL
 * @dram_latency: in cycles; where it is not 0, it goes before the calibration's
 * @observer: may be NULL
 */
struct mw_judge_options {
	unsigned int line_size;
	const struct mw_calibration *calibration;
	bool calibration_is_chosen;
	const struct mw_dram_map *dram_map;
	double dram_latency[MW_NR_LOCALITIES];
	struct mw_observer *observer;
};

/**
 * struct mw_books - how much of the whole target could be examined; each process has totals of its own
 * @turns: of all processes, taken as one
 * @turns_of_sharers: of all processes that map shared memory, taken as one
 * @nr_confined: the samples of processes whose threads kept to one core
 * @round_ns: the time that the samples of this round stand for
 */
struct mw_books {
	struct mw_sample_totals totals;
	struct mw_turns turns;
	struct mw_turns turns_of_sharers;
	uint64_t nr_confined;
	uint64_t round_ns;
};

/**
 * struct mw_grounds - what every detector may read
 * @refusal: the negative errno with which breakpoints were last refused, or 0
 * @sharing: with @traffic and @channels, the evidence that its detector lets the others consult
 */
struct mw_grounds {
	struct mw_source *source;
	struct mw_judge_options options;
	struct mw_setup setup;
	struct mw_decoder *decoder;
	int refusal;
	struct mw_counts counts;
	struct mw_books books;
	struct mw_kernel_tally kernel_time;
	const struct mw_sharing *sharing;
	const struct mw_traffic *traffic;
	const struct mw_channels *channels;
};

/* Without one, as in a perf.data, the latency of the sampled loads takes the place of CPU time. */
static inline bool mw_has_timer(const struct mw_grounds *grounds)
{
	return grounds->setup.period_ns;
}

/* NULL if there is none for this machine. Ask each time, since the service replaces it while it runs. */
const struct mw_calibration *mw_calibration_of(const struct mw_grounds *grounds);

static inline void mw_show_observer(struct mw_grounds *grounds, const struct mw_record *record)
{
	struct mw_observer *observer = grounds->options.observer;

	if (observer && observer->record)
		observer->record(observer, grounds, record);
}

/* These put a question to the source, as in struct mw_source_ops, and let the observer see the answer. */
mw_read_code_fn mw_ask_code;
struct mw_allocation *mw_ask_block(struct mw_grounds *grounds, struct mw_process *process,
				   const struct mw_access *access, enum mw_block_need need);
unsigned int mw_ask_node(struct mw_grounds *grounds, const struct mw_access *access);
bool mw_ask_page(struct mw_grounds *grounds, struct mw_process *process,
		 const struct mw_access *access, struct mw_page_answer *answer);
/* For a process that may end up in a finding, and may be gone by the time of the report. */
void mw_ask_to_hold_files(const struct mw_grounds *grounds, struct mw_process *process,
			  uint64_t time);
/* Call mw_health_uninit() afterwards. */
struct mw_health mw_ask_health(const struct mw_grounds *grounds);

#endif
