// SPDX-License-Identifier: GPL-2.0-only
/* The pool takes transparent huge pages, since those of hugetlbfs were reserved for another program. */
#include <errno.h>
#include <fcntl.h>
#include <numaif.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine/dram_map/pool.h"
#include "machine/calibration/team.h"

static bool read_entries(const struct mw_pool *pool, size_t page,
			 uint64_t entries[MW_PAGES_A_HUGE_PAGE])
{
	uintptr_t first = (uintptr_t)mw_pool_page(pool, page) / MW_SMALL_PAGE_SIZE;
	ssize_t size = MW_PAGES_A_HUGE_PAGE * sizeof(*entries);

	return pread(pool->pagemap, entries, size, (off_t)(first * sizeof(*entries))) == size;
}

/* With no nodes to move it to, move_pages() only looks. If it is refused, the page counts as local. */
static bool is_remote(void *page)
{
	unsigned int own;
	int node = -1;

	return !syscall(SYS_getcpu, NULL, &own, NULL) && !move_pages(0, 1, &page, NULL, &node, 0) &&
	       node != (int)own;
}

uint64_t mw_pool_locate(const struct mw_pool *pool, size_t page)
{
	uint64_t entries[MW_PAGES_A_HUGE_PAGE], frame;

	if (!read_entries(pool, page, entries))
		return 0;
	frame = entries[0] & MW_PAGEMAP_FRAME;
	for (size_t i = 0; i < MW_PAGES_A_HUGE_PAGE; i++)
		if (!(entries[i] & MW_PAGEMAP_PRESENT) ||
		    (entries[i] & MW_PAGEMAP_FRAME) != frame + i)
			return 0;
	if (frame % MW_PAGES_A_HUGE_PAGE || is_remote(mw_pool_page(pool, page)))
		return 0;
	return frame * MW_SMALL_PAGE_SIZE;
}

static int fill(struct mw_pool *pool, struct mw_error *error)
{
	uint64_t entries[MW_PAGES_A_HUGE_PAGE];
	bool located = false;

	*pool->memory = 1;
	if (!read_entries(pool, 0, entries) || !(entries[0] & MW_PAGEMAP_FRAME))
		return mw_fail(error, -EPERM, "physical addresses take CAP_SYS_ADMIN; use sudo");
	for (size_t page = 0; page < pool->nr_pages; page++) {
		*mw_pool_page(pool, page) = 1;
		located = located || mw_pool_locate(pool, page);
	}
	if (!located)
		return mw_fail(
			error, -ENOMEM,
			"the kernel gives no huge pages; write madvise to /sys/kernel/mm/transparent_hugepage/enabled, or free some memory");
	return 0;
}

int mw_pool_init(struct mw_pool *pool, size_t nr_pages, struct mw_error *error)
{
	int err;

	*pool = (struct mw_pool){ .nr_pages = nr_pages,
				  .pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) };
	if (pool->pagemap < 0)
		return mw_fail(error, -EPERM, "cannot read /proc/self/pagemap: %s; use sudo",
			       strerror(errno));
	pool->memory = nr_pages ? mw_buffer_new(nr_pages * MW_HUGE_PAGE_SIZE) : NULL;
	err = pool->memory ? fill(pool, error) :
			     mw_fail(error, -ENOMEM, "there is no memory to spare; free some");
	if (err)
		mw_pool_uninit(pool);
	return err;
}

void mw_pool_uninit(struct mw_pool *pool)
{
	mw_buffer_free(pool->memory, pool->nr_pages * MW_HUGE_PAGE_SIZE);
	close(pool->pagemap);
}
