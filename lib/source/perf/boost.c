// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/perf/boost.h"

#define RING_SIZE ((size_t)128 << 10)

int mw_boosts_add(struct mw_boosts *boosts, pid_t tid, uint64_t period_ns)
{
	struct mw_boost *boost = &boosts->items[boosts->count];
	struct perf_event_attr attr;
	int err;

	if (boosts->count == MW_MAX_BOOSTS)
		return -EBUSY;

	mw_perf_timer_attr(&attr, mw_randomise_period(period_ns), true);
	if (boosts->with_kernel)
		mw_perf_include_kernel(&attr);
	*boost =
		(struct mw_boost){ .tid = tid, .period_ns = attr.sample_period, .end = UINT64_MAX };
	boost->fd = mw_perf_open(&attr, tid, -1, -1);
	if (boost->fd < 0)
		return boost->fd;
	err = mw_perf_ring_map(boosts->rings, &boost->perf, boost->fd,
			       RING_SIZE << boosts->with_kernel,
			       mw_perf_layout_of(&attr, MW_EVENT_TIMER));
	if (err) {
		close(boost->fd);
		return err;
	}
	boost->begin = mw_now();
	ioctl(boost->fd, PERF_EVENT_IOC_ENABLE, 0);
	boosts->count++;
	return 0;
}

void mw_boosts_stop(struct mw_boosts *boosts)
{
	for (unsigned int i = 0; i < boosts->count; i++) {
		ioctl(boosts->items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
		boosts->items[i].end = mw_now();
	}
}

void mw_boosts_release(struct mw_boosts *boosts)
{
	while (boosts->count) {
		struct mw_boost *boost = &boosts->items[--boosts->count];

		mw_ring_unmap(&boost->perf.ring);
		close(boost->fd);
	}
}

uint64_t mw_boosts_weigh(const struct mw_boosts *boosts, const struct mw_record *record)
{
	for (unsigned int i = 0; i < boosts->count; i++) {
		const struct mw_boost *boost = &boosts->items[i];

		if (boost->tid == record->tid && record->time >= boost->begin &&
		    record->time <= boost->end)
			return boost->period_ns * boosts->slow_period_ns /
			       (boost->period_ns + boosts->slow_period_ns);
	}
	return record->sample.period;
}
