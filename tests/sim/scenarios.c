// SPDX-License-Identifier: GPL-2.0-only
/* The programs. Each has a thread for each CPU unless it says otherwise, and the seed varies its work. */
#include "base/line.h"
#include "program.h"
#include "random.h"

#define WORD ((uint64_t)SIM_ACCESS_SIZE)
#define LINE ((uint64_t)MW_LINE_SIZE)
#define WORDS_A_LINE (LINE / WORD)
#define CLEAN MW_NR_KINDS

/* The start of one of the program's arrays, which lie far apart. */
#define ARRAY(number) (SIM_DATA + ((uint64_t)(number) << 36))

#define script(program, ...)                                                                  \
	add_script(program, (struct sim_script){ { __VA_ARGS__ },                             \
						 sizeof((struct sim_step[]){ __VA_ARGS__ }) / \
							 sizeof(struct sim_step) })
#define job(steps, ...) ((struct sim_job){ steps, { __VA_ARGS__ } })

static const struct sim_script *add_script(struct sim_program *program, struct sim_script script)
{
	program->scripts[program->nr_scripts] = script;
	return &program->scripts[program->nr_scripts++];
}

static struct sim_role *add_thread(struct sim_program *program, struct sim_job job)
{
	struct sim_role *role = mw_vec_push(&program->roles);

	role->job = job;
	return role;
}

static uint64_t nr_cpus(const struct sim_program *program)
{
	return (uint64_t)program->nr_cores * (program->smt ? 2 : 1);
}

static double some_work(struct sim_program *program)
{
	return sim_between(&program->random, 10, 60);
}

/* Threads that each do @op on a word of one array, @spacing from the next thread's. */
static void add_slots(struct sim_program *program, uint64_t count, enum sim_op op, uint64_t spacing)
{
	const struct sim_script *loop = script(program, { op, some_work(program) });

	for (uint64_t i = 0; i < count; i++)
		add_thread(program, job(loop, ARRAY(0) + i * spacing));
}

/* Gives all threads harmless work for the times between their jobs. */
static void fill_gaps(struct sim_program *program)
{
	const struct sim_script *loop = script(program, { SIM_INCREMENT, some_work(program) });

	for (size_t i = 0; i < program->roles.count; i++)
		program->roles.items[i].between = job(loop, ARRAY(1) + i * LINE);
}

/* Afterwards a thread's id says nothing of whom it shares a line with. */
static void shuffle_threads(struct sim_program *program)
{
	struct sim_role *roles = program->roles.items;

	for (size_t i = program->roles.count; i > 1; i--) {
		struct sim_role *other = &roles[sim_below(&program->random, i)],
				last = roles[i - 1];

		roles[i - 1] = *other;
		*other = last;
	}
}

static void slots_atomic(struct sim_program *program)
{
	add_slots(program, nr_cpus(program), SIM_LOCKED_ADD, WORD);
}

static void slots_plain(struct sim_program *program)
{
	add_slots(program, nr_cpus(program), SIM_INCREMENT, WORD);
}

static void slots_shuffled(struct sim_program *program)
{
	slots_plain(program);
	shuffle_threads(program);
}

static void slots_smt(struct sim_program *program)
{
	program->smt = true;
	slots_atomic(program);
}

/* The writer only stores, so the timer never finds it on the line. */
static void add_writer_and_readers(struct sim_program *program, enum sim_op read)
{
	const struct sim_script *reader = script(program, { read, some_work(program) });
	const struct sim_script *writer = script(program, { SIM_STORE, 3 * some_work(program) });
	uint64_t chosen = sim_below(&program->random, nr_cpus(program));
	uint64_t offset = WORD * (1 + sim_below(&program->random, WORDS_A_LINE - 1));

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program,
			   i == chosen ? job(writer, ARRAY(0) + offset) : job(reader, ARRAY(0)));
}

static void quiet_writer(struct sim_program *program)
{
	add_writer_and_readers(program, SIM_LOAD);
}

static void chased_pointer(struct sim_program *program)
{
	add_writer_and_readers(program, SIM_CHASE);
}

/* Each line has one reader, and one writer that only stores. */
static void add_quiet_pairs(struct sim_program *program)
{
	const struct sim_script *reader = script(program, { SIM_LOAD, some_work(program) });
	const struct sim_script *writer = script(program, { SIM_STORE, some_work(program) });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(i % 2 ? writer : reader, ARRAY(0) + i * LINE / 2));
}

