// SPDX-License-Identifier: GPL-2.0-only
/* The agent's userfaultfd. */
#include <fcntl.h>
#include <linux/membarrier.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include "agent.h"

/* From Linux's ABI; the headers before 6.8 lack them. */
#define NEW_USERFAULTFD _IO(UFFDIO, 0)
#define MOVE_PAGES _IOWR(UFFDIO, 5, struct page_move)
#define FEATURE_EXACT_ADDRESS (1 << 11)
#define FEATURE_MOVE (1 << 16)

struct page_move {
	uint64_t to;
	uint64_t from;
	uint64_t size;
	uint64_t mode;
	int64_t moved;
};

#define MAX_MOVE_ATTEMPTS 100

int faults_fd;

int open_faults(int device)
{
	/* The event makes a mapping stay registered when it is moved, which make_anonymous() relies on. */
	struct uffdio_api api = { UFFD_API, FEATURE_MOVE | FEATURE_EXACT_ADDRESS |
						    UFFD_FEATURE_THREAD_ID |
						    UFFD_FEATURE_EVENT_REMAP };
	long fd = call(userfaultfd, O_NONBLOCK), err;

	if (fd < 0 && device >= 0)
		fd = call(ioctl, device, NEW_USERFAULTFD, O_NONBLOCK);
	if (fd < 0)
		return (int)fd;
	err = call(ioctl, fd, UFFDIO_API, (long)&api) ?:
		      call(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE);
	if (!err)
		faults_fd = (int)fd;
	return (int)err;
}

int catch_faults(uint64_t start, uint64_t size)
{
	struct uffdio_register range = { { start, size }, UFFDIO_REGISTER_MODE_MISSING };

	return (int)call(ioctl, faults_fd, UFFDIO_REGISTER, (long)&range);
}

void let_faults_pass(uint64_t start, uint64_t size)
{
	struct uffdio_range range = { start, size };

	call(ioctl, faults_fd, UFFDIO_UNREGISTER, (long)&range);
}

int move_page(uint64_t to, uint64_t from)
{
	long err = -EAGAIN;

	for (int attempt = 0; err == -EAGAIN && attempt < MAX_MOVE_ATTEMPTS; attempt++) {
		struct page_move move = { to, from, PAGE };

		err = call(ioctl, faults_fd, MOVE_PAGES, (long)&move);
	}
	return (int)err;
}

void drop_pages(uint64_t start, uint64_t size)
{
	call(madvise, start, size, MADV_DONTNEED);
}

void fill_pages(uint64_t start, uint64_t size, const void *content)
{
	for (uint64_t done = 0; done < size;) {
		struct uffdio_copy copy = { start + done, (uintptr_t)content + done, size - done };
		long err = call(ioctl, faults_fd, UFFDIO_COPY, (long)&copy);

		if (copy.copy > 0)
			done += copy.copy;
		else if (err == -ENOMEM || err == -EAGAIN)
			sleep_for(NSEC_PER_MSEC);
		else
			done += PAGE;
	}
}

unsigned int read_faults(struct mw_agent_fault *faults, unsigned int room)
{
	struct uffd_msg messages[MW_MAX_FAULTS];
	long size =
		call(read, faults_fd, (long)messages, min(room, MW_MAX_FAULTS) * sizeof(*messages));
	unsigned int count = 0;

	for (long i = 0; i < size / (long)sizeof(*messages); i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the kernel wrote it. */
		if (messages[i].event == UFFD_EVENT_PAGEFAULT)
			faults[count++] =
				(struct mw_agent_fault){ messages[i].arg.pagefault.feat.ptid,
							 messages[i].arg.pagefault.address };
	return count;
}
