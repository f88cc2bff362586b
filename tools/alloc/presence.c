// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>

#include "restrictions.h"
#include "stack.h"
#include "tracking.h"
#include "port/system_call.h"

struct mw_alloc_signpost signpost = { MW_ALLOC_MAGIC };
bool has_started;
static bool is_leaving;

void step_aside(enum mw_alloc_absence why)
{
	bool was_leaving = __atomic_exchange_n(&is_leaving, true, __ATOMIC_ACQUIRE);

	/* The caller counts on the memory being free, whichever thread sees to that. */
	for (unsigned int turns = 0; was_leaving; turns++) {
		if (turns > 2 * PATIENT_TURNS)
			return;
		relax();
		was_leaving = __atomic_exchange_n(&is_leaving, true, __ATOMIC_ACQUIRE);
	}
	if (!signpost.absence) {
		signpost.absence = why;
		if (__atomic_exchange_n(&records, NULL, __ATOMIC_SEQ_CST) && visits_wait())
			room_give_back();
	}
	__atomic_store_n(&is_leaving, false, __ATOMIC_RELEASE);
}

void before_restriction(enum restriction restriction)
{
	step_aside(restriction == RESTRICT_SYSTEM_CALLS ? MW_ABSENT_FILTERED :
		   restriction == RESTRICT_MEMORY	? MW_ABSENT_LIMITED :
							  MW_ABSENT_LOCKED);
}

bool make_way(size_t size)
{
	if (__atomic_load_n(&records, __ATOMIC_RELAXED) && !room_is_in_the_way(size))
		return false;
	step_aside(MW_ABSENT_SHORT);
	return true;
}

/* The C library makes the same call as it starts, so no filter can be against it. */
static bool is_limited(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };

	system_call(SYS_prlimit64, 0, resource, 0, (long)&limit);
	return limit.rlim_cur != RLIM_INFINITY;
}

bool start_tracking(void)
{
	struct records *fresh;

	has_started = true;
	find_next();
	if (is_sanitized())
		step_aside(MW_ABSENT_SANITIZED);
	else if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
		step_aside(MW_ABSENT_LIMITED);
	if (signpost.absence)
		return false;
	fresh = room_take(sizeof(*fresh));
	if (!fresh) {
		step_aside(MW_ABSENT_SHORT);
		return false;
	}
	stack_init();
	signpost.table = (uintptr_t)&fresh->table;
	__atomic_store_n(&records, fresh, __ATOMIC_RELEASE);
	return true;
}

/* The threads that were in the midst of something do not exist in the child. */
static void after_fork(void)
{
	is_leaving = false;
	if (records)
		visits_forget_others();
}

static __attribute__((constructor)) void start(void)
{
	if (!is_tracking())
		return;
	if (is_overridden("malloc"))
		step_aside(MW_ABSENT_BYPASSED);
	else
		pthread_atfork(NULL, NULL, after_fork);
}
