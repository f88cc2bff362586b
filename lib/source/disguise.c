// SPDX-License-Identifier: GPL-2.0-only
#include "source/disguise.h"

/* When the table is full it starts anew, and a line that is still hot comes back as another. */
#define MAX_LINES 65536

static uint64_t disguise_data(struct mw_disguise *disguise, uint64_t address)
{
	uint64_t line = mw_line_of(address, MW_MAX_LINE_SIZE);
	uintptr_t number = (uintptr_t)mw_table_get(&disguise->numbers, line);

	if (!number) {
		if (disguise->numbers.count == MAX_LINES)
			mw_table_free(&disguise->numbers);
		number = ++disguise->nr_lines;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		mw_table_set(&disguise->numbers, line, (void *)number);
	}
	return number * MW_MAX_LINE_SIZE + address - line;
}

void mw_disguise_sample(struct mw_disguise *disguise, struct mw_sample *sample)
{
	struct mw_kernel_calls *calls = &sample->kernel_calls;

	sample->kernel_regs = NULL;
	sample->ip = mw_kernel_position(&disguise->layout, sample->ip);
	for (unsigned int i = 0; i < calls->count; i++)
		disguise->calls[i] = mw_kernel_position(&disguise->layout, calls->positions[i]);
	calls->positions = disguise->calls;
	if (!mw_is_kernel_address(sample->address))
		sample->address = 0;
	else if (!disguise->shows_data)
		sample->address = disguise_data(disguise, sample->address);
}

void mw_disguise_uninit(struct mw_disguise *disguise)
{
	mw_table_free(&disguise->numbers);
}
