/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MW_DETECT_ACCESSOR_H
#define MW_DETECT_ACCESSOR_H

#include "finding/kind.h"
#include "machine/topology.h"
#include "process/model.h"
#include "stream/access.h"

/* Where a thread stood at one access, with owned copies of its calls. */
struct mw_snapshot {
	struct mw_frame_regs frame;
	struct mw_stack_copy stack;
	struct mw_kernel_calls kernel_calls;
};

/**
 * struct mw_accessor - one thread's use of some bytes of a line, by one instruction
 * @process: a reference
 * @task: the goroutine, if all of its accesses were by the same one; else 0
 * @line_address: where that process maps the line
 * @unit_offset: where the indivisible thing starts that the bytes are part of, such as a mutex
 * @size_unknown: @size is 1 for want of the instruction
 * @regular: it took part in the contention, unlike a monitor that looks now and then
 * @regular_per_ns: its highest rate in any look whose transfers it kept up with
 * @overlap: as in struct mw_access
 * @nr_stores: its hits that wrote to bytes whose last write the same window has seen
 * @nr_unchanged: those of them that left the value as it was
 * @contended_at: when it last did so
 * @in_kernel: and @checks_nil: as in struct mw_access
 * @held_ns: how long after its hits the thread's next one was to let go of the same bytes
 * @view: borrows one of the @snapshots; without any, it has only the frame
 * @snapshots: a random few of the @nr_stacks that were seen
 * @allocation: a reference to the block that it last used, or NULL
 */
struct mw_accessor {
	struct mw_process *process;
	pid_t tid;
	char thread[MW_NAME_SIZE];
	uint64_t task;
	uint64_t ip;
	uint64_t line_address;
	uint8_t offset;
	uint8_t size;
	uint8_t unit_offset;
	bool write;
	bool atomic;
	bool checks_nil;
	enum mw_update update;
	struct mw_habit habit;
	enum mw_role role;
	bool in_kernel;
	bool size_unknown;
	bool regular;
	double regular_per_ns;
	uint64_t nr_samples;
	uint64_t nr_hitm;
	uint64_t nr_hits;
	uint16_t overlap;
	uint64_t nr_stores;
	uint64_t nr_unchanged;
	uint64_t contended_at;
	uint64_t first_at;
	uint64_t last_at;
	uint64_t held_ns;
	struct mw_snapshot view;
	MW_DECLARE_VEC(struct mw_snapshot) snapshots;
	uint64_t nr_stacks;
	struct mw_allocation *allocation;
};

/* Whether the two could run at the same time. */
static inline bool mw_are_rivals(const struct mw_accessor *a, const struct mw_accessor *b)
{
	return a->tid != b->tid && !mw_same_task(a->task, b->task);
}

/* Keeps one access for naming it later. Here @process is only borrowed. */
void mw_example_init(struct mw_accessor *example, struct mw_process *process,
		     const struct mw_access *access);
/* Learns the calls and the thread's name from a later access like it. */
void mw_example_add(struct mw_accessor *example, const struct mw_access *access);
void mw_example_forget_calls(struct mw_accessor *example);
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
