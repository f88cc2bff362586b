/* SPDX-License-Identifier: GPL-2.0-only */
/* Plays the threads of a scenario to the sharing detector: their samples, and the windows that it plans. */
#ifndef MW_TESTS_UNIT_SHARING_PLAYER_H
#define MW_TESTS_UNIT_SHARING_PLAYER_H

#include "base/hash.h"
#include "detect/sharing/sharing.h"
#include "sharing_scenarios.h"

#define PID 100
#define PERIOD_NS (2 * NSEC_PER_MSEC)
#define TRAP_NS (5 * NSEC_PER_USEC)
#define HOT_GAP_NS 20
#define DWELL_NS (20 * NSEC_PER_USEC)
#define LIBC UINT64_C(4096)
#define BURST_PERIODS 10
#define CPU_COUNT 4
#define NR_SETTINGS 4

/**
 * struct setting - what must make no difference
 * @tid_step: between the ids of two threads
 * @luck: decides when the timers fire, and on which instructions
 * @swapped: the samples of one period arrive in reverse
 */
struct setting {
	uint64_t line;
	uint64_t code;
	pid_t first_tid;
	int tid_step;
	uint64_t luck;
	bool swapped;
};

/* One step of the stream, as a recording would keep it. A tick is a sample as the model sees it. */
struct event {
	enum {
		TICK,
		ACCESS,
		REFILL,
		BEGIN,
		END
	} type;
	union {
		struct mw_access access;
		struct mw_window window;
	};
};

static MW_DECLARE_VEC(struct event) recording;
static bool is_recording;
static struct setting setting;
static const struct scenario *scenario;
static int core_of[CPU_COUNT];
static struct mw_topology topology = {
	.core_of = core_of,
	.nr_cpu_ids = CPU_COUNT,
	.nr_cpus = CPU_COUNT,
	.nr_cores = CPU_COUNT,
};
static struct mw_model model;
static struct mw_sharing *sharing;
static unsigned int line_size;
static uint64_t now;
static uint64_t next_window_at;
static unsigned int nr_windows;
static struct mw_window open_window;
static bool has_open_window;
static uint64_t played_until;

#define for_each_use(use) for (const struct use *(use) = scenario->uses; (use)->size; (use)++)

static void feed(const struct event *event)
{
	const struct mw_access *access = &event->access;

	if (is_recording)
		*mw_vec_push(&recording) = *event;
	if (event->type == TICK)
		mw_model_sample(&model, PID, access->tid, access->time, access->period_ns);
	else if (event->type == ACCESS)
		mw_sharing_access(sharing, mw_model_process(&model, PID), access);
	else if (event->type == REFILL)
		mw_sharing_window_refill(sharing, access->time);
	else if (event->type == BEGIN)
		mw_sharing_window_begin(sharing, &event->window);
	else
		mw_sharing_window_end(sharing, &event->window);
}

static void tick(pid_t tid, uint64_t time, uint64_t period_ns)
{
	feed(&(struct event){ TICK, .access = { time, period_ns, .tid = tid } });
}

static pid_t tid_of(unsigned int cpu)
{
	return setting.first_tid + (int)cpu * setting.tid_step;
}

static struct mw_access access_of(const struct use *use, enum mw_origin origin, uint64_t time)
{
	uint64_t line = scenario->nr_lines ?
				time / (scenario->dwell_ns ?: DWELL_NS) % scenario->nr_lines :
				0;
	unsigned int offset = use->offset;
	uint64_t copy =
		scenario->nr_instructions ? mw_hash(0, time) % scenario->nr_instructions : 0;

	if (scenario->swap_ns && time / scenario->swap_ns % 2)
		offset = scenario->uses[!use->cpu].offset;
	if (scenario->scatter)
		line += mw_hash(use->cpu, time) % scenario->scatter * (1 + scenario->gap_lines);
	return (struct mw_access){
		.time = time,
		.ip = (use->in_libc ? LIBC : setting.code) +
		      (scenario->one_instruction ? 0 : use - scenario->uses) +
		      copy * ARRAY_SIZE(scenario->uses),
		.address = setting.line + line * line_size + offset,
		.pid = PID,
		.tid = tid_of(use->cpu),
		.cpu = use->cpu,
		.origin = origin,
		.size = use->size,
		.write = use->write,
		.atomic = use->atomic,
		.field_offset = use->offset,
	};
}

static bool is_running(unsigned int cpu, uint64_t time)
{
	return !scenario->turn_ns || time / scenario->turn_ns % 2 == cpu;
}