static void quiet_pairs(struct sim_program *program)
{
	add_quiet_pairs(program);
	shuffle_threads(program);
}

/* The stores to the slots are slow, and a locked add on a private line waits for them. */
static void store_then_lock(struct sim_program *program)
{
	const struct sim_script *loop =
		script(program, { SIM_STORE, 2 }, { SIM_LOCKED_ADD, some_work(program) });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0) + i * WORD, ARRAY(1) + i * LINE));
}

static void hot_lock(struct sim_program *program)
{
	const struct sim_script *loop = script(program, { SIM_LOCK, 1 }, { SIM_INCREMENT, 5 },
					       { SIM_UNLOCK, 2 * some_work(program) });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0), ARRAY(0) + WORD, ARRAY(0)));
}

static void shared_counter(struct sim_program *program)
{
	add_slots(program, nr_cpus(program), SIM_LOCKED_ADD, 0);
}

/* Three instructions with 256 lines each. Every line belongs to one pair of threads. */
static void many_lines(struct sim_program *program)
{
	uint64_t count = max(2 * 256 / nr_cpus(program), 1);
	const struct sim_script *loop =
		script(program, { SIM_LOCKED_ADD, some_work(program), count, LINE },
		       { SIM_INCREMENT, some_work(program), count, LINE },
		       { SIM_LOCKED_ADD, some_work(program), count, LINE });

	for (uint64_t i = 0; i < nr_cpus(program); i++) {
		uint64_t at = i / 2 * count * LINE + i % 2 * WORD;

		add_thread(program, job(loop, ARRAY(0) + at, ARRAY(1) + at, ARRAY(2) + at));
	}
}

/* Of N threads, each takes every Nth element. */
static void interleaved(struct sim_program *program)
{
	uint64_t count = nr_cpus(program);
	const struct sim_script *loop = script(
		program, { SIM_INCREMENT, some_work(program) / 4, 16384 / count, count * WORD });

	for (uint64_t i = 0; i < count; i++)
		add_thread(program, job(loop, ARRAY(0) + i * WORD));
}

/* Each team of eight threads visits hundreds of blocks, in which every member has a word. */
static void random_blocks(struct sim_program *program)
{
	uint64_t count = 200 + sim_below(&program->random, 300);
	const struct sim_script *loop =
		script(program, { SIM_INCREMENT, some_work(program), count, LINE, true });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0) + i / WORDS_A_LINE * count * LINE +
						      i % WORDS_A_LINE * WORD));
}

static void bursts(struct sim_program *program)
{
	uint64_t on_ns = (10 + sim_below(&program->random, 30)) * NSEC_PER_MSEC;

	slots_plain(program);
	fill_gaps(program);
	mw_vec_for_each(role, &program->roles) {
		role->from_ns = role->on_ns = on_ns;
		role->period_ns = 5 * on_ns;
	}
}

static void sleep_between_bursts(struct sim_program *program)
{
	uint64_t on_ns = (10 + sim_below(&program->random, 10)) * NSEC_PER_MSEC;

	mw_vec_for_each(role, &program->roles) {
		role->on_ns = on_ns;
		role->period_ns = 10 * on_ns;
	}
}

/* No thread runs for much of the time, and the writers are never sampled on their lines. */
static void sleepy_pairs(struct sim_program *program)
{
	add_quiet_pairs(program);
	sleep_between_bursts(program);
}

/* A probe's few hits are spread over four lines, so that none of them is seen often. */
static void sleepy_stores(struct sim_program *program)
{
	const struct sim_script *loop = script(program, { SIM_STORE, 2, 16, 2 * WORD },
					       { SIM_LOCKED_ADD, 4 * some_work(program) });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0) + i / 2 * 4 * LINE + i % 2 * WORD,
					ARRAY(1) + i * LINE));
	sleep_between_bursts(program);
}

static void late_phase(struct sim_program *program)
{
	slots_plain(program);
	fill_gaps(program);
	mw_vec_for_each(role, &program->roles)
		role->from_ns = program->duration_ns - program->duration_ns / 8;
}

static void crowd_4(struct sim_program *program)
{
	add_slots(program, 4 * nr_cpus(program), SIM_INCREMENT, WORD);
}

static void crowd_32(struct sim_program *program)
{
	add_slots(program, 32 * nr_cpus(program), SIM_INCREMENT, WORD);
}

