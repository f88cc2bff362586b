// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "process/procfs.h"
#include "repair/family.h"
#include "repair/remap/locate.h"
#include "repair/remap/tender.h"
#include "repair/remap/threads.h"

/* Each has a bit in a word. */
#define MAX_FINDINGS 64
#define PATIENCE_NS (3 * NSEC_PER_SEC)
/* Short, since the run may be, and half of the turns are without the repair. */
#define TURN_NS (10 * NSEC_PER_MSEC)

/* The rest between looks grows with the command's age, so a late look costs it only a small part of its time. */
#define AGE_PER_REST 16
#define MIN_REST_NS (2 * NSEC_PER_MSEC)
#define MAX_REST_NS (500 * NSEC_PER_MSEC)
/* However many processes and threads there are, looking takes at most a twentieth of a CPU. */
#define REST_FACTOR 20

#define MAX_WORKERS 8
#define MAX_ATTEMPTS 10
#define FIRST_PAUSE_NS (50 * NSEC_PER_MSEC)
#define PAUSE_GROWTH 3
#define INSPECTION_NS (200 * NSEC_PER_MSEC)
/* A busy process that lacks the code may yet load it. */
#define MAX_SEARCH_PAUSE_NS (2 * NSEC_PER_SEC)

/* The tender fills the tally that is not @current and then switches, so that a reader sees a whole one. */
struct mw_remapped {
	const struct mw_finding *finding;
	unsigned int current;
	struct mw_remap_tally tallies[2];
};

struct mw_remappings {
	size_t count;
	struct mw_remapped of[MAX_FINDINGS];
};

enum stage {
	AWAITED,
	IN_WORK,
	REPAIRED,
	GIVEN_UP,
};

/**
 * struct charge - one process of the command's
 * @round: in which it was last seen
 * @was_busy: at the last look
 * @due_at: nothing is done about it before
 * @findings: has a bit for each that the last attempt was for
 * @counted: and for each whose tally counts this process as repaired
 * @worker: makes an attempt. In a process of its own, that holds up no other, and its end releases
 *	    any thread that it still traces, which would otherwise keep the command's end from its parent.
 */
struct charge {
	pid_t pid;
	uint64_t start_time;
	uint64_t round;
	enum stage stage;
	bool was_busy;
	uint64_t due_at;
	uint64_t pause_ns;
	uint64_t search_pause_ns;
	unsigned int nr_attempts;
	uint64_t findings;
	uint64_t counted;
	struct mw_errand worker;
	struct mw_remap_result result;
};

/* The child's own state. It is @in_haste if a process has just got busy. */
struct tender {
	struct mw_remappings *remappings;
	pid_t root;
	uint64_t began_at;
	uint64_t round;
	bool in_haste;
	unsigned int nr_workers;
	MW_DECLARE_VEC(struct charge) charges;
};

