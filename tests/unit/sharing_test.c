// SPDX-License-Identifier: GPL-2.0-only
/* The detector against simulated threads: it plans the windows, and the test plays them out. */
#include <errno.h>

#include "base/hash.h"
#include "detect/sharing/sharing.h"
#include "sharing_scenarios.h"
#include "unit.h"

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

	if (scenario->scatter)
		line += mw_hash(use->cpu, time) % scenario->scatter * (1 + scenario->gap_lines);
	return (struct mw_access){
		.time = time,
		.ip = (use->in_libc ? LIBC : setting.code) +
		      (scenario->one_instruction ? 0 : use - scenario->uses),
		.address = setting.line + line * line_size + use->offset,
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

START_TEST(scenario_gets_its_verdict_and_cost_in_any_setting)
{
	const uint64_t duration_ns = 3 * NSEC_PER_SEC;
	struct mw_conflicts conflicts;

	start(&scenarios[_i / NR_SETTINGS], _i);
	simulate(duration_ns);
	mw_sharing_conclude(sharing, NULL, &conflicts);

	ck_assert_msg(conflicts.list.count == (scenario->kind != MW_NR_KINDS), "%s: %zu conflicts",
		      scenario->name, conflicts.list.count);
	mw_vec_for_each(conflict, &conflicts.list) {
		double cost = 100.0 * (double)conflict->cost_ns / 2 / (double)duration_ns;

		ck_assert_msg(conflict->kind == scenario->kind, "%s: kind %d", scenario->name,
			      conflict->kind);
		ck_assert_msg(cost > 0.8 * scenario->cost && cost < 1.2 * scenario->cost,
			      "%s: cost %f", scenario->name, cost);
		ck_assert_uint_eq(conflict->line.offset, setting.line);
		ck_assert_uint_eq(mw_count_bytes(conflict->watched),
				  scenario->refusal ? 0 : line_size);
		ck_assert_int_eq(conflict->refusal, scenario->refusal);
	}
	/* A costly line that breakpoints could not judge is never declared clean. */
	ck_assert_uint_eq(conflicts.nr_undecided,
			  (scenario->refusal || scenario->absent) && !conflicts.list.count);
	finish(&conflicts);
}

START_TEST(a_hot_line_survives_a_flood_of_cold_ones)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	for (uint64_t i = 0; i < 1000000; i++) {
		struct mw_access cold = access_of(&scenario->uses[0], MW_ORIGIN_SAMPLE, now);

		cold.address = (UINT64_C(1) << 32) + i * MW_LINE_SIZE;
		cold.ip += mw_hash(0, i) % 5000;
		cold.period_ns = 1;
		mw_sharing_access(sharing, mw_model_sample(&model, PID, cold.tid, now, 1), &cold);
		if (i > 500000 && i % 5000 == 0)
			simulate(PERIOD_NS);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_gt(conflicts.nr_evicted, 900000);
	ck_assert_uint_eq(conflicts.list.count, 1);
	ck_assert_uint_eq(conflicts.list.items[0].line.offset, setting.line);
	finish(&conflicts);
}

/* Each thread's loads say HITM, which on some CPUs proves no write. */
START_TEST(forwards_are_cleared_once_breakpoints_have_seen_only_reads)
{
	static const struct scenario readers[] = {
		{ "watched", { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } } },
		{ "refused",
		  { { 0, 0, 8, false, 90 }, { 1, 8, 8, false, 90 } },
		  .refusal = -ENOSPC },
	};
	struct mw_conflicts conflicts;

	start(&readers[_i], 0);
	for (unsigned int round = 0; round < 500; round++) {
		simulate(PERIOD_NS);
		for_each_use(use) {
			struct mw_access load = access_of(use, MW_ORIGIN_HARDWARE, now);

			load.hitm = true;
			load.period_ns = PERIOD_NS / 2;
			mw_sharing_access(sharing, mw_model_process(&model, PID), &load);
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 0);
	ck_assert_uint_eq(conflicts.nr_undecided, scenario->refusal != 0);
	finish(&conflicts);
}

START_TEST(sweep_gets_its_verdict_and_cost)
{
	const uint64_t duration_ns = NSEC_PER_SEC;
	struct mw_conflicts conflicts;
	double cost = 0;

	start(&sweeps[_i], _i);
	simulate(duration_ns);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	mw_vec_for_each(conflict, &conflicts.list) {
		ck_assert_int_eq(conflict->kind, scenario->kind);
		if (conflict->sweep)
			cost += 100.0 * (double)conflict->cost_ns / 2 / (double)duration_ns;
	}
	ck_assert_double_eq_tol(cost, scenario->cost, 15);
	ck_assert(conflicts.list.count || !conflicts.nr_undecided);
	finish(&conflicts);
}

static bool has_two_threads(const struct mw_conflict *conflict)
{
	mw_vec_for_each(accessor, &conflict->accessors)
		if (accessor->tid != conflict->accessors.items[0].tid)
			return true;
	return false;
}

/* Only conflicts that cost 1% together would be reported. */
START_TEST(hard_case_gets_its_verdict)
{
	struct mw_conflicts conflicts;
	double cost = 0, cpu_ns;

	start(&hard_cases[_i], 0);
	simulate((scenario->seconds ?: 2) * NSEC_PER_SEC);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	cpu_ns = (double)mw_process_cpu_ns(mw_model_process(&model, PID));
	mw_vec_for_each(conflict, &conflicts.list) {
		ck_assert_msg(conflict->kind == scenario->kind || scenario->kind == MW_NR_KINDS,
			      "%s: kind %d", scenario->name, conflict->kind);
		ck_assert_msg(has_two_threads(conflict), "%s: one thread", scenario->name);
		cost += 100 * (double)conflict->cost_ns / cpu_ns;
	}
	ck_assert_msg((cost >= 1) == (scenario->kind != MW_NR_KINDS) &&
			      (!scenario->cost ||
			       (cost > scenario->cost / 2 && cost < scenario->cost * 2)),
		      "%s: cost %f", scenario->name, cost);
	ck_assert_msg(cost >= 1 || (conflicts.nr_undecided > 0) == scenario->undecided,
		      "%s: %u undecided", scenario->name, conflicts.nr_undecided);
	finish(&conflicts);
}

/* Each thread's wait may be for either of its stores, and both lines are contended. */
START_TEST(a_wait_for_two_stores_counts_once)
{
	static const struct scenario two_lines = {
		"", { { 0, 0, 8, true }, { 1, 8, 8, true }, { 0, 64, 8, true }, { 1, 72, 8, true } }
	};
	struct mw_conflicts conflicts;
	uint64_t cost_ns = 0;

	start(&two_lines, 0);
	for (unsigned int round = 0; round < 500; round++) {
		simulate(PERIOD_NS);
		for_each_use(use) {
			struct mw_access store = access_of(use, MW_ORIGIN_SAMPLE, now);

			store.frame.ip = setting.code + 100;
			store.period_ns = PERIOD_NS;
			store.queued = true;
			store.duplicate = use->offset >= MW_LINE_SIZE;
			feed(&(struct event){ ACCESS, .access = store });
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 2);
	mw_vec_for_each(conflict, &conflicts.list)
		cost_ns += conflict->cost_ns;
	ck_assert_double_eq_tol((double)cost_ns, 2.0 * 500 * PERIOD_NS, 10.0 * PERIOD_NS);
	finish(&conflicts);
}

/* Feeds a process that has one thread. */
static void stall_alone(const struct mw_access *access)
{
	for (unsigned int i = 0; i < 100; i++) {
		tick(access->tid, now, PERIOD_NS);
		feed(&(struct event){ ACCESS, .access = *access });
	}
}

/* The DRAM detectors have no other way to learn what a pointer chase reads. */
START_TEST(a_costly_blind_load_is_probed_in_a_thread_that_is_alone)
{
	struct mw_access access;
	struct mw_window window;

	start(&scenarios[0], 0);
	access = access_of(scenario->uses, MW_ORIGIN_SAMPLE, now);
	access.period_ns = PERIOD_NS;
	access.precision = MW_ADDRESS_NEEDS_PROBE;
	stall_alone(&access);
	ck_assert(mw_sharing_plan(sharing, &(struct mw_allowance){ now, MW_MEANS_VERDICTS },
				  &window));
	ck_assert_uint_eq(window.threads[0].breakpoints[0].address, access.ip);
	finish(&(struct mw_conflicts){});
}

/* A perf.data need not have a sample of the thread that writes. */
START_TEST(hitm_leaves_a_thread_that_seems_alone_undecided)
{
	struct mw_conflicts conflicts;
	struct mw_access access;

	start(&scenarios[0], 0);
	access = access_of(scenario->uses, MW_ORIGIN_HARDWARE, now);
	access.period_ns = PERIOD_NS;
	access.hitm = true;
	stall_alone(&access);
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.nr_undecided, 1);
	finish(&conflicts);
}

START_TEST(a_verdict_outlasts_a_crowd_of_later_suspects)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	simulate(NSEC_PER_SEC);
	for (uint64_t line = 1; line < 300; line++) {
		struct mw_access access =
			access_of(scenario->uses, MW_ORIGIN_SAMPLE, now += NSEC_PER_SEC / 10);

		access.address += line * MW_LINE_SIZE;
		access.period_ns = PERIOD_NS;
		stall_alone(&access);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_gt(conflicts.nr_evicted, 0);
	ck_assert_uint_eq(conflicts.list.count, 1);
	finish(&conflicts);
}

/* Were they to evict each other, none would stay long enough for a verdict. */
START_TEST(equally_hot_suspects_do_not_evict_each_other)
{
	struct mw_conflicts conflicts;

	start(&scenarios[0], 0);
	tick(tid_of(1), now, 0);
	for (unsigned int round = 0; round < 10; round++) {
		for (uint64_t i = 0; i < 200; i++) {
			struct mw_access access = access_of(scenario->uses, MW_ORIGIN_SAMPLE, now);

			access.address += (round % 2 ? 199 - i : i) * MW_LINE_SIZE;
			access.period_ns = PERIOD_NS;
			feed(&(struct event){ ACCESS, .access = access });
		}
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.nr_evicted, 0);
	finish(&conflicts);
}

/* Hashes the detector's conclusions, and frees it. */
static uint64_t conclude_and_finish(void)
{
	struct mw_conflicts conflicts;
	uint64_t hash;

	mw_sharing_conclude(sharing, NULL, &conflicts);
	hash = conflicts.nr_undecided;
	mw_vec_for_each(conflict, &conflicts.list) {
		hash = mw_hash(mw_hash(hash, conflict->kind), conflict->line.offset);
		hash = mw_hash(mw_hash(hash, conflict->cost_ns), conflict->truly_shared);
		mw_vec_for_each(accessor, &conflict->accessors)
			hash = mw_hash(mw_hash(hash, accessor->ip), accessor->nr_hits);
	}
	finish(&conflicts);
	return hash;
}

#define NR_PROGRAMS (ARRAY_SIZE(scenarios) + ARRAY_SIZE(sweeps))

/* Records a live run and returns its conclusions. A fresh detector is then ready for the replay. */
static uint64_t record(size_t program)
{
	uint64_t live;

	start(program < ARRAY_SIZE(sweeps) ? &sweeps[program] :
					     &scenarios[program - ARRAY_SIZE(sweeps)],
	      program);
	is_recording = true;
	simulate(NSEC_PER_SEC / 4);
	is_recording = false;
	live = conclude_and_finish();
	start(scenario, program);
	return live;
}

START_TEST(a_detector_that_never_plans_concludes_the_same_from_the_recording)
{
	uint64_t live = record(_i);

	ck_assert(live || scenario->kind == MW_NR_KINDS);
	mw_vec_for_each(event, &recording)
		feed(event);
	ck_assert_uint_eq(conclude_and_finish(), live);
	mw_vec_free(&recording);
}

/* Overwrites one field with a small number, or with any. */
static void damage(struct mw_window *window, uint64_t luck)
{
	struct mw_window_thread *thread = &window->threads[luck >> 8 & 1];
	uint64_t value = mw_hash(0, luck) >> (luck >> 9 & 1 ? 61 : 0);
	unsigned int *const narrow[] = { &window->kind,		  &window->line_size,
					 &window->quota,	  &window->nr_threads,
					 &thread->nr_breakpoints, &thread->breakpoints[0].size };
	uint64_t *const wide[] = { &window->line.offset,
				   &window->site,
				   &window->duration_ns,
				   &window->trap_ns,
				   &window->begin,
				   &window->end,
				   &thread->breakpoints[0].address };
	size_t field = (luck >> 16) % (ARRAY_SIZE(narrow) + ARRAY_SIZE(wide) + 1);

	if (field < ARRAY_SIZE(narrow))
		*narrow[field] = value;
	else if (field < ARRAY_SIZE(narrow) + ARRAY_SIZE(wide))
		*wide[field - ARRAY_SIZE(narrow)] = value;
	else
		window->refusal = window->refusal ? 0 : -EBUSY;
}

/* Begins and ends are lost, doubled and overwritten. No damage makes writers of readers. */
START_TEST(damaged_windows_are_survived)
{
	struct mw_conflicts conflicts;
	bool written = false;

	record(_i);
	mw_vec_for_each(event, &recording) {
		uint64_t luck = mw_hash(_i, event - recording.items);

		if (event->type >= BEGIN && luck % 8 == 0)
			continue;
		if (event->type >= BEGIN && luck % 8 <= 2)
			feed(event);
		if (event->type >= BEGIN && luck % 8 >= 2 && luck % 8 <= 5)
			damage(&event->window, luck);
		feed(event);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	for_each_use(use)
		written |= use->write;
	ck_assert(written || !conflicts.list.count);
	finish(&conflicts);
	mw_vec_free(&recording);
}

START_TEST(windows_of_another_line_size_leave_the_line_undecided)
{
	struct mw_conflicts conflicts;

	record(ARRAY_SIZE(sweeps));
	mw_vec_for_each(event, &recording) {
		if (event->type >= BEGIN)
			event->window.line_size = MW_MAX_LINE_SIZE;
		feed(event);
	}
	mw_sharing_conclude(sharing, NULL, &conflicts);
	ck_assert_uint_eq(conflicts.list.count, 0);
	ck_assert_uint_eq(conflicts.nr_undecided, 1);
	finish(&conflicts);
	mw_vec_free(&recording);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, sweep_gets_its_verdict_and_cost, 0, ARRAY_SIZE(sweeps));
	tcase_add_loop_test(tests,
			    a_detector_that_never_plans_concludes_the_same_from_the_recording, 0,
			    NR_PROGRAMS);
	tcase_add_loop_test(tests, hard_case_gets_its_verdict, 0, ARRAY_SIZE(hard_cases));
	tcase_add_test(tests, a_wait_for_two_stores_counts_once);
	tcase_add_test(tests, a_costly_blind_load_is_probed_in_a_thread_that_is_alone);
	tcase_add_test(tests, hitm_leaves_a_thread_that_seems_alone_undecided);
	tcase_add_test(tests, equally_hot_suspects_do_not_evict_each_other);
	tcase_add_test(tests, a_verdict_outlasts_a_crowd_of_later_suspects);
	tcase_add_loop_test(tests, damaged_windows_are_survived, 0, NR_PROGRAMS);
	tcase_add_test(tests, windows_of_another_line_size_leave_the_line_undecided);
	tcase_add_loop_test(tests, scenario_gets_its_verdict_and_cost_in_any_setting, 0,
			    ARRAY_SIZE(scenarios) * NR_SETTINGS);
	tcase_add_test(tests, a_hot_line_survives_a_flood_of_cold_ones);
	tcase_add_loop_test(tests, forwards_are_cleared_once_breakpoints_have_seen_only_reads, 0,
			    2);
}
