// SPDX-License-Identifier: GPL-2.0-only
/* One kernel counter: its attributes, its life, and the handler of its samples. */

#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "arch.h"
#include "event.h"
#include "record.h"

/* hw.interrupts of a throttled event; perf keeps its MAX_INTERRUPTS private. */
#define THROTTLED (~0ULL)

/* Each total has one writer, and readers on other CPUs. */
static void count(u64 *total)
{
	WRITE_ONCE(*total, *total + 1);
}

/*
 * A precise sample is delivered a little late, so @regs may be those of user code while current
 * is already a kernel thread. IBS cannot exclude anything, not even a guest.
 */
static bool is_wanted(const struct mw_event *event, struct pt_regs *regs)
{
	if (!current->mm || current->flags & (PF_KTHREAD | PF_VCPU | PF_EXITING))
		return false;
	return user_mode(regs) || event->config.flags & MEMWATCH_EVENT_KERNEL;
}

static void deliver(struct mw_event *event, const void *record, u32 size, u64 time)
{
	count(&event->produced);
	if (!mw_ring_write(event->ring, record, size, time))
		count(&event->lost);
}

/*
 * Up to about Linux 6.13, Intel's driver rearms before it calls the handler, so data->period is that
 * of the next sample. Later ones rearm afterwards. Distributions backport perf, so the version does
 * not tell. The count does: it includes the first interval only once the driver has rearmed.
 */
static u32 take_pebs_period(struct mw_event *event, struct perf_event *counter, u32 driver_period)
{
	u32 armed_before = READ_ONCE(event->armed_period);

	if (event->rearming == MW_REARMING_UNKNOWN)
		event->rearming = local64_read(&counter->count) < driver_period ? MW_REARMS_LATE :
										  MW_REARMS_EARLY;
	WRITE_ONCE(event->armed_period, driver_period);
	return event->rearming == MW_REARMS_LATE ? driver_period : armed_before;
}

/* The length of the interval that has just ended. */
static u32 take_period(struct mw_event *event, struct perf_event *counter,
		       const struct perf_sample_data *data)
{
	switch (event->config.role) {
	case MEMWATCH_ROLE_TIMER:
		/* Here data->period stays at the first period for ever. */
		return counter->hw.sample_period;
	case MEMWATCH_ROLE_IBS_OP:
		return data->period;
	default:
		return take_pebs_period(event, counter, data->period);
	}
}

/* Runs in NMI context, or in the timer's interrupt. It must never touch user memory. */
static void on_sample(struct perf_event *counter, struct perf_sample_data *data,
		      struct pt_regs *regs)
{
	struct mw_event *event = counter->overflow_handler_context;
	enum memwatch_role role = event->config.role;
	struct mw_origin origin = {
		.time = ktime_get_mono_fast_ns(),
		.period = take_period(event, counter, data),
	};

	count(&event->interrupts);
	if (counter->hw.interrupts == THROTTLED)
		count(&event->throttles);
	/* Drivers read this each time they rearm; perf_event_period() would sleep. */
	counter->hw.sample_period = mw_pacer_next(&event->pacer, origin.time);

	if (!is_wanted(event, regs) || !mw_filter_match(event->filter, current))
		return;

	/* These need only RCU, and give 0 for a task outside the namespace. */
	origin.pid = task_tgid_nr_ns(current, event->filter->pid_ns);
	origin.tid = task_pid_nr_ns(current, event->filter->pid_ns);
	if (!origin.pid || !origin.tid)
		return;

	if (role == MEMWATCH_ROLE_TIMER && !user_mode(regs)) {
		struct memwatch_kernel_sample sample;

		mw_record_kernel(&sample, &origin, regs);
		deliver(event, &sample, sizeof(sample), origin.time);
	} else if (role == MEMWATCH_ROLE_TIMER) {
		struct memwatch_timer_sample sample;

		mw_record_timer(&sample, &origin, regs);
		deliver(event, &sample, sizeof(sample), origin.time);
	} else {
		struct memwatch_sample sample;

		if (mw_record_hardware(&sample, role, &origin, data, regs))
			deliver(event, &sample, sizeof(sample), origin.time);
	}
}