struct mw_remappings *mw_remappings_new(void)
{
	void *shared = mmap(NULL, sizeof(struct mw_remappings), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return mw_must(shared == MAP_FAILED ? NULL : shared);
}

void mw_remappings_free(struct mw_remappings *remappings)
{
	if (remappings)
		munmap(remappings, sizeof(*remappings));
}

const struct mw_remapped *mw_remappings_add(struct mw_remappings *remappings,
					    const struct mw_finding *finding)
{
	if (remappings->count == MAX_FINDINGS)
		return NULL;
	remappings->of[remappings->count].finding = finding;
	return &remappings->of[remappings->count++];
}

struct mw_remap_tally mw_remapped_tally(const struct mw_remapped *remapped)
{
	return remapped->tallies[__atomic_load_n(&remapped->current, __ATOMIC_ACQUIRE)];
}

/* A process that was refused does not take the place of one that was repaired. */
static void publish(const struct tender *tender, struct charge *charge)
{
	mw_for_each_bit(index, charge->findings) {
		struct mw_remapped *remapped = &tender->remappings->of[index];
		struct mw_remap_tally tally = mw_remapped_tally(remapped);
		uint64_t bit = UINT64_C(1) << index;

		tally.was_tried = true;
		if (charge->stage == REPAIRED && !(charge->counted & bit)) {
			charge->counted |= bit;
			if (!tally.nr_processes++)
				tally.after_ns = mw_now() - tender->began_at;
		}
		if (charge->stage != IN_WORK && (charge->counted & bit || !tally.nr_processes))
			tally.result = charge->result;
		remapped->tallies[!remapped->current] = tally;
		__atomic_store_n(&remapped->current, !remapped->current, __ATOMIC_RELEASE);
	}
}

/* These may have passed by the next attempt. A process that has executed another program counts as ended. */
static bool may_pass(enum mw_remap_obstacle obstacle)
{
	return obstacle == MW_REMAP_IDLE || obstacle == MW_REMAP_SYSTEM_CALL ||
	       obstacle == MW_REMAP_ENDED;
}

static void retry_or_give_up(struct charge *charge, enum mw_remap_obstacle obstacle)
{
	charge->stage =
		may_pass(obstacle) && charge->nr_attempts < MAX_ATTEMPTS ? AWAITED : GIVEN_UP;
	charge->pause_ns = PAUSE_GROWTH * charge->pause_ns ?: FIRST_PAUSE_NS;
	charge->due_at = mw_now() + charge->pause_ns;
	charge->was_busy = false;
}

static void work(void *request, FILE *out)
{
	struct mw_remap_result result = {};

	mw_remap(request, &result);
	fwrite(&result, sizeof(result), 1, out);
}

static void conclude_attempt(struct tender *tender, struct charge *charge,
			     const struct mw_remap_result *result)
{
	/* Of a repair that was kept once, the figures say more than a later refusal's do. */
	if (charge->counted && result->refusal.obstacle) {
		if (!may_pass(result->refusal.obstacle))
			charge->result.refusal = result->refusal;
	} else {
		charge->result = *result;
	}
	charge->stage = REPAIRED;
	charge->due_at = mw_now() + INSPECTION_NS;
	if (result->refusal.obstacle)
		retry_or_give_up(charge, result->refusal.obstacle);
	publish(tender, charge);
}

static void start_attempt(struct tender *tender, struct charge *charge,
			  struct mw_remap_request *request)
{
	int err = mw_errand_start(&charge->worker, &(struct mw_descriptors){}, work, request);
	struct mw_remap_result result = {};

	charge->nr_attempts++;
	if (err) {
		mw_refuse(&result.refusal, MW_REMAP_FAILED,
			  "no process can be started for that: %s; see ulimit -a", strerror(-err));
		conclude_attempt(tender, charge, &result);
		return;
	}
	tender->nr_workers++;
	charge->stage = IN_WORK;
	publish(tender, charge);
}

static void hear_worker(struct tender *tender, struct charge *charge)
{
	struct mw_remap_result result = {};

	if (!mw_errand_is_done(&charge->worker))
		return;
	if (charge->worker.size == sizeof(result))
		memcpy(&result, charge->worker.output, sizeof(result));
	else
		mw_refuse(&result.refusal, MW_REMAP_FAILED,
			  "the process that was at work on it died");
	mw_errand_end(&charge->worker);
	tender->nr_workers--;
	conclude_attempt(tender, charge, &result);
}

static bool has_two_running_threads(pid_t pid)
{
	struct mw_pids threads = {};
	unsigned int count = 0;

	mw_procfs_threads(pid, &threads);
	for (size_t i = 0; threads.list.count > 1 && i < threads.list.count && count < 2; i++)
		count += mw_thread_state(pid, threads.list.items[i]) == 'R';
	mw_vec_free(&threads.list);
	return count == 2;
}

/* It takes two looks in a row, since a thread that starts another runs beside it for a moment. */
static bool is_busy(struct tender *tender, struct charge *charge)
{
	bool was_busy = charge->was_busy;

	charge->was_busy = has_two_running_threads(charge->pid);
	tender->in_haste |= charge->was_busy && !was_busy;
	return charge->was_busy && was_busy;
}

static void try_repair(struct tender *tender, struct charge *charge, pid_t parent)
{
	struct mw_remap_request request = { charge->pid, .patience_ns = PATIENCE_NS,
					    .turn_ns = TURN_NS };
	struct mw_loaded_code code;

	charge->findings = 0;
	mw_loaded_code_init(&code, charge->pid);
	for (size_t i = 0; i < tender->remappings->count; i++)
		if (mw_loaded_code_locate(&code, tender->remappings->of[i].finding, &request))
			charge->findings |= UINT64_C(1) << i;
	mw_loaded_code_uninit(&code);
	if (charge->findings && mw_is_child_of(charge->pid, parent)) {
		start_attempt(tender, charge, &request);
	} else {
		charge->search_pause_ns = min(PAUSE_GROWTH * charge->search_pause_ns ?: MIN_REST_NS,
					      MAX_SEARCH_PAUSE_NS);
		charge->due_at = mw_now() + charge->search_pause_ns;
	}
	mw_vec_free(&request.instructions);
}

static void inspect(struct tender *tender, struct charge *charge)
{
	struct mw_remap_result result = {};
	enum mw_remap_state state = mw_remap_inspect(charge->pid, &result);

	charge->due_at = mw_now() + INSPECTION_NS;
	if (state == MW_REMAP_NEVER_MADE) {
		/* It has executed another program. */
		retry_or_give_up(charge, MW_REMAP_ENDED);
	} else if (state == MW_REMAP_HAD_ENDED) {
		charge->result.refusal = result.refusal;
		retry_or_give_up(charge, result.refusal.obstacle);
		publish(tender, charge);
	}
}

static struct charge *charge_of(struct tender *tender, pid_t pid, uint64_t start_time)
{
	struct charge *added;

