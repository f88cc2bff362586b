// SPDX-License-Identifier: GPL-2.0-only
/* False sharing that each SIGUSR1 turns off or on again. SIGUSR2 execs `sleep`. */
#include <signal.h>
#include <unistd.h>

#include "../workloads/harness.h"

#define WORDS_A_LINE (CACHE_LINE / sizeof(uint64_t))

static uint64_t counters[6 * WORDS_A_LINE] LINE_ALIGNED;
static volatile sig_atomic_t apart LINE_ALIGNED;

static void toggle(int number)
{
	apart = !apart;
}

static void become_sleep(int number)
{
	execl("/bin/sleep", "sleep", "300", NULL);
}

static uint64_t worker(int id)
{
	uint64_t done;

	for (done = 0; running(); done++)
		__atomic_fetch_add(&counters[apart ? (id + 1) * 2 * WORDS_A_LINE : (size_t)id], 1,
				   __ATOMIC_RELAXED);
	return done;
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	signal(SIGUSR1, toggle);
	signal(SIGUSR2, become_sleep);
	return report(run_threads(WORKERS, worker), true);
}
