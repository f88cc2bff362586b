// SPDX-License-Identifier: GPL-2.0-only
/* The simulated machine's answers to the funnel, and what each costs the watcher. */
#include "watcher.h"

#define RECORD_NS 700
/* These are for each thread. Arming and disarming together were measured; the others are estimates. */
#define ARM_NS (75 * NSEC_PER_USEC)
#define DISARM_NS (25 * NSEC_PER_USEC)
#define SWITCH_ON_NS (5 * NSEC_PER_USEC)
#define RENEW_NS (15 * NSEC_PER_USEC)
#define BOOST_NS (40 * NSEC_PER_USEC)

#define CLOCK_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define REVIEW_INTERVAL_NS (250 * NSEC_PER_MSEC)

#define watcher_of(pointer) container_of(pointer, struct sim_watcher, instruments)

static struct sim_thread *thread_of(const struct sim_watcher *watcher, pid_t tid)
{
	return &watcher->machine.threads.items[tid - SIM_PID];
}

static uint64_t read_clock(struct mw_instruments *instruments)
{
	return watcher_of(instruments)->machine.now;
}

static uint64_t read_own_clock(struct mw_instruments *instruments)
{
	return watcher_of(instruments)->own_ns;
}

static void deliver(const struct sim_watcher *watcher, const struct sim_event *event)
{
	static const uint8_t stack[64];
	struct mw_regs regs = {};

	regs.value[X86_IP] = event->ip;
	regs.value[X86_SP] = SIM_STACKS + (event->tid - SIM_PID + 1) * SIM_STACK_SIZE - 4096;
	regs.value[X86_R8 + event->step] = event->address;
	mw_source_send(&watcher->source, MW_RECORD_SAMPLE, .time = event->time, .pid = SIM_PID,
		       .tid = event->tid,
		       .sample = (struct mw_sample){
			       .role = event->role,
			       .cpu = event->cpu,
			       .period = event->period_ns,
			       .address = event->cell.address,
			       .cell_size = event->cell.size,
			       .thinning = event->role == MW_EVENT_TIMER,
			       .regs = &regs,
			       .stack = event->with_stack ? stack : NULL,
			       .stack_size = event->with_stack ? sizeof(stack) : 0,
		       });
}

/* Ties are broken, since qsort() may leave them in any order. */
static int earliest_first(const void *first, const void *second)
{
	const struct sim_event *a = first, *b = second;

	return mw_compare(a->time, b->time)			    ?:
		       mw_compare(a->tid, b->tid)		    ?:
		       mw_compare(a->cell.address, b->cell.address) ?:
								      a->with_stack - b->with_stack;
}

/* An increment's second hit can lie ahead of the clock. It is kept, unless its window has ended. */
static bool drain(struct mw_instruments *instruments)
{
	struct sim_watcher *watcher = watcher_of(instruments);
	struct sim_machine *machine = &watcher->machine;
	size_t count = machine->events.count, nr_kept = 0;

	mw_vec_sort(&machine->events, earliest_first);
	mw_vec_for_each(event, &machine->events) {
		if (event->time <= machine->now)
			deliver(watcher, event);
		else if (watcher->window)
			machine->events.items[nr_kept++] = *event;
	}
	machine->events.count = nr_kept;
	sim_work(watcher, (count - nr_kept) * RECORD_NS);
	return false;
}

static uint64_t tend(struct mw_instruments *instruments, uint64_t now)
{
	struct sim_watcher *watcher = watcher_of(instruments);

	if (now >= watcher->clocked_at + CLOCK_INTERVAL_NS)
		sim_read_clock(watcher);
	mw_funnel_earn(&watcher->funnel, watcher->clocked_ns);
	if (now >= watcher->reviewed_at + REVIEW_INTERVAL_NS) {
		mw_judge_review(watcher->judge);
		watcher->reviewed_at = now;
	}
	return 0;
}

static int arm(struct mw_instruments *instruments, struct mw_window *window)
{
	struct sim_watcher *watcher = watcher_of(instruments);

	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct sim_thread *thread = thread_of(watcher, window->threads[i].tid);

		thread->watch =
			(struct sim_watch){ &window->threads[i], .waited_ns = thread->waited_ns };
	}
	watcher->window = window;
	watcher->started_at = 0;
	sim_work(watcher, window->nr_threads * ARM_NS);
	return 0;
}