static void sample_thread(unsigned int cpu, uint64_t time)
{
	uint64_t luck = mw_hash(setting.luck + cpu, time) % 100;

	tick(tid_of(cpu), time, PERIOD_NS);
	for_each_use(use) {
		struct mw_access access = access_of(use, MW_ORIGIN_SAMPLE, time);

		if (use->cpu != cpu)
			continue;
		access.period_ns = PERIOD_NS;
		access.queued = use->queued;
		access.thinning = scenario->thinning;
		access.precision = use->blind ? MW_ADDRESS_NEEDS_PROBE : MW_ADDRESS_EXACT;
		if (luck < use->stall)
			feed(&(struct event){ ACCESS, .access = access });
		luck -= use->stall;
	}
}

static void sample_hardware(void)
{
	for_each_use(use) {
		struct mw_access access = access_of(use, MW_ORIGIN_HARDWARE, now);

		access.hitm = access.modified = !use->write;
		access.period_ns = PERIOD_NS / 4;
		if (use->hardware_every &&
		    now / PERIOD_NS % use->hardware_every == use->hardware_every / 2)
			feed(&(struct event){ ACCESS, .access = access });
	}
}

/* Returns whether the use sets off the breakpoint, and if so delivers the hit. */
static bool try_breakpoint(const struct use *use, const struct mw_breakpoint *breakpoint,
			   uint64_t time)
{
	struct mw_access access =
		access_of(use, breakpoint->size ? MW_ORIGIN_WATCH : MW_ORIGIN_PROBE, time);

	if (breakpoint->size ? access.address >= breakpoint->address + breakpoint->size ||
				       access.address + use->size <= breakpoint->address :
			       access.ip != breakpoint->address)
		return false;
	access.cell = breakpoint->address;
	if (use->blind && use->size < breakpoint->size) {
		access.precision = MW_ADDRESS_IN_CELL;
		access.address = access.cell;
	}
	feed(&(struct event){ ACCESS, .access = access });
	return true;
}

static unsigned int absent_threads(void)
{
	if ((scenario->present_one_in && nr_windows % scenario->present_one_in == 0) ||
	    (scenario->present_from && nr_windows >= scenario->present_from))
		return 0;
	return scenario->absent;
}

/* A thread's uses take turns, a trap holds up the whole thread, and time moves by microseconds. */
static void play_window(const struct mw_window *window)
{
	unsigned int nr_hits[MW_WINDOW_MAX_THREADS][MW_NR_BREAKPOINTS] = {};
	uint64_t busy_until[CPU_COUNT] = {}, due_at[ARRAY_SIZE(scenario->uses)] = {};
	unsigned int absent = absent_threads();
	/* Nothing new happens once the threads have been round all their lines without a hit. */
	uint64_t lull_ns = PERIOD_NS +
			   (uint64_t)scenario->nr_lines * (scenario->dwell_ns ?: DWELL_NS) +
			   scenario->scatter * 20 * NSEC_PER_USEC;
	uint64_t hit_at = window->begin;

	for (uint64_t time = window->begin; time < min(window->end, hit_at + lull_ns);
	     time += NSEC_PER_USEC) {
		for (unsigned int i = 0; i < window->nr_threads; i++) {
			unsigned int cpu = (window->threads[i].tid - tid_of(0)) / setting.tid_step;
			uint64_t *due = NULL;
			const struct use *next;

			for_each_use(use)
				if (use->cpu == cpu &&
				    (!due || due_at[use - scenario->uses] < *due))
					due = &due_at[use - scenario->uses];
			if (!due || *due > time || busy_until[cpu] > time ||
			    !is_running(cpu, time) || (absent >> cpu & 1) ||
			    (cpu == 1 && time < window->begin + scenario->lag_ns))
				continue;
			next = &scenario->uses[due - due_at];
			for (unsigned int j = 0; j < window->threads[i].nr_breakpoints; j++) {
				if (nr_hits[i][j] < window->quota &&
				    try_breakpoint(next, &window->threads[i].breakpoints[j],
						   time + i)) {
					nr_hits[i][j]++;
					hit_at = time;
					busy_until[cpu] = time + TRAP_NS;
				}
			}
			*due = max(time, busy_until[cpu]) + (next->gap_ns ?: HOT_GAP_NS);
		}
	}
}

static void end_window(uint64_t time)
{
	struct mw_window *window = &open_window;

	window->end = time;
	for (unsigned int i = 0; i < window->nr_threads; i++) {
		struct mw_window_thread *thread = &window->threads[i];

		thread->absent_ns = min(thread->absent_ns, time - window->begin);
		thread->waited_ns = thread->absent_ns;
	}
	feed(&(struct event){ END, .window = *window });
	has_open_window = false;
	next_window_at = time + scenario->window_every * PERIOD_NS;
}

