// SPDX-License-Identifier: GPL-2.0-only
/* Mistakes that look alike on a cache line, and need different fixes. WAY in the environment picks one. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../workloads/harness.h"

#define NR_BINS 256
#define ROW_LENGTH 5
#define NR_SLOTS 1024

struct ring {
	uint64_t taken LINE_ALIGNED;

	uint64_t given LINE_ALIGNED;

	uint64_t slots[NR_SLOTS] LINE_ALIGNED;
};

struct settings {
	pthread_rwlock_t lock;
	uint64_t limit;
} LINE_ALIGNED;

volatile uint64_t rows[WORKERS][ROW_LENGTH] LINE_ALIGNED;
volatile uint64_t table[NR_BINS][WORKERS] LINE_ALIGNED;
volatile uint64_t *bins[NR_BINS], *flat;
volatile uint64_t last_used LINE_ALIGNED, today LINE_ALIGNED = 0x5ec2e7da7a5ec2e7;
struct settings settings = { PTHREAD_RWLOCK_INITIALIZER, 1 };
struct ring ring;
struct {
	uint64_t arrived;
	uint64_t passed;
} barrier LINE_ALIGNED;
uint64_t *slots_in_block, *neighbour;

static void add(volatile uint64_t *counter)
{
	__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

static unsigned int random_bin(uint64_t step)
{
	return compute(step, 2) >> 56;
}

static void use_rows(int id, uint64_t step)
{
	add(&rows[id][step % ROW_LENGTH]);
}

static void use_flat_rows(int id, uint64_t step)
{
	add(&flat[(size_t)id * ROW_LENGTH + step % ROW_LENGTH]);
}

static void use_table(int id, uint64_t step)
{
	add(&table[random_bin(step)][id]);
}

static void use_blocks(int id, uint64_t step)
{
	add(&bins[random_bin(step)][id]);
}

static void use_slots_and_neighbour(int id, uint64_t step)
{
	add(&slots_in_block[id]);
	if (id)
		add(neighbour);
}

static void store_the_same(int id, uint64_t step)
{
	last_used = today;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void store_another(int id, uint64_t step)
{
	last_used = step;
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static void read_under_lock(int id, uint64_t step)
{
	pthread_rwlock_rdlock(&settings.lock);
	for (int i = 0; i < 8; i++)
		step = compute(step + *(volatile uint64_t *)&settings.limit, 24);
	pthread_rwlock_unlock(&settings.lock);
}

static void use_both_words(int id, uint64_t step)
{
	add(&barrier.arrived);
	add(&barrier.passed);
}

static void use_queue(int id, uint64_t step)
{
	uint64_t taken = __atomic_load_n(&ring.taken, __ATOMIC_ACQUIRE);
	uint64_t given = __atomic_load_n(&ring.given, __ATOMIC_ACQUIRE);

	if (id && given != taken + NR_SLOTS) {
		ring.slots[given % NR_SLOTS] = step;
		__atomic_store_n(&ring.given, given + 1, __ATOMIC_RELEASE);
	} else if (!id && given != taken) {
		compute(ring.slots[taken % NR_SLOTS], 1);
		__atomic_store_n(&ring.taken, taken + 1, __ATOMIC_RELEASE);
	}
}

static const struct way {
	const char *name;
	void (*take_step)(int id, uint64_t step);
} ways[] = {
	{ "rows", use_rows },
	{ "flat_rows", use_flat_rows },
	{ "table", use_table },
	{ "blocks", use_blocks },
	{ "neighbour", use_slots_and_neighbour },
	{ "same", store_the_same },
	{ "another", store_another },
	{ "readers", read_under_lock },
	{ "both", use_both_words },
	{ "queue", use_queue },
	{},
}, *way = ways;

static uint64_t worker(int id)
{
	uint64_t step = 0;

	while (running())
		way->take_step(id, ++step);
	return step;
}

static uint64_t *new_words(size_t count)
{
	return calloc(count, sizeof(uint64_t));
}

int main(int argc, char **argv)
{
	harness_init(argc, argv);
	while (way->name && strcmp(way->name, getenv("WAY") ?: "") != 0)
		way++;
	if (!way->name)
		errx(2, "WAY names no way");
	for (int bin = 0; bin < NR_BINS; bin++)
		bins[bin] = new_words(WORKERS);
	if (posix_memalign((void **)&flat, CACHE_LINE, sizeof(rows)))
		errx(1, "out of memory");
	do {
		slots_in_block = new_words(WORKERS);
		neighbour = new_words(1);
	} while ((uintptr_t)slots_in_block / CACHE_LINE != (uintptr_t)neighbour / CACHE_LINE &&
		 new_words(5));
	return report(run_threads(WORKERS, worker), true);
}
