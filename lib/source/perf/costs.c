// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/perf/breakpoints.h"
#include "source/perf/costs.h"

#define NR_TRIALS 16
#define TRIAL_PERIOD_NS (100 * NSEC_PER_USEC)
#define TRIAL_PATIENCE_NS (2 * NSEC_PER_MSEC)
#define RING_SIZE ((size_t)16 << 10)

static int compare_times(const void *a, const void *b)
{
	return mw_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Noise only ever adds, so the lower quartile is nearer the truth than the median. */
static uint64_t typical(uint64_t times[NR_TRIALS])
{
	qsort(times, NR_TRIALS, sizeof(*times), compare_times);
	return max(times[NR_TRIALS / 4], 1);
}

static uint64_t head_of(const struct mw_ring *ring)
{
	return ring->kernel_head ? __atomic_load_n(ring->kernel_head, __ATOMIC_RELAXED) : 0;
}

/* Spins on the clock until a sample arrives. The longest gap between reads is the interrupt. */
static uint64_t time_one_sample(const struct mw_ring *ring)
{
	uint64_t previous = mw_now(), end = previous + TRIAL_PATIENCE_NS, longest = 0;
	uint64_t head = head_of(ring);

	for (bool sampled = false; !sampled && previous < end;) {
		uint64_t now;

		sampled = head_of(ring) != head;
		now = mw_now();
		longest = max(longest, now - previous);
		previous = now;
	}
	return longest;
}

static void *open_and_close(void *unused)
{
	struct perf_event_attr attr;
	int fd;

	mw_perf_dummy_attr(&attr);
	fd = mw_perf_open(&attr, 0, -1, -1);
	if (fd >= 0)
		close(fd);
	return NULL;
}

void mw_measure_get_ready(void (*meanwhile)(void *context), void *context)
{
	pthread_t thread;
	int err = pthread_create(&thread, NULL, open_and_close, NULL);

	meanwhile(context);
	if (!err)
		pthread_join(thread, NULL);
}

int mw_measure_sample_cost(uint64_t *cost_ns)
{
	struct mw_ring_set *rings = mw_zalloc(sizeof(*rings));
	struct perf_event_attr attr;
	uint64_t times[NR_TRIALS];
	struct mw_perf_ring perf = {};
	int fd;

	mw_perf_timer_attr(&attr, TRIAL_PERIOD_NS, false);
	fd = mw_perf_open(&attr, 0, -1, -1);
	if (fd >= 0) {
		/* If the ring cannot be mapped, the cost only comes out a little low. */
		mw_perf_ring_map(rings, &perf, fd, RING_SIZE,
				 mw_perf_layout_of(&attr, MW_EVENT_TIMER));
		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		for (unsigned int i = 0; i < NR_TRIALS; i++)
			times[i] = time_one_sample(&perf.ring);
		mw_ring_unmap(&perf.ring);
		close(fd);
		*cost_ns = typical(times);
	}
	free(rings);
	return min(fd, 0);
}

static uint64_t time_and_disable(struct perf_event_attr *attr, unsigned long request)
{
	int fd = mw_perf_open(attr, 0, -1, -1);
	uint64_t times[NR_TRIALS];

	if (fd < 0)
		return 0;
	for (unsigned int i = 0; i < NR_TRIALS; i++) {
		uint64_t start = mw_now();

		ioctl(fd, request, 0);
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		times[i] = mw_now() - start;
	}
	close(fd);
	return typical(times);
}

/* Times enabling and disabling an event, which is much what a context switch does to it. */
struct mw_switch_costs mw_measure_switch_costs(void)
{
	uint64_t calls_ns, dummy_ns, timer_ns, again_ns;
	struct perf_event_attr attr;

	mw_perf_dummy_attr(&attr);
	calls_ns = time_and_disable(&attr, PERF_EVENT_IOC_DISABLE);
	dummy_ns = time_and_disable(&attr, PERF_EVENT_IOC_ENABLE);
	mw_perf_timer_attr(&attr, TRIAL_PERIOD_NS, false);
	timer_ns = time_and_disable(&attr, PERF_EVENT_IOC_ENABLE);
	/* Measure twice: if another timer was due sooner, the hardware was not set for ours. */
	nanosleep(&(struct timespec){ .tv_nsec = TRIAL_PERIOD_NS }, NULL);
	again_ns = time_and_disable(&attr, PERF_EVENT_IOC_ENABLE);
	return (struct mw_switch_costs){ mw_since(dummy_ns, calls_ns),
					 mw_since(max(timer_ns, again_ns), dummy_ns) };
}

double mw_timer_switch_cost(const struct mw_switch_costs *costs, uint64_t period_ns)
{
	struct timespec tick;
	double periods;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	periods = (double)tick.tv_nsec / (double)period_ns;
	/* The kernel sets the hardware only for a timer that is due before the next tick. */
	return (double)costs->timer_ns * (periods < 1 ? periods / 2 : 1 - 1 / (2 * periods));
}

static void count_hit(void *nr_hits, const struct mw_record *record)
{
	*(unsigned int *)nr_hits += record->type == MW_RECORD_SAMPLE;
}

int mw_measure_trap_cost(uint64_t *cost_ns)
{
	struct mw_breakpoints breakpoints = { .rings = mw_zalloc(sizeof(*breakpoints.rings)) };
	struct mw_window window = { .quota = NR_TRIALS, .nr_threads = 1 };
	unsigned int nr_hits = 0;
	static volatile uint64_t word;
	uint64_t times[NR_TRIALS];
	int err;

	window.threads[0].nr_breakpoints = 1;
	window.threads[0].breakpoints[0] = (struct mw_breakpoint){ (uintptr_t)&word, sizeof(word) };
	err = mw_breakpoints_prepare(&breakpoints, &window);
	if (!err) {
		mw_breakpoints_start(&breakpoints);
		for (unsigned int i = 0; i < NR_TRIALS; i++) {
			uint64_t start = mw_now();

			word = start;
			times[i] = mw_now() - start;
		}
		mw_breakpoints_stop(&breakpoints, &window);
		mw_ring_set_drain(breakpoints.rings, mw_now(),
				  &(struct mw_record_sink){ count_hit, &nr_hits });
		*cost_ns = typical(times);
		err = nr_hits ? 0 : -ENODATA;
	}
	mw_breakpoints_release(&breakpoints);
	free(breakpoints.rings);
	return err;
}
