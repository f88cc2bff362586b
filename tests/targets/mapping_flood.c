// SPDX-License-Identifier: GPL-2.0-only
/* Maps and unmaps memory as fast as it can, which fills a ring that nobody is reading. */
#include <sys/mman.h>

#include "../workloads/harness.h"

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++)
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	return report(run_threads(1, worker), true);
}
