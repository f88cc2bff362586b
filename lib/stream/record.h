/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stream: all that the judge learns, as records in time order. Pointers in a record last only
 * for the call that delivers it, unless its type says otherwise.
 */
#ifndef MW_STREAM_RECORD_H
#define MW_STREAM_RECORD_H

#include "machine/counters/pmu.h"
#include "machine/counters/reading.h"
#include "machine/counters/stalls.h"
#include "stream/inquiry.h"
#include "stream/kernel.h"
#include "stream/window.h"

/* Recordings store these numbers, so new types go at the end. */
enum mw_record_type {
	MW_RECORD_SAMPLE,
	MW_RECORD_MAP,
	MW_RECORD_THREAD_START,
	MW_RECORD_THREAD_END,
	/* Its @name is NULL if the new program's name is unknown. */
	MW_RECORD_EXEC,
	MW_RECORD_NAME,
	MW_RECORD_LOSS,
	MW_RECORD_PROCESS_END,
	/* The mappings between these two replace all of the process's. */
	MW_RECORD_MAPS_BEGIN,
	MW_RECORD_MAPS_END,
	/* The process's CPU clock reads @clock_ns, and the time since its last reading was watched. */
	MW_RECORD_CLOCK,
	/* The same, but the process's CPU time is counted from here on. */
	MW_RECORD_CLOCK_START,
	/* The same, but the time since the last reading was not watched, and is left out. */
	MW_RECORD_CLOCK_SKIP,
	MW_RECORD_STUDY,
	MW_RECORD_AFFINITY,
	/* It comes once, before the first sample or reading. The topology lasts as long as the source. */
	MW_RECORD_SETUP,
	/* Breakpoints have been refused, with the negative errno @refusal. */
	MW_RECORD_REFUSAL,
	/* Hits come only between these two. The window stays in place from the first to the second. */
	MW_RECORD_WINDOW_BEGIN,
	MW_RECORD_WINDOW_END,
	MW_RECORD_READING,
	/* The stall counters are on this process. It may have ended by the time of their @stalls. */
	MW_RECORD_STALLS_BEGIN,
	MW_RECORD_STALLS_END,
	/* All evidence is dropped, so that the next findings and costs are of the time from here on. */
	MW_RECORD_ROUND,
	/* In a recording, these come just before the sample that the judge had asked about. */
	MW_RECORD_CODE,
	MW_RECORD_BLOCK,
	MW_RECORD_NODE,
	/* It is time to fill up the open window's quotas again. */
	MW_RECORD_WINDOW_REFILL,
	/* How the kernel's ticks have found the process since it began: see struct mw_modes. */
	MW_RECORD_MODES,
	MW_RECORD_GLANCE,
	/* Its @handoff_ns was timed between two cores from which the process contends. */
	MW_RECORD_TRANSFER,
	/* An answer, like MW_RECORD_NODE. */
	MW_RECORD_PAGE,
	MW_NR_RECORD_TYPES,
};

/**
 * struct mw_sample - a timer interrupt, a breakpoint hit or a hardware sample
 * @cpu: or MW_CPU_UNKNOWN
 * @period: for the timer, the nanoseconds that it stands for; for hardware, events; 0 if not recorded
 * @ip: of a hardware sample's instruction
 * @address: of its data, or of the data breakpoint that was hit; 0 if there is none
 * @cell_size: that breakpoint's length
 * @absent_roles: those of the set-up's roles that this CPU has no event for, as on a hybrid machine,
 *		  or no counter at present
 * @data_src: in perf's encoding; 0 if there is none
 * @latency: in cycles; 0 if there is none
 * @kernel: the thread was not in user mode. Then @ip, @address and @kernel_calls are as in stream/kernel.h, and a
 *	    timer sample has a @kernel_stall.
 * @thinning: if above 1, the timer that took it runs for one part in so many of the time
 * @maps_digest: changes when the process's mappings or name do; 0 if those come as records of their own
 * @regs: those of user mode; NULL unless they were sampled, and the thread ran native 64-bit code
 * @futex: the call that the timer found the thread in, or just back from. The way out of the kernel has interrupts
 *	   off, so its time shows at the instruction after the call.
 * @kernel_regs: these never leave the source
 */
struct mw_sample {
	enum mw_event_role role;
	unsigned int cpu;
	uint64_t period;
	uint64_t ip;
	uint64_t address;
	unsigned int cell_size;
	unsigned int absent_roles;
	uint64_t data_src;
	uint32_t latency;
	bool kernel;
	uint16_t thinning;
	uint32_t maps_digest;
	const struct mw_regs *regs;
	const uint8_t *stack;
	size_t stack_size;
	const struct mw_regs *kernel_regs;
	struct mw_kernel_calls kernel_calls;
	struct mw_kernel_stall kernel_stall;
	struct mw_futex futex;
};

static inline bool mw_sample_is_hardware(const struct mw_sample *sample)
{
	return sample->role >= MW_EVENT_LOADS;
}

/* Of a hardware sample: whether it can be of a program's own data. */
static inline bool mw_sample_has_user_address(const struct mw_sample *sample)
{
	return !sample->kernel && (int64_t)sample->address > 0;
}

/**
 * struct mw_setup - the machine that the samples come from, and how they are taken
 * @is_virtual: it is a guest, which shares the last-level cache with its host's other guests
 * @period_ns: of the slow timer. It is 0 if no timer runs, as in a perf.data; the latency of the
 *	       sampled loads then takes the place of CPU time.
 * @roles: one bit for each enum mw_event_role that hardware samples with
 * @flags_clean_forwards: as in struct mw_pmu
 * @sees_kernel: the samples tell what threads do in the kernel, whose build id is @kernel_id
 */
struct mw_setup {
	const struct mw_topology *topology;
	bool is_virtual;
	uint64_t period_ns;
	unsigned int roles;
	bool flags_clean_forwards;
	bool sees_kernel;
	char kernel_id[MW_KERNEL_ID_SIZE];
};

/* @bound: the process has several threads, but may use only one core. */
struct mw_record {
	enum mw_record_type type;
	uint64_t time;
	pid_t pid;
	pid_t tid;
	union {
		struct mw_sample sample;
		struct mw_map_event map;
		pid_t parent_pid;
		const char *name;
		uint64_t nr_lost;
		uint64_t clock_ns;
		struct mw_modes modes;
		enum mw_study study;
		bool bound;
		int refusal;
		struct mw_setup setup;
		const struct mw_window *window;
		const struct mw_reading *reading;
		struct mw_stalls stalls;
		struct mw_code_answer code;
		struct mw_block_answer block;
		struct mw_node_answer node;
		struct mw_page_answer page;
		struct mw_glance glance;
		double handoff_ns;
	};
};

struct mw_record_sink {
	void (*deliver)(void *context, const struct mw_record *record);
	void *context;
};

#endif
