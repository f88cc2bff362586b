// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/line.h"
#include "machine/calibration/team.h"
#include "machine/calibration/transfer.h"

/* Both threads sleep until an agreed time, since the scheduler prefers a thread that has just woken up. */
#define NR_APPOINTMENTS 5
#define APPOINTMENT_NS (3 * NSEC_PER_MSEC)
/* The longest that a thread keeps the CPU from the target, at one appointment. */
#define MAX_STAY_NS (200 * NSEC_PER_USEC)
#define NR_TRIALS 5
#define NR_ROUND_TRIPS 16
#define SPINS_A_CHECK 256
#define GAME_OVER UINT64_MAX

/* The leader makes it odd, and the follower even again. */
struct ball {
	volatile uint64_t value;
} __attribute__((aligned(MW_MAX_LINE_SIZE)));

/* @nr_users counts the threads and the caller. The last to leave frees it. */
struct mw_timing {
	struct ball balls[NR_APPOINTMENTS];
	uint64_t began_at;
	bool has_begun[2];
	double handoff_ns;
	uint64_t cpu_ns;
	unsigned int nr_users;
};

#define TIMED __attribute__((noinline, no_sanitize("address", "undefined")))

static TIMED bool play(struct ball *ball, unsigned int nr_round_trips, uint64_t deadline)
{
	uint64_t served = ball->value + 1;

	for (unsigned int spins = 1; nr_round_trips--; served += 2) {
		ball->value = served;
		while (ball->value == served)
			if (!(spins++ % SPINS_A_CHECK) && mw_now() > deadline)
				return false;
	}
	return true;
}

/* Returns whether the leader has got its figure. */
static TIMED bool follow(struct ball *ball, uint64_t deadline)
{
	uint64_t seen;

	for (unsigned int spins = 1; (seen = ball->value) != GAME_OVER; spins++) {
		if (seen & 1)
			ball->value = seen + 1;
		else if (!(spins % SPINS_A_CHECK) && mw_now() > deadline)
			return false;
	}
	return true;
}

/* It takes the median, since an interrupt or a late follower spoils a trial. */
static bool lead(struct ball *ball, uint64_t deadline, double *handoff_ns)
{
	struct mw_trials trials = {};

	for (unsigned int i = 0; i < NR_TRIALS; i++) {
		uint64_t start = mw_now();

		if (!play(ball, NR_ROUND_TRIPS, deadline))
			return false;
		mw_trials_add(&trials, (double)(mw_now() - start) / (2 * NR_ROUND_TRIPS));
	}
	ball->value = GAME_OVER;
	*handoff_ns = mw_trials_rank(&trials, 0.5);
	return true;
}

/* From Linux 6.12 on, a thread that asks for a short time slice gets its CPU as soon as it wakes up. */
static void ask_to_be_punctual(void)
{
	/* The kernel's struct sched_attr, whose header clashes with the C library's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} wish = {};

	prctl(PR_SET_TIMERSLACK, 1);
	if (syscall(SYS_sched_getattr, 0, &wish, sizeof(wish), 0) || wish.policy != SCHED_OTHER)
		return;
	wish.slice_ns = MAX_STAY_NS;
	syscall(SYS_sched_setattr, 0, &wish, 0);
}

static void *take_part(struct mw_timing *timing, bool leads)
{
	bool met = false;

	ask_to_be_punctual();
	__atomic_store_n(&timing->has_begun[leads], true, __ATOMIC_RELAXED);
	for (unsigned int i = 0; !met && i < NR_APPOINTMENTS; i++) {
		uint64_t time = timing->began_at + (i + 1) * APPOINTMENT_NS;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ (time_t)(time / NSEC_PER_SEC),
						    (long)(time % NSEC_PER_SEC) },
				NULL);
		/* A new thread first has to wait for its turn, and the other must not spin for it meanwhile. */
		if (!__atomic_load_n(&timing->has_begun[!leads], __ATOMIC_RELAXED) ||
		    mw_now() > time + MAX_STAY_NS / 2)
			continue;
		met = leads ? lead(&timing->balls[i], time + MAX_STAY_NS, &timing->handoff_ns) :
			      follow(&timing->balls[i], time + MAX_STAY_NS);
	}
	__atomic_add_fetch(&timing->cpu_ns, mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), __ATOMIC_RELAXED);
	mw_timing_free(timing);
	return NULL;
}

static void *run_leader(void *timing)
{
	return take_part(timing, true);
}

static void *run_follower(void *timing)
{
	return take_part(timing, false);
}

struct mw_timing *mw_timing_start(const unsigned int cpus[2])
{
	struct mw_timing *timing;
	sigset_t all, old;
	pthread_t thread;

	/* Isolated CPUs are not among those that a process gets unasked, so their programs are left in peace. */
	if (!mw_may_run_on(cpus[0]) || !mw_may_run_on(cpus[1]))
		return NULL;
	timing = mw_must(aligned_alloc(__alignof__(*timing), sizeof(*timing)));
	*timing = (struct mw_timing){ .began_at = mw_now(), .nr_users = 3 };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	for (unsigned int i = 0; i < 2; i++) {
		if (mw_thread_start_on(&thread, cpus[i], i ? run_follower : run_leader, timing))
			__atomic_sub_fetch(&timing->nr_users, 1, __ATOMIC_RELAXED);
		else
			pthread_detach(thread);
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return timing;
}

bool mw_timing_is_over(const struct mw_timing *timing, double *handoff_ns, uint64_t *cpu_ns)
{
	if (__atomic_load_n(&timing->nr_users, __ATOMIC_ACQUIRE) > 1)
		return false;
	*handoff_ns = timing->handoff_ns;
	*cpu_ns = timing->cpu_ns;
	return true;
}

void mw_timing_free(struct mw_timing *timing)
{
	if (timing && !__atomic_sub_fetch(&timing->nr_users, 1, __ATOMIC_ACQ_REL))
		free(timing);
}
