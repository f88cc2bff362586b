/* SPDX-License-Identifier: GPL-2.0-only */
/* What the modules of emulated hardware share. */
#ifndef VM_EMULATION_H
#define VM_EMULATION_H

#include <linux/device.h>
#include <linux/perf_event.h>

#include "step.h"

struct text_file {
	struct device_attribute attribute;
	const char *directory;
	const char *text;
	unsigned int models;
};

static inline ssize_t show_text(struct device *device, struct device_attribute *attribute,
				char *page)
{
	return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

#define TEXT_FILE(models, directory, file, text)                                                  \
	{                                                                                         \
		{ .attr = { .name = (file), .mode = 0444 }, .show = show_text }, directory, text, \
			models                                                                    \
	}

/*
 * Brings the count of an event that has a counter up to date. It goes by perf's own record of the
 * running time, so that the rate is exact however long the host holds the guest up.
 */
static inline void count_at_rate(struct perf_event *event, unsigned int per_us)
{
	/* In newer kernels the time is the first member of a struct. */
	const u64 *now = (const u64 *)&event->ctx->time;
	u64 us = (event->total_time_running + *now - event->tstamp) / NSEC_PER_USEC;

	local64_add((us - local64_xchg(&event->hw.prev_count, us)) * per_us, &event->count);
}

/* As a write to STEP_DEVICE does. Interrupts must be off. */
void emulated_pmu_play(const struct step *step);

/* Adds traffic to the scripted rates of this CPU's socket. Interrupts must be off. */
void emulated_imc_count(bool written, unsigned long lines);

#endif
