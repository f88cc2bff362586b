// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two processes write neighbouring words of a line, which each maps at an address of its own. They do it
 * as a JVM writes a volatile field, so the time passes at a locked instruction on the stack. With a
 * second argument, that is in another function, as an unlock would be.
 */
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SIZE 4096

static void publish(uint64_t *word, uint64_t value)
{
	__asm__ volatile("movq %1, %0; lock addl $0, -64(%%rsp)" : "=m"(*word) : "r"(value) : "cc");
}

static __attribute__((noinline)) void fence(void)
{
	__asm__ volatile("lock addl $0, -64(%%rsp)" : : : "cc", "memory");
}

static void publish_by_call(volatile uint64_t *word, uint64_t value)
{
	*word = value;
	fence();
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
	int fd = memfd_create("words", 0);
	uint64_t *views[2];
	int is_child;

	if (fd < 0 || ftruncate(fd, SIZE))
		err(1, "memfd");
	for (int i = 0; i < 2; i++) {
		views[i] = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (views[i] == MAP_FAILED)
			err(1, "mmap");
	}
	is_child = !fork();
	if (is_child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	while ((double)clock() < seconds * CLOCKS_PER_SEC)
		for (uint64_t i = 0; i < 100000; i++)
			if (argc > 2)
				publish_by_call(&views[is_child][is_child], i);
			else
				publish(&views[is_child][is_child], i);
	wait(NULL);
	return 0;
}