void mw_event_build_attr(struct perf_event_attr *attr, const struct memwatch_event *config)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = config->pmu_type,
		.config = config->config,
		.config1 = config->config1,
		.sample_period = config->period,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC,
		.disabled = 1,
		/* Multiplexing would thin the samples without saying so. */
		.pinned = 1,
		/*
		 * Without this Intel's driver picks large PEBS, which hands a kernel counter only
		 * the last record of each batch, and auto-reload, which ignores new periods.
		 */
		.wakeup_events = 1,
	};

	switch (config->role) {
	case MEMWATCH_ROLE_LOADS:
	case MEMWATCH_ROLE_STORES:
		/* The HITM events have no usable latency. */
		attr->sample_type |= PERF_SAMPLE_WEIGHT;
		fallthrough;
	case MEMWATCH_ROLE_LOCAL_HITM:
	case MEMWATCH_ROLE_REMOTE_HITM:
		/* 1 gives the next instruction; 3 may demand a counter that loads cannot use. */
		attr->precise_ip = 2;
		attr->exclude_kernel = 1;
		attr->exclude_hv = 1;
		attr->exclude_guest = 1;
		break;
	case MEMWATCH_ROLE_IBS_OP:
		/* IBS refuses every exclude bit. */
		attr->sample_type |= PERF_SAMPLE_WEIGHT;
		break;
	case MEMWATCH_ROLE_TIMER:
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->sample_type = PERF_SAMPLE_IP;
		attr->exclude_kernel = !(config->flags & MEMWATCH_EVENT_KERNEL);
		break;
	}
}

static void reset_pacer(struct mw_event *event)
{
	const struct memwatch_event *config = &event->config;
	u32 step = config->role == MEMWATCH_ROLE_IBS_OP ? MW_IBS_PERIOD_STEP : 1;

	mw_pacer_init(&event->pacer, config->period, config->rate, step);
	event->armed_period = config->period;
}

/* The event has no counter until mw_event_open(). */
struct mw_event *mw_event_create(const struct memwatch_event *config,
				 const struct mw_filter *filter, struct mw_ring *ring)
{
	struct mw_event *event = kzalloc_node(sizeof(*event), GFP_KERNEL, cpu_to_node(config->cpu));

	if (!event)
		return NULL;

	event->config = *config;
	event->filter = filter;
	event->ring = ring;
	reset_pacer(event);
	return event;
}

void mw_event_destroy(struct mw_event *event)
{
	mw_event_close(event);
	kfree(event);
}

static struct perf_event *create_counter(struct mw_event *event)
{
	struct perf_event_attr attr;

	mw_event_build_attr(&attr, &event->config);
	/*
	 * The driver would correct the ip from the branch records. For that perf takes the hotplug
	 * lock, which must not nest inside the session's.
	 */
	if (attr.precise_ip && mw_arch_pebs_is_inexact())
		return ERR_PTR(-EOPNOTSUPP);

	reset_pacer(event);
	event->rearming = MW_REARMING_UNKNOWN;
	return perf_event_create_kernel_counter(&attr, event->config.cpu, NULL, on_sample, event);
}

/* This state is the only sign that a pinned event found the counters taken. */
static bool lacks_counter(const struct mw_event *event)
{
	return READ_ONCE(event->counter->state) == PERF_EVENT_STATE_ERROR;
}

/* perf can take the counter away at any time, so look before anything that hides the state. */
static void note_starvation(struct mw_event *event)
{
	if (!event->counter || event->starved || !lacks_counter(event))
		return;

	event->starved = true;
	event->no_counter++;
}

/* Creates the counter, stopped. The CPU must be online. */
int mw_event_open(struct mw_event *event)
{
	struct perf_event *counter = create_counter(event);

	event->error = PTR_ERR_OR_ZERO(counter);
	if (!event->error)
		event->counter = counter;
	return event->error;
}

