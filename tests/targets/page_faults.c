// SPDX-License-Identifier: GPL-2.0-only
/* Threads map, touch and unmap memory, and so spend nearly all of their time in the kernel. */
#include <err.h>
#include <sys/mman.h>

#include "../workloads/harness.h"

#define PAGE 4096UL
#define SIZE (16 * PAGE)

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++) {
		char *memory = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			err(1, "mmap");
		for (size_t offset = 0; offset < SIZE; offset += PAGE)
			memory[offset] = 1;
		munmap(memory, SIZE);
	}
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	return report(run_threads(WORKERS, worker), true);
}
