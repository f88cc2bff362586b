// SPDX-License-Identifier: GPL-2.0-only
/*
 * A signal handler may look at where its thread was, take a backtrace or throw an exception, and none of
 * that works from translated code. So each handler gets a thunk before it, which first sends the thread
 * back to the same point in the program's own code. The program never sees a thunk.
 */
#include <signal.h>

#include "agent.h"

#define NR_SIGNALS 64
#define ACTION_PATIENCE_NS (100 * NSEC_PER_MSEC)

/* struct sigaction, as the kernel has it. */
struct action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* A thunk stands for one handler for good, so a signal that is on its way finds the right one. */
static uint64_t handlers[MW_NR_THUNKS];
static bool is_wrapping;

THUNK_CODE uint64_t before_handler(unsigned int index, void *information, void *context)
{
	uint64_t address = interrupted_at(context);
	const struct mw_way_back *way = find_way_back(address);
	siginfo_t *info = information;

	if (way) {
		/* That is so for a division by zero, say. The kernel leaves room for it even without SA_SIGINFO. */
		if (info->si_addr == at(address))
			info->si_addr = at(way->original);
		send_back(context, way->undo, way->original);
	} else {
		finish_thunk(context);
	}
	return handlers[index];
}

static uint64_t unwrapped(uint64_t handler)
{
	uint64_t offset = handler - (uintptr_t)thunks;

	return offset < sizeof(thunks) ? handlers[offset / MW_THUNK_SIZE] : handler;
}

/* Returns false if there is no thunk left. */
static bool wrap(uint64_t *handler)
{
	if (*handler <= (uintptr_t)SIG_IGN || unwrapped(*handler) != *handler)
		return true;
	for (unsigned int i = 0; i < MW_NR_THUNKS; i++) {
		uint64_t known = 0;

		if (__atomic_compare_exchange_n(&handlers[i], &known, *handler, false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ||
		    known == *handler) {
			*handler = (uintptr_t)thunks[i];
			return true;
		}
	}
	return false;
}

static long swap_action(long signal, const struct action *new, struct action *old)
{
	return call(rt_sigaction, signal, (long)new, (long)old, sizeof(new->mask));
}

/* The kernel itself can change an action meanwhile, with SA_RESETHAND. Then that one is put back. */
static bool convert_handler(long signal)
{
	struct action seen = {}, wanted, replaced = {};

	swap_action(signal, NULL, &seen);
	wanted = seen;
	if (!is_wrapping)
		wanted.handler = unwrapped(seen.handler);
	else if (!wrap(&wanted.handler))
		return false;
	if (wanted.handler != seen.handler && !swap_action(signal, &wanted, &replaced) &&
	    replaced.handler != seen.handler)
		swap_action(signal, &replaced, NULL);
	return true;
}

static int convert_handlers(bool wraps)
{
	bool is_closed = close_turnstile(&unshared.actions, ACTION_PATIENCE_NS);
	int err = 0;

	/* Unwrapping goes ahead even so, since the gates will be gone. */
	if (!is_closed && wraps)
		return -EAGAIN;
	store(is_wrapping, wraps);
	for (long signal = 1; signal <= NR_SIGNALS; signal++)
		if (!convert_handler(signal))
			err = -ENOSPC;
	open_turnstile(&unshared.actions);
	return err;
}

int wrap_handlers(void)
{
	return convert_handlers(true);
}

void unwrap_handlers(void)
{
	convert_handlers(false);
}

static long change_with_thunk(const uint64_t arguments[4], struct action *new)
{
	struct action *old = at(arguments[2]);
	bool has_thunk;
	long result;

	enter_turnstile(&unshared.actions);
	has_thunk = !new || !load(is_wrapping) || wrap(&new->handler);
	result = call(rt_sigaction, arguments[0], (long)new, (long)old, arguments[3]);
	leave_turnstile(&unshared.actions);
	if (!result && old)
		old->handler = unwrapped(old->handler);
	if (!has_thunk)
		dismiss_agent(SYS_rt_sigaction);
	return result;
}

long change_action(const uint64_t arguments[4])
{
	struct action new = {};

	if (arguments[1] && !copy_in(&new, arguments[1], sizeof(new)))
		return -EFAULT;
	return change_with_thunk(arguments, arguments[1] ? &new : NULL);
}
