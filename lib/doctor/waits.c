// SPDX-License-Identifier: GPL-2.0-only
/* The chases take turns of about a millisecond, so that a change in the machine's speed hits all alike. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/hash.h"
#include "doctor/exercise.h"
#include "doctor/waits.h"
#include "machine/calibration/kernels.h"

/* Small enough for the TLB, even in small pages. Prefetchers fetch the neighbours of each link. */
#define CHAIN_SIZE ((size_t)2 << 20)
#define SPACING 512
#define NR_LINKS (CHAIN_SIZE / SPACING)
#define NR_QUICK_TRIALS 5
#define NR_WORK_STEPS 256
/* A load from DRAM takes over five times as long as one from the second-level cache. */
#define LEAST_MISS_OVER_HIT 2.5
/* These are CPU time, so a busy machine gives as many samples. */
#define SAMPLING_NS (2 * NSEC_PER_SEC)
#define COUNTING_NS (NSEC_PER_SEC / 4)
#define MAX_TURNS 2048
#define MIN_TURNS 10
#define MIN_SAMPLES 40
#define BUDGET 0.1

/* Of one chase. Only the counters give @shares for each turn. */
struct turns {
	unsigned int count;
	double step_ns[MAX_TURNS];
	double shares[MAX_TURNS];
};

/* It lies in shared memory, as the timer watches a child. Without a @pmu, no counters are read. */
struct course {
	unsigned int cpu;
	const struct mw_stall_pmu *pmu;
	struct mw_waits *waits;
	char *chain;
	bool misses_cost;
	int counter_err;
	struct turns turns[MW_NR_CHASE_WORKS];
};

struct tally {
	struct mw_observer observer;
	unsigned int nr_samples[MW_NR_CHASE_WORKS];
	unsigned int nr_stalls[MW_NR_CHASE_WORKS];
};

static void **link_at(char *chain, size_t index)
{
	size_t line = index ? mw_hash(1, index) % (SPACING / MW_LINE_SIZE) : 0;

	return (void **)(chain + index * SPACING + line * MW_LINE_SIZE);
}

/* Each link is put in after a random earlier one, which keeps them all in one cycle. */
static void lay_chain(char *chain)
{
	*link_at(chain, 0) = chain;
	for (size_t i = 1; i < NR_LINKS; i++) {
		void **earlier = link_at(chain, mw_hash(2, i) % i);

		*link_at(chain, i) = *earlier;
		*earlier = link_at(chain, i);
	}
}

static double time_step(enum mw_chase_work work, const void *link, size_t steps)
{
	uint64_t start = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	mw_chase_loops[work].follow(link, steps);
	return (double)(mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)steps;
}

/* An emulator has no caches, so there a flushed chain is no slower than one just followed. */
static bool misses_cost(const char *chain)
{
	double flushed = INFINITY, cached = INFINITY;

	for (unsigned int i = 0; i < NR_QUICK_TRIALS; i++) {
		mw_flush(chain, CHAIN_SIZE);
		flushed = fmin(flushed, time_step(MW_WORK_NONE, chain, NR_LINKS));
		cached = fmin(cached, time_step(MW_WORK_NONE, chain, NR_LINKS));
	}
	return flushed > LEAST_MISS_OVER_HIT * cached;
}

static void prepare(struct mw_team *team, unsigned int member)
{
	struct course *course = team->context;
	const void *loop = &loop;

	lay_chain(course->chain);
	course->misses_cost = misses_cost(course->chain);
	for (enum mw_chase_work work = 0; course->misses_cost && work < MW_NR_CHASE_WORKS; work++) {
		struct mw_trials trials = {};

		while (trials.count < NR_QUICK_TRIALS)
			mw_trials_add(&trials, time_step(work, loop, NR_WORK_STEPS));
		course->waits->with[work].work_ns = mw_trials_rank(&trials, 0);
	}
}

static void take_turn(struct course *course, enum mw_chase_work work)
{
	struct turns *turns = &course->turns[work];
	struct mw_stall_counters counters = {};
	struct mw_stalls stalls = {};
	int err;

	mw_flush(course->chain, CHAIN_SIZE);
	err = course->pmu ? mw_stall_counters_open(&counters, course->pmu, 0) : 0;
	turns->step_ns[turns->count] = time_step(work, course->chain, NR_LINKS);
	err = err ?: mw_stall_counters_close(&counters, &stalls);
	if (stalls.cycles[MW_CYCLES_ACTIVE] > 0)
		turns->shares[turns->count] =
			stalls.cycles[MW_STALL_LOAD_PENDING] / stalls.cycles[MW_CYCLES_ACTIVE];
	course->counter_err = err ?: course->counter_err;
	turns->count += !err;
}

static void take_turns(struct mw_team *team, unsigned int member)
{
	struct course *course = team->context;
	uint64_t end =
		mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) + (course->pmu ? COUNTING_NS : SAMPLING_NS);

	for (size_t i = 0; i < MAX_TURNS && mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end; i++)
		for (enum mw_chase_work work = 0; work < MW_NR_CHASE_WORKS; work++)
			take_turn(course, work);
}

static int run_course(void *context)
{
	return mw_team_run(&((struct course *)context)->cpu, 1, take_turns, context);
}

static void course_free(struct course *course)
{
	mw_buffer_free(course->chain, CHAIN_SIZE);
	munmap(course, sizeof(*course));
}

