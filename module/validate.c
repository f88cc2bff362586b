// SPDX-License-Identifier: GPL-2.0-only
/* Checks each ioctl's argument on its own. The rest of the module trusts what passes. */

#include <linux/cpumask.h>
#include <linux/log2.h>
#include <linux/security.h>

#include "arch.h"
#include "validate.h"

static_assert(MEMWATCH_MAX_CONFIG1 < PAGE_SIZE);

static bool within(u32 value, u32 least, u32 most)
{
	return value >= least && value <= most;
}

static int validate_slot(u32 cpu, u32 role)
{
	if (role >= MEMWATCH_NR_ROLES)
		return -EINVAL;
	return cpu < nr_cpu_ids && cpu_possible(cpu) ? 0 : -ENODEV;
}

static bool pace_is_valid(u32 role, u32 period, u32 rate)
{
	if (role == MEMWATCH_ROLE_TIMER)
		return !rate && within(period, MEMWATCH_MIN_TIMER_PERIOD, MEMWATCH_MAX_PERIOD);
	if (!within(rate, 1, MEMWATCH_MAX_RATE))
		return false;
	if (role == MEMWATCH_ROLE_IBS_OP)
		return within(period, MEMWATCH_MIN_IBS_PERIOD, MEMWATCH_MAX_PERIOD) &&
		       IS_ALIGNED(period, MW_IBS_PERIOD_STEP);
	return within(period, MEMWATCH_MIN_PEBS_PERIOD, MEMWATCH_MAX_PERIOD);
}

/*
 * A dynamic type can be any PMU. The probe PMUs take config1 for a user pointer, and with a good
 * one they take the hotplug lock inside the session's. So config1 stays in the first page, where
 * they fail early unless root has mapped it.
 */
static bool encoding_is_valid(const struct memwatch_event *event)
{
	if (event->role == MEMWATCH_ROLE_TIMER)
		return !event->pmu_type && !event->config && !event->config1;
	if (event->config1 > (event->role == MEMWATCH_ROLE_LOADS ? MEMWATCH_MAX_CONFIG1 : 0))
		return false;
	return event->pmu_type == PERF_TYPE_RAW || within(event->pmu_type, PERF_TYPE_MAX, INT_MAX);
}

int mw_validate_setup(const struct memwatch_setup *setup)
{
	if (setup->version != MEMWATCH_ABI_VERSION)
		return -EPROTO;
	if (setup->reserved || !is_power_of_2(setup->ring_size) ||
	    !within(setup->ring_size, MEMWATCH_MIN_RING_SIZE, MEMWATCH_MAX_RING_SIZE) ||
	    !within(setup->wakeup_bytes, 1, setup->ring_size / 2))
		return -EINVAL;
	return 0;
}

int mw_validate_event(const struct memwatch_event *event)
{
	u32 known_flags = event->role == MEMWATCH_ROLE_TIMER ? MEMWATCH_EVENT_KERNEL : 0;

	if (event->reserved || event->flags & ~known_flags || !encoding_is_valid(event) ||
	    !pace_is_valid(event->role, event->period, event->rate))
		return -EINVAL;
	/* perf asks the same before it gives out the kernel's registers. */
	if (event->flags & MEMWATCH_EVENT_KERNEL && security_locked_down(LOCKDOWN_PERF))
		return -EPERM;
	return validate_slot(event->cpu, event->role);
}

int mw_validate_period(const struct memwatch_period *period)
{
	if (period->reserved || !pace_is_valid(period->role, period->period, period->rate))
		return -EINVAL;
	return validate_slot(period->cpu, period->role);
}

int mw_validate_target(const struct memwatch_target *target)
{
	if (target->reserved)
		return -EINVAL;

	switch (target->kind) {
	case MEMWATCH_TARGET_PROCESS:
		return target->id > 0 ? 0 : -EINVAL;
	case MEMWATCH_TARGET_CGROUP:
		return target->id >= 0 ? 0 : -EBADF;
	case MEMWATCH_TARGET_ALL:
		return target->id ? -EINVAL : 0;
	}
	return -EINVAL;
}

int mw_validate_stats(const struct memwatch_stats *stats)
{
	return stats->reserved ? -EINVAL : validate_slot(stats->cpu, stats->role);
}