/* A look is a whole window, or the time between two refills of one. */
static void play_look(uint64_t duration_ns)
{
	struct mw_window look = open_window;

	look.begin = played_until;
	look.end = played_until += duration_ns;
	play_window(&look);
	for (unsigned int i = 0; i < look.nr_threads; i++) {
		unsigned int cpu = (look.threads[i].tid - tid_of(0)) / setting.tid_step;

		if (!scenario->elsewhere && cpu < CPU_COUNT && absent_threads() >> cpu & 1)
			open_window.threads[i].absent_ns += duration_ns;
	}
	nr_windows++;
}

static void run_window(void)
{
	struct mw_allowance allowance = { now, scenario->thrifty ? MW_MEANS_VERDICTS :
								   MW_MEANS_ROUTINE };
	struct mw_window *window = &open_window;

	if (has_open_window && now < played_until)
		return;
	if (has_open_window && window->refill_ns && now < window->begin + window->duration_ns) {
		feed(&(struct event){ REFILL, .access.time = played_until });
		if (nr_windows + 1 != scenario->max_windows && mw_sharing_plan_refill(sharing)) {
			play_look(PERIOD_NS);
			return;
		}
	}
	if (has_open_window)
		end_window(played_until);
	if (now < next_window_at || nr_windows + 1 == scenario->max_windows ||
	    !mw_sharing_plan(sharing, &allowance, window))
		return;
	window->begin = played_until = now;
	window->trap_ns = scenario->slow_traps ? TRAP_NS / 10 : TRAP_NS;
	window->refusal = scenario->refusal;
	feed(&(struct event){ BEGIN, .window = *window });
	has_open_window = true;
	if (window->refusal)
		end_window(now);
	else
		play_look(window->refill_ns ? PERIOD_NS : window->duration_ns);
}

/* The threads' timers drift against each other, as randomised ones do. */
static void simulate(uint64_t duration_ns)
{
	for (uint64_t end = now + duration_ns; now < end; now += PERIOD_NS) {
		uint64_t at[2] = { now + mw_hash(setting.luck + 1, now) % PERIOD_NS,
				   now + mw_hash(setting.luck + 2, now) % PERIOD_NS };

		for (unsigned int i = 0, cpu = (at[1] < at[0]) != setting.swapped; i < 2;
		     i++, cpu = !cpu)
			if (is_running(cpu, at[cpu]))
				sample_thread(cpu, at[cpu]);
		/* A third thread is busy, but its time is left out of the costs. */
		tick(tid_of(2), now, 0);
		for (unsigned int i = 0; i < scenario->nr_bystanders; i++)
			tick(tid_of(CPU_COUNT + i), now, 0);
		sample_hardware();
		run_window();
		if (scenario->thinning && now / PERIOD_NS % BURST_PERIODS == 0)
			now += PERIOD_NS * BURST_PERIODS * (scenario->thinning - 1);
	}
}

static struct setting setting_of(unsigned int seed)
{
	static const int tid_steps[NR_SETTINGS] = { 1, -1, 64, -1024 };

	return (struct setting){
		.line = (1 + mw_hash(seed, 1) % (UINT64_C(1) << 39)) * MW_MAX_LINE_SIZE,
		.code = 1 + mw_hash(seed, 2) % (UINT64_C(1) << 46),
		.first_tid = 10000 + (int)(mw_hash(seed, 3) % 1000000),
		.tid_step = tid_steps[seed % NR_SETTINGS],
		.luck = mw_hash(seed, 4),
		.swapped = seed % 2,
	};
}

static void start(const struct scenario *chosen, unsigned int seed)
{
	scenario = chosen;
	setting = setting_of(seed);
	line_size = scenario->pairs ? MW_MAX_LINE_SIZE : MW_LINE_SIZE;
	for (int cpu = 0; cpu < CPU_COUNT; cpu++)
		core_of[cpu] = cpu - (scenario->siblings && cpu);
	model = (struct mw_model){};
	sharing = mw_sharing_new(&model, &topology, line_size);
	now = 10 * NSEC_PER_SEC;
	nr_windows = 0;
	has_open_window = false;
	next_window_at = now + scenario->window_every * PERIOD_NS;
	mw_model_start_thread(&model, PID, tid_of(0), 0, now);
	mw_model_map(
		&model, PID,
		&(struct mw_map_event){ LIBC, 2 * LIBC, .inode = 1, .path = "/lib/libc.so.6" });
}

static void finish(struct mw_conflicts *conflicts)
{
	mw_conflicts_uninit(conflicts);
	mw_sharing_free(sharing);
	mw_model_uninit(&model);
}

#endif