static void spinners(struct sim_program *program)
{
	program->nr_spinners = program->nr_cores;
	slots_plain(program);
}

static void padded_atomics(struct sim_program *program)
{
	add_slots(program, nr_cpus(program), SIM_LOCKED_ADD, LINE);
}

static void padded_plain(struct sim_program *program)
{
	add_slots(program, nr_cpus(program), SIM_INCREMENT, LINE);
}

static void padded_crowd(struct sim_program *program)
{
	add_slots(program, 4 * nr_cpus(program), SIM_LOCKED_ADD, LINE);
}

static void read_only(struct sim_program *program)
{
	const struct sim_script *loop =
		script(program, { SIM_CHASE, some_work(program) / 10, 256, WORD, true });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0)));
}

static void streaming(struct sim_program *program)
{
	uint64_t size = UINT64_C(64) << 20;
	const struct sim_script *loop =
		script(program, { SIM_INCREMENT, some_work(program) / 10, size / LINE, LINE });

	for (uint64_t i = 0; i < nr_cpus(program); i++)
		add_thread(program, job(loop, ARRAY(0) + i * size));
}

/* The two threads of a core share a line, which therefore never moves. */
static void siblings(struct sim_program *program)
{
	program->smt = true;
	add_slots(program, nr_cpus(program), SIM_LOCKED_ADD, LINE / 2);
}

/* One thread reads the others' padded counters, one a millisecond. */
static void rare_monitor(struct sim_program *program)
{
	uint64_t count = nr_cpus(program) - 1;

	add_slots(program, count, SIM_LOCKED_ADD, LINE);
	add_thread(program,
		   job(script(program, { SIM_LOAD, NSEC_PER_MSEC, count, LINE }), ARRAY(0)));
}

/* Two threads for each core share a line, and one of them sleeps while the other works. */
static void turn_takers(struct sim_program *program)
{
	uint64_t turn_ns = (10 + sim_below(&program->random, 30)) * NSEC_PER_MSEC;

	add_slots(program, 2 * nr_cpus(program), SIM_LOCKED_ADD, LINE / 2);
	for (size_t i = 0; i < program->roles.count; i++) {
		struct sim_role *role = &program->roles.items[i];

		role->from_ns = i % 2 * turn_ns;
		role->on_ns = turn_ns;
		role->period_ns = 2 * turn_ns;
	}
}

const struct sim_scenario sim_scenarios[] = {
	{ "slots-atomic", MW_FALSE_SHARING, slots_atomic },
	{ "slots-plain", MW_FALSE_SHARING, slots_plain },
	{ "slots-shuffled", MW_FALSE_SHARING, slots_shuffled },
	{ "slots-smt", MW_FALSE_SHARING, slots_smt },
	{ "quiet-writer", MW_FALSE_SHARING, quiet_writer },
	{ "chased-pointer", MW_FALSE_SHARING, chased_pointer },
	{ "quiet-pairs", MW_FALSE_SHARING, quiet_pairs },
	{ "store-then-lock", MW_FALSE_SHARING, store_then_lock },
	{ "hot-lock", MW_TRUE_SHARING, hot_lock },
	{ "shared-counter", MW_TRUE_SHARING, shared_counter },
	{ "many-lines", MW_FALSE_SHARING, many_lines },
	{ "interleaved", MW_FALSE_SHARING, interleaved },
	{ "random-blocks", MW_FALSE_SHARING, random_blocks },
	{ "bursts", MW_FALSE_SHARING, bursts },
	{ "sleepy-pairs", MW_FALSE_SHARING, sleepy_pairs },
	{ "sleepy-stores", MW_FALSE_SHARING, sleepy_stores },
	{ "late-phase", MW_FALSE_SHARING, late_phase },
	{ "crowd-4", MW_FALSE_SHARING, crowd_4 },
	{ "crowd-32", MW_FALSE_SHARING, crowd_32 },
	{ "spinners", MW_FALSE_SHARING, spinners },
	{ "padded-atomics", CLEAN, padded_atomics },
	{ "padded-plain", CLEAN, padded_plain },
	{ "padded-crowd", CLEAN, padded_crowd },
	{ "read-only", CLEAN, read_only },
	{ "streaming", CLEAN, streaming },
	{ "siblings", CLEAN, siblings },
	{ "rare-monitor", CLEAN, rare_monitor },
	{ "turn-takers", CLEAN, turn_takers },
	{},
};
