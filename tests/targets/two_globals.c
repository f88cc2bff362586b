// SPDX-License-Identifier: GPL-2.0-only
/* False sharing between two variables, in a process with a hostile name. */
#include <sys/prctl.h>

#include "../workloads/harness.h"

/* In assembly, since a compiler may lay variables out in any order. */
asm(".pushsection .bss\n.balign 64\n"
    ".type apples, @object\n.size apples, 8\napples: .zero 8\n"
    ".type pears, @object\n.size pears, 8\npears: .zero 56\n.popsection");

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++) {
		if (id)
			asm volatile("lock incq apples(%rip)");
		else
			asm volatile("lock incq pears(%rip)");
	}
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	prctl(PR_SET_NAME, "\033[2J\"\\\n\xff");
	return report(run_threads(WORKERS, worker), true);
}