/* NULL on failure. It fills in each @work_ns of @waits. */
static struct course *course_new(struct mw_waits *waits, unsigned int cpu, struct mw_error *why)
{
	struct course *course = mmap(NULL, sizeof(*course), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int err;

	if (course == MAP_FAILED) {
		mw_fail(why, -ENOMEM, "there is no memory to be had");
		return NULL;
	}
	*waits = (struct mw_waits){};
	course->cpu = cpu;
	course->waits = waits;
	course->chain = mw_buffer_new(CHAIN_SIZE);
	err = course->chain ? mw_team_run(&cpu, 1, prepare, course) : -ENOMEM;
	if (course->misses_cost)
		return course;
	if (err)
		mw_fail(why, err, "cannot start the workload: %s", strerror(-err));
	else
		mw_fail(why, -ENODEV, "loads do not wait for memory here, as on an emulated CPU");
	course_free(course);
	return NULL;
}

/* The range of the middle half, over the root of the count, is about a median's standard error. */
static double median_of(double *values, unsigned int count, double *doubt)
{
	qsort(values, count, sizeof(*values), mw_lowest_first);
	*doubt = (values[3 * count / 4] - values[count / 4]) / sqrt(count);
	return values[count / 2];
}

static void sum_up(struct mw_wait *wait, struct turns *turns, double share_doubt)
{
	double step_doubt;

	wait->step_ns = median_of(turns->step_ns, turns->count, &step_doubt);
	wait->doubt_ns = hypot(wait->share * step_doubt, share_doubt * wait->step_ns);
}

static void tally_sample(struct mw_observer *observer, struct mw_grounds *grounds,
			 struct mw_process *process, const struct mw_sample *sample,
			 const struct mw_access *access, bool with_data)
{
	struct tally *tally = container_of(observer, struct tally, observer);

	if (sample->role != MW_EVENT_TIMER || sample->kernel)
		return;
	for (enum mw_chase_work work = 0; work < MW_NR_CHASE_WORKS; work++) {
		if (access->ip >= (uintptr_t)mw_chase_loops[work].start &&
		    access->ip < (uintptr_t)mw_chase_loops[work].end) {
			tally->nr_samples[work]++;
			tally->nr_stalls[work] += with_data;
		}
	}
}

static int sum_up_samples(struct course *course, const struct tally *tally, struct mw_error *why)
{
	for (enum mw_chase_work work = 0; work < MW_NR_CHASE_WORKS; work++) {
		struct mw_wait *wait = &course->waits->with[work];
		double count = tally->nr_samples[work];

		if (count < MIN_SAMPLES)
			return mw_fail(
				why, -EAGAIN,
				"the timer gave a loop only %.0f samples; try again on an idle machine",
				count);
		wait->share = tally->nr_stalls[work] / count;
		sum_up(wait, &course->turns[work], sqrt(wait->share * (1 - wait->share) / count));
	}
	return 0;
}

int mw_waits_by_timer(struct mw_waits *waits, unsigned int cpu, struct mw_error *why)
{
	struct tally tally = { .observer.access = tally_sample };
	const struct mw_engine_options options = {
		BUDGET,
		.source.sampler = MW_SAMPLER_TIMER,
		.judge = { MW_LINE_SIZE, .observer = &tally.observer },
	};
	struct course *course = course_new(waits, cpu, why);
	struct mw_engine *engine;
	int err;

	if (!course)
		return -ENODEV;
	engine = mw_engine_new(&options, why);
	err = engine ? mw_exercise(engine, run_course, course, why) : -ENODEV;
	err = err ?: sum_up_samples(course, &tally, why);
	mw_engine_free(engine);
	course_free(course);
	return err;
}

static int sum_up_counts(struct course *course, struct mw_error *why)
{
	for (enum mw_chase_work work = 0; work < MW_NR_CHASE_WORKS; work++) {
		struct mw_wait *wait = &course->waits->with[work];
		struct turns *turns = &course->turns[work];
		double share_doubt;

		if (turns->count < MIN_TURNS)
			return mw_fail(why, -EAGAIN,
				       "the counters ran too seldom (%s); stop what else uses them",
				       strerror(-course->counter_err ?: EAGAIN));
		wait->share = median_of(turns->shares, turns->count, &share_doubt);
		sum_up(wait, turns, share_doubt);
	}
	return 0;
}

int mw_waits_by_counters(struct mw_waits *waits, unsigned int cpu, const struct mw_stall_pmu *pmu,
			 struct mw_error *why)
{
	struct mw_stall_event events[MW_MAX_STALL_EVENTS + 1] = {}, *next = events;
	const struct mw_stall_pmu needed = { pmu->type, events };
	struct course *course = course_new(waits, cpu, why);
	int err;

	if (!course)
		return -ENODEV;
	/* A turn is too short for the kernel to rotate more events than there are counters. */
	for (const struct mw_stall_event *event = pmu->events; event->config; event++)
		if (event->stall == MW_CYCLES_ACTIVE || event->stall == MW_STALL_LOAD_PENDING)
			*next++ = *event;
	course->pmu = &needed;
	err = run_course(course);
	err = err ? mw_fail(why, err, "cannot start the workload: %s", strerror(-err)) :
		    sum_up_counts(course, why);
	course_free(course);
	return err;
}
