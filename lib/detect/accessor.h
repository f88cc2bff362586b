/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_DETECT_ACCESSOR_H
#define MW_DETECT_ACCESSOR_H

#include "machine/topology.h"
#include "process/model.h"
#include "stream/access.h"

/**
 * struct mw_accessor - one thread's use of some bytes of a line, by one instruction
 * @process: a reference
 * @line_address: where that process maps the line
 * @unit_offset: where the indivisible thing starts that the bytes are part of, such as a mutex
 * @size_unknown: @size is 1 for want of the instruction
 * @regular: it took part in the contention, unlike a monitor that looks now and then
 * @contended_at: when it last did so
 * @stack: an owned copy, possibly empty, that goes with @frame
 * @allocation: a reference to the block that it last used, or NULL
 */
struct mw_accessor {
	struct mw_process *process;
	pid_t tid;
	uint64_t ip;
	uint64_t line_address;
	uint8_t offset;
	uint8_t size;
	uint8_t unit_offset;
	bool write;
	bool atomic;
	enum mw_update update;
	bool size_unknown;
	bool regular;
	uint64_t nr_samples;
	uint64_t nr_hitm;
	uint64_t nr_hits;
	uint64_t contended_at;
	uint64_t first_at;
	uint64_t last_at;
	struct mw_frame_regs frame;
	struct mw_stack_copy stack;
	struct mw_allocation *allocation;
};
/* Keeps one access for naming it later. Here @process is only borrowed. */
void mw_example_init(struct mw_accessor *example, struct mw_process *process,
		     const struct mw_access *access);
void mw_example_uninit(struct mw_accessor *example);

/* Whether a sample is of a file that its process cannot write to, such as the program's own constants. */
bool mw_reads_constants(const struct mw_process *process, const struct mw_access *access);

/* Where a recording has no CPUs, each thread counts as a core. */
static inline unsigned int mw_core_of_access(const struct mw_topology *topology,
					     const struct mw_access *access)
{
	return access->cpu == MW_CPU_UNKNOWN ? (unsigned int)access->tid :
					       mw_core_of(topology, access->cpu);
}

#endif
