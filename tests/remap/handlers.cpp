// SPDX-License-Identifier: GPL-2.0-only
/* Signals that interrupt patched code, and handlers that look at it or leave it. */
#include <unwind.h>

#include "victim.h"

extern const char __executable_start[], etext[];

static uint64_t nr_handled, nr_held;
static bool is_holding;

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = {}, before, after;

	action.sa_sigaction = handler;
	action.sa_flags = SA_SIGINFO | SA_RESTART | flags;
	expect(!sigaction(signal, &action, &before) && !sigaction(signal, NULL, &after));
	expect(after.sa_sigaction == handler);
	expect(before.sa_handler == SIG_DFL ||
	       ((const char *)before.sa_handler >= __executable_start &&
		(const char *)before.sa_handler < etext));
}

static _Unwind_Reason_Code look_for_work(struct _Unwind_Context *frame, void *is_found)
{
	*(bool *)is_found |= _Unwind_GetRegionStart(frame) == (uintptr_t)work;
	return _URC_NO_REASON;
}

static void trace_and_count(int, siginfo_t *, void *)
{
	bool reaches_work = false;
	sigset_t all, before;

	/* A static program's unwinder must not interrupt itself: it takes a lock, and jumps through untraceable stubs. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	_Unwind_Backtrace(look_for_work, &reaches_work);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	expect(reaches_work);
	count_up(control.arena->nr_handled);
	check_spanning_read(0);
	count_up(nr_handled);
}

/* Real-time signals are queued, so none is lost. */
static void storm(int nr_kinds)
{
	uint64_t goal = load(nr_handled) + NR_WORKERS * nr_kinds;
	uint64_t difference = control.arena->nr_handled - load(nr_handled);

	for (int kind = 0; kind < nr_kinds; kind++)
		handle(SIGRTMIN + kind, trace_and_count, 0);
	await(is_on());
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		for (int kind = 0; kind < nr_kinds; kind++)
			expect(!pthread_kill(control.tallies[i].thread, SIGRTMIN + kind));
	await(load(nr_handled) == goal);
	expect(control.arena->nr_handled - goal == difference);
}

void send_signals(void)
{
	storm(1);
}

/* One signal comes before the handler of another has begun. */
void send_nested_signals(void)
{
	storm(3);
}

static void jump_between_laps(int, siginfo_t *, void *)
{
	bool jumps = load(own_tally->can_jump) && own_tally->begun == own_tally->done;

	count_up(nr_handled);
	if (jumps)
		siglongjmp(own_tally->restart, 1);
}

static void jump_out(int, siginfo_t *, void *)
{
	store(own_tally->divisor, 1);
	siglongjmp(own_tally->restart, 1);
}

static void make_fault(int signal)
{
	struct tally *tally = &control.tallies[draw(&control.tallies[GUEST]) % NR_WORKERS];
	uint64_t before = load(tally->nr_caught);

	await(is_on());
	if (signal == SIGFPE)
		store(tally->divisor, 0);
	else
		store(tally->mask, 0);
	await(load(tally->nr_caught) != before);
}

void jump_from_handler(void)
{
	uint64_t goal = load(nr_handled) + NR_WORKERS;

	handle(SIGFPE, jump_out, 0);
	make_fault(SIGFPE);
	handle(SIGUSR1, jump_between_laps, 0);
	await(is_on());
	for (unsigned int i = 0; i < NR_WORKERS; i++)
		expect(!pthread_kill(control.tallies[i].thread, SIGUSR1));
	await(load(nr_handled) == goal);
	/* Until all have landed. */
	park();
	resume();
}

static const char *interrupted_at(void *context)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void throw_signal(int signal, siginfo_t *info, void *context)
{
	expect(interrupted_at(context) >= __executable_start && interrupted_at(context) < etext);
	expect(info->si_addr == (signal == SIGFPE ? interrupted_at(context) : NULL));
	throw int(signal);
}

void throw_exceptions(void)
{
	handle(SIGFPE, throw_signal, SA_NODEFER);
	handle(SIGSEGV, throw_signal, SA_NODEFER);
	make_fault(SIGFPE);
	make_fault(SIGSEGV);
}

static void hold(int, siginfo_t *info, void *context)
{
	expect((uintptr_t)info->si_addr - (uintptr_t)control.arena < sizeof(struct arena));
	expect(interrupted_at(context) >= __executable_start && interrupted_at(context) < etext);
	count_up(nr_held);
	await(!load(is_holding));
}

/* Each worker must fault, and on the address that it knows. */
void protect_page(void)
{
	handle(SIGSEGV, hold, 0);
	store(nr_held, 0);
	store(is_holding, true);
	await(is_on());
	expect(!mprotect(control.arena, PAGE, PROT_READ));
	await(load(nr_held) == NR_WORKERS);
	expect(!mprotect(control.arena, PAGE, PROT_READ | PROT_WRITE));
	store(is_holding, false);
}