void mw_event_close(struct mw_event *event)
{
	note_starvation(event);
	if (event->counter)
		perf_event_release_kernel(event->counter);
	event->counter = NULL;
	event->error = 0;
}

/*
 * perf places pinned events in order of creation, and fails all that follow one that does not fit,
 * whoever owns them. So each new try needs a new counter, which comes last.
 */
static int replace_counter(struct mw_event *event)
{
	struct perf_event *counter = create_counter(event);

	if (IS_ERR(counter))
		return PTR_ERR(counter);

	mw_event_close(event);
	event->counter = counter;
	return 0;
}

/* Leaves a running event alone, and tries again for one that has no hardware counter. */
void mw_event_start(struct mw_event *event)
{
	if (!event->counter || (lacks_counter(event) && replace_counter(event)))
		return;

	perf_event_enable(event->counter);
	event->silent_since = ktime_get_ns();
	if (lacks_counter(event))
		note_starvation(event);
	else
		event->starved = false;
}

/* On return the handler is not running: perf disables the counter from an IPI to its CPU. */
void mw_event_stop(struct mw_event *event)
{
	if (event->counter)
		perf_event_disable(event->counter);
	note_starvation(event);
}

/* Before Skylake, the driver drops colliding PEBS records and does not rearm their counters. */
static bool ran_past_period(struct mw_event *event)
{
	u64 enabled, running;

	/* Reading brings period_left up to date. At 0, PEBS is still waiting for its event. */
	perf_event_read_value(event->counter, &enabled, &running);
	return local64_read(&event->counter->hw.period_left) < 0;
}

/* Begins a new interval, in one IPI, so the counter misses nothing. */
static void restart(struct mw_event *event)
{
	u32 period = round_down(READ_ONCE(event->pacer.mean), event->pacer.step);

	if (!perf_event_period(event->counter, period))
		WRITE_ONCE(event->armed_period, period);
	event->silent_since = ktime_get_ns();
}

/*
 * Called regularly while the session runs. Silence alone is no reason to restart: that discards the
 * count so far, and a rare event would never reach its period.
 */
void mw_event_revive(struct mw_event *event)
{
	u64 interrupts = READ_ONCE(event->interrupts);
	u64 now = ktime_get_ns();

	if (!event->counter || event->config.role == MEMWATCH_ROLE_TIMER)
		return;

	if (lacks_counter(event))
		mw_event_start(event);
	else if (interrupts != event->seen_interrupts)
		event->silent_since = now;
	else if (mw_pacer_note_silence(&event->pacer, now - event->silent_since) ||
		 ran_past_period(event))
		restart(event);
	event->seen_interrupts = interrupts;
}

/* The event must be stopped. */
int mw_event_set_period(struct mw_event *event, u32 period, u32 rate)
{
	int err = event->counter ? perf_event_period(event->counter, period) : 0;

	if (err)
		return err;

	event->config.period = period;
	event->config.rate = rate;
	reset_pacer(event);
	return 0;
}

static enum memwatch_state state_of(const struct mw_event *event, bool running)
{
	if (!event->counter)
		return event->error ? MEMWATCH_STATE_FAILED : MEMWATCH_STATE_OFFLINE;
	if (!running)
		return MEMWATCH_STATE_STOPPED;
	return lacks_counter(event) ? MEMWATCH_STATE_NO_COUNTER : MEMWATCH_STATE_RUNNING;
}

void mw_event_get_stats(struct mw_event *event, bool running, struct memwatch_stats *stats)
{
	note_starvation(event);
	*stats = (struct memwatch_stats){
		.size = sizeof(*stats),
		.cpu = event->config.cpu,
		.role = event->config.role,
		.state = state_of(event, running),
		.error = -event->error,
		.period = READ_ONCE(event->pacer.mean),
		.interrupts = READ_ONCE(event->interrupts),
		.produced = READ_ONCE(event->produced),
		.lost = READ_ONCE(event->lost),
		.throttles = READ_ONCE(event->throttles),
		.no_counter = event->no_counter,
	};
}
