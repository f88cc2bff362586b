// SPDX-License-Identifier: GPL-2.0-only
/*
 * userfaultfd cannot catch the faults of a file's private mapping, where initialised globals lie. So an
 * empty anonymous page takes its place in one step, and is then filled. Threads write to the old page up to
 * that step, after which it has no address. A pipe keeps hold of it, and gives its last content.
 */
#include "agent.h"

#define FORK_PATIENCE_NS NSEC_PER_SEC

static char content[PAGE] PAGE_ALIGNED;

static struct {
	uint64_t from;
	uint64_t to;
	long result;
	uint32_t is_running;
	char stack[1024] __attribute__((aligned(16)));
} mover;

static bool hold(int pipe, void *page)
{
	struct iovec range = { page, PAGE };

	return call(vmsplice, pipe, (long)&range, 1) == PAGE;
}

/* vmsplice() does not promise that, so a kernel might copy the page instead. */
static bool sees_later_writes(const int pipe[2])
{
	static char trial[PAGE] PAGE_ALIGNED;

	store(trial[0], 1);
	if (!hold(pipe[1], trial))
		return false;
	store(trial[0], 2);
	return call(read, pipe[0], (long)content, PAGE) == PAGE && content[0] == 2;
}

static void run_mover(void)
{
	mover.result =
		call(mremap, mover.from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, mover.to);
}

/* Moving a registered mapping blocks until its event has been read, so that takes a second thread. */
static int move_mapping(uint64_t to, uint64_t from)
{
	struct mw_agent_fault faults[MW_MAX_FAULTS];
	long tid;

	mover.from = from;
	mover.to = to;
	mover.is_running = true;
	tid = clone_thread(THREAD_FLAGS | CLONE_CHILD_CLEARTID, mover.stack + sizeof(mover.stack),
			   run_mover, &mover.is_running);
	if (tid < 0)
		return (int)tid;
	while (load(mover.is_running)) {
		wait_for(faults_fd, -1, 50 * NSEC_PER_USEC);
		/* Those threads go on when their pages are filled. */
		take_faults(faults, ARRAY_SIZE(faults));
	}
	return (int)min(mover.result, 0);
}

static int replace(uint64_t home, uint64_t empty, const int pipe[2])
{
	/* The page must be the process's own, or its next write would go to a copy. */
	int err = catch_faults(empty, PAGE) ?: (int)call(madvise, home, PAGE, MADV_POPULATE_WRITE);

	if (err)
		return err;
	if (!sees_later_writes(pipe) || !hold(pipe[1], at(home)))
		return -EOPNOTSUPP;
	err = move_mapping(home, empty);
	if (err)
		return err;
	sync_cores();
	call(read, pipe[0], (long)content, PAGE);
	fill_pages(home, PAGE, content);
	return 0;
}

static int replace_between_forks(uint64_t home, const int pipe[2])
{
	long empty = map_zeroes(0, PAGE);
	int err = -EAGAIN;

	if (empty < 0)
		return (int)empty;
	if (close_turnstile(&unshared.forks, FORK_PATIENCE_NS)) {
		err = replace(home, empty, pipe);
		open_turnstile(&unshared.forks);
	}
	if (err)
		call(munmap, empty, PAGE);
	return err;
}

int make_anonymous(uint64_t home)
{
	int pipe[2] = {};
	int err = (int)call(pipe2, (long)pipe);

	if (err)
		return err;
	err = replace_between_forks(home, pipe);
	call(close, pipe[0]);
	call(close, pipe[1]);
	return err;
}