	mw_vec_for_each(charge, &tender->charges)
		if (charge->pid == pid && charge->start_time == start_time)
			return charge;
	added = mw_vec_push(&tender->charges);
	*added = (struct charge){ pid, start_time };
	return added;
}

static void visit(void *context, pid_t pid, pid_t parent)
{
	struct tender *tender = context;
	struct mw_task_status status;
	struct charge *charge;

	if (mw_procfs_status(pid, &status))
		return;
	charge = charge_of(tender, pid, status.start_time);
	charge->round = tender->round;
	if (mw_now() < charge->due_at)
		return;
	if (charge->stage == REPAIRED)
		inspect(tender, charge);
	else if (charge->stage == AWAITED && tender->nr_workers < MAX_WORKERS &&
		 is_busy(tender, charge))
		try_repair(tender, charge, parent);
}

/* A list of children can miss one while others end, so only a process that is gone is forgotten. */
static void forget_the_gone(struct tender *tender)
{
	for (size_t i = tender->charges.count; i--;) {
		const struct charge *charge = &tender->charges.items[i];
		struct mw_task_status status;

		if (charge->round != tender->round && charge->stage != IN_WORK &&
		    (mw_procfs_status(charge->pid, &status) ||
		     status.start_time != charge->start_time))
			mw_vec_remove(&tender->charges, i);
	}
}

/* A worker's result ends the rest, so that it is in the tally if the command ends soon after. */
static void rest(struct tender *tender, uint64_t rest_ns)
{
	struct timespec timeout = { (time_t)(rest_ns / NSEC_PER_SEC),
				    (long)(rest_ns % NSEC_PER_SEC) };
	struct pollfd workers[MAX_WORKERS];
	nfds_t count = 0;

	mw_vec_for_each(charge, &tender->charges)
		if (charge->stage == IN_WORK)
			workers[count++] = (struct pollfd){ charge->worker.fd };
	ppoll(workers, count, &timeout, NULL);
	mw_vec_for_each(charge, &tender->charges)
		if (charge->stage == IN_WORK)
			hear_worker(tender, charge);
}

static void tend(void *context, FILE *out)
{
	struct tender *tender = context;

	for (;; tender->round++) {
		uint64_t began_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns, rest_ns;

		tender->in_haste = false;
		mw_family_walk(tender->root, visit, tender);
		forget_the_gone(tender);
		spent_ns = mw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
		rest_ns = tender->in_haste ? 0 : (mw_now() - tender->began_at) / AGE_PER_REST;
		rest_ns = max(min(rest_ns, MAX_REST_NS), MIN_REST_NS);
		rest(tender, max(rest_ns, REST_FACTOR * spent_ns));
	}
}

void mw_remap_tender_start(struct mw_errand *errand, struct mw_remappings *remappings, pid_t pid)
{
	struct tender tender = { remappings, pid, mw_now() };
	int err;

	for (size_t i = 0; i < remappings->count; i++)
		remappings->of[i] = (struct mw_remapped){ remappings->of[i].finding };
	err = mw_errand_start(errand, &(struct mw_descriptors){}, tend, &tender);
	if (err)
		mw_log("cannot start the process that remaps bytes: %s; see ulimit -a",
		       strerror(-err));
}
