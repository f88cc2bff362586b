// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two threads add to neighbouring counters, in a setting that $WAY picks. With "shared" or "file" the
 * counters are mapped so. The first repair is foiled by "idle", in which the threads do other work
 * until it has given up, and by "protect", which calls mprotect() on the counters' page. Those two
 * print "again" when a second repair begins.
 */
#include <err.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../workloads/harness.h"
#include "base/compat.h"
#include "repair/remap/protocol.h"

#define PAUSE_SECONDS 0.001

static const char *way LINE_ALIGNED;
static uint64_t *counters;
static void *volatile block;
static volatile bool contends = true;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

static bool has_agent(void)
{
	bool found = false;
	glob_t paths;

	if (glob("/proc/self/task/*/comm", 0, NULL, &paths))
		errx(1, "cannot list the threads");
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		FILE *file = fopen(paths.gl_pathv[i], "r");
		char name[32];

		if (!file)
			continue;
		found |= fgets(name, sizeof(name), file) && !strcmp(name, MW_AGENT_NAME "\n");
		fclose(file);
	}
	globfree(&paths);
	return found;
}

static void *foil_first_repair(void *unused)
{
	while (!has_agent())
		sleep_for(PAUSE_SECONDS);
	for (; has_agent(); sleep_for(PAUSE_SECONDS))
		if (is("protect") && mprotect(counters, MW_SMALL_PAGE_SIZE, PROT_READ | PROT_WRITE))
			err(1, "mprotect");
	contends = true;
	while (!has_agent())
		sleep_for(PAUSE_SECONDS);
	puts("again");
	fflush(stdout);
	return unused;
}

static uint64_t worker(int id)
{
	uint64_t *counter = &counters[id], done;

	while (!contends && running())
		compute(1, 1000);
	for (done = 0; running(); done++)
		__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
	return done;
}

static void *map_counters(void)
{
	int flags = is("shared") ? MAP_SHARED : MAP_PRIVATE;
	FILE *file = is("file") ? tmpfile() : NULL;
	void *page;

	if (is("file") && (!file || ftruncate(fileno(file), MW_SMALL_PAGE_SIZE)))
		err(1, "a temporary file");
	page = mmap(NULL, MW_SMALL_PAGE_SIZE, PROT_READ | PROT_WRITE,
		    file ? flags : flags | MAP_ANONYMOUS, file ? fileno(file) : -1, 0);
	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

/* The tests blame this function's call, to have a second method of repair. */
static __attribute__((noinline, used)) void blamed(void)
{
	block = malloc(40);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	uint64_t done;

	harness_init(argc, argv);
	way = getenv("WAY") ?: "";
	blamed();
	counters = map_counters();
	contends = !is("idle");
	if ((is("idle") || is("protect")) && pthread_create(&thread, NULL, foil_first_repair, NULL))
		errx(1, "cannot start a thread");
	done = run_threads(WORKERS, worker);
	return report(done, counters[0] + counters[1] == done);
}
