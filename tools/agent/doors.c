// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program's threads have no descriptor that leads to the agent. They get its attention, and wait
 * for it, by reading a page that is away. In the child of a fork, such a page is plain memory.
 */
#include "agent.h"

#define MAX_GUARDED 4096
/* A later thread may get the agent's id. */
#define MAX_EXIT_POLLS 10000
#define TURNSTILE_POLL_NS (100 * NSEC_PER_USEC)

struct unshared unshared;

/* The bell is away while forks must wait. The exit is away for as long as the agent lives. */
static struct {
	char bell[PAGE];
	char exit[PAGE];
} PAGE_ALIGNED doors;

static const char zeroes[PAGE];

/* One more than the number of the system call. */
static long dismissed_for;

static struct range {
	uint64_t start;
	uint64_t end;
} guarded[MAX_GUARDED];
static unsigned int nr_guarded;

static void knock(const char *page)
{
	(void)*(const volatile char *)page;
}

int open_doors(void)
{
	int err = (int)call(madvise, (long)&unshared, sizeof(unshared), MADV_WIPEONFORK) ?:
			  catch_faults((uintptr_t)&doors, sizeof(doors));

	if (err)
		return err;
	unshared.has_agent = true;
	drop_pages((uintptr_t)&doors, sizeof(doors));
	fill_pages((uintptr_t)doors.bell, PAGE, zeroes);
	return 0;
}

void enter_turnstile(struct turnstile *turnstile)
{
	for (;;) {
		__atomic_add_fetch(&turnstile->nr_inside, 1, __ATOMIC_SEQ_CST);
		if (!load(turnstile->is_closed))
			return;
		leave_turnstile(turnstile);
		/* A sleep and not a yield, since this thread may have a higher priority than the agent. */
		if (turnstile == &unshared.forks)
			knock(doors.bell);
		if (load(turnstile->is_closed))
			sleep_for(TURNSTILE_POLL_NS);
	}
}

void leave_turnstile(struct turnstile *turnstile)
{
	__atomic_sub_fetch(&turnstile->nr_inside, 1, __ATOMIC_SEQ_CST);
}

bool close_turnstile(struct turnstile *turnstile, uint64_t patience_ns)
{
	for (uint64_t waited_ns = 0;; waited_ns += TURNSTILE_POLL_NS) {
		store(turnstile->is_closed, true);
		if (!load(turnstile->nr_inside))
			break;
		store(turnstile->is_closed, false);
		if (waited_ns >= patience_ns)
			return false;
		sleep_for(TURNSTILE_POLL_NS);
	}
	if (turnstile == &unshared.forks)
		drop_pages((uintptr_t)doors.bell, PAGE);
	return true;
}

void open_turnstile(struct turnstile *turnstile)
{
	store(turnstile->is_closed, false);
	if (turnstile == &unshared.forks)
		fill_pages((uintptr_t)doors.bell, PAGE, zeroes);
}

bool is_bell(uint64_t address)
{
	return address - (uintptr_t)doors.bell < PAGE;
}

static void note_dismissal(long system_call)
{
	long none = 0;

	__atomic_compare_exchange_n(&dismissed_for, &none, system_call + 1, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
}

unsigned int take_faults(struct mw_agent_fault *faults, unsigned int room)
{
	unsigned int count = read_faults(faults, room);

	for (unsigned int i = 0; i < count; i++)
		if (faults[i].address - (uintptr_t)doors.exit < PAGE)
			note_dismissal(MW_AGENT_NO_CALL);
	return count;
}

/*
 * The kernel lets the fault through when it closes the agent's userfaultfd, as that thread ends. It
 * leaves the process a moment later, and some calls fail until then.
 */
void dismiss_agent(long system_call)
{
	note_dismissal(system_call);
	knock(doors.exit);
	for (int i = 0; i < MAX_EXIT_POLLS && !call(tgkill, call(getpid, 0), status.tid, 0); i++)
		sleep_for(TURNSTILE_POLL_NS);
}

long dismissal(void)
{
	return load(dismissed_for) - 1;
}

int guard_range(uint64_t start, uint64_t size)
{
	if (nr_guarded == MAX_GUARDED)
		return -ENOSPC;
	guarded[nr_guarded] = (struct range){ start, start + size };
	store(nr_guarded, nr_guarded + 1);
	return 0;
}

bool is_guarded(uint64_t start, uint64_t size)
{
	uint64_t end = start + min(size, UINT64_MAX - start);

	for (unsigned int i = load(nr_guarded); i--;)
		if (start < guarded[i].end && guarded[i].start < end)
			return true;
	return false;
}