static void start(struct mw_instruments *instruments)
{
	struct sim_watcher *watcher = watcher_of(instruments);
	const struct mw_window *window = watcher->window;

	/* It takes a system call for each thread, so the first ones have a head start. */
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct sim_watch *watch = &thread_of(watcher, window->threads[i].tid)->watch;

		watch->on_at = watcher->machine.now + (i + 1) * SWITCH_ON_NS;
		for (unsigned int k = 0; k < MW_NR_BREAKPOINTS; k++)
			watch->nr_left[k] = window->quota;
	}
	sim_work(watcher, window->nr_threads * SWITCH_ON_NS);
	watcher->started_at = watcher->machine.now;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct sim_thread *thread = thread_of(watcher, window->threads[i].tid);

		thread->watch.cpu_ns = thread->cpu_ns;
	}
}

/* Each breakpoint that has had hits is opened anew. Only after that are they switched on, one by one. */
static void refill(struct mw_instruments *instruments)
{
	struct sim_watcher *watcher = watcher_of(instruments);
	const struct mw_window *window = watcher->window;
	uint64_t ns = 0;

	for (unsigned int i = 0; i < window->nr_threads; i++)
		for (unsigned int k = 0; k < MW_NR_BREAKPOINTS; k++)
			if (thread_of(watcher, window->threads[i].tid)->watch.nr_left[k] !=
			    window->quota)
				ns += RENEW_NS;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct sim_watch *watch = &thread_of(watcher, window->threads[i].tid)->watch;

		for (unsigned int k = 0; k < MW_NR_BREAKPOINTS; k++) {
			if (watch->nr_left[k] == window->quota)
				continue;
			ns += SWITCH_ON_NS;
			watch->on_at = watcher->machine.now + ns;
			watch->nr_left[k] = window->quota;
		}
	}
	sim_work(watcher, ns);
}

static void note_absence(const struct sim_thread *thread, struct mw_window_thread *part,
			 uint64_t duration_ns)
{
	part->absent_ns = mw_since(duration_ns, thread->cpu_ns - thread->watch.cpu_ns);
	/* The live source, too, looks up the wait only of a thread that was away for a while. */
	if (8 * part->absent_ns > duration_ns)
		part->waited_ns = min(thread->waited_ns - thread->watch.waited_ns, part->absent_ns);
}

static void disarm(struct mw_instruments *instruments, struct mw_window *window)
{
	struct sim_watcher *watcher = watcher_of(instruments);

	window->end = watcher->machine.now;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct sim_thread *thread = thread_of(watcher, window->threads[i].tid);

		if (watcher->started_at)
			note_absence(thread, &window->threads[i],
				     window->end - watcher->started_at);
		thread->watch = (struct sim_watch){};
	}
	watcher->window = NULL;
	drain(instruments);
	sim_work(watcher, window->nr_threads * DISARM_NS);
}

static void boost(struct mw_instruments *instruments, const pid_t *tids, unsigned int count,
		  uint64_t period_ns)
{
	struct sim_watcher *watcher = watcher_of(instruments);

	for (unsigned int i = 0; i < count; i++) {
		struct sim_thread *thread = thread_of(watcher, tids[i]);
		uint64_t varied_ns = period_ns - period_ns / 8 +
				     sim_below(&watcher->machine.random, period_ns / 4);

		thread->boost = (struct sim_timer){ varied_ns, thread->cpu_ns + varied_ns };
		*mw_vec_push(&watcher->boosted) = thread;
	}
	sim_work(watcher, count * BOOST_NS);
}

static void end_boost(struct mw_instruments *instruments)
{
	struct sim_watcher *watcher = watcher_of(instruments);

	while (watcher->boosted.count)
		watcher->boosted.items[--watcher->boosted.count]->boost.period_ns = 0;
	drain(instruments);
}

const struct mw_instrument_ops sim_instrument_ops = {
	.now = read_clock,
	.own_ns = read_own_clock,
	.drain = drain,
	.tend = tend,
	.arm = arm,
	.start = start,
	.refill = refill,
	.disarm = disarm,
	.boost = boost,
	.end_boost = end_boost,
};
