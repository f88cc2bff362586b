// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/table.h"
#include "machine/calibration/kernels.h"
#include "machine/calibration/team.h"
#include "machine/page.h"

/* Each waits at @gate until all are created, since one that is missing would hang the barrier. */
struct member {
	pthread_t thread;
	struct mw_team *team;
	unsigned int index;
	void (*work)(struct mw_team *team, unsigned int member);
	pthread_mutex_t *gate;
	const int *err;
};

void mw_cpus_init(struct mw_cpus *cpus, const struct mw_topology *topology)
{
	cpu_set_t allowed[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE] = {};
	struct mw_table cores = {};

	*cpus = (struct mw_cpus){};
	sched_getaffinity(0, sizeof(allowed), allowed);
	for (unsigned int cpu = 0; cpu < topology->nr_cpu_ids; cpu++) {
		if (!CPU_ISSET_S(cpu, sizeof(allowed), allowed) ||
		    mw_table_get(&cores, mw_core_of(topology, cpu)))
			continue;
		mw_table_set(&cores, mw_core_of(topology, cpu), cpus);
		*mw_vec_push(&cpus->list) = cpu;
	}
	mw_table_free(&cores);
}

static void *take_part(void *argument)
{
	const struct member *member = argument;

	pthread_mutex_lock(member->gate);
	pthread_mutex_unlock(member->gate);
	if (!*member->err)
		member->work(member->team, member->index);
	return NULL;
}

bool mw_may_run_on(unsigned int cpu)
{
	cpu_set_t allowed[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE] = {};

	sched_getaffinity(0, sizeof(allowed), allowed);
	return CPU_ISSET_S(cpu, sizeof(allowed), allowed);
}

int mw_thread_start_on(pthread_t *thread, unsigned int cpu, void *(*run)(void *), void *argument)
{
	cpu_set_t only[MW_MAX_AFFINITY_CPUS / CPU_SETSIZE] = {};
	pthread_attr_t attributes;
	int err;

	CPU_SET_S(cpu, sizeof(only), only);
	pthread_attr_init(&attributes);
	err = pthread_attr_setaffinity_np(&attributes, sizeof(only), only) ?:
		      pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return -err;
}

int mw_team_run(const unsigned int *cpus, unsigned int count,
		void (*work)(struct mw_team *team, unsigned int member), void *context)
{
	struct member *members = mw_zalloc(count * sizeof(*members));
	pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
	struct mw_team team = { count, context };
	unsigned int nr_started = 0;
	int err = 0;

	pthread_mutex_lock(&gate);
	while (!err && nr_started < count) {
		members[nr_started] = (struct member){ 0, &team, nr_started, work, &gate, &err };
		err = mw_thread_start_on(&members[nr_started].thread, cpus[nr_started], take_part,
					 &members[nr_started]);
		nr_started += !err;
	}
	pthread_mutex_unlock(&gate);
	while (nr_started)
		pthread_join(members[--nr_started].thread, NULL);
	free(members);
	return err;
}

void mw_team_meet(struct mw_team *team)
{
	unsigned int meeting = __atomic_load_n(&team->nr_meetings, __ATOMIC_RELAXED);

	if (__atomic_add_fetch(&team->nr_waiting, 1, __ATOMIC_ACQ_REL) == team->size) {
		__atomic_store_n(&team->nr_waiting, 0, __ATOMIC_RELAXED);
		__atomic_store_n(&team->nr_meetings, meeting + 1, __ATOMIC_RELEASE);
		return;
	}
	/* It does not yield: that would hand the CPU, and its caches, to other programs. */
	while (__atomic_load_n(&team->nr_meetings, __ATOMIC_ACQUIRE) == meeting)
		mw_relax();
}

static size_t in_huge_pages(size_t size)
{
	return (size + MW_HUGE_PAGE_SIZE - 1) & -MW_HUGE_PAGE_SIZE;
}

char *mw_buffer_new(size_t size)
{
	char *mapped = mmap(NULL, in_huge_pages(size) + MW_HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead = -(uintptr_t)mapped % MW_HUGE_PAGE_SIZE;

	if (mapped == MAP_FAILED)
		return NULL;
	if (lead)
		munmap(mapped, lead);
	munmap(mapped + lead + in_huge_pages(size), MW_HUGE_PAGE_SIZE - lead);
	madvise(mapped + lead, in_huge_pages(size), MADV_HUGEPAGE);
	return mapped + lead;
}

void mw_buffer_free(char *buffer, size_t size)
{
	if (buffer)
		munmap(buffer, in_huge_pages(size));
}

uint64_t mw_spare_memory(void)
{
	uint64_t available, limit;
	const char *line;
	char text[512];

	mw_read_text(text, sizeof(text), "/proc/meminfo");
	line = strstr(text, "MemAvailable:");
	available = line ? strtoull(strchr(line, ' '), NULL, 10) << 10 : UINT64_MAX;
	/* In a container, the root cgroup shows the container's own limit. */
	mw_read_text(text, sizeof(text), "/sys/fs/cgroup/memory.max");
	limit = strtoull(text, NULL, 10) ?: UINT64_MAX;
	return min(available, limit) / 3;
}

uint64_t mw_cache_of_cores(const struct mw_topology *topology, unsigned int nr_cores)
{
	struct mw_cache cache = mw_last_cache(topology);

	return ((nr_cores - 1) / max(cache.nr_cores, 1) + 1) * cache.size;
}

uint64_t mw_thread_faults(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

void mw_shuffle(size_t *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		size_t other = mw_hash(1, i) % (i + 1), item = items[i];

		items[i] = items[other];
		items[other] = item;
	}
}

int mw_lowest_first(const void *left, const void *right)
{
	return mw_compare(*(const double *)left, *(const double *)right);
}

double mw_trials_rank(struct mw_trials *trials, double rank)
{
	if (!trials->count)
		return 0;
	qsort(trials->values, trials->count, sizeof(*trials->values), mw_lowest_first);
	return trials->values[lround(rank * (trials->count - 1))];
}

double mw_trials_spread(struct mw_trials *trials)
{
	double median = mw_trials_rank(trials, 0.5);

	return median ? (mw_trials_rank(trials, 0.75) - mw_trials_rank(trials, 0.25)) / median : 0;
}
