// SPDX-License-Identifier: GPL-2.0-only
/* Huge pages for a block that has just been allocated, so that its first touch brings them. */
#include "machine/page.h"
#include "port/system_call.h"
#include "process/headroom.h"
#include "rules.h"

/* Not inlined, so that its buffer has left the program's stack before the headroom is worked out. */
static __attribute__((noinline)) int read_untouched(uint64_t *bytes)
{
	char status[PAGE_SIZE];

	if (!read_text("/proc/self/status", status, sizeof(status)))
		return MW_REPAIR_NO_HEADROOM;
	*bytes = mw_since(mw_number_after(status, "VmData:", 0),
			  mw_number_after(status, "RssAnon:", 0))
		 << 10;
	return mw_number_after(status, "THP_enabled:", 1) ? 0 : MW_REPAIR_HUGE_PAGES_OFF;
}

/*
 * One touch brings a whole huge page, so all blocks that were @advised may come to be wholly resident.
 * Their free() is not seen, but they cannot add more than the process has mapped and not yet touched.
 */
static int check_headroom(size_t size, uint64_t advised)
{
	uint64_t untouched = 0, growth;
	struct mw_headroom headroom;
	int err = read_untouched(&untouched);

	if (err)
		return err;
	growth = max(min(untouched, advised), size) + MW_HUGE_PAGE_SIZE;
	headroom = mw_headroom_of("/proc/self/cgroup", read_text);
	/* What the other processes of a cgroup have advised is unknown, so no room there is sure. */
	return headroom.limit == MW_LIMIT_OF_MACHINE && growth <= headroom.bytes ?
		       0 :
		       MW_REPAIR_NO_HEADROOM;
}

int ask_for_huge_pages(uintptr_t start, size_t size)
{
	static uint64_t advised;
	int err = check_headroom(size, __atomic_add_fetch(&advised, size, __ATOMIC_RELAXED));

	err = err ?: (int)-system_call(SYS_madvise, (long)start, (long)size, MADV_HUGEPAGE);
	if (err)
		__atomic_sub_fetch(&advised, size, __ATOMIC_RELAXED);
	return err;
}
