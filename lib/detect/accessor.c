// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "detect/accessor.h"
#include "stream/inquiry.h"

#define MAX_SNAPSHOTS 16

void mw_example_init(struct mw_accessor *example, struct mw_process *process,
		     const struct mw_access *access)
{
	*example = (struct mw_accessor){
		.process = process,
		.tid = access->tid,
		.task = access->task,
		.ip = access->ip,
		.line_address = mw_line_of(access->address, MW_LINE_SIZE),
		.offset = access->address % MW_LINE_SIZE,
		.size = min(max(access->size, 1), MW_LINE_SIZE),
		.size_unknown = !access->size,
		.write = access->write,
		.atomic = access->atomic,
		.checks_nil = access->checks_nil,
		.in_kernel = access->in_kernel,
		.view.frame = access->frame,
		.allocation = mw_allocation_get(access->allocation),
	};
	mw_example_add(example, access);
}

static void snapshot_uninit(struct mw_snapshot *snapshot)
{
	free((void *)snapshot->stack.bytes);
	free((void *)snapshot->kernel_calls.positions);
}

/* Each stack has the same chance to be among those that are kept. A replay draws the same lots. */
static struct mw_snapshot *draw_slot(struct mw_accessor *example)
{
	uint64_t lot = mw_hash(example->tid, example->nr_stacks) % (example->nr_stacks + 1);

	example->nr_stacks++;
	if (example->snapshots.count < MAX_SNAPSHOTS)
		return mw_vec_push(&example->snapshots);
	if (lot >= MAX_SNAPSHOTS)
		return NULL;
	snapshot_uninit(&example->snapshots.items[lot]);
	return &example->snapshots.items[lot];
}

void mw_example_add(struct mw_accessor *example, const struct mw_access *access)
{
	const struct mw_kernel_calls *calls = &access->kernel_calls;
	struct mw_snapshot *slot = access->stack.size ? draw_slot(example) : NULL;

	if (access->thread && access->tid == example->tid)
		memcpy(example->thread, access->thread, sizeof(example->thread));
	/* A hardware sample has no registers, and so does not tell. */
	if (access->task != example->task && access->origin != MW_ORIGIN_HARDWARE)
		example->task = 0;
	if (access->habit.gesture)
		example->habit = access->habit;
	if (!slot)
		return;
	*slot = (struct mw_snapshot){ access->frame, access->stack, *calls };
	slot->stack.bytes = mw_memdup(access->stack.bytes, access->stack.size);
	slot->kernel_calls.positions =
		calls->count ?
			mw_memdup(calls->positions, calls->count * sizeof(*calls->positions)) :
			NULL;
	example->view = example->snapshots.items[0];
}

void mw_example_forget_calls(struct mw_accessor *example)
{
	mw_vec_for_each(snapshot, &example->snapshots)
		snapshot_uninit(snapshot);
	mw_vec_free(&example->snapshots);
	example->view = (struct mw_snapshot){ example->view.frame };
	example->nr_stacks = 0;
}

void mw_example_uninit(struct mw_accessor *example)
{
	mw_allocation_put(example->allocation);
	mw_example_forget_calls(example);
}

bool mw_reads_constants(const struct mw_process *process, const struct mw_access *access)
{
	const struct mw_mapping *mapping;

	if (access->origin != MW_ORIGIN_SAMPLE || access->precision != MW_ADDRESS_EXACT ||
	    access->write)
		return false;
	mapping = mw_space_find(&process->space, access->address);
	return mapping && !mw_code_can_change(mapping);
}
