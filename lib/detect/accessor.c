// SPDX-License-Identifier: GPL-2.0-only
#include "detect/accessor.h"
#include "stream/inquiry.h"

void mw_example_init(struct mw_accessor *example, struct mw_process *process,
		     const struct mw_access *access)
{
	*example = (struct mw_accessor){
		.process = process,
		.tid = access->tid,
		.ip = access->ip,
		.line_address = mw_line_of(access->address, MW_LINE_SIZE),
		.offset = access->address % MW_LINE_SIZE,
		.size = min(max(access->size, 1), MW_LINE_SIZE),
		.size_unknown = !access->size,
		.write = access->write,
		.atomic = access->atomic,
		.frame = access->frame,
		.stack = access->stack,
		.allocation = mw_allocation_get(access->allocation),
	};
	example->stack.bytes =
		access->stack.size ? mw_memdup(access->stack.bytes, access->stack.size) : NULL;
}

void mw_example_uninit(struct mw_accessor *example)
{
	mw_allocation_put(example->allocation);
	free((void *)example->stack.bytes);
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
