/* SPDX-License-Identifier: GPL-2.0-only */
/* What a transport reads, before instructions are decoded. Pointers last for one call. */
#ifndef MW_SOURCE_RECORD_H
#define MW_SOURCE_RECORD_H

#include "process/model.h"
#include "source/access.h"
#include "source/arch.h"

enum mw_record_type {
	MW_RECORD_SAMPLE,
	MW_RECORD_MAP,
	MW_RECORD_THREAD_START,
	MW_RECORD_THREAD_END,
	MW_RECORD_EXEC,
	MW_RECORD_NAME,
	MW_RECORD_LOSS,
};

/**
 * struct mw_sample - a timer interrupt or a breakpoint hit
 * @cell: the data breakpoint's address
 * @cell_size: and its length
 * @regs: NULL unless the thread ran native 64-bit code
 */
struct mw_sample {
	enum mw_origin origin;
	unsigned int cpu;
	uint64_t period_ns;
	uint64_t cell;
	unsigned int cell_size;
	const struct mw_regs *regs;
	const uint8_t *stack;
	size_t stack_size;
};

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
	};
};

struct mw_record_sink {
	void (*deliver)(void *context, const struct mw_record *record);
	void *context;
};

#endif
