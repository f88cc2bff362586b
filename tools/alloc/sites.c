// SPDX-License-Identifier: GPL-2.0-only
/*
 * Call stacks. The library links its own copy of libgcc's unwinder, which needs no frame pointers,
 * and with which no program has registered frames: searching those takes a lock, and mallocs.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "tracking.h"

#define SITE_SLOTS (4 * MW_ALLOC_MAX_SITES)
#define MAX_BRANCHES 24
#define STACK_REACH (UINT16_MAX * sizeof(uint64_t))
/* The C library's, below main() or a thread's function. */
#define STARTUP_FRAMES 2
/* A program with endless stacks still gets the allocator's direct callers. */
#define MAX_DEEP_SITES (MW_ALLOC_MAX_SITES * 7 / 8)

struct unwinding {
	struct call call;
	struct mw_alloc_site *site;
};

const struct mw_alloc_site *site_shortcuts[NR_SHORTCUTS];
/* A hash table of site numbers. */
static uint16_t site_slots[SITE_SLOTS];
static unsigned int nr_sites;

static uint64_t site_key(uint64_t a, uint64_t b)
{
	return (a ^ b << 16) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint16_t *site_slot(uint64_t key)
{
	return &site_slots[(key >> 40) % SITE_SLOTS];
}

/* libgcc's only use of it can safely run twice. A sanitizer's version may not be ready yet. */
int __wrap_pthread_once(int *once, void (*initialise)(void))
{
	if (!__atomic_load_n(once, __ATOMIC_ACQUIRE)) {
		initialise();
		__atomic_store_n(once, 1, __ATOMIC_RELEASE);
	}
	return 0;
}

/*
 * Where it has no rules, libgcc reads the code to see if it is a signal frame, and at the bottom of a
 * coroutine's stack that address can be anything. It gets this function's rules, which end the walk.
 */
const void *__wrap__Unwind_Find_FDE(void *code, void *bases)
{
	return __real__Unwind_Find_FDE(code, bases) ?:
		       __real__Unwind_Find_FDE((void *)__wrap__Unwind_Find_FDE, bases);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *arg)
{
	const struct unwinding *unwinding = arg;
	intptr_t distance = (intptr_t)(_Unwind_GetCFA(context) - (uintptr_t)unwinding->call.frame);
	struct mw_alloc_site *site = unwinding->site;
	uint64_t caller = _Unwind_GetIP(context), slot = distance / sizeof(uint64_t);

	/* Each frame costs every later call a check, and the outermost ones tell nothing. */
	if (!caller) {
		site->depth = max(site->depth - STARTUP_FRAMES, 1);
		return _URC_END_OF_STACK;
	}
	if (distance > 0) {
		/* A signal frame, or another stack. */
		if (slot > UINT16_MAX || slot <= site->slots[site->depth - 1] ||
		    unwinding->call.frame[slot - 1] != caller)
			return _URC_END_OF_STACK;
		site->slots[site->depth] = slot;
		site->callers[site->depth++] = caller;
	}
	if (site->depth == MW_ALLOC_MAX_DEPTH || (distance < 0 && site->depth > 1) ||
	    _Unwind_GetRegionStart(context) == (uintptr_t)__wrap__Unwind_Find_FDE)
		return _URC_END_OF_STACK;
	return _URC_NO_REASON;
}

/*
 * A thread's own stack ends at its thread pointer, or for the first at __libc_stack_end. On one that
 * the program has switched to, the rules can lead past the top, so there must be no hole above that.
 */
static bool is_safe_to_unwind(uintptr_t frame)
{
	uintptr_t size = min((uintptr_t)__builtin_thread_pointer() - frame,
			     (uintptr_t)__libc_stack_end - frame);
	int saved_errno = errno;
	bool readable = !syscall(SYS_madvise, frame - frame % PAGE_SIZE,
				 frame % PAGE_SIZE + min(size, STACK_REACH), MADV_POPULATE_READ);

	errno = saved_errno;
	return readable;
}

/* 0 if there are @limit sites already. */
static uint16_t add_site(uint64_t key, struct call call, bool mapped, unsigned int limit)
{
	struct unwinding unwinding = { call };
	unsigned int number;
	uint16_t none = 0;

	if (__atomic_load_n(&nr_sites, __ATOMIC_RELAXED) + 1 >= limit)
		return 0;
	number = __atomic_add_fetch(&nr_sites, 1, __ATOMIC_RELAXED);
	if (number >= MW_ALLOC_MAX_SITES)
		return 0;

	unwinding.site = &table.sites[number];
	*unwinding.site = (struct mw_alloc_site){ key,	  (uintptr_t)call.frame,
						  number, 1,
						  mapped, .callers = { call.return_address } };
	if (call.frame && is_safe_to_unwind((uintptr_t)call.frame))
		_Unwind_Backtrace(note_frame, &unwinding);
	__atomic_compare_exchange_n(site_slot(key), &none, number, false, __ATOMIC_RELEASE,
				    __ATOMIC_RELAXED);
	if (call.frame && !mapped && !__atomic_load_n(site_shortcut(call), __ATOMIC_RELAXED))
		__atomic_store_n(site_shortcut(call), unwinding.site, __ATOMIC_RELEASE);
	return number;
}

/* Stacks that start alike are told apart by the first return address in which they differ. */
static uint16_t find_or_add(struct call call, bool mapped, unsigned int limit)
{
	uint64_t key = site_key(call.return_address, (uintptr_t)call.frame);

	for (unsigned int branch = 1; branch <= MAX_BRANCHES; branch++) {
		uint16_t number = __atomic_load_n(site_slot(key), __ATOMIC_ACQUIRE);
		const struct mw_alloc_site *site = &table.sites[number];
		uint64_t difference = branch;

		if (!number)
			return add_site(key, call, mapped, limit);
		if (site->key == key && site->callers[0] == call.return_address) {
			size_t depth = call.frame ? site_match(site, call) : site->depth;

			if (depth == site->depth)
				return number;
			difference = call.frame[site->slots[depth] - 1];
		}
		key = site_key(key >> 32 ^ key, difference);
	}
	return 0;
}

uint16_t site_search(struct call call, bool mapped)
{
	return find_or_add(call, mapped, MAX_DEEP_SITES) ?:
		       find_or_add((struct call){ call.return_address }, mapped,
				   MW_ALLOC_MAX_SITES);
}
